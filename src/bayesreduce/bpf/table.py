"""The sample that a search works on: its standardised features, its folds, and views of them."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from scipy.sparse import issparse

from bayesreduce.bpf import settings
from bayesreduce.bpf.training import Training
from bayesreduce.bpf.views import View, principal_basis
from bayesreduce.core.matrices import column_moments, column_ranges, scaled
from bayesreduce.core.sample import held_out_splits
from bayesreduce.core.splits import Split, balanced_subsample
from bayesreduce.core.types import Array
from bayesreduce.core.whitening import Whitening
from bayesreduce.prepare.curves import Curves
from bayesreduce.prepare.patterns import pattern_evidence
from bayesreduce.prepare.relevance import ColumnTests, Relevance

LEAST_PRIOR = 1e-6  # a class must keep some weight to be standardised
MOST_PATTERN_COLUMNS = 5000  # and at most five for each row


class SearchTable:
    """The training sample, with its standardised features in ``X`` and all else in ``sample``.

    With ``priors``, the rows are weighted to those. ``plain`` is the table without its curves, and
    ``parents`` has each column's position there.
    """

    def __init__(
        self,
        training: Training,
        priors: Array | None,
        is_sorted: bool,
        seed: int,
        least_held_out: float = 0.9,
        n_rounds: int = 1,
    ) -> None:
        self.training, self.features = training, training.features
        self._options, sample = (priors, is_sorted, seed, least_held_out, n_rounds), training.sample
        self.n_rows, self.width = self.features.shape
        counts = np.maximum(sample.counts, 1e-300)
        if priors is not None:
            counts = np.maximum(priors, LEAST_PRIOR) * self.n_rows
        elif training.has_more:
            # Rare classes were thinned least, and every choice is to rest on all their rows.
            counts = np.bincount(sample.codes, minlength=sample.n_classes)
        weights = sample.weights * (counts / np.maximum(sample.counts, 1e-300))[sample.codes]
        self.sample = replace(
            sample, X=np.empty((self.n_rows, 0)), rows=np.arange(self.n_rows), weights=weights
        )
        rng = np.random.default_rng(seed)
        self.seed = int(rng.integers(2**31 - 1))
        self.pair_rows = int(np.clip(settings.ROWS_PER_CLASS * sample.n_classes, *settings.PAIR_ROWS))
        # With more folds than a class has rows, a test row's class would always be the one short of rows.
        n_folds = int(np.clip(np.median(np.bincount(sample.codes)[sample.codes]), 2, settings.N_FOLDS))
        folds = [fold for _ in range(n_rounds) for fold in held_out_splits(sample, n_folds, rng)]
        # As many folds as hold out enough rows, and enough outside the largest class.
        tested = [np.bincount(sample.codes[test], minlength=sample.n_classes) for _, test in folds]
        needed = 1 + sum(
            counts.sum() < least_held_out * self.pair_rows or counts.sum() - counts.max() < settings.MANY_ROWS
            for counts in accumulate(tested)
        )
        self.whole: Split = np.arange(self.n_rows), np.arange(0)
        self.folds: list[Split] = folds[:needed] or [self.whole]
        self.order = self.parents = np.arange(self.width)
        self.known_scales: dict[tuple[int, bool], Array] = {}
        self._plain: SearchTable | None = None
        if is_sorted:
            self._sort_columns()

    @property
    def plain(self) -> "SearchTable":
        return self._plain or self

    @property
    def sources(self) -> Array:
        """The input column of each column of ``X``."""
        return self.training.encoder.sources_[self.order]

    def of(self, training: Training) -> "SearchTable":
        """The table of other features of the same rows, in the same folds."""
        return SearchTable(training, *self._options)

    def with_curves(self, curves: Curves) -> "SearchTable":
        """The table with these curves as further columns, which are not standardised."""
        other, n_curves = copy(self), len(curves.columns)
        other.training, other._plain = self.training.with_curves(curves), self
        other.features, other.width = other.training.features, self.width + n_curves
        other.order = np.r_[self.order, self.width + np.arange(n_curves)]
        other.parents = np.r_[self.parents, np.argsort(self.order)[curves.columns]]
        added = (
            *column_moments(other.features[:, self.width :], self.sample.weights),
            np.full(n_curves, 1 / settings.RAMP_HEIGHT),
        )
        mean, sd, scale = map(np.concatenate, zip(self.moments, added, strict=True))
        other.moments = mean, sd, scale
        ramps = (other.features[:, self.width :] - added[0]) / added[2]
        other.X = np.hstack([self.X, ramps], dtype=np.float32)
        return other

    def _sort_columns(self) -> None:
        """Put ``X`` and ``moments`` in an ``order`` that rests on the values alone.

        Sums in single precision depend on their order, and a search would amplify the difference.
        """
        if not issparse(self.X):
            self.order = np.argsort(np.einsum("i,ij->j", np.sqrt(np.arange(self.n_rows) + 1), np.abs(self.X)))
            mean, sd, scale = (part[self.order] for part in self.moments)
            self.X, self.moments = self.X.take(self.order, axis=1), (mean, sd, scale)

    def unsorted(self, values: Array) -> Array:
        """Values by column of ``X``, along their last axis, in the order of the features."""
        return values.take(np.argsort(self.order), axis=-1)

    def thinned(self, rows: Array, size: int) -> Array:
        """Positions within ``rows``."""
        return balanced_subsample(self.sample.codes[rows], size, np.random.default_rng(self.seed))

    @cached_property
    def moments(self) -> tuple[Array, Array, Array]:
        """The features' means, standard deviations, and the scales that standardise them."""
        X = self.features
        mean, sd = column_moments(X, self.sample.weights)
        if not sd.any():
            raise ValueError("Every column of X is constant, so there is no direction to find.")
        encoder = self.training.encoder
        is_level = np.isin(encoder.sources_, encoder.types_.categories)
        widest = np.where(is_level, settings.RANGE_OF_LEVELS, settings.RANGE_IN_SCALES)
        return mean, sd, np.where(sd > 0, np.maximum(sd, column_ranges(X) / widest), np.inf)

    def standardise(self, features: Any) -> Any:
        """In single precision, where tables in other units agree. Sparse features are not centred."""
        mean, _, scale = self.moments
        if issparse(features):
            return scaled(features, 1 / scale).astype(np.float32)
        return ((features.take(self.order, axis=1) - mean) / scale).astype(np.float32)

    @cached_property
    def X(self) -> Any:
        return self.standardise(self.features)

    @cached_property
    def _tests(self) -> ColumnTests:
        return ColumnTests(self.X, self.sample.codes, self.sample.groups)

    @cached_property
    def _patterns(self) -> Array | None:
        """Tested once, on all rows, at a level that no column of noise is expected to pass."""
        if issparse(self.X) or self.n_rows < settings.PATTERN_ROWS:
            return None
        plain = self._tests.relevance(self.sample.weights)
        if (plain.significant | (self.moments[1] == 0)).all():
            return None
        rows, evidence = self.thinned(self.whole[0], self.pair_rows), np.zeros(self.width)
        columns = np.argsort(-plain.ratios)[: min(5 * len(rows), MOST_PATTERN_COLUMNS)]
        tested = self.sample.take(rows).with_X(self.X[np.ix_(rows, columns)])
        evidence[columns] = pattern_evidence(tested, self._tests.design_effects.max())
        return evidence

    def relevance(self, rows: Array) -> Relevance:
        weights = np.zeros(self.n_rows)
        weights[rows] = self.sample.weights[rows]
        return self._tests.relevance(weights, self._patterns)

    @cached_property
    def overall_relevance(self) -> Relevance:
        return self.relevance(self.whole[0])

    def _view(self, fold: Split, coordinates: Any, columns: Array, basis: Array | None = None) -> View:
        train, test = fold
        rows = self.sample.take(train).with_X(coordinates[train])
        few = rows
        if len(train) > self.pair_rows:
            few = rows.take(self.thinned(train, self.pair_rows))
        return View(rows, few, self.sample.take(test).with_X(coordinates[test]), columns, basis)

    def whitening(self, reducer: Any, kept: Array | bool = True) -> Whitening:
        """Of the ``kept`` features. It uses no label, so all folds share it."""
        if issparse(self.X):
            raise ValueError(
                "X is too large to whiten as a sparse matrix; use the default search, or fewer columns."
            )
        (mean, sd, scale), inner = self.moments, reducer.whitening(self.sample.with_X(self.X * kept))
        return replace(inner, mean=mean, scale=np.where(sd > 0, scale * inner.scale, 1.0))

    def whitened_view(self, whitening: Whitening, fold: Split) -> View:
        """The coordinates of a measure of dependence."""
        columns = np.flatnonzero(whitening.axes.any(axis=1))
        factors = self.moments[2][columns] / whitening.scale[columns]
        basis = (whitening.axes[columns] / whitening.spreads * factors[:, None]).astype(np.float32)
        return self._view(fold, self.X[:, columns] @ basis.astype(np.float64), columns, basis)

    def plain_view(self, fold: Split, kept: Array) -> View:
        """The features as they are, with 0 for those that are not kept."""
        return self._view(
            fold, self.features if kept.all() else scaled(self.features, kept), np.flatnonzero(kept)
        )

    def inherited(self, scales: Array) -> Array:
        """For each feature, its parent's among the ``scales`` of the plain table; the typical one is 1."""
        scales = scales * (self.plain.moments[1] > 0)
        return scales[self.parents] * np.linalg.norm(scales) / np.linalg.norm(np.square(scales))

    def view(self, fold: Split, scales: Array) -> View:
        """The principal scores of the features times their parents' ``scales``; a scale of 0 drops one."""
        return self.scaled_view(fold, self.inherited(scales))

    def scaled_view(self, fold: Split, scales: Array) -> View:
        """As `view`, with a scale for each feature."""
        rows, columns = fold[0], np.flatnonzero(scales)
        X = self.X if len(columns) == self.width else self.X[:, columns]
        factors = scales[columns].astype(np.float32)
        train = self.sample.take(rows)
        basis = principal_basis(scaled(X[rows], factors), train) * factors[:, None]
        scores = X @ basis
        centre = (train.weights / train.weights.sum()).astype(np.float32) @ scores[rows]
        return replace(self._view(fold, scores - centre, columns, basis), centre=centre)
