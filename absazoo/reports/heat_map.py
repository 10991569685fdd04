"""Attention as shading over the original words: in the terminal, as a page and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich import box
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from absazoo.inference.explanation import Case
from absazoo.inference.findings import Finding
from absazoo.reports.html import render
from absazoo.reports.terminal import printable

_FULL = {"detection": (86, 160, 235)}  # the colour of a word with all the weight
_OTHER_FULL = (250, 130, 50)
_LISTED = 4  # words


def render_cases(cases: Sequence[Case], runs: Sequence[str]) -> str:
    return render("explanation.html", cases=cases, runs=runs, maps=_maps, verdict=_verdict)


def show_cases(cases: Sequence[Case], runs: Sequence[str]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    for case in cases:
        if not case.aspects:
            console.print(f"No aspect was found in: {printable(case.text)}")
            continue
        table = Table(box=box.SIMPLE_HEAD, leading=1)
        for title in ("Aspect", *runs):
            table.add_column(printable(title), overflow="fold")
        for aspect, columns in case.aspects.items():
            cells = (Group(*(_shaded(case.text, it) for it in column)) for column in columns)
            table.add_row(printable(aspect.name), *cells)
        console.print(table)


def describe_cases(cases: Sequence[Case], runs: Sequence[str]) -> list[dict[str, Any]]:
    return [
        {"row": row, "run": run} | _described(case.text, finding)
        for row, case in enumerate(cases)
        for columns in case.aspects.values()
        for run, column in zip(runs, columns, strict=True)
        for finding in column
    ]


def _described(text: str, finding: Finding) -> dict[str, Any]:
    start, end = finding.aspect.span or finding.part
    spans = ((finding.part[0] + left, finding.part[0] + right) for left, right in finding.words)
    return {
        "aspect": finding.aspect.name,
        "polarity": finding.polarity,
        "confidence": finding.confidence,
        "detection": finding.detection,
        "start": start,
        "end": end,
        "words": [{"word": text[left:right], "start": left, "end": right} for left, right in spans],
        "attention": {name: weights.tolist() for name, weights in finding.attention.items()},
    }


def _verdict(finding: Finding) -> str:
    verdict = f"{finding.polarity} {finding.confidence:.0%}"
    if finding.detection is not None:
        return f"{verdict}, mentioned {finding.detection:.0%}"
    return "{}, at {}-{}".format(verdict, *finding.aspect.span) if finding.aspect.span else verdict


def _maps(text: str, finding: Finding) -> Iterator[tuple[str, list[tuple[str, float, str | None]]]]:
    """Each map, detection first, as the text in pieces, each with a weight and perhaps a colour."""
    part = text[slice(*finding.part)]
    for name in sorted(finding.attention, key=lambda name: name != "detection"):
        pieces: list[tuple[str, float, str | None]] = []
        done = 0
        for (start, end), weight in zip(finding.words, finding.attention[name], strict=True):
            pieces += [(part[done:start], 0, None), (part[start:end], weight, _shade(name, weight))]
            done = end
        yield name, pieces


def _shade(name: str, weight: float) -> str | None:
    """On one scale for all models. The root keeps small weights visible beside exact zeros."""
    if weight <= 0:
        return None
    depth = min(float(weight), 1) ** 0.5
    channels = (round(255 - depth * (255 - full)) for full in _FULL.get(name, _OTHER_FULL))
    return "#" + "".join(f"{channel:02x}" for channel in channels)


def _shaded(text: str, finding: Finding) -> Table:
    """The heaviest words are listed too, for a terminal without colour."""
    grid = Table.grid(padding=(0, 1))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row("answer", Text(printable(_verdict(finding)), "bold"))
    for name, pieces in _maps(text, finding):
        line = Text()
        for piece, _, colour in pieces:
            line.append(printable(piece), colour and f"black on {colour}")
        heaviest = sorted(pieces, key=lambda piece: -piece[1])[:_LISTED]
        listed = "  ".join(f"{word} {weight:.2f}" for word, weight, colour in heaviest if colour)
        grid.add_row(printable(name), line.append(f"\n{printable(listed)}", "dim"))
    return grid
