"""Figures. They are drawn without pyplot, so no window or global state is involved."""

import io
import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure


def confusion_figure(counts: Sequence[Sequence[int]], classes: Sequence[str], title: str) -> Figure:
    side = 2.4 + 0.5 * len(classes)
    figure = Figure(figsize=(side + 0.4, side), layout="constrained")
    axes, matrix = figure.subplots(), np.array(counts)
    shares = matrix / matrix.sum(1, keepdims=True).clip(min=1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(matrix):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=colour)
    axes.set_xticks(range(len(classes)), classes, parse_math=False)
    axes.set_yticks(range(len(classes)), classes, parse_math=False)
    axes.set(xlabel="Predicted", ylabel="Label")
    axes.set_title(title, fontsize="medium", parse_math=False)
    return figure


def as_svg(figure: Figure) -> str:
    """Text stays text, so the viewer's fonts draw the scripts that matplotlib's lack."""
    picture = io.StringIO()
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(picture, format="svg", metadata={"Date": None})
    return picture.getvalue()
