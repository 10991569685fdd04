"""Each command, through the CLI and through the Python API, on a small input and a large one."""

import json
import statistics
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import absazoo
from absazoo.data.dataset import DataOptions
from absazoo.data.summary import summarise
from absazoo.inference.explanation import explain
from absazoo.inference.scorer import Scorer
from bench.pages import table
from bench.reviews import reviews, tiny_run, write_reviews
from bench.timing import Tables, cli, new_workspace, process, seconds_of

Case = tuple[str, list[object], Callable[[], object]]  # the input, the command, the same in Python

_MODEL = "atae_lstm"  # a quick one, beside which all else weighs most


def measure(_: Namespace, scratch: Path) -> Tables:
    starts = {
        '`python -c "import torch"`': partial(process, sys.executable, "-c", "import torch"),
        "`absazoo --help`": partial(cli, "--help"),
        "`absazoo models`": partial(cli, "models"),
    }
    spent = {name: statistics.median(it().seconds for _ in range(3)) for name, it in starts.items()}
    torch = next(iter(spent.values()))
    ratios = [(name, it, f"{it / torch:.2f}x") for name, it in spent.items()]
    yield "start", table(["Command", "Seconds", "Ratio"], ratios)

    rows = []
    for given, command, call in _cases(scratch):
        trains = command[0] in ("run", "tune", "compare")
        home = new_workspace(scratch) if trains else None
        done = cli(*command)
        home = home and new_workspace(scratch)
        with _scoring_time() as scoring:
            in_python = seconds_of(call)
        outside = home and f"{1 - (sum(scoring) + _training_time(home)) / in_python:.0%}"
        rows.append((f"`{command[0]}`", given, done.seconds, done.peak_mb, in_python, outside))
    header = ["Command", "Input", "CLI, s", "Peak MB", "Python, s", "Outside steps"]
    yield "times", table(header, rows)


def _cases(scratch: Path) -> Iterator[Case]:
    trained = absazoo.run(_MODEL, "demo", task="term", epochs=1)["run_dir"]  # imports all it needs
    for data in ("demo", "twitter"):
        given, options = f"`{data}`", ["--dataset", data, "--task", "term"]
        same: dict[str, Any] = {"dataset": data, "task": "term"}
        yield given, ["run", _MODEL, *options], partial(absazoo.run, _MODEL, **same)
        for name, option in (("tune", "trials"), ("compare", "seeds")):
            call = partial(getattr(absazoo, name), _MODEL, **same | {option: 2})
            yield f"{given}, 2 {option}", [name, _MODEL, *options, f"--{option}", 2], call
        yield given, ["evaluate", trained, *options], partial(absazoo.evaluate, trained, **same)
        yield given, ["datasets", data], partial(summarise, DataOptions(dataset=data))

    finder = tiny_run()
    for count in (10, 5000):
        file, output = write_reviews(scratch, count, 2), scratch / f"{count}.xlsx"
        command: list[object] = ["predict", finder, file, "--output", output]
        yield f"{count:,} reviews", command, partial(_predict, finder, file)
    for given, sentences in (("1 sentence", 1), ("100 sentences", 100)):
        texts = reviews(1, sentences)
        command = ["explain", finder, "--text", *texts]
        yield given, command, partial(_explain, finder, texts)


def _predict(run: str, file: Path) -> object:
    return absazoo.load(run).predict(file)


def _explain(run: str, texts: list[str]) -> object:
    return explain([absazoo.load(run)], texts, ())


@contextmanager
def _scoring_time() -> Iterator[list[float]]:
    spells, answer = [], Scorer.answer

    def timed(*arguments: Any, **options: Any) -> Any:
        started = time.perf_counter()
        answers = answer(*arguments, **options)
        spells.append(time.perf_counter() - started)
        return answers

    with patch.object(Scorer, "answer", timed):
        yield spells


def _training_time(home: Path) -> float:
    records = (json.loads(it.read_bytes()) for it in home.rglob("run.json"))
    histories = {record["uid"]: record["history"] for record in records}  # MLflow has copies
    return float(sum(epoch["seconds"] for it in histories.values() for epoch in it))
