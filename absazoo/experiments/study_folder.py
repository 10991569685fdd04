"""A search's folder: what defines it, who may work in it, and which weights it keeps."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from absazoo.errors import UserError
from absazoo.experiments.draft import differences
from absazoo.experiments.plan import Plan
from absazoo.experiments.record import MODEL
from absazoo.reports.terminal import say
from absazoo.reports.tuning import TrialRow, best_of
from absazoo.storage import write_json, write_text

DEFINITION = "study.json"
DATABASE = "study.db"
BEST_CONFIG = "best.toml"
RESULT = "result.json"
_TRIALS = "trials"


@contextmanager
def claimed(folder: Path, definition: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Work alone in `folder`, which must be new or hold this search, perhaps of another release.

    Yields the definition that the folder holds.
    """
    if folder.is_file() or (any(folder.glob("[!.]*")) and not (folder / DEFINITION).is_file()):
        raise UserError(f"{folder} already exists and holds no search. Choose another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"Waiting for another process, which is working on {folder}.", stderr=True)
        lock.acquire()
    try:
        if not (folder / DATABASE).exists() and not (folder / _TRIALS).exists():
            write_json(folder / DEFINITION, definition)
        yield _stored(folder, definition)
    finally:
        lock.release()


def trial_folder(folder: Path, number: int) -> Path:
    return folder / _TRIALS / f"{number:03d}"


def keep_the_best(
    folder: Path, rows: Sequence[TrialRow], plan_with: Callable[[dict[str, Any]], Plan]
) -> None:
    """Write the best trial's settings, and delete the weights of every other that has ended."""
    if best := best_of(rows):
        write_text(folder / BEST_CONFIG, plan_with(best.params).toml())
    for row in rows:
        if row.state != "open":
            run = trial_folder(folder, row.number)
            shutil.rmtree(f"{run}.partial", ignore_errors=True)
            if row is not best:
                shutil.rmtree(run / MODEL, ignore_errors=True)


def _stored(folder: Path, definition: dict[str, Any]) -> dict[str, Any]:
    try:
        earlier = dict(json.loads((folder / DEFINITION).read_bytes()))
    except (OSError, ValueError) as error:
        raise UserError(f"The search in {folder} is damaged: {error}") from error
    if earlier.get("absazoo") != definition["absazoo"]:
        definition = definition | {key: earlier.get(key) for key in ("absazoo", "model code")}
    if changed := differences(earlier, definition):
        raise UserError(
            f"{folder} holds a search that differs in: {changed}. Repeat that search's "
            "command to carry it on, or choose another --out."
        )
    return earlier
