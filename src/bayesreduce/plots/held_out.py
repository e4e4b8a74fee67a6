"""Each row on the axes of a model that never saw it."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse
from matplotlib.transforms import Bbox

from bayesreduce.core.label_kinds import looks_continuous
from bayesreduce.core.types import Array
from bayesreduce.core.words import counted
from bayesreduce.plots import points, style

_ELLIPSE_RADIUS = np.sqrt(-2 * np.log(0.05))  # holds 95% of a normal class, in standard deviations
_FEWEST_IN_ELLIPSE, _MOST_ELLIPSES = 4, 20
_GOLDEN = (np.sqrt(5) - 1) / 2  # its multiples spread most evenly, so that neighbours get unlike heights


def plot_held_out(
    result: Any,
    *,
    axes: int | tuple[int, ...] = (0, 1),
    colour_by: Any = None,
    ellipses: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Plot each sample where it was projected when cross-validation held it out.

    Of a large table, about 4,000 samples are drawn, and rare classes are subsampled least.

    Parameters
    ----------
    result : object
        The result of `cross_validated_error` or `evaluate`. A regressor's rows are coloured by the response.
    axes : int or pair of int, default=(0, 1)
        On two axes, each class gets the ellipse that would hold 95% of it if it were normal. On one, which is
        all that some models have, each class gets a strip, with a box around its middle half; a number
        is drawn against the axis.
    colour_by : array or Series, default=None
        Something else to colour the rows by, such as their batch.
    ellipses : bool, default=True
        Whether to draw the ellipses or boxes.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.

    Examples
    --------
    >>> from bayesreduce import BPF, cross_validated_error, datasets
    >>> result = cross_validated_error(BPF("lda", n_components=2), *datasets.load("wine"))
    >>> sum(len(drawn.get_offsets()) for drawn in plot_held_out(result).collections)
    178
    """
    return draw_held_out(result, axes, colour_by, ellipses, ax)[0]


def draw_held_out(
    result: Any, axes: int | tuple[int, ...], colour_by: Any, ellipses: bool, ax: Axes | None
) -> tuple[Axes, Array, Array]:
    """`plot_held_out`, which also returns the rows that it drew, and where."""
    shown = _shown_axes(result, axes)
    rows = np.flatnonzero(np.isfinite(result.scores[:, shown]).all(axis=1))
    if not hasattr(result, "classes"):
        return _draw_numbers(result, shown, rows, colour_by, ax)
    Z, codes = result.scores[rows][:, shown], pd.Index(result.classes).get_indexer(result.labels[rows])
    hues, hue_names = (codes, result.classes) if colour_by is None else _hues(colour_by, rows, result)
    drawn, remarks = points.thinned(codes), []
    frame = [points.view(values, codes[drawn]) for values in Z[drawn].T]
    places = points.into_frame(Z, frame)

    if len(shown) == 2:
        ax = style.axes(ax, (7.2, 5.2))
        ax.set(xlim=frame[0], ylim=frame[1], ylabel=_axis_name(result, shown[1]))
        if ellipses and len(result.classes) <= _MOST_ELLIPSES:
            inside = (places == Z).all(axis=1)
            _ellipses(ax, Z[inside], codes[inside], None if colour_by is None else result.classes)
            _make_room(ax, is_edge=(places != Z)[drawn].any(axis=0))
            remarks.append("95% ellipses of the classes")
        if colour_by is None:
            points.name_classes(ax, Z, result.classes, codes)
    else:
        named = points.largest(codes)
        ax = style.axes(ax, (7.2, strips_height(len(named))))
        drawn = drawn[np.isin(codes[drawn], named)]
        places = np.column_stack([places, _heights(Z[:, 0], codes, named, drawn)])
        ax.set(xlim=frame[0], ylim=(len(named) - 0.5, -0.5))
        ax.set_yticks(range(len(named)), [style.plain(label, 24) for label in result.classes[named]])
        if ellipses:
            _boxes(ax, [Z[codes == code, 0] for code in named])
            remarks.append("boxes: each class's median and middle half")

    points.scatter(ax, places[drawn], hues[drawn])
    if colour_by is not None:
        _name_hues(ax, hues, hue_names, getattr(colour_by, "name", None))
    remarks += points.remarks(Z, frame, drawn)
    ax.set_xlabel(_axis_name(result, shown[0]))
    style.caption(ax, counted(len(rows), "held-out row") + style.chance(result), remarks)
    return ax, rows[drawn], places[drawn]


def _draw_numbers(
    result: Any, shown: list[int], rows: Array, colour_by: Any, ax: Axes | None
) -> tuple[Axes, Array, Array]:
    values, names = result.labels[rows], [*(_axis_name(result, axis) for axis in shown), "Measured"]
    plane, codes = np.c_[result.scores[rows][:, shown], values][:, :2], points.slices(values)
    drawn = points.thinned(codes)
    frame = [points.view(each, codes[drawn]) for each in plane[drawn].T]
    ax, places = style.axes(ax, (7.2, 5.2)), points.into_frame(plane[drawn], frame)
    ax.set(xlim=frame[0], ylim=frame[1], xlabel=names[0], ylabel=names[1])
    if colour_by is None:
        points.shaded(ax, places, values[drawn], "Measured")
    else:
        hues, hue_names = _hues(colour_by, rows, result)
        title = getattr(colour_by, "name", None)
        if looks_continuous(hue_names[hues]):
            points.shaded(ax, places, hue_names[hues[drawn]], "" if title is None else title)
        else:
            points.scatter(ax, places, hues[drawn])
            _name_hues(ax, hues, hue_names, title)
    title = counted(len(rows), "held-out row") + style.chance(result)
    style.caption(ax, title, points.remarks(plane, frame, drawn, of_classes=False))
    return ax, rows[drawn], places


def _name_hues(ax: Axes, hues: Array, names: Array, title: Any) -> None:
    named, handles = points.largest(hues), points.symbols(len(names))
    points.legend(ax, [handles[hue] for hue in named], names[named], title)


def strips_height(n_classes: int) -> float:
    """Inches that suit a picture of one axis."""
    return 1.3 + max(min(0.9 * n_classes, 4.0), 0.22 * min(n_classes, points.MOST_NAMED))


def _shown_axes(result: Any, axes: int | tuple[int, ...]) -> list[int]:
    if result.scores is None:
        raise ValueError(
            "The model has no axes to draw: it has no transform. Try plot_roc or plot_predicted."
        )
    shown, n_axes = np.atleast_1d(axes).tolist(), result.scores.shape[1]
    if n_axes == 1 and shown == [0, 1]:
        return [0]
    if len(set(shown)) != len(shown) or len(shown) not in (1, 2) or not set(shown) <= set(range(n_axes)):
        raise ValueError(f"axes must be one or two different axes from 0 to {n_axes - 1}; got {axes}.")
    return shown


def _hues(colour_by: Any, rows: Array, result: Any) -> tuple[Array, Array]:
    if np.shape(colour_by) != result.labels.shape:
        raise ValueError(f"colour_by needs one value for each of the {len(result.labels)} rows.")
    return pd.factorize(np.asarray(colour_by)[rows], sort=True, use_na_sentinel=False)


def _axis_name(result: Any, axis: int) -> str:
    if not result.beats_chance:  # importances would be noise
        return f"Axis {axis + 1}"
    what = "class information" if hasattr(result, "classes") else "information"
    return f"Axis {axis + 1} ({result.axis_importances[axis]:.0%} of the {what})"


def _ellipses(ax: Axes, plane: Array, codes: Array, names: Array | None) -> None:
    """In the classes' colours; or, if the colours mean something else, in grey and with ``names``."""
    for code in np.flatnonzero(np.bincount(codes) >= _FEWEST_IN_ELLIPSE).tolist():
        own = plane[codes == code]
        variances, directions = np.linalg.eigh(np.cov(own.T))
        sizes = 2 * _ELLIPSE_RADIUS * np.sqrt(np.maximum(variances, 0))
        angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
        colour = style.colour(code) if names is None else style.GREY
        ax.add_patch(Ellipse(own.mean(axis=0), *sizes, angle=angle, fc=(colour, 0.07), ec=colour, lw=1))
        if names is not None:
            points.tag(ax, own.mean(axis=0), names[code])


def _make_room(ax: Axes, is_edge: Array) -> None:
    """Widen the frame to the ellipses, but not along an axis on whose edge distant rows are drawn."""
    outlines = [patch.get_path().get_extents(patch.get_patch_transform()) for patch in ax.patches]
    room = Bbox.union([ax.viewLim, *(outline.expanded(1.04, 1.04) for outline in outlines)])
    if not is_edge[0]:
        ax.set_xlim(room.intervalx)
    if not is_edge[1]:
        ax.set_ylim(room.intervaly)


def _heights(values: Array, codes: Array, named: Array, drawn: Array) -> Array:
    """Each drawn row's height: its class's strip, and a place in it away from its neighbours'."""
    heights = np.zeros(len(values))
    for level, code in enumerate(named):
        own = drawn[codes[drawn] == code]
        turns = np.arange(len(own)) * _GOLDEN + 0.5
        heights[own[np.argsort(values[own])]] = level + 0.7 * (turns % 1 - 0.5)
    return heights


def _boxes(ax: Axes, samples: list[Array]) -> None:
    line: dict[str, Any] = {"color": "0.15", "zorder": 3}
    for level, values in enumerate(samples):
        low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
        ax.plot([low, high, high, low, low], level + 0.41 * np.array([-1, -1, 1, 1, -1]), lw=1, **line)
        ax.plot([median, median], [level - 0.41, level + 0.41], lw=2, **line)
