"""Overlaps of class densities under the orthogonal (Fourier) series estimator on the box [-a, a]^d."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np

from bayesreduce.core.blocks import row_blocks
from bayesreduce.core.jit import REORDER_SUMS, compiled
from bayesreduce.core.types import Array
from bayesreduce.core.validation import NotApplicable
from bayesreduce.density.overlap import normalised_weights

HALF_WIDTH = 4.0
MAX_TERMS, AFFORDABLE_TERMS = 20_000, 2000
MAX_KEPT_FACTORS = 2_000_000  # more are computed again for the gradient, a block at a time

Factors: TypeAlias = tuple[int, Array, Array, Array]


@compiled(fastmath=REORDER_SUMS)
def _fill_factors(angles: Array, shares: Array, first: Array, others: Array) -> None:
    """``exp(-i t . angles)`` by row: over the first coordinate, times the row's share; and over the rest."""
    order = first.shape[1] - 1
    powers = np.ones(2 * order + 1, np.complex128)
    for row in range(len(angles)):
        others[row, 0], filled = 1.0, 1
        for axis in range(angles.shape[1]):
            turn = complex(np.cos(angles[row, axis]), -np.sin(angles[row, axis]))
            for t in range(1, order + 1):
                powers[order + t] = powers[order + t - 1] * turn
                powers[order - t] = powers[order + t].conjugate()
            if axis == 0:
                for t in range(order + 1):
                    first[row, t] = shares[row] * powers[order + t]
                continue
            for earlier in range(filled - 1, -1, -1):
                factor = others[row, earlier]
                for t in range(len(powers)):
                    others[row, earlier * len(powers) + t] = factor * powers[t]
            filled *= len(powers)


class SeriesOverlap:
    """Frequencies ``pi * t / half_width`` for integer vectors t with entries from ``-order`` to ``order``.

    A coefficient is damped by Fejér's weight, the product of ``1 - |t_j| / (order + 1)``. The estimate is
    then never negative, and a high order adds fine detail without letting its noise outweigh the coarse.

    A term is a product of one factor for the first coordinate and one for all others, so that the sums over
    rows are matrix products. Terms t and -t are conjugate, so the first coordinate takes only t >= 0.
    """

    def __init__(
        self, codes: Array, weights: Array, n_classes: int, d: int, order: int, half_width: float = HALF_WIDTH
    ) -> None:
        if (2 * order + 1) ** d > MAX_TERMS:
            raise NotApplicable(
                f"A series of order {order} in {d} dimensions has more than {MAX_TERMS} terms. "
                "Use fewer components, a lower order, or density='parzen'."
            )
        self._shares, self._order, self._step = normalised_weights(codes, weights), order, np.pi / half_width
        self._members = [np.flatnonzero(codes == code) for code in range(n_classes)]
        self.log_constant = -d * np.log(2 * half_width)
        self._first = np.arange(order + 1)
        self._others = (
            np.indices((2 * order + 1,) * (d - 1)).reshape(d - 1, (2 * order + 1) ** (d - 1)).T - order
        )
        damping = np.outer(
            1 - self._first / (order + 1), (1 - np.abs(self._others) / (order + 1)).prod(axis=1)
        )
        self._term_weights = np.where(self._first > 0, 2.0, 1.0)[:, None] * damping**2

    def _factors(self, Z: Array) -> Iterator[Factors]:
        """By class and block of rows: the class, the rows, and both factors of ``exp(-i omega . z)``."""
        for code, members in enumerate(self._members):
            for block in row_blocks(len(members), len(self._others) + self._order):
                rows = members[block]
                first = np.empty((len(rows), len(self._first)), complex)
                others = np.empty((len(rows), len(self._others)), complex)
                _fill_factors(self._step * Z[rows], self._shares[rows], first, others)
                yield code, rows, first, others

    def _coefficients(self, factors: Iterable[Factors]) -> Array:
        result = np.zeros((len(self._members), len(self._first), len(self._others)), complex)
        for code, _, first, others in factors:
            result[code] += first.T @ others
        return result

    def gram(self, Z: Array) -> Array:
        coefficients = self._coefficients(self._factors(Z))
        return np.tensordot(coefficients * self._term_weights, coefficients.conj(), ([1, 2], [1, 2])).real

    def weighted(self, Z: Array, C: Array) -> tuple[float, Array]:
        is_small = len(Z) * (len(self._first) + len(self._others)) <= MAX_KEPT_FACTORS
        kept = list(self._factors(Z)) if is_small else []
        coefficients = self._coefficients(kept or self._factors(Z))
        mixed = (C @ (coefficients.conj() * self._term_weights).reshape(len(C), -1)).reshape(
            coefficients.shape
        )
        gradient = np.empty(Z.shape)
        for code, rows, first, others in kept or self._factors(Z):
            gradient[rows, 0] = (others @ mixed[code].T * first).imag @ self._first
            gradient[rows, 1:] = (first @ mixed[code] * others).imag @ self._others
        return float(np.sum(coefficients * mixed).real), 2 * self._step * gradient


def affordable_order(d: int) -> int:
    """The highest order that is used in d dimensions unless one is asked for."""
    return max(1, int((AFFORDABLE_TERMS ** (1 / d) - 1) // 2))


def reference_order(n: float, d: int) -> int:
    """The normal reference: the order of least asymptotic error for n rows from the standard normal density.

    With ``top`` the frequency at which Fejér's weights reach 0, the integrated squared bias is proportional
    to ``roughness / top^2``, and the variance to ``(2 top / 3)^d / n``.
    """
    roughness = np.pi ** (d / 2) * d * (0.5 + (d - 1) / np.pi)
    top = (2 * roughness * 1.5**d * n / d) ** (1 / (d + 2))
    return int(np.clip(round(HALF_WIDTH / np.pi * top) - 1, 1, affordable_order(d)))
