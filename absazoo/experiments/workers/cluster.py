"""Workers on a Ray cluster. They share no disk with this process, so files travel too."""

import logging
import os
import pickle
import socket
import sys
import tempfile
import uuid
from collections.abc import Iterable, Mapping
from contextlib import redirect_stdout
from functools import cache, lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import torch

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from absazoo.errors import UserError
from absazoo.experiments.workers.mailbox import Mailbox
from absazoo.experiments.workers.schedule import PAUSE, Workers
from absazoo.experiments.workers.task import ATTEMPTS, Ending, Job, Report, Task, perform
from absazoo.inference.hardware import Hardware, Precision
from absazoo.storage import atomic

Files = dict[str, bytes]  # by their paths within a folder; a lone file is "."

_REPORTS = "reports"


class Cluster(Workers):
    def __init__(
        self, address: str, jobs: int | None, threads: int, gpus: float | None, device: str
    ) -> None:
        if device not in ("auto", "cpu", "cuda"):
            raise UserError("Ray hands out the GPUs. Use --device auto, cpu or cuda, and --gpus.")
        self._owns_connection = not ray.is_initialized()
        if self._owns_connection:
            _connect(address)
        self._running: dict[Any, tuple[str, Task]] = {}
        self._threads, self._device, self._jobs = threads, device, jobs
        if gpus is None:
            gpus = float(
                device == "cuda" or (device == "auto" and "GPU" in ray.cluster_resources())
            )
        self._needs = {"num_cpus": threads, "num_gpus": gpus, "max_retries": ATTEMPTS - 1}
        # The shards of a prediction all read one model.
        self._shared = lru_cache(maxsize=2)(lambda path: ray.put(_read(path)))
        beside_us = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), False)
        mailbox: Any = ray.remote(Mailbox)
        self._mailbox = mailbox.options(
            num_cpus=0, max_concurrency=1 << 16, scheduling_strategy=beside_us
        ).remote()
        self._report = self._mailbox.take.remote(_REPORTS)

    def hardware(self, precision: str) -> dict[str, str]:
        """One worker's precision holds for all, so that their scores can be compared."""
        room = sum(self._room(node["Resources"]) for node in ray.nodes() if node["Alive"])
        if not room and not self._jobs:
            raise UserError(
                "No machine of the Ray cluster has {num_cpus} cores and {num_gpus:g} GPUs for a "
                "task. Lower --threads or --gpus, or give --jobs to wait for machines to "
                "join.".format(**self._needs)
            )
        self.capacity = self._jobs or room
        try:
            chosen = ray.get(self._remote(_precision_there, self._device, precision))
        except RayTaskError as error:
            raise UserError(f"A Ray worker cannot run absazoo: {error.cause}") from error
        return {"device": "cpu", "precision": chosen}

    def start(self, task: Task) -> None:
        name, inputs = uuid.uuid4().hex, {path: self._shared(path) for path in task.reads}
        site = inputs, task.writes, self._device, self._threads, self._mailbox
        self._running[self._remote(_perform_there, name, task.sealed(), *site)] = name, task

    def wait(self) -> list[Ending]:
        ready, _ = ray.wait([self._report, *self._running], timeout=PAUSE)
        if ready == [self._report]:
            self._answer(*pickle.loads(ray.get(self._report)))
            self._report = self._mailbox.take.remote(_REPORTS)
            return []
        return [self._ending(result) for result in ready]

    def finish(self, jobs: Iterable[Job[None]]) -> None:
        with redirect_stdout(sys.stderr):  # Ray prints the news of a lost worker among the results
            super().finish(jobs)

    def close(self) -> None:
        if ray.is_initialized():
            while self._running:
                ray.cancel(self._running.popitem()[0], force=True)
            ray.kill(self._mailbox)
            if self._owns_connection:
                ray.shutdown()

    def _room(self, has: Mapping[str, float]) -> int:
        needs = {"CPU": self._needs["num_cpus"], "GPU": self._needs["num_gpus"]}
        return min(int(has.get(kind, 0) / need + 1e-6) for kind, need in needs.items() if need)

    def _remote(self, function: Any, *arguments: Any) -> Any:
        # Ray would start a new process for each task with a GPU, and import torch again.
        return ray.remote(max_calls=0, **self._needs)(function).remote(*arguments)

    def _answer(self, name: str, box: str, report: Report) -> None:
        task = dict(self._running.values()).get(name)
        self._mailbox.put.remote(box, pickle.dumps(task is not None and task.hear(report)))

    def _ending(self, result: Any) -> Ending:
        _, task = self._running.pop(result)
        try:
            reply, written = ray.get(result)
        except RayTaskError as error:
            return Ending(task, error=error.cause)
        except RayError:
            return task.ending(None)
        if task.writes and written:
            with atomic(task.writes) as draft:
                _write(draft, written)
        return task.ending(reply)


def _connect(address: str) -> None:
    hint = "Give HOST:PORT of a running cluster, or auto, from one of its machines."
    try:
        if address != "auto":  # Ray itself would try for minutes, or start a cluster of its own
            parts = urlsplit(f"//{address}")
            if not parts.port:
                raise ValueError("it has no port")
            socket.create_connection((parts.hostname, parts.port), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, RayError) as error:
        raise UserError(f"Could not reach Ray at {address}: {error}\n{hint}") from error


def _precision_there(device: str, precision: Precision) -> str:
    return Hardware.choose(device, precision).precision


def _perform_there(
    name: str,
    sealed: bytes,
    inputs: Mapping[Path, Any],
    output: Path | None,
    device: str,
    threads: int,
    mailbox: Any,
) -> tuple[bytes, Files]:
    def tell(report: Report) -> bool:
        box = uuid.uuid4().hex
        mailbox.put.remote(_REPORTS, pickle.dumps((name, box, report)))
        return bool(pickle.loads(ray.get(mailbox.take.remote(box))))

    torch.set_num_threads(threads)
    with tempfile.TemporaryDirectory(prefix="absazoo-") as scratch:

        @cache
        def here(path: Path) -> Path:
            local = Path(scratch, uuid.uuid4().hex, path.name)
            if path != output:
                _write(local, ray.get(inputs[path]))
            return local

        reply = perform(sealed, here, device, tell)
        return reply, _read(here(output)) if output else {}


def _read(path: Path) -> Files:
    files = [file for file in (path, *path.glob("**/[!.]*")) if file.is_file()]
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in files}


def _write(path: Path, files: Files) -> None:
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
