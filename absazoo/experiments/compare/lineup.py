"""From what a user asked for to the cells of each row. Mistakes surface here, before training."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from absazoo.data.dataset import choose_task, load_labelled
from absazoo.data.records import TASKS, Task
from absazoo.errors import UserError, unknown
from absazoo.experiments import workspace
from absazoo.experiments.compare.cells import Cell, Outcome, other_data
from absazoo.experiments.compare.suites import Entrant, Suite, variant_name
from absazoo.experiments.fingerprint import fingerprint
from absazoo.experiments.plan import RunOptions, make_plan
from absazoo.experiments.record import RunRecord, read_record
from absazoo.registry import lookup
from absazoo.reports.comparison.results import Published
from absazoo.reports.terminal import say
from absazoo.storage import content_key
from absazoo.validation import validated


@dataclass
class Contender:
    """A model with its settings on one dataset: a row of the comparison, with a cell per seed."""

    name: str
    settings: dict[str, Any]  # resolved, without the seed
    adapted: bool
    cells: dict[int, Cell]
    is_planned: bool  # rather than made of runs that the user named
    published: Published | None = None
    tuned: dict[str, Any] | None = None
    outcomes: dict[int, Outcome] = field(default_factory=dict)

    @property
    def first(self) -> Cell:
        return next(iter(self.cells.values()))

    @property
    def ground(self) -> str:
        """Equal for contenders that may be ranked together."""
        return content_key([self.settings["task"], self.settings["protocol"], self.first.checksums])


def planned(suite: Suite, options: dict[str, Any], seeds: range) -> list[Contender]:
    """Each model of the suite on each dataset. A model takes those `options` that it knows."""
    known = {key for entrant in suite.models for key in _known_to(entrant)}
    for key in options.keys() - known:
        raise unknown("setting", key, known)
    contenders = []
    for dataset in suite.datasets:
        tasks = [options["task"]] if "task" in options else suite.tasks
        for task in tasks or [_shared_task(suite, dataset, options)]:
            for entrant in suite.models:
                given = _options_for(entrant, options | {"task": task})
                contender = plan_cells(
                    entrant.name, entrant.model, dataset, given, seeds, suite.test_on
                )
                contender.published = suite.published(entrant, dataset, contender.settings["task"])
                contenders.append(contender)
    return contenders


def plan_cells(
    name: str,
    model: str,
    dataset: str,
    options: dict[str, Any],
    seeds: Iterable[int],
    test_on: Sequence[str],
) -> Contender:
    plan = make_plan(model, dataset, **options)
    settings, checksums = _without_seed(plan.settings()), plan.checksums
    key = content_key([model, settings, checksums, fingerprint(plan)])
    cells = {}
    for seed in seeds:
        run = replace(
            plan, options=validated(RunOptions, plan.options.model_dump() | {"seed": seed})
        )
        folder = workspace.home() / "cells" / f"{run.name}-{key[:12]}"
        cells[seed] = Cell(model, dataset, options | {"seed": seed}, folder, checksums, (*test_on,))
    return Contender(name, settings, plan.adapted, cells, is_planned=True)


def finished(
    runs: Sequence[Path], options: dict[str, Any], test_on: Sequence[str]
) -> list[Contender]:
    """Runs that differ only in their seed make one row. Of repeats, the first counts."""
    records = {folder: read_record(folder) for folder in runs}
    rows: dict[str, Contender] = {}
    for folder, record in records.items():
        settings, checksums = _without_seed(record.settings), dict(record.checksums)
        if options.get("test") is False:
            checksums.pop("test", None)
        row = rows.setdefault(
            content_key([record.model, settings, checksums]),
            Contender(_name(record, records.values()), settings, record.adapted, {}, False),
        )
        cell = Cell(record.model, record.dataset, options, folder, checksums, (*test_on,))
        if (counted := row.cells.setdefault(record.seed, cell)) is not cell:
            say(f"{folder} is left out: it repeats {counted.folder}, seed and all.", stderr=True)
    return list(rows.values())


def check_together(contenders: Sequence[Contender]) -> None:
    """Read the other test sets now, and keep the names within each table apart."""
    for contender in {it.ground: it for it in contenders}.values():
        for dataset in contender.first.test_on:
            if contender.first.options.get("test") is False:
                raise UserError("--test-on reads test data, so it cannot go with --no-test.")
            load_labelled(other_data(dataset, contender.settings))
    taken: Counter[tuple[str, str]] = Counter()
    for contender in contenders:
        taken[place := (contender.ground, contender.name)] += 1
        if taken[place] > 1:
            contender.name += f" ({taken[place]})"


def _shared_task(suite: Suite, dataset: str, options: dict[str, Any]) -> Task:
    """The task that is native to the most models, among those that all the data has."""
    native = Counter(
        task for it in suite.models for task in lookup(it.model).model.paper.native_tasks
    )
    preferred = sorted(TASKS, key=lambda task: -native[task])
    for name in (*suite.test_on, dataset):
        task = choose_task(other_data(name, options), preferred)
        preferred = preferred if task == preferred[0] else [task]
    return task


def _options_for(entrant: Entrant, common: dict[str, Any]) -> dict[str, Any]:
    """A variant is what its name says, whatever is set for the whole comparison."""
    for key in entrant.settings.keys() & {"seed", "dataset", "config", "model"}:
        raise UserError(f"{entrant.name} cannot have a {key} of its own.")
    taken = _known_to(entrant) - (lookup(entrant.model).preset.keys() - {"encoder"})
    return {key: value for key, value in common.items() if key in taken} | entrant.settings


def _known_to(entrant: Entrant) -> set[str]:
    return {*RunOptions.model_fields, *lookup(entrant.model).config.model_fields}


def _name(record: RunRecord, records: Iterable[RunRecord]) -> str:
    """The model, with the settings that tell it from its other runs on the same data."""
    peers = [it for it in records if (it.model, it.checksums) == (record.model, record.checksums)]
    telling = {
        key: value
        for key, value in _without_seed(record.settings).items()
        if any(peer.settings.get(key) != value for peer in peers)
    }
    if "encoder" in telling:  # it brings a whole recipe with it
        telling = {key: telling[key] for key in ("encoder", "teachers") if key in telling}
    return variant_name(record.model, telling)


def _without_seed(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key != "seed"}
