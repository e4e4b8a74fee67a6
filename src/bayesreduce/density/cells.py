"""Cells: the parts of space nearest to each of some centres. A query then visits one cell's rows, not all.

Everything here is in single precision, on coordinates of about unit size.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesreduce.core.blocks import row_blocks
from bayesreduce.core.threads import thread_map
from bayesreduce.core.types import Array
from bayesreduce.density.cell_loops import margins, nearest_columns
from bayesreduce.density.exact import FAR
from bayesreduce.density.lanes import aligned_zeros, padded
from bayesreduce.density.pair_loops import ROWS

ROWS_FOR_A_CENTRE = 48  # as many rows a cell are enough to place the centres
NEIGHBOURING_CELLS = 32


@dataclass(frozen=True, eq=False)
class PackedCells:
    """The ``table`` and ``shapes`` of `bayesreduce.density.cell_loops`."""

    table: Array
    shapes: Array

    @classmethod
    def of(cls, rows: Array, members: Sequence[Array], value_lines: Array | int = 0) -> "PackedCells":
        """Cells that hold the coordinates of their ``members``, and zeros on their lines of values."""
        d, shapes = rows.shape[1], np.zeros((len(members), 3), np.intp)
        shapes[:, 1], shapes[:, 2] = d + value_lines, [padded(len(own)) for own in members]
        sizes = shapes[:, 1] * shapes[:, 2]
        shapes[:, 0] = np.cumsum(sizes) - sizes
        packed = cls(aligned_zeros(1, sizes.sum(), np.float32)[0], shapes)
        for index, own in enumerate(members):
            cell = packed[index]
            cell[:d, : len(own)], cell[:d, len(own) :] = rows[own].T, FAR[cell.itemsize]
        return packed

    def __getitem__(self, index: int) -> Array:
        start, lines, columns = self.shapes[index].tolist()
        return self.table[start : start + lines * columns].reshape(lines, columns)

    def scratch(self) -> Array:
        return aligned_zeros(2 * ROWS, self.shapes[:, 2].max(), np.float32)

    def nearest(self, Z: Array, cells: Array | None = None) -> tuple[Array, Array]:
        """Which member of its cell, by default 0, is nearest to each row, and the squared distance."""
        found, squares = np.empty(len(Z), np.intp), np.empty(len(Z), np.float32)
        cells, order = (
            (np.zeros(len(Z), np.intp), np.arange(len(Z))) if cells is None else (cells, by_cell(cells))
        )

        def run(rows: slice) -> None:
            piece = order[rows]
            nearest_columns(Z, piece, cells, self.table, self.shapes, self.scratch(), found, squares)

        thread_map(run, row_blocks(*Z.shape))
        return found, squares


def one_cell(rows: Array) -> PackedCells:
    return PackedCells.of(rows, [np.arange(len(rows))])


def by_cell(cells: Array) -> Array:
    """Positions in the order of their cells. Short integers get NumPy's radix sort."""
    return np.argsort(cells.astype(np.min_scalar_type(cells.max())), kind="stable")


def _halved(rows: Array, n_cells: int) -> list[Array]:
    """The means of equal parts, cut again and again across their longest direction."""
    mean = rows.sum(axis=0) / len(rows)
    if n_cells == 1:
        return [mean]
    centred = rows - mean
    along = centred @ centred[np.einsum("ij,ij->i", centred, centred).argmax()]
    for _ in range(3):  # power iteration
        along = centred @ (along / (np.abs(along).max() + 1e-30) @ centred)
    first = n_cells // 2
    cut = len(rows) * first // n_cells
    order = np.argpartition(along, cut)
    return _halved(rows[order[:cut]], first) + _halved(rows[order[cut:]], n_cells - first)


def sums_by_cell(rows: Array, cells: Array, weights: Array, n_cells: int) -> Array:
    """Each cell's weighted sum of rows."""
    return np.array([np.bincount(cells, column * weights, n_cells) for column in rows.T]).T


def partition(rows: Array, n_cells: int) -> tuple[Array, Array, Array]:
    """Centres that share the rows about equally, each row's cell, and its squared distance to that centre."""
    subsample = rows[:: max(1, len(rows) // (ROWS_FOR_A_CENTRE * n_cells))]
    centres = np.array(_halved(subsample, n_cells), np.float32)
    cells, squares = one_cell(centres).nearest(rows)
    occupied = np.bincount(cells, minlength=n_cells) > 0
    return centres[occupied], (np.cumsum(occupied) - 1)[cells], squares


def overlapping_cells(rows: Array, cell_rows: int, margin_rows: int) -> tuple[Array, list[Array]]:
    """Centres, and for each the positions of its own rows and of those that lie nearest to its walls."""
    centres, cells, squares = partition(rows, max(len(rows) // cell_rows, 1))
    order = by_cell(cells)
    edges = np.r_[0, np.cumsum(np.bincount(cells))]
    rows, squares = rows[order], squares[order]
    lengths, n_near = np.square(centres).sum(axis=1), min(NEIGHBOURING_CELLS, len(centres))

    def members(index: int) -> Array:
        apart = lengths - 2 * (centres @ centres[index])
        apart[index] = -np.inf
        near = np.argpartition(apart, n_near - 1)[:n_near]
        positions, excess = margins(rows, squares, edges, near, centres[index])
        size = min(edges[index + 1] - edges[index] + margin_rows, 3 * cell_rows + margin_rows, len(positions))
        return np.sort(order[positions[np.argpartition(excess, size - 1)[:size]]])

    return centres, thread_map(members, range(len(centres)))


@dataclass(frozen=True, eq=False)
class NearestRow:
    """A search for a near row in two steps: the nearest centre, then the nearest row of its cell."""

    centres: PackedCells
    cells: PackedCells
    order: Array
    starts: Array

    @classmethod
    def among(cls, rows: Array) -> "NearestRow":
        rows = np.ascontiguousarray(rows, np.float32)
        centres, cells, _ = partition(rows, int(np.sqrt(len(rows))))
        order, edges = by_cell(cells), np.r_[0, np.cumsum(np.bincount(cells))]
        return cls(one_cell(centres), PackedCells.of(rows, np.split(order, edges[1:-1])), order, edges)

    def of(self, Z: Array) -> Array:
        """For each of Z's rows, the position of the row found."""
        Z = np.ascontiguousarray(Z, np.float32)
        cells = self.centres.nearest(Z)[0]
        return self.order[self.starts[cells] + self.cells.nearest(Z, cells)[0]]
