"""Figures of a comparison: a score against dimension, and the critical-difference diagram."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayesreduce.benchmark import Comparison
from bayesreduce.benchmark.names import Names, chose_dimension
from bayesreduce.benchmark.plan import OWN_CLASSIFIER
from bayesreduce.benchmark.ranks import rank_notes
from bayesreduce.benchmark.summary import ALPHA, ROLES, describe
from bayesreduce.core.validation import check_choice
from bayesreduce.io.export import replacing
from bayesreduce.methods import title
from bayesreduce.plots.style import BESIDE, BLACK, GREY, MARKERS, PALETTE, VERMILION, axes, plain

MOST_RANKED = 40
_COLOURS = (*PALETTE, "#882255", "#999933", "#332288", "#8C564B", GREY, "#117733", "#EE3377")
_MARKERS = (*MARKERS, "<", ">", "p", "d", "h", "+", "x")
_FILLS = ("full", "none", "left", "bottom")
_LEGEND: dict[str, Any] = {"fontsize": "small", "title_fontsize": "small", "alignment": "left"}


def method_style(result: Comparison, cell: Any) -> dict[str, Any]:
    """A cell's reducer's colour and marker, which are the same in every figure, also after a selection."""
    labels = [label for label, *_ in result.settings["reducers"]] + result.folds["reducer"].unique().tolist()
    labels = list(dict.fromkeys(labels))
    index = len(labels) if chose_dimension(cell) else labels.index(cell.reducer)
    return {
        "color": _COLOURS[index]
        if index < len(_COLOURS)
        else tuple(hsv_to_rgb((0.618 * index % 1, 0.7, 0.7))),
        "marker": _MARKERS[index] if index < len(_MARKERS) else f"${index + 1}$",
        "markersize": 5,
    }


def plot_error_by_dimension(
    result: Comparison,
    dataset: str | None = None,
    classifier: str | None = None,
    *,
    pca: bool | None = None,
    metric: str = "error",
    ax: Axes | None = None,
) -> Axes:
    """Plot each reducer's score against its dimension, for one data set and one classifier.

    The error bars show one standard deviation over the splits. Methods without a fixed dimension are drawn as
    horizontal lines.

    Parameters
    ----------
    result : Comparison
        The result of `benchmark.compare`.
    dataset : str, default=None
        The name of the data set. The default is the first one.
    classifier : str, default=None
        The name of the classifier. The default is the last one.
    pca : bool, default=None
        Whether to show the results with a preliminary PCA. By default those without it are shown, if there
        are any.
    metric : str, default="error"
        The score to use, which is one of ``result.metrics``.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    Examples
    --------
    >>> from bayesreduce.benchmark import compare
    >>> result = compare(["wine"], ["none", "pca"], ["linear"], [1, 2, 3])
    >>> plot_error_by_dimension(result).get_title()
    'wine, linear classifier'
    """
    metric = result.metrics[0] if metric == "error" else metric
    check_choice(metric, "metric", result.metrics)
    frame = result.frame
    dataset = frame["dataset"].iloc[0] if dataset is None else dataset
    check_choice(dataset, "dataset", list(result.datasets["dataset"]))
    is_whole = frame["classifier"] == OWN_CLASSIFIER
    classifiers = frame["classifier"][~is_whole].unique().tolist() or [OWN_CLASSIFIER]
    classifier = classifiers[-1] if classifier is None else classifier
    check_choice(classifier, "classifier", classifiers)
    pca = frame.loc[frame["classifier"] == classifier, "pca"].all() if pca is None else pca
    chosen = (frame["classifier"] == classifier) & (frame["pca"] == pca)
    cells = frame[(frame["dataset"] == dataset) & (chosen | is_whole)].dropna(subset=metric)

    ax, unit = axes(ax), describe(metric, result.task).unit
    handles: list[Any] = []
    for index, (reducer, own) in enumerate(cells.groupby("reducer", sort=False)):
        place = (index + 0.5) / cells["reducer"].nunique()
        curve = own.dropna(subset="n_components").sort_values("n_components")
        if len(curve):
            shifted = curve["n_components"].to_numpy(float) + 0.25 * (place - 0.5)
            width = 2.2 if (own["classifier"] == OWN_CLASSIFIER).all() else 1.2
            bars: dict[str, Any] = {"yerr": unit * curve[f"{metric}_std"].fillna(0), "elinewidth": 0.6}
            label, style = plain(title(str(reducer))), method_style(result, next(curve.itertuples()))
            handles.append(ax.errorbar(shifted, unit * curve[metric], label=label, lw=width, **bars, **style))
        level = own[own["n_components"].isna()]
        for cell, value in zip(level.itertuples(), unit * level[metric], strict=True):
            style = method_style(result, cell) | {"linestyle": "--", "linewidth": 1, "markevery": [1]}
            label, across = plain(Names().reducer(cell)), ax.get_yaxis_transform()
            handles += ax.plot(
                [0, place, 1], [value] * 3, transform=across, label=label, scalex=False, **style
            )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if describe(metric, result.task).sign > 0:
        ax.set_ylim(bottom=max(0, ax.get_ylim()[0]))
    after = "" if classifier == OWN_CLASSIFIER else f", {plain(title(classifier))} {ROLES[result.task]}"
    ax.set(xlabel="Dimension d", ylabel=plain(describe(metric, result.task).title))
    ax.set_title(textwrap.fill(plain(dataset) + after + (", with PCA" if pca else ""), 42), size=10)
    if handles:
        explained = "Mean over the splits\nBars: ± 1 standard deviation"
        ax.legend(handles=handles, title=explained, **BESIDE, **_LEGEND)
    return ax


def plot_critical_difference(
    result: Comparison,
    *,
    n_components: int | str = "auto",
    metric: str = "error",
    alpha: float = ALPHA,
    most: int = MOST_RANKED,
    ax: Axes | None = None,
) -> Axes:
    """Plot the mean ranks of the methods, joining those that do not differ significantly.

    Methods without a fixed dimension take part, LDA is kept at min(d, K - 1) axes and marked, and a note
    names the methods that are not shown. The bars span Nemenyi's critical difference. If Friedman's test
    finds no difference, one bar joins all the methods.

    Parameters
    ----------
    result : Comparison
        The result of `benchmark.compare`.
    n_components : int or "auto", default="auto"
        The dimension at which the methods are ranked. ``"auto"`` is the largest of the dimensions that rank
        the most methods.
    metric : str, default="error"
        The score to use, which is one of ``result.metrics``.
    alpha : float, default=0.05
        The significance level of the tests.
    most : int, default=40
        The maximum number of methods to show.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    Examples
    --------
    >>> from bayesreduce.benchmark import compare
    >>> result = compare(["iris", "wine", "glass"], ["lda", "pca"], ["linear"], [1, 2])
    >>> ax = plot_critical_difference(result)
    """
    ranking = result.ranks(metric, alpha, n_components)
    if np.isnan(gap := ranking.critical_difference):
        raise ValueError("Ranks need at least two methods with a score on each of at least two data sets.")
    shown, names = ranking.frame[:most], Names.of(ranking.frame, result.task)
    ranks = shown["mean_rank"].to_numpy()
    cliques = _cliques(ranks, gap if ranking.p_value < alpha else np.inf)
    low, high = 1, max(np.ceil(ranks[-1]), np.ceil(1 + gap) if 1 + gap < len(ranking.frame) else 2)
    n_left, first_label = (len(ranks) + 1) // 2, 1 + 0.4 * len(cliques)
    notes = [f"A bar joins methods that Friedman's and Nemenyi's tests do not tell apart at {alpha:g}."]
    notes = [line for note in notes + rank_notes(ranking, names, most) for line in textwrap.wrap(note, 120)]

    ax = axes(ax, size=(9, 1.2 + 0.25 * (n_left + first_label) + 0.15 * len(notes)))
    classifiers = list(dict.fromkeys([*result.settings["classifiers"], *ranking.frame["classifier"]]))
    placing: dict[str, Any] = {
        "textcoords": "offset points",
        "va": "center",
        "annotation_clip": False,
        "size": 9,
    }
    for index, method in enumerate(shown.itertuples()):
        on_left = index < n_left
        depth = first_label + (index if on_left else len(ranks) - 1 - index)
        edge, side = (low, -1) if on_left else (high, 1)
        style: Any = method_style(result, method) | {"markevery": [2], "linewidth": 0.9, "clip_on": False}
        if names.classifier is None and method.classifier != OWN_CLASSIFIER:
            style["fillstyle"] = _FILLS[classifiers.index(method.classifier) % len(_FILLS)]
        ax.plot([ranks[index], ranks[index], edge], [0, depth, depth], **style)
        label = f"{plain(names.method(method), 48)} ({ranks[index]:.1f})"
        ax.annotate(label, (edge, depth), (7 * side, 0), ha="right" if on_left else "left", **placing)
    for level, ends in enumerate(cliques):
        ax.plot(ranks[list(ends)], [0.5 + 0.4 * level] * 2, color=BLACK, linewidth=3, clip_on=False)
    bottom = first_label + n_left
    ax.plot([low, min(low + gap, high)], [bottom, bottom], "|-", color=VERMILION, clip_on=False)
    ax.annotate(f"critical difference {gap:.2f}", (low, bottom), (0, -10), **placing)

    at = "" if ranking.n_components is None else f" at d={ranking.n_components}"
    ax.set_title(
        f"Mean rank{at} on {ranking.n_datasets} data sets (Friedman p = {ranking.p_value:.2g})", size=10
    )
    ax.set_xlabel("\n".join(plain(line, 240) for line in notes), size=8)
    ax.set(xlim=(low, high), ylim=(bottom + 1, 0), yticks=[])
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.xaxis.tick_top()
    ax.spines["top"].set_visible(True)
    ax.spines[["left", "bottom"]].set_visible(False)
    return ax


def _cliques(ranks: np.ndarray, gap: float) -> list[tuple[int, int]]:
    """The first and last position of each longest run of sorted ranks that differ by less than ``gap``."""
    lasts = np.searchsorted(ranks, ranks + gap) - 1
    return [(first, last) for first, last in enumerate(lasts) if last > first and last not in lasts[:first]]


def save_figures(result: Comparison, folder: Path) -> None:
    """Write the figures that the comparison allows, as PDF and PNG, in place of an earlier run's."""
    figures = {"dimensions": _dimension_panels(result), "ranks": rank_diagram(result)}
    for name, figure in figures.items():
        for kind in ("pdf", "png"):
            path = folder / f"{name}.{kind}"
            if figure is None:
                path.unlink(missing_ok=True)
            else:
                with replacing(path) as file:
                    figure.savefig(file, format=kind, dpi=130)


def rank_diagram(result: Comparison) -> Figure | None:
    """`plot_critical_difference` in a figure of its own, if there are methods and data sets to rank."""
    ranking = result.ranks(n_components="auto")
    if np.isnan(ranking.critical_difference):
        return None
    figure = Figure((10, 2.4 + 0.14 * min(len(ranking.frame), MOST_RANKED)), layout="constrained")
    plot_critical_difference(result, ax=figure.add_subplot())
    return figure


def _dimension_panels(result: Comparison) -> Figure | None:
    if result.frame["n_components"].isna().all():
        return None
    names = list(result.datasets["dataset"])
    n_columns = min(len(names), 3)
    n_rows = -(-len(names) // n_columns)
    figure = Figure((2.4 + 3.6 * n_columns, 0.4 + 2.9 * n_rows), layout="constrained")
    handles: dict[Any, Any] = {}
    explained = None
    for position, name in enumerate(names, 1):
        ax = plot_error_by_dimension(result, name, ax=figure.add_subplot(n_rows, n_columns, position))
        handles |= {handle.get_label(): handle for handle in ax.get_legend_handles_labels()[0]}
        if legend := ax.get_legend():
            explained = legend.get_title().get_text()
            legend.remove()
    figure.legend(
        handles.values(), handles, title=explained, loc="outside right upper", frameon=False, **_LEGEND
    )
    return figure
