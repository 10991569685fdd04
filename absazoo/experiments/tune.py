"""`absazoo.tune`: search a model's settings for the best validation score."""

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict
from itertools import takewhile
from pathlib import Path
from typing import Any

from absazoo.errors import UserError
from absazoo.experiments import study_folder, workspace
from absazoo.experiments.fingerprint import fingerprint
from absazoo.experiments.plan import Plan, make_plan, merged
from absazoo.experiments.search_space import Space, describe, grid_of, space_of
from absazoo.experiments.study import Study
from absazoo.experiments.study_folder import keep_the_best, trial_folder
from absazoo.experiments.study_store import StudyStore, shared_address
from absazoo.experiments.tracking import ParentRun
from absazoo.experiments.trial import Trial, carry_out
from absazoo.experiments.workers import open_workers
from absazoo.experiments.workers.schedule import Workers
from absazoo.experiments.workers.task import Job
from absazoo.reports.tuning import TrialRow, announce_search, announce_trial, best_of, show_outcome
from absazoo.reports.tuning_plots import save_plots
from absazoo.storage import content_key, write_json

DEFAULT_TRIALS = 20


def tune(
    model: str,
    dataset: Any,
    *,
    trials: int | None = None,
    config: str | Path | None = None,
    out: str | Path | None = None,
    space: Mapping[str, Any] | None = None,
    grid: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Search until the study has `trials` trials (by default 20, or the whole grid).

    `dataset`, `config` and `options` are as for `run`; what they set is not searched. `space` maps
    a setting to a range such as "1:4:0.5", a list of values, a `Uniform` or a `Choice`. The same
    call carries on an earlier search. `jobs`, `ray`, `threads` and `gpus` spread the trials over
    workers. Returns what `absazoo tune --json` prints.
    """
    given = merged(config, options)
    with open_workers(given) as workers:
        return search(model, dataset, given, workers, trials, out, space, grid)


def search(
    model: str,
    dataset: Any,
    options: Mapping[str, Any],
    workers: Workers,
    trials: int | None,
    out: str | Path | None = None,
    space: Mapping[str, Any] | None = None,
    grid: bool = False,
) -> dict[str, Any]:
    if trials is not None and trials < 1:
        raise UserError(f"A search needs at least one trial, not {trials}.")
    given = {key: it for key, it in options.items() if key != "dataset"} | {"test": False}
    plan = make_plan(model, dataset, None, **given)
    searched, pinned = space_of(plan, given, space or {})

    def plan_with(params: Mapping[str, Any]) -> Plan:
        return make_plan(model, plan.options.dataset, **{**given, **pinned, **params})

    plan = plan_with({}) if pinned else plan
    default = {name: getattr(plan.config, name) for name in searched}
    if grid:
        points = [default, *(it for it in grid_of(searched, plan.options.seed) if it != default)]
        trials = min(trials or len(points), len(points))
    total = trials or DEFAULT_TRIALS

    definition = _definition(plan, searched, grid)
    name, monitor = f"tune-{plan.name}", plan.config.monitor
    folder = Path(out or workspace.home() / "studies" / _keyed(name, definition))
    folder = folder.expanduser().resolve()

    def try_out(row: TrialRow) -> Job[None]:
        tags = parent.child_tags(f"{plan.entry.name}-trial{row.number}")
        trial = Trial(
            model,
            plan.options.dataset,
            given | pinned | row.params,
            plan.checksums,
            trial_folder(folder, row.number),
            tags | {"trial": str(row.number)},
            is_default=row.number == 0,
        )
        announce_trial(row)
        with workers.progress() as progress:
            outcome = yield from carry_out(trial, [progress, study.referee(row.number, monitor)])
        show_outcome(study.tell(row.number, outcome), monitor)
        keep_the_best(folder, study.rows(), plan_with)

    with (
        study_folder.claimed(folder, definition) as stored,
        closing(StudyStore(folder / study_folder.DATABASE, _keyed(name, stored))) as store,
    ):
        study = Study(store, searched, default, plan.options.seed, plan.config.epochs, grid)
        ended = len(list(takewhile(lambda row: row.state != "open", study.rows())))
        if stored["absazoo"] != definition["absazoo"] and ended < total:
            raise UserError(
                f"{folder} was searched with absazoo {stored['absazoo']}, whose scores must not "
                f"mix with new ones. Give --trials {ended} to see it, or choose another --out."
            )
        job = content_key([content_key(stored), str(folder)])
        with _parent_run(name, job, plan, definition["space"]) as parent:
            announce_search(definition["space"], study.rows(), total, folder)
            while True:
                workers.finish(map(try_out, iter(lambda: study.claim(total), None)))
                if all(row.state != "open" for row in study.rows()[:total]):
                    break
                time.sleep(1)  # someone else has the rest, and may yet die over them
            keep_the_best(folder, study.rows(), plan_with)
            return _conclude(study, plan, folder, parent)


def _keyed(name: str, definition: dict[str, Any]) -> str:
    return f"{name}-{content_key(definition)[:10]}"


def _definition(plan: Plan, space: Space, grid: bool) -> dict[str, Any]:
    """All that decides a trial's score. Trials that differ in any of it never share a study."""
    return {
        "model": plan.entry.name,
        "space": {name: describe(values) for name, values in space.items()},
        "grid": grid,
        **fingerprint(plan),
        **{f"{split} data": digest for split, digest in plan.checksums.items()},
        **plan.settings(),
        **({"shared": True} if shared_address() else {}),
    }


def _parent_run(name: str, key: str, plan: Plan, space: Mapping[str, str]) -> ParentRun:
    about = {"model": plan.entry.name, "dataset": plan.options.dataset, "task": plan.data.task}
    about |= {"encoder": plan.config.encoder, "seed": str(plan.options.seed)}
    ranges = {f"space/{field}": values for field, values in space.items()}
    return ParentRun(name, key, about | {"kind": "search"}, about | ranges)


def _conclude(study: Study, plan: Plan, folder: Path, parent: ParentRun) -> dict[str, Any]:
    rows = [row for row in study.rows() if row.state != "open"]
    if not (best := best_of(rows)):
        raise UserError(
            f"Every trial in {folder} failed; the first with: {rows[0].error}\n"
            "Change the settings, or delete that folder to try the same ones again."
        )
    monitor, importances = plan.config.monitor, study.importances()
    ranges = {name: describe(values) for name, values in study.space.items()}
    logarithmic = {name for name, values in ranges.items() if values.endswith(":log")}
    plots = save_plots(folder, rows, importances, logarithmic, monitor)
    best_run = trial_folder(folder, best.number)
    result = {
        "model": plan.entry.name,
        "dataset": plan.options.dataset,
        "task": plan.data.task,
        "encoder": plan.config.encoder,
        "monitor": monitor,
        "space": ranges,
        "best_params": best.params,
        "best_value": best.value,
        "best_trial": best.number,
        "default_value": rows[0].value,
        "trials": sum(row.state != "failed" for row in rows),
        "pruned": sum(row.state == "pruned" for row in rows),
        "failed": sum(row.state == "failed" for row in rows),
        "importances": importances,
        "history": [asdict(row) for row in rows],
        "study_dir": str(folder),
        "best_config": str(folder / study_folder.BEST_CONFIG),
        "best_run_dir": str(best_run) if best_run.is_dir() else None,  # None: a colleague's
        "plots": [str(plot) for plot in plots],
        "mlflow_run_id": parent.id,
    }
    write_json(folder / study_folder.RESULT, result)
    parent.log_metrics({f"best/val_{monitor}": best.value or 0.0}, step=len(rows))
    parent.set_tags({"best_trial": best.number, "run_dir": best_run})
    parent.log_files([folder / study_folder.BEST_CONFIG, folder / study_folder.RESULT, *plots])
    return result
