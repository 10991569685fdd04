"""Reading what `compare` was asked: models, variants, finished runs, a suite, and overrides."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from absazoo.data.dataset import name_of
from absazoo.errors import UserError, unknown
from absazoo.experiments.compare import lineup
from absazoo.experiments.compare.lineup import Contender
from absazoo.experiments.compare.suites import Entrant, Suite
from absazoo.experiments.workspace import find_run
from absazoo.registry import entries
from absazoo.validation import validated

Competitor = str | Path | Mapping[str, Any]

_APPLY_TO_RUNS = {"device", "precision", "test"}


class Budget(BaseModel):
    seeds: Annotated[int, Field(ge=1, le=100)]
    seed: int = 0  # the first
    tune: Annotated[int, Field(ge=1)] | None = None


def contenders_of(
    models: Sequence[Competitor],
    datasets: Sequence[Any],
    test_on: Sequence[Any],
    suite: Suite,
    budget: Budget,
    options: dict[str, Any],
) -> list[Contender]:
    """What is given here overrides the suite. With a suite's models, names choose among them."""
    runs = list(dict.fromkeys(find_run(str(it)) for it in models if _is_run(it)))
    named = [it for it in models if not _is_run(it)]
    suite = suite.model_copy(
        update={
            "models": _entrants(named, suite) if named else suite.models,
            "datasets": list(dict.fromkeys(map(name_of, datasets or suite.datasets))),
            "test_on": list(dict.fromkeys(map(name_of, test_on or suite.test_on))),
        }
    )
    if not suite.models and not runs:
        raise UserError("Name the models or the finished runs to compare, or a --suite.")
    if suite.models and not suite.datasets:
        raise UserError("Name the data to compare the models on, with --dataset.")
    for_runs = {key: value for key, value in options.items() if key in _APPLY_TO_RUNS}
    contenders = lineup.finished(runs, for_runs, suite.test_on)
    if suite.models:
        seeds = range(budget.seed, budget.seed + budget.seeds)
        contenders = lineup.planned(suite, suite.settings | options, seeds) + contenders
    else:
        _check_runs_alone(contenders, suite.datasets, options | budget.model_dump(include={"tune"}))
    lineup.check_together(contenders)
    return contenders


def _is_run(item: Competitor) -> bool:
    if isinstance(item, Mapping) or item in entries():
        return False
    return (
        Path(item).name != item or Path(item).is_dir() or bool(re.fullmatch(r"[0-9a-f]{32}", item))
    )


def _entrants(named: Sequence[Competitor], suite: Suite) -> list[Entrant]:
    of_suite = {entrant.name: entrant for entrant in suite.models}
    chosen: dict[str, Entrant] = {}
    for item in named:
        entrant = validated(Entrant, dict(item) if isinstance(item, Mapping) else {"model": item})
        if entrant.name not in of_suite and entrant.model not in entries():
            raise unknown("model", entrant.model, entries() | of_suite)
        entrant = of_suite.get(entrant.name, entrant)
        if chosen.setdefault(entrant.name, entrant) != entrant:
            raise UserError(f"Two different models are both named {entrant.name!r}.")
    return list(chosen.values())


def _check_runs_alone(
    contenders: Sequence[Contender], datasets: Sequence[str], options: dict[str, Any]
) -> None:
    """Finished runs are what they are: an option that they contradict is not passed over."""
    for dataset in set(datasets) - {it.first.dataset for it in contenders}:
        raise UserError(f"No run was trained on {dataset}. To score them there, use --test-on.")
    for key in sorted(options.keys() - _APPLY_TO_RUNS):
        if any(it.settings.get(key) != options[key] for it in contenders):
            raise UserError(f"{key} cannot change a finished run. Name models, to train them anew.")
