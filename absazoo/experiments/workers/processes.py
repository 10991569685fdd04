"""Workers on this machine: a process for each, with its share of the cores and a GPU."""

import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

import psutil
import torch
from loky.backend import get_context  # unlike multiprocessing, it does not rerun the user's script

from absazoo.experiments.workers.schedule import PAUSE, Workers
from absazoo.experiments.workers.task import ATTEMPTS, Ending, Report, Task, perform
from absazoo.reports.terminal import say


class Processes(Workers):
    def __init__(self, jobs: int, threads: int | None, device: str) -> None:
        self.capacity = jobs
        threads = threads or max(1, torch.get_num_threads() // jobs)
        devices = devices_for(jobs, device, torch.cuda.device_count())
        self._slots = [_Slot(threads, it) for it in devices]

    def start(self, task: Task) -> None:
        next(slot for slot in self._slots if not slot.task).start(task)

    def wait(self) -> list[Ending]:
        busy = [slot for slot in self._slots if slot.task]
        ready = wait([slot.pipe for slot in busy], PAUSE)
        endings = [slot.listen() for slot in busy if slot.pipe in ready]
        return [ending for ending in endings if ending]

    def close(self) -> None:
        for slot in self._slots:
            slot.kill()


def devices_for(jobs: int, device: str, gpus: int) -> list[str]:
    if gpus and device in ("auto", "cuda"):
        return [f"cuda:{slot % gpus}" for slot in range(jobs)]
    return [device] * jobs


class _Slot:
    """A process that starts with its first task, and again whenever it dies."""

    pipe: Connection

    def __init__(self, threads: int, device: str) -> None:
        self._threads, self._device = threads, device
        self._process: psutil.Process | None = None
        self.task: Task | None = None

    def start(self, task: Task, attempt: int = 1) -> None:
        self.task, self._attempt = task, attempt
        if not self._process:
            self._launch()
        self._sealed: bytes | None = task.sealed()
        with suppress(OSError):  # `listen` will find it dead
            self.pipe.send(None)

    def listen(self) -> Ending | None:
        assert self.task
        task, reply = self.task, None
        try:
            message = self.pipe.recv()
            if not isinstance(message, bytes):
                self.pipe.send(task.hear(message) if message else self._sealed)
                return None
            reply = message
        except EOFError, OSError:
            self.kill()
            if self._attempt < ATTEMPTS:
                say("A worker died. Its task starts again.", stderr=True)
                self.start(task, self._attempt + 1)
                return None
        self.task = self._sealed = None
        return task.ending(reply)

    def kill(self) -> None:
        if self._process:
            with suppress(psutil.NoSuchProcess):
                self._process.kill()
            self._child.join()
            self.pipe.close()
        self._process = None

    def _launch(self) -> None:
        context = get_context("loky")
        self.pipe, theirs = context.Pipe()
        pools = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")
        self._child = context.Process(
            target=_serve,
            args=(theirs, os.getpid(), self._device),
            env=dict.fromkeys(pools, str(self._threads)),
        )
        self._child.start()
        theirs.close()
        self._process = psutil.Process(self._child.pid)


def _serve(pipe: Connection, parent: int, device: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to deal with
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()

    def tell(report: Report) -> bool:
        pipe.send(report)
        return bool(pipe.recv())

    with suppress(EOFError, OSError):
        while True:
            pipe.recv()
            pipe.send(None)  # only now may a large task be sent without holding the parent up
            pipe.send(perform(pipe.recv(), Path, device, tell))


def _die_with(parent: int) -> None:
    """An orphan would keep its run's folder locked against the command that carries on."""
    pause = threading.Event()
    while psutil.Process().ppid() == parent:
        pause.wait(PAUSE)
    os._exit(1)
