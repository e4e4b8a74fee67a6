"""Gaussian processes with Matern's kernel of order 3/2, ``(1 + r) exp(-r)`` and a length scale of 1.

``noise`` is the variance of a row of weight 1 over that of the process.
"""

from collections.abc import Iterable
from functools import cache

import numpy as np

from bayesreduce.core.types import Array
from bayesreduce.density import lapack
from bayesreduce.density.cell_loops import matern_sums
from bayesreduce.density.lanes import aligned_zeros, padded
from bayesreduce.density.pair_loops import ROWS


def distances(A: Array, B: Array) -> Array:
    """Between each row of A and each row of B."""
    left = np.column_stack([A, np.einsum("ij,ij->i", A, A), np.ones(len(A), A.dtype)])
    right = np.column_stack([-2 * B, np.ones(len(B), B.dtype), np.einsum("ij,ij->i", B, B)])
    squares = left @ right.T
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def _kernel_and_decay(A: Array, B: Array) -> tuple[Array, Array]:
    values = distances(A, B)
    decay = np.negative(values)
    np.exp(decay, out=decay)
    values += 1
    values *= decay
    return values, decay


def kernel(A: Array, B: Array) -> Array:
    """Between each row of A and each row of B."""
    return _kernel_and_decay(A, B)[0]


def weighted_sums(A: Array, B: Array, coefficients: Array) -> Array:
    """``kernel(A, B) @ coefficients``, without the matrix."""
    cell, sums = aligned_zeros(B.shape[1] + 1, padded(len(B)), np.float64), np.empty(len(A))
    cell[:-1, : len(B)], cell[-1, : len(B)] = B.T, coefficients
    matern_sums(
        np.array(A, np.float64, order="C"), cell, aligned_zeros(ROWS, cell.shape[1], np.float64), sums
    )
    return sums


@cache
def _above_diagonal(n: int) -> Array:
    return np.triu(np.ones((n, n), bool), 1)


def log_likelihood(Z: Array, y: Array, weights: Array, noise: float) -> tuple[float, Array, float]:
    """The log marginal likelihood at the best variance, and its gradients by Z and by the log noise.

    Raises LinAlgError if the noise is too small for the precision of Z.
    """
    n, ridges = len(Z), noise / weights
    gram, decay = _kernel_and_decay(Z, Z)
    gram.flat[:: n + 1] = 1 + ridges
    (duals,) = lapack.solve(gram, y[None])
    variance = float(duals @ y) / n + 1e-30
    value = -0.5 * n * np.log(variance) - np.log(gram.diagonal()).sum(dtype=np.float64)
    lapack.invert(gram)
    gram -= np.outer(duals / variance, duals)
    by_noise = -0.5 * gram.diagonal() @ ridges
    gram *= decay
    gram *= _above_diagonal(n)
    extended = np.column_stack([Z, np.ones(n, Z.dtype)])
    sums = gram @ extended + gram.T @ extended
    return float(value), sums[:, -1:] * Z - sums[:, :-1], float(by_noise)


def exact_coefficients(Z: Array, y: Array, weights: Array, noise: float) -> Array:
    """Of each row's kernel in the posterior mean."""
    gram = kernel(Z, Z)
    gram.flat[:: len(Z) + 1] = 1 + noise / weights
    return lapack.solve(gram, y[None])[0].astype(np.float64)


def normal_equations(centres: Array, Z: Array, y: Array, weights: Array) -> Array:
    """Sums of products of the centres' kernels and, last, the response. They add up over blocks of rows."""
    design = np.column_stack([kernel(Z, centres), y])
    design *= np.sqrt(weights)[:, None]
    return design.T @ design


def inducing_coefficients(centres: Array, sums: Iterable[Array], noise: float) -> Array:
    """Of the centres' kernels, where these stand for all rows (the subset of regressors)."""
    total = np.asarray(sum(sums))
    system = total[:-1, :-1] + noise * kernel(centres, centres)
    system.flat[:: len(system) + 1] += 1e-13 * system.trace()
    return lapack.solve(system, total[-1:, :-1])[0]
