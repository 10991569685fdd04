"""Laying sequences into the rows of one transformer call, several to a row where that is exact."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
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
_NARROWEST = 128


@dataclass(frozen=True)
class Layout:
    shape: tuple[int, int]
    lengths: Indices
    starts: Indices  # of each sequence, in the flattened rows

    @property
    def slots(self) -> Indices:
        """Where each token lies in the flattened rows."""
        return concatenated_ranges(self.starts, self.lengths)

    def grids(self, ids: Indices, types: Indices, padding_id: int) -> Indices:
        """(4, rows, width): each token's id, type, sequence (-1 on padding) and place in that."""
        owners = np.repeat(np.arange(len(self.lengths)), self.lengths)
        places = concatenated_ranges(np.zeros_like(self.lengths), self.lengths)
        grids = np.tile(np.array([[padding_id], [0], [-1], [0]]), self.shape[0] * self.shape[1])
        grids[:, self.slots] = ids, types, owners, places
        return grids.reshape(4, *self.shape)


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


def round_layout(lengths: Indices) -> Layout:
    """Packed into one of a few shapes, for work that is recorded once for each shape."""
    width = max(_NARROWEST, 1 << int(lengths.max() - 1).bit_length())
    row_counts = (rows << doublings for doublings in count() for rows in (8, 12))
    layouts = (_balanced(lengths, rows) for rows in row_counts if rows * width >= lengths.sum())
    fitting = next(it for it in layouts if it.shape[1] <= width)
    rows, columns = divmod(fitting.starts, fitting.shape[1])
    return Layout((fitting.shape[0], width), lengths, rows * width + columns)


def _balanced(lengths: Indices, rows: int) -> Layout:
    loads = [(0, row) for row in range(rows)]
    places = np.zeros((len(lengths), 2), np.int64)
    for index in np.argsort(-lengths, kind="stable"):
        load, row = places[index] = loads[0]
        heapq.heapreplace(loads, (load + int(lengths[index]), row))
    width = max(loads)[0]
    return Layout((rows, width), lengths, places[:, 1] * width + places[:, 0])


def packed_inputs(owner: Tensor, positions: Tensor, config: Any) -> dict[str, Any]:
    """Positions that restart with each sequence, and masks that keep the sequences apart."""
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
