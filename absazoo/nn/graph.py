"""Graph layers over dense adjacency (R, T, T), where [i, j] means that word i hears word j.

On sentences dense layers are faster than sparse ones. torch-geometric takes seconds to import,
so it loads only when a layer is built.
"""

import torch
from torch import Tensor, nn


def adjacency(arcs: Tensor, mask: Tensor, directed: bool = False) -> Tensor:
    """The arcs [head, child] among the words of `mask` (R, T), with a loop on each, as 0 or 1."""
    edges = arcs if directed else arcs | arcs.mT
    loops = torch.eye(mask.shape[1], dtype=torch.bool, device=mask.device)
    return ((edges | loops) & mask[:, :, None] & mask[:, None, :]).float()


class GraphConvolution(nn.Module):
    """`Lin(A X)`. The caller normalises A: each paper has its own way, and none has GCNConv's."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        from absazoo.nn.geometric import DenseGINConv

        super().__init__()
        self.layer = DenseGINConv(nn.Linear(inputs, outputs, bias))
        nn.init.xavier_uniform_(self.layer.nn.weight)

    def forward(self, states: Tensor, weights: Tensor) -> Tensor:
        convolved: Tensor = self.layer(states, weights, add_loop=False)
        return convolved
