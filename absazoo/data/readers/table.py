"""What every format is read into: named columns, and rows that can be streamed many times."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

from absazoo.data.cells import as_text, is_blank
from absazoo.data.columns import find_column, header_likeness, no_text_column
from absazoo.data.options import ReadOptions
from absazoo.data.problems import Problems, naming, quoted
from absazoo.errors import UserError

Row = tuple[str, dict[str, Any]]  # where it stands, as a message gives it; a cell for each column
Grid = Callable[[], Iterator[Sequence[Any]]]

_HEADER_WITHIN = 50  # rows


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: Callable[[Problems], Iterator[Row]]
    annotated: bool = False  # in a benchmark's format, whose texts are kept to the character

    def text_column(self, options: ReadOptions) -> str:
        with naming(self.name):
            if column := find_column(self.columns, "text", options):
                return column
            raise UserError(no_text_column(self.columns, options))


def head_of(rows: Iterable[Sequence[Any]]) -> list[Sequence[Any]]:
    return list(islice(rows, _HEADER_WITHIN))


def find_header(
    head: Sequence[Sequence[Any]], options: ReadOptions
) -> tuple[tuple[int, int], int] | None:
    """The likeness and the index of the row that is most like a header."""
    found = [(it, index) for index, row in enumerate(head) if (it := header_likeness(row, options))]
    # A title is one cell. Of rows with more, the first wins, whatever the data below it says.
    return max(found, key=lambda it: (it[0][0], it[0][1] > 1), default=None)


def grid_table(name: str, grid: Grid, options: ReadOptions, ragged: bool = False) -> Table:
    """The table under a grid's header. If `ragged`, columns beyond the header are legitimate."""
    head = head_of(grid())
    if not (found := find_header(head, options)):
        raise UserError(f"{name}: {no_text_column(max(head, key=_width, default=()), options)}")
    _, top = found
    header = head[top]
    width = max(map(_width, head[top:]))
    width = width if ragged else min(width, len(header))
    columns = distinct_names([*header, *[None] * width][:width])

    def rows(problems: Problems) -> Iterator[Row]:
        unsent = top + 2  # empty rows are held back, as those at the end are not data
        for number, row in enumerate(islice(grid(), top + 1, None), top + 2):
            filled = _width(row)
            if not filled and row != [""]:  # `""` is how a lone empty cell is written on purpose
                continue
            for empty in range(unsent, number):
                yield f"{name}, row {empty}", dict.fromkeys(columns)
            unsent = number + 1
            if filled > width:
                problems.add(
                    f"{name}, row {number}: the cell {quoted(row[filled - 1])} lies beyond the "
                    "last column. Put quotes around a text that holds the separator, or give "
                    "that column a name."
                )
            elif width == 1 or row != header:  # files that were joined repeat the header
                yield f"{name}, row {number}", dict(zip_longest(columns, row[:width]))

    return Table(name, columns, rows)


def distinct_names(header: Iterable[Any]) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = as_text(cell).strip() or f"column {number}"
        names[f"{name} ({number})" if name in names else name] = None
    return list(names)


def _width(row: Sequence[Any]) -> int:
    """Up to the last cell that is filled."""
    return next((width for width in range(len(row), 0, -1) if not is_blank(row[width - 1])), 0)
