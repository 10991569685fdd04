"""Pooling word states (..., T, E) under a mask (..., T). An empty mask gives zeros."""

import torch
from torch import Tensor


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    return (states * mask[..., None]).sum(-2) / mask.sum(-1, keepdim=True).clamp(min=1)


def masked_max(states: Tensor, mask: Tensor) -> Tensor:
    largest = states.masked_fill(~mask[..., None], -torch.inf).max(-2).values
    return largest.masked_fill(~mask.any(-1, keepdim=True), 0)
