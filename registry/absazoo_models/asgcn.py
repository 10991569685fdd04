"""ASGCN: graph convolutions over the dependency tree make the query for attention over a BiLSTM.

Zhang, Li and Song, "Aspect-based Sentiment Classification with Aspect-specific Graph Convolutional
Networks", EMNLP 2019, https://aclanthology.org/D19-1464. Follows the authors' code, which divides
distances by the number of context words, but masks padding.

In the directed variant a word hears only its children, so every one-word term that is a leaf of
the tree gives the same query. That is as published.
Shapes: R rows, P queries, T words, H BiLSTM width.
"""

from typing import Annotated

import torch
from torch import Tensor, nn

from absazoo.nn import Dropout, MaskedLSTM, masked_softmax
from absazoo.nn.graph import GraphConvolution, adjacency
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
    View,
    register,
)


class AsgcnConfig(ModelConfig):
    batch_size: Size = 16  # about the published 32 terms

    directed: bool = False
    hidden_size: Annotated[Size, Choice(100, 200, 300)] = 300  # per direction
    layers: Annotated[Size, Choice(1, 2, 3)] = 2
    dropout: DropoutRate = 0.3


def position_weights(view: View) -> Tensor:
    """(P, T): 0 on the span and on padding, and falling with the distance elsewhere."""
    context = view.mask[view.row_of] & ~view.span
    return (1 - view.offset.abs() / context.sum(1, keepdim=True).clamp(min=1)) * context


@register("asgcn", AsgcnConfig, "Graph convolutions over the undirected tree (ASGCN-DG)")
@register("asgcn_dt", AsgcnConfig, "ASGCN over the directed tree", directed=True)
class Asgcn(Model):
    paper = Paper("Zhang et al., EMNLP 2019", ("term",), "authors' code")
    views = frozenset({"located"})
    needs_parse = True
    tells_occurrences_apart = True
    config: AsgcnConfig

    def __init__(self, config: AsgcnConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        self.dropout = Dropout(config.dropout)
        self.lstm = MaskedLSTM(encoder.width, config.hidden_size, bidirectional=True)
        h = self.lstm.width
        self.convolutions = nn.ModuleList(GraphConvolution(h, h) for _ in range(config.layers))
        self.classify = nn.Linear(h, len(schema.labels))

    def forward(self, batch: Batch) -> Output:
        view = batch.located
        states, _ = self.lstm(self.dropout(self.encoder(view).words), view.mask)  # (R, T, H)
        tree = adjacency(view.arcs, view.mask, self.config.directed)
        tree = tree / (tree.sum(-1, keepdim=True) + 1)  # the 1 comes on top of the self-loop
        hears = tree[view.row_of] * position_weights(view)[:, None]  # (P, T, T)

        nodes = states = states.index_select(0, view.row_of)  # (P, T, H)
        for convolution in self.convolutions:
            nodes = convolution(nodes, hears).relu()
        aspect = (nodes * view.span[..., None]).sum(1)  # (P, H)

        scores = torch.einsum("pth,ph->pt", states, aspect)
        weights = masked_softmax(scores, view.mask[view.row_of])
        pooled = torch.einsum("pt,pth->ph", weights, states)
        return Output(self.classify(pooled), {"sentiment": weights})
