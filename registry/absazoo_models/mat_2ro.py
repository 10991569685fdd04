"""MAT+2Ro (M-CAN-2Ro): attentions of different categories are kept sharp, and apart.

Hu, Zhao, Zhang, Cai, Su, Cheng and Shen, "CAN: Constrained Attention Networks for Multi-Aspect
Sentiment Analysis", EMNLP 2019. Written from the preprint of December 2018.

Our choices: Ro is the Frobenius norm of M M^T - I with a row of M per aspect, and the two Ro are
summed; it applies to every sentence with an aspect, as we lack the authors' marks on sentences
whose aspects share an opinion; torch's initial weights. On terms, the mean of the term's words
replaces the category's vector and nothing is detected: that is the paper's AT-CAN-Ro.
Shapes: B sentences, P queries, T words, N categories, E encoder width, H LSTM width.
"""

from typing import Annotated

import torch
from torch import Tensor, nn

from absazoo.nn import AspectVector, Dropout, MaskedLSTM, masked_softmax
from absazoo.plugin import (
    Batch,
    Choice,
    DropoutRate,
    Encoder,
    JointModel,
    LearningRate,
    ModelConfig,
    OptimizerName,
    Output,
    Paper,
    Reading,
    Schema,
    Size,
    Targets,
    Uniform,
    Weight,
    register,
)


class Mat2RoConfig(ModelConfig):
    train_vectors: bool = True
    optimizer: OptimizerName = "adagrad"
    lr: LearningRate = 0.01
    weight_decay: Weight = 0.0
    batch_size: Size = 25
    epochs: Size = 100
    patience: Size = 10

    orthogonal: Annotated[Weight, Uniform(0.01, 1.0, log=True)] = 0.1  # the paper's lambda
    hidden_size: Annotated[Size, Choice(100, 200, 300)] = 300
    dropout: DropoutRate = 0.7


class AdditiveAttention(nn.Module):
    """softmax over words of `z . tanh(W h + U v)`. Project states with `w` once per sentence."""

    def __init__(self, width: int, aspect_width: int, bias: bool = False) -> None:
        super().__init__()
        self.w = nn.Linear(width, width, bias)
        self.u = nn.Linear(aspect_width, width, bias=False)
        self.z = nn.Linear(width, 1, bias=False)

    def forward(self, projected: Tensor, aspects: Tensor, mask: Tensor) -> Tensor:
        """States (..., T, H), aspects (..., E) and a mask (..., T), which broadcast together."""
        joined = projected + self.u(aspects)[..., None, :]
        return masked_softmax(self.z(joined.tanh())[..., 0], mask)


def orthogonality(rows: Tensor, counted: Tensor) -> Tensor:
    """(B,): Ro of each matrix (B, K, T), or of one (K, T), over its `counted` (B, K) rows."""
    error = rows @ rows.mT - torch.eye(rows.shape[-2], device=rows.device)
    norms: Tensor = torch.linalg.matrix_norm(error * (counted[:, :, None] & counted[:, None, :]))
    return norms


def detection_orthogonality(beta: Tensor, mentioned: Tensor) -> Tensor:
    """(B,): Ro of the `mentioned` (B, N) rows of beta (B, N, T), and the mean of the others."""
    others = ~mentioned[:, None]
    mean = others / others.sum(-1, keepdim=True).clamp(min=1) @ beta
    return orthogonality(torch.cat([beta, mean], 1), torch.cat([mentioned, others.any(-1)], 1))


@register("mat_2ro", Mat2RoConfig, "Joint detection and sentiment, with orthogonal attentions")
class Mat2Ro(JointModel):
    paper = Paper("Hu et al., EMNLP 2019", ("category",), "paper")
    independent_aspects = True
    config: Mat2RoConfig

    def __init__(self, config: Mat2RoConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        e, h = encoder.width, config.hidden_size
        self.aspect = AspectVector(schema, e)
        self.dropout = Dropout(config.dropout)
        self.lstm = MaskedLSTM(e, h)
        self.alpha = AdditiveAttention(h, e)
        self.w_5 = nn.Linear(h, h, bias=False)
        self.w_6 = nn.Linear(h, h, bias=False)
        self.classify = nn.Linear(h, len(schema.labels))
        if self.finds_aspects:
            self.beta = AdditiveAttention(h, e)
            self.detect = nn.Linear(h, 1)

    def read(self, batch: Batch) -> Reading:
        words, mask = self.encoder(batch.sentence).words, batch.sentence.mask
        states, last = map(self.dropout, self.lstm(self.dropout(words), mask))  # (B, T, H), (B, H)
        read = {"words": words, "states": states, "last": last}
        if not self.finds_aspects:
            return Reading(read)
        beta = self.beta(self.beta.w(states)[:, None], self.aspect.learned, mask[:, None])
        return Reading(read | {"beta": beta}, self.detect(beta @ states)[..., 0])  # (B, N)

    def answer(self, reading: Reading, batch: Batch) -> Output:
        view, sentence = batch.sentence, batch.sentence_of
        own = {name: it.index_select(0, sentence) for name, it in reading.states.items()}
        aspect = self.aspect(own["words"], view.span, batch.category)  # (P, E)
        projected = self.alpha.w(reading.states["states"]).index_select(0, sentence)
        alpha = self.alpha(projected, aspect, view.mask[sentence])  # (P, T)
        pooled = torch.einsum("pt,pth->ph", alpha, own["states"])
        logits = self.classify((self.w_5(pooled) + self.w_6(own["last"])).tanh())

        asked = sentence == torch.arange(len(batch.sentences), device=sentence.device)[:, None]
        attention, extras = {"sentiment": alpha}, {"asked": asked}  # (B, P)
        if self.finds_aspects:
            extras["beta"] = reading.states["beta"]
            attention["detection"] = extras["beta"][sentence, batch.category]
        return Output(logits, attention, extras)

    def loss(self, output: Output, targets: Targets) -> Tensor:
        total = self.sentiment_loss(output, targets) * len(targets.labels)
        if output.detection is not None:
            errors = nn.functional.binary_cross_entropy_with_logits(
                output.detection.float(), targets.present, reduction="none"
            )
            total = total + errors.mean(1).sum()
        if len(targets.labels):
            asked = output.extras["asked"]
            ro = orthogonality(output.attention["sentiment"], asked)
            if self.finds_aspects:
                ro = ro + detection_orthogonality(output.extras["beta"], targets.present > 0.5)
            total = total + self.config.orthogonal * (ro * asked.any(1)).sum()
        return total / len(targets.present)  # a mean over sentences
