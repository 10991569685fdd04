"""Write the table of registered models into docs/models.md: `python -m bench.model_table`."""

import re
from pathlib import Path
from typing import Any

from absazoo.reports.models import describe_models

PAGE = Path(__file__).parents[1] / "docs" / "models.md"

_COLUMNS = ("Name", "What it is", "Paper", "Native task", "Default encoder", "Needs", "Based on")
_TABLE = re.compile(r"(?<=<!-- python -m bench.model_table -->\n\n)(\|.*\n)+")


def with_table(page: str, models: list[dict[str, Any]]) -> str:
    rows = [_COLUMNS, ("---",) * len(_COLUMNS), *map(_cells, models)]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    before, _, after = _TABLE.split(page)
    return before + table + after


def _cells(model: dict[str, Any]) -> tuple[str, ...]:
    return (
        f"`{model['name']}`",
        model["about"],
        model["paper"],
        ", ".join(model["native_tasks"]),
        re.sub(r"[\w-]+/", "", model["encoder"] or ""),  # without its owner, for width
        ", ".join(model["needs"]),
        model["basis"],
    )


if __name__ == "__main__":
    PAGE.write_text(with_table(PAGE.read_text("utf-8"), describe_models()), "utf-8")
