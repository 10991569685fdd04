"""A search in the terminal: its progress on standard error, and its result."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from absazoo.reports.terminal import say, show_table

MONITOR_NAMES = {"accuracy": "accuracy", "macro_f1": "macro-F1"}


@dataclass(frozen=True)
class TrialRow:
    number: int
    state: str  # open, finished, pruned or failed
    params: dict[str, Any]
    value: float | None  # its best validation score; for a pruned trial, as far as it went
    epochs: int
    error: str | None


def best_of(rows: Sequence[TrialRow]) -> TrialRow | None:
    """The earliest wins a tie, so nothing replaces the default without beating it."""
    finished = (row for row in rows if row.state == "finished")
    return max(finished, key=lambda row: row.value or 0.0, default=None)


def announce_search(
    space: Mapping[str, str], rows: Sequence[TrialRow], total: int, folder: Path
) -> None:
    if not space:
        say("No setting is left to search, so there is one trial. --space adds some.", stderr=True)
        return
    done = sum(row.state != "open" for row in rows)
    earlier = f" ({done} done already)" if done else ""
    say(f"Searching {_assigned(space)} in {total} trials{earlier}\nStudy: {folder}", stderr=True)


def announce_trial(row: TrialRow) -> None:
    say(f"Trial {row.number}: {_assigned(row.params)}", stderr=True)


def show_outcome(row: TrialRow, monitor: str) -> None:
    result = row.error or f"val {MONITOR_NAMES[monitor]} {row.value:.2%}"
    say(f"Trial {row.number} {row.state}: {result}", stderr=True)


def show_search(result: Mapping[str, Any]) -> None:
    say(f"{result['model']} on {result['dataset']} ({result['task']} task)")
    say(f"Encoder: {result['encoder']}")
    monitor = MONITOR_NAMES[result["monitor"]]
    show_table(
        ["Trial", *result["space"], f"Val {monitor}", "Epochs", ""],
        (
            [
                row["number"],
                *(str(row["params"][name]) for name in result["space"]),
                "" if row["value"] is None else row["value"],
                row["epochs"],
                "best" if row["number"] == result["best_trial"] else row["state"],
            ]
            for row in result["history"]
        ),
    )
    default = result["default_value"]
    against = "failed" if default is None else f"scored {default:.2%}"
    say(f"Best: trial {result['best_trial']}, {result['best_value']:.2%}. The default {against}.")
    command = ["absazoo", "run", result["model"], "--dataset", result["dataset"]]
    say(
        "The best of many validation scores is optimistic. For a test score:\n  "
        + shlex.join([*command, "--config", result["best_config"]])
    )
    say(f"The trials and plots are in {result['study_dir']}")


def _assigned(values: Mapping[str, Any]) -> str:
    return "  ".join(f"{name}={value}" for name, value in values.items()) or "the default settings"
