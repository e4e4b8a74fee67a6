"""The two transformations of columns that models of formats 1 and 2 hold. No fit makes them any more."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse

from bayesreduce.core.blocks import row_blocks
from bayesreduce.core.jit import compiled
from bayesreduce.core.state import State
from bayesreduce.core.types import Array


@dataclass(frozen=True, eq=False)
class AsinhWarp(State):
    """``asinh((x - centre) / scale) - offset`` for each of ``columns``: a line, then a logarithm."""

    columns: Array
    centre: Array
    scale: Array
    offset: Array

    def apply(self, cells: Any) -> Any:
        """A copy of the cells with these columns warped. Sparse cells need a warp that keeps 0."""
        warped = cells.copy()
        if issparse(cells):
            lines = _lines(self.columns, cells)
            entries = np.flatnonzero(lines >= 0)
            warped.data[entries] = self._curve(warped.data[entries], lines[entries])
        else:
            for rows in row_blocks(*cells.shape):
                block = warped[rows]
                _put(block, self.columns, self._curve(block.take(self.columns, axis=1), slice(None)))
        return warped

    def _curve(self, values: Array, lines: Any) -> Array:
        values -= self.centre[lines].astype(values.dtype)
        values /= self.scale[lines].astype(values.dtype)
        np.arcsinh(values, out=values)
        values -= self.offset[lines].astype(values.dtype)
        return values


@compiled()
def _put(cells: Array, columns: Array, values: Array) -> None:
    for row in range(len(cells)):
        for line, column in enumerate(columns):
            cells[row, column] = values[row, line]


def _lines(columns: Array, matrix: Any) -> Array:
    """For each stored entry, its column's position among ``columns``, or -1."""
    lines = np.full(matrix.shape[1], -1)
    lines[columns] = np.arange(len(columns))
    return lines[matrix.indices]


@dataclass(frozen=True, eq=False)
class RankWarp(State):
    """For each of ``columns``, the broken line from its ``values`` to its ``scores``.

    Past the first and last knots it goes on at the column's ``slopes``.
    """

    columns: Array
    values: Array
    scores: Array
    slopes: Array

    @cached_property
    def _gradients(self) -> Array:
        """The slope below the first knot, and after each."""
        runs = np.diff(self.values)
        inner = np.divide(np.diff(self.scores), runs, out=np.zeros(runs.shape), where=runs > 0)
        return np.column_stack([self.slopes, inner, self.slopes])

    def apply(self, cells: Any) -> Any:
        """A copy of the cells with these columns warped. Sparse cells need a warp that keeps 0."""
        warped = cells.copy()
        if issparse(cells):
            _warp_entries(warped.data, _lines(self.columns, cells), self.values, self.scores, self._gradients)
        else:
            _warp_columns(warped, self.columns, self.values, self.scores, self._gradients)
        return warped


@compiled(inline="always")
def _on_line(x: float, line: int, values: Array, scores: Array, gradients: Array) -> float:
    knot, span = 0, values.shape[1]
    while span > 1:
        half = span >> 1
        knot += half * (values[line, knot + half] <= x)
        span -= half
    return scores[line, knot] + (x - values[line, knot]) * gradients[line, knot + (x >= values[line, 0])]


@compiled()
def _warp_columns(cells: Array, columns: Array, values: Array, scores: Array, gradients: Array) -> None:
    for start in range(0, len(cells), 64):
        for line, column in enumerate(columns):
            for row in range(start, min(start + 64, len(cells))):
                cells[row, column] = _on_line(cells[row, column], line, values, scores, gradients)


@compiled()
def _warp_entries(entries: Array, lines: Array, values: Array, scores: Array, gradients: Array) -> None:
    for index, line in enumerate(lines):
        if line >= 0:
            entries[index] = _on_line(entries[index], line, values, scores, gradients)
