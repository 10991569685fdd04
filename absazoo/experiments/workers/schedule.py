"""Keeping workers busy with the tasks of many jobs, from one thread."""

import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

import torch

from absazoo.experiments.workers.task import Ending, Job, Site, Task
from absazoo.reports.progress import TrainingProgress
from absazoo.training.history import Observer

PAUSE = 0.2  # seconds before a job that had nothing to do is asked again


class Workers:
    capacity = 1  # jobs at a time

    def hardware(self, precision: str) -> dict[str, str]:
        """Options to plan with, where this machine's hardware is not the workers'."""
        return {}

    def progress(self) -> AbstractContextManager[Observer]:
        """What shows a run's epochs. Those of several runs at once would be a jumble."""
        return nullcontext(Observer())

    def start(self, task: Task) -> None:
        raise NotImplementedError

    def wait(self) -> list[Ending]:
        """Pass on what the tasks report, for a while, and return those that have ended."""
        raise NotImplementedError

    def close(self) -> None:
        """Stop all tasks."""

    def finish(self, jobs: Iterable[Job[None]]) -> None:
        """Take a job only when there is room. If one raises, all stop."""
        waiting = iter(jobs)
        busy: dict[Task, Job[None]] = {}
        paused: list[Job[None]] = []

        def advance(job: Job[None], value: Any = None, error: Exception | None = None) -> None:
            try:
                task = job.throw(error) if error else job.send(value)
            except StopIteration:
                return
            if task is None:
                paused.append(job)
            else:
                busy[task] = job
                self.start(task)

        try:
            while True:
                while len(busy) + len(paused) < self.capacity and (job := next(waiting, None)):
                    advance(job)
                if not busy and not paused:
                    return
                if not busy:
                    time.sleep(PAUSE)
                for ending in self.wait() if busy else ():
                    advance(busy.pop(ending.task), ending.value, ending.error)
                for _ in range(len(paused)):
                    advance(paused.pop(0))
        except BaseException:
            with ExitStack() as stack:
                for job in (*busy.values(), *paused):
                    stack.callback(job.close)  # which ends its MLflow run, and frees its locks
                self.close()
            raise

    def result[Result](self, job: Job[Result]) -> Result:
        results = []

        def keeping() -> Job[None]:
            results.append((yield from job))

        self.finish([keeping()])
        return results[0]


class Here(Workers):
    """One task at a time, in this process."""

    def __init__(self, threads: int | None = None) -> None:
        self._earlier_threads = torch.get_num_threads()
        torch.set_num_threads(threads or self._earlier_threads)

    def progress(self) -> TrainingProgress:
        return TrainingProgress()

    def start(self, task: Task) -> None:
        self._task = task

    def wait(self) -> list[Ending]:
        task = self._task
        try:
            return [Ending(task, task.work(Site(observers=task.observers)))]
        except Exception as error:
            return [Ending(task, error=error)]

    def close(self) -> None:
        torch.set_num_threads(self._earlier_threads)
