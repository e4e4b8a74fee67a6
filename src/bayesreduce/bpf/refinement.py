"""Refinement: maximise the kernel classifier's leave-one-out log posterior over an unconstrained map.

The map acts on principal scores of the standardised features, and its output is in units of the bandwidth.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg.lapack import dposv

from bayesreduce.bpf import settings
from bayesreduce.bpf.views import View, mean_squares
from bayesreduce.core.optimise import Criterion, maximise
from bayesreduce.core.sample import Sample
from bayesreduce.core.threads import thread_map
from bayesreduce.core.types import Array
from bayesreduce.density.exact import PairSums


def volume_reward(ridge: float, d: int) -> float:
    """A ridge alone flattens a map of many axes onto a few. This weight on its log volume prevents that."""
    return 0.0 if d <= settings.FEW_AXES else min(ridge, 2 * settings.RIDGE)


def dealt(rows: Sample, block_rows: int | None) -> list[Array]:
    """The rows of each block. Many classes are dealt out too, so that a row keeps neighbours of its own."""
    if block_rows is None:
        return [np.arange(len(rows.X))]
    n_sets = -(-rows.n_classes // settings.BLOCK_CLASSES)
    sets = [np.flatnonzero(rows.codes % n_sets == k) for k in range(n_sets)]
    steps = [-(-len(own) // block_rows) for own in sets]
    return [own[k::step] for own, step in zip(sets, steps, strict=True) for k in range(step)]


def log_posterior(rows: Sample) -> float:
    """The unpenalised criterion of rows that are already mapped."""
    pairs = PairSums(rows.codes, rows.weights, rows.n_classes, rows.X.shape[1], rows.groups)
    return pairs.evaluate(rows.X, np.eye(rows.n_classes), settings.POSTERIOR_FLOOR)[0]


def log_posterior_criterion(
    rows: Sample,
    d: int,
    ridge: float,
    dtype: type = np.float32,
    block_rows: int | None = None,
    likeness: Array | None = None,
) -> tuple[Criterion, Array]:
    """The penalised criterion of ``W * conditioner``, and those factors, which even out its curvature.

    Rows beyond ``block_rows`` are dealt into blocks, and see only their own, so time is linear in the rows.
    ``likeness`` says how far each class counts as a neighbour of each; by default only its own does.
    """
    n = rows.weights.sum()
    variances = mean_squares(rows)[:, None]
    conditioner = np.sqrt(variances + 20 * ridge / n)
    penalties, spreads = ridge / conditioner**2, variances / conditioner**2
    own_class, reward, slack = (
        np.eye(rows.n_classes) if likeness is None else likeness,
        volume_reward(ridge, d),
        1e-3 * np.eye(d),
    )
    blocks = dealt(rows, block_rows)

    def prepared(block: int) -> tuple[Array, PairSums, Array]:
        part = rows.take(blocks[block])
        present, codes = np.unique(part.codes, return_inverse=True)
        pairs = PairSums(codes, part.weights, len(present), d, part.groups, dtype)
        return part.X.astype(dtype), pairs, own_class[np.ix_(present, present)]

    first = prepared(0)  # the others are prepared anew each time, which bounds the memory

    def of_block(W: Array, block: int) -> tuple[float, Array]:
        X, pairs, table = prepared(block) if block else first
        value, by_rows = pairs.evaluate(X @ W, table, settings.POSTERIOR_FLOOR)
        return value, X.T @ by_rows.astype(dtype)

    def criterion(A: Array) -> tuple[float, Array]:
        W, penalised = (A / conditioner).astype(dtype), penalties * A
        # The constant keeps the value away from 0, so that a relative tolerance means something.
        value, gradient = -np.vdot(penalised, A) - 0.1 * n, -2 * penalised
        for own, slopes in thread_map(partial(of_block, W), range(len(blocks))):
            value += own
            gradient += slopes / conditioner
        if reward:
            spread = spreads * A
            root, slopes, _ = dposv(A.T @ spread + slack, spread.T)
            value += reward * np.log(root.diagonal()).sum()
            gradient += reward * slopes.T
        return value, gradient

    return criterion, conditioner


@dataclass(frozen=True)
class Refinement:
    """Climbs from a start. Few steps are taken, which also limits overfitting."""

    ridge: float
    steps: int
    tol: float

    def __call__(self, view: View, start: Array) -> Array:
        n_classes = min(view.few.n_classes, settings.BLOCK_CLASSES)
        block_rows = max(settings.ROWS_PER_CLASS * n_classes, settings.BLOCK_ROWS)
        criterion, conditioner = log_posterior_criterion(
            view.few, start.shape[1], self.ridge, block_rows=block_rows
        )
        return maximise(criterion, start * conditioner, self.steps, self.tol).point / conditioner


def leading_axes(rows: Sample, W: Array, d: int) -> Array:
    """The d directions of W's output along which the rows spread most."""
    Z = rows.X @ W
    return W @ np.linalg.eigh(Z.T @ Z)[1][:, : -d - 1 : -1]


def average_metric(rows: Sample, maps: list[Array]) -> Array:
    """The map of the same width whose metric ``W W'`` is nearest to the mean of the maps' metrics."""
    return leading_axes(rows, np.hstack(maps) / np.sqrt(len(maps)), maps[0].shape[1])
