"""`absazoo.compare`: line up the cells, carry out those that are missing, rank, and report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from absazoo.errors import UserError
from absazoo.experiments import workspace
from absazoo.experiments.compare import lineup
from absazoo.experiments.compare.cells import Outcome, carry_out, reason_of
from absazoo.experiments.compare.lineup import Contender
from absazoo.experiments.compare.request import Budget, Competitor, contenders_of
from absazoo.experiments.compare.standings import tables_of
from absazoo.experiments.compare.suites import Suite, load_suite
from absazoo.experiments.plan import merged
from absazoo.experiments.tracking import ParentRun
from absazoo.experiments.tune import search
from absazoo.experiments.workers import open_workers
from absazoo.experiments.workers.schedule import Workers
from absazoo.experiments.workers.task import Job
from absazoo.reports.comparison.files import REPORT, RESULTS, write_files
from absazoo.reports.comparison.results import Comparison
from absazoo.reports.terminal import say
from absazoo.storage import content_key
from absazoo.validation import validated


def compare(
    models: Competitor | Sequence[Competitor] = (),
    dataset: Any = (),
    *,
    seeds: int | None = None,
    suite: str | Path | None = None,
    tune: int | None = None,
    test_on: Any = (),
    config: str | Path | None = None,
    out: str | Path | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Train each model on each dataset with `seeds` seeds (3 by default), and rank them.

    A model is a name, a finished run, or `{"model": ..., "settings": {...}, "name": ...}`.
    `dataset` is as for `run`, or a list of names and paths.
    `config` and `options` are as for `run`, and go to each model that has the setting.
    `tune` gives every model that many trials first. `test_on` names more data to score on.
    `jobs`, `ray`, `threads` and `gpus` spread the runs over workers.
    The same call reuses what is finished. Returns what `absazoo compare --json` prints.
    """
    chosen = load_suite(suite) if suite else Suite()
    given = merged(config, options)
    given.pop("dataset", None)  # as in `run`, the argument wins over a config file
    seeds = chosen.seeds if seeds is None else seeds
    budget = validated(Budget, {"seeds": seeds, "seed": given.pop("seed", 0), "tune": tune})
    with open_workers(given) as workers:
        contenders = contenders_of(
            _listed(models, Mapping), _listed(dataset), _listed(test_on), chosen, budget, given
        )
        title = Path(suite).stem if suite else None
        return _compare(contenders, budget, workers, title, chosen.about, out)


def _compare(
    contenders: Sequence[Contender],
    budget: Budget,
    workers: Workers,
    title: str | None,
    subtitle: str,
    out: str | Path | None,
) -> dict[str, Any]:
    datasets = list(dict.fromkeys(Path(it.first.dataset).stem for it in contenders))
    title = title or "-".join(datasets[:3])
    asked = _asked(contenders, budget)
    key = content_key([asked, [it.name for it in contenders]])
    folder = _report_folder(out, f"{title}-{key[:10]}", asked)
    about = {"models": ", ".join(dict.fromkeys(it.name for it in contenders))}
    about |= {"dataset": ", ".join(datasets)}
    with ParentRun(f"compare-{title}", key, {"kind": "comparison"}, about) as parent:
        if budget.tune:
            contenders = [_tuned(it, budget.tune, workers) for it in contenders]
        workers.finish(_cell_jobs(contenders, parent, workers))
        for contender in contenders:  # by seed, whichever ended first
            contender.outcomes = {seed: contender.outcomes[seed] for seed in contender.cells}
        comparison = Comparison(
            title=title,
            about=subtitle,
            tuning_trials=budget.tune,
            report=str(folder / REPORT),
            mlflow_run_id=parent.id,
            tables=tables_of(contenders),
            asked=asked,
        )
        if not any(row.runs for table in comparison.tables for row in table.rows):
            reasons = {
                f"{it.name}: {o.error}": None for it in contenders for o in it.outcomes.values()
            }
            raise UserError("\n".join(["Every run of the comparison failed.", *reasons]))
        parent.log_files(write_files(comparison, folder))
        parent.set_tags({"report": comparison.report})
    return comparison.model_dump(mode="json")


def _listed(value: Any, *kinds: type) -> list[Any]:
    """A list of names or paths as it is. Anything else, such as a list of reviews, is one item."""
    if isinstance(value, list | tuple) and all(isinstance(it, (str, Path, *kinds)) for it in value):
        return list(value)
    return [] if value is None else [value]


def _asked(contenders: Sequence[Contender], budget: Budget) -> list[str]:
    """A digest for each score that the report will hold."""
    return sorted(
        content_key([str(cell.folder), budget.tune, tested_on])[:12]
        for contender in contenders
        for cell in contender.cells.values()
        for tested_on in (cell.split, *cell.test_on)
    )


def _report_folder(out: str | Path | None, name: str, asked: list[str]) -> Path:
    """A report is replaced only by one that holds all that it held."""
    if out is None:
        return workspace.home() / "comparisons" / name
    folder = Path(out).expanduser().resolve()
    try:
        folder.mkdir(parents=True, exist_ok=True)  # now, so that a bad path costs no training
        if not any(folder.glob("[!.]*")):
            return folder
        earlier = Comparison.model_validate_json((folder / RESULTS).read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise UserError(f"{folder} already holds other files. Choose another --out.") from error
    except OSError as error:
        raise UserError(
            f"Could not use {folder}: {error.strerror}. Choose another --out."
        ) from error
    if set(earlier.asked) - set(asked):
        raise UserError(f"{folder} holds the report of another comparison. Choose another --out.")
    return folder


def _tuned(contender: Contender, trials: int, workers: Workers) -> Contender:
    """Searched once, with the first seed. Every seed then trains with the best settings."""
    if not contender.is_planned:
        return contender
    cell = contender.first
    try:
        best = search(cell.model, cell.dataset, cell.options, workers, trials)["best_params"]
    except Exception as error:
        failure = Outcome(error=f"Tuning failed: {reason_of(error)}")
        contender.outcomes = dict.fromkeys(contender.cells, failure)
        return contender
    tuned = lineup.plan_cells(
        contender.name, cell.model, cell.dataset, cell.options | best, contender.cells, cell.test_on
    )
    tuned.published, tuned.tuned = contender.published, best
    return tuned


def _cell_jobs(
    contenders: Sequence[Contender], parent: ParentRun, workers: Workers
) -> list[Job[None]]:
    waiting = [(it, seed) for it in contenders for seed in it.cells if seed not in it.outcomes]

    def job(number: int, contender: Contender, seed: int) -> Job[None]:
        cell = contender.cells[seed]
        place = f"[{number}/{len(waiting)}] {contender.name} on {cell.dataset}, seed {seed}"
        say(place + (": already trained" if cell.is_trained else ""), stderr=True)
        run_name = f"{contender.name}-{Path(cell.dataset).stem}-{contender.settings['task']}"
        is_logged = contender.is_planned and not parent.failure
        tags = parent.child_tags(f"{run_name}-seed{seed}") if is_logged else None
        with workers.progress() as progress:
            contender.outcomes[seed] = outcome = yield from carry_out(cell, [progress], tags)
        if outcome.error:
            state = "not fully assessed" if outcome.own else "failed"
            say(f"{place} {state}: {outcome.error}", stderr=True)

    return [job(number, *cell) for number, cell in enumerate(waiting, 1)]
