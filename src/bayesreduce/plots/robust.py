"""Diagnostics of robust fits: which rows are outliers, and what the classical estimates make of them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_new_rows, feature_names
from bayesreduce.core.whitening import fit_whitening
from bayesreduce.plots import style
from bayesreduce.plots.labels import name_points
from bayesreduce.reduction.robust_pca.robpca import ROW_TYPES
from bayesreduce.scatter.factors import chi2_quantile

_LEVEL = 0.975
_MANY_POINTS = 2000
_MOST_IN_LEGEND = 14
_MOST_NAMED = 8


def evenly(rows: Array, most: int) -> Array:
    """At most ``most`` of the rows, evenly spaced from the first to the last."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]


def _points(ax: Axes, x: Array, y: Array, index: int, label: str, colour: str | None = None) -> None:
    if len(x):
        many = len(x) > _MANY_POINTS
        look: dict[str, Any] = {
            "markersize": 2 if many else 4.5,
            "alpha": 0.7,
            "markeredgewidth": 0,
            "rasterized": many,
        }
        ax.plot(x, y, style.marker(index), color=colour or style.colour(index), label=label, **look)


def _flagged_points(ax: Axes, x: Array, y: Array, flagged: Array) -> None:
    _points(ax, x[~flagged], y[~flagged], 0, "Regular")
    _points(ax, x[flagged], y[flagged], 2, f"Outlier ({flagged.sum():,})", style.VERMILION)


def _name_rows(ax: Axes, X: Any, x: Array, y: Array, excess: Array) -> None:
    """Write the index labels, or positions, of the rows most beyond a cut-off (``excess`` over 1)."""
    labels = X.index if hasattr(X, "columns") and hasattr(X, "index") else range(len(x))
    name_points(ax, x, y, labels, np.argsort(-excess)[: min(_MOST_NAMED, (excess > 1).sum())])


def _legend(ax: Axes) -> None:
    for handle in ax.legend(fontsize=9, **style.BESIDE).get_lines():
        handle.set(markersize=5)


def _cutoff_lines(ax: Axes, x: float, y: float) -> None:
    ax.axvline(x, color=style.GREY, linestyle="--", linewidth=1, label="Cut-offs")
    ax.axhline(y, color=style.GREY, linestyle="--", linewidth=1)


def _ellipse(centre: Array, covariance: Array, level: float) -> Array:
    variances, axes = np.linalg.eigh(covariance)
    angles = np.linspace(0, 2 * np.pi, 200)
    radii = np.sqrt(np.maximum(variances, 0) * chi2_quantile(2, level))
    return centre[:, None] + (axes * radii) @ [np.cos(angles), np.sin(angles)]


def plot_tolerance_ellipses(
    scatter: Any, X: Any, columns: tuple[Any, Any] = (0, 1), level: float = _LEVEL, ax: Axes | None = None
) -> Axes:
    """Plot two columns with their classical and robust tolerance ellipses.

    Outliers are flagged on all the columns, so an outlier may lie inside the ellipse.

    Parameters
    ----------
    scatter : estimator
        A fitted scatter estimator, such as `MCD`.
    X : array-like of shape (n_samples, n_features)
        The samples, one in each row.
    columns : pair of str or int, default=(0, 1)
        The names or positions of the two columns.
    level : float, default=0.975
        The proportion of the samples that each ellipse should hold.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    Examples
    --------
    >>> from bayesreduce import MCD, datasets
    >>> X, _ = datasets.load("hbk")
    >>> plot_tolerance_ellipses(MCD(random_state=0).fit(X), X).get_xlabel()
    'x0'
    """
    rows, names = check_new_rows(scatter, X), feature_names(scatter)
    pair = [names.index(str(column)) if str(column) in names else column for column in columns]
    if len(set(pair)) != 2 or not all(column in range(len(names)) for column in pair):
        raise ValueError(f"columns must name two of the {len(names)} fitted columns; got {columns!r}.")
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1; got {level!r}.")
    ax, (x, y) = style.axes(ax), rows[:, pair].T
    excess = scatter.mahalanobis(rows) / scatter.cutoff_
    _flagged_points(ax, x, y, excess > 1)
    classical = _ellipse(rows[:, pair].mean(axis=0), np.cov(x, y), level)
    robust = _ellipse(scatter.location_[pair], scatter.covariance_[np.ix_(pair, pair)], level)
    ax.plot(*classical, color=style.GREY, linestyle="--", label="Classical")
    ax.plot(*robust, color=style.BLACK, label=type(scatter).__name__)
    ax.set(xlabel=style.plain(names[pair[0]]), ylabel=style.plain(names[pair[1]]))
    ax.set_title(f"{100 * level:g}% tolerance ellipses")
    _name_rows(ax, X, x, y, excess)
    _legend(ax)
    return ax


def plot_distance_distance(scatter: Any, X: Any, ax: Axes | None = None) -> Axes:
    """Plot the robust Mahalanobis distances against the classical ones.

    Outliers that mask each other lie at the upper left. Samples outside the subspace of an exact fit are
    drawn above all the others. With fewer than two samples per feature, the classical covariance is shrunk by
    Ledoit and Wolf's rule.

    Parameters
    ----------
    scatter : estimator
        A fitted scatter estimator, such as `MCD`.
    X : array-like of shape (n_samples, n_features)
        The samples, one in each row.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    Examples
    --------
    >>> from bayesreduce import MCD, datasets
    >>> X, _ = datasets.load("hbk")
    >>> plot_distance_distance(MCD(random_state=0).fit(X), X).get_ylabel()
    'Robust distance (MCD)'
    """
    rows = check_new_rows(scatter, X)
    span = fit_whitening(rows, np.ones(len(rows)), 0.0 if len(rows) >= 2 * rows.shape[1] else None)
    classical = np.linalg.norm(span.whiten(rows), axis=1) * np.sqrt(1 - 1 / len(rows))
    robust, cutoff = np.sqrt(scatter.mahalanobis(rows)), np.sqrt(scatter.cutoff_)
    ax, off_flat = style.axes(ax), np.isinf(robust)
    robust[off_flat] = 1.3 * robust[~off_flat].max(initial=cutoff)
    _flagged_points(ax, classical[~off_flat], robust[~off_flat], robust[~off_flat] > cutoff)
    _points(ax, classical[off_flat], robust[off_flat], 6, f"Off the exact fit ({off_flat.sum():,})")
    _cutoff_lines(ax, np.sqrt(chi2_quantile(span.rank, _LEVEL)), cutoff)
    ax.axline((0, 0), slope=1, color=style.GREY, linewidth=0.6, label="Equal")
    ax.set(xlabel="Classical distance", ylabel=f"Robust distance ({type(scatter).__name__})")
    _name_rows(ax, X, classical, robust, robust / cutoff)
    _legend(ax)
    return ax


def plot_class_distances(model: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Plot each sample's distance to its own class against that to the nearest other class.

    Both scales are logarithmic. A sample below the diagonal is nearer to another class, and one at the upper
    right is far from every class. Samples beyond three times the median distance of their class are named.
    Above 2,000 samples, the classes are subsampled alike, so that none hides another.

    Parameters
    ----------
    model : MRCDFisher or QuadraticBayes
        The fitted classifier.
    X : array-like of shape (n_samples, n_features)
        The samples, one in each row.
    y : array-like of shape (n_samples,)
        The class label of each sample.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    Examples
    --------
    >>> from bayesreduce import MRCDFisher, datasets
    >>> X, y = datasets.load("iris")
    >>> plot_class_distances(MRCDFisher().fit(X, y), X, y).get_xlabel()
    'Distance to own class'
    """
    if not (hasattr(model, "mahalanobis") and hasattr(model, "predict_proba")):
        raise ValueError(
            f"{type(model).__name__} has no distances to classes; use MRCDFisher or QuadraticBayes."
        )
    distances = np.sqrt(np.maximum(model.mahalanobis(X), 1e-4))
    member = np.asarray(y, dtype=object).reshape(-1, 1) == model.classes_.astype(object)
    if len(member) != len(distances) or not member.any(axis=1).all():
        raise ValueError(
            "y needs one label for each row of X, from the classes that the model was fitted to."
        )
    own, other = distances[member], np.where(member, np.inf, distances).min(axis=1)
    ax, excess = style.axes(ax), np.empty(len(own))
    per_class = max(_MANY_POINTS // len(model.classes_), 50)
    for code in np.flatnonzero(member.any(axis=0)).tolist():
        rows = member[:, code]
        excess[rows] = own[rows] / (3 * np.median(own[rows]))
        drawn = np.flatnonzero(rows)
        if len(own) > _MANY_POINTS:
            ranked = drawn[np.argsort(-own[drawn], kind="stable")]
            drawn = np.union1d(
                evenly(ranked, per_class), ranked[: min(_MOST_NAMED, (excess[rows] > 1).sum())]
            )
            ax.set_title(f"Up to {per_class:,} rows of each class, and the farthest", loc="left")
        _points(ax, own[drawn], other[drawn], code, style.plain(model.classes_[code], 24))
    ax.set(xscale="log", yscale="log", xlabel="Distance to own class", ylabel="Distance to the nearest other")
    for axis, values in ((ax.xaxis, own), (ax.yaxis, other)):
        span = values.max() / values.min()
        if span < 1e3:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if span > 5 else (1, 1.5, 2, 3, 4, 6, 8)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())
    ax.axline((other.min(),) * 2, (1.01 * other.min(),) * 2, color=style.GREY, linewidth=0.8)
    _name_rows(ax, X, own, other, excess)
    if len(model.classes_) <= _MOST_IN_LEGEND:
        _legend(ax)
    return ax


def plot_outlier_map(model: Any, X: Any, ax: Axes | None = None) -> Axes:
    """Plot the outlier map of a robust PCA: orthogonal distances against score distances.

    Parameters
    ----------
    model : ROBPCA
        The fitted model.
    X : array-like of shape (n_samples, n_features)
        The samples, one in each row.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    References
    ----------
    .. [1] Hubert, Rousseeuw and Vanden Branden (2005), Technometrics 47, 64-79.

    Examples
    --------
    >>> from bayesreduce import ROBPCA, datasets
    >>> X, _ = datasets.load("octane")
    >>> plot_outlier_map(ROBPCA(2, random_state=0).fit(X), X).get_ylabel()
    'Orthogonal distance'
    """
    within, off = model.score_distances(X), model.orthogonal_distances(X)
    ax, types = style.axes(ax), model.row_types(X)
    for index, colour in enumerate((style.BLUE, style.GREEN, style.ORANGE, style.VERMILION)):
        rows = types == ROW_TYPES[index]
        _points(
            ax, within[rows], off[rows], index, f"{ROW_TYPES[index].capitalize()} ({rows.sum():,})", colour
        )
    _cutoff_lines(ax, model.score_cutoff_, model.orthogonal_cutoff_)
    ax.set(xlabel=f"Score distance ({model.n_components_} components)", ylabel="Orthogonal distance")
    _name_rows(
        ax, X, within, off, np.maximum(within / model.score_cutoff_, off / (model.orthogonal_cutoff_ or 1))
    )
    _legend(ax)
    return ax
