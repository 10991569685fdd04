"""One trial of a search: plain data in, plain data out, and an ordinary run between."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from absazoo.errors import Fault, UserError, resource_fault
from absazoo.experiments.plan import make_plan
from absazoo.experiments.record import RECORD, read_record
from absazoo.experiments.run import run_plan
from absazoo.experiments.tracking import Pruned, log_folder
from absazoo.experiments.workers.task import Job
from absazoo.training.history import Observer
from absazoo.training.loop import DivergedError


@dataclass(frozen=True)
class Trial:
    model: str
    dataset: str
    options: dict[str, Any]  # as `make_plan` takes them, with the trial's own values
    checksums: dict[str, str]  # of the data on which the search began
    folder: Path
    tags: dict[str, str]  # for MLflow
    is_default: bool


@dataclass(frozen=True)
class Outcome:
    state: Literal["finished", "pruned", "failed"]
    value: float | None = None
    error: str | None = None


def carry_out(trial: Trial, observers: Sequence[Observer] = ()) -> Job[Outcome]:
    """A fault of the trial's own values is an outcome. One that any trial would meet is raised."""
    try:
        plan = make_plan(trial.model, trial.dataset, None, **trial.options | {"test": False})
    except UserError as error:
        if isinstance(error.__cause__, ValidationError):  # values that are legal only apart
            return Outcome("failed", error=str(error))
        raise
    if plan.checksums != trial.checksums:
        raise UserError(
            f"{trial.dataset} changed during the search. Restore it to carry on, or start again."
        )
    if (trial.folder / RECORD).is_file():  # the process died before the study heard of it
        if read_record(trial.folder).settings != plan.settings():
            raise UserError(f"{trial.folder} is left from a study that is gone. Move it away.")
        with suppress(UserError):
            log_folder(trial.folder, trial.tags)
        return _finished(trial.folder)
    try:
        yield from run_plan(plan, trial.folder, observers, trial.tags)
    except Pruned:
        return Outcome("pruned")
    except Exception as error:
        if not (reason := _own_fault(error, trial)):
            raise
        return Outcome("failed", error=reason)
    return _finished(trial.folder)


def _finished(folder: Path) -> Outcome:
    record = read_record(folder)
    return Outcome("finished", value=record.val[record.settings["monitor"]])


def _own_fault(error: Exception, trial: Trial) -> str | None:
    """Why this trial failed, unless the next would fail too."""
    if isinstance(error, DivergedError):
        return str(error)
    if fault := resource_fault(error):
        return "Out of memory." if fault is Fault.MEMORY else None
    if trial.is_default or any(isinstance(it, OSError) for it in (error, error.__cause__)):
        return None
    return str(error) if isinstance(error, UserError) else repr(error)
