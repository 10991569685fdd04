"""Laying sequences into the rows of one transformer call, several to a row where that is exact."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from absazoo.encoders.view import Indices, concatenated_ranges
from absazoo.nn.dropout import dropout

# Packing is silently wrong for an architecture whose positions or masks differ. A test proves
# each of these equal to padded input; all others are padded.
_POSITIONS_FROM_ZERO = {"bert", "distilbert", "electra", "modernbert"}
_POSITIONS_AFTER_PADDING = {"camembert", "roberta", "xlm-roberta"}
PACKABLE = frozenset(_POSITIONS_FROM_ZERO | _POSITIONS_AFTER_PADDING)


@dataclass(frozen=True)
class Layout:
    shape: tuple[int, int]
    lengths: Indices
    starts: Indices  # of each sequence, in the flattened rows

    @property
    def slots(self) -> Indices:
        """Where each token lies in the flattened rows."""
        return concatenated_ranges(self.starts, self.lengths)

    def fill(self, values: Indices, padding: int, device: torch.device) -> Tensor:
        grid = np.full(self.shape, padding, np.int64)
        grid.ravel()[self.slots] = values
        return torch.as_tensor(grid, device=device)


def padded_layout(lengths: Indices) -> Layout:
    width = int(lengths.max())
    return Layout((len(lengths), width), lengths, np.arange(len(lengths)) * width)


def packed_layout(lengths: Indices) -> Layout:
    """Rows of nearly equal load, little wider than the longest sequence: attention is quadratic."""
    most_rows = int(lengths.sum() // lengths.max())
    row_counts = {max(1, round(most_rows * share)) for share in (1, 0.9, 0.8, 0.7, 0.6)}
    layouts = [_balanced(lengths, rows) for rows in sorted(row_counts, reverse=True)]
    # A token costs about as much as attending to 1,000 others.
    return min(layouts, key=lambda it: it.shape[0] * it.shape[1] * (1000 + it.shape[1]))


def _balanced(lengths: Indices, rows: int) -> Layout:
    loads = [(0, row) for row in range(rows)]
    places = np.zeros((len(lengths), 2), np.int64)
    for index in np.argsort(-lengths, kind="stable"):
        load, row = places[index] = loads[0]
        heapq.heapreplace(loads, (load + int(lengths[index]), row))
    width = max(loads)[0]
    return Layout((rows, width), lengths, places[:, 1] * width + places[:, 0])


def packed_inputs(layout: Layout, config: Any, device: torch.device) -> dict[str, Any]:
    """Positions that restart with each sequence, and masks that keep the sequences apart."""
    count = len(layout.lengths)
    owner = layout.fill(np.repeat(np.arange(count), layout.lengths), -1, device)
    positions = layout.fill(concatenated_ranges(np.zeros(count, int), layout.lengths), 0, device)
    visible = owner[:, None, :, None] == owner[:, None, None, :]
    mask: Tensor | dict[str, Tensor] = _additive(visible)
    if config.model_type == "modernbert":
        gap = (positions[:, None, :, None] - positions[:, None, None, :]).abs()
        near = _additive(visible & (gap <= config.local_attention // 2))
        mask = {"full_attention": _additive(visible), "sliding_attention": near}
    if config.model_type in _POSITIONS_AFTER_PADDING:
        positions = positions + config.pad_token_id + 1
    return {"attention_mask": mask, "position_ids": positions}


def _additive(visible: Tensor) -> Tensor:
    return torch.where(visible, 0.0, -torch.inf)


def packed_attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor,
    scaling: float,
    **options: Any,
) -> tuple[Tensor, None]:
    """Attention for `transformers` under an additive mask."""
    rate, mask = options.get("dropout", 0.0), attention_mask.to(value.dtype)
    # On a CPU the fused kernel is slow with dropout, and in bf16.
    if query.is_cpu and (rate or value.dtype == torch.bfloat16):
        weights = (query * scaling @ key.transpose(-1, -2)).add_(mask).softmax(-1)
        mixed = dropout(weights, rate, training=True) @ value
    else:
        mixed = torch.nn.functional.scaled_dot_product_attention(
            query, key, value, mask, dropout_p=rate, scale=scaling
        )
    return mixed.transpose(1, 2).contiguous(), None


def split_like(values: Indices, sizes: Sequence[int]) -> list[Indices]:
    return np.split(values, np.cumsum(sizes)[:-1])
