"""The loadings of a fitted model's axes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from bayesreduce.core.types import Array
from bayesreduce.plots import style
from bayesreduce.plots.features import is_spectrum, scale_of
from bayesreduce.plots.labels import write_cells
from bayesreduce.reduction.readable import joined_curves, weighted_loadings

_LABEL = "Standardised loading, weighted by axis importance"
_MOST_CURVES = 4
_HATCH: dict[str, Any] = {"facecolor": "white", "hatch": "/////", "linewidth": 0.6}


def plot_loadings(model: Any, *, top: int = 15, curve: bool | None = None, ax: Axes | None = None) -> Axes:
    """Plot the standardised loadings of the leading features.

    Each axis is weighted by its importance, and the largest loading is 1. Up to two axes are drawn as bars,
    and more as a heat map; the axes of spectra are drawn as signed curves. A column and the curves that were
    learnt for it make one entry, marked "curved": its size is that of them all, and its sign that of the
    straight part. `plot_effect` shows the shape. The loadings come from a single fit to the training samples;
    `plot_features` shows which features are stable.

    Parameters
    ----------
    model : estimator
        A fitted reducer, `BPF` or `BPFRegressor`, or a pipeline that contains one.
    top : int, default=15
        The number of features to show.
    curve : bool, default=None
        Whether to draw a curve along the columns for each axis. By default curves are drawn if the column
        names are numbers, such as wavelengths.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    Examples
    --------
    >>> from bayesreduce import LDA, datasets
    >>> model = LDA().fit(*datasets.load("wine", as_frame=True))
    >>> len(plot_loadings(model, top=5).get_yticklabels())
    5
    """
    table, importances = weighted_loadings(model)
    table, straight = joined_curves(table)
    if is_spectrum(table.index) if curve is None else curve:
        return _curves(style.axes(ax, (7.2, 3.8)), table, importances)
    sizes = np.square(table.to_numpy()).sum(axis=1)
    rows = np.argsort(-sizes, kind="stable")[: min(top, np.count_nonzero(sizes) or top)]
    ax = style.axes(ax, (7.2, 1.3 + 0.27 * len(rows)))
    weights, parts = table.to_numpy(), straight.to_numpy()
    if table.shape[1] <= 2:
        _bars(ax, weights[rows], parts[rows])
    else:
        rows = rows[np.argsort(np.abs(weights[rows]).argmax(axis=1), kind="stable")]
        _heat_map(ax, weights[rows])
    is_curved = (weights != parts).any(axis=1)
    names = [style.plain(table.index[row], 32) + " (curved)" * int(is_curved[row]) for row in rows]
    ax.set_yticks(range(len(rows)), names)
    title = f"The leading {len(rows)} of {len(table):,} loadings" * (len(rows) < len(table))
    style.caption(
        ax, title, ["a curved column has the sign of its straight part"] * int(is_curved[rows].any())
    )
    return ax


def _bars(ax: Axes, weights: Array, straight: Array) -> None:
    """Solid for the straight part of each loading, and hatched for what its curves add."""
    n_rows, n_axes = weights.shape
    height, is_curved, handles = 0.8 / n_axes, (weights != straight).any(axis=1), list[Any]()
    for axis, (whole, part) in enumerate(zip(weights.T, straight.T, strict=True)):
        places, colour = np.arange(n_rows) + (axis - (n_axes - 1) / 2) * height, style.colour(axis)
        handles.append(ax.barh(places, part, height, color=colour, label=f"Axis {axis + 1}", zorder=2))
        if is_curved.any():
            ax.barh(places[is_curved], whole[is_curved], height, edgecolor=colour, **_HATCH)
    if is_curved.any():
        handles.append(Patch(edgecolor=style.GREY, label="Curved part", **_HATCH))
    ax.axvline(0, color=style.GREY, linewidth=0.8)
    ax.set(xlabel=_LABEL, ylim=(n_rows - 0.5, -0.5))
    ax.legend(handles=handles, **style.BESIDE)


def _heat_map(ax: Axes, weights: Array) -> None:
    n_axes = weights.shape[1]
    image = ax.imshow(weights, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="Relative loading")
    every = 1 + n_axes // 25
    ax.set_xticks(range(0, n_axes, every), map(str, range(1, n_axes + 1, every)))
    ax.set_xlabel("Axis")
    if n_axes <= 10:
        texts = np.where(np.abs(weights) >= 0.3, np.char.mod("%.1f", weights), "")
        write_cells(ax, texts, np.abs(weights) > 0.6, 8)


def _curves(ax: Axes, table: pd.DataFrame, importances: Array) -> Axes:
    """The most important axes along the spectrum."""
    places, numbers, remarks = scale_of(ax, table.index)
    shown = np.sort(np.argsort(-importances, kind="stable")[:_MOST_CURVES])
    for rank, axis in enumerate(shown):
        label = f"Axis {axis + 1} ({importances[axis]:.0%})"
        loadings = table.iloc[places, axis].to_numpy()
        ax.plot(numbers, loadings, color=style.colour(rank), linewidth=1.1, label=label, zorder=3 - rank / 10)
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    ax.set_ylabel("Standardised loading, weighted\nby axis importance")
    ax.legend(**style.BESIDE)
    title = f"The leading {len(shown)} of {table.shape[1]} axes" * (len(shown) < table.shape[1])
    style.caption(ax, title, remarks)
    return ax
