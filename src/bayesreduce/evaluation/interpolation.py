"""Rows that were made from two others, as SMOTE makes them."""

import numpy as np

from bayesreduce.core.neighbours import Embedding, draw_probes, nearest
from bayesreduce.core.types import Array

STRAIGHT = 1e-5  # one plus the cosine of an angle that is straight but for the rounding of a file
BENT = 0.1  # the same for a row so near one end that rounding turns its direction
N_SCREENED, MIN_SHARE = 24, 0.1  # of a class's rows
N_NEAR, N_FAR = 64, 256  # the neighbours among which the nearer end of a segment is sought, and the farther
MOST_SEARCHED = 10_000


def interpolated_rows(X: Array, embed: Embedding, rows: Array, codes: Array) -> Array:
    """Whether each of ``rows`` lies between two others of its class, in the classes where many do.

    Such a class that is too large to search counts whole.
    """
    made = np.zeros(len(rows), bool)
    for code in np.flatnonzero(np.bincount(codes) > 5):
        members = codes == code
        own = rows[members]
        if _lie_between(X, embed, own, draw_probes(len(own), N_SCREENED), STRAIGHT).mean() < MIN_SHARE:
            continue
        if len(own) > MOST_SEARCHED:
            made[members] = True
            continue
        parts = np.array_split(np.arange(len(own)), len(own) // N_FAR + 1)
        between = np.concatenate([_lie_between(X, embed, own, part, BENT) for part in parts])
        made[members] = between & (np.sum(~between) > 2)  # or else the class is a line
    return made


def _lie_between(X: Array, embed: Embedding, rows: Array, probes: Array, most: float) -> Array:
    """Whether two of a probe's neighbours lie in opposite directions, in a way that no grid accounts for."""
    found = nearest(X, embed, rows, probes, min(N_FAR, len(rows) - 1))
    needed = np.union1d(probes, found.positions)
    points, between = embed(X[rows[needed]]), np.zeros(len(probes), bool)
    for place, (probe, near) in enumerate(zip(probes, found.positions, strict=True)):
        arms = points[np.searchsorted(needed, near)] - points[np.searchsorted(needed, probe)]
        arms[~np.isfinite(arms)] = 0
        arms = arms[np.count_nonzero(arms, axis=1) > 2]  # in a plane, rows line up by chance
        lengths = np.linalg.norm(arms, axis=1)
        products = np.outer(lengths[:N_NEAR], lengths)
        unevenness = np.square(lengths[:N_NEAR, None] + lengths) / (4 * products)
        one, other = np.nonzero(
            1 + arms[:N_NEAR] @ arms.T / products < np.minimum(STRAIGHT * unevenness**2, most)
        )
        multiples = np.outer(lengths[one] / (lengths[one] + lengths[other]), np.arange(2, 13))
        between[place] = (np.abs(multiples - np.rint(multiples)) > 1e-6).all(axis=1).any()
    return between
