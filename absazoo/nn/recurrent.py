"""Recurrent layers over right-padded rows.

Nothing is packed: packing leaves the CPU's fused kernels, and needs lengths on the host. Padding
comes after the words, so it cannot reach them; the backward direction reads each row reversed.
"""

from typing import ClassVar

import torch
from torch import Tensor, nn

from absazoo.nn.dropout import Dropout


def reverse_rows(states: Tensor, mask: Tensor) -> Tensor:
    """Reverse the real words of each row of (R, T, E), leaving the padding at the end."""
    rows, width = mask.shape
    position = torch.arange(width, device=mask.device)
    source = torch.where(mask, mask.sum(1, keepdim=True) - 1 - position, position)
    source = source + width * torch.arange(rows, device=mask.device)[:, None]
    return states.flatten(0, 1).index_select(0, source.flatten()).view(states.shape)


def _states(layer: nn.Module, inputs: Tensor) -> Tensor:
    # Autocast would run cuDNN's layers in float16, in which small gradients vanish.
    with torch.autocast("cuda", enabled=False):
        states: Tensor = layer(inputs)[0]
    return states


class _MaskedRecurrent(nn.Module):
    cell: ClassVar[type[nn.LSTM] | type[nn.GRU]]

    def __init__(
        self,
        inputs: int,
        hidden: int,
        *,
        bidirectional: bool = False,
        layers: int = 1,
        dropout: float = 0.0,
    ) -> None:
        """`hidden` is the size of one direction; `dropout` falls between layers."""
        super().__init__()
        self.width = hidden * (2 if bidirectional else 1)
        sizes = [inputs] + [self.width] * (layers - 1)
        self.ahead = nn.ModuleList(self.cell(size, hidden, batch_first=True) for size in sizes)
        self.back = nn.ModuleList(
            self.cell(size, hidden, batch_first=True) for size in sizes if bidirectional
        )
        self.dropout = Dropout(dropout)

    def forward(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The states (R, T, width), zero on padding, and each direction's last one (R, width)."""
        final = (mask.sum(1) - 1).clamp(min=0)
        rows = torch.arange(len(mask), device=mask.device)
        if states.is_cuda:
            states = states.float()
        elif torch.is_autocast_enabled("cpu"):
            # torch picks the kernel by the input's type, and autocast would convert it too late.
            states = states.to(torch.get_autocast_dtype("cpu"))
        for depth, ahead in enumerate(self.ahead):
            inputs = self.dropout(states) if depth else states
            states = _states(ahead, inputs)
            last = states[rows, final]
            if self.back:
                back = _states(self.back[depth], reverse_rows(inputs, mask))
                last = torch.cat([last, back[rows, final]], -1)
                states = torch.cat([states, reverse_rows(back, mask)], -1)
        return states * mask[..., None], last


class MaskedLSTM(_MaskedRecurrent):
    cell = nn.LSTM


class MaskedGRU(_MaskedRecurrent):
    cell = nn.GRU
