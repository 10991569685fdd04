"""Wall time and peak memory, of calls and of processes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

Tables = Iterator[tuple[str, str]]  # what a part's `measure` gives: names, and Markdown

MINILM = "sentence-transformers/all-MiniLM-L6-v2"

# A process inherits the peak memory of the one that forks it, so a small one stands between.
_WATCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[2:])
open(sys.argv[1], "w").write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(status)
"""


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_mb: float
    output: str

    @cached_property
    def json(self) -> Any:
        return json.loads(self.output)


def seconds_of(call: Callable[..., object], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - started


def process(*command: object, cwd: Path | None = None) -> Finished:
    with tempfile.NamedTemporaryFile("r") as peak:
        watched = [sys.executable, "-S", "-c", _WATCHER, peak.name, *map(str, command)]
        started = time.perf_counter()
        done = subprocess.run(watched, capture_output=True, text=True, cwd=cwd, check=False)
        seconds = time.perf_counter() - started
        if done.returncode:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-3000:]}")
        unit = 1 if sys.platform == "darwin" else 1024
        return Finished(seconds, int(peak.read()) * unit / 1e6, done.stdout)


def cli(*arguments: object) -> Finished:
    return process(sys.executable, "-m", "absazoo", *arguments)


def new_workspace(scratch: Path) -> Path:
    """One in which no finished work can be reused, and whose MLflow database is ready."""
    from absazoo.experiments.mlflow_store import connect

    os.environ["ABSAZOO_HOME"] = home = tempfile.mkdtemp(dir=scratch)
    connect()
    return Path(home)
