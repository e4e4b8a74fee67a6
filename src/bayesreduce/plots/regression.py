"""Pictures of the results of ``bayesreduce.regression``."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bayesreduce.core.types import Array
from bayesreduce.plots.labels import name_points
from bayesreduce.plots.robust import evenly
from bayesreduce.plots.style import BLACK, BLUE, GREEN, GREY, ORANGE, SKY, VERMILION, axes, plain

if TYPE_CHECKING:
    from matplotlib.collections import PathCollection

    from bayesreduce.regression import OutlierResult

_MOST_LABELS = 15
_MOST_STALACTITE_COLUMNS, _MOST_FLAGGED_COLUMNS = 500, 100
_ABOVE: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "frameon": False, "fontsize": 9}


def _require(result: "OutlierResult", method: str) -> None:
    if getattr(result, "method", None) != method:
        raise ValueError(f"This plot draws the result of regression.{method}(...).")


def _points(ax: Axes, x: Array, y: Array, groups: list[tuple[str, Array, str, str]]) -> None:
    """Draw each (name, row positions, colour, marker) that has rows, with a legend."""
    for name, rows, colour, marker in groups:
        if len(rows):
            label, size = f"{name} ({len(rows):,})", float(np.clip(3000 / len(rows), 4, 26))
            ax.scatter(
                x[rows], y[rows], size, colour, marker=marker, linewidths=0, label=label, rasterized=size < 5
            )
    legend = ax.legend(ncols=2, handletextpad=0, **_ABOVE)
    for handle in legend.legend_handles:
        cast("PathCollection", handle).set_sizes([26])


def _flagged_points(ax: Axes, x: Array, y: Array, result: "OutlierResult") -> None:
    regular = np.flatnonzero(~result.is_outlier)
    _points(ax, x, y, [("regular", regular, BLUE, "o"), ("flagged", result.outliers, VERMILION, "D")])
    _name_rows(ax, x, y, result, result.outliers)


def _name_rows(ax: Axes, x: Array, y: Array, result: "OutlierResult", rows: Array) -> None:
    suspicious_first = rows[np.argsort(-result.scores[rows], kind="stable")]
    name_points(ax, x, y, result.table.labels, suspicious_first, _MOST_LABELS)


def _drawable(values: Array, cutoff: float) -> Array:
    """Rows off an exact fit are infinitely far; they are drawn beyond all the others."""
    finite = np.isfinite(values)
    return np.where(finite, values, 2 * values[finite].max(initial=cutoff))


def _title(ax: Axes, text: str, legend_rows: int = 1) -> None:
    ax.set_title(text, loc="left", pad=14 + 14 * legend_rows)


def plot_fit(result: "OutlierResult", ax: Axes | None = None) -> Axes:
    """Plot a regression fit and the rows that it flags.

    With one regressor this shows the data and the line; with more, residuals against fitted values. A result
    without a response is shown as each row's score beside the cut-off.

    Parameters
    ----------
    result : OutlierResult
        The result of any one method of `bayesreduce.regression`.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    Examples
    --------
    >>> from bayesreduce import datasets, regression
    >>> ax = plot_fit(regression.hs93("calls ~ year", data=datasets.load_frame("phones")))
    """
    if not hasattr(result, "scores"):
        raise ValueError("plot_fit draws one method's result; take it from detect(...).results.")
    ax, table = axes(ax), result.table
    if table.y is None or result.residuals is None:
        x, y = np.arange(len(result.scores)), _drawable(result.scores, result.cutoff)
        ax.axhline(result.cutoff, color=GREY, linestyle="--", linewidth=1)
        ax.set(xlabel="Row position", ylabel=result.rule.capitalize())
    elif table.Z.shape[1] == 1:
        x, y = table.Z[:, 0], table.y
        ends = [x.argmin(), x.argmax()]
        ax.plot(x[ends], (y - result.residuals)[ends], color=BLACK, linewidth=1.2)
        ax.set(xlabel=plain(table.names[0]), ylabel=plain(table.response))
    else:
        x, y = table.y - result.residuals, result.residuals
        ax.axhline(0, color=BLACK, linewidth=1)
        ax.set(xlabel=f"Fitted {plain(table.response)}", ylabel="Residual")
    _flagged_points(ax, x, y, result)
    _title(ax, result.method)
    return ax


def plot_mve_lts(result: "OutlierResult", ax: Axes | None = None) -> Axes:
    """Plot the standardised LTS residuals against the robust distances of the regressors.

    Parameters
    ----------
    result : OutlierResult
        The result of ``mveltsplot``.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    References
    ----------
    .. [1] Van Aelst and Rousseeuw (2009), WIREs Computational Statistics 1, 71-82.

    Examples
    --------
    >>> from bayesreduce import datasets, regression
    >>> ax = plot_mve_lts(regression.mveltsplot(*datasets.load("hbk"), random_state=0))
    """
    _require(result, "mveltsplot")
    ax, x, y = axes(ax), _drawable(result.distances, result.distance_cutoff), result.scaled_residuals
    for level in (-result.cutoff, result.cutoff):
        ax.axhline(level, color=GREY, linestyle="--", linewidth=1)
    ax.axvline(result.distance_cutoff, color=GREY, linestyle="--", linewidth=1)
    kinds = [
        ("regular", result.regular, BLUE, "o"),
        ("vertical", result.vertical, ORANGE, "^"),
        ("good leverage", result.good_leverage, GREEN, "s"),
        ("bad leverage", result.bad_leverage, VERMILION, "D"),
    ]
    _points(ax, x, y, kinds)
    _name_rows(ax, x, y, result, np.union1d(result.outliers, result.good_leverage))
    ax.set(xlabel="Robust distance of the regressors", ylabel="LTS residual / scale")
    _title(ax, "Outlier map", legend_rows=2)
    return ax


def plot_bch(result: "OutlierResult", ax: Axes | None = None) -> Axes:
    """Plot each row's proportion of the squared residuals against that of the squared distances.

    Parameters
    ----------
    result : OutlierResult
        The result of ``bch``.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    References
    ----------
    .. [1] Billor, Chatterjee and Hadi (2006), American Journal of Mathematical and Management Sciences 26,
           229-252.

    Examples
    --------
    >>> from bayesreduce import datasets, regression
    >>> ax = plot_bch(regression.bch(*datasets.load("hbk")))
    """
    _require(result, "bch")
    ax = axes(ax)
    _flagged_points(ax, result.distance_shares, result.residual_shares, result)
    ax.set(xlabel="Proportion of the squared robust distances", ylabel="Proportion of the squared residuals")
    _title(ax, "BCH plot")
    return ax


def _label_ticks(axis: Axis, labels: Array, count: int) -> None:
    axis.set_major_locator(MaxNLocator(count, integer=True))
    axis.set_major_formatter(
        FuncFormatter(lambda at, _: plain(labels[int(at)], 14) if 0 <= at < len(labels) else "")
    )
    axis.set_tick_params(labelsize=8, labelrotation=90 * isinstance(axis, XAxis))


def plot_stalactite(result: "OutlierResult", ax: Axes | None = None) -> Axes:
    """Plot which rows have large residuals as the forward search grows. Outliers form long columns.

    More than 500 rows are ranked by score, and up to 100 flagged and 400 other ones are drawn.

    Parameters
    ----------
    result : OutlierResult
        The result of ``atkinson94``.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    References
    ----------
    .. [1] Atkinson (1994), Journal of the American Statistical Association 89, 1329-1339.

    Examples
    --------
    >>> from bayesreduce import datasets, regression
    >>> ax = plot_stalactite(regression.atkinson94(*datasets.load("phones"), random_state=0))
    """
    _require(result, "atkinson94")
    ax, crit = axes(ax), result.cutoff
    rows, labels, which = np.arange(len(result.scores)), result.table.labels, "Row"
    if len(rows) > _MOST_STALACTITE_COLUMNS:
        flagged, others = np.split(rows, [len(result.outliers)])
        ranks = np.r_[
            evenly(flagged, _MOST_FLAGGED_COLUMNS),
            evenly(others, _MOST_STALACTITE_COLUMNS - _MOST_FLAGGED_COLUMNS),
        ]
        which = f"Rank by score (a sample of the {len(flagged):,} flagged rows, then of the others)"
        rows, labels = np.argsort(-result.scores, kind="stable")[ranks], ranks + 1
    levels = np.digitize(result.stalactite[:, rows], [crit - 1, crit])
    across, down = np.arange(len(rows) + 1) - 0.5, np.append(result.sizes, result.sizes[-1] + 1) - 0.5
    ax.pcolormesh(
        across, down, levels, cmap=ListedColormap(["white", SKY, BLACK]), vmin=0, vmax=2, rasterized=True
    )
    best = ax.axhline(result.best_size, color=VERMILION, linewidth=1.2, label="least sigma")
    keys = [
        Patch(color=BLACK, label=f"≥ {crit:g} sigmas"),
        Patch(color=SKY, label=f"≥ {crit - 1:g} sigmas"),
        best,
    ]
    ax.legend(handles=keys, ncols=3, **_ABOVE)
    _label_ticks(ax.xaxis, labels, 30)
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel=which, ylabel="Subset size", ylim=(down[-1], down[0]))
    _title(ax, "Stalactite plot")
    return ax


def plot_data_image(result: "OutlierResult", ax: Axes | None = None) -> Axes:
    """Plot the distances between all rows as grey levels. Outliers appear as dark bands.

    Parameters
    ----------
    result : OutlierResult
        The result of ``dataimage``.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    References
    ----------
    .. [1] Marchette and Solka (2003), Computational Statistics and Data Analysis 43, 541-552.

    Examples
    --------
    >>> from bayesreduce import datasets, regression
    >>> ax = plot_data_image(regression.dataimage(datasets.load("hbk")[0]))
    """
    _require(result, "dataimage")
    ax, order = axes(ax, size=(6.0, 5.0)), result.order
    image = ax.imshow(result.distances[np.ix_(order, order)], cmap="gray_r", vmin=0)
    ax.figure.colorbar(image, ax=ax, label="Distance", shrink=0.8)
    for axis in (ax.xaxis, ax.yaxis):
        _label_ticks(axis, result.table.labels[order], 28)
    ax.set_title("Data image", loc="left")
    return ax
