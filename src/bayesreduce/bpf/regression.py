"""The search's task where the target is a number, and the stages that only numbers need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import issparse

from bayesreduce.bpf import settings
from bayesreduce.bpf.discriminant import Discriminant, choose_ridge
from bayesreduce.bpf.likelihood import Blocks, LikelihoodRefinement, best_scales
from bayesreduce.bpf.process import BaseRegressors, ProcessRegressor, Stack
from bayesreduce.bpf.scoring import HeldOutScore
from bayesreduce.bpf.task import LinearLearner, Passes
from bayesreduce.bpf.views import View
from bayesreduce.core.sample import Sample, SampleSplit
from bayesreduce.core.target import Numbers
from bayesreduce.core.types import Array


@dataclass(frozen=True, eq=False)
class Regression:
    """Maps are refined for a Gaussian process's likelihood, and scored by the regressor's squared error.

    The loss is the geometric mean of that and of the variance which the residuals' Laplace log score implies.
    The second is steadier under long tails, and rewards an axis on which only the spread depends.
    ``bounds`` hold every prediction.
    """

    bounds: Array
    linear_axes = 1
    refines_first = False

    @property
    def clear_lead(self) -> float:
        return settings.NUMBERS_LEAD[0]

    @property
    def widening_lead(self) -> float:
        return settings.NUMBERS_LEAD[1]

    def target(self, rows: Sample) -> Numbers:
        return Numbers(rows.values, rows.codes, rows.n_classes)

    def column_scales(self, X: Array, rows: Sample, scales: Array) -> Array:
        kept = np.flatnonzero(scales)
        if issparse(X) or len(kept) > len(rows.codes) / settings.ROWS_PER_SCALE:
            return scales
        scales, own = np.zeros(len(scales)), rows.with_X(X[np.ix_(rows.rows, kept)])
        blocks = Blocks(own, settings.PROCESS_BLOCKS)
        found = best_scales(blocks, np.ones(len(kept)), settings.PROCESS_STEPS)[0]
        if len(own.X) > settings.PROCESS_ROWS:  # now that neighbours are known, they show finer detail
            blocks = Blocks(own, settings.PROCESS_BLOCKS, own.X * found)
            found = best_scales(blocks, found, settings.PROCESS_STEPS // 2)[0]
        scales[kept] = found
        return scales

    def linear_learners(self, folds: Sequence[View], d: int) -> dict[str, LinearLearner]:
        return {"ridge": Discriminant(self.target, choose_ridge(folds, self.target), d)}

    def refiner(self, d: int, ridge: float, effort: float, max_iter: int, tol: float) -> LikelihoodRefinement:
        return LikelihoodRefinement(settings.PROCESS_RIDGE, round(effort * settings.PROCESS_STEPS))

    def criterion(self, rows: Sample) -> float:
        return Blocks(rows, 1).first_guess(np.eye(rows.X.shape[1]))[2]

    def fold(self, train: Sample, test: Sample) -> Array:
        return BaseRegressors.fit(train.thinned(settings.FOLD_ROWS, np.random.default_rng(0))).outputs(test.X)

    def score(self, outputs: Array, held_out: Sample, n_rows: int) -> HeldOutScore:
        target, weights = self.target(held_out), held_out.weights
        stack = Stack.fit(outputs, target.values, weights)
        predictions, log_spreads = np.clip(stack.mean(outputs), *self.bounds), stack.log_spread(outputs)
        squares, sizes = target.losses(predictions), np.abs(target.values - predictions) / np.exp(log_spreads)
        mean_square, mean_size = (np.average(part, weights=weights) + 1e-300 for part in (squares, sizes))
        mean_log = np.average(log_spreads, weights=weights)
        loss = np.sqrt(mean_square * np.pi / 2) * mean_size * np.exp(mean_log)
        # Each row's first-order effect on that product, so that two scores can be compared row by row.
        losses = loss * ((squares / mean_square + 1) / 2 + sizes / mean_size - 1 + log_spreads - mean_log)
        null_loss = target.null_loss(weights) + 1e-300
        score = HeldOutScore.of(np.sqrt(mean_square), losses, null_loss, weights, held_out.rows, n_rows)
        return replace(score, miss=float(loss))

    def thorough(self) -> Self:
        return self

    def fit(
        self, reduced: Sample, splits: list[SampleSplit], passes: Callable[[], Passes] | None
    ) -> ProcessRegressor:
        return ProcessRegressor.of(reduced, splits, passes() if passes else None, self.bounds)
