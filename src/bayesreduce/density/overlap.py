"""Overlaps of class densities, ``G[k, l] = integral of f_k f_l``, and their gradients by the rows."""

from functools import cached_property
from typing import Protocol

import numpy as np

from bayesreduce.core.types import Array
from bayesreduce.density.binned import MAX_DIMENSION, Grid
from bayesreduce.density.exact import PairSums, log_sums, pack_centres

CELLS_PER_SD, REACH = 2.0, 8  # the value is then within about 1e-4 of the exact one


class Overlap(Protocol):
    log_constant: float
    """G is given up to the factor ``exp(log_constant)``, which would underflow in many dimensions."""

    def gram(self, Z: Array) -> Array:
        """The matrix G."""

    def weighted(self, Z: Array, C: Array) -> tuple[float, Array]:
        """``sum(C * G)`` for a symmetric C, and its gradient by Z."""


def normalised_weights(codes: Array, weights: Array) -> Array:
    """Each row's share of its class."""
    return weights / np.bincount(codes, weights)[codes]


class ParzenOverlap:
    """For Gaussian kernel estimates with one bandwidth. It bins the rows whenever that is cheaper."""

    def __init__(
        self, codes: Array, weights: Array, n_classes: int, d: int, bandwidth: float, exact: bool = False
    ) -> None:
        self._codes, self._n_classes, self._d = codes, n_classes, d
        self._shares = normalised_weights(codes, weights)
        self._sd = bandwidth * np.sqrt(2)
        self.log_constant = -0.5 * d * np.log(2 * np.pi * self._sd**2)
        # A cell of one class costs about as much as 20 pairs, and setting up a grid as much as 30,000.
        affordable = min(len(codes) ** 2 - 30_000, 4e8) / (20 * n_classes)
        self._max_cells = 0 if exact or d > MAX_DIMENSION else affordable

    @cached_property
    def _pairs(self) -> PairSums:
        return PairSums(self._codes, self._shares, self._n_classes, self._d)

    def _binned(self, Z: Array) -> tuple[Grid, Array, Array] | None:
        grid = (
            Grid.around(Z, CELLS_PER_SD / self._sd, REACH, self._max_cells) if self._max_cells > 0 else None
        )
        if grid is None:
            return None
        masses = grid.spread(Z, self._codes, self._shares, self._n_classes)
        return grid, masses, grid.smooth(masses, CELLS_PER_SD, REACH)

    def gram(self, Z: Array) -> Array:
        if binned := self._binned(Z):
            return binned[1] @ binned[2].T
        centres = pack_centres(Z / self._sd, self._codes, self._shares, self._n_classes)
        sums = np.exp(log_sums(Z / self._sd, *centres, np.ones(1))[0]) * self._shares
        return np.array([np.bincount(self._codes, column, self._n_classes) for column in sums])

    def weighted(self, Z: Array, C: Array) -> tuple[float, Array]:
        if binned := self._binned(Z):
            grid, _, smoothed = binned
            field = grid.gather(Z, self._codes, C @ smoothed)
            return float(self._shares @ field[:, 0]), field[:, 1:] * (2 * self._shares[:, None])
        value, gradient = self._pairs.evaluate(Z / self._sd, C)
        return value, gradient / self._sd
