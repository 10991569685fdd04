"""The list of registered models."""

from typing import Any

from absazoo.data.records import TASKS
from absazoo.model import FittedModel
from absazoo.registry import Entry, entries
from absazoo.reports.terminal import say, show_table


def describe_models() -> list[dict[str, Any]]:
    return [_describe(entry) for entry in entries().values()]


def _describe(entry: Entry) -> dict[str, Any]:
    model = entry.model
    needs = {"contextual encoder": model.needs_context, "parser": model.needs_parse}
    encoder = entry.preset.get("encoder", entry.config.model_fields["encoder"].default)
    return {
        "name": entry.name,
        "about": entry.about,
        "paper": model.paper.citation,
        "tasks": list(TASKS),
        "native_tasks": list(model.paper.native_tasks),
        "needs": [need for need, needed in needs.items() if needed],
        "encoder": None if issubclass(model, FittedModel) else encoder,
        "basis": model.paper.basis,
    }


def show_models(models: list[dict[str, Any]]) -> None:
    show_table(
        ["Name", "Paper", "Native task", "Needs", "Based on"],
        (
            [m["name"], m["paper"], ", ".join(m["native_tasks"]), ", ".join(m["needs"]), m["basis"]]
            for m in models
        ),
    )
    say('Every model runs on both tasks; outside its native one, a run is marked "adapted".')
