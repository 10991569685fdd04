"""Predictions for people: progress, the terminal's tables, and the report."""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from absazoo.data.records import Schema
from absazoo.inference.opinions import OPINION_KEYS, Record, sureness
from absazoo.inference.saved_model import Manifest
from absazoo.reports.html import render
from absazoo.reports.terminal import say, show_table

_MOST_ASPECTS = 30
_QUOTES = 3  # for each aspect and polarity
_DOUBTFUL = 25
_SECONDS_BETWEEN_LINES = 30
_RED, _GREY, _BLUE = "#c0392b", "#79828f", "#1f6fb5"
_COLOURS = {"negative": _RED, "neg": _RED, "neutral": _GREY, "neu": _GREY}
_COLOURS |= {"positive": _BLUE, "pos": _BLUE}
_OTHER_COLOURS = ("#5b3a8e", "#31688e", "#1f837c", "#4f8a2b", "#a07400", "#b3541e", "#a63a76")


class Tally:
    """What the report needs of the records, whatever their number."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.rows = 0
        self.notes: Counter[str] = Counter()  # rows
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        self.typical: dict[tuple[str, str], list[Record]] = {}
        self.doubtful: list[Record] = []

    def add(self, records: Sequence[Record]) -> None:
        self.rows = records[-1]["row"] + 1
        noted = {(it["row"], it["note"].partition(":")[0]): None for it in records if it["note"]}
        self.notes.update(note for _, note in noted)
        opinions = [record for record in records if record["polarity"] is not None]
        groups = defaultdict(list)
        for record in opinions:
            aspect = record["aspect"].lower() if self.schema.task == "term" else record["aspect"]
            self.counts[aspect][record["polarity"]] += 1
            groups[aspect, record["polarity"]].append(record)
        for key, group in groups.items():
            self.typical[key] = _first(self.typical.get(key, []) + group, _QUOTES, _doubt)
        self.doubtful = _first(self.doubtful + opinions, _DOUBTFUL, lambda it: it["confidence"])

    @property
    def opinions(self) -> int:
        return sum(counts.total() for counts in self.counts.values())

    def commonest(self) -> list[tuple[str, Counter[str]]]:
        return sorted(self.counts.items(), key=lambda it: -it[1].total())[:_MOST_ASPECTS]

    def summary(self) -> str:
        notes = "; ".join(f"{note}: {count:,}" for note, count in self.notes.most_common())
        counted = f"Rows: {self.rows:,}. Opinions: {self.opinions:,}."
        return f"{counted} Rows with a note: {notes}." if notes else counted


def _doubt(record: Record) -> float:
    return -sureness(record["confidence"], record["detection"])


def _first(records: list[Record], count: int, key: Callable[[Record], float]) -> list[Record]:
    """Without repeats of a quote, and without the input's cells."""
    distinct: dict[tuple[str, str], Record] = {}
    for record in sorted(records, key=key):
        if len(distinct) == count:
            break
        distinct.setdefault((record["aspect"], record["quote"]), record)
    return [{name: it[name] for name in ("row", *OPINION_KEYS)} for it in distinct.values()]


def render_report(
    tally: Tally, source: str | None, manifest: Manifest, calibration: tuple[str, float] | None
) -> str:
    labels = tally.schema.labels
    others = (label for label in labels if label not in _COLOURS)
    colours = {label: _OTHER_COLOURS[i % len(_OTHER_COLOURS)] for i, label in enumerate(others)}
    return render(
        "predictions.html",
        tally=tally,
        source=source,
        manifest=manifest,
        calibration=calibration,
        colours={label: (_COLOURS | colours)[label] for label in labels},
        marked=_marked,
    )


def _marked(record: Record) -> Iterable[tuple[str, bool]]:
    """The quote in pieces, each with whether it is evidence."""
    quote, done = record["quote"], 0
    for word in record["evidence"]:
        start = word["start"] - record["quote_start"]
        yield quote[done:start], False
        yield word["word"], True
        done = start + len(word["word"])
    yield quote[done:], False


def show_records(records: Sequence[Record]) -> None:
    def line(record: Record) -> list[Any]:
        evidence = ", ".join(word["word"] for word in record["evidence"])
        answer = [record[key] for key in ("row", "aspect", "polarity", "confidence")]
        cells = [*answer, evidence, record["quote"], record["note"]]
        return ["" if cell is None else cell for cell in cells]

    header = ["Row", "Aspect", "Polarity", "Confidence %", "Evidence", "Quote", "Note"]
    width = len(header) - (not any(record["note"] for record in records))
    show_table(header[:width], (line(record)[:width] for record in records))


def show_tally(tally: Tally) -> None:
    labels = tally.schema.labels
    if tally.counts:
        rows = ([name, *(counts[it] for it in labels)] for name, counts in tally.commonest())
        show_table(["Aspect", *labels], rows)


@contextmanager
def labelling_progress(total: int) -> Iterator[Callable[[int], None]]:
    """On standard error: a bar on a terminal, and elsewhere a line now and then."""
    console = Console(stderr=True)
    columns = ("labelling", BarColumn(), MofNCompleteColumn(), "rows", TimeRemainingColumn())
    progress = Progress(
        *columns,
        console=console,
        transient=True,
        refresh_per_second=2,
        redirect_stdout=sys.stdout.isatty(),
        disable=not console.is_interactive,
    )
    task, last_line = progress.add_task("", total=total), time.monotonic()

    def advance(done: int) -> None:
        nonlocal last_line
        progress.update(task, completed=done)
        if progress.disable and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            say(f"labelled {done:,} of {total:,} rows", stderr=True)
            last_line = time.monotonic()

    with progress:
        yield advance
