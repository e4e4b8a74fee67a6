"""Near-identical rows, such as replicate measurements of one sample, told from ordinary neighbours.

Under any smooth density, the distances to a row's neighbours grow as a power of their rank. Replicates make a
step in them. A few rows are probed for one, and only if there is one are all rows searched. Replicates that
stand well apart show it however few they are. Those that mingle with other samples show it only on average.
"""

from dataclasses import dataclass
from math import isqrt
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from bayesreduce.core.blocks import row_blocks
from bayesreduce.core.neighbours import (
    Embedding,
    Neighbours,
    draw_probes,
    embeddings,
    nearest,
    squared_distances,
)
from bayesreduce.core.settings import MAX_COPIES, MIN_DIMENSION, MIN_EVIDENCE, MIN_FULLNESS, MIN_ODDS, MIN_Z
from bayesreduce.core.types import Array

STEPS, N_OCTAVES = 4, 22  # the radii tried: this many in each halving, down from the typical distance
MAX_EXACT_ROWS, LEAF_ROWS = 4096, 256  # more rows than the first are compared in leaves of the second


@dataclass(frozen=True, eq=False)
class Reach:
    """Two rows are linked if they are within ``radius``, each among the other's ``count`` nearest, and share
    their entry in ``kinds``. No set grows past ``most`` rows."""

    radius: float
    count: int
    kinds: Array
    most: int


def replicate_ids(X: Any, is_text: Array, duplicates: Array, codes: Array) -> Array:
    """``duplicates``, the `duplicate_ids` of a `comparable_table`, with near-identical rows joined too.

    ``codes`` are the classes. Close rows that make up most of a class are that class, and are not joined.
    """
    rows = np.sort(np.unique(duplicates, return_index=True)[1])
    sets, most, codes = np.arange(len(rows)), min(MAX_COPIES, isqrt(2 * len(rows))), codes[rows]
    for embed in embeddings(X, is_text, rows) if len(rows) > 3 else ():
        found = nearest(X, embed, rows, draw_probes(len(rows)), most + 1)
        if radius := _isolating_radius(X, embed, rows, found, codes, most):
            sets = _sets_within(X, embed, rows, sets, Reach(radius, most, np.zeros_like(codes), most))
        if reach := _mingled_reach(found, codes, most):
            sets = _sets_within(X, embed, rows, sets, reach)
    return sets[np.argsort(duplicates[rows])][duplicates]


def _mingled_reach(found: Neighbours, codes: Array, most: int) -> Reach | None:
    """How far replicates reach, if the nearest rows differ by noise and share their class more than the next.

    A rank times the step in log distance after it has one mean at all ranks, the inverse of the dimension.
    Noise is alike in all rows and fills all dimensions, whereas real clusters, tight here and loose there,
    seem to have fewer at short range than at long.
    """
    logs = np.log(np.maximum(found.distances, 1e-9 * found.typical))
    steps = np.diff(logs, axis=1) * np.arange(1, most + 1)
    if most < 6 or np.mean(steps < 1e-7) > 0.25:  # on a grid, distances tie
        return None
    shares = steps / np.maximum(steps.mean(axis=1, keepdims=True), 1e-300)
    means = shares.mean(axis=0)
    peak = int(np.argmax(means[: 2 * most // 3]))
    count = peak + int(np.argmax(np.r_[means[peak:-2], 0] <= (2 * np.median(means) + means[peak]) / 3)) or 1
    agrees, far = codes[found.positions] == codes[found.probes, None], slice(count, None)
    rises = shares[:, min(peak, count - 1) : count].mean(axis=1) - shares[:, far].mean(axis=1)
    falls = agrees[:, : (count + 1) // 2].mean(axis=1) - agrees[:, count : 2 * count + 2].mean(axis=1)
    low, middle = np.quantile(logs[:, 0], [0.1, 0.5])
    dimension = 1 / max(np.median(steps[:, far].mean(axis=1)), 1e-9)
    fullness = np.log(5) / max(middle - low, 1e-9) / dimension
    least_z = MIN_Z + np.log(count) / 2  # a far rank was picked from among more
    is_class = 2 * (count + 1) > np.median(np.bincount(codes)[codes])
    if (
        is_class
        or dimension < MIN_DIMENSION
        or fullness < MIN_FULLNESS
        or min(_z(rises), _z(falls)) < least_z
    ):
        return None
    radius = float(np.quantile(found.distances[:, count - 1], 0.95))
    return Reach(radius, count + 1, codes, min(most, 3 * (count + 1)))


def _z(values: Array) -> float:
    return float(values.mean() * np.sqrt(len(values)) / max(values.std(), 1e-9))


def _shuffled(block: Any) -> Any:
    """The rows with each column in an order of its own."""
    rng = np.random.default_rng(block.shape[0])
    if not sparse.issparse(block):
        return rng.permuted(block, axis=0)
    cells, n_rows = block.tocoo(), block.shape[0]
    rows = (cells.row + rng.integers(n_rows, size=block.shape[1])[cells.col]) % n_rows
    return sparse.csr_array((cells.data, (rows, cells.col)), block.shape)


def _isolating_radius(
    X: Any, embed: Embedding, rows: Array, found: Neighbours, codes: Array, most: int
) -> float | None:
    """A radius within which many rows have a few neighbours, and no more up to twice as far, if there is one.

    On any curve or surface, a row is at least as likely to have neighbours between r and 2r as within r.
    """
    probes, typical = found.probes, found.typical
    radii = typical * 2 ** (np.arange(-STEPS * N_OCTAVES, STEPS + 1) / STEPS)

    # For each probe, the number of neighbours within each radius, and within twice that.
    bins = np.searchsorted(radii, found.distances) + (len(radii) + 1) * np.arange(len(probes))[:, None]
    counts = np.bincount(bins.ravel(), minlength=len(probes) * (len(radii) + 1)).reshape(len(probes), -1)
    counts = np.cumsum(counts[:, :-1], axis=1)
    radii, within, within_twice = radii[:-STEPS], counts[:, :-STEPS], counts[:, STEPS:]

    # The looser a set of rows is, the fewer it may hold.
    allowed = np.minimum(most, np.rint(np.square(typical / (2 * radii))))
    allowed = np.minimum(allowed, np.bincount(codes)[codes[probes], None] / 2)
    is_isolated = (within > 0) & (within == within_twice) & (within < np.floor(allowed))
    isolated, against = is_isolated.sum(axis=0), ((within == 0) & (within_twice > 0)).sum(axis=0)
    plausible = isolated > MIN_ODDS * against
    n_sets = (is_isolated / (1 + within * len(probes) / len(rows))).sum(axis=0)
    evidence = (n_sets - against / 2) / STEPS
    if evidence[plausible].sum() < MIN_EVIDENCE:
        return None
    # Levels of a category isolate sets of rows too, but then rows are as close with the columns shuffled.
    by_chance = np.sort(nearest(X, lambda block: embed(_shuffled(block)), rows, probes, 1).distances.ravel())
    plausible &= MIN_ODDS * np.searchsorted(by_chance, radii) < (within > 0).sum(axis=0)
    if evidence[plausible].sum() < MIN_EVIDENCE:
        return None
    merit = np.where(plausible, isolated - against, 0)
    best = np.flatnonzero(merit == merit.max())
    # Well above the least such radius, so that rows which were not probed reach their replicates too.
    return float(np.sqrt(2) * radii[best[max(len(best) // 2, len(best) - 2 * STEPS)]])


def _sets_within(X: Any, embed: Embedding, rows: Array, sets: Array, reach: Reach) -> Array:
    """The sets joined through the links of that reach.

    Many rows are compared only within the leaves of random trees, until a further tree finds nothing new.
    """
    rng = np.random.default_rng(0)
    if len(rows) <= MAX_EXACT_ROWS:
        return _joined(sets, *_close_pairs(embed(X[rows]), np.arange(len(rows)), reach), reach.most)
    width = embed(X[rows[:1]]).shape[1]
    depth = int(np.ceil(np.log2(len(rows) / LEAF_ROWS)))
    for _ in range(depth):  # each level can part a pair, so deeper trees need more tries
        directions = rng.normal(size=(width, depth))
        heights = np.vstack(
            [
                np.nan_to_num(embed(X[rows[block]]), posinf=0, neginf=0) @ directions
                for block in row_blocks(len(rows), width)
            ]
        )
        leaves = [np.arange(len(rows))]
        for height in heights.T:
            leaves = [half for leaf in leaves for half in np.array_split(leaf[np.argsort(height[leaf])], 2)]
        pairs = [_close_pairs(embed(X[rows[leaf]]), leaf, reach) for leaf in leaves]
        first, second, squares = map(np.concatenate, zip(*pairs, strict=True))
        before, sets = sets, _joined(sets, first, second, squares, reach.most)
        if sets.max() == before.max():
            break
    return sets


def _close_pairs(points: Array, positions: Array, reach: Reach) -> tuple[Array, Array, Array]:
    """Both positions and the squared distance of each linked pair."""
    pairs, limits = [], np.full(len(points), reach.radius**2)
    for block in row_blocks(len(points), len(points)):
        squares = squared_distances(points[block], points)
        if len(crowded := np.flatnonzero((squares <= reach.radius**2).sum(axis=1) > reach.count + 1)):
            limits[block][crowded] = np.partition(squares[crowded], reach.count)[:, reach.count]
        first, second = np.nonzero(squares <= limits[block, None])
        pairs.append((first + block.start, second, np.maximum(squares[first, second], 0)))
    first, second, squares = map(np.concatenate, zip(*pairs, strict=True))
    is_mutual = (first < second) & (squares <= limits[second] * (1 + 1e-9) + 1e-12)
    first, second = positions[first], positions[second]
    linked = is_mutual & (reach.kinds[first] == reach.kinds[second])
    return first[linked], second[linked], squares[linked]


def _joined(sets: Array, first: Array, second: Array, squares: Array, most: int) -> Array:
    """The sets joined through these pairs. Where one would grow too large, only its closer pairs count."""
    used = sets[first] != sets[second]
    while True:
        first, second, squares = first[used], second[used], squares[used]
        links = sparse.coo_array((np.ones(len(first)), (sets[first], sets[second])), (sets.max() + 1,) * 2)
        joined = connected_components(links, directed=False)[1][sets]
        crowded = np.bincount(joined)[joined[first]] > most
        if not crowded.any():
            return joined
        used = ~crowded | (squares < squares[crowded].max() / 2)
