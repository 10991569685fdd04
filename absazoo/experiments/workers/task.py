"""A piece of heavy work, and how it is sent to another process and answered."""

import pickle
import sys
import traceback
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle

from absazoo.errors import UserError
from absazoo.registry import Entry, adopt
from absazoo.training.history import Epoch, Observer

ATTEMPTS = 4  # of a task whose worker dies

Report = Epoch | tuple[int, int]  # the latter are the arguments of `Observer.on_start`
Tell = Callable[[Report], bool]  # returns whether to go on


@dataclass(frozen=True)
class Site:
    """What a task finds where it runs."""

    path: Callable[[Path], Path] = Path  # where a path that the task reads or writes is, here
    device: str | None = None  # the worker's, in place of the one that was planned
    observers: Sequence[Observer] = ()


@dataclass(eq=False)
class Task:
    work: Callable[[Site], Any]
    entry: Entry  # the model that it needs
    reads: Sequence[Path] = ()  # files and folders
    writes: Path | None = None  # a new folder
    observers: Sequence[Observer] = ()
    _heard: int = field(default=0, init=False)
    _objection: Exception | None = field(default=None, init=False)

    def sealed(self) -> bytes:
        """A plugin's code goes along, since a worker may not have it."""
        package = self.entry.plugin.partition(".")[0]
        if package not in ("absazoo_models", "__main__"):
            cloudpickle.register_pickle_by_value(sys.modules[package])
        return pickle.dumps((version("absazoo"), cloudpickle.dumps((self.entry, self.work))))

    def hear(self, report: Report) -> bool:
        """Show it to the observers: each epoch once, even if the task is tried again."""
        if not isinstance(report, Epoch):
            for observer in self.observers:
                observer.on_start(*report)
        elif report.number > self._heard and not self._objection:
            self._heard = report.number
            try:
                for observer in self.observers:
                    observer.on_epoch(report)
            except Exception as error:
                self._objection = error
        return not self._objection

    def ending(self, reply: bytes | None) -> Ending:
        """From what `perform` returned; None if every attempt lost its worker."""
        if self._objection:
            return Ending(self, error=self._objection)
        if reply is None:
            lost = f"A worker died in each of {ATTEMPTS} attempts. It may lack memory."
            return Ending(self, error=UserError(lost))
        value, error, cause = pickle.loads(reply)
        if error:
            error.__cause__ = cause
        return Ending(self, value, error)


@dataclass(frozen=True)
class Ending:
    task: Task
    value: Any = None
    error: Exception | None = None


type Job[Result] = Generator[Task | None, Any, Result]  # None: ask it again a little later


def perform(sealed: bytes, path: Callable[[Path], Path], device: str, tell: Tell) -> bytes:
    """In a worker: do a sealed task, and return its value or its error."""
    try:
        wanted, contents = pickle.loads(sealed)
        if wanted != (own := version("absazoo")):
            raise UserError(f"A worker has absazoo {own}. Install {wanted} on every machine.")
        entry, work = pickle.loads(contents)
        adopt(entry)
        return pickle.dumps((work(Site(path, device, [_Relay(tell)])), None, None))
    except Exception as error:
        sound = _portable(error)
        sound.add_note("In the worker:\n" + traceback.format_exc())
        return pickle.dumps((None, sound, error.__cause__ and _portable(error.__cause__)))


def _portable(error: BaseException) -> BaseException:
    with suppress(Exception):
        copy: BaseException = pickle.loads(pickle.dumps(error))
        return copy
    return RuntimeError(repr(error))


class _Relay(Observer):
    def __init__(self, tell: Tell) -> None:
        self._tell = tell

    def on_start(self, epochs: int, steps_per_epoch: int) -> None:
        self._tell((epochs, steps_per_epoch))

    def on_epoch(self, epoch: Epoch) -> None:
        if not self._tell(epoch):
            raise RuntimeError("An observer stopped the run.")
