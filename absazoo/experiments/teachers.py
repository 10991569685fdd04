"""Distillation: finding the finished runs that teach a run, and asking them."""

import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch
from pydantic import TypeAdapter
from scipy.special import expit

from absazoo.data.dataset import Dataset, checksum
from absazoo.data.lessons import Lesson, mean_lesson
from absazoo.data.records import Sentence
from absazoo.errors import UserError
from absazoo.evaluation.exam import Exam
from absazoo.experiments.assessments import assessed
from absazoo.experiments.record import read_record
from absazoo.experiments.workers.task import Job
from absazoo.experiments.workspace import find_run
from absazoo.inference.hardware import Hardware
from absazoo.inference.scorer import Scorer
from absazoo.model import FittedModel


@dataclass(frozen=True)
class Teacher:
    folder: Path
    uid: str


def find_teacher(run: str, data: Dataset) -> Teacher:
    """One that saw other data could pass on what it learned of the test sentences."""
    folder = find_run(run)
    record = read_record(folder)
    for split, sentences in (("train", data.train), ("val", data.val)):
        if record.checksums[split] != checksum(sentences):
            raise UserError(
                f"{run} cannot teach this run: its {split} split was another ({record.dataset}, "
                f"{record.task} task). Give both the same dataset, task, protocol and limit."
            )
    return Teacher(folder, record.uid)


def heeds_teachers(student: Scorer, train: list[Sentence]) -> bool:
    """Whether its loss reads the teachers' answers: NaN there must then spoil it."""
    model, batcher = student.model.eval(), student.batcher
    if isinstance(model, FittedModel):
        return False
    examples = batcher.prepare([next(it for it in train if it.aspects)])
    with torch.no_grad():
        output, targets = model(batcher.collate(examples)), batcher.targets(examples)
        spoiled = replace(targets, taught=torch.full_like(output.logits, math.nan))
        return bool(model.loss(output, spoiled).isnan())


def lessons_of(
    teachers: list[Teacher], train: list[Sentence], hardware: Hardware
) -> Job[list[Lesson]]:
    """For each sentence, the mean of what the teachers say."""
    options = {"device": str(hardware.device), "precision": hardware.precision}
    key, kind, ask = (
        ["lessons", hardware.precision],
        TypeAdapter(list[Lesson]),
        partial(_ask, train),
    )
    said = []
    for number, teacher in enumerate(teachers, 1):
        notice = f"Teacher {number}/{len(teachers)}, {teacher.folder.name}, reads the training set"
        said.append((yield from assessed(teacher.folder, options, key, kind, ask, notice)))
    return [mean_lesson(lessons) for lessons in zip(*said, strict=True)]


def _ask(sentences: list[Sentence], scorer: Scorer, _: Path) -> list[Lesson]:
    examples = Exam(scorer, sentences).examples
    scorer.model.eval()
    return [
        Lesson(
            scorer.probabilities(it).tolist(),
            None if it.detection is None else expit(it.detection).tolist(),
        )
        for it in scorer.single_pass(examples, False, scorer.hardware)
    ]
