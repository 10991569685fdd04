"""MemNet: the aspect attends to the other words' vectors, hop after hop. Nothing is recurrent.

Tang, Qin and Liu, "Aspect Level Sentiment Classification with Deep Memory Network", EMNLP 2016,
https://aclanthology.org/D16-1021. The equations were compared with ABSA-PyTorch, not with the
paper. Unlike that code, a word's vector fades with its distance from the term.

Our choices: three hops; an empty memory reads as zero; dropout; Adam in place of SGD.
Scores lie in [-1, 1], so no weight is over e^2 times another: flat attention is as published.
Shapes: P queries, T words, E encoder width.
"""

from typing import Annotated

import torch
from torch import Tensor, nn

from absazoo.nn import Dropout, masked_mean, masked_softmax
from absazoo.plugin import (
    Batch,
    DropoutRate,
    Encoder,
    Model,
    ModelConfig,
    Output,
    Paper,
    Schema,
    Size,
    Uniform,
    register,
)


class MemNetConfig(ModelConfig):
    hops: Annotated[Size, Uniform(1, 9)] = 3
    dropout: DropoutRate = 0.1


class Hops(nn.Module):
    """Reads a memory several times over, with one set of weights."""

    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.count = count
        self.w_of_memory = nn.Linear(width, 1, bias=False)  # the two halves of the paper's w
        self.w_of_query = nn.Linear(width, 1)
        self.carry = nn.Linear(width, width)

    def forward(self, memory: Tensor, mask: Tensor, query: Tensor) -> tuple[Tensor, Tensor]:
        """From a memory (P, T, E) and a query (P, E), the last query and its weights (P, T)."""
        salience = self.w_of_memory(memory)[..., 0]
        for _ in range(self.count):
            weights = masked_softmax((salience + self.w_of_query(query)).tanh(), mask)
            query = torch.einsum("pt,pte->pe", weights, memory) + self.carry(query)
        return query, weights


@register("memnet", MemNetConfig, "Several hops of attention over word vectors")
class MemNet(Model):
    paper = Paper("Tang et al., EMNLP 2016", ("term",), "third-party code")
    views = frozenset({"located"})
    tells_occurrences_apart = True

    def __init__(self, config: MemNetConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        self.dropout = Dropout(config.dropout)
        self.hops = Hops(encoder.width, config.hops)
        self.classify = nn.Linear(encoder.width, len(schema.labels))

    def forward(self, batch: Batch) -> Output:
        view = batch.located
        words = self.dropout(self.encoder(view).words).index_select(0, view.row_of)  # (P, T, E)
        nearness = 1 - view.offset.abs() / view.mask.sum(1, keepdim=True)[view.row_of]  # (P, T)
        context = view.in_text[view.row_of] & ~view.span
        term = masked_mean(words, view.span)
        summary, weights = self.hops(words * nearness[..., None], context, term)
        return Output(self.classify(summary), {"sentiment": weights})
