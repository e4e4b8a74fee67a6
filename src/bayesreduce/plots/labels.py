"""Names beside points, as many as can be read."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from bayesreduce.core.types import Array
from bayesreduce.plots.style import plain

_LETTER_WIDTH, _LETTER_HEIGHT = 0.016, 0.04  # as fractions of the axes


def name_points(ax: Axes, x: Array, y: Array, labels: Any, rows: Array, most: int = 8) -> None:
    """Label up to ``most`` of ``rows``, first ones first, leaving out any that would cover an earlier one."""
    ax.autoscale_view()
    to_share, taken = ax.transData + ax.transAxes.inverted(), list[Bbox]()
    for row in rows[: 10 * most]:
        name, (left, bottom) = plain(labels[row], 18), to_share.transform((x[row], y[row]))
        width = _LETTER_WIDTH * (len(name) + 1)
        side = -1 if left + width > 1 else 1
        room = Bbox.from_bounds(min(left, left + side * width), bottom, width, _LETTER_HEIGHT)
        if len(taken) < most and not room.count_overlaps(taken):
            taken.append(room)
            align = "left" if side > 0 else "right"
            ax.annotate(name, (x[row], y[row]), (4 * side, 3), textcoords="offset points", ha=align, size=8)


def write_cells(ax: Axes, texts: Array, is_dark: Array, size: float) -> None:
    """Text in the cells of a heat map."""
    for row, column in np.argwhere(texts != ""):
        colour = "white" if is_dark[row, column] else "black"
        ax.text(column, row, texts[row, column], ha="center", va="center", fontsize=size, color=colour)
