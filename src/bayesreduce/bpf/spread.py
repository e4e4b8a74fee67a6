"""How far a number scatters about its prediction, as a smooth function of the axes and of the prediction."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesreduce.bpf import settings
from bayesreduce.core.state import State
from bayesreduce.core.types import Array
from bayesreduce.density.bandwidth import normal_reference


def log_sizes(residuals: Array) -> Array:
    """The logarithms of their sizes, less the mean. An offset keeps the smallest from counting most."""
    sizes = np.abs(residuals)
    logs = np.log(sizes + settings.SPREAD_OFFSET * sizes.mean() + 1e-300)
    return logs - logs.mean()


def _gaussian_kernel(A: Array, B: Array) -> Array:
    """Between each row of A and each row of B. It stays clear of subnormals, which are slow."""
    left = np.column_stack([A, np.einsum("ij,ij->i", A, A) / -2, np.ones(len(A))])
    right = np.column_stack([B, np.ones(len(B)), np.einsum("ij,ij->i", B, B) / -2])
    exponents = left @ right.T
    return np.exp(exponents.clip(-50, 0, out=exponents), out=exponents)


@dataclass(frozen=True, eq=False)
class Spread(State):
    """Kernel means of training rows' `log_sizes`: ``points`` are their axes and, last, their predictions."""

    points: Array
    factors: Array
    sizes: Array

    @classmethod
    def of(cls, Z: Array, fitted: Array, residuals: Array) -> Self:
        kept = slice(None, None, -(-len(Z) // settings.MANY_ROWS))
        points = np.column_stack([Z, fitted])[kept]
        widths = np.r_[
            np.full(Z.shape[1], normal_reference(len(points), Z.shape[1])), normal_reference(len(points), 1)
        ]
        factors = 1 / (widths * points.std(axis=0) + 1e-300)
        return cls(points, factors, log_sizes(residuals[kept]))

    def predict(self, Z: Array, fitted: Array) -> Array:
        """Two estimates for each row, by the axes and by the prediction. They fade where rows are few."""
        centre, estimates = self.points.mean(axis=0), []
        new = np.clip(np.column_stack([Z, fitted]), self.points.min(axis=0), self.points.max(axis=0))
        new, known = ((part - centre) * self.factors for part in (new, self.points))
        for columns in (slice(-1), slice(-1, None)):
            weights = _gaussian_kernel(new[:, columns], known[:, columns])
            estimates.append(weights @ self.sizes / (weights @ np.ones_like(self.sizes) + 1))
        return np.array(estimates)
