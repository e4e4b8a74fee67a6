"""The one optimiser: L-BFGS over a free matrix, or over orthonormal projections through its polar factor.

A fit makes thousands of evaluations of a few dozen microseconds each, which is less than SciPy's L-BFGS-B
spends between two of them; hence this small loop.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf, isfinite
from typing import Literal, TypeAlias

import numpy as np

from bayesreduce.core.jit import REORDER_SUMS, compiled
from bayesreduce.core.types import Array

Criterion: TypeAlias = Callable[[Array], tuple[float, Array]]
"""From a matrix to a value and its gradient."""

Reason: TypeAlias = Literal["converged", "max_iter", "line_search", "not_finite"]

MEMORY = 8
MAX_ATTEMPTS = 8  # of one line search


@dataclass(frozen=True, eq=False)
class Ascent:
    """The highest point reached, and why the climb ended there.

    ``"line_search"``: no step gained what the gradient promised, as at a kink or in rounding noise.
    ``"not_finite"``: the criterion or its gradient was NaN or infinite just beyond the point, or at the start
    itself. A start that failed so has the value minus infinity, and loses every comparison.
    """

    point: Array
    value: float
    n_iter: int
    reason: Reason


@compiled(allocates=False, fastmath=REORDER_SUMS, nogil=False)
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled(allocates=False, fastmath=REORDER_SUMS, nogil=False)
def _two_loop(direction: Array, steps: Array, changes: Array, n_stored: int, scratch: Array) -> None:
    """Multiply ``direction`` in place by the inverse Hessian that the stored pairs imply."""
    oldest = max(0, n_stored - MEMORY)
    for age in range(n_stored - 1, oldest - 1, -1):
        step, change = steps[age % MEMORY], changes[age % MEMORY]
        scratch[age % MEMORY] = factor = _dot(step, direction) / _dot(step, change)
        for i in range(len(direction)):
            direction[i] -= factor * change[i]
    step, change = steps[(n_stored - 1) % MEMORY], changes[(n_stored - 1) % MEMORY]
    factor = _dot(step, change) / _dot(change, change)
    for i in range(len(direction)):
        direction[i] *= factor
    for age in range(oldest, n_stored):
        step, change = steps[age % MEMORY], changes[age % MEMORY]
        factor = scratch[age % MEMORY] - _dot(change, direction) / _dot(step, change)
        for i in range(len(direction)):
            direction[i] += factor * step[i]


def _why_no_step(last_gain: float, n_attempts: int) -> Reason:
    """Beside a smooth maximum, the promised gain is negligible after an attempt or two."""
    if last_gain == -inf:
        return "not_finite"
    return "converged" if n_attempts <= 2 else "line_search"


def maximise(criterion: Criterion, start: Array, max_iter: int = 200, tol: float = 1e-7) -> Ascent:
    """Climb from ``start`` until two steps in a row each gain less than ``tol`` of the value."""
    shape = start.shape
    point = np.array(start, dtype=np.float64, order="C").ravel()

    def evaluate(at: Array) -> tuple[float, Array]:
        value, gradient = criterion(at.reshape(shape))
        gradient = np.asarray(gradient, np.float64).ravel()
        return value if isfinite(value) and isfinite(_dot(gradient, gradient)) else -inf, gradient

    value, gradient = evaluate(point)
    if value == -inf:
        return Ascent(point.reshape(shape), value, 0, "not_finite")
    steps, changes = np.empty((2, MEMORY, len(point)))
    scratch, n_stored, small_gains = np.empty(MEMORY), 0, 0
    for n_iter in range(max_iter):
        direction = gradient.copy()
        if n_stored:
            _two_loop(direction, steps, changes, n_stored, scratch)
        else:
            direction *= 0.2 * np.sqrt(_dot(point, point) / (_dot(gradient, gradient) + 1e-300))
        slope, length = _dot(direction, gradient), 1.0
        for attempt in range(1, MAX_ATTEMPTS + 1):
            trial = point + length * direction
            trial_value, trial_gradient = evaluate(trial)
            gain = trial_value - value
            if gain >= 1e-4 * length * slope > 0:
                break
            if attempt == MAX_ATTEMPTS or not length * slope > tol * abs(value):
                return Ascent(point.reshape(shape), value, n_iter, _why_no_step(gain, attempt))
            peak = 0.5 * length * slope / (length * slope - gain)  # of the parabola through what is known
            length *= peak if peak > 0.1 else 0.1
        step, change = trial - point, gradient - trial_gradient
        if _dot(step, change) > 1e-8 * length * slope:
            steps[n_stored % MEMORY], changes[n_stored % MEMORY] = step, change
            n_stored += 1
        else:  # the surface curves upward here, where the stored steps are far too cautious
            n_stored = 0
        point, value, gradient = trial, trial_value, trial_gradient
        small_gains = small_gains + 1 if gain <= tol * abs(value) else 0
        if small_gains == 2:
            return Ascent(point.reshape(shape), value, n_iter + 1, "converged")
    return Ascent(point.reshape(shape), value, max_iter, "max_iter")


def orthonormalise(A: Array) -> Array:
    """The matrix with orthonormal columns nearest to ``A``: its polar factor."""
    left, _, right = np.linalg.svd(A, full_matrices=False)
    return left @ right


def through_polar_factor(criterion: Criterion) -> Criterion:
    """Turn a criterion of an orthonormal ``W`` into one of a free ``A``, with ``W = A (A'A)^(-1/2)``."""

    def of_free_matrix(A: Array) -> tuple[float, Array]:
        squares, V = np.linalg.eigh(A.T @ A)
        roots = np.sqrt(squares)
        inverse_root = (V / roots) @ V.T
        W = A @ inverse_root
        value, F = criterion(W)
        inner = W.T @ F
        turning = V @ ((V.T @ (inner - inner.T) @ V) / (roots[:, None] + roots)) @ V.T
        return value, F @ inverse_root + W @ (turning - inner @ inverse_root)

    return of_free_matrix


def maximise_projection(criterion: Criterion, start: Array, max_iter: int = 200, tol: float = 1e-7) -> Ascent:
    """`maximise` over matrices with orthonormal columns."""
    ascent = maximise(through_polar_factor(criterion), orthonormalise(start), max_iter, tol)
    return replace(ascent, point=orthonormalise(ascent.point))
