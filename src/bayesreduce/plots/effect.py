"""The prediction along one input column."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, DateFormatter
from sklearn.base import is_classifier

from bayesreduce.core.blocks import take_rows
from bayesreduce.core.types import Array
from bayesreduce.core.words import locate
from bayesreduce.evaluation.positive import class_code
from bayesreduce.explanation.inputs import Rows, answers, check_model
from bayesreduce.explanation.shapley import CELLS_PER_CALL
from bayesreduce.plots.style import BESIDE, GREY, axes, caption, colour, in_percent, marker, plain
from bayesreduce.prepare.column_types import ColumnTypes
from bayesreduce.prepare.reading import as_table, learn_types

MOST_ROWS, MOST_POINTS, MOST_LEVELS, MOST_TICKS = 200, 40, 20, 500
TAIL = 0.01  # of the values at each end is left out, so that a wild one does not set the scale


def plot_effect(model: Any, X: Any, column: Any, *, positive: Any = None, ax: Axes | None = None) -> Axes:
    """Draw the prediction along one column, in that column's own units: its partial dependence.

    The column is set to each value in turn, in every row. The line is the mean prediction, and the band holds
    the middle 80% of the rows' own; it is no confidence interval. Ticks mark the observed values. A category
    gets a point for each of its commonest levels, and missing values get a point of their own.

    Parameters
    ----------
    model : fitted classifier or regressor
        Any estimator or pipeline that predicts each row by itself. A classifier needs ``predict_proba``.
    X : table
        Rows in a form that the model takes. At most 200 are predicted, at even steps.
    column : str or int
        The column's name or position.
    positive : label, optional
        The class whose posterior is drawn. By default it is the second of two, or else all are drawn.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes that were drawn on.

    References
    ----------
    Friedman (2001). Greedy function approximation: a gradient boosting machine. Annals of Statistics 29.
    """
    check_model(model)
    rows = Rows.of(model, as_table(X))
    position = _position(column, rows.names)
    cells = pd.DataFrame(rows.table).iloc[:, [position]].infer_objects()
    types, values = learn_types(cells, np.ones(len(cells)))
    values, name = np.where(np.isinf(values), np.nan, values)[:, 0], plain(rows.names[position])
    if np.isnan(values).all():
        raise ValueError(f"Column '{rows.names[position]}' has no values, so there is nothing to draw.")
    donors, missing = _donors(values, types), np.flatnonzero(np.isnan(values))[:1]
    predictions = _predictions(model, rows, position, np.r_[donors, missing])
    series = _series(model, positive)

    ax, levels = axes(ax), types.levels[0]
    x = values[donors]
    if types.is_date[0] and cells.dtypes.iloc[0].kind != "m":
        ax.xaxis_date()  # matplotlib also counts days from 1970
        ax.xaxis.set_major_locator(AutoDateLocator(minticks=2, maxticks=5))
        ax.xaxis.set_major_formatter(DateFormatter("%Y-%m-%d" + "\n%H:%M" * bool(np.ptp(x) < 3)))
    is_line = levels is None and len(x) > 2
    beside = x[-1] + (1 if levels else 0.15 * np.ptp(x) or 1)
    for index, (label, code) in enumerate(series.items()):
        mean, (low, high) = predictions[..., code].mean(1), np.quantile(predictions[..., code], [0.1, 0.9], 1)
        style: dict[str, Any] = {"color": colour(index), "linestyle": "-" if is_line else ""}
        style |= {"marker": marker(index), "markevery": 8 if is_line else 1}
        if is_line and len(series) == 1:
            style["marker"] = ""
            ax.fill_between(x, low[: len(x)], high[: len(x)], color=colour(index), alpha=0.15, linewidth=0)
        ax.plot(x, mean[: len(x)], label=label, **style)
        places = np.r_[x, [beside] * len(missing)]
        if len(missing):
            ax.plot([beside], mean[-1:], color=colour(index), marker=marker(index), markerfacecolor="white")
        if len(series) == 1:
            apart = slice(len(x) if is_line else 0, None)
            ax.vlines(places[apart], low[apart], high[apart], color=colour(index), alpha=0.2, linewidth=6)
    _mark_values(ax, values, x, levels, beside if len(missing) else None)
    ax.set_xlabel(f"{name} ({plain(types.units[0])})" if types.units else name)
    if is_classifier(model):
        in_percent(ax.yaxis)
        ax.set_ylim(-0.04, 1.02)
    ax.set_ylabel(next(iter(series)) if len(series) == 1 else "Probability")
    if len(series) > 1:
        ax.legend(**BESIDE)
    remarks = [f"mean of {predictions.shape[1]} rows, their other columns kept"]
    caption(ax, f"Effect of {name}", remarks + ["shaded: the middle 80% of them"] * (len(series) == 1))
    return ax


def _position(column: Any, names: list[Any]) -> int:
    if isinstance(column, str) or column in names:
        return locate([str(column)], [str(name) for name in names])[0]
    if isinstance(column, bool) or not isinstance(column, int | np.integer) or not 0 <= column < len(names):
        raise ValueError(f"column is a name, or a position from 0 to {len(names) - 1}; got {column!r}.")
    return int(column)


def _donors(values: Array, types: ColumnTypes) -> Array:
    """The rows whose cells are tried, so that each is a value that the column can hold, as it is written."""
    known = np.flatnonzero(~np.isnan(values))
    distinct, first = np.unique(values[known], return_index=True)
    if types.levels[0] is not None or len(distinct) <= MOST_LEVELS:
        return known[first[:MOST_LEVELS]]
    ends = np.quantile(values[known], [TAIL, 1 - TAIL], method="nearest")
    by_rank = np.quantile(values[known], np.linspace(TAIL, 1 - TAIL, MOST_POINTS // 2), method="nearest")
    wanted = np.r_[np.linspace(ends[0], ends[1], MOST_POINTS // 2), by_rank]
    return known[first[np.unique(np.searchsorted(distinct, wanted))]]


def _predictions(model: Any, rows: Rows, position: int, donors: Array) -> Array:
    """Of shape (donors, rows, classes or 1)."""
    kept = np.arange(0, len(rows.table), -(-len(rows.table) // MOST_ROWS))
    few = Rows(take_rows(rows.table, np.r_[kept, donors]), rows.names, rows.is_used)
    own, is_set = np.arange(len(kept)), np.arange(len(rows.names))[None] == position
    places, n_calls = (
        len(kept) + np.arange(len(donors)),
        len(donors) * own.size * is_set.size // CELLS_PER_CALL + 1,
    )
    tables = (
        few.mixed(np.repeat(part, len(own)), np.tile(own, len(part)), is_set)
        for part in np.array_split(places, min(n_calls, len(donors)))
    )
    found = np.vstack([answers(model, table) for table in tables]).reshape(len(donors), len(own), -1)
    return np.exp(found) if is_classifier(model) else found


def _series(model: Any, positive: Any) -> dict[str, int]:
    """Each line's label, and its column of the predictions."""
    if not is_classifier(model):
        return {"Prediction": 0}
    classes = np.asarray(model.classes_)
    if positive is None and len(classes) > 2:
        return {plain(label): code for code, label in enumerate(classes)}
    code = 1 if positive is None else class_code(positive, classes)
    return {f"Probability of {plain(classes[code])}": code}


def _mark_values(ax: Axes, values: Array, x: Array, levels: list[str] | None, missing: float | None) -> None:
    """The observed values or the levels' names, and the place of missing values."""
    if levels is not None:
        names = [plain(levels[int(code)], 20) for code in x] + ["missing"] * (missing is not None)
        slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if len("".join(names)) > 50 else {}
        ax.set_xticks(np.arange(len(names)), names, **slant)
        ax.set_xlim(-0.5, len(names) - 0.5)
        return
    shown = np.sort(values[(values >= x[0]) & (values <= x[-1])])
    shown = shown[:: len(shown) // MOST_TICKS + 1]
    ax.vlines(shown, 0, 0.025, transform=ax.get_xaxis_transform(), color=GREY, linewidth=0.6)
    if len(x) <= 2 and not ax.xaxis.have_units():
        ax.set_xticks(x)
        ax.margins(x=0.3)
    if missing is not None:
        limits, ticks = ax.get_xlim(), ax.get_xticks()
        ax.set_xticks(ticks[(ticks >= limits[0]) & (ticks <= x[-1] + (missing - x[-1]) / 4)])
        ax.set_xticks([missing], ["missing"], minor=True)
        ax.xaxis.remove_overlapping_locs = False
