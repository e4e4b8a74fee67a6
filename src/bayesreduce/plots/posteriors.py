"""How good the held-out posteriors are: at ranking the rows, and as probabilities."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesreduce.core.types import Array
from bayesreduce.evaluation.metrics import auc_and_influence, compared_weights, placements, share_interval
from bayesreduce.evaluation.positive import positive_code
from bayesreduce.plots import points, style

_MOST_CORNERS, _FEWEST_IN_BIN = 2000, 8


def _held_out(result: Any) -> tuple[Array, Array, Array, Array]:
    """For every test of a row in any repeat: its posteriors, its class number, its weight and its group."""
    if (posteriors := result.posteriors_by_repeat) is None:
        raise ValueError("The model gives no posteriors: it has no predict_proba.")
    is_tested = ~np.isnan(posteriors[..., 0])
    rows = np.nonzero(is_tested)[1]
    weights = (1 if result.weights is None else result.weights[rows]) / is_tested.sum(axis=0)[rows]
    codes = pd.Index(result.classes).get_indexer(result.labels[rows])
    return posteriors[is_tested], codes, weights, result.groups[rows]


def _unit_square(ax: Axes | None, side: float = 1.0) -> Axes:
    ax = style.axes(ax, (5.0, 4.8))
    limits = (-0.02 * side, 1.02 * side)
    ax.axline((0, 0), (side, side), color=style.GREY, linewidth=0.8, linestyle=":", zorder=1)
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    style.in_percent(ax.xaxis)
    style.in_percent(ax.yaxis)
    return ax


def plot_roc(result: Any, *, positive: Any = None, ax: Axes | None = None) -> Axes:
    """Plot cross-validated ROC curves, and mark the operating point of the model's own predictions.

    Parameters
    ----------
    result : object
        The result of `cross_validated_error`.
    positive : label, default=None
        The positive class. With two classes, the default is the rarer class, or the one opposite a label such
        as 0 or "control". With more, the default is one curve for each class against the rest.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    Examples
    --------
    >>> from bayesreduce import LinearBayes, cross_validated_error, datasets
    >>> plot_roc(cross_validated_error(LinearBayes(), *datasets.load("wdbc"))).get_ylabel()
    'Sensitivity'
    """
    posteriors, codes, weights, _ = _held_out(result)
    rows = np.nonzero(~np.isnan(result.posteriors_by_repeat[..., 0]))[1]
    strata = None if result.strata is None else result.strata[rows]
    chosen = positive_code(result.classes, result.per_class["n"].to_numpy(), positive)
    shown = [code for code in np.unique(codes) if chosen in (None, code)]
    areas = {code: _mean_area(result, code) for code in shown}
    named = sorted(sorted(areas, key=areas.__getitem__)[: points.MOST_IN_LEGEND])
    ax, is_many = _unit_square(ax), len(result.classes) > points.MOST_IN_LEGEND
    for code in shown:
        alarms, found = _roc(posteriors[:, code], codes == code, weights, strata)
        corners = np.unique(np.linspace(0, len(found) - 1, _MOST_CORNERS).round().astype(int))
        if code not in named:
            ax.plot(alarms[corners], found[corners], color="0.8", linewidth=0.6, zorder=1.5)
            continue
        hue, rates = named.index(code) if is_many else code, result.per_class.iloc[code]
        label = f"{style.plain(result.classes[code], 20)}: AUC {areas[code]:.3f}"
        if len(result.classes) == 2:
            label += " ({:.2f} to {:.2f})".format(*result.auc_interval)
        look: dict[str, Any] = {"color": style.colour(hue), "marker": style.marker(hue)}
        ax.plot(alarms[corners], found[corners], label=label, markevery=[], **look)
        ax.plot(1 - rates["specificity"], rates["sensitivity"], mec="white", ms=8, zorder=3, **look)
    ax.set(xlabel="False alarms (1 - specificity)", ylabel="Sensitivity")
    ax.legend(loc="lower right", fontsize="small", frameon=False)
    remarks = ["marks: the model's own decisions"]
    if strata is not None:
        remarks.append("curves: within batches")
    if len(named) < len(shown):
        remarks.append(f"in colour: the {len(named)} hardest of {len(shown)} classes")
    style.caption(ax, "Held-out rows" + style.chance(result), remarks)
    return ax


def _roc(scores: Array, inside: Array, weights: Array, strata: Array | None) -> tuple[Array, Array]:
    """False alarms and sensitivities. With strata, their curves are averaged at equal false alarms."""
    from sklearn.metrics import roc_curve

    if strata is None:
        return roc_curve(inside, scores, sample_weight=weights)[:2]
    own, rest = compared_weights(inside, weights, strata)
    alarms = 1 - placements(scores, rest, strata)[own > 0]
    order = np.argsort(alarms)
    found = np.r_[0, np.cumsum(own[own > 0][order]) / own.sum()]
    return np.r_[0, alarms[order].repeat(2), 1], found.repeat(2)


def _mean_area(result: Any, code: int) -> float:
    """One class's AUC against the rest, as the mean over the repeats."""
    inside, areas = (result.labels == result.classes[code]).astype(int), []
    weights = np.ones(len(inside)) if result.weights is None else result.weights
    for own in result.posteriors_by_repeat[..., code]:
        rows = ~np.isnan(own)
        support, strata = (
            np.column_stack([-own, own])[rows],
            None if result.strata is None else result.strata[rows],
        )
        areas.append(auc_and_influence(support, inside[rows], weights[rows], strata)[0])
    return float(np.nanmean(areas))


def plot_calibration(result: Any, *, positive: Any = None, ax: Axes | None = None) -> Axes:
    """Plot held-out probabilities against the observed frequencies, in bins, with 95% intervals.

    Parameters
    ----------
    result : object
        The result of `cross_validated_error`.
    positive : label, default=None
        The class whose probabilities are drawn. With two classes, the default is as in `plot_roc`. With more,
        it is each sample's most probable class.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    Examples
    --------
    >>> from bayesreduce import LinearBayes, cross_validated_error, datasets
    >>> plot_calibration(cross_validated_error(LinearBayes(), *datasets.load("wine"))).get_ylabel()
    'Proportion correct'
    """
    posteriors, codes, weights, groups = _held_out(result)
    chosen = positive_code(result.classes, result.per_class["n"].to_numpy(), positive)
    named = posteriors.argmax(axis=1) if chosen is None else np.full(len(codes), chosen)
    claimed, hits = posteriors[np.arange(len(codes)), named], weights * (codes == named)
    bins, table = _bins(claimed, weights), []
    for rows in (bins == number for number in np.unique(bins)):
        proportion = hits[rows].sum() / weights[rows].sum()
        interval = share_interval(proportion, hits[rows], weights[rows], groups[rows])
        table.append([np.average(claimed[rows], weights=weights[rows]), proportion, *interval])
    means, proportions, low, high = np.transpose(table)

    ax = _unit_square(ax, min(1.0, 1.2 * max(means.max(), high.max())))
    colour = style.BLUE if chosen is None else style.colour(chosen)
    ax.vlines(means, low, high, colour, linewidth=1, alpha=0.6)
    ax.plot(means, proportions, "o-", color=colour)
    if chosen is None:
        ax.set(xlabel="Probability given to the predicted class", ylabel="Proportion correct")
    else:
        name = style.plain(result.classes[chosen], 24)
        ax.set(xlabel=f"Probability given to '{name}'", ylabel=f"Proportion that were '{name}'")
    style.caption(ax, "Held-out rows" + style.chance(result), ["bars: 95% intervals; dotted: perfect"])
    return ax


def _bins(probabilities: Array, weights: Array) -> Array:
    """Between bins of equal width, which leave some empty, and of equal size, which crowd the ends."""
    n_bins = int(np.clip(np.sqrt(weights.sum()) / 2, 3, 10))
    places = (placements(probabilities, weights) + probabilities) / 2
    bins = np.unique(np.minimum((n_bins * places).astype(int), n_bins - 1), return_inverse=True)[1]
    while bins.max() and (sizes := np.bincount(bins, weights)).min() < _FEWEST_IN_BIN:
        bins -= bins > min(sizes.argmin(), bins.max() - 1)  # the smallest joins its neighbour
    return bins
