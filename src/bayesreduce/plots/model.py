"""How a fitted model chose its dimension and its start, and which classes it confuses."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bayesreduce.core.routing import predicts_numbers
from bayesreduce.plots import style
from bayesreduce.plots.labels import write_cells

_MOST_NAMED = 60


def plot_dimension_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the error and the Brier score at each dimension that was tried, and mark the chosen one.

    A regressor shows its root mean squared error.

    These scores selected the dimension, so they are optimistic. Use `cross_validated_error` to estimate the
    error on new samples.

    Parameters
    ----------
    model : BPF or BPFRegressor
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
    label = "RMSE" if predicts_numbers(model) else "Error"
    ax.plot(places, np.asarray(curve["error"])[order], "o-", color=style.BLUE, label=label, clip_on=False)
    if "brier" in curve and np.isfinite(brier := np.asarray(curve["brier"], dtype=float)[order]).any():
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
    model : BPF or BPFRegressor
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
    form = ".4g" if (is_number := predicts_numbers(model)) else ".1%"
    ax.bar_label(bars, [f"{errors[i]:{form}}{', kept' if kept[i] else ''}" for i in order], padding=3)
    ridges = [f", penalty {ridge:.3g}" if ridge > 0 else "" for ridge in results["ridge"]]
    ax.set_yticks(range(len(order)), [style.plain(results["start"][i], 40) + ridges[i] for i in order])
    if not is_number:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.locator_params(axis="x", nbins=5)
    ax.set(
        xlabel=f"{'RMSE' if is_number else 'Error'} in the search (optimistic)",
        xlim=(0, 1.4 * errors[order].max() or 0.01),
        ylim=(len(order) - 0.4, -0.6),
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
        write_cells(ax, texts, proportions > 0.55, 10 if size < 9 else 6.5)
    if size <= _MOST_NAMED:
        names = [style.plain(label, 20) for label in result.classes]
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(range(size), names, **(slant if max(map(len, names)) > 2 else {}))
        ax.set_yticks(range(size), names)
        ax.tick_params(labelsize=min(10, 330 / size))
    ax.set(xlabel="Predicted class", ylabel="True class")
    return ax
