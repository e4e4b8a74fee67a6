"""Overlaps of class densities under the orthogonal (Fourier) series estimator on the box [-a, a]^d."""

from collections.abc import Iterator

import numpy as np

from bayesreduce.core.blocks import row_blocks
from bayesreduce.core.types import Array
from bayesreduce.core.validation import NotApplicable
from bayesreduce.density.overlap import normalised_weights

HALF_WIDTH = 4.0
MAX_TERMS, AFFORDABLE_TERMS = 20_000, 2000


class SeriesOverlap:
    """Frequencies ``pi * t / half_width`` for integer vectors t with entries from ``-order`` to ``order``.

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
        self._multiplicity = np.where(self._first > 0, 2.0, 1.0)[:, None]

    def _factors(self, Z: Array) -> Iterator[tuple[int, Array, Array, Array]]:
        """By class and block of rows: the class, the rows, and both factors of ``exp(-i omega . z)``."""
        for code, members in enumerate(self._members):
            for block in row_blocks(len(members), len(self._others) + self._order):
                rows = members[block]
                powers = np.ones((Z.shape[1], len(rows), self._order + 1), complex)
                powers[:, :, 1:] = np.exp(-1j * self._step * Z[rows].T)[:, :, None]
                first, *rest = np.cumprod(powers, axis=2)
                others = np.ones((len(rows), 1), complex)
                for half in rest:
                    both = np.hstack([half[:, :0:-1].conj(), half])
                    others = (others[:, :, None] * both[:, None, :]).reshape(len(rows), -1)
                yield code, rows, first * self._shares[rows, None], others

    def _coefficients(self, Z: Array) -> Array:
        result = np.zeros((len(self._members), len(self._first), len(self._others)), complex)
        for code, _, first, others in self._factors(Z):
            result[code] += first.T @ others
        return result

    def gram(self, Z: Array) -> Array:
        coefficients = self._coefficients(Z)
        return np.tensordot(coefficients * self._multiplicity, coefficients.conj(), ([1, 2], [1, 2])).real

    def weighted(self, Z: Array, C: Array) -> tuple[float, Array]:
        coefficients = self._coefficients(Z)
        mixed = np.tensordot(C, coefficients.conj() * self._multiplicity, 1)
        gradient = np.empty(Z.shape)
        for code, rows, first, others in self._factors(Z):
            gradient[rows, 0] = (others @ mixed[code].T * first).imag @ self._first
            gradient[rows, 1:] = (first @ mixed[code] * others).imag @ self._others
        return float(np.sum(coefficients * mixed).real), 2 * self._step * gradient

    def separation(self, Z: Array, priors: Array) -> float:
        """``1 - |f|^2 / sum p_k |f_k|^2``: 0 for equal classes, and largest for disjoint ones.

        Each row's product with itself is left out, so that noise does not grow with the number of terms.
        """
        own = np.array([np.square(self._shares[rows]).sum() for rows in self._members])
        G, n_terms = self.gram(Z), (2 * self._order + 1) ** Z.shape[1]
        # The constant term alone gives 1.
        np.fill_diagonal(G, np.maximum((np.diag(G) - n_terms * own) / np.maximum(1 - own, 1e-3), 1))
        return float(1 - priors @ G @ priors / (priors @ np.diag(G)))


def affordable_order(d: int) -> int:
    """The highest order that is used in d dimensions unless one is asked for."""
    return max(1, int((AFFORDABLE_TERMS ** (1 / d) - 1) // 2))


def reference_order(n: float, d: int) -> int:
    """The normal reference: the truncation for n rows from the standard normal density.

    A term lowers the mean integrated squared error if its squared coefficient, ``exp(-omega^2)``, exceeds
    ``1 / (n + 1)``.
    """
    return int(np.clip(HALF_WIDTH / np.pi * np.sqrt(np.log1p(n)), 1, affordable_order(d)))


def choose_order(projections: list[Array], codes: Array, weights: Array, n_classes: int) -> int:
    """The normal reference; or twice or four times that, if less would miss half of the classes' separation.

    The best order for each density is no guide: a tight class or a tied column drives it to any cap.
    """
    d, priors = projections[0].shape[1], np.bincount(codes, weights, n_classes) / weights.sum()
    least, seen = reference_order(len(codes), d), {}
    for order in sorted({min(factor * least, affordable_order(d)) for factor in (1, 2, 4)}):
        series = SeriesOverlap(codes, weights, n_classes, d, order)
        seen[order] = max(0.0, *(series.separation(Z, priors) for Z in projections))
    return next(order for order, separation in seen.items() if separation >= max(seen.values()) / 2)
