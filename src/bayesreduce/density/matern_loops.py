"""The compiled loops of a Gaussian process. `bayesreduce.density.matern` prepares their arguments.

``cell`` has a line for each coordinate and a column for each point, padded to whole vectors. All arrays share
one precision. On blocks of a few hundred rows, these loops invert several times as fast as LAPACK.

``factors`` holds two triangles side by side: for the kernel matrix ``R'R``, row i has ``inv(R')`` as far as
the vector of its diagonal, and then R from that vector on, one vector to the right of its place. The response
is one more column of R. So one elimination, over whole rows, gives all three.
"""

import math
from typing import Any

import numpy as np

from bayesreduce.core.jit import compiled, subroutine
from bayesreduce.core.types import Array
from bayesreduce.density.cell_loops import squares_of_four
from bayesreduce.density.lanes import WIDTH, exp2_negative, lesser, load, repeat, root, store, total
from bayesreduce.density.pair_loops import ROWS

TILE = 8  # rows that are eliminated together, in registers
FAR = 25.0  # the likelihood's kernel is level beyond this distance, which keeps products clear of subnormals
HALVINGS = 1 / math.log(2)


@compiled(allocates=False)
def kernel_sums(queries: Array, cell: Array, squares: Array, out: Array) -> None:
    """Each query's sum of ``(1 + r) exp(-r)`` times the cell's last line."""
    last, one, rate = len(queries) - 1, repeat(1, cell), repeat(HALVINGS, cell)
    for i in range(0, len(queries), ROWS):
        four = i, min(i + 1, last), min(i + 2, last), min(i + 3, last)
        squares_of_four(queries, four, cell, 0, squares)
        for r in range(ROWS):
            running = repeat(0, cell)
            for j in range(0, cell.shape[1], WIDTH):
                distance = root(load(squares, r, j))
                running += load(cell, len(cell) - 1, j) * (one + distance) * exp2_negative(distance * rate)
            out[four[r]] = total(running)


@compiled(allocates=False)
def kernel_rows(queries: Array, cell: Array, is_upper: bool, out: Array) -> None:
    """The kernel matrix, or its upper triangle, into rows that are padded to a multiple of four."""
    last, one, rate = len(queries) - 1, repeat(1, cell), repeat(HALVINGS, cell)
    for i in range(0, len(queries), ROWS):
        first = i - i % WIDTH if is_upper else 0
        squares_of_four(
            queries, (i, min(i + 1, last), min(i + 2, last), min(i + 3, last)), cell, first, out[i:]
        )
        for r in range(i, i + ROWS):
            for j in range(first, cell.shape[1], WIDTH):
                distance = root(load(out, r, j))
                store(out, r, j, (one + distance) * exp2_negative(distance * rate))


@subroutine()
def _entry(array: Array, row: int, column: int) -> Any:
    """One entry in every lane. Unsigned indices spare the test for negative ones."""
    return repeat(array[np.uintp(row), np.uintp(column)], array)


@subroutine()
def _products(factors: Array, left: int, right: int, start: int, stop: int, out: Array) -> None:
    """``factors[start:stop, left : left + TILE].T @ factors[start:stop, right : right + WIDTH]``."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = repeat(0, out)
    for k in range(start, stop):
        z = load(factors, k, right)
        s0, s1 = s0 + z * _entry(factors, k, left), s1 + z * _entry(factors, k, left + 1)
        s2, s3 = s2 + z * _entry(factors, k, left + 2), s3 + z * _entry(factors, k, left + 3)
        s4, s5 = s4 + z * _entry(factors, k, left + 4), s5 + z * _entry(factors, k, left + 5)
        s6, s7 = s6 + z * _entry(factors, k, left + 6), s7 + z * _entry(factors, k, left + 7)
    for r, sums in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
        store(out, r, 0, sums)


@compiled(allocates=False)
def factorise(
    Z: Array, cell: Array, y: Array, ridges: Array, factors: Array, decay: Array, tile: Array
) -> tuple[float, float]:
    """Fill the zeros ``factors``, and ``decay`` with ``exp(-r)``. Returns log det R, and ``y' inv(R'R) y``.

    They are NaN if the matrix is not positive definite in this precision.
    """
    n, last, width = len(Z), len(Z) - 1, cell.shape[1]
    one, rate, far = repeat(1, cell), repeat(HALVINGS, cell), repeat(FAR, cell)
    for i in range(0, n, ROWS):
        first = i - i % WIDTH
        squares_of_four(Z, (i, min(i + 1, last), min(i + 2, last), min(i + 3, last)), cell, first, decay[i:])
        for r in range(i, min(i + ROWS, n)):
            for j in range(first, width, WIDTH):
                distance = lesser(root(load(decay, r, j)), far)
                falls = exp2_negative(distance * rate)
                store(decay, r, j, falls)
                store(factors, r, j + WIDTH, (one + distance) * falls)
    for i in range(n):
        factors[i, i], factors[i, i + WIDTH], factors[i, n + WIDTH] = 1, 1 + ridges[i], y[i]
    log_determinant = square = 0.0
    for i in range(0, n, TILE):
        for j in range(0, width + WIDTH, WIDTH):
            _products(factors, i + WIDTH, j, j if j <= i else 0, i, tile)
            for r in range(TILE):
                store(factors, i + r, j, load(factors, i + r, j) - load(tile, r, 0))
        for r in range(i, min(i + TILE, n)):
            pivot = float(factors[r, r + WIDTH])
            for k in range(i, r):
                pivot -= float(factors[k, r + WIDTH]) ** 2
            scale = repeat(1 / math.sqrt(pivot), cell)
            for j in range(0, width + WIDTH, WIDTH):
                rest = load(factors, r, j)
                for k in range(i, r):
                    rest = rest - load(factors, k, j) * _entry(factors, k, r + WIDTH)
                store(factors, r, j, rest * scale)
            log_determinant += math.log(pivot) / 2
            square += float(factors[r, n + WIDTH]) ** 2
    return log_determinant, square


@compiled(allocates=False)
def differentiate(
    cell: Array, ridges: Array, variance: float, factors: Array, decay: Array, tile: Array, out: Array
) -> float:
    """From what `factorise` leaves, the likelihood's slope in the log noise.

    The zeros ``out`` get the gradient by ``cell``, and in one more line the dual coefficients.
    """
    n, (d, width), by_noise = len(ridges), cell.shape, 0.0
    for j in range(0, n, WIDTH):
        duals = repeat(0, cell)
        for k in range(j, n):
            duals += load(factors, k, j) * _entry(factors, k, n + WIDTH)
        store(out, d, j, duals)
    for i in range(0, n, TILE):
        first, stop = i - i % WIDTH, min(i + TILE, n)
        for j in range(first, width, WIDTH):
            _products(factors, i, j, j, n, tile)
            share = repeat(0.5 if j == first else 1.0, cell)  # a pair on the diagonal's vector comes twice
            for r in range(i, stop):
                excess = load(tile, r - i, 0) - load(out, d, j) * repeat(out[d, r] / variance, cell)
                store(decay, r, j, load(decay, r, j) * excess * share)
                if j == first:
                    by_noise += ridges[r] * (out[d, r] ** 2 / variance - tile[r - i, r - first])
        for r in range(i, stop):
            for k in range(d):
                own, pulls = _entry(cell, k, r), repeat(0, cell)
                for j in range(first, width, WIDTH):
                    pull = load(decay, r, j) * (own - load(cell, k, j))
                    store(out, k, j, load(out, k, j) - pull)
                    pulls += pull
                out[k, r] += total(pulls)
    return by_noise / 2
