"""The compiled loops over rows with missing values."""

import math

import numpy as np

from bayesreduce.core.jit import REORDER_SUMS, compiled, subroutine
from bayesreduce.core.types import Array
from bayesreduce.density.lanes import WIDTH, load, padded, repeat, store


def condition(
    Z: Array, mean: Array, factors: Array, noise: float, weights: Array, uncertainty: Array
) -> Array:
    """Fill each row's missing values in place, under the normal with the precision ``(I - F F') / noise``.

    Returns the known cells' log densities, less terms in pi and half the precision's log determinant.
    The missing values' weighted conditional covariances are added to ``uncertainty``, unless it is empty.

    With G the missing values' rows of the factors and t the known cells' scores on them, they are
    ``(I - G G')^-1 G t``, which equals ``G (I - G' G)^-1 t``. The smaller system is solved.
    """
    width, rank = factors.shape
    scratch = np.empty(width, np.intp), np.empty(rank), np.empty(rank), np.empty((rank, rank))
    _condition(Z, mean, factors, noise, weights, uncertainty, *scratch, densities := np.empty(len(Z)))
    return densities


@compiled(allocates=False, fastmath=REORDER_SUMS)
def _condition(
    Z: Array,
    mean: Array,
    factors: Array,
    noise: float,
    weights: Array,
    uncertainty: Array,
    absent: Array,
    scores: Array,
    solved: Array,
    system: Array,
    densities: Array,
) -> None:
    width, rank = factors.shape
    for row in range(len(Z)):
        n_missing, squares = 0, 0.0
        scores[:] = 0
        for column in range(width):
            z = Z[row, column] - mean[column]
            if np.isnan(z):
                absent[n_missing] = column
                n_missing += 1
            else:
                squares += z * z
                for k in range(rank):
                    scores[k] += z * factors[column, k]
        size, log_determinant = min(n_missing, rank), _factorise(factors, absent[:n_missing], system)
        for a in range(size):
            solved[a] = _dot(factors[absent[a]], scores, rank) if n_missing <= rank else scores[a]
        _solve(system, solved, size)
        squares -= _dot(scores, scores, rank)
        for a, hidden in enumerate(absent[:n_missing]):
            expected = solved[a] if n_missing <= rank else _dot(factors[hidden], solved, rank)
            Z[row, hidden] = mean[hidden] + expected
            squares -= expected * _dot(factors[hidden], scores, rank)
        densities[row] = 0.5 * (n_missing * math.log(noise) - squares / noise) - log_determinant
        for a in range(size if len(uncertainty) else 0):
            solved[:] = 0
            solved[a] = weights[row] * noise
            _solve(system, solved, size)
            for b in range(size):
                uncertainty[absent[a], absent[b]] += solved[b]


def hidden_errors(edges: Array, hidden: Array, Z: Array, factors: Array, noise: float) -> tuple[Array, Array]:
    """What `condition` would miss by, if each pattern of cells were hidden in each complete centred row.

    Pattern i hides the columns ``hidden[edges[i] : edges[i + 1]]``. Returns the errors, of shape (hidden
    cells, rows), and the log densities, of shape (patterns, rows). With r a row times ``I - F F'``, the
    errors are ``(I - G G')^-1 r``, so one factorisation serves all rows.
    """
    n, (width, rank) = len(Z), factors.shape
    residuals = np.zeros((width, padded(n)))
    residuals[:, :n] = Z.T - factors @ (Z @ factors).T
    errors, heights = np.empty((len(hidden), padded(n))), np.empty(len(edges) - 1)
    explained = np.empty((len(heights), padded(n)))
    scratch = np.empty((rank, rank)), np.empty((rank, WIDTH))
    _hidden_errors(edges, hidden, residuals, factors, *scratch, errors, explained, heights)
    heights += 0.5 * np.log(noise) * np.diff(edges)
    squares = (Z.T * residuals[:, :n]).sum(axis=0) - explained[:, :n]
    return errors[:, :n], heights[:, None] - 0.5 * squares / noise


@compiled(allocates=False, fastmath=REORDER_SUMS)
def _hidden_errors(
    edges: Array,
    hidden: Array,
    residuals: Array,
    factors: Array,
    system: Array,
    solved: Array,
    errors: Array,
    explained: Array,
    heights: Array,
) -> None:
    """A vector of rows at a time. ``explained`` gets the products of their errors and residuals."""
    rank, zero = factors.shape[1], repeat(0, errors)
    for pattern in range(len(heights)):
        absent = hidden[edges[pattern] : edges[pattern + 1]]
        size, is_direct = min(len(absent), rank), len(absent) <= rank
        heights[pattern] = -_factorise(factors, absent, system)
        for j in range(0, residuals.shape[1], WIDTH):
            for a in range(size):
                value = load(residuals, absent[a], j) if is_direct else zero
                for column in absent[: 0 if is_direct else len(absent)]:
                    value += load(residuals, column, j) * repeat(factors[column, a], errors)
                for b in range(a):
                    value = value - load(solved, b, 0) * repeat(system[a, b], errors)
                store(solved, a, 0, value * repeat(1 / system[a, a], errors))
            for a in range(size - 1, -1, -1):
                value = load(solved, a, 0)
                for b in range(a + 1, size):
                    value = value - load(solved, b, 0) * repeat(system[b, a], errors)
                store(solved, a, 0, value * repeat(1 / system[a, a], errors))
            products = zero
            for a in range(len(absent)):
                residual = load(residuals, absent[a], j)
                error = load(solved, a, 0) if is_direct else residual
                for k in range(0 if is_direct else rank):
                    error += load(solved, k, 0) * repeat(factors[absent[a], k], errors)
                store(errors, edges[pattern] + a, j, error)
                products += error * residual
            store(explained, pattern, j, products)


@subroutine(fastmath=REORDER_SUMS)
def _factorise(factors: Array, absent: Array, system: Array) -> float:
    """Write Cholesky's factor of the smaller of ``I - G G'`` and ``I - G' G``; return its log determinant."""
    rank, log_determinant = factors.shape[1], 0.0
    size, is_direct = min(len(absent), rank), len(absent) <= rank
    for a in range(size):
        for b in range(a + 1):
            system[a, b] = (a == b) - (_dot(factors[absent[a]], factors[absent[b]], rank) if is_direct else 0)
    for hidden in absent[: 0 if is_direct else len(absent)]:
        for a in range(size):
            for b in range(a + 1):
                system[a, b] -= factors[hidden, a] * factors[hidden, b]
    for a in range(size):
        for b in range(a + 1):
            rest = system[a, b] - _dot(system[a], system[b], b)
            system[a, b] = rest / system[b, b] if b < a else math.sqrt(max(rest, 1e-12))
        log_determinant += math.log(system[a, a])
    return log_determinant


@subroutine(fastmath=REORDER_SUMS)
def _dot(first: Array, second: Array, size: int) -> float:
    total = 0.0
    for index in range(size):
        total += first[index] * second[index]
    return total


@subroutine(fastmath=REORDER_SUMS)
def _solve(lower: Array, vector: Array, size: int) -> None:
    for a in range(size):
        vector[a] = (vector[a] - _dot(lower[a], vector, a)) / lower[a, a]
    for a in range(size - 1, -1, -1):
        vector[a] /= lower[a, a]
        for b in range(a):
            vector[b] -= lower[a, b] * vector[a]
