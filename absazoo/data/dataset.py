"""From a dataset's name to the splits that a run uses."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from absazoo.data import protocols
from absazoo.data.catalogue import CATALOGUE, read_published
from absazoo.data.labelled import respell
from absazoo.data.labels import settle
from absazoo.data.options import ReadOptions
from absazoo.data.own import SPLITS, WHOLE, own_tasks, read_own, save_objects
from absazoo.data.problems import Problems, quoted
from absazoo.data.readers import user_path
from absazoo.data.records import TASKS, Schema, Sentence, Splits, Task
from absazoo.data.splits import carve
from absazoo.errors import UserError, unknown
from absazoo.storage import content_key


class DataOptions(ReadOptions):
    """Which data to read, and how."""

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
    """What a caller gave as `dataset`, as `DataOptions` takes it: a name, or an absolute path."""
    if isinstance(dataset, str) and dataset in CATALOGUE:
        return dataset
    if not isinstance(dataset, str | os.PathLike):
        return str(save_objects(dataset).resolve())
    return str(_path_of(os.fspath(dataset)).resolve())


def choose_task(data: DataOptions, preferred: Sequence[Task] = TASKS) -> Task:
    """The task asked for; else the first preferred one that the data has; else the one it has."""
    offered: list[Task]
    if data.protocol == "spa_rj":
        offered = ["category"]
    elif data.dataset in CATALOGUE:
        offered = list(CATALOGUE[data.dataset].files)
    else:
        offered = [data.task] if data.task else own_tasks(_path_of(data.dataset), data)
    if data.task is None:
        return next((task for task in preferred if task in offered), offered[0])
    if data.task not in offered:
        raise UserError(
            f"{data.dataset} has no {data.task} labels under the {data.protocol} protocol. "
            f"Use --task {offered[0]}."
        )
    return data.task


def read_splits(data: DataOptions, wanted: Collection[str] = SPLITS) -> Splits:
    """Those of the wanted splits that exist, with every opinion as it stands there.

    A lone file is the one split "all".
    """
    task = choose_task(data)
    if data.dataset in CATALOGUE:
        _refuse_read_options(data)
    if data.protocol == "spa_rj":
        splits = protocols.spa_rj_splits(data.dataset)
    elif data.dataset in CATALOGUE:
        files = CATALOGUE[data.dataset].files[task]
        splits = {split: read_published(files[split], task) for split in files if split in wanted}
    else:
        splits = read_own(_path_of(data.dataset), data, task, wanted)
    return {
        split: protocols.trim(sentences) if data.trim else sentences
        for split, sentences in splits.items()
        if split in (*wanted, WHOLE)
    }


def load_dataset(data: DataOptions) -> Dataset:
    task = choose_task(data)
    splits = _settled(data.model_copy(update={"task": task}), "train", "val")
    splits = for_training(splits, data.dataset)
    return Dataset(task, splits["train"], splits["val"], Schema.of(task, splits["train"]))


def load_test(data: DataOptions) -> list[Sentence]:
    """Of a lone file, the part that training on it holds out."""
    splits = _settled(data, "test")
    return _test_of(for_training(splits, data.dataset) if WHOLE in splits else splits, data)


def load_labelled(data: DataOptions, categories: Sequence[str] = ()) -> list[Sentence]:
    """What to score a model on that was trained on other data: all of a lone file, else the test.

    A category that differs from one of the model's `categories` only in case takes its spelling.
    """
    splits = _settled(data, "test")
    return respell(splits[WHOLE] if WHOLE in splits else _test_of(splits, data), categories)


def for_training(splits: Splits, name: str) -> Splits:
    """Settled splits, with those carved that are missing, if a model can learn from them."""
    splits = dict(splits)
    if WHOLE in splits:
        splits["train"], splits["test"] = carve(splits.pop(WHOLE))
    if "train" not in splits:
        raise UserError(
            f"{name} has no training split. Train on other data, then use "
            f"`absazoo evaluate RUN --dataset {name}`."
        )
    if "val" not in splits:
        splits["train"], splits["val"] = carve(splits["train"])
    problems = Problems()
    labels = {split: {a.label for s in it for a in s.aspects} for split, it in splits.items()}
    if len(labels["train"]) == 1:
        problems.add(
            f"{name}: every label for training is {quoted(*labels['train'])}. "
            "A model needs examples of at least two classes."
        )
    if empty := [split for split in splits if not labels[split]]:
        texts = {s.text for sentences in splits.values() for s in sentences if s.aspects}
        problems.add(
            f"{name} is too small to split: its {len(texts)} different labelled texts leave none "
            f"for {' and '.join(empty)} (a review's texts stay together). Label more "
            "reviews, or give a folder with train, val and test files."
        )
    problems.check()
    return splits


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


def _test_of(splits: Splits, data: DataOptions) -> list[Sentence]:
    if "test" not in splits:
        raise UserError(f"{data.dataset} has no test file. Add one, or train with --no-test.")
    return splits["test"]


def _path_of(dataset: str) -> Path:
    path = user_path(dataset)
    if dataset and os.path.exists(path):  # noqa: PTH110 (pathlib's raises on a very long name)
        return path
    if path.suffix or len(path.parts) > 1:
        raise UserError(f"There is no file or folder {dataset}. Check the path.")
    raise unknown("dataset", dataset, CATALOGUE)


def _refuse_read_options(data: DataOptions) -> None:
    if given := [name for name in ReadOptions.model_fields if getattr(data, name) is not None]:
        raise UserError(
            f"{data.dataset} is in the catalogue, and {', '.join(given)} can be set only for "
            f"your own files. For a file or folder of that name, write ./{data.dataset}."
        )
