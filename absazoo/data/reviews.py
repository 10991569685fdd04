"""The input of `predict`: reviews from a file, standard input, a list or a data frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from absazoo.data.cells import as_review
from absazoo.data.opinions import aspect_of, opinions_in
from absazoo.data.options import ReadOptions
from absazoo.data.problems import Problems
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
        self._table, self._options, self._task = table, options, task
        self.columns = table.columns
        self.text_column = table.text_column(options)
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

    def _aspects(self, cells: dict[str, Any], text: str) -> tuple[Aspect, ...]:
        opinions = list(opinions_in(cells, self._options))
        for task in [self._task] if self._task else reversed(TASKS):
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
