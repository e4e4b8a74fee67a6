"""The reduced space: rows on two axes with the decision regions, and class densities along one axis."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from scipy.spatial import KDTree
from sklearn.pipeline import Pipeline

from bayesreduce.core.label_kinds import looks_continuous
from bayesreduce.core.routing import predicts_numbers
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_same_index, encode_labels
from bayesreduce.plots import points, style

_GRID = 200
_MOST_REMEMBERED = 900  # a model that remembers more rows may have left some out


def _coordinates(model: Any, X: Any, y: Any, wanted: tuple[int, ...]) -> Array:
    while isinstance(model, Pipeline) and not hasattr(model, "transform") and len(model) > 1:
        model = model[:-1]
    check_same_index(X, y=y)
    Z = np.asarray(model.transform(X), dtype=np.float64)
    if len(y) != len(Z):
        raise ValueError(f"X has {len(Z)} rows, but y has {len(y)} labels.")
    if Z.shape[1] > 1 and not all(0 <= axis < Z.shape[1] for axis in wanted):
        raise ValueError(f"The model has axes 0 to {Z.shape[1] - 1}; got {wanted}.")
    return Z


def _training_rows(model: Any, Z: Array, declared: Any) -> Array | None:
    """Which of the projected rows the model was fitted to; None if it cannot tell.

    A `BPF` remembers its training rows on the axes, or a sample of them. Any linear reducer centres them
    exactly, while the mean of new rows misses 0 by about a standard error.
    """
    if declared is not None:
        if np.shape(declared) not in ((), (len(Z),)):
            raise ValueError(f"training must be True, False, or one of them for each of the {len(Z)} rows.")
        return np.broadcast_to(np.asarray(declared, bool), len(Z))
    if (np.abs(Z.mean(axis=0)) <= 1e-7 * Z.std(axis=0)).all():
        return np.ones(len(Z), bool)
    last = model[-1] if isinstance(model, Pipeline) else model
    for part in (last, getattr(last, "classifier_", None)):
        memory = getattr(part, "neighbour_distance_", None)
        if memory is not None and memory.rows.shape[1] == Z.shape[1]:
            standard = (Z - memory.origin) / memory.scale
            distances, found = KDTree(memory.rows).query(standard, p=np.inf, distance_upper_bound=1e-6)
            is_known = np.isfinite(distances)
            # A few new rows equal training rows by chance, in a table of coarse values.
            if 2 * len(np.unique(found[is_known])) > min(len(Z), len(np.unique(memory.rows, axis=0))):
                return is_known | (len(memory.rows) > _MOST_REMEMBERED)
            if not is_known.any():
                return is_known
    return None


def _say_training(
    ax: Axes, is_training: Array | None, remarks: list[str], mark: str = "", look: str = "separated"
) -> None:
    if is_training is None:
        style.caption(ax, "", [f"any rows that shaped the axes look too well {look}", *remarks])
    elif is_training.any():
        title = "Training rows" if is_training.all() else f"With {is_training.sum():,} training rows{mark}"
        style.caption(ax, f"{title}: they look better {look} than new rows will", remarks)
    else:
        style.caption(ax, "", remarks)


def _decide(model: Any, Z: Array, classes: Array, codes: Array, shown: list[int], grid: Array) -> Array:
    """Class numbers at points of the shown axes, from the model's own classifier if it has no other axes."""
    if Z.shape[1] == len(shown):
        labels = model.classifier_.predict(grid[:, np.argsort(shown)])
        number_of = {label: code for code, label in enumerate(classes.tolist())}
        return np.array([number_of.get(label, -1) for label in labels.tolist()])

    from bayesreduce.classify import KernelBayes

    rows = points.thinned(codes)
    return KernelBayes(priors=np.bincount(codes)).fit(Z[rows][:, shown], codes[rows]).predict(grid)


def _tints(regions: Array, n_classes: int) -> Array:
    """Pale colours for class numbers; -1, a class that is not among the rows, is white."""
    colours = np.array([*(to_rgb(style.colour(code)) for code in range(n_classes)), (1.0, 1.0, 1.0)])
    return (1 - 0.16 * (1 - colours))[regions]


def plot_projection(
    model: Any,
    X: Any,
    y: Any,
    *,
    axes: tuple[int, int] = (0, 1),
    regions: bool = True,
    training: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the samples on two axes of a model, or the class densities if it has only one axis.

    Of a large table, about 4,000 samples are drawn, and rare classes are subsampled least. Training samples
    look better separated than new ones would, and the figure says so; `plot_held_out` shows held-out samples.

    Parameters
    ----------
    model : estimator
        A fitted reducer, `BPF` or `BPFRegressor`.
    X : array-like of shape (n_samples, n_features)
        The samples, one in each row.
    y : array-like of shape (n_samples,)
        The class label of each sample, or its response, which colours it. On one axis, the response is drawn
        against that axis.
    axes : pair of int, default=(0, 1)
        The two axes to draw, counted from 0.
    regions : bool, default=True
        Whether to shade the decision regions of a `BPF`. If it has more than two axes, the regions are those
        of a kernel classifier on the two that are drawn. A `BPFRegressor` of one or two axes shows its
        prediction instead.
    training : bool or array-like of bool, default=None
        Whether the model was fitted to these samples, for all of them or for each. By default the plot
        recognises the training samples of a `BPF` and the whole training table of a reducer; otherwise it can
        only warn.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    Examples
    --------
    >>> from bayesreduce import LDA, datasets
    >>> X, y = datasets.load("iris")
    >>> plot_projection(LDA().fit(X, y), X, y).get_xlabel()
    'Axis 1'
    """
    Z = _coordinates(model, X, y, axes)
    if Z.shape[1] > 1 and axes[0] == axes[1]:
        raise ValueError(f"axes must be two different axes; got {axes}.")
    if predicts_numbers(model) or (not hasattr(model, "classifier_") and looks_continuous(y)):
        return _draw_numbers(model, Z, y, list(axes), regions, _training_rows(model, Z, training), ax)
    if Z.shape[1] == 1:
        return plot_densities(model, X, y, regions=regions, training=training, ax=ax)
    classes, codes = encode_labels(np.asarray(y))
    ax = style.axes(ax, (7.2, 5.2))
    plane = Z[:, list(axes)]
    drawn = points.thinned(codes)
    across, up = frame = [points.view(values, codes[drawn]) for values in plane[drawn].T]
    remarks = []

    if regions and hasattr(model, "classifier_"):
        grid = np.stack(np.meshgrid(np.linspace(*across, _GRID), np.linspace(*up, _GRID)), axis=-1)
        decided = _decide(model, Z, classes, codes, list(axes), grid.reshape(-1, 2)).reshape(_GRID, _GRID)
        tints = _tints(decided, len(classes))
        tints[1:][decided[1:] != decided[:-1]] = tints[:, 1:][decided[:, 1:] != decided[:, :-1]] = 1
        ax.imshow(tints, extent=(*across, *up), origin="lower", aspect="auto", interpolation="bicubic")
        if Z.shape[1] > 2:
            remarks.append(f"regions from these 2 of {Z.shape[1]} axes alone")

    is_training = _training_rows(model, Z, training)
    is_hollow = is_training[drawn] if is_training is not None and len(set(is_training)) > 1 else None
    points.scatter(ax, points.into_frame(plane[drawn], frame), codes[drawn], is_hollow)
    ax.set(xlim=across, ylim=up, xlabel=f"Axis {axes[0] + 1}", ylabel=f"Axis {axes[1] + 1}")
    points.name_classes(ax, plane, classes, codes)
    _say_training(ax, is_training, remarks + points.remarks(plane, frame, drawn), " (hollow)")
    return ax


def _draw_numbers(
    model: Any, Z: Array, y: Any, axes: list[int], regions: bool, is_training: Array | None, ax: Axes | None
) -> Axes:
    """`plot_projection` for a response."""
    values, name = np.asarray(y, np.float64).ravel(), getattr(y, "name", None) or "Response"
    is_flat, codes = Z.shape[1] == 1, points.slices(values)
    plane, drawn = np.c_[Z, values] if is_flat else Z[:, axes], points.thinned(codes)
    across, up = frame = [points.view(each, codes[drawn]) for each in plane[drawn].T]
    is_hollow = is_training[drawn] if is_training is not None and len(set(is_training)) > 1 else None
    ax, remarks = style.axes(ax, (7.2, 5.2)), points.remarks(plane, frame, drawn, of_classes=False)
    norm = points.shaded(ax, points.into_frame(plane[drawn], frame), values[drawn], name, is_hollow)
    if regions and hasattr(model, "regressor_") and Z.shape[1] <= 2:
        line = np.linspace(*across, _GRID // 2)
        if is_flat:
            ax.plot(line, model.regressor_.predict(line[:, None]), color=style.VERMILION, zorder=3)
        else:
            grid = np.stack(np.meshgrid(line, np.linspace(*up, len(line))), axis=-1).reshape(-1, 2)
            surface = model.regressor_.predict(grid[:, np.argsort(axes)]).reshape(len(line), -1)
            ax.imshow(
                surface, style.SHADES, norm, alpha=0.25, extent=(*across, *up), origin="lower", aspect="auto"
            )
        remarks.append(f"{'line' if is_flat else 'background'}: the model's prediction")
    names = ["Axis 1", style.plain(name)] if is_flat else [f"Axis {axis + 1}" for axis in axes]
    ax.set(xlim=across, ylim=up, xlabel=names[0], ylabel=names[1])
    _say_training(ax, is_training, remarks, " (hollow)", "fitted")
    return ax


def _name_regions(ax: Axes, grid: Array, decided: Array, classes: Array) -> None:
    """Along the top, the class of each stretch of the axis that is wide enough for its name."""
    for run in np.split(np.arange(len(grid)), np.flatnonzero(np.diff(decided)) + 1):
        name = style.plain(classes[decided[run[0]]], 16)
        if decided[run[0]] >= 0 and len(run) >= len(name) * len(grid) / 70:
            ax.text(grid[run].mean(), 1, name, transform=ax.get_xaxis_transform(), ha="center", va="top")


def _density(values: Array, grid: Array) -> Array:
    """A kernel density on an even grid, with Silverman's bandwidth; values may lie outside the grid."""
    from KDEpy import FFTKDE

    inside = values[(values > grid[0]) & (values < grid[-1])]
    spread = min(values.std(), np.subtract(*np.quantile(values, [0.75, 0.25])) / 1.349) or values.std()
    # In units of the grid's step, as KDEpy's tolerances are absolute.
    step = grid[1] - grid[0]
    bandwidth = max(0.9 * spread * len(values) ** -0.2 / step, 2.0)
    curve = FFTKDE(bw=bandwidth).fit((inside - grid[0]) / step).evaluate(np.arange(len(grid), dtype=float))
    return curve * len(inside) / len(values) / step


def plot_densities(
    model: Any,
    X: Any,
    y: Any,
    *,
    axis: int = 0,
    regions: bool = True,
    training: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the density of each class along one axis.

    The densities are overlaid, or drawn one above another if there are more than seven classes.

    Parameters
    ----------
    model : estimator
        A fitted reducer or `BPF`.
    X : array-like of shape (n_samples, n_features)
        The samples, one in each row.
    y : array-like of shape (n_samples,)
        The class label of each sample.
    axis : int, default=0
        The axis to draw, counted from 0.
    regions : bool, default=True
        Whether to shade the decision regions, if the model is a `BPF` with only this axis.
    training : bool or array-like of bool, default=None
        Whether the model was fitted to these samples, for all of them or for each. By default the plot
        recognises the training samples of a `BPF` and the whole training table of a reducer; otherwise it can
        only warn.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    Examples
    --------
    >>> from bayesreduce import LDA, datasets
    >>> X, y = datasets.load("iris")
    >>> len(plot_densities(LDA().fit(X, y), X, y, axis=1).lines)
    3
    """
    Z, (classes, codes) = _coordinates(model, X, y, (axis,)), encode_labels(np.asarray(y))
    if Z.shape[1] == 1 and axis:
        raise ValueError(f"The model has only axis 0; got {axis}.")
    is_stacked = len(classes) > points.MOST_IN_LEGEND
    shown = points.largest(codes)
    ax = style.axes(ax, (7.2, 1.2 + 0.2 * max(len(shown), 12)))
    values = Z[:, axis]
    low, high = points.view(values, codes)
    grid = np.linspace(low - 0.05 * (high - low), high + 0.05 * (high - low), 512)
    if is_stacked:
        shown = shown[np.argsort([np.median(values[codes == code]) for code in shown])]

    handles = []
    for level, code in enumerate(shown):
        curve, base = _density(values[codes == code], grid), level if is_stacked else 0
        curve = base + (1.3 * curve / curve.max() if is_stacked else curve)
        ax.fill_between(grid, base, curve, color=style.colour(code), alpha=0.3, linewidth=0)
        symbol = "" if is_stacked else style.marker(code)
        handles += ax.plot(grid, curve, color=style.colour(code), marker=symbol, markevery=[curve.argmax()])
    if is_stacked:
        ax.set_yticks(range(len(shown)), [style.plain(label, 24) for label in classes[shown]])
    else:
        ax.set_ylabel("Density within the class")
        points.legend(ax, handles, classes)
    top = ax.get_ylim()[1] + 0.6 * is_stacked
    if regions and Z.shape[1] == 1 and hasattr(model, "classifier_"):
        decided = _decide(model, Z, classes, codes, [0], grid[:, None])
        tints = _tints(decided, len(classes))
        if is_stacked:
            _name_regions(ax, grid, decided, classes)
        ax.imshow(tints[None], extent=(grid[0], grid[-1], 0, top), aspect="auto", interpolation="nearest")
    ax.set(xlim=(grid[0], grid[-1]), ylim=(0, top), xlabel=f"Axis {axis + 1}")
    remarks = [f"the {len(shown)} largest of {len(classes)} classes"] * (len(shown) < len(classes))
    _say_training(ax, _training_rows(model, Z, training), remarks)
    return ax
