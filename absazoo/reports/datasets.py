"""The catalogue, and one dataset's counts, in the terminal."""

from typing import Any

from absazoo.reports.terminal import say, show_table


def show_datasets(datasets: list[dict[str, Any]]) -> None:
    show_table(
        ["Name", "Tasks", "About", "Credit"],
        ([d["name"], ", ".join(d["tasks"]), d["about"], d["credit"]] for d in datasets),
    )


def show_summary(summary: dict[str, Any]) -> None:
    splits = summary["splits"]

    def row(title: str, key: str) -> list[object]:
        return [title, *(counts[key] for counts in splits.values())]

    def rows(key: str) -> list[list[object]]:
        names = sorted({name for counts in splits.values() for name in counts.get(key, ())})
        return [[name, *(counts[key].get(name, 0) for counts in splits.values())] for name in names]

    say(f"{summary['dataset']} ({summary['task']} task, {summary['protocol']} protocol)")
    show_table(
        ["", *splits],
        [
            row("Sentences", "sentences"),
            row("With a label", "labelled_sentences"),
            *rows("labels"),
            row("Repeated labels, merged", "repeats_merged"),
            row("Conflicts, dropped", "conflicts_dropped"),
            row("Labels used", "labels_used"),
            ["Commonest to rarest label", *(f"{it['imbalance']:.1f}:1" for it in splits.values())],
            row("Duplicate sentences", "duplicates"),
        ],
    )
    if categories := rows("categories"):
        show_table(["Category", *splits], categories)
    if sizes := summary.get("sentences_in_a_run"):
        say(f"Sentences in a run: {', '.join(f'{n} {split}' for split, n in sizes.items())}.")
    for warning in summary["warnings"]:
        say(f"Warning: {warning}")
