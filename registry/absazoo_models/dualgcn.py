"""DualGCN: convolutions over the parse and over self-attention, which exchange their states.

Li, Chen, Feng, Ma, Wang and Hovy, "Dual Graph Convolutional Networks for Aspect-based Sentiment
Analysis", ACL 2021, https://aclanthology.org/2021.acl-long.494. Follows the authors' code, but
masks padding. As there, both regularisers are norms over the whole batch, so their strength moves
with `batch_size`.

Our choices: spaCy's 0/1 tree replaces the arc probabilities of the authors' parser, so expect a
lower score; the difference of the graphs counts as at least 1, since they are equal on one word.
Shapes: P queries, T words, H BiLSTM width.
"""

from typing import Annotated

import torch
from torch import Tensor, nn

from absazoo.nn import Dropout, MaskedLSTM, masked_mean, masked_softmax
from absazoo.nn.graph import GraphConvolution, adjacency
from absazoo.plugin import (
    TAG_COUNT,
    Batch,
    Choice,
    DropoutRate,
    Encoder,
    LearningRate,
    Model,
    ModelConfig,
    Output,
    Paper,
    Schema,
    Share,
    Size,
    Uniform,
    Weight,
    register,
)

_FEATURE_SIZE = 30  # of a tag's embedding, and of an offset's
_FARTHEST = 85  # words from the span; those beyond share one embedding


class DualGcnConfig(ModelConfig):
    lr: LearningRate = 2e-3
    weight_decay: Weight = 1e-4
    batch_size: Size = 8  # about the published 16 terms
    epochs: Size = 50
    patience: Size = 10

    orthogonal: Annotated[Weight, Uniform(0.0, 0.5)] = 0.2
    differential: Annotated[Weight, Uniform(0.0, 0.5)] = 0.3
    hidden_size: Annotated[Size, Choice(50, 100, 200)] = 50  # per direction, and of the graphs
    layers: Annotated[Size, Choice(1, 2, 3)] = 2
    input_dropout: DropoutRate = 0.7
    dropout: Share = 0.1


def regularisers(semantic: Tensor, syntactic: Tensor) -> tuple[Tensor, Tensor]:
    """R_O and R_D of the two graphs (P, T, T), which are zero on padding."""
    count, length, _ = semantic.shape
    overlap = semantic @ semantic.mT * (1 - torch.eye(length, device=semantic.device))
    return overlap.norm() / count, count / (semantic - syntactic).norm().clamp(min=1)


class Branch(nn.Module):
    """The convolutions over one graph, and its side of the biaffine exchange."""

    def __init__(self, inputs: int, width: int, layers: int) -> None:
        super().__init__()
        sizes = [inputs] + [width] * (layers - 1)
        self.convolutions = nn.ModuleList(GraphConvolution(size, width) for size in sizes)
        self.u = nn.Parameter(nn.init.xavier_uniform_(torch.empty(width, width)))

    def convolve(self, depth: int, nodes: Tensor, graph: Tensor) -> Tensor:
        summed: Tensor = self.convolutions[depth](nodes, graph)
        return (summed / (graph.sum(-1, keepdim=True) + 1)).relu()

    def exchange(self, own: Tensor, other: Tensor, mask: Tensor) -> Tensor:
        return masked_softmax(own @ self.u @ other.mT, mask[:, None]) @ other


@register("dualgcn", DualGcnConfig, "Convolutions over a syntactic and a semantic graph")
class DualGcn(Model):
    paper = Paper("Li et al., ACL 2021", ("term",), "authors' code")
    views = frozenset({"located"})
    needs_parse = True
    tells_occurrences_apart = True
    config: DualGcnConfig

    def __init__(self, config: DualGcnConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        self.tag = nn.Embedding(TAG_COUNT, _FEATURE_SIZE)
        self.offset = nn.Embedding(2 * _FARTHEST + 1, _FEATURE_SIZE)
        for embedding in (self.tag, self.offset):
            nn.init.xavier_uniform_(embedding.weight)
        self.input_dropout, self.dropout = Dropout(config.input_dropout), Dropout(config.dropout)
        inputs, width = encoder.width + 2 * _FEATURE_SIZE, config.hidden_size
        self.lstm = MaskedLSTM(inputs, width, bidirectional=True)
        h = self.lstm.width
        self.query = nn.Linear(h, h)
        self.key = nn.Linear(h, h, bias=False)  # a bias would cancel in the softmax
        self.syntax = Branch(h, width, config.layers)
        self.semantics = Branch(h, width, config.layers)
        self.classify = nn.Linear(2 * width, len(schema.labels))

    def forward(self, batch: Batch) -> Output:
        view, config = batch.located, self.config
        mask = view.mask[view.row_of]
        words = torch.cat([self.encoder(view).words, self.tag(view.tags)], -1)
        offsets = self.offset(view.offset.clamp(-_FARTHEST, _FARTHEST) + _FARTHEST)
        inputs = torch.cat([words.index_select(0, view.row_of), offsets], -1)
        states = self.dropout(self.lstm(self.input_dropout(inputs), mask)[0])  # (P, T, H)

        syntactic = adjacency(view.arcs, view.mask)[view.row_of]  # (P, T, T)
        scores = self.query(states) @ self.key(states).mT / self.lstm.width**0.5
        attention = masked_softmax(scores, mask[:, None] & mask[..., None])
        semantic = self.dropout(attention).masked_fill(torch.diag_embed(mask), 1)

        y = z = states
        for depth in range(config.layers):
            if depth:
                y, z = self.dropout(y), self.dropout(z)
            y = self.syntax.convolve(depth, y, syntactic)
            z = self.semantics.convolve(depth, z, semantic)
            y, z = self.syntax.exchange(y, z, mask), self.semantics.exchange(z, y, mask)
        logits = self.classify(masked_mean(torch.cat([z, y], -1), view.span))

        overlap, likeness = regularisers(semantic, syntactic)
        penalty = config.orthogonal * overlap + config.differential * likeness
        return Output(logits, {"sentiment": masked_mean(attention, view.span)}, penalty=penalty)
