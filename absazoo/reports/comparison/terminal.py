"""A comparison in the terminal."""

from typing import Any

from absazoo.reports.comparison import grids
from absazoo.reports.comparison.results import Comparison
from absazoo.reports.terminal import say, show_table


def show_comparison(result: dict[str, Any]) -> None:
    comparison = Comparison.model_validate(result)
    for table in comparison.tables:
        say(f"\n{table.title}: {table.n:,} labels")
        for grid, remarks in grids.summary(table):
            show_table(grid.header, grid.rows)
            for remark in remarks:
                say(remark)
    say(f"\nReport: {comparison.report}")


def show_suites(suites: list[dict[str, Any]]) -> None:
    show_table(
        ["Name", "About", "Models", "Datasets"],
        ([s["name"], s["about"], ", ".join(s["models"]), ", ".join(s["datasets"])] for s in suites),
    )
