"""`absazoo.run`: plan a run, carry it out, and log it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from absazoo.errors import UserError
from absazoo.experiments.execute import build_scorer, identify, training_task
from absazoo.experiments.plan import Plan, make_plan
from absazoo.experiments.teachers import heeds_teachers, lessons_of
from absazoo.experiments.tracking import TrackedRun
from absazoo.experiments.workers.schedule import Here
from absazoo.experiments.workers.task import Job
from absazoo.experiments.workspace import new_run_folder
from absazoo.inference.hardware import Hardware
from absazoo.reports.progress import TrainingProgress
from absazoo.training.history import Observer


def run(
    model: str,
    dataset: Any,
    *,
    config: str | Path | None = None,
    out: str | Path | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Train `model`, choose its epoch on validation, test it once, save it and log it.

    `dataset` is a name, a path, a list of rows, a data frame, or a dict of those by split.
    `options` are settings of the run (`task`, `seed`, `limit`, `test`, ...) or of the model
    (`encoder`, `epochs`, `alpha`, ...). Returns what `absazoo run --json` prints.
    With `out`, the same call carries on an interrupted run from its last finished epoch.
    """
    plan = make_plan(model, dataset, config, **options)
    folder = new_run_folder(plan.name, out)
    with TrainingProgress() as progress:
        return Here().result(run_plan(plan, folder, [progress], resumable=bool(out)))


def run_plan(
    plan: Plan,
    folder: Path,
    observers: Sequence[Observer] = (),
    tags: Mapping[str, str] | None = None,
    resumable: bool = True,
) -> Job[dict[str, Any]]:
    if plan.teachers:
        on_cpu = replace(plan, hardware=Hardware.choose("cpu"))  # a GPU may be the workers'
        if not heeds_teachers(build_scorer(on_cpu), plan.data.train):
            raise UserError("This model has a loss of its own, which cannot learn from teachers.")
        lessons = yield from lessons_of(plan.teachers, plan.data.train, plan.hardware)
        plan = replace(plan, lessons=lessons)
    identity = identify(plan)
    with TrackedRun(identity, tags) as tracked:
        record = yield training_task(plan, identity.uid, folder, [tracked, *observers], resumable)
        tracked.finish(record, folder)
    return {"run_dir": str(folder), "mlflow_run_id": tracked.id} | record.model_dump(mode="json")
