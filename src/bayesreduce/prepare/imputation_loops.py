"""The compiled loops over rows with missing values."""

import numpy as np

from bayesreduce.core.jit import REORDER_SUMS, compiled
from bayesreduce.core.types import Array


@compiled()
def standardise(Z: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Standardise in place, passing over NaN. Returns the means, the deviations and the weights known."""
    n_rows, width = Z.shape
    counts, sums, squares = np.zeros(width), np.zeros(width), np.zeros(width)
    origin = np.full(width, np.nan)  # a value of the column, so that a constant one has no spread at all
    for row in range(n_rows):
        for column in range(width):
            origin[column] = Z[row, column] if np.isnan(origin[column]) else origin[column]
            is_known = not np.isnan(Z[row, column])
            step = Z[row, column] - origin[column] if is_known else 0.0
            counts[column] += weights[row] * is_known
            sums[column] += weights[row] * step
            squares[column] += weights[row] * step * step
    inverse = np.empty(width)
    for column in range(width):
        step = sums[column] / counts[column]
        origin[column] += step
        squares[column] = np.sqrt(squares[column] / counts[column] - step * step)
        inverse[column] = 1 / squares[column]
    for row in range(n_rows):
        for column in range(width):
            Z[row, column] = (Z[row, column] - origin[column]) * inverse[column]
    return origin, squares, counts


@compiled(fastmath=REORDER_SUMS)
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
    absent, scores, solved = np.empty(width, np.intp), np.empty(rank), np.empty(rank)
    system, densities = np.empty((rank, rank)), np.empty(len(Z))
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
        size = _factorise(factors, absent[:n_missing], system)
        for a in range(size):
            solved[a] = _dot(factors[absent[a]], scores, rank) if n_missing <= rank else scores[a]
        _solve(system, solved, size)
        squares -= _dot(scores, scores, rank)
        for a, hidden in enumerate(absent[:n_missing]):
            expected = solved[a] if n_missing <= rank else _dot(factors[hidden], solved, rank)
            Z[row, hidden] = mean[hidden] + expected
            squares -= expected * _dot(factors[hidden], scores, rank)
        densities[row] = 0.5 * (n_missing * np.log(noise) - squares / noise)
        for a in range(size):
            densities[row] -= np.log(system[a, a])
        for a in range(size if len(uncertainty) else 0):
            solved[:] = 0
            solved[a] = weights[row] * noise
            _solve(system, solved, size)
            for b in range(size):
                uncertainty[absent[a], absent[b]] += solved[b]
    return densities


@compiled(fastmath=REORDER_SUMS)
def hidden_errors(is_hidden: Array, Z: Array, factors: Array, noise: float) -> tuple[Array, Array]:
    """What `condition` would miss by, if each pattern of cells were hidden in each complete centred row.

    Returns the errors, of shape (hidden cells, rows), and the log densities, of shape (patterns, rows). With
    r a row times ``I - F F'``, the errors are ``(I - G G')^-1 r``, so one factorisation serves all rows.
    """
    rank, residuals = factors.shape[1], Z - (Z @ factors) @ factors.T
    errors, densities = np.empty((is_hidden.sum(), len(Z))), np.empty((len(is_hidden), len(Z)))
    system, solved, wholes, start = np.empty((rank, rank)), np.empty(rank), (Z * residuals).sum(axis=1), 0
    for pattern in range(len(is_hidden)):
        absent = np.flatnonzero(is_hidden[pattern])
        size, height = _factorise(factors, absent, system), 0.5 * len(absent) * np.log(noise)
        for a in range(size):
            height -= np.log(system[a, a])
        for row in range(len(Z)):
            own, squares, is_direct = residuals[row], wholes[row], len(absent) <= rank
            solved[:size] = 0
            for a, hidden in enumerate(absent):
                if is_direct:
                    solved[a] = own[hidden]
                else:
                    for k in range(rank):
                        solved[k] += own[hidden] * factors[hidden, k]
            _solve(system, solved, size)
            for a, hidden in enumerate(absent):
                error = solved[a] if is_direct else own[hidden] + _dot(factors[hidden], solved, rank)
                errors[start + a, row] = error
                squares -= error * own[hidden]
            densities[pattern, row] = height - 0.5 * squares / noise
        start += len(absent)
    return errors, densities


@compiled(fastmath=REORDER_SUMS)
def _factorise(factors: Array, absent: Array, system: Array) -> int:
    """Factorise the smaller of ``I - G G'`` and ``I - G' G`` into ``system``, and return its size."""
    rank = factors.shape[1]
    size = min(len(absent), rank)
    if len(absent) <= rank:
        for a in range(size):
            for b in range(a + 1):
                system[a, b] = (a == b) - _dot(factors[absent[a]], factors[absent[b]], rank)
    else:
        for a in range(size):
            for b in range(a + 1):
                system[a, b] = a == b
        for hidden in absent:
            for a in range(size):
                for b in range(a + 1):
                    system[a, b] -= factors[hidden, a] * factors[hidden, b]
    _cholesky(system, size)
    return size


@compiled(fastmath=REORDER_SUMS)
def _dot(first: Array, second: Array, size: int) -> float:
    total = 0.0
    for index in range(size):
        total += first[index] * second[index]
    return total


@compiled(fastmath=REORDER_SUMS)
def _cholesky(system: Array, size: int) -> None:
    for a in range(size):
        for b in range(a):
            system[a, b] = (system[a, b] - _dot(system[a], system[b], b)) / system[b, b]
        system[a, a] = np.sqrt(max(system[a, a] - _dot(system[a], system[a], a), 1e-12))


@compiled(fastmath=REORDER_SUMS)
def _solve(lower: Array, vector: Array, size: int) -> None:
    for a in range(size):
        vector[a] = (vector[a] - _dot(lower[a], vector, a)) / lower[a, a]
    for a in range(size - 1, -1, -1):
        vector[a] /= lower[a, a]
        for b in range(a):
            vector[b] -= lower[a, b] * vector[a]
