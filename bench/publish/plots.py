"""Plots of intervals. A picture carries a digest of its points, so that a stale one shows."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from absazoo.evaluation.significance import Uncertain
from absazoo.reports.comparison.figures import tidy
from absazoo.storage import content_key
from bench.publish.claims import Finding
from bench.publish.records import Record
from bench.publish.tables import encoder_of

_COLOURS = {  # the other groups are transformers
    "word vectors": "tab:orange",
    "none": "tab:gray",
    "confirmed": "tab:green",
    "confirmed, but smaller": "tab:cyan",
    "within noise": "tab:gray",
    "contradicted in size": "tab:orange",
    "contradicted": "tab:red",
}


class Point(NamedTuple):
    name: str
    group: str  # of one colour
    value: float
    margin: float
    published: float | None


class Plot(NamedTuple):
    axis: str
    points: list[Point]

    @property
    def digest(self) -> str:
        """Rounded, since the last digits differ between machines."""
        rounded = [[round(x, 5) if isinstance(x, float) else x for x in it] for it in self.points]
        return content_key([self.axis, rounded])


def record_plot(record: Record) -> Plot:
    """Without the models that ignore the aspect, which would squeeze the others together."""
    [sheet] = record
    points = []
    for name, row in sheet.rows.items():
        if row.first.model not in ("majority", "lstm"):
            score = Uncertain(row.accuracy)
            published = row.published.scores["accuracy"] if row.published else None
            points.append(Point(name, encoder_of(row), score.mean, score.margin(), published))
    return Plot("Test accuracy, %, with its 95% interval", points)


def findings_plot(findings: Sequence[Finding]) -> Plot:
    points = [
        Point(it.claim.says.replace("`", ""), it.verdict, it.gain, it.margin, it.published)
        for it in findings
        if it.claim.metric == "accuracy"
    ]
    return Plot("Gain in accuracy, points, with its 95% interval", points)


def draw(plot: Plot, file: Path) -> None:
    points = plot.points
    figure = Figure(figsize=(9, 1.1 + 0.26 * len(points)), layout="constrained")
    axes = figure.subplots()
    for group in dict.fromkeys(it.group for it in points):
        colour = _COLOURS.get(group, "tab:blue")
        members = [
            (100 * it.value, y, 100 * it.margin) for y, it in enumerate(points) if it.group == group
        ]
        values, places, margins = zip(*members, strict=True)
        axes.errorbar(values, places, xerr=margins, fmt="o", color=colour, label=group)
    printed = [(100 * it.published, y) for y, it in enumerate(points) if it.published is not None]
    if printed:
        axes.plot(*zip(*printed, strict=True), "kD", fillstyle="none", label="published")
    if axes.get_xlim()[0] < 0:
        axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(points)), [it.name for it in points])
    axes.set(xlabel=plot.axis, ylim=(len(points) - 0.5, -0.5))
    tidy(axes, "both")
    figure.legend(loc="outside upper right", ncols=6, frameon=False)
    figure.savefig(file, dpi=100, metadata={"Description": plot.digest})
