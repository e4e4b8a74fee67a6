"""The compiled loops over pairs of rows. `bayesreduce.density.exact` prepares their arguments.

``centres`` has a row for each coordinate, then one of weights and one of tags. Class c takes the columns
``edges[c]:edges[c + 1]``, padded to whole vectors by far points of weight 0. ``queries`` has a row for each
point, with its tag last; a query skips the centres that share its tag. Queries are taken four at a time, so
that each centre is loaded once for all four.
"""

import math

import numpy as np

from bayesreduce.core.jit import compiled, subroutine
from bayesreduce.core.types import Array
from bayesreduce.density.lanes import (
    HUGE,
    WIDTH,
    exp2_negative,
    least,
    lesser,
    load,
    repeat,
    store,
    total,
    where_equal,
)

ROWS = 4
HALVINGS = 0.5 / math.log(2)  # exp(-q / 2) == 0.5 ** (HALVINGS * q)


@subroutine()
def _squared_distances(queries: Array, i: int, centres: Array, start: int, stop: int, out: Array) -> None:
    d = len(centres) - 2
    skipped = repeat(HUGE if centres.itemsize == 4 else HUGE**8, out)
    for j in range(start, stop, WIDTH):
        q0 = q1 = q2 = q3 = repeat(0, out)
        for k in range(d):
            z = load(centres, k, j)
            t0, t1 = z - repeat(queries[i, k], out), z - repeat(queries[i + 1, k], out)
            t2, t3 = z - repeat(queries[i + 2, k], out), z - repeat(queries[i + 3, k], out)
            q0, q1, q2, q3 = q0 + t0 * t0, q1 + t1 * t1, q2 + t2 * t2, q3 + t3 * t3
        tags = load(centres, d + 1, j)
        store(out, 0, j, where_equal(tags, repeat(queries[i, d], out), skipped, q0))
        store(out, 1, j, where_equal(tags, repeat(queries[i + 1, d], out), skipped, q1))
        store(out, 2, j, where_equal(tags, repeat(queries[i + 2, d], out), skipped, q2))
        store(out, 3, j, where_equal(tags, repeat(queries[i + 3, d], out), skipped, q3))


@subroutine()
def least_in_row(distances: Array, r: int, start: int, stop: int) -> float:
    low = load(distances, r, start)
    for j in range(start + WIDTH, stop, WIDTH):
        low = lesser(low, load(distances, r, j))
    return least(low)


@compiled(allocates=False)
def shifted_sums(
    queries: Array,
    centres: Array,
    edges: Array,
    precisions: Array,
    scratch: Array,
    nearest: Array,
    sums: Array,
) -> None:
    """For each class, the least squared distance, and at each precision the kernel sum relative to it.

    ``queries`` is a stack: one set of points for all classes, or one for each.
    """
    mass = len(centres) - 2
    for c in range(len(edges) - 1):
        points, start, stop = queries[c % len(queries)], edges[c], edges[c + 1]
        for i in range(0, len(points), ROWS):
            _squared_distances(points, i, centres, start, stop, scratch)
            for r in range(ROWS):
                nearest[c, i + r] = low = least_in_row(scratch, r, start, stop)
                shift = repeat(low, scratch)
                for m in range(len(precisions)):
                    rate, running = repeat(HALVINGS * precisions[m], scratch), repeat(0, scratch)
                    for j in range(start, stop, WIDTH):
                        running += load(centres, mass, j) * exp2_negative(
                            (load(scratch, r, j) - shift) * rate
                        )
                    sums[m, c, i + r] = total(running)


@subroutine()
def _add_gradient(
    queries: Array, i: int, centres: Array, forces: Array, on_queries: Array, on_centres: Array
) -> None:
    """Add each pair's force times its difference to the query, and take it from the centre."""
    for k in range(len(centres) - 2):
        x0, x1 = repeat(queries[i, k], forces), repeat(queries[i + 1, k], forces)
        x2, x3 = repeat(queries[i + 2, k], forces), repeat(queries[i + 3, k], forces)
        s0 = s1 = s2 = s3 = repeat(0, forces)
        for j in range(0, centres.shape[1], WIDTH):
            z = load(centres, k, j)
            f0, f1, f2, f3 = load(forces, 0, j), load(forces, 1, j), load(forces, 2, j), load(forces, 3, j)
            t0, t1, t2, t3 = z - x0, z - x1, z - x2, z - x3
            s0, s1, s2, s3 = s0 + f0 * t0, s1 + f1 * t1, s2 + f2 * t2, s3 + f3 * t3
            store(on_centres, k, j, load(on_centres, k, j) - f0 * t0 - f1 * t1 - f2 * t2 - f3 * t3)
        on_queries[i, k], on_queries[i + 1, k] = total(s0), total(s1)
        on_queries[i + 2, k], on_queries[i + 3, k] = total(s2), total(s3)


@compiled(allocates=False)
def value_and_gradient(
    queries: Array,
    codes: Array,
    weights: Array,
    centres: Array,
    edges: Array,
    table: Array,
    floor: float,
    scratch: Array,
    on_queries: Array,
    on_centres: Array,
) -> float:
    """A weighted sum over queries of a function of their class sums S, and its gradient, in one pass.

    With ``t = table[code] @ S``, the function is t if ``floor`` is 0, else ``log(t / S.sum() + floor)``.
    """
    n_classes, mass = len(edges) - 1, len(centres) - 2
    rate, value = repeat(HALVINGS, scratch), 0.0
    for i in range(0, len(queries), ROWS):
        _squared_distances(queries, i, centres, edges[0], edges[n_classes], scratch)
        for r in range(ROWS):
            shift = repeat(least_in_row(scratch, r, edges[0], edges[n_classes]) if floor else 0, scratch)
            code, weight = codes[i + r], weights[i + r]
            scored = everything = repeat(0, scratch)
            for c in range(n_classes):
                running = repeat(0, scratch)
                for j in range(edges[c], edges[c + 1], WIDTH):
                    kernel = load(centres, mass, j) * exp2_negative((load(scratch, r, j) - shift) * rate)
                    store(scratch, r, j, kernel)
                    running += kernel
                scored += running * repeat(table[code, c], scratch)
                everything += running
            if floor:
                share = np.float64(total(scored)) / total(everything)
                value += weight * math.log(share + floor)
                gain = weight / ((share + floor) * total(everything))
            else:
                value += weight * total(scored)
                gain, share = weight, 0.0
            for c in range(n_classes):
                slope = repeat(gain * (table[code, c] - share), scratch)
                for j in range(edges[c], edges[c + 1], WIDTH):
                    store(scratch, r, j, load(scratch, r, j) * slope)
        _add_gradient(queries, i, centres, scratch, on_queries, on_centres)
    return value
