"""CSV and its kin, and plain lines."""

import csv
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from absazoo.data import limits
from absazoo.data.options import ReadOptions
from absazoo.data.problems import Problems
from absazoo.data.readers.table import Row, Table, find_header, grid_table, head_of
from absazoo.data.readers.text import File
from absazoo.errors import UserError

_ONE_COLUMN = "\x1f"  # a separator that no text holds
_SEPARATORS = (_ONE_COLUMN, ",", ";", "\t", "|")
_FENCE = "```"  # around a table that was copied from Markdown


def read_csv(file: File, options: ReadOptions) -> Table:
    dialect = find_dialect(file, options) or _widest_dialect(file)
    if dialect["delimiter"] in ("\t", _ONE_COLUMN):
        # These are often written with no quoting at all, so that a review's quotes are its own.
        try:
            deque(_rows(file, dialect), maxlen=0)
        except UserError:
            dialect["quoting"] = csv.QUOTE_NONE
    return grid_table(file.name, partial(_rows, file, dialect), options)


def read_lines(file: File, options: ReadOptions) -> Table:
    def rows(problems: Problems) -> Iterator[Row]:
        for number, line in enumerate(file.lines(), 1):
            yield f"{file.name}, line {number}", {"text": line.rstrip("\r\n")}

    return Table(file.name, ["text"], rows)


def find_dialect(file: File, options: ReadOptions, within: int = 200) -> dict[str, Any] | None:
    """The separator that gives the best header in the first `within` lines, if any gives one."""
    candidates = []
    for separator, head in _heads(file, within).items():
        if found := find_header(head, options):
            likeness, top = found
            padded = [cell.startswith(" ") for cell in head[top][1:]]
            dialect = {"delimiter": separator, "skipinitialspace": bool(padded) and all(padded)}
            candidates.append(((likeness[0], likeness[1] > 1, -top, len(head[top])), dialect))
    return max(candidates, key=lambda it: it[0])[1] if candidates else None


def _widest_dialect(file: File) -> dict[str, Any]:
    heads = _heads(file, 1)
    return {"delimiter": max(heads, key=lambda it: sum(map(len, heads[it])))}


def _heads(file: File, lines: int) -> dict[str, Any]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    start = [line[:100_000] for line in islice(file.lines(), lines)]
    return {it: head_of(csv.reader(start, delimiter=it)) for it in _SEPARATORS}


def _rows(file: File, dialect: dict[str, Any]) -> Iterator[list[str]]:
    done, is_fenced = 0, False
    try:
        for row in csv.reader(file.lines(), strict=True, **dialect):
            done += 1
            if done == 1:
                is_fenced = "".join(row).startswith(_FENCE)
            yield [] if is_fenced and row == [_FENCE] else row
    except csv.Error as error:
        raise UserError(
            f"{file.name}, row {done + 1}: a quoted cell does not end properly ({error}). "
            'Put quotes around the whole cell, and write a quote inside it as "".'
        ) from error
