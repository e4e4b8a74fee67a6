"""The L2 probabilistic dependence measure and the Patrick-Fisher distance, as criteria of a projection."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesreduce.core.optimise import Criterion
from bayesreduce.core.types import Array
from bayesreduce.density.overlap import Overlap, ParzenOverlap
from bayesreduce.density.series import SeriesOverlap, affordable_order, reference_order
from bayesreduce.reduction.dependence.multistart import Measure

WEIGHTINGS = ("linear", "root", "qmi")
# What held-out rows choose from. An estimate that is to rank projections often does best when it is smoother
# than the best estimate of the density; but rings or many tight classes need it sharper.
ORDERS = (2, 4, 8, 16)
BANDWIDTH_FACTORS = (3.3, 2.2, 1.0, 0.55)  # of the normal reference


def dependence_criterion(U: Array, overlap: Overlap, priors: Array, weighting: str = "linear") -> Criterion:
    """J of the whitened rows U projected by W, from ``D_k = integral of (f_k - f)^2``.

    ``"linear"`` is ``sum p_k D_k``, ``"qmi"`` is ``sum p_k^2 D_k`` and ``"root"`` is ``sum p_k sqrt(D_k)``.
    ``"patrick_fisher"`` is the root of the sum over class pairs of ``integral of (p_k f_k - p_l f_l)^2``.
    """
    contrasts = np.eye(len(priors)) - priors
    if weighting == "patrick_fisher":
        fixed = len(priors) * np.diag(priors**2) - np.outer(priors, priors)
    else:
        fixed = (contrasts.T * priors ** (2 if weighting == "qmi" else 1)) @ contrasts

    def criterion(W: Array) -> tuple[float, Array]:
        Z, C = U @ W, fixed
        if weighting == "root":
            roots = np.sqrt(np.maximum(np.sum(contrasts @ overlap.gram(Z) * contrasts, axis=1), 0))
            C = (
                contrasts.T * np.divide(priors, 2 * roots, out=np.zeros(len(roots)), where=roots > 0)
            ) @ contrasts
        value, by_rows = overlap.weighted(Z, C)
        gradient = U.T @ by_rows
        if weighting == "root":
            return float(priors @ roots), gradient
        if weighting == "patrick_fisher":
            root = float(np.sqrt(max(value, 1e-300)))
            return root, gradient / (2 * root)
        return value, gradient

    return criterion


def restore_constant(value: float, log_constant: float, weighting: str) -> float:
    """J with the constant factor that the overlap estimator leaves out of G."""
    return float(value * np.exp(log_constant * (0.5 if weighting in ("root", "patrick_fisher") else 1)))


@dataclass(frozen=True, eq=False)
class L2Measure(Measure):
    """An L2 distance between estimated class densities. A smoothing of None is the normal reference."""

    density: str
    weighting: str
    bandwidth: float | None
    order: int | None = None

    def _overlap(self, d: int, widening: float, exact: bool) -> Overlap:
        rows = self.data.codes, self.data.weights, self.data.n_classes, d
        if self.density == "series":
            order = self.order or reference_order(len(self.data.X), d)
            return SeriesOverlap(*rows, max(1, round(order / widening)))
        return ParzenOverlap(*rows, widening * self.width(d), exact)

    def width(self, d: int) -> float:
        return self.bandwidth or super().width(d)

    def criterion(self, d: int, widening: float = 1.0) -> Criterion:
        priors = self.data.counts / self.data.counts.sum()
        return dependence_criterion(self.data.X, self._overlap(d, widening, False), priors, self.weighting)

    def value(self, W: Array) -> float:
        """The measure itself, with its constant, and without binning unless there are very many rows."""
        overlap = self._overlap(W.shape[1], 1.0, exact=len(self.data.X) <= 2000)
        priors = self.data.counts / self.data.counts.sum()
        value = dependence_criterion(self.data.X, overlap, priors, self.weighting)(W)[0]
        return restore_constant(value, overlap.log_constant, self.weighting)

    def smoothings(self, starts: list[Array]) -> dict[str, Self]:
        d = starts[0].shape[1]
        if self.density == "series" and not self.order:
            finest = max(ORDERS[-1], reference_order(len(self.data.X), d))
            orders = sorted({min(order, affordable_order(d)) for order in (*ORDERS[:-1], finest)})
            return {f"order {order}": replace(self, order=order) for order in orders}
        if self.density == "parzen" and not self.bandwidth:
            widths = (float(f"{factor * self.width(d):.2g}") for factor in BANDWIDTH_FACTORS)
            return {f"bandwidth {width:g}": replace(self, bandwidth=width) for width in widths}
        return super().smoothings(starts)

    @property
    def rotation_invariant(self) -> bool:
        return self.density == "parzen"
