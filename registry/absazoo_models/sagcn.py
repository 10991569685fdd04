"""SA-GCN: after a convolution over the tree, a word also hears the k words it attends to most.

Hou, Huang, Wang, Qi, He and Zhou, "Selective Attention Based Graph Convolutional Networks for
Aspect-Level Sentiment Classification", TextGraphs 2021. A reconstruction: the BERT input, the tree
convolution and the top-k selection are the paper's; its opinion-word tagger is left out.

Our choices: all sizes; rows of the tree sum to 1; the heads share one selection; the residual;
word vectors first pass through a BiLSTM, which stands in for BERT's context.
Shapes: R rows, P queries, T words, G graph width, L heads.
"""

from typing import Annotated

import torch
from torch import Tensor, nn

from absazoo.nn import Dropout, MaskedLSTM, masked_mean, masked_softmax
from absazoo.nn.graph import GraphConvolution, adjacency
from absazoo.plugin import (
    BERT_BASE,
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
    register,
)


class SagcnConfig(ModelConfig):
    encoder: str = BERT_BASE
    batch_size: Size = 8  # about 16 terms

    top_k: Annotated[Size, Uniform(1, 8)] = 3
    heads: Annotated[Size, Choice(2, 4, 8)] = 4
    head_size: Size = 64
    dropout: DropoutRate = 0.1


def selective_attention(scores: Tensor, mask: Tensor, k: int) -> Tensor:
    """Softmax of (R, L, T, T) over the k words of `mask` (R, T) that all heads score highest."""
    total = scores.sum(1).masked_fill(~mask[:, None], -torch.inf)
    best = total.topk(min(k, mask.shape[1])).indices
    kept = torch.zeros_like(total, dtype=torch.bool).scatter(-1, best, True) & mask[:, None]
    return masked_softmax(scores, kept[:, None])


@register("sagcn", SagcnConfig, "A tree convolution, then top-k self-attention")
class Sagcn(Model):
    paper = Paper("Hou et al., TextGraphs 2021", ("term",), "reconstruction")
    views = frozenset({"pair"})
    needs_parse = True
    tells_occurrences_apart = True
    config: SagcnConfig

    def __init__(self, config: SagcnConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        e, g = encoder.width, config.heads * config.head_size
        self.dropout = Dropout(config.dropout)
        self.lstm = None if encoder.contextual else MaskedLSTM(e, g, bidirectional=True)
        self.convolution = GraphConvolution(self.lstm.width if self.lstm else e, g, bias=False)
        self.qkv = nn.Linear(g, 3 * g, bias=False)
        self.classify = nn.Sequential(nn.Linear(g, g), nn.ReLU(), nn.Linear(g, len(schema.labels)))

    def forward(self, batch: Batch) -> Output:
        view, config = batch.pair, self.config
        # A term has its place in the tree already: its appended copy is only for the encoder.
        mask = view.in_text if self.schema.task == "term" else view.mask
        words = self.dropout(self.encoder(view).words)
        if self.lstm:
            words, _ = self.lstm(words, mask)
        tree = adjacency(view.arcs, mask)
        nodes = self.convolution(words, tree / tree.sum(-1, keepdim=True).clamp(min=1)).relu()

        split = self.qkv(nodes).unflatten(-1, (3, config.heads, config.head_size))
        queries, keys, values = split.permute(2, 0, 3, 1, 4)  # each (R, L, T, G / L)
        weights = selective_attention(queries @ keys.mT / config.head_size**0.5, mask, config.top_k)
        nodes = nodes + (weights @ values).relu().transpose(1, 2).flatten(2)  # (R, T, G)

        aspect = masked_mean(self.dropout(nodes).index_select(0, view.row_of), view.span)
        heard = masked_mean(weights.mean(1)[view.row_of], view.span)  # (P, T)
        return Output(self.classify(aspect), {"sentiment": heard})
