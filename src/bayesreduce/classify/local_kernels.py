"""The base learners that rest on training rows: kernel density estimates, and kernel ridge regression.

A long table is cut into overlapping Voronoi cells, each with a regression of its own. The time to fit
is then linear in the rows, and the time to predict hardly grows with them. A short table is one cell.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from bayesreduce.classify.settings import FIT_OFFSET, RIDGE_TIMES_AXES
from bayesreduce.core.state import State
from bayesreduce.core.threads import thread_map
from bayesreduce.core.types import Array
from bayesreduce.core.validation import Labelled
from bayesreduce.density.cell_loops import cell_sums, spread_masses
from bayesreduce.density.cells import PackedCells, by_cell, one_cell, overlapping_cells
from bayesreduce.density.kernel_ridge import ridge_coefficients

ONE_CELL_ROWS = 1200  # up to here one regression is quick, and its posteriors have no steps at cells' walls
CELL_ROWS_AN_AXIS, MOST_CELL_ROWS = 32, 400
MARGIN_IN_CELLS, FEWEST_CELLS = 2, 5  # fewer cells, with their margins, would cost more than a single one
MOST_WORK = 3e10  # rows times a cell's rows squared, in proportion to which the regressions take time
LEAST_RIDGE = 1e-3  # keeps the equations of heavily weighted rows solvable in single precision


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Points in single precision, and the sparse (points, K) mass of each class at each."""

    rows: Array
    masses: csr_array

    @classmethod
    def of(cls, data: Labelled) -> "Prototypes":
        n = len(data.X)
        masses = csr_array(
            (data.weights.astype(np.float32), data.codes, np.arange(n + 1)), (n, data.n_classes)
        )
        return cls(np.ascontiguousarray(data.X, np.float32), masses)


@dataclass(frozen=True, eq=False)
class LocalKernels(State):
    """Scores from the rows of the cell whose centre is nearest.

    Attributes
    ----------
    rows, masses
        As in `Prototypes`.
    centres, proportions, members, edges
        Each cell's centre and class proportions. Its rows are ``members[edges[c]:edges[c + 1]]``,
        none if it holds one class.
    bandwidths
        Of the Gaussian kernels, each of which scores by the log of its sums of masses.
    lengths, coefficients
        Empty without regression. That fits ``proportion + sum(coefficient * exp(-distance / length))`` to the
        classes' indicators, and scores by ``log(max(fit, lowest_fit) + fit_offset)``. Coefficients run cell
        after cell, and within one through the classes that occur in it.
    """

    rows: Array
    masses: csr_array
    centres: Array
    proportions: Array
    members: Array
    edges: Array
    bandwidths: Array
    lengths: Array
    coefficients: Array
    lowest_fit: float
    fit_offset: float

    @cached_property
    def _packed(self) -> PackedCells:
        present, members = self.proportions > 0, np.split(self.members, self.edges[1:-1])
        n_present, slots, d = present.sum(axis=1), np.cumsum(present, axis=1) - 1, self.rows.shape[1]
        packed, start = PackedCells.of(self.rows, members, n_present * (2 if len(self.lengths) else 1)), 0
        for index in np.flatnonzero(np.diff(self.edges)).tolist():
            own, values = members[index], packed[index][d:]
            _spread(self.masses, own, slots[index], values)
            learnt = values[n_present[index] :, : len(own)]
            learnt[:] = self.coefficients[start : start + learnt.size].reshape(learnt.shape)
            start += learnt.size
        return packed

    @cached_property
    def _classes(self) -> tuple[Array, Array]:
        """The classes of each cell in turn, and where each cell's start."""
        cells, classes = np.nonzero(self.proportions)
        return classes.copy(), np.searchsorted(cells, np.arange(len(self.proportions) + 1))

    @cached_property
    def _centres(self) -> PackedCells:
        return one_cell(self.centres)

    def scores(self, Z: Array) -> Array:
        """Of shape (kernels, K, n), with the regression last."""
        Z, packed, n_widths = np.ascontiguousarray(Z, np.float32), self._packed, len(self.bandwidths)
        cells = self._centres.nearest(Z)[0] if len(self.centres) > 1 else np.zeros(len(Z), np.intp)
        sums = np.zeros((n_widths + bool(len(self.lengths)), self.proportions.shape[1], len(Z)), np.float32)
        kernels = *self._classes, self.bandwidths**-2, self.lengths
        cell_sums(Z, by_cell(cells), cells, packed.table, packed.shapes, *kernels, packed.scratch(), sums)
        if len(self.lengths):
            sums[-1] = np.maximum(sums[-1] + self.proportions[cells].T, self.lowest_fit) + self.fit_offset
        return np.log(np.maximum(sums, 1e-35, out=sums), out=sums)


def _spread(masses: csr_array, members: Array, slots: Array, out: Array) -> None:
    starts, classes = masses.indptr, masses.indices
    spread_masses(starts, classes, masses.data, members.astype(np.intp), slots, out)


def _effective_dimension(rows: Array) -> float:
    """How many axes of equal spread the rows resemble."""
    subsample = rows[:: max(1, len(rows) // 500)]
    subsample = (subsample - subsample.mean(axis=0)).astype(np.float64)
    products = subsample.T @ subsample if subsample.shape[1] < len(subsample) else subsample @ subsample.T
    variances = np.maximum(np.linalg.eigvalsh(products), 0)
    return float(max(np.sqrt(variances).sum() ** 2 / (variances.sum() + 1e-300), 1))


def fit_local_kernels(points: Prototypes, bandwidths: Array, regress: bool) -> LocalKernels:
    """Kernel density estimates of the given ``bandwidths``, and with ``regress`` kernel ridge regression."""
    rows, (n, n_classes) = points.rows, points.masses.shape
    dimension = _effective_dimension(rows) if regress else rows.shape[1]
    cell_rows = int(min(CELL_ROWS_AN_AXIS * max(dimension, 2), np.sqrt(MOST_WORK / n), MOST_CELL_ROWS))
    if n <= max(ONE_CELL_ROWS, FEWEST_CELLS * cell_rows):
        centres, members = rows[:1] * 0, [np.arange(n)]
    else:
        centres, members = overlapping_cells(rows, cell_rows, MARGIN_IN_CELLS * cell_rows)

    def fit_cell(own: Array) -> tuple[Array, Array, float, Array]:
        masses = np.zeros((n_classes, len(own)), np.float32)
        _spread(points.masses, own, np.arange(n_classes), masses)
        counts, weights = masses.sum(axis=1), masses.sum(axis=0)
        proportions, present = counts / counts.sum(), counts > 0
        if (mixed := np.count_nonzero(present) > 1) and regress:
            inside, targets = rows[own], masses[present] / weights - proportions[present, None]
            centred = inside - inside.sum(axis=0) / len(own)
            length = float(np.sqrt(2 * np.vdot(centred, centred) / len(own))) + 1e-6
            ridges = RIDGE_TIMES_AXES / dimension / weights + LEAST_RIDGE
            return proportions, own, length, ridge_coefficients(inside, targets, length, ridges).ravel()
        return proportions, own if mixed else own[:0], 1.0, masses[0, :0]

    proportions, cells, lengths, coefficients = zip(*thread_map(fit_cell, members), strict=True)
    flat, masses = np.concatenate(cells), points.masses
    if len(cells) > 1:
        kept = np.bincount(flat, minlength=n) > 0
        flat, rows, masses = (np.cumsum(kept) - 1)[flat], rows[kept], masses[kept]
    return LocalKernels(
        rows=rows,
        masses=masses,
        centres=centres,
        proportions=np.array(proportions),
        members=flat.astype(np.int32),
        edges=np.cumsum([0, *map(len, cells)]),
        bandwidths=bandwidths,
        lengths=np.array(lengths if regress else []),
        coefficients=np.concatenate(coefficients),
        lowest_fit=0.0,
        fit_offset=FIT_OFFSET,
    )
