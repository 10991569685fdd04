"""Tables in the docs that a command writes. Each follows a comment that names it."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"

_FIGURE = re.compile(r"[-+]?\d[\d.,]*(x|%| ±.*)?|")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Columns of figures are set to the right."""
    cells = [[_cell(it) for it in row] for row in rows]
    rule = [
        "--:" if all(map(_FIGURE.fullmatch, column)) else "---"
        for column in zip(*cells, strict=True)
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *cells))


def short_encoder(name: str) -> str:
    """Without its owner, for width."""
    return re.sub(r"[\w-]+/", "", name)


def with_table(page: str, name: str, new: str) -> str:
    """In place of the old table, and of any commands right below it."""
    before, mark, after = page.partition(f"<!-- {name} -->\n\n")
    if not mark:
        raise ValueError(f"The page has no place for the table {name!r}.")
    return before + mark + new + re.sub(r"\A((\|.*\n)+(\n(    absazoo .*\n)+)?)?", "", after)


def write_table(file: Path, name: str, new: str) -> None:
    file.write_text(with_table(file.read_text("utf-8"), name, new), "utf-8")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.{0 if value >= 100 else 1 if value >= 1 else 2}f}"
    return f"{value:,}" if isinstance(value, int) else "" if value is None else str(value)
