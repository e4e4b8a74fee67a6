"""Maximising a measure of dependence from many starts, stopping the poor ones early."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from bayesreduce.core.optimise import Criterion, Reason, maximise_projection
from bayesreduce.core.sample import Sample
from bayesreduce.core.threads import job_map
from bayesreduce.core.types import Array
from bayesreduce.density.bandwidth import normal_reference

WIDENING = 2.0
FIRST_STEPS = 5


@dataclass(frozen=True, eq=False)
class Peak:
    """Where an ascent from the named start stands. ``reason`` is None before its first step."""

    start: str
    W: Array
    value: float
    n_iter: int = 0
    reason: Reason | None = None


@dataclass(frozen=True, eq=False)
class Measure(ABC):
    """How much the class depends on a projection of these whitened rows."""

    data: Sample

    @abstractmethod
    def criterion(self, d: int, widening: float = 1.0) -> Criterion:
        """What is climbed in d dimensions. ``widening`` above 1 asks for a smoother surface, if any."""

    def settled(self, starts: list[Array]) -> Self:
        """The measure, ready to be climbed from these starts and to have its values compared."""
        return self

    def smoothings(self, starts: list[Array]) -> dict[str, Self]:
        """The settled versions for held-out rows to choose from, by name. A fixed one has no name."""
        return {"": self.settled(starts)}

    def value(self, W: Array) -> float:
        """The measure as it is reported."""
        return self.criterion(W.shape[1])(W)[0]

    def width(self, d: int) -> float:
        """The length, on whitened axes, below which it sees no detail."""
        return normal_reference(len(self.data.X), d)

    def on(self, data: Sample) -> Self:
        return replace(self, data=data)

    @property
    def rotation_invariant(self) -> bool:
        """Whether the value is known to depend only on the span of the axes."""
        return False


def climb(measure: Measure, peak: Peak, max_iter: int, tol: float) -> Peak:
    """Go on from a start. A random one first climbs a smoother surface, whose basins are wider."""
    W, d = peak.W, peak.W.shape[1]
    if nowhere_to_go := d == len(W) and measure.rotation_invariant:
        max_iter = 0
    if peak.start.startswith("random") and not peak.n_iter:
        W = maximise_projection(measure.criterion(d, WIDENING), W, min(max_iter, 2 * FIRST_STEPS), 1e-3).point
    ascent = maximise_projection(measure.criterion(d), W, max_iter, tol)
    reason = "converged" if nowhere_to_go else ascent.reason
    return Peak(peak.start, ascent.point, ascent.value, peak.n_iter + max(ascent.n_iter, 1), reason)


def best_peaks(
    measure: Measure,
    starts: list[tuple[str, Array]],
    n_kept: int,
    max_iter: int,
    tol: float,
    n_jobs: int | None = None,
) -> list[Peak]:
    """Up to ``n_kept`` maxima, highest first. All starts take a few steps; the best distinct ones go on.

    A start at which the measure is not finite is left out.
    """
    peaks = [Peak(name, W, 0.0) for name, W in starts]
    if len(peaks) > n_kept:
        first_steps = partial(climb, measure, max_iter=min(FIRST_STEPS, max_iter), tol=tol)
        peaks = distinct_peaks(job_map(first_steps, peaks, n_jobs))[:n_kept]
    peaks = job_map(partial(climb, measure, max_iter=max_iter, tol=tol), peaks, n_jobs)
    if not (peaks := [peak for peak in peaks if np.isfinite(peak.value)]):
        raise ValueError(
            f"The index or its gradient is NaN or infinite at every start ({len(starts)} tried)."
        )
    return sorted(peaks, key=lambda peak: -peak.value)


def distinct_peaks(peaks: list[Peak]) -> list[Peak]:
    """Highest first, without those that span the same subspace as a higher one."""
    kept: list[Peak] = []
    for peak in sorted(peaks, key=lambda peak: -peak.value):
        if all(np.square(peak.W.T @ other.W).sum() < peak.W.shape[1] - 0.02 for other in kept):
            kept.append(peak)
    return kept
