"""A comparison's figures. A model has one colour and one number, its rank, in all of them."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from absazoo.reports.comparison.results import METRICS, Row, Table

_WIDTH = 11  # inches
_CURVES_ACROSS = 4
_GREY = "#8a94a0"


def interval_figure(table: Table) -> Figure:
    rows = table.ranked
    figure = Figure(figsize=(_WIDTH, 0.9 + 0.36 * len(rows)), layout="constrained")
    panels = figure.subplots(1, len(table.metrics), sharey=True)
    for axes, metric in zip(panels, table.metrics, strict=True):
        for rank, row in enumerate(rows):
            score, seeds = row.estimates[metric], [100 * run.scores[metric] for run in row.runs]
            axes.hlines(rank, 100 * score.low, 100 * score.high, color=_colour(rank), linewidth=2)
            axes.plot(100 * score.mean, rank, "o", color=_colour(rank), markersize=7)
            axes.plot(seeds, [rank] * len(seeds), "|", color="black", markersize=9)
            published = row.published
            if published and not published.relative_to and metric in published.scores:
                axes.plot(
                    100 * published.scores[metric], rank, "D", color="black", fillstyle="none"
                )
        axes.set_xlabel(f"{METRICS[metric]}, %")
        tidy(axes, "x")
    panels[0].set_yticks(range(len(rows)), [row.name for row in rows], parse_math=False)
    panels[0].set_ylim(len(rows) - 0.5, -0.5)
    return figure


def speed_figure(table: Table) -> Figure:
    rows = table.ranked
    figure = Figure(figsize=(_WIDTH, max(3.4, 0.26 * len(rows))), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, work in zip(panels, ("train", "predict"), strict=True):
        for rank, row in enumerate(rows):
            at = getattr(row, f"{work}_sentences_per_second"), 100 * row.estimates["accuracy"].mean
            axes.plot(*at, "o", color=_colour(rank), markersize=13, label=f"{rank + 1}  {row.name}")
            axes.text(*at, str(rank + 1), ha="center", va="center_baseline", color="white", size=8)
        doing = "Training" if work == "train" else "Prediction"
        axes.set(xscale="log", xlabel=f"{doing}, sentences a second")
        axes.margins(0.12)
        low, high = axes.get_xlim()
        axes.set_xlim(min(low, high / 3), max(high, low * 3))  # wide enough to hold two ticks
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        tidy(axes, "both")
    panels[0].set_ylabel("Accuracy, %")
    legend = figure.legend(
        handles=panels[0].lines, loc="outside right upper", frameon=False, markerscale=0.7
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def curves_figure(table: Table) -> Figure | None:
    """None if no model is trained in epochs."""
    trained = [(rank, row) for rank, row in enumerate(table.ranked) if row.runs[0].losses != [None]]
    if not trained:
        return None
    down = math.ceil(len(trained) / _CURVES_ACROSS)
    across = math.ceil(len(trained) / down)
    figure = Figure(figsize=(min(_WIDTH, 4 * across), 2.7 * down), layout="constrained")
    first = None
    for place, (rank, row) in enumerate(trained):
        axes = figure.add_subplot(down, across, place + 1, sharey=first)
        first = first or axes
        losses = _draw_curves(axes, row, _colour(rank))
        if place % across == 0:
            axes.set_ylabel("Validation accuracy, %")
        if place % across == across - 1 or place == len(trained) - 1:
            losses.set_ylabel("Training loss", color=_GREY)
    return figure


def _draw_curves(axes: Axes, row: Row, colour: tuple[float, ...]) -> Axes:
    losses = axes.twinx()
    for run in row.runs:
        epochs, scores = range(1, len(run.losses) + 1), [100 * it for it in run.val_accuracies]
        axes.plot(epochs, scores, color=colour, linewidth=1.3)
        axes.plot(run.best_epoch, scores[run.best_epoch - 1], "o", color=colour, markersize=5)
        losses.plot(epochs, np.array(run.losses), "--", color=_GREY, linewidth=0.8)
    axes.set_title(row.name, fontsize="medium", parse_math=False)
    axes.set_xlabel("Epoch")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    losses.tick_params(colors=_GREY, labelsize=8)
    losses.spines[:].set_visible(False)
    tidy(axes, "y")
    return losses


def _colour(rank: int) -> tuple[float, ...]:
    return colormaps["tab10"](rank % 10)


def tidy(axes: Axes, lines: str) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis=lines, color="#e6e9ee")  # type: ignore[arg-type]
    axes.set_axisbelow(True)
