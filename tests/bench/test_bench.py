import sys

import pytest
import torch
from torch import nn

from absazoo.encoders.linear import HAS_ONEDNN, Linear
from bench.models import operations_in, row_of
from bench.pages import table, with_table
from bench.timing import process


def test_a_table_replaces_only_the_one_in_its_place():
    old, new = table(["a"], [[1]]), table(["a", "b"], [[1234, "text"], [0.5, None]])
    assert new == "| a | b |\n| --: | --- |\n| 1,234 | text |\n| 0.50 |  |\n"
    page = "<!-- one -->\n\n{}\nWords.\n\n<!-- two -->\n\n{}"
    assert with_table(page.format(old, old), "one", new) == page.format(new, old)
    commands = "\n    absazoo compare a\n    absazoo compare b\n"
    assert with_table(page.format(old + commands, old), "one", new) == page.format(new, old)


def test_operations_are_counted_in_the_kernels_that_torch_does_not_know():
    rows, lstm = torch.randn(5, 7, 16, requires_grad=True), nn.LSTM(16, 8)
    forward = 2 * 35 * 4 * 8 * (16 + 8)
    assert operations_in(lambda: lstm(rows)[0].sum().backward()) == pytest.approx(3 * forward, 0.05)
    layer = Linear(16, 8) if HAS_ONEDNN else nn.Linear(16, 8)
    assert operations_in(lambda: layer(rows).sum().backward()) == 3 * 2 * 35 * 16 * 8


def test_a_process_has_its_own_peak_memory_and_not_this_ones():
    idle, greedy = (process(sys.executable, "-c", f"b'x' * {it}") for it in (1, 100_000_000))
    assert idle.peak_mb < 50 < 100 < greedy.peak_mb


def test_a_model_is_timed(mirror, small_bert):
    name, trains, share, predicts, _ = row_of("gcae", encoder=f"static:{small_bert}")
    assert name == "`gcae`"
    assert trains > 0 < predicts
    assert share.endswith("%")
