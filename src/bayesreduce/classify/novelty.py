"""Rows unlike any class. Posteriors cannot tell: they sum to 1 however far a row lies.

Two distances are used, each to every class, with limits set on training rows that were left out in turn.
A row is novel if by either distance it is beyond the limits of all classes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bayesreduce.classify.settings import CLASS_QUANTILE, HELD_OUT_ROWS, LIMIT_FACTOR, SHARED_QUANTILE
from bayesreduce.core.sample import Sample
from bayesreduce.core.splits import stratified_folds, stratified_subsample
from bayesreduce.core.state import State
from bayesreduce.core.types import Array
from bayesreduce.core.whitening import column_moments
from bayesreduce.density.exact import nearest_and_sums, pack_centres

MAX_CENTRES = 1000
MOST_EXACT_COLUMNS, N_DIRECTIONS = 128, 12
N_FOLDS = 3
UNMEASURED = 1e20  # a squared distance beyond this had no row to be measured to


def _limit_factor(n_rows: int) -> float:
    """By which a quantile of squared distances is multiplied. Small samples do not reach the quantile."""
    return LIMIT_FACTOR + min(12 / n_rows, 1.0)


def _class_limits(squares: Array, codes: Array) -> Array:
    """From held-out rows' squared distances to each class, (K, n).

    One limit serves all classes, but a class whose rows often come near it, as a rare one's do, gets its own.
    """
    own, nearest = squares[codes, np.arange(len(codes))], squares.min(axis=0)
    measured = nearest[nearest < UNMEASURED]
    shared = np.quantile(measured, SHARED_QUANTILE) * _limit_factor(len(measured)) if len(measured) else 0.0
    limits = np.full(len(squares), max(shared, 1e-6))
    for code in np.unique(codes[own < UNMEASURED]):
        rows = (codes == code) & (own < UNMEASURED)
        factor = _limit_factor(n := int(rows.sum()))
        needed = np.sort(np.where(factor * nearest[rows] > shared, factor * own[rows], 0))
        limits[code] = max(limits[code], needed[int(CLASS_QUANTILE * n)])
    return limits


@dataclass(frozen=True, eq=False)
class NeighbourDistance(State):
    """The squared distance to each class's nearest row, on standardised coordinates, and its limits."""

    origin: Array
    scale: Array
    rows: Array
    codes: Array
    limits: Array

    @classmethod
    def fit(cls, sample: Sample, splits: Sequence[tuple[Sample, Sample]] = ()) -> "NeighbourDistance":
        """Where the coordinates were learnt from these rows, ``splits`` are folds under their own maps."""
        distance, groups = cls._unlimited(sample)
        probes = sample.thinned(HELD_OUT_ROWS, np.random.default_rng(1))
        squares = distance._squares(probes.X, distance._pack(groups), probes.groups)
        limits = _class_limits(squares, probes.codes)
        if splits:
            tests = [test.thinned(HELD_OUT_ROWS // 2, np.random.default_rng(1)) for _, test in splits]
            models = [cls._unlimited(train)[0] for train, _ in splits]
            squares = np.hstack([a._squares(b.X, a._packed) for a, b in zip(models, tests, strict=True)])
            limits = np.maximum(
                limits, _class_limits(squares, np.concatenate([test.codes for test in tests]))
            )
        # A few rows show nothing of their class's tails, which reach a standard deviation or more further.
        members = [distance.rows[distance.codes == k] for k in range(sample.n_classes)]
        tails = [rows.var(axis=0).mean() * min(40 / len(rows), 2) if len(rows) else 0.0 for rows in members]
        return replace(distance, limits=np.maximum(limits, tails))

    @classmethod
    def _unlimited(cls, train: Sample) -> tuple["NeighbourDistance", Array]:
        kept = train.thinned(max(MAX_CENTRES, 20 * train.n_classes), np.random.default_rng(0))
        origin, scale = train.X.mean(axis=0), train.X.std(axis=0)
        scale[scale <= 1e-12 * np.abs(origin)] = np.inf
        rows = ((kept.X - origin) / scale).astype(np.float32)
        return cls(origin, scale, rows, kept.codes, np.zeros(train.n_classes)), kept.groups

    def _pack(self, groups: Array | None = None) -> tuple[Array, Array]:
        return pack_centres(
            self.rows, self.codes, np.ones(len(self.rows)), len(self.limits), groups, np.float32
        )

    @cached_property
    def _packed(self) -> tuple[Array, Array]:
        return self._pack()

    def _squares(self, Z: Array, packed: tuple[Array, Array], groups: Array | None = None) -> Array:
        return nearest_and_sums((Z - self.origin) / self.scale, *packed, np.empty(0), groups)[0]

    def exceeded(self, Z: Array) -> Array:
        """Whether each row is far from every training row."""
        return _beyond(self._squares(Z, self._packed), self.limits)


@dataclass(frozen=True, eq=False)
class OffAxesDistance(State):
    """A ridge Mahalanobis distance over all features to each of the ``centres``, and its limits.

    Standardised rows have the given ``precisions`` along the orthonormal ``directions``, and the variance
    ``ridge`` in all others, also those in which no training row varies. The distance is 1 at a centre.
    """

    origin: Array
    scale: Array
    centres: Array
    directions: Array
    precisions: Array
    ridge: float
    limits: Array

    @classmethod
    def fit(cls, X: Any, codes: Array, n_classes: int, groups: Array | None = None) -> "OffAxesDistance":
        """From a dense or sparse table of any length. Rows that share a number in ``groups`` are related."""
        rng = np.random.default_rng(0)
        rows = stratified_subsample(codes, max(HELD_OUT_ROWS, 20 * n_classes), rng)
        X, codes = X[rows].astype(np.float64, copy=False), codes[rows]
        X = sparse.csr_array(X) if sparse.issparse(X) else X
        distance = cls._unlimited(X, codes, n_classes, 1.0)
        folds = stratified_folds(codes, N_FOLDS, rng, None if groups is None else groups[rows])
        squares = np.full((n_classes, len(codes)), np.inf)
        for fold in range(N_FOLDS):
            train, test = folds != fold, folds == fold
            if train.any() and test.any():
                others = cls._unlimited(X[train], codes[train], n_classes, distance.scale)
                trained = np.bincount(codes[train], minlength=n_classes) > 0
                squares[:, test] = np.where(trained[:, None], others._squares(X[test]), np.inf)
        if np.isinf(squares).all():  # all rows are related
            squares = distance._squares(X)
        return replace(distance, limits=_class_limits(squares, codes))

    @classmethod
    def _unlimited(cls, X: Any, codes: Array, n_classes: int, scale_if_constant: Any) -> "OffAxesDistance":
        if sparse.issparse(X):
            origin, scale = np.zeros(X.shape[1]), abs(X).max(axis=0).toarray().ravel()
            scale = np.maximum(
                scale, np.median(scale[scale > 0]) if scale.any() else 0
            )  # few values understate it
        else:
            origin, scale = column_moments(X, np.ones(len(X)))
        scale = np.where(scale > 0, scale, scale_if_constant)
        shape = _within_class_shape(_standardised(X, origin, scale), codes, n_classes)
        return cls(origin, scale, *shape, np.zeros(n_classes))

    @cached_property
    def _centre_terms(self) -> tuple[Array, Array]:
        return self.centres @ self.directions, _row_squares(self.centres)

    def _squares(self, X: Any) -> Array:
        standard = _standardised(X, self.origin, self.scale)
        scores, (centre_scores, centre_squares) = standard @ self.directions, self._centre_terms
        whole = _row_squares(standard)[:, None] - 2 * (standard @ self.centres.T) + centre_squares
        along, weighed = (
            (np.square(scores) @ w)[:, None]
            - 2 * scores @ (centre_scores * w).T
            + np.square(centre_scores) @ w
            for w in (np.ones(len(self.precisions)), self.precisions)
        )
        return (1 + weighed + np.maximum(whole - along, 0) / self.ridge).T

    def exceeded(self, X: Any) -> Array:
        """Whether each row of a dense or sparse block is far from every class."""
        return _beyond(self._squares(X), self.limits)


def _beyond(squares: Array, limits: Array) -> Array:
    return np.logical_and.reduce(squares > limits[:, None])


def _row_squares(X: Any) -> Array:
    return X.power(2).sum(axis=1) if sparse.issparse(X) else np.einsum("ij,ij->i", X, X)


def _standardised(X: Any, origin: Array, scale: Array) -> Any:
    if sparse.issparse(X) and not origin.any():
        X = sparse.csr_array(X)
        return sparse.csr_array(
            (np.clip(X.data / scale[X.indices], -1e100, 1e100), X.indices, X.indptr), X.shape
        )
    return np.clip(((X.toarray() if sparse.issparse(X) else X) - origin) / scale, -1e100, 1e100)


def _within_class_shape(X: Any, codes: Array, n_classes: int) -> tuple[Array, Array, Array, float]:
    """The class means, and the directions, precisions and ridge of the rows' spread around them."""
    (n, width), members = X.shape, np.eye(n_classes)[codes]
    centres = (members / np.maximum(members.sum(axis=0), 1)).T @ X
    if width <= MOST_EXACT_COLUMNS:
        basis = np.eye(width)
    else:  # one step of subspace iteration, from random sums of rows
        mixes = np.random.default_rng(0).normal(size=(n, N_DIRECTIONS))
        basis = X.T @ mixes - centres.T @ (members.T @ mixes)
        basis = X.T @ (X @ basis - (centres @ basis)[codes])
        squares, turn = np.linalg.eigh(basis.T @ basis)
        kept = squares > 1e-9 * max(squares[-1], 1.0)
        basis = basis @ (turn[:, kept] / np.sqrt(squares[kept]))
    scores = X @ basis - (centres @ basis)[codes]
    variances, turn = np.linalg.eigh(scores.T @ scores / n)
    total = (_row_squares(X).sum() - members.sum(axis=0) @ _row_squares(centres)) / n
    rest = max(total - variances.sum(), 0) / max(width - len(variances), 1)
    ridge = float(rest + 1e-3 * _row_squares(X).mean() / width + 0.1 * total / max(n, width) + 1e-12)
    return centres, basis @ turn, 1 / (variances + ridge), ridge
