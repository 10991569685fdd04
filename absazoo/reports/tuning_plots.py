"""The plots of a search: its history, what mattered, and the score over two fields."""

from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.interpolate import griddata
from scipy.spatial import QhullError

from absazoo.reports.tuning import MONITOR_NAMES, TrialRow, best_of
from absazoo.storage import atomic

_BLUE, _GREY, _RED = "#1f5fa8", "#8a8a8a", "#c0392b"
_MESH = 200


def save_plots(
    folder: Path,
    rows: Sequence[TrialRow],
    importances: Mapping[str, float],
    logarithmic: Collection[str],
    monitor: str,
) -> list[Path]:
    """Each plot that the trials can support."""
    label = f"Validation {MONITOR_NAMES[monitor]} (%)"
    figures = {"history": _history(rows, label)}
    if importances:
        figures["importance"] = _importance(importances)
    if fields := _fields_to_map(rows, importances):
        figures["surface"] = _surface(rows, fields, logarithmic, label)
    for name, figure in figures.items():
        with atomic(folder / f"{name}.png") as draft:
            figure.savefig(draft, dpi=130)
    return [folder / f"{name}.png" for name in figures]


def _history(rows: Sequence[TrialRow], label: str) -> Figure:
    axes = _axes(height=3.6)
    _mark_trials(axes, rows, {row.number: (row.number, _percent(row)) for row in rows})
    finished = [row for row in rows if row.state == "finished"]
    best = list(accumulate(map(_percent, finished), max))
    numbers = [*(row.number for row in finished), rows[-1].number]
    axes.step(numbers, [*best, best[-1]], where="post", color=_BLUE, label="best so far")
    if failed := [row.number for row in rows if row.state == "failed"]:
        on_the_axis: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "clip_on": False}
        axes.plot(failed, [0] * len(failed), "x", color=_RED, label="failed", **on_the_axis)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="Trial (0 is the default)", ylabel=label)
    return _with_legend(axes)


def _importance(importances: Mapping[str, float]) -> Figure:
    axes = _axes(height=1.0 + 0.4 * len(importances))
    bars = axes.barh(list(importances), list(importances.values()), color=_BLUE)
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.invert_yaxis()
    axes.set(xlim=(0, 1.08), xlabel="Importance, as Optuna estimates it from these trials")
    return _figure_of(axes)


def _fields_to_map(rows: Sequence[TrialRow], importances: Mapping[str, float]) -> list[str]:
    """The two numeric fields that mattered most, or the only one."""
    numeric = [
        name
        for name in rows[0].params
        if len({row.params[name] for row in rows if _is_placed(row, [name])}) > 1
    ]
    chosen = sorted(numeric, key=lambda name: -importances.get(name, 0))[:2]
    return [name for name in numeric if name in chosen]


def _surface(
    rows: Sequence[TrialRow], fields: Sequence[str], logarithmic: Collection[str], label: str
) -> Figure:
    axes = _axes(height=4.6)
    placed = [row for row in rows if _is_placed(row, fields)]
    # The default need not lie in its field's range: a weight of 0 has no place on a log scale.
    logs = [it in logarithmic and all(row.params[it] > 0 for row in placed) for it in fields]
    axes.set(xlabel=fields[0], xscale="log" if logs[0] else "linear")
    if len(fields) == 1:
        axes.set(ylabel=label)
        places = {row.number: (row.params[fields[0]], _percent(row)) for row in placed}
        _mark_trials(axes, rows, places)
        return _with_legend(axes)
    axes.set(ylabel=fields[1], yscale="log" if logs[1] else "linear")
    places = {row.number: (row.params[fields[0]], row.params[fields[1]]) for row in placed}
    best_at: dict[tuple[float, float], float] = {}  # other fields may differ at one place
    for row in placed:
        if row.state == "finished":
            best_at[places[row.number]] = max(_percent(row), best_at.get(places[row.number], 0))
    colours: dict[str, Any] = {"cmap": "viridis", "norm": Normalize()}
    colours["norm"].autoscale(list(best_at.values()) or [0, 100])
    _fill_between_trials(axes, best_at, logs, colours)
    _mark_trials(axes, rows, places, colours)
    _figure_of(axes).colorbar(ScalarMappable(**colours), ax=axes, label=label)
    return _with_legend(axes)


def _fill_between_trials(
    axes: Axes,
    scores: Mapping[tuple[float, float], float],
    logs: Sequence[bool],
    colours: Mapping[str, Any],
) -> None:
    """Linear interpolation, and nothing outside the trials' hull."""
    if len(scores) < 3:
        return
    columns = np.array(list(scores), dtype=float).T
    scaled = [np.log(it) if log else it for it, log in zip(columns, logs, strict=True)]
    mesh = np.meshgrid(*(np.linspace(it.min(), it.max(), _MESH) for it in scaled))
    try:
        heights = griddata(tuple(scaled), list(scores.values()), tuple(mesh), rescale=True)
    except QhullError:  # the trials lie on one line
        return
    x, y = (np.exp(it) if log else it for it, log in zip(mesh, logs, strict=True))
    axes.use_sticky_edges = False
    axes.pcolormesh(x, y, heights, alpha=0.75, shading="nearest", **colours)


def _mark_trials(
    axes: Axes,
    rows: Sequence[TrialRow],
    places: Mapping[int, tuple[float, float]],
    colours: Mapping[str, Any] | None = None,
) -> None:
    """`colours` colours the finished trials by their scores."""
    shown = sorted((row for row in rows if row.number in places), key=_percent)

    def mark(label: str, chosen: Sequence[TrialRow], **style: Any) -> None:
        if chosen:
            x, y = zip(*(places[row.number] for row in chosen), strict=True)
            axes.scatter(x, y, label=label, zorder=3, **style)

    finished = [row for row in shown if row.state == "finished"]
    fill = {"c": list(map(_percent, finished)), **colours} if colours else {"color": _BLUE}
    pruned = [row for row in shown if row.state == "pruned"]
    mark("pruned", pruned, s=40, facecolors="white", edgecolors=_GREY)
    mark("finished", finished, s=50, edgecolors="black", linewidths=0.6, **fill)
    best = best_of(rows)
    mark("best", [it for it in shown if it is best], s=190, facecolors="none", edgecolors=_RED)


def _is_placed(row: TrialRow, fields: Sequence[str]) -> bool:
    return row.value is not None and all(type(row.params[it]) in (int, float) for it in fields)


def _percent(row: TrialRow) -> float:
    return 100 * (row.value or 0.0)


def _axes(height: float) -> Axes:
    axes = Figure(figsize=(6.4, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _figure_of(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure


def _with_legend(axes: Axes) -> Figure:
    figure = _figure_of(axes)
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    return figure
