"""The usual linear models, each tuned on its own training rows, beside which the command sets its model."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from bayesreduce.core.splits import Split
from bayesreduce.core.types import Array

N_FOLDS, MOST_ROWS = 5, 5000  # of the inner cross-validation
PENALTIES = 10.0 ** np.arange(-3, 4)  # scikit-learn's C, from the strongest penalty on
MOST_COMPONENTS = 20


def _inner_splits(y: Array, groups: Any) -> list[Split]:
    """Whole groups are dealt to the folds in the order of their targets, which stratifies the folds."""
    units = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    means = np.bincount(units, y) / np.bincount(units)
    order = np.lexsort((np.random.default_rng(0).random(len(means)), means))
    folds = (np.argsort(order) % N_FOLDS)[units]
    rows = np.sort(np.random.default_rng(0).permutation(len(y))[:MOST_ROWS])
    splits = [(rows[folds[rows] != fold], rows[folds[rows] == fold]) for fold in range(N_FOLDS)]
    return [(train, test) for train, test in splits if len(test) and len(np.unique(y[train])) > 1]


class _Baseline(BaseEstimator):
    """It uses every column. ``required_features`` tells `TableModel` which of them not to adjust."""

    def __init__(self, required_features: Any = None) -> None:
        self.required_features = required_features


class LogisticBaseline(ClassifierMixin, _Baseline):
    """Logistic regression on standardised columns, with the ridge penalty of the least held-out log loss."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.scaler_ = StandardScaler().fit(X := np.asarray(X, np.float64))
        X = self.scaler_.transform(X)
        # The coefficients lie in the rows' span, which is the smaller space in a wide table.
        self.basis_ = np.linalg.qr(X.T)[0] if X.shape[1] > len(X) else None
        X = X if self.basis_ is None else X @ self.basis_
        paths = [self._losses(X, codes, *split) for split in _inner_splits(codes, groups)]
        penalty, least = 1.0, np.inf
        for C, losses in zip(PENALTIES, zip(*paths, strict=True), strict=False):
            if sum(losses) > least:
                break
            penalty, least = C, sum(losses)
        self.regression_ = LogisticRegression(C=penalty, max_iter=500).fit(X, codes)
        return self

    @staticmethod
    def _losses(X: Array, codes: Array, train: Array, test: Array) -> Iterator[float]:
        model = LogisticRegression(warm_start=True, max_iter=200, tol=1e-3)
        for C in PENALTIES:
            model.set_params(C=C).fit(X[train], codes[train])
            is_own = codes[test, None] == model.classes_
            yield -np.log(model.predict_proba(X[test])[is_own] + 1e-15).sum()

    def predict_proba(self, X: Any) -> Array:
        X = self.scaler_.transform(np.asarray(X, np.float64))
        return self.regression_.predict_proba(X if self.basis_ is None else X @ self.basis_)

    def predict(self, X: Any) -> Array:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class PLSBaseline(RegressorMixin, _Baseline):
    """PLS regression, with the number of components, and the scaling or none, of the least held-out error."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        X, y = np.asarray(X, np.float64), np.asarray(y, np.float64)
        errors = np.zeros((2, MOST_COMPONENTS))
        for train, test in _inner_splits(y, groups):
            for scale in (0, 1):
                slopes, intercepts = _pls_path(X[train], y[train], scale)
                errors[scale] += np.square(X[test] @ slopes + intercepts - y[test, None]).sum(axis=0)
        scale, last = divmod(int(np.nanargmin(errors)), MOST_COMPONENTS)
        slopes, intercepts = _pls_path(X, y, scale)
        self.slopes_, self.intercept_ = slopes[:, last], intercepts[last]
        return self

    def predict(self, X: Any) -> Array:
        return np.asarray(X, np.float64) @ self.slopes_ + self.intercept_


def _pls_path(X: Array, y: Array, scale: int) -> tuple[Array, Array]:
    """Slopes and intercepts with 1, 2 and so on components. Past the table's rank, they stay as they are."""
    scaler = StandardScaler(with_std=bool(scale)).fit(X)
    Z = scaler.transform(X)
    rank = np.linalg.matrix_rank(Z[:: 1 + len(Z) // MOST_ROWS, :: 1 + Z.shape[1] // 1000])
    slopes = np.zeros((X.shape[1], MOST_COMPONENTS))
    if count := min(MOST_COMPONENTS, rank):
        pls = PLSRegression(count, scale=False).fit(Z, (y - y.mean()) / y.std())
        slopes[:, :count] = y.std() * pls.x_rotations_ * pls.y_loadings_
    slopes = slopes.cumsum(axis=1) / (scaler.scale_[:, None] if scale else 1)
    return slopes, y.mean() - scaler.mean_ @ slopes
