"""Tables for the terminal. Users' text is never read as markup or as control codes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SCORE_NAMES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "detection_f1": "Detection F1",
    "end_to_end_f1": "End-to-end F1",
    "aspect_robustness": "Aspect robustness (ARTS)",
    "calibration_error": "Calibration error",
}


def printable(value: object) -> str:
    return _CONTROL_CODES.sub("\ufffd", str(value))


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 160
    return console


def say(message: str, stderr: bool = False) -> None:
    _console(stderr).print(printable(message), soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Floats are shown as percentages, and numbers to the right."""
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD)
    for index, title in enumerate(header):
        numeric = any(isinstance(row[index], int | float) for row in rows)
        table.add_column(printable(title), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(
            *(f"{100 * it:.2f}" if isinstance(it, float) else printable(it) for it in row)
        )
    _console().print(table)


def show_scores(splits: Mapping[str, Mapping[str, Any]]) -> None:
    """Headline scores of each split, then the last split by class and by category."""
    last_name, last = list(splits.items())[-1]
    rows = [
        [title, *(scores[key] for scores in splits.values())]
        for key, title in _SCORE_NAMES.items()
        if key in last
    ]
    rows += [
        [
            f"Zero weights in {name} attention",
            *(s["attention_zeros"][name] for s in splits.values()),
        ]
        for name in last.get("attention_zeros", {})
    ]
    show_table(["%", *splits], [*rows, ["Labels", *(scores["n"] for scores in splits.values())]])
    show_table(
        [f"Class ({last_name})", "Precision", "Recall", "F1", "Labels"],
        (
            [name, s["precision"], s["recall"], s["f1"], s["n"]]
            for name, s in last["classes"].items()
        ),
    )
    if categories := last.get("categories"):
        show_table(
            [f"Category ({last_name})", "Accuracy", "Macro-F1", "Labels"],
            ([name, s["accuracy"], s["macro_f1"], s["n"]] for name, s in categories.items()),
        )
    if "only_class_predicted" in last:
        say(f"Warning: the model predicts only one class, {last['only_class_predicted']!r}.")
    if count := last["unanswerable"]:
        say(f"{count} labels have a category or class absent from training, and count as wrong.")
    if count := last.get("trained_on_removed"):
        say(f"{count} sentences were left out, as the model was trained or validated on them.")


def show_run(record: Mapping[str, Any]) -> None:
    adapted = ", adapted" if record["adapted"] else ""
    say(f"{record['model']} on {record['dataset']} ({record['task']} task{adapted})")
    say(f"Encoder: {record['encoder']}")
    show_scores({split: record[split] for split in ("val", "test") if record[split]})
    say(
        f"Epoch {record['best_epoch']} of {len(record['history'])} was best on validation. "
        f"{record['train_sentences_per_second']:.1f} sentences/s on {record['device_name']} in "
        f"{record['precision']}; peak memory {record['peak_memory_mb']:,.0f} MB."
    )
    say(f"Saved in {record['run_dir']}")
