"""Keep a comparison as a record in bench/results, and write docs/results.md from the records.

    python -m bench.publish NAME compare svm gcae --dataset mams   # run it, and keep it as NAME
    python -m bench.publish                                        # only write the page

A record's table goes after the comment `<!-- record NAME -->` in the page.
"""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

from pydantic import BaseModel

from absazoo.reports.comparison.results import Comparison, Row, Table
from bench.pages import DOCS, table, with_table

PAGE, RECORDS = DOCS / "results.md", Path(__file__).with_name("results")


class Record(BaseModel):
    command: str
    table: Table


def record_of(command: list[str], comparison: Comparison) -> Record:
    """Of its last table, which is that of `--test-on` if there is one. It names no local path."""
    kept = comparison.tables[-1].model_copy(update={"slice_sizes": {}}, deep=True)
    for row in kept.rows:
        row.slices = {}
        for run in row.runs:
            run.run_dir = Path(run.run_dir).name
    return Record(command=shlex.join(["absazoo", *command]), table=kept)


def read_records() -> dict[str, Record]:
    files = sorted(RECORDS.glob("*.json"))
    return {file.stem: Record.model_validate_json(file.read_bytes()) for file in files}


def with_records(page: str, records: dict[str, Record]) -> str:
    if lost := set(re.findall(r"<!-- record (\S+) -->", page)) - records.keys():
        raise ValueError(f"There is no record of {', '.join(lost)}.")
    for name, record in records.items():
        page = with_table(page, f"record {name}", _table(record.table))
        command = rf"(<!-- record {name} -->\n\n(\|.*\n)+)(\n    absazoo .*\n)?"
        page = re.sub(command, lambda it: f"{it[1]}\n    {record.command}\n", page)  # noqa: B023
    return page


def _table(results: Table) -> str:
    split = "Test" if results.split == "test" else "Validation"
    header = ["Model", "Encoder", "Seeds", f"{split} accuracy", "95% interval", "Macro-F1"]
    header += ["Detection F1", "End-to-end F1", "Against the first"]
    rows = [_cells(row, results) for row in results.ranked]
    filled = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    header, *rows = map(list, zip(*filled, strict=True))
    return table(header, rows)


def _cells(row: Row, results: Table) -> list[str]:
    accuracy, found = row.estimates["accuracy"], row.other_scores
    spread = "" if accuracy.spread is None else f" ± {100 * accuracy.spread:.2f}"
    gap = ""
    if pair := results.pair(row.name, results.ranked[0].name, "accuracy"):
        gap = f"{100 * pair.low:+.1f} to {100 * pair.high:+.1f}: {pair.verdict}"
    return [
        f"`{row.name}`" + " (adapted)" * row.adapted,
        re.sub(r"[\w-]+/", "", row.encoder),
        ", ".join(str(run.seed) for run in row.runs),
        f"{100 * accuracy.mean:.2f}{spread}",
        f"{100 * accuracy.low:.1f} to {100 * accuracy.high:.1f}",
        f"{100 * row.estimates['macro_f1'].mean:.2f}",
        *(
            f"{100 * found[it]:.2f}" if it in found else ""
            for it in ("detection_f1", "end_to_end_f1")
        ),
        gap,
    ]


def main(arguments: list[str]) -> None:
    if arguments:
        name, *command = arguments
        output = subprocess.check_output([sys.executable, "-m", "absazoo", *command, "--json"])
        record = record_of(command, Comparison.model_validate_json(output))
        compact = json.dumps(record.model_dump(mode="json"), separators=(",", ":"))
        (RECORDS / f"{name}.json").write_text(compact + "\n", "utf-8")
    PAGE.write_text(with_records(PAGE.read_text("utf-8"), read_records()), "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
