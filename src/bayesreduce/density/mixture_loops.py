"""The compiled loops of normal mixtures.

A component is a mean, an upper triangular ``sphere`` that makes ``(z - mean) @ sphere`` standard normal, and
the log of its height. ``columns`` holds the rows as columns, padded to whole tiles.
"""

import math

import numpy as np

from bayesreduce.core.jit import REORDER_SUMS, compiled, subroutine
from bayesreduce.core.types import Array
from bayesreduce.density.lanes import HUGE, WIDTH, exp2_negative, lesser, load, padded, repeat, store

TILE = 4 * WIDTH
LEAST_RESPONSIBILITY = 0.01  # a row counts toward a component only by its excess over this


@compiled(allocates=False, fastmath=REORDER_SUMS)
def add_class_products(Z: Array, codes: Array, weights: Array, u: Array, products: Array) -> None:
    """Each class's weighted sum of ``u u'``, where u is a row followed by 1."""
    d = Z.shape[1]
    u[d] = 1
    for row in range(len(Z)):
        code = np.uint64(codes[row])
        for i in range(d):
            u[i] = Z[row, i]
        for i in range(d + 1):
            factor = weights[row] * u[i]
            for j in range(d + 1):
                products[code, i, j] += factor * u[j]


def sphere_of(covariance: Array, sphere: Array) -> float:
    """Write the transposed inverse of Cholesky's factor, and return its log determinant."""
    return _eliminate(covariance, sphere, np.empty(covariance.shape), np.empty(covariance.shape))


@compiled(allocates=False, fastmath=REORDER_SUMS)
def _eliminate(covariance: Array, sphere: Array, left: Array, right: Array) -> float:
    d, log_height = len(covariance), 0.0
    for i in range(d):
        for j in range(d):
            left[i, j], right[i, j] = covariance[i, j], i == j
    for k in range(d):
        pivot = max(left[k, k], 1e-7 * covariance[k, k])
        for i in range(k + 1, d):
            factor, target, source = left[k, i] / pivot, left[i, i:], left[k, i:]
            for j in range(len(target)):
                target[j] -= factor * source[j]
            for j in range(k + 1):
                right[i, j] -= factor * right[k, j]
        for j in range(d):
            sphere[j, k] = right[k, j] / math.sqrt(pivot)
        log_height -= 0.5 * math.log(pivot)
    return log_height


@subroutine()
def _costs(
    columns: Array, start: int, means: Array, spheres: Array, log_heights: Array, work: Array, out: Array
) -> None:
    """Minus the log of each component's weighted density, at a tile of rows."""
    half, highest = repeat(0.5, out), repeat(HUGE, out)
    for c in range(len(means)):
        q0 = q1 = q2 = q3 = repeat(0, out)
        for i in range(len(columns)):
            for j in range(0, TILE, WIDTH):
                store(work, i, j, load(columns, i, start + j) - repeat(means[c, i], out))
            y0 = y1 = y2 = y3 = repeat(0, out)
            for k in range(i + 1):
                entry = repeat(spheres[c, np.uint64(k), np.uint64(i)], out)
                y0, y1 = y0 + entry * load(work, k, 0), y1 + entry * load(work, k, WIDTH)
                y2, y3 = y2 + entry * load(work, k, 2 * WIDTH), y3 + entry * load(work, k, 3 * WIDTH)
            q0, q1, q2, q3 = q0 + y0 * y0, q1 + y1 * y1, q2 + y2 * y2, q3 + y3 * y3
        height = repeat(log_heights[c], out)
        store(out, c, 0, lesser(half * q0 - height, highest))
        store(out, c, WIDTH, lesser(half * q1 - height, highest))
        store(out, c, 2 * WIDTH, lesser(half * q2 - height, highest))
        store(out, c, 3 * WIDTH, lesser(half * q3 - height, highest))


@subroutine()
def _relative_densities(
    costs: Array, n_components: int, lowest: Array, sums: Array, line: int, start: int
) -> None:
    """Replace a tile's costs by densities relative to the highest. Write the lowest cost, and their sum."""
    rate = repeat(1 / math.log(2), costs)
    for j in range(0, TILE, WIDTH):
        low, running = repeat(HUGE, costs), repeat(0, costs)
        for c in range(n_components):
            low = lesser(load(costs, c, j), low)
        for c in range(n_components):
            density = exp2_negative((load(costs, c, j) - low) * rate)
            store(costs, c, j, density)
            running += density
        store(lowest, line, start + j, low)
        store(sums, line, start + j, running)


def mixture_sums(
    columns: Array, means: Array, spheres: Array, log_heights: Array, edges: Array, lowest: Array, sums: Array
) -> None:
    """Class k, of components ``edges[k]:edges[k + 1]``, has the log density ``log(sums[k]) - lowest[k]``."""
    work, costs = (np.empty((lines, TILE), columns.dtype) for lines in (len(columns), len(means)))
    _class_sums(columns, means, spheres, log_heights, edges, work, costs, lowest, sums)


@compiled(allocates=False, fastmath=REORDER_SUMS)  # as `_expect`, so that their subroutines compile once
def _class_sums(
    columns: Array,
    means: Array,
    spheres: Array,
    log_heights: Array,
    edges: Array,
    work: Array,
    costs: Array,
    lowest: Array,
    sums: Array,
) -> None:
    for k in range(len(edges) - 1):
        own = slice(edges[k], edges[k + 1])
        for start in range(0, columns.shape[1], TILE):
            _costs(columns, start, means[own], spheres[own], log_heights[own], work, costs)
            _relative_densities(costs, edges[k + 1] - edges[k], lowest, sums, k, start)


def em_step(
    rows: Array,
    columns: Array,
    weights: Array,
    prior: Array,
    prior_rows: float,
    means: Array,
    spheres: Array,
    log_heights: Array,
) -> None:
    """One step of EM, in place. Each covariance is drawn toward ``prior``, as by ``prior_rows`` more rows."""
    n_components, d = means.shape
    masses, shifts = np.zeros(n_components) + 1e-9, np.zeros((n_components, d))
    scatters = np.zeros((n_components * d + 1, padded(d)), np.float32)
    scratch = np.empty((2 + d + n_components, TILE), np.float32)
    scale = _expect(rows, columns, weights, means, spheres, log_heights, scratch, masses, shifts, scatters)
    _maximise(
        masses, scale, shifts, scatters, prior, prior_rows, means, spheres, log_heights, np.empty((3, d, d))
    )


@compiled(allocates=False, fastmath=REORDER_SUMS)
def _expect(
    rows: Array,
    columns: Array,
    weights: Array,
    means: Array,
    spheres: Array,
    log_heights: Array,
    scratch: Array,
    masses: Array,
    shifts: Array,
    scatters: Array,
) -> float:
    """Add up each component's mass, its rows' offsets from its mean, and the offsets' products.

    Returns the rows' weight over the sum of the masses. The last line of ``scatters`` is scratch.
    """
    n_components, d = means.shape
    sums, work, densities, offset = scratch[1:], scratch[2:], scratch[2 + d :], scatters[-1:]
    all_weight, all_mass = 0.0, 1e-9 * n_components
    for start in range(0, len(rows), TILE):
        _costs(columns, start, means, spheres, log_heights, work, densities)
        _relative_densities(densities, n_components, scratch, sums, 0, 0)
        size = min(TILE, len(rows) - start)
        for t in range(size):
            all_weight += weights[start + t]
        for c in range(n_components):
            for t in range(size):
                if densities[c, t] > LEAST_RESPONSIBILITY * sums[0, t]:
                    mass = (densities[c, t] / sums[0, t] - LEAST_RESPONSIBILITY) * weights[start + t]
                    masses[c] += mass
                    all_mass += mass
                    for i in range(d):
                        offset[0, i] = rows[start + t, i] - means[c, i]
                    for i in range(d):
                        shifts[c, i] += mass * offset[0, i]
                        factor, line = repeat(mass * offset[0, i], offset), c * d + i
                        for j in range(0, offset.shape[1], WIDTH):
                            store(scatters, line, j, load(scatters, line, j) + factor * load(offset, 0, j))
    return all_weight / all_mass


@compiled(allocates=False, fastmath=REORDER_SUMS)
def _maximise(
    masses: Array,
    scale: float,
    shifts: Array,
    scatters: Array,
    prior: Array,
    prior_rows: float,
    means: Array,
    spheres: Array,
    log_heights: Array,
    scratch: Array,
) -> None:
    n_components, d = means.shape
    covariance = scratch[0]
    for c in range(n_components):
        for i in range(d):
            means[c, i] += shifts[c, i] / masses[c]
            for j in range(d):
                scatter = scatters[c * d + i, j] - shifts[c, i] * shifts[c, j] / masses[c]
                covariance[i, j] = (scatter + prior_rows * prior[i, j]) / (masses[c] + prior_rows)
        log_heights[c] = _eliminate(covariance, spheres[c], scratch[1], scratch[2]) + math.log(
            masses[c] * scale
        )
