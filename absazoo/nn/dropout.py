"""Dropout that is cheap on a CPU, where drawing one random number per element is slow."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn

_FEWEST_MASKS = 1 << 18  # to choose among


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    """The mask is a stretch of one long random tape, so a call draws only where it starts."""
    if not training or rate in (0, 1) or not values.is_cpu:
        return nn.functional.dropout(values, rate, training)
    count = values.numel()
    tape = _tape(1 << (count + _FEWEST_MASKS).bit_length(), rate, values.dtype)
    start = int(torch.randint(len(tape) - count, ()))
    return values * tape[start : start + count].view(values.shape)


@lru_cache(maxsize=16)
def _tape(length: int, rate: float, dtype: torch.dtype) -> Tensor:
    kept = np.random.default_rng(0).random(length, np.float32) >= rate
    return torch.from_numpy(kept).to(dtype).div_(1 - rate)


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p, self.training)
