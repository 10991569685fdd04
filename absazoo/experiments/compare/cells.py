"""One cell of a comparison: plain data in, plain data out, and an ordinary run between."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from pydantic import TypeAdapter

from absazoo.data.catalogue import CATALOGUE
from absazoo.data.dataset import DataOptions, checksum, load_labelled, load_test
from absazoo.data.options import ReadOptions
from absazoo.data.records import Aspect, Sentence
from absazoo.data.splits import sample
from absazoo.errors import UserError, resource_fault
from absazoo.evaluation.exam import Prediction
from absazoo.evaluation.faithfulness import Faithfulness, faithfulness
from absazoo.experiments import workspace
from absazoo.experiments.evaluate import Examined, data_options_of, examine
from absazoo.experiments.plan import Plan, make_plan
from absazoo.experiments.record import RECORD, RunRecord, read_predictions, read_record
from absazoo.experiments.run import run_plan
from absazoo.experiments.tracking import log_folder
from absazoo.inference.scorer import Scorer
from absazoo.storage import content_key, write_text
from absazoo.training.history import Observer
from absazoo.validation import validated

Kept = TypeVar("Kept")

_PROBED_SENTENCES = 300


@dataclass(frozen=True)
class Cell:
    model: str
    dataset: str
    options: dict[str, Any]  # as `make_plan` takes them, with the seed
    folder: Path
    checksums: dict[str, str]  # of the splits on which the comparison began
    test_on: tuple[str, ...]  # other datasets to score it on

    @property
    def split(self) -> str:
        return "test" if "test" in self.checksums else "val"

    @property
    def is_trained(self) -> bool:
        return (self.folder / RECORD).is_file()


@dataclass
class Outcome:
    """As much as was done before `error`, if there was one."""

    record: RunRecord | None = None
    own: Examined | None = None
    elsewhere: dict[str, Examined] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)  # why it has no score on a dataset
    faithfulness: Faithfulness | None = None
    error: str | None = None


def carry_out(
    cell: Cell, observers: Sequence[Observer] = (), tags: Mapping[str, str] | None = None
) -> Outcome:
    """Train unless that is done, then assess. Work that is finished is read back, not repeated."""
    outcome = Outcome()
    try:
        if not cell.is_trained:
            _train(cell, observers, tags)
        elif tags:  # the process may have died before MLflow heard of the result
            with suppress(UserError):
                log_folder(cell.folder, tags)
        _assess(cell, outcome)
    except Exception as error:
        outcome.error = reason_of(error)
    return outcome


def reason_of(error: Exception) -> str:
    """Why one model failed. A full disk would fail them all, so it is raised again."""
    fault = resource_fault(error)
    if fault and "disk" in fault:
        raise error
    return fault or (str(error) if isinstance(error, UserError) else repr(error))


def checksums_of(plan: Plan) -> dict[str, str]:
    splits = {"train": plan.data.train, "val": plan.data.val}
    if plan.options.test:
        splits["test"] = load_test(plan.options)
    return {split: checksum(sentences) for split, sentences in splits.items()}


def other_data(dataset: str, settings: dict[str, Any]) -> DataOptions:
    """Read `dataset` as a run with these settings read its own, as far as they apply to it."""
    unfit = ReadOptions.model_fields if dataset in CATALOGUE else ("protocol",)
    options = {key: it for key, it in data_options_of(settings).items() if key not in unfit}
    return validated(DataOptions, options | {"dataset": dataset})


def _train(cell: Cell, observers: Sequence[Observer], tags: Mapping[str, str] | None) -> None:
    cell.folder.parent.mkdir(parents=True, exist_ok=True)
    # Comparisons that share a cell wait for each other, and then both have it.
    with FileLock(cell.folder.with_name(f".{cell.folder.name}.lock")):
        if cell.is_trained:
            return
        plan = make_plan(cell.model, cell.dataset, **cell.options)
        if checksums_of(plan) != cell.checksums:
            raise UserError(f"{cell.dataset} changed during the comparison. Repeat the command.")
        run_plan(plan, cell.folder, observers, tags)


def _assess(cell: Cell, outcome: Outcome) -> None:
    @cache
    def scorer() -> Scorer:
        hardware = {key: it for key, it in cell.options.items() if key in ("device", "precision")}
        return workspace.load(cell.folder, **hardware).scorer

    def examined_on(dataset: str) -> Examined:
        data = other_data(dataset, record.settings)
        return _kept(
            [record.uid, dataset, checksum(load_labelled(data))],
            TypeAdapter(Examined),
            lambda: examine(
                scorer(), dataset, load_labelled(data, scorer().schema.categories), cell.folder
            ),
        )

    outcome.record = record = read_record(cell.folder)
    outcome.own = own = _read_back(cell, record)
    for dataset in cell.test_on:
        try:
            outcome.elsewhere[dataset] = examined_on(dataset)
        except UserError as error:  # this dataset's own trouble
            outcome.refused[dataset] = str(error)
    if "sentiment" in own.scores.get("attention_zeros", ()):
        outcome.faithfulness = _kept(
            [record.uid, cell.split, "faithfulness"],
            TypeAdapter(Faithfulness | None),
            lambda: faithfulness(scorer(), sample(_sentences(own.predictions), _PROBED_SENTENCES)),
        )


def _read_back(cell: Cell, record: RunRecord) -> Examined:
    scores, predictions = getattr(record, cell.split), []
    with suppress(OSError, ValueError):
        predictions = read_predictions(cell.folder, cell.split)
    if len(predictions) != scores["n"]:
        raise UserError(
            f"The predictions in {cell.folder} are missing or damaged. Restore that folder, or "
            "delete it to train it again."
        )
    return Examined(scores, predictions)


def _kept(key: list[str], kind: TypeAdapter[Kept], compute: Callable[[], Kept]) -> Kept:
    """Kept in the workspace, since a finished run's folder never changes."""
    path = workspace.home() / "assessments" / f"{content_key(key)}.json"
    try:
        return kind.validate_json(path.read_bytes())
    except (OSError, ValueError):  # absent or damaged
        value = compute()
    write_text(path, kind.dump_json(value).decode())
    return value


def _sentences(predictions: Sequence[Prediction]) -> list[Sentence]:
    return [
        Sentence(text, tuple(Aspect(label.aspect, span=label.span) for label in labels))
        for (_, text), labels in groupby(predictions, lambda label: (label.sentence, label.text))
    ]
