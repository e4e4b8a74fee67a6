"""The base learners that rest on normal densities: linear and quadratic rules, and mixtures in each class.

They take coordinates of about unit size, and see the leading ones only when there are very many.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesreduce.classify.settings import MANY_ROWS, MIXTURES_FOR_FEW_ROWS, MIXTURES_FOR_MANY_ROWS
from bayesreduce.core.moments import ClassMoments, class_members, covariance_divisors
from bayesreduce.core.state import State
from bayesreduce.core.threads import thread_map
from bayesreduce.core.types import Array
from bayesreduce.core.validation import Labelled
from bayesreduce.density.lanes import aligned_zeros
from bayesreduce.density.mixture_loops import TILE, add_class_products, em_step, mixture_sums, sphere_of

MAX_COORDINATES = 100
COMPONENTS_AN_AXIS, MOST_COMPONENTS = 8, 64  # of one mixture
MOST_ENTRIES = 400_000  # of all components' covariances together


@dataclass(frozen=True, eq=False)
class LinearRules(State):
    """Scores ``slopes @ z + intercepts``, with ``slopes`` of shape (rules, K, d)."""

    slopes: Array
    intercepts: Array

    def scores(self, Z: Array) -> Array:
        return self.slopes @ Z[:, : self.slopes.shape[2]].T + self.intercepts[:, :, None]


@dataclass(frozen=True, eq=False)
class NormalMixtures(State):
    """Each class's log count plus log density. The components are in the order of their class ``codes``.

    ``(z - mean) @ sphere`` is standard normal, and ``log_heights`` are the scores at the means.
    """

    codes: Array
    means: Array
    spheres: Array
    log_heights: Array

    def scores(self, Z: Array) -> Array:
        columns = _as_columns(Z[:, : self.means.shape[1]], self.means.dtype)
        edges = np.searchsorted(self.codes, np.arange(self.codes[-1] + 2))
        lowest, sums = np.empty((2, len(edges) - 1, columns.shape[1]), columns.dtype)
        mixture_sums(columns, self.means, self.spheres, self.log_heights, edges, lowest, sums)
        return (np.log(sums[:, : len(Z)]) - lowest[:, : len(Z)])[None]


def _as_columns(Z: Array, dtype: np.dtype) -> Array:
    columns = aligned_zeros(Z.shape[1], -(-len(Z) // TILE) * TILE, dtype)
    columns[:, : len(Z)] = Z.T
    return columns


def product_sums(data: Labelled) -> Array:
    """Sums that add up over blocks of rows, and from which `NormalModel` is made."""
    Z = np.ascontiguousarray(data.X[:, :MAX_COORDINATES])
    products = np.zeros((data.n_classes, Z.shape[1] + 1, Z.shape[1] + 1))
    add_class_products(Z, data.codes, data.weights, np.empty(Z.shape[1] + 1), products)
    return products


@dataclass(frozen=True, eq=False)
class NormalModel:
    """Class moments, and the pooled covariance shrunk toward a sphere, less as rows outnumber axes."""

    moments: ClassMoments
    pooled: Array

    @classmethod
    def of(cls, products: Array, inflation: float) -> "NormalModel":
        """From `product_sums`. The variance ``inflation`` is added in all directions."""
        counts, d = products[:, -1, -1] + 1e-300, products.shape[1] - 1
        means = products[:, -1, :-1] / counts[:, None]
        scatters = products[:, :-1, :-1] - products[:, :-1, -1:] * means[:, None]
        covariances, identity = scatters / covariance_divisors(counts)[:, None, None], np.eye(d)
        pooled, n = scatters.sum(axis=0) / max(counts.sum() - len(counts), 1), counts.sum()
        trace, squares = pooled.trace(), np.vdot(pooled, pooled)
        level, crowding = trace / d + 1e-6, d / n
        # Chen and others' oracle shrinkage, which reaches 1 if the spread is the same in all directions.
        shrinkage = min((squares + trace**2) / max((n + 1) * (squares - trace**2 / d), 1e-300), 1.0)
        shrunk = (1 - shrinkage) * pooled + level * (1e-4 + shrinkage + crowding) * identity
        moments = ClassMoments(counts, means, covariances + inflation * identity)
        return cls(moments, shrunk + inflation * identity)

    def linear(self) -> LinearRules:
        """The linear discriminant rule."""
        means = self.moments.means
        slopes = np.linalg.solve(self.pooled, means.T).T[None].copy()
        return LinearRules(slopes, np.log(self.moments.counts) - 0.5 * (slopes * means).sum(axis=2))

    @cached_property
    def covariances(self) -> Array:
        """Each class's, which borrows from the pooled one as far as it lacks rows."""
        lack = 0.1 * self.pooled.shape[1]
        borrowed = (lack / (lack + self.moments.counts) + 1e-4)[:, None, None]
        return (1 - borrowed) * self.moments.covariances + borrowed * self.pooled

    @cached_property
    def quadratic(self) -> NormalMixtures:
        covariances, counts = self.covariances, self.moments.counts
        spheres = np.empty(covariances.shape, np.float32)
        log_heights = np.log(counts) + [sphere_of(*pair) for pair in zip(covariances, spheres, strict=True)]
        return NormalMixtures(
            np.arange(len(counts)), self.moments.means.astype(np.float32), spheres, log_heights
        )

    def mixtures(self, data: Labelled) -> NormalMixtures:
        """For each class, the average of a few mixtures, each a few steps of EM from random rows."""
        single, covariances, d = self.quadratic, self.covariances, self.pooled.shape[1]
        members = class_members(data)
        n_mixtures, n_steps, prior_rows = (
            MIXTURES_FOR_MANY_ROWS if len(data.X) >= MANY_ROWS else MIXTURES_FOR_FEW_ROWS
        )
        most = min(
            COMPONENTS_AN_AXIS * d, MOST_COMPONENTS, MOST_ENTRIES / (n_mixtures * d * d * data.n_classes)
        )

        def components(code: int) -> tuple[Array, ...]:
            own = slice(code, code + 1)
            size = int(min(len(members[code]) / (d + 2), most))
            if size < 2:
                return single.codes[own], single.means[own], single.spheres[own], single.log_heights[own]
            rows, weights = data.X[members[code], :d].astype(np.float32), data.weights[members[code]]
            columns, prior = _as_columns(rows, rows.dtype), covariances[code] / size ** (1 / max(d, 2))
            rng, total = np.random.default_rng(len(rows)), n_mixtures * size
            means = rows[rng.permutation(len(rows))[np.arange(total) % len(rows)]]
            spheres, log_heights = np.repeat(single.spheres[own] * 2**0.5, total, axis=0), np.zeros(total)
            for first in range(0, total, size):
                mixture = slice(first, first + size)
                for _ in range(n_steps):
                    em_step(
                        rows,
                        columns,
                        weights,
                        prior,
                        prior_rows * d,
                        means[mixture],
                        spheres[mixture],
                        log_heights[mixture],
                    )
            log_heights += np.log(self.moments.counts[code] / (n_mixtures * weights.sum()))
            return np.full(total, code), means, spheres, log_heights

        by_class = thread_map(components, range(data.n_classes))
        return NormalMixtures(*map(np.concatenate, zip(*by_class, strict=True)))
