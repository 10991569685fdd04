"""The folder in which a job works until it is finished, and from which it can carry on."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from absazoo.errors import UserError
from absazoo.storage import write_json

_BEGUN_WITH = "begun-with.json"


@contextmanager
def draft_folder(
    out: Path, inputs: dict[str, Any], finished: str, keep_after: Callable[[BaseException], bool]
) -> Iterator[Path]:
    """Yield `OUT.partial`, and remove it at the end unless `keep_after` the error that ended it.

    Once it holds a file that matches `finished`, it is only ever yielded for the same `inputs`.
    """
    draft = out.with_name(f"{out.name}.partial")
    if draft.exists() and not (draft / _BEGUN_WITH).exists() and any(draft.glob("[!.]*")):
        raise UserError(f"{draft} is in the way, and is not absazoo's. Choose another name.")
    draft.mkdir(parents=True, exist_ok=True)
    lock = FileLock(draft / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise UserError(f"Another process is already working on {out}.") from error
    keep = True
    try:
        _check_same_inputs(draft, inputs, finished)
        try:
            yield draft
            keep = False
        except BaseException as error:
            keep = keep_after(error)
            raise
    finally:
        lock.release()
        if not keep:
            shutil.rmtree(draft)


def differences(earlier: dict[str, Any], now: dict[str, Any]) -> str:
    return ", ".join(sorted(key for key in earlier | now if earlier.get(key) != now.get(key)))


def _check_same_inputs(draft: Path, inputs: dict[str, Any], finished: str) -> None:
    if not any(draft.glob(finished)):  # nothing has been finished that could be mixed in
        write_json(draft / _BEGUN_WITH, inputs)
    earlier = json.loads((draft / _BEGUN_WITH).read_bytes())
    if changed := differences(earlier, inputs):
        raise UserError(
            f"{draft} holds unfinished work that differs in: {changed}. Repeat its "
            "command to finish it, delete that folder, or choose another name."
        )
