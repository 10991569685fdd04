"""Graph attention with entmax. This imports torch-geometric: import it when a model is built."""

from torch import Tensor, nn

from absazoo.nn.attention import Alpha, Entmax
from absazoo.nn.geometric import GATv2Conv, dense_to_sparse, to_dense_batch


class EntmaxGat(GATv2Conv):
    """GATv2 whose softmax over each word's neighbours is an entmax, so most can get exactly 0."""

    def __init__(self, width: int, heads: int, edge_kinds: int, alpha: Alpha) -> None:
        super().__init__(width, width // heads, heads, edge_dim=edge_kinds, add_self_loops=False)
        self.entmax = Entmax(alpha)

    def listen(self, states: Tensor, kinds: Tensor) -> tuple[Tensor, Tensor]:
        """What each word (R, T, E) hears, and its weights (R, T, T) as a mean over the heads.

        `kinds` (R, T, T) is 0 where word i cannot hear word j, else the edge's kind, from 1.
        """
        edges, kind = dense_to_sparse(kinds)  # sorted by listener, as `edge_update` needs
        features = nn.functional.one_hot(kind - 1, self.edge_dim).to(states.dtype)
        heard, (_, weights) = self(
            states.flatten(0, 1), edges.flip(0), features, return_attention_weights=True
        )
        dense = weights.new_zeros(kinds.shape).masked_scatter(kinds > 0, weights.mean(1))
        return heard.view_as(states), dense

    def edge_update(self, x_j: Tensor, x_i: Tensor, edge_attr: Tensor, index: Tensor) -> Tensor:
        joined = x_i + x_j + self.lin_edge(edge_attr).view_as(x_j)
        scores = (nn.functional.leaky_relu(joined, self.negative_slope) * self.att).sum(-1)
        scores, real = to_dense_batch(scores, index)  # (words, most neighbours, heads)
        weights: Tensor = self.entmax(scores.mT, real[:, None]).mT[real]
        return weights
