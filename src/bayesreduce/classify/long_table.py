"""Passes over a table that is longer than its sample, which leave sums and a bounded number of prototypes.

Summaries are made by module-level functions, since they may run in other processes.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from bayesreduce.classify.base_learners import Scaling, capacity, held_out_margins, stacking_of, thinned
from bayesreduce.classify.local_kernels import Prototypes
from bayesreduce.classify.normal_learners import product_sums
from bayesreduce.core.types import Array
from bayesreduce.core.validation import Labelled
from bayesreduce.density.cells import NearestRow, sums_by_cell

GROWTH = 4  # the factor between the numbers of prototypes that are tried
WORTHWHILE_LOSS = 3e-3  # in nats a row: a smaller gain does not justify that many times the work

Blocks: TypeAlias = Callable[[Callable[[Array, Array, Array], Any]], Iterable[Any]]
"""Given ``summarise(Z, codes, weights)``, its result on each block of rows, in order."""


def _hashes(Z: Array) -> Array:
    """A number in [0, 1) for each row, as good as random, that depends on neither its block nor its place."""
    turns = np.einsum("ij,j->i", Z, 1000 * np.sqrt(np.arange(Z.shape[1]) + math.e))
    return turns - np.floor(turns)


def _merged(rows: Labelled) -> Labelled:
    """Identical rows as one, in the order of their classes and hashes."""
    _, first, ids = np.unique(rows.codes + _hashes(rows.X), return_index=True, return_inverse=True)
    return Labelled(rows.X[first], rows.codes[first], np.bincount(ids, rows.weights), rows.n_classes)


def _rates(n_rows: Array, size: int) -> Array:
    """The fraction of each class to draw for about ``size`` rows. Rare classes are thinned least."""
    return np.minimum(np.maximum(size / n_rows.sum(), size / (4 * len(n_rows) * np.maximum(n_rows, 1))), 1)


def _scaled(summarise: Any, scaling: Scaling, n_classes: int, Z: Array, codes: Array, weights: Array) -> Any:
    return summarise(scaling.rows(Labelled(Z, codes, weights, n_classes)))


def _totals(block: Labelled) -> tuple[Array, Array]:
    return np.bincount(block.codes, minlength=block.n_classes), product_sums(block)


def _drawn(rates: Array, block: Labelled) -> Labelled:
    return _merged(block.take(np.flatnonzero(_hashes(block.X) < rates[block.codes])))


def _sums_by_seed(seeds: NearestRow, block: Labelled) -> tuple[Array, Array, Array]:
    """The seeds that are nearest to some row, and for each the sum of those rows and its class masses."""
    nearest = seeds.of(block.X)
    met = np.bincount(nearest) > 0
    places, n_met, n_classes = (np.cumsum(met) - 1)[nearest], int(met.sum()), block.n_classes
    masses = np.bincount(places * n_classes + block.codes, block.weights, n_met * n_classes)
    return (
        np.flatnonzero(met),
        sums_by_cell(block.X, places, block.weights, n_met),
        masses.reshape(-1, n_classes),
    )


@dataclass(frozen=True, eq=False)
class LongTable:
    """The rows of ``blocks``, scaled. Each method is one pass."""

    blocks: Blocks
    scaling: Scaling
    n_classes: int

    def _pass(self, summarise: Callable[[Labelled], Any]) -> Iterable[Any]:
        return self.blocks(partial(_scaled, summarise, self.scaling, self.n_classes))

    def totals(self) -> tuple[Array, Array]:
        """Each class's number of rows, and its `product_sums` for weights that average 1."""
        n_rows: Any = 0
        products: Any = 0
        for more_rows, more_products in self._pass(_totals):
            n_rows, products = n_rows + more_rows, products + more_products
        return n_rows, products * (n_rows.sum() / products[:, -1, -1].sum())

    def draw(self, n_rows: Array, size: int) -> Labelled:
        """About ``size`` distinct rows, or all, with weights that keep class proportions and average 1."""
        rates = _rates(n_rows, size)
        parts = [(part.X, part.codes, part.weights) for part in self._pass(partial(_drawn, rates))]
        X, codes, weights = map(np.concatenate, zip(*parts, strict=True))
        rows = _merged(Labelled(X, codes, weights / rates[codes], self.n_classes))
        return Labelled(rows.X, rows.codes, rows.weights / rows.weights.mean(), self.n_classes)

    def averaged(self, seeds: Array) -> Prototypes:
        """For each seed, the mean of the rows that are nearest to it, and their mass in each class."""
        sums, masses = np.zeros(seeds.shape), np.zeros((len(seeds), self.n_classes))
        for met, more_sums, more_masses in self._pass(partial(_sums_by_seed, NearestRow.among(seeds))):
            sums[met] += more_sums
            masses[met] += more_masses
        weights = masses.sum(axis=1)
        sums, masses, weights = sums[weights > 0], masses[weights > 0], weights[weights > 0]
        rows = (sums / weights[:, None]).astype(np.float32)
        return Prototypes(rows, csr_array((masses / weights.mean()).astype(np.float32)))


def _worthwhile_size(drawn: Labelled, size: int, names: Sequence[str]) -> int:
    """Multiply ``size`` for as long as that lowers the local kernels' loss on held-out rows."""
    held_out = np.arange(len(drawn.X)) % 10 == 0
    train, test = drawn.take(np.flatnonzero(~held_out)), drawn.take(np.flatnonzero(held_out))

    def loss(rows: int) -> float:
        margins = held_out_margins(thinned(train, rows), test.X, names)
        return stacking_of(names, margins, test.codes, test.weights).loss / test.weights.sum()

    before = loss(size // GROWTH)
    while 2 * size < len(drawn.X):
        after = loss(size)
        if before - after < WORTHWHILE_LOSS:
            return size
        size, before = GROWTH * size, after
    return len(drawn.X)


def fit_prototypes(
    table: LongTable, n_rows: Array, sample: Labelled, names: Sequence[str], loss: float
) -> Prototypes:
    """All rows, or their averages around as many seeds as lower the sample's held-out ``loss``."""
    most, size = capacity(sample), len(sample.X)
    if n_rows.sum() <= min(GROWTH * size, most):
        return Prototypes.of(table.draw(n_rows, most))
    if loss < WORTHWHILE_LOSS or most <= size:
        return table.averaged(thinned(sample, min(size, most)).X)
    drawn = table.draw(n_rows, most)
    size = _worthwhile_size(drawn, size, names)
    if size == len(drawn.X) and n_rows.sum() <= most:
        return Prototypes.of(drawn)
    return table.averaged(thinned(drawn, size).X)
