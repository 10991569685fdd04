"""The aspects that a row names: in columns of its own, or as a list in one cell."""

from collections.abc import Iterator, Mapping
from typing import Any

from absazoo.data.cells import as_label, as_name, as_text, is_blank
from absazoo.data.columns import ASPECT_ROLES, find_column, usual_role
from absazoo.data.options import ReadOptions
from absazoo.data.problems import quoted
from absazoo.data.records import Aspect, Span, Task
from absazoo.data.terms import checked_span
from absazoo.errors import UserError

Opinion = Mapping[str, Any]  # a row of a long table, or an item of a row's list

NO_TERM = "NULL"  # SemEval's target for an opinion that names none


def opinions_in(cells: Opinion, options: ReadOptions) -> Iterator[Opinion]:
    """The items of the row's lists of aspects; if it has no such list, the row itself."""
    lists = {
        column: cell
        for column, cell in cells.items()
        if isinstance(cell, list | tuple | dict)
        and (usual_role(column) in ASPECT_ROLES or column == options.aspect_column)
    }
    if not lists:
        yield cells
    label = options.label_column or "label"
    for column, cell in lists.items():
        if not isinstance(cell, dict):
            yield from (item if isinstance(item, dict) else {column: item} for item in cell)
        elif any(usual_role(key) == "label" for key in cell):
            yield cell
        else:  # {"food": "positive"}
            yield from ({column: name, label: it} for name, it in cell.items() if it is not None)


def aspect_column(opinion: Opinion, task: Task, options: ReadOptions) -> str | None:
    return (
        find_column(opinion, task, options)
        or find_column(opinion, "aspect", options)
        or find_column(opinion, "opinions", options)
    )


def aspect_of(opinion: Opinion, text: str, task: Task, options: ReadOptions) -> Aspect | None:
    """Without its label, and with a span only where offsets are given."""
    cell = opinion.get(aspect_column(opinion, task, options) or "")
    name = as_name(cell)
    if not name or (task == "term" and name == NO_TERM):
        return None
    if task == "category":
        return Aspect(name)
    if (offsets := offsets_of(opinion, options)) is None:
        return Aspect(as_text(cell).strip())
    start, end = checked_span(text, as_text(cell), *offsets)
    return Aspect(text[start:end], span=(start, end))


def offsets_of(opinion: Opinion, options: ReadOptions) -> Span | None:
    start = opinion.get(find_column(opinion, "start", options) or "")
    end = opinion.get(find_column(opinion, "end", options) or "")
    if is_blank(start) and is_blank(end):
        return None
    try:
        return int(as_label(start)), int(as_label(end))
    except ValueError:
        raise UserError(
            f"the offsets {quoted(as_text(start))} and {quoted(as_text(end))} are not two whole "
            "numbers. Give both or neither, or name their columns with --set start_column=NAME "
            "and --set end_column=NAME."
        ) from None
