"""Gaussian processes with Matern's kernel of order 3/2, ``(1 + r) exp(-r)`` and a length scale of 1.

``noise`` is the variance of a row of weight 1 over that of the process.
"""

from collections.abc import Iterable
from math import isfinite, log
from typing import Any

import numpy as np

from bayesreduce.core.types import Array
from bayesreduce.density import lapack
from bayesreduce.density.lanes import WIDTH, aligned_zeros, padded
from bayesreduce.density.matern_loops import TILE, differentiate, factorise, kernel_rows, kernel_sums
from bayesreduce.density.pair_loops import ROWS


def _cell(points: Array, width: int, dtype: Any) -> Array:
    cell = aligned_zeros(points.shape[1], padded(width), dtype)
    cell[:, : len(points)] = points.T
    return cell


def _padded_kernel(A: Array, B: Array, is_upper: bool) -> Array:
    size = padded(len(B))
    values = aligned_zeros(padded(len(A)), size, A.dtype)
    kernel_rows(np.ascontiguousarray(A), _cell(B, size, A.dtype), is_upper, values)
    return values


def kernel(A: Array, B: Array) -> Array:
    """Between each row of A and each row of B."""
    return _padded_kernel(A, B, False)[: len(A), : len(B)]


def weighted_sums(A: Array, B: Array, coefficients: Array) -> Array:
    """``kernel(A, B) @ coefficients``, without the matrix."""
    cell, sums = _cell(np.column_stack([B, coefficients]), len(B), np.float64), np.empty(len(A))
    kernel_sums(
        np.array(A, np.float64, order="C"), cell, aligned_zeros(ROWS, cell.shape[1], np.float64), sums
    )
    return sums


def log_likelihood(
    Z: Array, y: Array, weights: Array, noise: float, gradients: bool = True
) -> tuple[float, Array, float]:
    """The log marginal likelihood at the best variance, and its gradients by Z and by the log noise.

    Without ``gradients`` those are zeros. Raises LinAlgError if the noise is too small for Z's precision.
    """
    (n, d), size, ridges = Z.shape, padded(len(Z) + 1), noise / weights
    # Rows of an odd number of vectors fall evenly on the processor's cache.
    work = aligned_zeros(2 * size + TILE + d + 1, (size + WIDTH) | WIDTH, Z.dtype)
    factors, decay, tile, slopes = work[:size], work[size:], work[2 * size :], work[-d - 1 :]
    cell = _cell(Z, size, Z.dtype)
    log_determinant, square = factorise(np.ascontiguousarray(Z), cell, y, ridges, factors, decay, tile)
    if not isfinite(log_determinant + square):
        raise np.linalg.LinAlgError("The kernel matrix is not positive definite; its ridges are too small.")
    variance = square / n + 1e-30
    by_noise = differentiate(cell, ridges, variance, factors, decay, tile, slopes) if gradients else 0.0
    return -0.5 * n * log(variance) - log_determinant, slopes[:d, :n].T.copy(), by_noise


def exact_coefficients(Z: Array, y: Array, weights: Array, noise: float) -> Array:
    """Of each row's kernel in the posterior mean."""
    gram, diagonal = _padded_kernel(Z, Z, True), np.arange(len(Z))
    gram[diagonal, diagonal] = 1 + noise / weights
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
