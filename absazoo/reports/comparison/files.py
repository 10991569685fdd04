"""A comparison's folder: the page, the results as JSON, and the leaderboard in three formats."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from absazoo.inference.writers import csv_cell
from absazoo.reports.comparison import figures, grids
from absazoo.reports.comparison.results import METRICS, Comparison, Table
from absazoo.reports.html import render
from absazoo.storage import write_text

REPORT = "report.html"
RESULTS = "comparison.json"

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break it would open an argument
    "±": r"$\pm$",
    "\n": " ",
}


def write_files(comparison: Comparison, folder: Path) -> list[Path]:
    cells = pd.DataFrame(comparison.rows, dtype=object).fillna("").map(csv_cell)
    texts = {
        RESULTS: comparison.model_dump_json(indent=2) + "\n",  # first: it marks the folder as ours
        REPORT: _page(comparison),
        "table.md": "\n".join(map(_markdown, comparison.tables)),
        "table.tex": "\n".join(["% Needs \\usepackage{booktabs}", *map(_latex, comparison.tables)]),
        "table.csv": "\ufeff" + cells.to_csv(index=False, lineterminator="\n"),  # marked for Excel
    }
    for name, text in texts.items():
        write_text(folder / name, text)
    return [folder / name for name in texts]


def _page(comparison: Comparison) -> str:
    return render(
        "comparison.html",
        comparison=comparison,
        grids=grids,
        figures=figures,
        metrics=METRICS,
        answers_of=_answers,
    )


def _answers(table: Table) -> dict[str, Any]:
    """What the page needs to list the disagreements of any two models."""
    labels = []
    for label in table.labels:
        start, end = label.span or (0, 0)
        text = [label.text[:start], label.text[start:end], label.text[end:]]
        labels.append({"text": text, "aspect": label.aspect, "label": label.label})
    models = [{"name": it.name, "seeds": len(it.runs), "votes": it.votes} for it in table.ranked]
    return {"classes": table.classes, "labels": labels, "models": models}


def _markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(
            r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split())
        )

    def line(cells: list[str]) -> str:
        return f"| {' | '.join(cells)} |"

    blocks = [f"### {escaped(table.title)}"]
    for grid, remarks in grids.summary(table):
        header, *rows = (line(list(map(escaped, row))) for row in (grid.header, *grid.rows))
        rule = line(["--:" if column.numeric else "---" for column in grid.columns])
        blocks += ["\n".join([header, rule, *rows]), *map(escaped, remarks)]
    return "\n\n".join(blocks) + "\n"


def _latex(table: Table) -> str:
    def escaped(text: str) -> str:
        return text.translate(str.maketrans(_LATEX))

    lines = []
    for grid, remarks in grids.summary(table):
        header, *rows = (
            " & ".join(map(escaped, row)) + r" \\" for row in (grid.header, *grid.rows)
        )
        alignment = "".join("r" if column.numeric else "l" for column in grid.columns)
        lines += [
            r"\begin{table}\centering\small",
            rf"\caption{{{escaped(' '.join([f'{table.title}.', *remarks]))}}}",
            *(rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *rows),
            *(r"\bottomrule", r"\end{tabular}", r"\end{table}", ""),
        ]
    return "\n".join(lines)
