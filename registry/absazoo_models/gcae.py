"""GCAE: one convolution finds sentiment, and another, shifted by the aspect, gates it.

Xue and Li, "Aspect Based Sentiment Analysis with Gated Convolutional Networks", ACL 2018,
https://aclanthology.org/P18-1234. Written from the authors' code and the paper's experiments.

Our choices: a sentence shorter than the widest window is extended with zero vectors, and no other
window that holds padding is pooled; a category's vector is its name's plus a learned offset;
dropout falls on the word vectors too; Adam in place of AdaGrad.
The aspect only shifts the gates, so both convolutions run once per sentence.
Shapes: B sentences, P queries, T words, E encoder width, F filters.
"""

from typing import Annotated

import torch
from torch import Tensor, nn

from absazoo.nn import Dropout, masked_max, masked_mean
from absazoo.plugin import (
    Batch,
    Choice,
    DropoutRate,
    Encoder,
    Model,
    ModelConfig,
    Output,
    Paper,
    Schema,
    Size,
    register,
)

WINDOWS = (3, 4, 5)


class GcaeConfig(ModelConfig):
    filters: Annotated[Size, Choice(50, 100, 200)] = 100  # per window
    dropout: DropoutRate = 0.2


@register("gcae", GcaeConfig, "Convolutions gated by the aspect")
class Gcae(Model):
    paper = Paper("Xue and Li, ACL 2018", ("category", "term"), "authors' code")
    views = frozenset({"sentence", "aspect"})

    def __init__(self, config: GcaeConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        e, f = encoder.width, config.filters
        self.dropout = Dropout(config.dropout)
        if schema.task == "category":
            self.offsets = nn.Parameter(torch.zeros(len(schema.categories), e))
        else:
            self.term_conv = nn.Conv1d(e, f, 3, padding=1)
        self.shift = nn.Linear(e if schema.task == "category" else f, f)
        # Each holds a window's sentiment filters, then its gate filters.
        self.convs = nn.ModuleList(nn.Conv1d(e, 2 * f, window) for window in WINDOWS)
        self.classify = nn.Linear(len(WINDOWS) * f, len(schema.labels))

    def forward(self, batch: Batch) -> Output:
        view = batch.sentence
        sentences, aspects = self.encoder.encode_together(view, batch.aspect)
        shift = self.shift(self._aspect(aspects.words, batch))[:, None]  # (P, 1, F)
        short_by = max(max(WINDOWS) - view.mask.shape[1], 0)
        words = nn.functional.pad(self.dropout(sentences.words).mT, (0, short_by))  # (B, E, T)
        length = view.mask.sum(1, keepdim=True).clamp(min=max(WINDOWS))[view.row_of]  # (P, 1)
        pooled = []
        for window, conv in zip(WINDOWS, self.convs, strict=True):
            sentiment, gate = conv(words).mT.chunk(2, -1)  # (B, T - window + 1, F) each
            gate = (gate.index_select(0, view.row_of) + shift).relu()
            gated = sentiment.tanh().index_select(0, view.row_of) * gate
            start = torch.arange(gated.shape[1], device=gated.device)
            pooled.append(masked_max(gated, start + window <= length))
        return Output(self.classify(self.dropout(torch.cat(pooled, -1))))

    def _aspect(self, words: Tensor, batch: Batch) -> Tensor:
        view = batch.aspect
        if self.schema.task == "category":
            return masked_mean(words, view.mask)[view.row_of] + self.offsets[batch.category]
        return masked_max(self.term_conv(words.mT).mT.relu(), view.mask)[view.row_of]
