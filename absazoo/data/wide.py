"""Wide tables: one column for each category, whose cells are its labels."""

from collections.abc import Callable, Container, Sequence
from itertools import combinations
from typing import Any

from absazoo.data.cells import as_label
from absazoo.data.columns import listed, named_column, usual_role
from absazoo.data.opinions import Opinion
from absazoo.data.options import ReadOptions
from absazoo.errors import UserError

NO_VALUE = frozenset({"", "-", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null"})
_NOT_MENTIONED = NO_VALUE | {"none", "absent", "not mentioned"}
_POLARITIES = frozenset({"positive", "negative", "neutral", "pos", "neg", "neu", "mixed"})
_MOST_GUESSED_CLASSES = 11  # a scale from 0 to 10


def category_columns(
    columns: Sequence[str], rows: Sequence[dict[str, Any]], options: ReadOptions
) -> list[str]:
    """Those named; else those that hold polarities; else those that share one small label set."""
    if options.category_columns:
        return [named_column(columns, it, "category_columns") for it in options.category_columns]
    labels = {
        column: [it for row in rows if (it := as_label(row[column])) not in _NOT_MENTIONED]
        for column in sorted(columns, key=str.casefold)
        if not usual_role(column) and column.casefold() not in ("id", "column 1")
    }
    if polar := [c for c, it in labels.items() if _mostly(it, _POLARITIES.__contains__)]:
        return polar
    few = [column for column, it in labels.items() if 0 < len(set(it)) <= _MOST_GUESSED_CLASSES]
    few = [column for column in few if _mostly(labels[column], _is_number)] or few
    if len(few) > 1 and all(set(labels[a]) & set(labels[b]) for a, b in combinations(few, 2)):
        return few
    raise UserError(
        f"no column is named aspect, category or term (others: {listed(columns) or 'none'}). "
        "Name it with --set aspect_column=NAME. If each category has a column of labels, "
        "name those with --set category_columns=NAME,NAME."
    )


def wide_opinions(
    cells: dict[str, Any], columns: Sequence[str], mapped: Container[str]
) -> list[Opinion]:
    labels = {column: as_label(cells[column]) for column in columns}
    return [
        {"category": column, "label": label}
        for column, label in labels.items()
        if label not in _NOT_MENTIONED or label in mapped
    ]


def _mostly(labels: list[str], test: Callable[[str], bool]) -> bool:
    return 2 * sum(map(test, labels)) > len(labels)


def _is_number(label: str) -> bool:
    return label.lstrip("-").replace(".", "").isdigit()
