"""Dropout that is cheap on a CPU, where drawing one random number per element is slow."""

import torch
from torch import Tensor, nn

_LEVELS = 1 << 16


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    if not training or rate == 0 or not values.is_cpu:
        return nn.functional.dropout(values, rate, training)
    # Each 64-bit draw decides four elements.
    draws = torch.empty((values.numel() + 3) // 4, dtype=torch.int64).random_(-(1 << 63), None)
    levels = draws.view(torch.int16)[: values.numel()].view(values.shape)
    dropped = min(round(rate * _LEVELS), _LEVELS - 1)
    kept = (levels >= dropped - _LEVELS // 2).view(torch.uint8)
    return values * kept.to(values.dtype).mul_(_LEVELS / (_LEVELS - dropped))


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p, self.training)
