"""Labelling the chunks of a large input on other workers."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from absazoo.experiments.workers.schedule import Workers
from absazoo.experiments.workers.task import Job, Site, Task
from absazoo.inference.answer_store import AnswerStore
from absazoo.inference.findings import Question
from absazoo.inference.hardware import Hardware, Precision
from absazoo.inference.opinions import Opinion, label_chunk
from absazoo.inference.predictor import Predictor, Row
from absazoo.inference.scorer import Scorer
from absazoo.registry import lookup
from absazoo.reports.predictions import labelling_progress

_loaded: dict[object, Scorer] = {}  # in a worker: the last model that it was asked to use


def label_elsewhere(
    predictor: Predictor, rows: Iterable[Row], total: int, answers: AnswerStore, workers: Workers
) -> None:
    """Fill `answers`, in whatever order the chunks end."""
    folder, entry = predictor.folder, lookup(predictor.manifest.model)
    label = partial(_label_at, folder, predictor.digest, predictor.scorer.hardware.precision)

    def job(last_row: int, questions: list[Question]) -> Job[None]:
        opinions = yield Task(partial(label, questions), entry, [folder])
        answers.keep(dict(zip(questions, opinions, strict=True)))
        show(last_row + 1)

    with labelling_progress(total) as show:
        workers.finish(job(*chunk) for chunk in predictor.unanswered(rows, answers))


def _label_at(
    folder: Path, digest: str, precision: Precision, questions: list[Question], site: Site
) -> list[list[Opinion]]:
    hardware = Hardware.choose(site.device or "auto", precision)
    if (digest, hardware) not in _loaded:
        _loaded.clear()
        _loaded[digest, hardware] = Predictor(site.path(folder), hardware).scorer
    return label_chunk(_loaded[digest, hardware], questions)
