"""The base learners that the automatic kernel classifier stacks, and the tempering of their margins."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from bayesreduce.classify.local_kernels import Prototypes, fit_local_kernels
from bayesreduce.classify.normal_learners import NormalModel, product_sums
from bayesreduce.classify.settings import KERNEL_WIDTHS, PRIOR_WEIGHTS, TEMPERING_SCALES
from bayesreduce.classify.stacking import Stacking, fit_stacking
from bayesreduce.core.blocks import row_blocks
from bayesreduce.core.sample import thin
from bayesreduce.core.state import State
from bayesreduce.core.threads import thread_map
from bayesreduce.core.types import Array
from bayesreduce.core.validation import Labelled
from bayesreduce.density.bandwidth import neighbour_bandwidth

LEARNERS = tuple(PRIOR_WEIGHTS)
QUICK_LEARNERS = ("shrunk linear", "quadratic", "narrow", "wide")
LOCAL_LEARNERS = (*KERNEL_WIDTHS, "kernel ridge")
MODEL_BYTES, LEAST_CAPACITY = 40e6, 5000


class BaseLearner(Protocol):
    """A fitted model that gives one or more sets of log scores for the classes."""

    def scores(self, Z: Array) -> Array:
        """Log scores of shape (sets, K, n), each up to a constant in each row."""


@dataclass(frozen=True, eq=False)
class Scaling(State):
    """A centre and one scale, in which the rows have about unit size, as single precision needs."""

    origin: Array
    unit: float

    @classmethod
    def of(cls, Z: Array) -> Self:
        origin = np.full(len(Z), 1 / len(Z)) @ Z
        centred = Z - origin
        return cls(origin, float(np.sqrt(np.vdot(centred, centred) / centred.size)) or 1.0)

    def coordinates(self, Z: Array) -> Array:
        """Far rows are brought in until their squares fit single precision."""
        shifted = Z - self.origin
        np.clip(shifted, -1e9 * self.unit, 1e9 * self.unit, out=shifted)
        shifted /= self.unit
        return shifted

    def rows(self, data: Labelled) -> Labelled:
        return Labelled(self.coordinates(data.X), data.codes, data.weights, data.n_classes)


@dataclass(frozen=True, eq=False)
class Tempering(State):
    """From a class's margin to the evidence ``-power * log(1 + min(margin, max_margin) / scale)``.

    Densities overstate large margins where their tails are wrong or labels are, and one such learner would
    overrule all others. Kernel ridge's margins are bounded, and count as they are.
    """

    scale: float
    max_margin: float
    power: float

    def evidence(self, margins: Array, names: Sequence[str]) -> Array:
        evidence = np.fmin(margins, self.max_margin)
        evidence /= self.scale
        np.log1p(evidence, out=evidence)
        evidence *= -self.power
        if names[-1] == "kernel ridge":
            evidence[-1] = -margins[-1]
        return evidence


# The most cautious comes first. All agree at a margin of 4.
TEMPERINGS = tuple(Tempering(scale, 30.0, 1.65 / math.log1p(4 / scale)) for scale in TEMPERING_SCALES)


@dataclass(frozen=True, eq=False)
class BaseLearners(State):
    """Fitted base learners, which see scaled rows. A part may hold several of the ``names``."""

    names: tuple[str, ...]
    parts: tuple[BaseLearner, ...]
    n_classes: int
    scaling: Scaling

    def margins(self, Z: Array) -> Array:
        """How far each class's log score trails the best, of shape (learners, K, n), in single precision."""
        Z = self.scaling.coordinates(Z)
        scores = [part.scores(Z) for part in self.parts]
        return np.concatenate([each.max(axis=1, keepdims=True) - each for each in scores], dtype=np.float32)

    def blocks_of(self, Z: Array) -> list[Array]:
        return [Z[rows] for rows in row_blocks(len(Z), max(self.n_classes, 16), min_rows=512)]


def capacity(data: Labelled) -> int:
    """How many rows the local kernels may keep."""
    return max(int(MODEL_BYTES / (4 * data.X.shape[1] + 20 * data.n_classes + 16)), LEAST_CAPACITY)


def thinned(data: Labelled, size: int) -> Labelled:
    if len(data.X) <= size:
        return data
    rows, weights = thin(data, size, np.random.default_rng(0))
    return Labelled(data.X[rows], data.codes[rows], weights, data.n_classes)


def fit_learners(
    scaling: Scaling,
    data: Labelled,
    names: Sequence[str],
    inflation: float = 0.0,
    *,
    products: Array | None = None,
    points: Prototypes | None = None,
) -> BaseLearners:
    """Fit the named learners to scaled rows. A longer table's sums and prototypes replace the rows'."""
    parts: list[BaseLearner] = []
    if set(names) - set(LOCAL_LEARNERS):
        normal = NormalModel.of(product_sums(data) if products is None else products, inflation)
        if "shrunk linear" in names:
            parts.append(normal.linear())
        if "quadratic" in names:
            parts.append(normal.quadratic)
        if "mixture" in names:
            parts.append(normal.mixtures(data))
    if set(names) & set(LOCAL_LEARNERS):
        points = points or Prototypes.of(thinned(data, capacity(data)))
        widths = np.array([width for name, width in KERNEL_WIDTHS.items() if name in names])
        bandwidths = widths * neighbour_bandwidth(data.X) if len(widths) else widths
        parts.append(fit_local_kernels(points, bandwidths, "kernel ridge" in names))
    return BaseLearners(tuple(names), tuple(parts), data.n_classes, scaling)


def held_out_margins(train: Labelled, test_X: Array, names: Sequence[str], inflation: float = 0.0) -> Array:
    scaling = Scaling.of(train.X)
    learners = fit_learners(scaling, scaling.rows(train), names, inflation)
    return np.concatenate(thread_map(learners.margins, learners.blocks_of(test_X)), axis=2)


def stacking_of(
    names: Sequence[str], margins: Array, codes: Array, weights: Array, tempering: Tempering = TEMPERINGS[0]
) -> Stacking:
    """The prior weights of learners that are left out go to the others."""
    prior = np.array([PRIOR_WEIGHTS[name] for name in names])
    prior *= sum(PRIOR_WEIGHTS.values()) / prior.sum()
    return fit_stacking(tempering.evidence(margins, names), codes, weights, prior)
