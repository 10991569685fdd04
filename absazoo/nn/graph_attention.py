"""Graph attention with entmax. This imports torch-geometric: import it when a model is built."""

import torch
from torch import Tensor, nn

from absazoo.nn.attention import Alpha, Entmax
from absazoo.nn.geometric import dense_to_sparse, glorot, scatter, to_dense_batch

_NEGATIVE_SLOPE = 0.2


class EntmaxGat(nn.Module):
    """GATv2 whose softmax over each word's neighbours is an entmax, so most can get exactly 0.

    It has the parameters of torch-geometric's GATv2Conv, which cannot be built on Python 3.15.
    """

    def __init__(self, width: int, heads: int, edge_kinds: int, alpha: Alpha) -> None:
        super().__init__()
        self.lin_l, self.lin_r = nn.Linear(width, width), nn.Linear(width, width)
        self.lin_edge = nn.Linear(edge_kinds, width, bias=False)
        self.att = nn.Parameter(torch.empty(1, heads, width // heads))
        self.bias = nn.Parameter(torch.zeros(width))
        self.entmax = Entmax(alpha)
        for weight in (self.lin_l.weight, self.lin_r.weight, self.lin_edge.weight, self.att):
            glorot(weight)

    def listen(self, states: Tensor, kinds: Tensor) -> tuple[Tensor, Tensor]:
        """What each word (R, T, E) hears, and its weights (R, T, T) as a mean over the heads.

        `kinds` (R, T, T) is 0 where word i cannot hear word j, else the edge's kind, from 1.
        """
        (listener, speaker), kind = dense_to_sparse(kinds)  # sorted by listener
        words, by_head = states.flatten(0, 1), (len(kind), *self.att.shape[1:])
        features = nn.functional.one_hot(kind - 1, self.lin_edge.in_features).to(states.dtype)
        said = self.lin_l(words).index_select(0, speaker)  # (edges, E)
        joined = self.lin_r(words).index_select(0, listener) + said + self.lin_edge(features)
        scores = nn.functional.leaky_relu(joined, _NEGATIVE_SLOPE).view(by_head) * self.att
        scores, real = to_dense_batch(scores.sum(-1), listener)  # (words, most neighbours, heads)
        weights = self.entmax(scores.mT, real[:, None]).mT[real]  # (edges, heads)
        heard = scatter(weights[..., None] * said.view(by_head), listener, dim_size=len(words))
        dense = weights.new_zeros(kinds.shape).masked_scatter(kinds > 0, weights.mean(1))
        return heard.view_as(states) + self.bias, dense
