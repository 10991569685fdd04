"""Time and memory against the size of the input."""

from argparse import Namespace
from pathlib import Path

import absazoo
from bench.pages import table
from bench.reviews import tiny_run, write_reviews
from bench.timing import MINILM, Tables, cli, seconds_of

_REVIEWS = ((1000, 2), (10_000, 2), (1000, 20))  # how many, of how many sentences


def measure(_: Namespace, scratch: Path) -> Tables:
    rows = []
    for limit in (300, 1000, 3000):
        options = ["--encoder", MINILM, "--epochs", 1, "--limit", limit, "--no-test", "--json"]
        runs = [cli("run", model, "--dataset", "mams", *options) for model in ("spa_rj", "da_rj")]
        seconds = [run.json["history"][0]["seconds"] for run in runs]
        rows.append([limit, *seconds, *(run.peak_mb for run in runs)])
    header = ["Sentences", "Sparse, s", "Dense, s", "Sparse, peak MB", "Dense, peak MB"]
    yield "training", table(header, rows)

    model = absazoo.load(run := tiny_run())
    model.predict(write_reviews(scratch, 100, 2))
    files = [write_reviews(scratch, *size) for size in _REVIEWS]
    seconds = [seconds_of(model.predict, file) for file in files]
    rows = []
    for size, file, spent in zip(_REVIEWS, files, seconds, strict=True):
        outputs = ["--output", file.with_suffix(".xlsx"), "--report", file.with_suffix(".html")]
        done = cli("predict", run, file, *outputs)
        rows.append([*size, spent, f"{spent / seconds[0]:.1f}x", done.seconds, done.peak_mb])
    header = ["Reviews", "Sentences each", "Python, s", "Ratio", "CLI, s", "Peak MB"]
    yield "labelling", table(header, rows)
