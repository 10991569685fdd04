"""AC-MIMLLN: each word has a sentiment, and a category averages them where it is detected.

Li, Yin, Zhong and Pan, "Multi-Instance Multi-Label Learning Networks for Aspect-Category Sentiment
Analysis", EMNLP 2020, https://aclanthology.org/2020.emnlp-main.287. Follows the authors' code, but
the BiLSTM never reads padding, and the gradient's norm is clipped rather than its values.

On terms, one attention that also sees the mean of the term's words serves all terms, and nothing
is detected.
Shapes: B sentences, P queries, T words, N categories, H LSTM width, C classes.
"""

from typing import Annotated

import torch
from torch import Tensor, nn

from absazoo.nn import Dropout, MaskedLSTM, masked_mean, masked_softmax
from absazoo.plugin import (
    Batch,
    Choice,
    DropoutRate,
    Encoder,
    JointModel,
    ModelConfig,
    Output,
    Paper,
    Reading,
    Schema,
    Size,
    Targets,
    Weight,
    register,
)
from absazoo_models.mat_2ro import AdditiveAttention


class AcMimllnConfig(ModelConfig):
    clip_norm: Weight = 5.0
    epochs: Size = 100
    patience: Size = 10

    hidden_size: Annotated[Size, Choice(50, 100, 150)] = 150  # per direction
    layers: Annotated[Size, Choice(1, 2, 3)] = 3
    dropout: DropoutRate = 0.5


class Detector(nn.Module):
    """An attention and a classifier of its own for each category."""

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.w = nn.Linear(width, count * width)
        self.z = nn.Parameter(torch.empty(count, width).uniform_(-(width**-0.5), width**-0.5))
        self.classify = nn.Linear(width, count)

    def forward(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The attention (B, N, T) and the logits (B, N)."""
        hidden = self.w(states).tanh().unflatten(-1, self.z.shape)  # (B, T, N, H)
        alpha = masked_softmax((hidden * self.z.to(hidden.dtype)).sum(-1).mT, mask[:, None])
        # A classifier is linear and the weights sum to 1, so it may come before the pooling.
        return alpha, (alpha * self.classify(states).mT).sum(-1)


@register("ac_mimlln", AcMimllnConfig, "Word sentiments, averaged by the detecting attention")
class AcMimlln(JointModel):
    paper = Paper("Li et al., EMNLP 2020", ("category",), "authors' code")
    independent_aspects = True

    def __init__(self, config: AcMimllnConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        e, h = encoder.width, 2 * config.hidden_size
        self.lstm = MaskedLSTM(e, h)
        if self.finds_aspects:
            self.detector = Detector(len(schema.categories), h)
        else:
            self.attend = AdditiveAttention(h, e, bias=True)
        self.dropout = Dropout(config.dropout)
        self.bilstm = MaskedLSTM(
            e, config.hidden_size, bidirectional=True, layers=config.layers, dropout=config.dropout
        )
        self.classify = nn.Sequential(nn.Linear(h, h), nn.ReLU(), nn.Linear(h, len(schema.labels)))

    def read(self, batch: Batch) -> Reading:
        words, mask = self.encoder(batch.sentence).words, batch.sentence.mask
        states, _ = self.lstm(words, mask)  # (B, T, H)
        opinions, _ = self.bilstm(self.dropout(words), mask)
        read = {"word_logits": self.classify(self.dropout(opinions))}  # (B, T, C)
        if not self.finds_aspects:
            return Reading(read | {"words": words, "projected": self.attend.w(states)})
        alpha, detection = self.detector(states, mask)
        return Reading(read | {"alpha": alpha}, detection)

    def answer(self, reading: Reading, batch: Batch) -> Output:
        view, sentence = batch.sentence, batch.sentence_of
        own = {name: it.index_select(0, sentence) for name, it in reading.states.items()}
        if self.finds_aspects:
            alpha = reading.states["alpha"][sentence, batch.category]  # (P, T)
        else:
            term = masked_mean(own["words"], view.span)
            alpha = self.attend(own["projected"], term, view.mask[sentence])
        logits = torch.einsum("pt,ptc->pc", alpha, own["word_logits"])
        return Output(logits, {"sentiment": alpha}, {"category": batch.category})

    def loss(self, output: Output, targets: Targets) -> Tensor:
        """The sum over categories of each one's mean losses, so a rare one counts in full."""
        if output.detection is None:
            return self.sentiment_loss(output, targets)
        detection = nn.functional.binary_cross_entropy_with_logits(
            output.detection.float(), targets.present, reduction="none"
        )
        sentiment = nn.functional.cross_entropy(
            output.logits.float(),
            targets.labels,
            reduction="none",
            label_smoothing=self.config.label_smoothing,
        )
        category = output.extras.get("category", targets.labels)  # with no queries, both are empty
        alike = (category[:, None] == category).sum(1)
        return detection.mean(0).sum() + (sentiment / alike).sum()
