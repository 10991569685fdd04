"""One cell of a comparison: plain data in, plain data out, and an ordinary run between."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from absazoo.data.catalogue import CATALOGUE
from absazoo.data.dataset import DataOptions, checksum, load_labelled
from absazoo.data.labelled import respell
from absazoo.data.options import ReadOptions
from absazoo.data.records import Aspect, Sentence
from absazoo.data.splits import sample
from absazoo.errors import Fault, UserError, resource_fault
from absazoo.evaluation.exam import Prediction
from absazoo.evaluation.faithfulness import Faithfulness, faithfulness
from absazoo.experiments.assessments import assessed
from absazoo.experiments.evaluate import Examined, data_options_of, examine, own_split
from absazoo.experiments.plan import make_plan
from absazoo.experiments.record import RECORD, RunRecord, read_predictions, read_record
from absazoo.experiments.run import run_plan
from absazoo.experiments.tracking import log_folder
from absazoo.experiments.workers.task import Job
from absazoo.inference.scorer import Scorer
from absazoo.training.history import Observer
from absazoo.validation import validated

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
) -> Job[Outcome]:
    """Train unless that is done, then assess. Work that is finished is read back, not repeated."""
    outcome = Outcome()
    try:
        if not cell.is_trained:
            yield from _train(cell, observers, tags)
        elif tags:  # the process may have died before MLflow heard of the result
            with suppress(UserError):
                log_folder(cell.folder, tags)
        yield from _assess(cell, outcome)
    except Exception as error:
        outcome.error = reason_of(error)
    return outcome


def reason_of(error: Exception) -> str:
    """Why one model failed. A full disk would fail them all, so it is raised again."""
    fault = resource_fault(error)
    if fault is Fault.DISK:
        raise error
    return fault or (str(error) if isinstance(error, UserError) else repr(error))


def other_data(dataset: str, settings: dict[str, Any]) -> DataOptions:
    """Read `dataset` as a run with these settings read its own, as far as they apply to it."""
    unfit = ReadOptions.model_fields if dataset in CATALOGUE else ("protocol",)
    options = {key: it for key, it in data_options_of(settings).items() if key not in unfit}
    return validated(DataOptions, options | {"dataset": dataset})


def _train(cell: Cell, observers: Sequence[Observer], tags: Mapping[str, str] | None) -> Job[None]:
    cell.folder.parent.mkdir(parents=True, exist_ok=True)
    # Comparisons that share a cell wait for each other, and then both have it.
    lock = FileLock(cell.folder.with_name(f".{cell.folder.name}.lock"))
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            yield None
    try:
        if not cell.is_trained:
            plan = make_plan(cell.model, cell.dataset, **cell.options)
            if plan.checksums != cell.checksums:
                raise UserError(
                    f"{cell.dataset} changed during the comparison. Repeat the command."
                )
            yield from run_plan(plan, cell.folder, observers, tags)
    finally:
        lock.release()


def _assess(cell: Cell, outcome: Outcome) -> Job[None]:
    outcome.record = record = read_record(cell.folder)
    outcome.own = own = _read_back(cell, record)
    for dataset in cell.test_on:
        try:
            data = other_data(dataset, record.settings)
            untested = None if record.test else own_split(record, data, "test")
            sentences = untested or load_labelled(data)
            outcome.elsewhere[dataset] = yield from assessed(
                cell.folder,
                cell.options,
                [dataset, checksum(sentences)],
                TypeAdapter(Examined),
                partial(_examine, dataset, sentences, bool(untested)),
            )
        except UserError as error:  # this dataset's own trouble
            outcome.refused[dataset] = str(error)
    if "sentiment" in own.scores.get("attention_zeros", ()):
        outcome.faithfulness = yield from assessed(
            cell.folder,
            cell.options,
            [cell.split, "faithfulness"],
            TypeAdapter(Faithfulness | None),
            partial(_probe, sample(_sentences(own.predictions), _PROBED_SENTENCES)),
        )


def _examine(
    dataset: str, sentences: list[Sentence], whole: bool, scorer: Scorer, run: Path
) -> Examined:
    sentences = respell(sentences, scorer.schema.categories)
    return examine(scorer, dataset, sentences, None if whole else run)


def _probe(sentences: list[Sentence], scorer: Scorer, _: Path) -> Faithfulness | None:
    return faithfulness(scorer, sentences)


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


def _sentences(predictions: Sequence[Prediction]) -> list[Sentence]:
    return [
        Sentence(text, tuple(Aspect(label.aspect, span=label.span) for label in labels))
        for (_, text), labels in groupby(predictions, lambda label: (label.sentence, label.text))
    ]
