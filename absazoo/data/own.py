"""A user's own dataset: a file, a folder of train, val and test files, or Python's objects."""

import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from absazoo.data import limits
from absazoo.data.labelled import LabelledTable, respell
from absazoo.data.options import ReadOptions
from absazoo.data.problems import Problems, quoted
from absazoo.data.readers import open_table
from absazoo.data.records import Schema, Splits, Task
from absazoo.errors import UserError
from absazoo.storage import cache_folder, content_key, write_text

WHOLE = "all"  # the one split of a lone file
_SPLIT_WORDS = {
    "train": {"train", "training"},
    "val": {"val", "valid", "validation", "dev"},
    "test": {"test", "testing"},
}
SPLITS = tuple(_SPLIT_WORDS)


def split_files(path: Path) -> dict[str, Path]:
    if not path.is_dir():
        return {WHOLE: path}
    # Excel keeps a "~$" file beside each workbook that is open.
    files = sorted(it for it in path.iterdir() if it.is_file() and it.name[0] not in ".~")
    found: dict[str, Path] = {}
    for split, words in _SPLIT_WORDS.items():
        named = [it for it in files if words & set(re.findall("[a-z]+", it.name.lower()))]
        named = [it for it in named if it.stem.lower() in words] or named
        if len(named) > 1:
            names = ", ".join(file.name for file in named)
            raise UserError(f"{path} has several {split} files: {names}. Keep one there.")
        if named and named[0] in found.values():
            raise UserError(f"{named[0]} is named for two splits. Rename it.")
        if named:
            found[split] = named[0]
    if not found:
        raise UserError(
            f"{path} has no file with train, val or test in its name. "
            "Name the files so, or give one file as the dataset."
        )
    return found


def own_tasks(path: Path, options: ReadOptions) -> list[Task]:
    first = next(iter(split_files(path).values()))
    problems = Problems()
    with problems.noting():
        return LabelledTable(open_table(first, options), options, problems).tasks()
    raise problems.error()


def read_own(path: Path, options: ReadOptions, task: Task, wanted: Collection[str]) -> Splits:
    """The wanted splits, or a lone file's only one. All their problems are raised together."""
    problems = Problems()
    splits: Splits = {}
    categories: tuple[str, ...] = ()
    for split, file in split_files(path).items():
        if split in (*wanted, WHOLE, "train"):  # the others spell their categories as train does
            with problems.noting():
                table = LabelledTable(open_table(file, options), options, problems)
                splits[split] = respell(table.sentences(task), categories)
                schema = Schema.of(task, splits[split])
                categories = categories or schema.categories
                _check_labels(file, schema, problems)
    problems.check()
    return {split: it for split, it in splits.items() if split in (*wanted, WHOLE)}


def save_objects(dataset: Any) -> Path:
    """A list or data frame, or a dict of them by split, as files in the cache."""
    if isinstance(dataset, Mapping) and dataset and dataset.keys() <= _SPLIT_WORDS.keys():
        parts = {split: _as_jsonl(rows) for split, rows in dataset.items()}
        path = cache_folder() / "datasets" / f"rows-{content_key(parts)[:16]}"
        for split, lines in parts.items():
            write_text(path / f"{split}.jsonl", lines)
    else:
        lines = _as_jsonl(dataset)
        path = cache_folder() / "datasets" / f"rows-{content_key(lines)[:16]}.jsonl"
        write_text(path, lines)
    return path


def _as_jsonl(source: Any) -> str:
    problems = Problems()
    rows = open_table(source, ReadOptions()).rows(problems)
    lines = "".join(json.dumps(cells, default=str) + "\n" for _, cells in rows)
    problems.check()
    return lines


def _check_labels(file: Path, schema: Schema, problems: Problems) -> None:
    if len(schema.labels) > limits.CLASSES:
        problems.add(
            f"{file} has {len(schema.labels):,} different labels, such as "
            f"{quoted(schema.labels[0])}, and the limit is {limits.CLASSES}. Round them to "
            "classes, or name another column with --set label_column=NAME."
        )
    elif not schema.labels and not problems:
        other = "term" if schema.task == "category" else "category"
        problems.add(f"{file} has no labelled {schema.task}. Add some, or try --task {other}.")
