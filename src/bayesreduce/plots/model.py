"""What a fitted model has learned and how it chose: loadings, dimensions, starts, and its confusions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bayesreduce.core.types import Array
from bayesreduce.plots import style
from bayesreduce.reduction.readable import weighted_loadings

_SELECTION_ERROR = "Error in the search (optimistic)"
_MOST_NAMED = 60


def _write_cells(ax: Axes, texts: Array, is_dark: Array, size: float) -> None:
    for row, column in np.argwhere(texts != ""):
        colour = "white" if is_dark[row, column] else "black"
        ax.text(column, row, texts[row, column], ha="center", va="center", fontsize=size, color=colour)


def plot_loadings(model: Any, *, top: int = 15, ax: Axes | None = None) -> Axes:
    """Plot the standardised loadings of the leading features.

    Each axis is weighted by its importance, and the largest loading is 1. Up to two axes are drawn as bars,
    and more as a heat map. The loadings come from a single fit to the training samples; `plot_features` shows
    which features are stable.

    Parameters
    ----------
    model : estimator
        A fitted reducer or `BPF`, or a pipeline that contains one.
    top : int, default=15
        The number of features to show.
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
    table = weighted_loadings(model)[0]
    weights, n_axes = table.to_numpy(), table.shape[1]
    rows = np.argsort(-np.square(weights).sum(axis=1), kind="stable")[:top]
    ax = style.axes(ax, (7.2, 1.3 + 0.27 * len(rows)))
    if n_axes <= 2:
        height = 0.8 / n_axes
        for axis, column in enumerate(weights[rows].T):
            places = np.arange(len(rows)) + (axis - (n_axes - 1) / 2) * height
            ax.barh(places, column, height, color=style.colour(axis), label=f"Axis {axis + 1}")
        ax.axvline(0, color=style.GREY, linewidth=0.8)
        ax.set(xlabel="Standardised loading, weighted by axis importance", ylim=(len(rows) - 0.5, -0.5))
        ax.legend(**style.BESIDE)
    else:
        rows = rows[np.argsort(np.abs(weights[rows]).argmax(axis=1), kind="stable")]
        image = ax.imshow(weights[rows], cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
        ax.figure.colorbar(image, ax=ax, label="Relative loading")
        every = 1 + n_axes // 25
        ax.set_xticks(range(0, n_axes, every), map(str, range(1, n_axes + 1, every)))
        ax.set_xlabel("Axis")
        if n_axes <= 10:
            texts = np.where(np.abs(weights[rows]) >= 0.3, np.char.mod("%.1f", weights[rows]), "")
            _write_cells(ax, texts, np.abs(weights[rows]) > 0.6, 8)
    ax.set_yticks(range(len(rows)), [style.plain(name, 32) for name in table.index[rows]])
    if len(rows) < len(table):
        style.caption(ax, f"The leading {len(rows)} of {len(table):,} loadings")
    return ax


def plot_dimension_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the error and the Brier score at each dimension that was tried, and mark the chosen one.

    These scores selected the dimension, so they are optimistic. Use `cross_validated_error` to estimate the
    error on new samples.

    Parameters
    ----------
    model : BPF
        The fitted model.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    Examples
    --------
    >>> from bayesreduce import BPF, datasets
    >>> plot_dimension_curve(BPF("lda", random_state=0).fit(*datasets.load("iris"))).get_xlabel()
    'Number of axes'
    """
    curve = model.dimension_curve_
    order = np.argsort(curve["n_components"])
    sizes, places = np.asarray(curve["n_components"])[order], np.arange(len(order))
    ax = style.axes(ax, (5.2, 3.6))
    ax.plot(places, np.asarray(curve["error"])[order], "o-", color=style.BLUE, label="Error", clip_on=False)
    if np.isfinite(brier := np.asarray(curve["brier"], dtype=float)[order]).any():
        ax.plot(places, brier, "s--", color=style.ORANGE, label="Brier score", clip_on=False)
    for place in places[sizes == model.n_components_]:
        ax.axvline(place, color=style.GREY, linestyle=":", label="Chosen")
    ax.set_xticks(places, map(str, sizes))
    ax.set(
        xlabel="Number of axes", ylabel="Score in the search (optimistic)", ylim=(0, 1.1 * ax.get_ylim()[1])
    )
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return ax


def plot_starts(model: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the error that each finalist of the search reached, and mark the one that was kept.

    Parameters
    ----------
    model : BPF
        The fitted model.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    Examples
    --------
    >>> from bayesreduce import BPF, datasets
    >>> plot_starts(BPF("lda", random_state=0).fit(*datasets.load("iris"))).get_xlabel()
    'Error in the search (optimistic)'
    """
    results = model.search_results_
    kept, errors = np.asarray(results["kept"], bool), np.asarray(results["error"])
    order = np.lexsort((errors, ~kept))[:25]
    ax = style.axes(ax, (5.2, max(2.0, 1.2 + 0.3 * len(order))))
    bars = ax.barh(range(len(order)), errors[order], 0.6, color=np.where(kept[order], style.BLUE, "0.75"))
    ax.bar_label(bars, [f"{errors[i]:.1%}{', kept' if kept[i] else ''}" for i in order], padding=3)
    ridges = [f", ridge {ridge:.3g}" if ridge > 0 else "" for ridge in results["ridge"]]
    ax.set_yticks(range(len(order)), [style.plain(results["start"][i], 40) + ridges[i] for i in order])
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.locator_params(axis="x", nbins=5)
    ax.set(
        xlabel=_SELECTION_ERROR, xlim=(0, 1.4 * errors[order].max() or 0.01), ylim=(len(order) - 0.4, -0.6)
    )
    return ax


def plot_confusion(result: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the cross-validated confusion matrix, shaded by the proportion of each true class.

    Parameters
    ----------
    result : object
        The result of `cross_validated_error`.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    Examples
    --------
    >>> from bayesreduce import LinearBayes, cross_validated_error, datasets
    >>> plot_confusion(cross_validated_error(LinearBayes(), *datasets.load("iris"))).get_ylabel()
    'True class'
    """
    counts = np.asarray(result.confusion)
    proportions, size = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), len(counts)
    side = min(9.0, 3.2 + 0.2 * size)
    ax = style.axes(ax, (side + 1.2, side))
    image = ax.imshow(proportions, cmap="Blues", vmin=0, vmax=1)
    ax.figure.colorbar(
        image, ax=ax, label="Proportion of the true class", format=PercentFormatter(1), shrink=0.8
    )
    if size * (1 + len(str(int(counts.max())))) <= 110:  # the counts have room
        texts = np.where(counts > 0, np.char.mod("%.7g", counts.round(1)), "")  # a mean, if there are repeats
        _write_cells(ax, texts, proportions > 0.55, 10 if size < 9 else 6.5)
    if size <= _MOST_NAMED:
        names = [style.plain(label, 20) for label in result.classes]
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(range(size), names, **(slant if max(map(len, names)) > 2 else {}))
        ax.set_yticks(range(size), names)
        ax.tick_params(labelsize=min(10, 330 / size))
    ax.set(xlabel="Predicted class", ylabel="True class")
    return ax
