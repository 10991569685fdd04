"""Work done with a finished run's model. It is kept in the workspace, since a run never changes."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from absazoo.experiments import workspace
from absazoo.experiments.record import read_record
from absazoo.experiments.workers.task import Job, Site, Task
from absazoo.inference.scorer import Scorer
from absazoo.registry import lookup
from absazoo.reports.terminal import say
from absazoo.storage import content_key, write_text

type Assess[Kept] = Callable[[Scorer, Path], Kept]


def assessed[Kept](
    run: Path,
    options: Mapping[str, Any],
    key: list[str],
    kind: TypeAdapter[Kept],
    assess: Assess[Kept],
    notice: str = "",
) -> Job[Kept]:
    """`key` tells this work from other work on the run. `options` may name device and precision."""
    record = read_record(run)
    path = workspace.home() / "assessments" / f"{content_key([record.uid, *key])}.json"
    with suppress(OSError, ValueError):  # absent or damaged
        return kind.validate_json(path.read_bytes())
    if notice:
        say(notice, stderr=True)
    value: Kept = yield Task(partial(_assess_at, run, options, assess), lookup(record.model), [run])
    write_text(path, kind.dump_json(value).decode())
    return value


def _assess_at[Kept](
    run: Path, options: Mapping[str, Any], assess: Assess[Kept], site: Site
) -> Kept:
    here, device = site.path(run), site.device or options.get("device", "auto")
    return assess(workspace.load(here, device, options.get("precision", "auto")).scorer, here)
