"""Figures. They are drawn without pyplot, so no window or global state is involved."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure


def confusion_figure(counts: Sequence[Sequence[int]], classes: Sequence[str], title: str) -> Figure:
    side = 2.4 + 0.5 * len(classes)
    figure = Figure(figsize=(side + 0.4, side), layout="constrained")
    draw_confusion(figure.subplots(), counts, classes, title)
    return figure


def draw_confusion(
    axes: Axes, counts: Sequence[Sequence[int]], classes: Sequence[str], title: str
) -> None:
    matrix = np.array(counts)
    shares = matrix / matrix.sum(1, keepdims=True).clip(min=1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(matrix):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=colour)
    axes.set_xticks(range(len(classes)), classes, parse_math=False)
    axes.set_yticks(range(len(classes)), classes, parse_math=False)
    axes.set(xlabel="Predicted", ylabel="Label")
    axes.set_title(title, fontsize="medium", parse_math=False)
