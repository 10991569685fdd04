"""From a dataset's name to the splits that a run uses."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from absazoo.data import protocols
from absazoo.data.catalogue import CATALOGUE, read_published
from absazoo.data.labels import settle
from absazoo.data.records import TASKS, Schema, Sentence, Splits, Task
from absazoo.data.splits import carve
from absazoo.errors import UserError, unknown
from absazoo.storage import content_key


class DataOptions(BaseModel):
    """Which data to read, and how."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    dataset: str
    task: Task | None = None
    protocol: Literal["official", "spa_rj"] = "official"
    trim: bool = False


@dataclass(frozen=True)
class Dataset:
    """The data that a run may learn from. The test split is read apart, by `load_test`."""

    task: Task
    train: list[Sentence]
    val: list[Sentence]
    schema: Schema  # of the whole training split, even where a run takes a sample of it


def name_of(dataset: Any) -> str:
    """What a caller gave as `dataset`, as `DataOptions` takes it."""
    return str(dataset)


def choose_task(data: DataOptions, preferred: Sequence[Task] = TASKS) -> Task:
    """The task asked for; else the first preferred one that the data has; else the one it has."""
    if data.dataset not in CATALOGUE:
        raise unknown("dataset", data.dataset, CATALOGUE)
    offered: list[Task] = list(CATALOGUE[data.dataset].files)
    if data.protocol == "spa_rj":
        offered = ["category"]
    if data.task is None:
        return next((task for task in preferred if task in offered), offered[0])
    if data.task not in offered:
        raise UserError(
            f"{data.dataset} has no {data.task} labels under the {data.protocol} protocol. "
            f"Use --task {offered[0]}."
        )
    return data.task


def read_splits(data: DataOptions, wanted: Collection[str] = ("train", "val", "test")) -> Splits:
    """Those of the wanted splits that were published, with every opinion as it stands there."""
    task = choose_task(data)
    if data.protocol == "spa_rj":
        splits = protocols.spa_rj_splits(data.dataset)
    else:
        files = CATALOGUE[data.dataset].files[task]
        splits = {split: read_published(files[split], task) for split in files if split in wanted}
    return {
        split: protocols.trim(sentences) if data.trim else sentences
        for split, sentences in splits.items()
        if split in wanted
    }


def load_dataset(data: DataOptions) -> Dataset:
    splits = _settled(data, "train", "val")
    if "train" not in splits:
        raise UserError(
            f"{data.dataset} has no training split. Train on other data, then use "
            f"`absazoo evaluate RUN --dataset {data.dataset}`."
        )
    train, val = (splits["train"], splits["val"]) if "val" in splits else carve(splits["train"])
    task = choose_task(data)
    return Dataset(task, train, val, Schema.of(task, train))


def load_test(data: DataOptions) -> list[Sentence]:
    return _settled(data, "test")["test"]


def checksum(sentences: Sequence[Sentence]) -> str:
    """A digest of the texts and labels themselves, whatever file they came from."""
    return content_key(
        [[s.text, [(a.name, a.label, a.span) for a in s.mentioned]] for s in sentences]
    )


def _settled(data: DataOptions, *wanted: str) -> Splits:
    return {
        split: [settle(sentence) for sentence in sentences]
        for split, sentences in read_splits(data, wanted).items()
    }
