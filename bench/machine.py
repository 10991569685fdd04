"""The limit: the rate of one large matrix product, by the quickest kernel that torch has."""

from argparse import Namespace
from functools import cache
from pathlib import Path

import torch
from torch import nn

from absazoo.encoders.linear import HAS_ONEDNN, Linear
from absazoo.inference.hardware import Hardware, Precision, has_bf16
from bench.pages import table
from bench.timing import Tables, seconds_of

_INNER, _COLUMNS = 768, 3072
_ROWS = {"cpu": 1024, "cuda": 65536}


def precisions() -> list[Precision]:
    """Those that the device can train in."""
    return ["float32", "bf16"] if has_bf16(Hardware.choose().device) else ["float32"]


@cache
def matrix_rate(precision: Precision) -> float:
    """Operations a second."""
    hardware = Hardware.choose(precision=precision)
    plain = nn.Linear(_INNER, _COLUMNS, device=hardware.device)
    layers = [plain, Linear.sharing(plain).eval()] if HAS_ONEDNN else [plain]
    kind = torch.bfloat16 if precision == "bf16" else None
    rows = torch.randn(_ROWS[hardware.device.type], _INNER, dtype=kind, device=hardware.device)
    with torch.no_grad(), hardware.autocast():
        quickest = min(seconds_of(layer, rows) for layer in layers for _ in range(20))
    return 2 * rows.numel() * _COLUMNS / quickest


def measure(_: Namespace, __: Path) -> Tables:
    header = ["Processor", "Threads", "torch", *(f"{it}, GFLOP/s" for it in precisions())]
    machine = Hardware.choose().name, torch.get_num_threads(), torch.__version__
    yield "rates", table(header, [[*machine, *(matrix_rate(it) / 1e9 for it in precisions())]])
