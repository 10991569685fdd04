"""The input of `predict`: reviews from a file, standard input, a list or a data frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from absazoo.data.cells import as_review
from absazoo.data.columns import usual_role
from absazoo.data.opinions import aspect_column, aspect_of, offsets_of, opinions_in
from absazoo.data.options import ReadOptions
from absazoo.data.problems import Problems, naming
from absazoo.data.readers import open_table
from absazoo.data.readers.table import Table
from absazoo.data.records import TASKS, Aspect, Task


@dataclass(frozen=True, slots=True)
class Review:
    row: int  # among the data rows, from 0
    text: str  # "" for an empty row
    aspects: tuple[Aspect, ...]  # those that the input names; with spans where it gives offsets
    cells: dict[str, Any]  # all the row's columns, unchanged


class Reviews:
    """Every iteration reads the source afresh, a row at a time."""

    def __init__(self, table: Table, options: ReadOptions, task: Task | None) -> None:
        self._table, self._options = table, options
        self.columns = table.columns
        self.text_column = table.text_column(options)
        self._tasks = self._tasks_named([task] if task else TASKS[::-1])
        # A first pass, so that a bad last row is refused before any work is spent on the others.
        self.total = sum(1 for _ in self)

    def __iter__(self) -> Iterator[Review]:
        problems = Problems()
        with problems.noting():
            for index, (place, cells) in enumerate(self._table.rows(problems)):
                review = None
                with problems.noting(place):
                    text = as_review(cells[self.text_column])
                    text, aspects = (text, self._aspects(cells, text)) if text.strip() else ("", ())
                    review = Review(index, text, aspects, {it: cells[it] for it in self.columns})
                if review:
                    yield review
        problems.check()

    def _tasks_named(self, tasks: Sequence[Task]) -> Sequence[Task]:
        """Those whose aspects a row may name. What is wrong with a column is said here, once."""
        header, options = dict.fromkeys(self.columns), self._options
        if options.aspect_column == "":
            return []
        if self._table.annotated or any(usual_role(column) == "opinions" for column in header):
            return tasks
        with naming(self._table.name):
            tasks = [task for task in tasks if aspect_column(header, task, options)]
            if "term" in tasks:
                offsets_of(header, options)
        return tasks

    def _aspects(self, cells: dict[str, Any], text: str) -> tuple[Aspect, ...]:
        for task in self._tasks:
            opinions = opinions_in(cells, self._options)
            named = (aspect_of(opinion, text, task, self._options) for opinion in opinions)
            if aspects := tuple(dict.fromkeys(filter(None, named))):
                return aspects
        return ()


def open_reviews(
    source: Any, options: ReadOptions | None = None, task: Task | None = None
) -> Reviews:
    """`source` is a path, "-" for standard input, a list of strings or dicts, or a data frame.

    Where the input names both terms and categories, `task` says which are wanted.
    """
    options = options or ReadOptions()
    return Reviews(open_table(source, options), options, task)
