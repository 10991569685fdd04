"""Training only those rows of an embedding table that the training data has."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from absazoo.encoders.view import Pieces


class UsedRows:
    """Stands in for the table in an optimiser. The other rows would never get a gradient."""

    def __init__(self, table: Tensor, pieces: Sequence[Pieces]) -> None:
        self.table = table
        self._rows = torch.as_tensor(np.unique(np.concatenate([it.ids for it in pieces])))
        self.stand_in = nn.Parameter(self.table.detach()[self._rows])

    @torch.no_grad()
    def before_step(self) -> None:
        if self.table.grad is not None:
            torch.index_select(self.table, 0, self._rows, out=self.stand_in)
            self.stand_in.grad = self.table.grad.index_select(0, self._rows).to_dense()
            self.table.grad = None

    @torch.no_grad()
    def after_step(self) -> None:
        if self.stand_in.grad is not None:
            self.table.index_copy_(0, self._rows, self.stand_in)
