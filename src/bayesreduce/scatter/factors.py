"""Subset sizes, and the factors that undo the shrinking caused by trimming."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import chdtr, chdtri


def chi2_quantile(df: float, level: float) -> float:
    """The ``level`` quantile of chi-square with ``df`` degrees of freedom."""
    return float(chdtri(df, 1 - level))


def subset_size(n: int, p: int, fraction: float = 0.5) -> int:
    """The number h of rows kept: ``(n + p + 1) // 2`` at ``fraction`` 0.5, rising linearly to n at 1.

    >>> subset_size(75, 3), subset_size(75, 3, 0.75)
    (39, 57)
    """
    half = (n + p + 1) // 2
    return min(n, math.floor(2 * half - n + 2 * (n - half) * fraction + 1e-9))


def consistency_factor(p: int, fraction: float) -> float:
    """What the covariance of the central ``fraction`` of a p-variate normal must be multiplied by."""
    return 1.0 if fraction >= 1 else fraction / float(chdtr(p + 2, chi2_quantile(p, fraction)))


class BiasCurves(NamedTuple):
    """Fitted curves for the relative bias g of a trimmed estimate, at the fractions 0.5 and 0.875.

    ``low[p]`` holds (A, B) of ``g = exp(A) / n**B`` for each fraction. For any other p, ``high`` holds
    (a1, b1, a2, b2) for each fraction: g is the power law in n through ``a / p**b`` at ``n = k * p**2``, for
    the two k in ``knots``.
    """

    low: dict[int, Sequence[Sequence[float]]]
    high: Sequence[Sequence[float]]
    knots: tuple[float, float]

    def bias(self, n: int, p: int) -> list[float]:
        if p in self.low:
            return [math.exp(a) / n**b for a, b in self.low[p]]
        first, second = self.knots
        position = math.log(n / (first * p**2)) / math.log(second / first)
        return [(a1 / p**b1) ** (1 - position) * (a2 / p**b2) ** position for a1, b1, a2, b2 in self.high]


def small_sample_factor(curves: BiasCurves, n: int, p: int, fraction: float) -> float:
    """``1 / (1 - g)``, with g linear in ``fraction``; 1 where n is too small for the curves (g >= 1)."""
    at_half, at_most = curves.bias(n, p)
    if fraction <= 0.875:
        bias = at_half + (at_most - at_half) * (fraction - 0.5) / 0.375
    else:
        bias = at_most * (1 - fraction) / 0.125
    return 1 / (1 - bias) if bias < 1 else 1.0


MCD_RAW_BIAS = BiasCurves(
    low={
        1: [(0.262024212, 0.604756681), (-0.351584647, 1.016465675)],
        2: [(0.673292624, 0.691365865), (0.446537816, 1.066907830)],
    },
    high=[
        (1.427645717, 1.262633369, 1.061411160, 1.289079914),
        (0.455179464, 1.111925413, 0.294241208, 1.096493291),
    ],
    knots=(2, 3),
)
MCD_REWEIGHTED_BIAS = BiasCurves(
    low={
        1: [(1.110981434, 1.518289027), (-0.660467768, 0.889395958)],
        2: [(3.111017129, 1.914010567), (0.794735506, 1.100819304)],
    },
    high=[
        (1.028425727, 1.676598831, 0.268002735, 1.359685629),
        (0.544482444, 1.259944832, 0.343791072, 1.251590043),
    ],
    knots=(2, 3),
)
