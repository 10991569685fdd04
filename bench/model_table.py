"""Write the table of registered models into docs/models.md: `python -m bench.model_table`."""

from typing import Any

from absazoo.reports.models import describe_models
from bench.pages import DOCS, short_encoder, table, write_table

PAGE, PLACE = DOCS / "models.md", "python -m bench.model_table"

_COLUMNS = ("Name", "What it is", "Paper", "Native task", "Default encoder", "Needs", "Based on")


def model_table(models: list[dict[str, Any]]) -> str:
    return table(_COLUMNS, map(_cells, models))


def _cells(model: dict[str, Any]) -> tuple[str, ...]:
    return (
        f"`{model['name']}`",
        model["about"],
        model["paper"],
        ", ".join(model["native_tasks"]),
        short_encoder(model["encoder"] or ""),
        ", ".join(model["needs"]),
        model["basis"],
    )


if __name__ == "__main__":
    write_table(PAGE, PLACE, model_table(describe_models()))
