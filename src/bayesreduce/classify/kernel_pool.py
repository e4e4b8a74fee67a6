"""The automatic kernel classifier: experts fitted on all rows, pooled by weights from held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesreduce.classify.every_row import Blocks, LongTable, prototypes_that_pay
from bayesreduce.classify.experts import (
    EXPERTS,
    LOCAL_EXPERTS,
    QUICK_EXPERTS,
    SOFTENINGS,
    WIDTHS,
    Experts,
    Frame,
    Softening,
    fit_experts,
    held_out_gaps,
    pooling_of,
)
from bayesreduce.classify.local_kernels import Prototypes
from bayesreduce.classify.pooling import Pooling, fit_pooling, pooled_scores
from bayesreduce.core.sample import Sample, SampleSplit, held_out_splits
from bayesreduce.core.state import State
from bayesreduce.core.threads import thread_map
from bayesreduce.core.types import Array
from bayesreduce.density.cells import sums_by_cell

N_FOLDS = 5
ENOUGH_HELD_OUT, ENOUGH_OUTSIDE_LARGEST_CLASS = 2000, 400
PRUNE_FROM_ROWS, NEGLIGIBLE_LOSS, NEGLIGIBLE_SHARE = 4000, 5e-4, 0.01  # a loss is in nats a row
NOISE_IN_LOSS = 1.0  # in nats over all held-out rows
OVERFIT_DECAY = 0.25  # a map overfits less with more rows, but slowly, since it also takes on more columns


@dataclass(frozen=True, eq=False)
class KernelPool(State):
    """Log posteriors under the training priors are ``weights @ evidence + biases``, up to a constant.

    Kernels and normal densities may turn back where there are no rows. So a row beyond the ``limits``, the
    training rows' least and greatest coordinates, is moved toward the origin until it meets them.
    """

    experts: Experts
    softening: Softening
    weights: Array
    biases: Array
    limits: Array | None = None

    def scores(self, Z: Array) -> Array:
        """Of shape (K, n)."""
        if self.limits is not None:
            origin = self.experts.frame.origin
            low, high = self.limits - origin
            if len(beyond := np.flatnonzero(((self.limits[0] > Z) | (self.limits[1] < Z)).any(axis=1))):
                Z, offsets = Z.copy(), Z[beyond] - origin
                Z[beyond] = origin + offsets / np.maximum(offsets / low, offsets / high).max(
                    axis=1, keepdims=True
                )

        def pooled(block: Array) -> Array:
            evidence = self.softening.evidence(self.experts.gaps(block), self.experts.names)
            return pooled_scores(evidence.astype(np.float64), self.weights, self.biases)

        return np.concatenate(thread_map(pooled, self.experts.blocks_of(Z)), axis=1)


def _enough(splits: Sequence[SampleSplit]) -> Sequence[SampleSplit]:
    """The first folds, as many as hold out enough rows, and enough of the rarer classes."""
    tested = np.cumsum([np.bincount(test.codes, minlength=test.n_classes) for _, test in splits], axis=0)
    n = tested.sum(axis=1)
    lacking = (n < ENOUGH_HELD_OUT) | (n - tested.max(axis=1) < ENOUGH_OUTSIDE_LARGEST_CLASS)
    return splits[: int(lacking.sum()) + 1]


def _blur(splits: Sequence[SampleSplit]) -> float:
    """By how much held-out rows' variance around their class's mean exceeds twice the training rows'.

    A map with more parameters than rows draws each class to a point, which says nothing of new rows' spread.
    The result is a share of the training rows' whole variance.
    """
    excess = []
    for train, test in splits:
        sums = sums_by_cell(train.X, train.codes, train.weights, train.n_classes)
        means = sums / (train.counts[:, None] + 1e-300)
        seen, unseen = (np.mean(np.square(part.X - means[part.codes])) for part in (train, test))
        excess.append((unseen - 2 * seen) / Frame.of(train.X).unit ** 2)
    return float(np.clip(np.median(excess), 0, 1)) if splits else 0.0


def _weighed(
    sample: Sample, splits: Sequence[SampleSplit], blur: float
) -> tuple[list[str], Softening, Pooling]:
    """The experts that count, and how. A sample too small to split keeps the prior weights."""
    names = list(EXPERTS)
    if not splits:
        no_gaps = np.zeros((len(names), sample.n_classes, 0))
        return names, SOFTENINGS[0], pooling_of(names, no_gaps, sample.codes[:0], np.zeros(0))
    by_fold = thread_map(lambda split: held_out_gaps(split[0], split[1].X, EXPERTS, blur), splits)
    gaps = np.concatenate(by_fold, axis=2)
    codes = np.concatenate([test.codes for _, test in splits])
    weights = np.concatenate([test.weights for _, test in splits])
    weights *= min(len(sample.X) / len(codes), 1)  # a row that is held out twice counts once
    poolings = [pooling_of(names, gaps, codes, weights, softening) for softening in SOFTENINGS]
    chosen = int(np.argmin([each.loss + NOISE_IN_LOSS * (index > 0) for index, each in enumerate(poolings)]))
    softening, pooling = SOFTENINGS[chosen], poolings[chosen]
    if len(sample.X) >= PRUNE_FROM_ROWS:  # on many rows, an expert that adds nothing is worth saving
        negligible = min(NEGLIGIBLE_LOSS * weights.sum(), NEGLIGIBLE_SHARE * pooling.loss)
        allowed = pooling.loss + negligible + NOISE_IN_LOSS
        for idle in ("mixture", "kernel ridge", *WIDTHS, "quadratic"):
            fewer = [name for name in names if name != idle]
            trial = pooling_of(fewer, gaps[np.isin(EXPERTS, fewer)], codes, weights, softening)
            if trial.loss <= allowed:
                names, pooling = fewer, trial
    return names, softening, pooling


def _trust(split: SampleSplit, n_rows: int) -> float:
    """How much of the log odds on the rows that a map was learnt from holds on new rows.

    It is measured for the split's map, and carried to one of ``n_rows``.
    """
    train, test = split
    for fitted, seen in held_out_splits(train, 2, np.random.default_rng(0))[:1]:
        gaps = held_out_gaps(train.take(fitted), np.vstack([train.X[seen], test.X]), QUICK_EXPERTS)
        pooling = pooling_of(QUICK_EXPERTS, gaps[..., : len(seen)], train.codes[seen], train.weights[seen])
        evidence = SOFTENINGS[0].evidence(gaps[..., len(seen) :], QUICK_EXPERTS)
        scores = pooled_scores(evidence, pooling.weights, pooling.biases)
        held = min(float(fit_pooling(scores[None], test.codes, test.weights, np.ones(1)).weights[0]), 1.0)
        return held / (held + (1 - held) * (len(train.X) / n_rows) ** OVERFIT_DECAY)
    return 1.0


def fit_pool(sample: Sample, splits: Sequence[SampleSplit] = (), blocks: Blocks | None = None) -> KernelPool:
    """Learn the weights on held-out rows, then fit the experts that got any to all rows.

    ``splits`` much smaller than the sample would favour kernels too wide for it. Folds of the sample then
    take their place, and the splits only say how far the map has overfitted those.
    """
    trust = 1.0
    if not splits or 1.5 * sum(len(part.X) for part in splits[0]) < len(sample.X):
        trust = _trust(splits[0], len(sample.X)) if splits else 1.0
        folds = held_out_splits(sample, N_FOLDS, np.random.default_rng(0))
        splits = [(sample.take(train), sample.take(test)) for train, test in folds] or splits
    splits = splits and _enough(splits)
    blur = _blur(splits)
    names, softening, pooling = _weighed(sample, splits, blur)
    used = pooling.weights >= min(1e-6, pooling.weights.max())
    names = [name for name, keep in zip(names, used, strict=True) if keep]
    frame, products, points = Frame.of(sample.X), None, None
    rows = frame.rows(sample)
    if blocks is not None:
        table = LongTable(blocks, frame, sample.n_classes)
        n_rows, products = table.totals()
        if local := [name for name in names if name in LOCAL_EXPERTS]:
            points = prototypes_that_pay(table, n_rows, rows, local, pooling.mean_log_loss)
            # Where few distinct rows recur, they must still count for as much as the sample did.
            points = Prototypes(points.rows, points.masses * max(len(rows.X) / len(points.rows), 1))
    experts = fit_experts(frame, rows, names, blur, final=True, products=products, points=points)
    biases = trust * pooling.biases + (1 - trust) * np.log(sample.counts + 1e-300)
    margin = 1e-3 * frame.unit  # a coordinate without spread has rounding errors
    limits = np.array([sample.X.min(axis=0) - margin, sample.X.max(axis=0) + margin])
    return KernelPool(experts, softening, trust * pooling.weights[used], biases, limits)
