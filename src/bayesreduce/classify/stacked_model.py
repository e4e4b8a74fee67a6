"""The automatic kernel classifier: base learners fitted on all rows, stacked on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesreduce.classify.base_learners import (
    LEARNERS,
    LOCAL_LEARNERS,
    QUICK_LEARNERS,
    TEMPERINGS,
    BaseLearners,
    Scaling,
    Tempering,
    fit_learners,
    held_out_margins,
    stacking_of,
)
from bayesreduce.classify.local_kernels import Prototypes
from bayesreduce.classify.long_table import Blocks, LongTable, fit_prototypes
from bayesreduce.classify.settings import (
    HELD_OUT_ROWS,
    KERNEL_WIDTHS,
    MANY_ROWS,
    MINORITY_ROWS,
    N_FOLDS,
    NEGLIGIBLE_FRACTION,
    NEGLIGIBLE_LOSS,
    NOISE_IN_LOSS,
    OVERFIT_DECAY,
)
from bayesreduce.classify.stacking import Stacking, fit_stacking, stacked_scores
from bayesreduce.core.matrices import limits_around, within_limits
from bayesreduce.core.sample import Sample, SampleSplit, held_out_splits
from bayesreduce.core.state import State
from bayesreduce.core.threads import thread_map
from bayesreduce.core.types import Array
from bayesreduce.density.cells import sums_by_cell


@dataclass(frozen=True, eq=False)
class StackedModel(State):
    """Log posteriors under the training priors are ``weights @ evidence + biases``, up to a constant.

    Kernels and normal densities may turn back where there are no rows. So a row beyond the ``limits``, the
    training rows' least and greatest coordinates, is moved toward the origin until it meets them.
    """

    learners: BaseLearners
    tempering: Tempering
    weights: Array
    biases: Array
    limits: Array | None = None

    def scores(self, Z: Array) -> Array:
        """Of shape (K, n)."""
        if self.limits is not None:
            Z = within_limits(Z, self.learners.scaling.origin, self.limits)

        def stacked(block: Array) -> Array:
            evidence = self.tempering.evidence(self.learners.margins(block), self.learners.names)
            return stacked_scores(evidence.astype(np.float64), self.weights, self.biases)

        return np.concatenate(thread_map(stacked, self.learners.blocks_of(Z)), axis=1)


def _enough_folds(splits: Sequence[SampleSplit]) -> Sequence[SampleSplit]:
    """The first folds, as many as hold out enough rows, and enough of the rarer classes."""
    tested = np.cumsum([np.bincount(test.codes, minlength=test.n_classes) for _, test in splits], axis=0)
    n = tested.sum(axis=1)
    lacking = (n < HELD_OUT_ROWS) | (n - tested.max(axis=1) < MINORITY_ROWS)
    return splits[: int(lacking.sum()) + 1]


def _variance_inflation(splits: Sequence[SampleSplit]) -> float:
    """By how much held-out rows' variance around their class's mean exceeds twice the training rows'.

    A map with more parameters than rows draws each class to a point, which says nothing of new rows' spread.
    The result is a fraction of the training rows' whole variance.
    """
    excess = []
    for train, test in splits:
        sums = sums_by_cell(train.X, train.codes, train.weights, train.n_classes)
        means = sums / (train.counts[:, None] + 1e-300)
        seen, unseen = (np.mean(np.square(part.X - means[part.codes])) for part in (train, test))
        excess.append((unseen - 2 * seen) / Scaling.of(train.X).unit ** 2)
    return float(np.clip(np.median(excess), 0, 1)) if splits else 0.0


def _select_and_stack(
    sample: Sample, splits: Sequence[SampleSplit], inflation: float
) -> tuple[list[str], Tempering, Stacking]:
    """The learners to keep, their tempering and their weights. Without splits the prior weights stay."""
    names = list(LEARNERS)
    if not splits:
        no_margins = np.zeros((len(names), sample.n_classes, 0))
        return names, TEMPERINGS[0], stacking_of(names, no_margins, sample.codes[:0], np.zeros(0))
    by_fold = thread_map(lambda split: held_out_margins(split[0], split[1].X, LEARNERS, inflation), splits)
    margins = np.concatenate(by_fold, axis=2)
    codes = np.concatenate([test.codes for _, test in splits])
    weights = np.concatenate([test.weights for _, test in splits])
    weights *= min(len(sample.X) / len(codes), 1)  # a row that is held out twice counts once
    stackings = [stacking_of(names, margins, codes, weights, tempering) for tempering in TEMPERINGS]
    chosen = int(np.argmin([each.loss + NOISE_IN_LOSS * (index > 0) for index, each in enumerate(stackings)]))
    tempering, stacking = TEMPERINGS[chosen], stackings[chosen]
    if len(sample.X) >= MANY_ROWS:  # on many rows, pruning a learner that adds nothing saves time
        negligible = min(NEGLIGIBLE_LOSS * weights.sum(), NEGLIGIBLE_FRACTION * stacking.loss)
        allowed = stacking.loss + negligible + NOISE_IN_LOSS
        for idle in ("mixture", "kernel ridge", *KERNEL_WIDTHS, "quadratic"):
            fewer = [name for name in names if name != idle]
            trial = stacking_of(fewer, margins[np.isin(LEARNERS, fewer)], codes, weights, tempering)
            if trial.loss <= allowed:
                names, stacking = fewer, trial
    return names, tempering, stacking


def _calibration_slope(split: SampleSplit, n_rows: int) -> float:
    """The factor by which log odds fitted on a map's own training rows must shrink to hold on new rows.

    It is measured for the split's map, and carried to one of ``n_rows``.
    """
    train, test = split
    for fitted, seen in held_out_splits(train, 2, np.random.default_rng(0))[:1]:
        margins = held_out_margins(train.take(fitted), np.vstack([train.X[seen], test.X]), QUICK_LEARNERS)
        stacking = stacking_of(
            QUICK_LEARNERS, margins[..., : len(seen)], train.codes[seen], train.weights[seen]
        )
        evidence = TEMPERINGS[0].evidence(margins[..., len(seen) :], QUICK_LEARNERS)
        scores = stacked_scores(evidence, stacking.weights, stacking.biases)
        held = min(float(fit_stacking(scores[None], test.codes, test.weights, np.ones(1)).weights[0]), 1.0)
        return held / (held + (1 - held) * (len(train.X) / n_rows) ** OVERFIT_DECAY)
    return 1.0


def fit_stacked_model(
    sample: Sample, splits: Sequence[SampleSplit] = (), blocks: Blocks | None = None
) -> StackedModel:
    """Learn the weights on held-out rows, then fit the learners that got any to all rows.

    ``splits`` much smaller than the sample would favour kernels too wide for it. Folds of the sample then
    take their place, and the splits only say how far the map has overfitted those.
    """
    slope = 1.0
    if not splits or 1.5 * sum(len(part.X) for part in splits[0]) < len(sample.X):
        slope = _calibration_slope(splits[0], len(sample.X)) if splits else 1.0
        folds = held_out_splits(sample, N_FOLDS, np.random.default_rng(0))
        splits = [(sample.take(train), sample.take(test)) for train, test in folds] or splits
    splits = splits and _enough_folds(splits)
    inflation = _variance_inflation(splits)
    names, tempering, stacking = _select_and_stack(sample, splits, inflation)
    used = stacking.weights >= min(1e-6, stacking.weights.max())
    names = [name for name, keep in zip(names, used, strict=True) if keep]
    scaling, products, points = Scaling.of(sample.X), None, None
    rows = scaling.rows(sample)
    if blocks is not None:
        table = LongTable(blocks, scaling, sample.n_classes)
        n_rows, products = table.totals()
        if local := [name for name in names if name in LOCAL_LEARNERS]:
            points = fit_prototypes(table, n_rows, rows, local, stacking.mean_log_loss)
            # Where few distinct rows recur, they must still count for as much as the sample did.
            points = Prototypes(points.rows, points.masses * max(len(rows.X) / len(points.rows), 1))
    learners = fit_learners(scaling, rows, names, inflation, products=products, points=points)
    biases = slope * stacking.biases + (1 - slope) * np.log(sample.counts + 1e-300)
    limits = limits_around(sample.X, learners.scaling.origin)
    return StackedModel(learners, tempering, slope * stacking.weights[used], biases, limits)
