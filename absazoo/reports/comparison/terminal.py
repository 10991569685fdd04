"""A comparison in the terminal."""

import shutil
from typing import Any

from absazoo.reports.comparison import grids
from absazoo.reports.comparison.grids import Column, Grid
from absazoo.reports.comparison.results import Comparison
from absazoo.reports.terminal import say, show_table

_PIPE = (160, 24)
_PADDING = 3


def show_comparison(result: dict[str, Any]) -> None:
    comparison = Comparison.model_validate(result)
    for table in comparison.tables:
        say(f"\n{table.title}" + (f": {table.n:,} labels" if table.n else ""))
        for grid, remarks in grids.summary(table):
            grid, asides = _fitted(grid, shutil.get_terminal_size(_PIPE).columns)
            show_table(grid.header, grid.rows)
            for remark in asides + remarks:
                say(remark)
    say(f"\nReport: {comparison.report}")


def show_suites(suites: list[dict[str, Any]]) -> None:
    show_table(
        ["Name", "About", "Models", "Datasets"],
        ([s["name"], s["about"], ", ".join(s["models"]), ", ".join(s["datasets"])] for s in suites),
    )


def _fitted(grid: Grid, width: int) -> tuple[Grid, list[str]]:
    """If the grid is too wide, its details become lines below it."""
    if sum(max(map(len, [it.title, *it.cells])) + _PADDING for it in grid.columns) < width:
        return grid, []
    kept = Grid(*(column for column in grid.columns if not column.detail))
    return kept, [_as_line(it, grid.columns[0]) for it in grid.columns if it.detail]


def _as_line(column: Column, models: Column) -> str:
    sharing: dict[str, list[str]] = {}
    for cell, model in zip(column.cells, models.cells, strict=True):
        sharing.setdefault(cell, []).append(model)
    parts = (
        cell if len(sharing) == 1 else f"{cell} ({', '.join(names)})"
        for cell, names in sharing.items()
        if cell
    )
    return f"{column.title}: {'; '.join(parts)}"
