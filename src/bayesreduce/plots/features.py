"""The columns that matter, across the fits of a cross-validation."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from scipy.ndimage import maximum_filter1d

from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_count
from bayesreduce.plots import points, style
from bayesreduce.plots.labels import name_points
from bayesreduce.prepare.spectra import numbered_columns

_IMPORTANCE = "Relative importance"


def plot_features(result: Any, *, top: int = 15, curve: bool | None = None, ax: Axes | None = None) -> Axes:
    """Plot the most important features, each in the colour of the class in which it is highest.

    For a number, the colour is the sign of the correlation. Features that no fit used get no bar.
    Beside each bar is the proportion of the fits in which the feature was among the leading ones.

    Parameters
    ----------
    result : object
        The result of `cross_validated_error` or `evaluate`.
    top : int, default=15
        The number of features to show.
    curve : bool, default=None
        Whether to draw a curve along the columns instead of bars. By default a curve is drawn if the column
        names are numbers, such as wavelengths.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    Examples
    --------
    >>> from bayesreduce import BPF, cross_validated_error, datasets
    >>> result = cross_validated_error(BPF("lda"), *datasets.load("wine", as_frame=True))
    >>> len(plot_features(result, top=5).get_yticklabels())
    5
    """
    if (features := result.features) is None:
        raise ValueError("The model has neither loadings nor importances, so it has no features to draw.")
    top = check_count(top, "top")
    if is_spectrum(features.index) if curve is None else curve:
        ax = style.axes(ax, (7.2, 3.8))
        shown, remarks = _curve(ax, features, result, top)
    else:
        shown = features.iloc[: min(top, np.count_nonzero(features["importance"]) or top)]
        ax = style.axes(ax, (7.2, 1.5 + 0.27 * len(shown)))
        remarks = _bars(ax, shown, result)
    if not result.beats_chance:
        style.caption(ax, "No better than chance: this ranking means nothing")
        return ax
    if len(directions := _directions(result)) <= points.MOST_IN_LEGEND:
        codes = np.flatnonzero(directions.isin(shown["direction"])).tolist()
        names = {style.colour(code): directions[code] for code in codes}
        if names and shown["direction"].isna().any():
            names[style.GREY] = "(text, or no shift)"
        if names:
            title = "Highest in" if hasattr(result, "classes") else "Correlation"
            points.legend(ax, [Patch(fc=colour) for colour in names], names.values(), title)
    count = f"The leading {len(shown):,} of" if len(shown) < len(features) else "All"
    style.caption(ax, f"{count} {len(features):,} features", remarks)
    return ax


def is_spectrum(names: Any) -> bool:
    """Whether most names are places on a scale, unlike ``gene_17`` or an array's column numbers."""
    places, numbers, rest = numbered_columns(names)
    if len(places) < 0.9 * len(names) or not len(places):
        return False
    steps = np.diff(numbers)
    is_whole = not (numbers % 1).any()
    if not rest:
        return not (is_whole and numbers[0] == 0 and np.median(steps) == 1)
    is_counter = is_whole and np.median(steps) == 1 and numbers[0] < 100
    is_regular = np.quantile(np.abs(np.diff(steps)), 0.75) <= 0.1 * np.median(steps)
    return bool((is_regular or not is_whole) and not is_counter)


def _directions(result: Any) -> pd.Index:
    """The values that a feature's ``direction`` can have."""
    return pd.Index(getattr(result, "classes", ["positive", "negative"]))


def _colours(features: pd.DataFrame, result: Any) -> list[str]:
    codes = _directions(result).get_indexer(features["direction"])
    if result.beats_chance and len(_directions(result)) <= points.MOST_IN_LEGEND:
        return [style.colour(code) if code >= 0 else style.GREY for code in codes]
    return [style.GREY] * len(codes)


def _bars(ax: Axes, shown: pd.DataFrame, result: Any) -> list[str]:
    bars = ax.barh(range(len(shown)), shown["importance"], 0.72, color=_colours(shown, result))
    beside: dict[str, Any] = {}
    if len(result.fold_errors) > 1 and (result.features["frequency"] < 1).any():  # else it is uninformative
        beside["the proportion of the fits that rank it high"] = map("{:.0%}".format, shown["frequency"])
    if len(_directions(result)) > points.MOST_IN_LEGEND:
        names = ("" if pd.isna(label) else style.plain(label, 14) for label in shown["direction"])
        beside["the class in which it is highest"] = names
    if beside:
        notes = [", ".join(filter(None, parts)) for parts in zip(*beside.values(), strict=True)]
        ax.bar_label(bars, notes, padding=3, fontsize="small", color="0.35")
    ax.set_yticks(range(len(shown)), [style.plain(name, 32) for name in shown.index])
    ax.set(xlabel=_IMPORTANCE, ylim=(len(shown) - 0.4, -0.6))
    ax.margins(x=0.15)
    style.in_percent(ax.xaxis)
    return [f"beside each bar: {', and '.join(beside)}"] * bool(beside)


def scale_of(ax: Axes, names: Any) -> tuple[Array, Array, list[str]]:
    """Lay the numbered columns along the x axis. Returns their places, their numbers, and any remark."""
    places, numbers, rest = numbered_columns(names)
    if not len(places):
        raise ValueError("A curve needs at least ten columns whose names differ only in a number.")
    ax.set(xlabel=f"Column ({style.plain(rest)})" if rest else "Column", xlim=(numbers[0], numbers[-1]))
    others = names.delete(places)
    left_out = f"not on this scale: {', '.join(style.plain(name, 16) for name in others[:4])}"
    return places, numbers, [left_out + ", ..." * (len(others) > 4)] * bool(len(others))


def _curve(ax: Axes, features: pd.DataFrame, result: Any, top: int) -> tuple[pd.DataFrame, list[str]]:
    places, numbers, remarks = scale_of(ax, features.index)
    shown = features.iloc[places]
    importance: Array = shown["importance"].to_numpy()
    ax.plot(numbers, importance, color="0.2", linewidth=0.6, zorder=3)
    width = float(np.clip(430 / len(numbers), 0.7, 6))
    colours = _colours(shown, result)
    ax.vlines(numbers, 0, importance, colours, linewidth=width, rasterized=len(numbers) > 1000)
    ax.set(ylabel=_IMPORTANCE, ylim=(0, 1.1 * importance.max() or 1))
    style.in_percent(ax.yaxis)
    if result.beats_chance:
        is_peak = importance >= maximum_filter1d(importance, 3 + len(numbers) // 14).clip(
            importance.max() / 3
        )
        peaks = np.flatnonzero(is_peak)[np.argsort(places[is_peak])]
        name_points(ax, numbers, importance, [f"{number:.6g}" for number in numbers], peaks, min(top, 8))
    return features, remarks
