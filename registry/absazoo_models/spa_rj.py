"""SPA-RJ Net: sparse attention detects a category, then sharpens the words for its sentiment.

"Sparse Attention-Based Residual Joint Network for Aspect-Category-Based Sentiment Analysis",
Mathematics 13(15):2437, 2025, https://doi.org/10.3390/math13152437. Eqs. 11-28.

Our choices where the paper is silent: one encoder reads both the sentence and the category names;
the sizes of the convolution and the BiLSTM; where dropout falls; gradient clipping; the threshold
of Eq. 28 is a detection accuracy; a sentence with no category still teaches detection.
On terms there is one set of weights, the term's states are the query, and nothing is detected.

The equations are rearranged, exactly, so that no word is ever projected per category: keys fold
into the query, values into the classifier, and the convolution's taps are applied per sentence.
Shapes: B sentences, P queries, T words, N categories, E encoder width, A aspect width,
F channels, H BiLSTM width, C classes.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Literal, Self

import torch
from pydantic import Field
from torch import Tensor, nn

from absazoo.nn import Alpha, Dropout, Entmax, MaskedLSTM, masked_mean
from absazoo.plugin import (
    BERT_BASE,
    Batch,
    Choice,
    Encoded,
    Encoder,
    JointModel,
    LearningRate,
    ModelConfig,
    OptimizerName,
    Output,
    Paper,
    Reading,
    Schema,
    Share,
    Size,
    Targets,
    Task,
    Uniform,
    Weight,
    register,
)

Fraction = Annotated[float, Field(ge=0, le=1)]


class SpaRjConfig(ModelConfig):
    encoder: str = BERT_BASE
    optimizer: OptimizerName = "adamw"
    lr: LearningRate = 1e-4
    weight_decay: Weight = 0.01
    clip_norm: Weight = 1.0

    alpha: Annotated[Alpha, Uniform(1, 4, step=0.25)] = 2.0  # of both attentions, unless:
    acd_alpha: Alpha | None = None
    acsa_alpha: Alpha | None = None
    gamma: Annotated[Fraction, Uniform(0.05, 0.95)] = 0.5
    gamma_schedule: Annotated[Literal["adaptive", "fixed"], Choice("adaptive", "fixed")] = (
        "adaptive"
    )
    gamma_threshold: Fraction = 0.92
    detection: Literal["residual", "logit", "none"] = "residual"  # how it reaches the sentiment
    aspect_size: Size = 1024
    kernel_size: Size = 3
    channels: Size = 256
    hidden_size: Size = 128  # per direction
    dropout: Share = 0.1

    def idle(self, task: Task) -> set[str]:
        detects = self.detection != "none"
        idle = set() if detects and task == "category" else {"gamma", "gamma_schedule"}
        return idle | ({"alpha"} if self.acsa_alpha and (self.acd_alpha or not detects) else set())


def _per_category(count: int, outputs: int, inputs: int) -> nn.Parameter:
    """`count` matrices, each initialised as `nn.Linear` would be."""
    bound = 1 / math.sqrt(inputs)
    return nn.Parameter(torch.empty(count, outputs, inputs).uniform_(-bound, bound))


class CategoryAttention(nn.Module):
    """The weights of Eqs. 13-17 or of Eqs. 22-25, for every category."""

    def __init__(self, count: int, aspect_size: int, width: int, outputs: int) -> None:
        super().__init__()
        self.w_q = _per_category(count, width, aspect_size)
        self.w_k = _per_category(count, width, width)
        if outputs:
            self.w_v = _per_category(count, width, width)
            self.w_c = _per_category(count, outputs, width)
            self.b_c = nn.Parameter(torch.zeros(count, outputs))

    def probes(self, aspects: Tensor) -> Tensor:
        """(N, M, A) to (N * M, width): a word's score is its dot product with this."""
        queries = _times_transposed(aspects, self.w_q)
        return (queries @ self.w_k).flatten(0, 1) / math.sqrt(self.w_k.shape[-1])

    def classifier(self) -> Tensor:
        """(N, outputs, width): the logits are this times the attended words, plus `b_c`."""
        return self.w_c @ self.w_v


def _times_transposed(vectors: Tensor, matrices: Tensor) -> Tensor:
    # In this order the gradient has the matrices' own layout, which saves a large copy.
    return (matrices @ vectors.mT).mT


@register("spa_rj", SpaRjConfig, "SPA-RJ Net")
@register("da_rj", SpaRjConfig, "SPA-RJ Net with softmax", alpha=1.0)
@register("spa_st", SpaRjConfig, "SPA-RJ Net without detection", detection="none")
@register("da_st", SpaRjConfig, "Softmax, without detection", detection="none", alpha=1.0)
@register("spa_rj_no_residual", SpaRjConfig, "SPA-RJ Net without Eq. 19", detection="logit")
@register("spa_rj_no_balance", SpaRjConfig, "SPA-RJ Net with gamma fixed", gamma_schedule="fixed")
class SpaRj(JointModel):
    paper = Paper("SPA-RJ Net, Mathematics 13(15), 2025", ("category",), "paper")
    independent_aspects = True
    views = frozenset({"sentence", "categories"})
    tells_occurrences_apart = True
    config: SpaRjConfig
    gamma: Tensor
    adapting: Tensor

    def __init__(self, config: SpaRjConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        n, e, a = max(len(schema.categories), 1), encoder.width, config.aspect_size
        self.dropout = Dropout(config.dropout)
        self.w_a = nn.Linear(e, a)
        self._detects = self.finds_aspects or config.detection == "logit"
        if config.detection != "none":
            self.acd = CategoryAttention(n, a, e, outputs=int(self._detects))
            self.acd_entmax = Entmax(config.acd_alpha or config.alpha)
        if self._detects:
            self.w_r = _per_category(n, e, a)
        if config.detection == "logit":
            self.w_detected = _per_category(n, len(schema.labels), 1)
        self.conv = nn.Conv1d(e, config.channels, config.kernel_size)
        self.lstm = MaskedLSTM(config.channels, config.hidden_size, bidirectional=True)
        self.acsa = CategoryAttention(n, a, self.lstm.width, len(schema.labels))
        self.acsa_entmax = Entmax(config.acsa_alpha or config.alpha)
        self.register_buffer("gamma", torch.tensor(config.gamma))
        self.register_buffer("adapting", torch.tensor(False))
        self._constants: dict[object, dict[str, Tensor]] = {}
        self.register_load_state_dict_post_hook(lambda model, _: model._constants.clear())

    @property
    def finds_aspects(self) -> bool:
        return self.schema.task == "category" and self.config.detection != "none"

    def train(self, mode: bool = True) -> Self:
        self._constants.clear()
        return super().train(mode)

    def read(self, batch: Batch) -> Reading:
        sentences, folded = self._encode(batch)
        words = self.dropout(sentences.words)  # (B, T, E)
        if not self.finds_aspects:
            return Reading(folded | {"words": words})
        scores = (words @ folded["acd_probes"].T).mT  # Eq. 13, (B, N, T)
        focus = self.acd_entmax(scores, batch.sentence.mask[:, None])  # Eq. 14
        detection = (focus @ words * folded["detector"]).sum(-1) + folded["prior"]  # Eqs. 15-17
        return Reading(folded | {"words": words, "focus": focus}, detection)

    def answer(self, reading: Reading, batch: Batch) -> Output:
        sentence, category, folded = batch.sentence_of, batch.category, reading.states
        words, mask = reading.states["words"], batch.sentence.mask[sentence]
        focus = detected = None  # (P, T), (P,)
        if self.schema.task == "term":
            own_words = words.index_select(0, sentence)  # (P, T, E)
            folded = self._fold(masked_mean(own_words, batch.sentence.span)[None])
            probes = folded["acsa_probes"]
            if self.config.detection != "none":
                scores = torch.einsum("pte,pe->pt", own_words, folded["acd_probes"])
                focus = self.acd_entmax(scores, mask)
                if self.config.detection == "logit":
                    attended = torch.einsum("pt,pte->pe", focus, own_words)
                    detected = (attended * folded["detector"]).sum(-1) + folded["prior"]
        else:
            probes = folded["acsa_probes"][category]  # Eq. 22, (P, H)
            if reading.detection is not None:
                focus = reading.states["focus"][sentence, category]
                detected = reading.detection[sentence, category]

        if focus is not None and self.config.detection == "residual":
            states = self._features(words, mask, sentence, 1 + focus)  # Eqs. 19-21, (P, T, H)
        else:  # all queries of a sentence share its features
            states = self._features(words, batch.sentence.mask).index_select(0, sentence)
        weights = self.acsa_entmax(torch.einsum("pth,ph->pt", states, probes), mask)  # Eq. 23
        pooled = torch.einsum("pt,pth->ph", weights, states)  # Eq. 24, before its W_v
        logits = torch.einsum("pch,ph->pc", folded["classifier"][category], pooled)
        logits = logits + self.acsa.b_c[category]  # Eq. 25
        if detected is not None and self.config.detection == "logit":
            logits = logits + self.w_detected[category, :, 0] * detected[:, None]
        attention = {"sentiment": weights} | ({} if focus is None else {"detection": focus})
        return Output(logits, attention)

    def _encode(self, batch: Batch) -> tuple[Encoded, dict[str, Tensor]]:
        """The sentences, and what follows from the category names, which is constant in use."""
        if self.schema.task == "term":
            return self.encoder(batch.sentence), {}
        names = batch.categories
        if self.training or torch.is_grad_enabled():
            sentences, spelled = self.encoder.encode_together(batch.sentence, names)
            return sentences, self._fold(masked_mean(spelled.words, names.mask)[:, None])
        device = names.mask.device
        if (key := (device, torch.is_autocast_enabled(device.type))) not in self._constants:
            spelled = self.encoder(names)
            self._constants[key] = self._fold(masked_mean(spelled.words, names.mask)[:, None])
        return self.encoder(batch.sentence), self._constants[key]

    def _fold(self, means: Tensor) -> dict[str, Tensor]:
        """All that depends on the aspects alone, from Eq. 11: (N, 1, E), or (1, P, E) on terms."""
        aspects = self.w_a(means).tanh()  # Eq. 12
        folded = {"acsa_probes": self.acsa.probes(aspects), "classifier": self.acsa.classifier()}
        if self.config.detection != "none":
            folded["acd_probes"] = self.acd.probes(aspects)
        if self._detects:
            residual = (aspects * (self.acd.w_c @ self.w_r)).sum(-1)  # Eq. 16
            folded["prior"] = (residual + self.acd.b_c).flatten()
            folded["detector"] = self.acd.classifier()[:, 0]
        return folded

    def _features(
        self,
        words: Tensor,
        mask: Tensor,
        sentence: Tensor | None = None,
        gain: Tensor | None = None,
    ) -> Tensor:
        """Eqs. 20 and 21. Scaling a word (Eq. 19) scales its taps, so these serve every query."""
        size, length = self.config.kernel_size, words.shape[1]
        kernel = self.conv.weight.permute(2, 0, 1).flatten(0, 1)  # (size * F, E)
        taps = nn.functional.linear(words, kernel)  # zero on padding, as the words are
        if sentence is not None and gain is not None:
            taps = taps.index_select(0, sentence) * gain[..., None].to(taps.dtype)
        channels: Tensor = self.conv.get_parameter("bias")
        for shift, tap in enumerate(taps.chunk(size, -1)):
            before = (size - 1) // 2 - shift  # a negative pad crops
            channels = channels + nn.functional.pad(tap, (0, 0, before, -before))[:, :length]
        states, _ = self.lstm(self.dropout(channels.relu()), mask)
        dropped: Tensor = self.dropout(states)
        return dropped

    def loss(self, output: Output, targets: Targets) -> Tensor:
        sentiment = self.sentiment_loss(output, targets)  # Eq. 26
        if output.detection is None:
            return sentiment
        detection = nn.functional.binary_cross_entropy_with_logits(
            output.detection.float(), targets.present
        )  # Eq. 18
        return self.gamma * detection + (1 - self.gamma) * sentiment  # Eq. 27

    def after_validation(self, scores: Mapping[str, float]) -> None:
        if self.finds_aspects and self.config.gamma_schedule == "adaptive":
            if scores["detection_accuracy"] >= self.config.gamma_threshold:
                self.adapting.fill_(True)
            if self.adapting:
                self.gamma.fill_(1 - scores["accuracy"])  # Eq. 28

    def tracked(self) -> dict[str, float]:
        return super().tracked() | ({"gamma": float(self.gamma)} if self.finds_aspects else {})
