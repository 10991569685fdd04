"""Which column of a table holds what: by its usual names, or by the option that names it."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal

from absazoo.data.cells import as_name
from absazoo.data.options import ReadOptions
from absazoo.data.problems import quoted
from absazoo.errors import UserError

Role = Literal["text", "category", "term", "aspect", "opinions", "label", "start", "end", "group"]
ASPECT_ROLES = ("category", "term", "aspect", "opinions")

# A later tier counts only where no name of an earlier one is present.
_USUAL_NAMES: dict[Role, tuple[str, ...]] = {
    "text": (
        "text review sentence",
        "reviewtext reviewbody sentencetext texts reviews sentences",
        "comment comments feedback content body tweet",
    ),
    "category": ("aspectcategory aspectcategories", "category"),
    "term": ("aspectterm aspectterms", "term", "target"),
    "aspect": ("aspect",),  # a category or a term
    "opinions": ("aspects opinions",),  # several in one cell
    "label": ("polarity sentiment label", "rating stars"),
    "start": ("from start",),
    "end": ("to end",),
    "group": ("reviewid rid",),
}
_TIER_OF = {
    name: (role, tier)
    for role, tiers in _USUAL_NAMES.items()
    for tier, names in enumerate(tiers)
    for name in names.split()
}


def find_column(columns: Iterable[str], role: Role, options: ReadOptions) -> str | None:
    setting = "aspect_column" if role in ASPECT_ROLES else f"{role}_column"
    chosen = getattr(options, setting)
    if chosen is None:
        taken = (options.text_column, options.aspect_column, options.label_column)
        return _usual_column(tuple(columns), role, setting, taken)
    return named_column(columns, chosen, setting) if chosen else None


def named_column(columns: Iterable[str], name: str, setting: str) -> str:
    columns = list(columns)
    for column in [name] * (name in columns) + columns:
        if _key(column) == _key(name):
            return column
    raise UserError(f"there is no column {name!r}. Set {setting} to one of: {listed(columns)}.")


def usual_role(column: str) -> Role | None:
    return _TIER_OF.get(_key(column), (None,))[0]


def header_likeness(row: Iterable[Any], options: ReadOptions) -> tuple[int, int] | None:
    """Greater for a row that is more like a header; None for one that names no text column."""
    keys = [_key(name) for cell in row if (name := as_name(cell)[:200])]
    roles = {_TIER_OF[key][0] for key in keys if key in _TIER_OF}
    if _key(options.text_column) in keys if options.text_column else "text" in roles:
        return len(roles | {"text"}), len(keys)
    return None


def no_text_column(columns: Iterable[Any], options: ReadOptions) -> str:
    wanted = repr(options.text_column) if options.text_column else "text, review or sentence"
    return (
        f"no column is named {wanted} (found: {listed(columns) or 'nothing'}). Name the column of "
        "texts with --set text_column=NAME. For one text a line, use --set format=lines."
    )


def listed(columns: Iterable[Any]) -> str:
    return ", ".join([quoted(name) for column in columns if (name := as_name(column))][:30])


@lru_cache(maxsize=256)
def _usual_column(
    columns: tuple[str, ...], role: Role, setting: str, taken: tuple[str | None, ...]
) -> str | None:
    free = [it for it in columns if _key(it) not in [_key(name) for name in taken if name]]
    for tier in range(len(_USUAL_NAMES[role])):
        found = [column for column in free if _TIER_OF.get(_key(column)) == (role, tier)]
        if len(found) > 1:
            raise UserError(
                f"each of the columns {listed(found)} could hold the {role}. "
                f"Choose one with --set {setting}=NAME."
            )
        if found:
            return found[0]
    return None


@lru_cache(maxsize=4096)
def _key(column: str) -> str:
    """`Aspect Term` is `aspect_term`, and `text (2)`, a repeated header, is `text`."""
    return re.sub(r" \(\d+\)$|[\s_-]", "", as_name(column).casefold())
