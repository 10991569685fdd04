"""SPA-GAT: entmax graph attention over the dependency tree, so a word hears few of its neighbours.

Our own model, after a direction that the SPA-RJ Net paper leaves open. The layer is GATv2 (Brody,
Alon and Yahav, ICLR 2022) with entmax for its softmax:

    H = Lin(BiLSTM(X)), or Lin(X) if the encoder has context
    G = H; per layer, G = LayerNorm(G + ELU(GAT(G))), over edges that know their direction
    a = mean of G over the span
    w = entmax over the text of (W a) . G_i / sqrt(width)
    logits = Lin([a; sum_i w_i G_i])

The graph does not depend on the term, so it is computed once per sentence. The attention map
"sentiment" is w, and "graph" is what the span's words hear in the last layer.
Shapes: R rows, P queries, T words, G graph width.
"""

from typing import Annotated, Any

import torch
from torch import Tensor, nn

from absazoo.nn import Alpha, Dropout, Entmax, MaskedLSTM, masked_mean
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
    Uniform,
    Weight,
    register,
)

CHILD, HEAD, MUTUAL, SELF = range(1, 5)  # what a neighbour is to a word; 0 for no edge


class SpaGatConfig(ModelConfig):
    batch_size: Size = 16
    clip_norm: Weight = 1.0

    alpha: Annotated[Alpha, Uniform(1, 2, step=0.25)] = 1.5
    layers: Annotated[Size, Choice(1, 2, 3)] = 2
    heads: Annotated[Size, Choice(2, 4, 8)] = 4
    head_size: Size = 32
    dropout: DropoutRate = 0.3


def edge_kinds(arcs: Tensor) -> Tensor:
    """(R, T, T): what word j is to word i. A category's words head each other, and are MUTUAL."""
    loops = torch.eye(arcs.shape[1], dtype=torch.int64, device=arcs.device)
    return (CHILD * arcs + HEAD * arcs.mT + SELF * loops).contiguous()


@register("spa_gat", SpaGatConfig, "Entmax graph attention over the dependency tree")
class SpaGat(Model):
    paper = Paper("absazoo", ("term",), "ours")
    views = frozenset({"located"})
    needs_parse = True
    tells_occurrences_apart = True

    def __init__(self, config: SpaGatConfig, encoder: Encoder, schema: Schema) -> None:
        from absazoo.nn.graph_attention import EntmaxGat

        super().__init__(config, encoder, schema)
        e, g = encoder.width, config.heads * config.head_size
        self.dropout = Dropout(config.dropout)
        self.lstm = None if encoder.contextual else MaskedLSTM(e, g, bidirectional=True)
        self.project = nn.Linear(self.lstm.width if self.lstm else e, g)
        self.graph: Any = nn.ModuleList(
            EntmaxGat(g, config.heads, SELF, config.alpha) for _ in range(config.layers)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(g) for _ in range(config.layers))
        self.query = nn.Linear(g, g, bias=False)
        self.pool = Entmax(config.alpha)
        self.classify = nn.Linear(2 * g, len(schema.labels))

    def forward(self, batch: Batch) -> Output:
        view = batch.located
        words = self.dropout(self.encoder(view).words)
        nodes = self.project(self.lstm(words, view.mask)[0] if self.lstm else words)  # (R, T, G)
        kinds = edge_kinds(view.arcs)
        for layer, norm in zip(self.graph, self.norms, strict=True):
            heard, edges = layer.listen(nodes, kinds)
            nodes = norm(nodes + self.dropout(nn.functional.elu(heard)))

        nodes = nodes.index_select(0, view.row_of)  # (P, T, G)
        aspect = masked_mean(nodes, view.span)
        scores = torch.einsum("ptg,pg->pt", nodes, self.query(aspect)) / nodes.shape[-1] ** 0.5
        weights = self.pool(scores, view.in_text[view.row_of])
        pooled = torch.einsum("pt,ptg->pg", weights, nodes)
        logits = self.classify(self.dropout(torch.cat([aspect, pooled], -1)))
        graph = masked_mean(edges[view.row_of], view.span)
        return Output(logits, {"sentiment": weights, "graph": graph})
