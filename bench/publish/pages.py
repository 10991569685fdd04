"""Where the tables and plots stand: after `<!-- KIND NAME -->`, and at `images/KIND-NAME.png`."""

import re
from pathlib import Path

from bench.pages import DOCS, with_table
from bench.publish import plots, tables
from bench.publish.claims import Finding, judge, read_claims
from bench.publish.records import Record

PAGES = (DOCS / "results.md", DOCS.parent / "README.md")


def with_records(page: str, records: dict[str, Record]) -> str:
    for kind, name in re.findall(r"<!-- (record|top|claims|gains) (\S+) -->", page):
        if kind in ("claims", "gains"):
            new = tables.findings_table(_findings(name, records), with_verdicts=kind == "claims")
        else:
            new = (tables.top_table if kind == "top" else tables.record_table)(records[name])
        page = with_table(page, f"{kind} {name}", new)
    return page


def plots_in(page: str, records: dict[str, Record]) -> dict[Path, plots.Plot]:
    return {
        DOCS / file: plots.record_plot(records[name])
        if kind == "record"
        else plots.findings_plot(_findings(name, records))
        for file, kind, name in re.findall(r"(images/(record|claims)-(\S+)\.png)", page)
    }


def write_pages(records: dict[str, Record]) -> None:
    for path in PAGES:
        path.write_text(page := with_records(path.read_text("utf-8"), records), "utf-8")
        for file, plot in plots_in(page, records).items():
            plots.draw(plot, file)


def _findings(name: str, records: dict[str, Record]) -> list[Finding]:
    return [judge(claim, records) for claim in read_claims()[name]]
