"""A regressor's held-out predictions against the measured values."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesreduce.core.types import Array
from bayesreduce.core.words import counted
from bayesreduce.plots import points, style


def plot_predicted(result: Any, *, ax: Axes | None = None) -> Axes:
    """Plot each sample's held-out prediction against its measured value, with the line where they are equal.

    Of a large table, about 4,000 samples are drawn.

    Parameters
    ----------
    result : object
        The result of `cross_validated_error` or `evaluate` for a regressor.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from bayesreduce import cross_validated_error
    >>> plot_predicted(cross_validated_error(Ridge(0.1), *load_diabetes(return_X_y=True))).get_xlabel()
    'Measured'
    """
    return draw_predicted(result, ax)[0]


def draw_predicted(result: Any, ax: Axes | None = None) -> tuple[Axes, Array, Array]:
    """`plot_predicted`, which also returns the rows that it drew, and where."""
    if hasattr(result, "classes"):
        raise ValueError("This result is for classes, and not for a number. Try plot_confusion.")
    rows = np.flatnonzero(result.folds >= 0)
    plane = np.c_[result.labels[rows], result.predictions[rows]]
    codes = points.slices(plane[:, 0])
    drawn = points.thinned(codes)
    views = np.array([points.view(values, codes[drawn]) for values in plane[drawn].T])
    frame = [(views.min(), views.max())] * 2
    ax, places = style.axes(ax, (5.6, 5.6)), points.into_frame(plane[drawn], frame)
    ax.plot(*frame, color=style.GREY, linewidth=1)
    points.scatter(ax, places, np.zeros(len(drawn), np.intp))
    ax.set(xlim=frame[0], ylim=frame[1], xlabel="Measured", ylabel="Predicted when held out", aspect="equal")
    low, high = result.interval
    figures = f"RMSE {result.mean:.3g} ({low:.3g} to {high:.3g}), R² {result.r2:.3f}, bias {result.bias:.2g}"
    title = counted(len(rows), "held-out row") + style.chance(result)
    style.caption(ax, title, [figures, *points.remarks(plane, frame, drawn, of_classes=False)])
    return ax, rows[drawn], places
