"""What a task costs beside its work: to send, and in the bookkeeping of the command's process."""

import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absazoo.experiments.plan import make_plan
from absazoo.experiments.run import run_plan
from absazoo.experiments.workers import open_workers
from absazoo.experiments.workers.schedule import Workers
from absazoo.experiments.workers.task import Job
from bench.pages import table
from bench.timing import Tables, new_workspace

_RUNS = 4


def measure(options: Namespace, scratch: Path) -> Tables:
    ways: dict[str, dict[str, Any]] = {"serial": {"threads": 1}, "`--jobs`": {"jobs": 2}}
    ways |= {"`--ray`": {"ray": options.ray}} if options.ray else {}
    rows = []
    for name, spread in ways.items():
        home = new_workspace(scratch)
        with open_workers(spread) as workers:
            first, *later = _costs(workers, home)
        outside, cpu = (sum(it) / _RUNS for it in zip(*later, strict=True))
        rows.append([name, first[0], outside, None if name == "serial" else cpu])
    header = ["Workers", "First task, s", "Each later task, s", "The command's CPU time, s"]
    yield "overhead", table(header, rows)


def _costs(workers: Workers, home: Path) -> Iterator[tuple[float, float]]:
    """For runs one after another: the time outside the run itself, and this process's CPU time."""
    for seed in range(1 + _RUNS):

        def job(seed: int = seed) -> Job[dict[str, Any]]:
            plan = make_plan("atae_lstm", "mams", seed=seed, hidden_size=8, limit=3000, epochs=1)
            return (yield from run_plan(plan, home / f"run{seed}"))

        started, cpu = time.perf_counter(), time.process_time()
        record = workers.result(job())
        outside = time.perf_counter() - started - record["seconds"]
        yield outside, time.process_time() - cpu
