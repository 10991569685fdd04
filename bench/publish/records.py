"""Records of runs. They hold which labels a run got right, but no text, label, path or weight.

That is enough for every interval, so seeds and models can be added later, on any machine.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from pydantic import BaseModel

from absazoo.evaluation.marks import share_right
from absazoo.evaluation.significance import Resampled
from absazoo.reports.comparison.results import Comparison, Published, Table

RECORDS = Path(__file__).parents[1] / "results"


class Run(BaseModel):
    name: str
    model: str
    seed: int
    command: str
    scores: dict[str, float]
    faithfulness: dict[str, float]
    best_epoch: int
    val_accuracies: list[float]
    adapted: bool
    published: Published | None
    settings: dict[str, Any]
    hardware: str
    versions: dict[str, str]
    right: str


class Labels(BaseModel):
    """What a run was scored on. Runs are compared only where this is equal."""

    dataset: str
    trained_on: str
    task: str
    protocol: str
    split: str
    training_checksum: str
    labels_checksum: str
    unit_of: list[int]


@dataclass(frozen=True)
class Row:
    """One model's seeds on the same labels."""

    labels: Labels
    runs: list[Run]

    @property
    def first(self) -> Run:
        return self.runs[0]

    @property
    def published(self) -> Published | None:
        return next((run.published for run in self.runs if run.published), None)

    @property
    def mean_accuracy(self) -> float:
        return fmean(run.right.count("1") / len(run.right) for run in self.runs)

    @cached_property
    def accuracy(self) -> Resampled:
        right = np.array([list(run.right) for run in self.runs]) == "1"
        return share_right(right, np.array(self.labels.unit_of))

    def mean(self, score: str) -> float | None:
        return fmean(run.scores[score] for run in self.runs) if score in self.first.scores else None


@dataclass(frozen=True)
class Sheet:
    labels: Labels
    runs: list[Run]

    @property
    def rows(self) -> dict[str, Row]:
        """By name, the most accurate first."""
        rows: dict[str, Row] = {}
        for run in sorted(self.runs, key=lambda it: it.seed):
            rows.setdefault(run.name, Row(self.labels, [])).runs.append(run)
        return dict(sorted(rows.items(), key=lambda it: (-it[1].mean_accuracy, it[0])))


Record = list[Sheet]


def with_comparison(record: Record, comparison: Comparison, command: str) -> Record:
    """A new run replaces that of its seed, and all of its name whose settings have changed."""
    sheets = [Sheet(it.labels, list(it.runs)) for it in record]
    tested = any(table.split == "test" for table in comparison.tables)
    for table in comparison.tables:
        if failed := [row.name for row in table.rows if row.failed]:
            raise ValueError(f"{', '.join(failed)} failed on {table.title}.")
        if tested and table.split != "test":  # of finished runs, which --test-on has now tested
            continue
        checksum = table.checksums["train"]
        labels = Labels(**table.model_dump(), training_checksum=checksum)
        sheet = next((it for it in sheets if it.labels == labels), None)
        if sheet is None:
            sheets.append(sheet := Sheet(labels, []))
        for new in _runs_of(table, command):
            sheet.runs[:] = [old for old in sheet.runs if not _replaces(new, old)] + [new]
    return sheets


def _replaces(new: Run, old: Run) -> bool:
    return new.name == old.name and (new.seed == old.seed or new.settings != old.settings)


def _runs_of(table: Table, command: str) -> Iterator[Run]:
    for row in table.rows:
        for run in row.runs:
            yield Run(**row.model_dump() | run.model_dump(), command=command, hardware=run.hardware)


def read_records(folder: Path = RECORDS) -> dict[str, Record]:
    """A file has a line for each set of labels, followed by a line for each run on them."""
    records: dict[str, Record] = {}
    for file in sorted(folder.glob("*.jsonl")):
        sheets = records[file.stem] = []
        for fields in map(json.loads, file.read_bytes().splitlines()):
            if "unit_of" in fields:
                sheets.append(Sheet(Labels(**fields), []))
            else:
                sheets[-1].runs.append(Run(**fields))
    return records


def write_record(name: str, record: Record, folder: Path = RECORDS) -> None:
    lines = (it.model_dump_json() for sheet in record for it in (sheet.labels, *sheet.runs))
    (folder / f"{name}.jsonl").write_text("".join(f"{line}\n" for line in lines), "utf-8")
