"""The folder in which a run works until it is finished, and from which it can carry on."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from absazoo.errors import UserError, resource_fault
from absazoo.storage import write_json

_BEGUN_WITH = "begun-with.json"


@contextmanager
def draft_folder(out: Path, inputs: dict[str, Any], resumable: bool) -> Iterator[Path]:
    """Yield `OUT.partial`. It outlives an interruption or a lack of disk or memory, and no more."""
    draft = out.with_name(f"{out.name}.partial")
    if draft.exists() and not (draft / _BEGUN_WITH).exists() and any(draft.glob("[!.]*")):
        raise UserError(f"{draft} is in the way, and is no unfinished run. Choose another --out.")
    draft.mkdir(parents=True, exist_ok=True)
    lock = FileLock(draft / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise UserError(f"Another process is already working on {out}.") from error
    keep = True
    try:
        _check_same_inputs(draft, inputs)
        try:
            yield draft
            keep = False
        except BaseException as error:
            keep = resumable and (not isinstance(error, Exception) or bool(resource_fault(error)))
            raise
    finally:
        lock.release()
        if not keep:
            shutil.rmtree(draft)


def _check_same_inputs(draft: Path, inputs: dict[str, Any]) -> None:
    if not any(draft.glob("*.safetensors")):  # nothing has been finished that could be mixed in
        write_json(draft / _BEGUN_WITH, inputs)
    earlier = json.loads((draft / _BEGUN_WITH).read_bytes())
    if changed := sorted(key for key in earlier | inputs if earlier.get(key) != inputs.get(key)):
        raise UserError(
            f"{draft} holds an unfinished run that differs in: {', '.join(changed)}. Repeat that "
            "run's command to finish it, delete that folder, or choose another --out."
        )
