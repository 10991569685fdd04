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

_ROWS, _INNER, _COLUMNS = 1024, 768, 3072


def precisions() -> list[Precision]:
    """Those that this CPU can train in."""
    return ["float32", "bf16"] if has_bf16(torch.device("cpu")) else ["float32"]


@cache
def matrix_rate(precision: Precision) -> float:
    """Operations a second."""
    hardware, plain = Hardware.choose("cpu", precision), nn.Linear(_INNER, _COLUMNS)
    layers = [plain, Linear.sharing(plain).eval()] if HAS_ONEDNN else [plain]
    rows = torch.randn(_ROWS, _INNER, dtype=torch.bfloat16 if precision == "bf16" else None)
    with torch.no_grad(), hardware.autocast():
        quickest = min(seconds_of(layer, rows) for layer in layers for _ in range(20))
    return 2 * _ROWS * _INNER * _COLUMNS / quickest


def measure(_: Namespace, __: Path) -> Tables:
    header = ["Processor", "Threads", "torch", *(f"{it}, GFLOP/s" for it in precisions())]
    machine = Hardware.choose("cpu").name, torch.get_num_threads(), torch.__version__
    yield "rates", table(header, [[*machine, *(matrix_rate(it) / 1e9 for it in precisions())]])
