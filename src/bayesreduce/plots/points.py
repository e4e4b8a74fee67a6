"""Rows drawn as points: the frame, the thinning, and the names of their classes."""

from typing import Any

import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D

from bayesreduce.core.splits import stratified_subsample
from bayesreduce.core.target import Numbers
from bayesreduce.core.types import Array
from bayesreduce.plots import style

MOST_POINTS = 4000  # more would only hide each other
MOST_IN_LEGEND = len(style.PALETTE)  # more classes are named where they lie
MOST_NAMED = 60
_SHIFTS = (0, 0.5, -0.5, 1, -1, 1.5, -1.5, 2, -2)
_ENLARGED = {"s": 0.8, "^": 1.3, "D": 0.8, "v": 1.3, "P": 1.5, "X": 1.4, "*": 2.0}  # to about equal ink
_HALO = [patheffects.withStroke(linewidth=3, foreground="white")]


def view(values: Array, codes: Array) -> tuple[float, float]:
    """A range that holds all rows but the very distant ones, and the middle of every class."""
    low, high = np.quantile(values, [0.02, 0.98], method="nearest")
    middles = [np.median(values[codes == code]) for code in np.unique(codes)]
    low, high = min(low, *middles), max(high, *middles)
    low, high = max(values.min(), 2 * low - high), min(values.max(), 2 * high - low)
    margin = 0.05 * (high - low) or 1.0
    return low - margin, high + margin


def thinned(codes: Array) -> Array:
    """The rows to draw, in random order. Rare classes are thinned least."""
    rng = np.random.default_rng(0)
    return rng.permutation(stratified_subsample(codes, MOST_POINTS, rng))


def largest(codes: Array) -> Array:
    """The classes that there is room to name, in their own order."""
    counts = np.bincount(codes)
    return np.sort(np.argsort(-counts, kind="stable")[: min(MOST_NAMED, np.count_nonzero(counts))])


def slices(values: Array) -> Array:
    """What stands in for the classes when the rows of a number are framed and thinned."""
    return Numbers.of(values).strata


def _size(n_points: int) -> float:
    return float(np.clip(900 / np.sqrt(n_points) - 7, 7, 28))


def shaded(ax: Axes, points: Array, values: Array, name: Any, is_hollow: Array | None = None) -> Normalize:
    """Points coloured by a number, with its colour bar. A few extreme values do not use up the colours."""
    low, high = np.nanquantile(values, [0.02, 0.98], method="nearest")
    norm = Normalize(*((low, high) if low < high else (np.nanmin(values), np.nanmax(values))))
    scale = ScalarMappable(norm, colormaps[style.SHADES].with_extremes(bad=style.GREY))
    colours, is_crowded = scale.to_rgba(values), len(points) > 600
    ax.scatter(
        points[:, 0],
        points[:, 1],
        s=_size(len(points)),
        facecolors=colours if is_hollow is None else np.where(is_hollow[:, None], 1.0, colours),
        edgecolors=colours * [0.8, 0.8, 0.8, 1],
        linewidths=0.3 if is_hollow is None else 0.7,
        rasterized=is_crowded,
        clip_on=False,
        zorder=2.1,
    )
    beyond = int(np.nanmin(values) < norm.vmin) + 2 * int(np.nanmax(values) > norm.vmax)
    ax.figure.colorbar(
        scale, ax=ax, label=style.plain(name), extend=["neither", "min", "max", "both"][beyond]
    )
    return norm


def scatter(ax: Axes, points: Array, codes: Array, is_hollow: Array | None = None) -> None:
    """Drawn in several rounds when crowded, so that no class lies wholly on top of another."""
    is_crowded, counts = len(points) > 600, np.bincount(codes)
    size = _size(len(points))
    for rows in np.array_split(np.arange(len(points)), 4 if is_crowded and codes.max() < 10 else 1):
        for code in np.unique(codes[rows]):
            own, colour = rows[codes[rows] == code], style.colour(code)
            is_rare = 5 * counts[code] < counts.max()
            paint: dict[str, Any] = {"color": colour, "linewidths": 0}
            if is_hollow is not None:
                faces = np.where(is_hollow[own], "white", colour)
                paint = {"facecolors": faces, "edgecolors": colour, "linewidths": 0.7}
            ax.scatter(
                points[own, 0],
                points[own, 1],
                s=size * _ENLARGED.get(style.marker(code), 1),
                marker=style.marker(code),
                alpha=0.6 if is_crowded and not is_rare else 0.85,
                zorder=2.2 if is_rare else 2.1,
                rasterized=is_crowded,
                clip_on=False,
                **paint,
            )


def into_frame(points: Array, frame: list[tuple[float, float]]) -> Array:
    """The points, with those beyond the frame moved to its edge."""
    return np.clip(points, *np.transpose(frame))


def remarks(
    points: Array, frame: list[tuple[float, float]], drawn: Array, of_classes: bool = True
) -> list[str]:
    """What a figure must say if it leaves out rows, or moves them."""
    beyond = int((into_frame(points, frame) != points)[drawn].any(axis=1).sum())
    thinning = f"{len(drawn):,} of {len(points):,} drawn" + ", rare classes thinned least" * of_classes
    said = [thinning] * (len(drawn) < len(points))
    return said + [f"{beyond:,} beyond the frame, drawn on its edge"] * bool(beyond)


def symbols(n_classes: int) -> list[Line2D]:
    """Each class's symbol, for a legend."""
    return [Line2D([], [], color=style.colour(k), marker=style.marker(k), ls="") for k in range(n_classes)]


def legend(ax: Axes, handles: list[Any], classes: Any, title: str | None = None) -> None:
    """A legend beside the axes, in columns and small type if it is long."""
    is_long = len(handles) > 2 * MOST_IN_LEGEND
    ax.legend(
        handles,
        [style.plain(label, 22 if is_long else 28) for label in classes],
        title=None if title is None else style.plain(title, 24),
        alignment="left",
        ncols=1 + len(handles) // 31,
        fontsize="x-small" if is_long else None,
        **style.BESIDE,
    )


def name_classes(ax: Axes, plane: Array, classes: Array, codes: Array) -> None:
    """A legend for a few classes. More are tagged where they lie: by name if it is short, else by number."""
    handles = symbols(len(classes))
    if len(classes) <= MOST_IN_LEGEND:
        legend(ax, handles, classes)
        return
    tags, named = [str(label) for label in classes], largest(codes)
    if max(map(len, tags)) > 3:
        tags = [str(code + 1) for code in range(len(classes))]
        legend(ax, [handles[code] for code in named], [f"{tags[code]} {classes[code]}" for code in named])

    letter = np.array([np.ptp(ax.get_xlim()) / 50, np.ptp(ax.get_ylim()) / 30])
    placed = np.empty((0, 2))
    for code in named:  # to the class's middle, or to the nearest free line above or below it
        spots = np.median(plane[codes == code], axis=0) / letter + np.outer(_SHIFTS, [0, 1])
        is_free = (np.abs(spots[:, None] - placed) >= [len(tags[code]), 1]).any(axis=2).all(axis=1)
        placed = np.vstack([placed, spots[is_free.argmax()]])
        tag(ax, placed[-1] * letter, tags[code])


def tag(ax: Axes, place: Array, name: Any) -> None:
    """A name that can be read on top of points."""
    ax.text(
        place[0], place[1], style.plain(name, 20), ha="center", va="center", weight="bold", path_effects=_HALO
    )
