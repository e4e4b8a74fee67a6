"""The compiled loops of the binned path: spread rows onto a grid, smooth it, and read it back.

A grid is flat: channel after channel, each of ``shape[0]`` lines of ``shape[1]`` cells. One coordinate uses a
single line. A point lies ``(z - origin) * resolution`` cells into the grid.
"""

import numpy as np
from numpy import uint64  # unsigned indices spare numba its check for negative ones

from bayesreduce.core.jit import REORDER_SUMS, compiled, subroutine
from bayesreduce.core.types import Array


@subroutine(fastmath=REORDER_SUMS)
def _cubic_spline(position: float) -> tuple[int, tuple[float, ...], tuple[float, ...]]:
    """The first of the four cells that share a point, their shares, and the shares' derivatives."""
    cell = int(position)
    t = position - cell
    s = 1 - t
    shares = (s * s * s / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t * t * t / 6)
    return cell - 1, shares, (-s * s / 2, t * (1.5 * t - 2), s * (2 - 1.5 * s), t * t / 2)


@subroutine(fastmath=REORDER_SUMS)
def _add_four(grid: Array, start: int, weight: float, shares: tuple[float, ...]) -> None:
    for b in range(4):
        grid[uint64(start + b)] += weight * shares[b]


@compiled(fastmath=REORDER_SUMS)
def _spread_on_line(
    Z: Array, channels: Array, weights: Array, edge: float, resolution: float, length: int, grid: Array
) -> None:
    """The shares are cubics in a row's place within its cell, so each cell's sums of four powers suffice."""
    powers = np.zeros(4 * len(grid))
    for i in range(len(Z)):
        position = (Z[i, 0] - edge) * resolution
        t = position - np.floor(position)
        _add_four(powers, 4 * (channels[i] * length + int(position)), weights[i], (1.0, t, t * t, t * t * t))
    for cell in range(1, len(grid) - 2):
        m0, m1, m2, m3 = powers[4 * cell], powers[4 * cell + 1], powers[4 * cell + 2], powers[4 * cell + 3]
        sixfold = (m0 - 3 * (m1 - m2) - m3, 4 * m0 - 6 * m2 + 3 * m3, m0 + 3 * (m1 + m2 - m3), m3)
        _add_four(grid, cell - 1, 1 / 6, sixfold)


@compiled(fastmath=REORDER_SUMS)
def spread(
    Z: Array, channels: Array, weights: Array, origin: Array, resolution: float, shape: Array, grid: Array
) -> None:
    """Add each row's weight to its cells. Every row must lie two cells inside the grid."""
    lines, length, first_edge, last_edge = shape[0], shape[1], origin[0], origin[-1]
    if Z.shape[1] == 1:
        _spread_on_line(Z, channels, weights, last_edge, resolution, length, grid)
        return
    for i in range(len(Z)):
        column, across, _ = _cubic_spline((Z[i, 1] - last_edge) * resolution)
        line, down, _ = _cubic_spline((Z[i, 0] - first_edge) * resolution)
        for a in range(4):
            _add_four(grid, (channels[i] * lines + line + a) * length + column, weights[i] * down[a], across)


@compiled(allocates=False, fastmath=REORDER_SUMS)
def gather(
    Z: Array, channels: Array, origin: Array, resolution: float, shape: Array, grid: Array, out: Array
) -> None:
    """Each row's interpolated value in ``out[:, 0]``, then its gradient. Rows outside are passed over."""
    last, lines, length = Z.shape[1] - 1, shape[0], shape[1]
    for i in range(len(Z)):
        x, y = (Z[i, last] - origin[last]) * resolution, (Z[i, 0] - origin[0]) * resolution
        if not 1 <= x < length - 2 or (last and not 1 <= y < lines - 2):
            continue
        column, across, across_slope = _cubic_spline(x)
        line, down, down_slope = 0, (1.0, 0.0, 0.0, 0.0), across
        if last:
            line, down, down_slope = _cubic_spline(y)
        value = by_first = by_last = 0.0
        for a in range(4 if last else 1):
            start, level, slope = uint64((channels[i] * lines + line + a) * length + column), 0.0, 0.0
            for b in range(4):
                level += grid[start + uint64(b)] * across[b]
                slope += grid[start + uint64(b)] * across_slope[b]
            value += down[a] * level
            by_first += down_slope[a] * level
            by_last += down[a] * slope
        out[i, 0], out[i, 1] = value, by_first * resolution
        out[i, last + 1] = by_last * resolution


@compiled(allocates=False)
def look_up(
    Z: Array, channels: Array, origin: Array, resolution: float, shape: Array, grid: Array, out: Array
) -> None:
    """The value of the cell that holds each row."""
    last, lines, length, first_edge, last_edge = Z.shape[1] - 1, shape[0], shape[1], origin[0], origin[-1]
    for i in range(len(Z)):
        line = int((Z[i, 0] - first_edge) * resolution) if last else 0
        column = int((Z[i, uint64(last)] - last_edge) * resolution)
        out[i] = grid[uint64((channels[i] * lines + line) * length + column)]


@compiled(allocates=False, fastmath=REORDER_SUMS)
def convolve(grid: Array, taps: Array, stride: int, out: Array) -> None:
    """Add to ``out`` the grid convolved with symmetric ``taps`` (centre first), ``stride`` cells apart."""
    for start in range(0, len(grid), 1024):
        for offset in range(1 - len(taps), len(taps)):
            shift, tap = offset * stride, taps[abs(offset)]
            first, last = max(start, -shift), min(start + 1024, len(grid), len(grid) - shift)
            for j in range(last - first):
                out[uint64(first + j)] += tap * grid[uint64(first + shift + j)]


@compiled(allocates=False)
def extent(Z: Array, low: Array, high: Array) -> None:
    """Each column's least and greatest value; NumPy is slow at this on narrow arrays."""
    for k in range(Z.shape[1]):
        lowest = highest = Z[0, k]
        for i in range(len(Z)):
            lowest, highest = min(lowest, Z[i, k]), max(highest, Z[i, k])
        low[k], high[k] = lowest, highest
