"""The compiled loops over the rows of a cell. `bayesreduce.density.cells` prepares their arguments.

A cell is a float32 matrix with a column for each of its rows, padded to whole vectors by far points. It has a
line for each coordinate, then any lines of values. ``table`` holds the cells in turn, and ``shapes``
each cell's start, lines and columns. Queries come sorted by cell, through ``order``, and are taken four at a
time, so that each column is loaded once for all four.
"""

import math

import numpy as np

from bayesreduce.core.jit import REORDER_SUMS, compiled, subroutine
from bayesreduce.core.types import Array
from bayesreduce.density.lanes import (
    WIDTH,
    exp2_negative,
    least,
    lesser,
    load,
    repeat,
    root,
    store,
    total,
    where_equal,
)
from bayesreduce.density.pair_loops import HALVINGS, ROWS, least_in_row

Four = tuple[int, int, int, int]


@subroutine()
def _next_four(order: Array, cells: Array, start: int) -> tuple[Four, int]:
    """Up to four queries of one cell, the last repeated if they are fewer, and where the next ones start."""
    last = start
    while last + 1 < min(start + ROWS, len(order)) and cells[order[last + 1]] == cells[order[start]]:
        last += 1
    return (order[start], order[min(start + 1, last)], order[min(start + 2, last)], order[last]), last + 1


@compiled(inline="always")
def _cell(table: Array, shapes: Array, index: int) -> Array:
    start, lines, columns = shapes[index, 0], shapes[index, 1], shapes[index, 2]
    return table[start : start + lines * columns].reshape(lines, columns)


@subroutine()
def squares_of_four(queries: Array, four: Four, cell: Array, start: int, out: Array) -> None:
    a, b, c, e = four
    for j in range(start, cell.shape[1], WIDTH):
        q0 = q1 = q2 = q3 = repeat(0, out)
        for k in range(queries.shape[1]):
            z = load(cell, k, j)
            t0, t1 = z - repeat(queries[a, k], out), z - repeat(queries[b, k], out)
            t2, t3 = z - repeat(queries[c, k], out), z - repeat(queries[e, k], out)
            q0, q1, q2, q3 = q0 + t0 * t0, q1 + t1 * t1, q2 + t2 * t2, q3 + t3 * t3
        store(out, 0, j, q0)
        store(out, 1, j, q1)
        store(out, 2, j, q2)
        store(out, 3, j, q3)


@subroutine()
def _laplace(squares: Array, start: int, stop: int, length: float, out: Array) -> None:
    rate = repeat(1 / (length * math.log(2)), out)
    for r in range(ROWS):
        for j in range(start, stop, WIDTH):
            store(out, r, j, exp2_negative(root(load(squares, r, j)) * rate))


@subroutine()
def _weigh(kernels: Array, cell: Array, first: int, classes: Array, four: Four, out: Array) -> None:
    """For each class, the product of the kernels with its line of the cell, counted from ``first``."""
    for slot in range(len(classes)):
        s0 = s1 = s2 = s3 = repeat(0, cell)
        for j in range(0, cell.shape[1], WIDTH):
            values = load(cell, first + slot, j)
            s0, s1 = s0 + values * load(kernels, 0, j), s1 + values * load(kernels, 1, j)
            s2, s3 = s2 + values * load(kernels, 2, j), s3 + values * load(kernels, 3, j)
        code = classes[slot]
        out[code, four[0]], out[code, four[1]] = total(s0), total(s1)
        out[code, four[2]], out[code, four[3]] = total(s2), total(s3)


@compiled(allocates=False)
def nearest_columns(
    queries: Array,
    order: Array,
    cells: Array,
    table: Array,
    shapes: Array,
    scratch: Array,
    found: Array,
    squares: Array,
) -> None:
    """The column of its cell that is nearest to each query, and the squared distance."""
    for j in range(scratch.shape[1]):
        scratch[ROWS, j] = j
    start, beyond = 0, repeat(scratch.shape[1], scratch)
    while start < len(order):
        four, start = _next_four(order, cells, start)
        cell = _cell(table, shapes, cells[four[0]])
        squares_of_four(queries, four, cell, 0, scratch)
        for r in range(ROWS):
            squares[four[r]] = low = least_in_row(scratch, r, 0, cell.shape[1])
            first, target = beyond, repeat(low, scratch)
            for j in range(0, cell.shape[1], WIDTH):
                first = lesser(
                    first, where_equal(load(scratch, r, j), target, load(scratch, ROWS, j), beyond)
                )
            found[four[r]] = least(first)


@compiled(allocates=False)
def cell_sums(
    queries: Array,
    order: Array,
    cells: Array,
    table: Array,
    shapes: Array,
    cell_classes: Array,
    class_edges: Array,
    precisions: Array,
    lengths: Array,
    scratch: Array,
    out: Array,
) -> None:
    """Sums by class into the zeros ``out`` (kernels, K, n): Gaussian ones, then with ``lengths`` Laplace's.

    After its coordinates, a cell has a line of masses for each of its ``cell_classes``, and with
    ``lengths`` one of coefficients. The Gaussian sums are relative to the kernel of the nearest row. A cell
    of one class has no columns, and sums of 1.
    """
    d, kernels, squares = queries.shape[1], scratch[:ROWS], scratch[ROWS:]
    start = 0
    while start < len(order):
        four, start = _next_four(order, cells, start)
        current = cells[four[0]]
        classes = cell_classes[class_edges[current] : class_edges[current + 1]]
        if len(classes) == 1:
            for m in range(len(precisions)):
                for r in range(ROWS):
                    out[m, classes[0], four[r]] = 1
            continue
        cell = _cell(table, shapes, current)
        squares_of_four(queries, four, cell, 0, squares)
        if len(lengths):
            _laplace(squares, 0, cell.shape[1], lengths[current], kernels)
            _weigh(kernels, cell, d + len(classes), classes, four, out[-1])
        for r in range(ROWS if len(precisions) else 0):
            low = repeat(least_in_row(squares, r, 0, cell.shape[1]), cell)
            for j in range(0, cell.shape[1], WIDTH):
                store(squares, r, j, load(squares, r, j) - low)
        for m in range(len(precisions)):
            rate = repeat(HALVINGS * precisions[m], cell)
            for r in range(ROWS):
                for j in range(0, cell.shape[1], WIDTH):
                    store(kernels, r, j, exp2_negative(load(squares, r, j) * rate))
            _weigh(kernels, cell, d, classes, four, out[m])


@compiled(allocates=False)
def laplace_gram(rows: Array, cell: Array, length: float, squares: Array, gram: Array) -> None:
    """The upper triangle of ``exp(-distance / length)`` between a cell's rows."""
    last = len(rows) - 1
    for i in range(0, len(rows), ROWS):
        four, first = (i, min(i + 1, last), min(i + 2, last), min(i + 3, last)), i - i % WIDTH
        squares_of_four(rows, four, cell, first, squares)
        _laplace(squares, first, cell.shape[1], length, gram[i:])


@compiled(allocates=False)
def spread_masses(
    starts: Array, classes: Array, masses: Array, members: Array, slots: Array, out: Array
) -> None:
    """Write some rows of a CSR matrix of masses as columns, with class k on the line ``slots[k]``."""
    for column, row in enumerate(members):
        for entry in range(starts[row], starts[row + 1]):
            out[slots[classes[entry]], column] = masses[entry]


@compiled(fastmath=REORDER_SUMS)
def margins(
    rows: Array, least_squares: Array, edges: Array, cells: Array, centre: Array
) -> tuple[Array, Array]:
    """The rows of some cells, and by how much their squared distance to ``centre`` exceeds their least."""
    size = filled = 0
    for cell in cells:
        size += edges[cell + 1] - edges[cell]
    positions, excess = np.empty(size, np.intp), np.empty(size, np.float32)
    for cell in cells:
        for i in range(edges[cell], edges[cell + 1]):
            row, square = rows[i], np.float32(0)
            for k in range(len(row)):
                square += (row[k] - centre[k]) ** 2
            positions[filled], excess[filled] = i, square - least_squares[i]
            filled += 1
    return positions, excess
