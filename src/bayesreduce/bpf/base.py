"""What the estimators that search for axes share: the encoder, the axes, their importances, and novelty."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from bayesreduce.bpf.account import account, is_by_measure
from bayesreduce.bpf.importance import axis_importances, column_importances, loading_importances
from bayesreduce.bpf.refit import Axes, Refit
from bayesreduce.bpf.scoring import HeldOutScore
from bayesreduce.bpf.search import Candidate, Search, by_dimension
from bayesreduce.bpf.training import LabelledInput
from bayesreduce.classify.novelty import OffAxesDistance
from bayesreduce.core.blocks import is_distributed, map_rows, whole_rows
from bayesreduce.core.matrices import column_moments
from bayesreduce.core.threads import one_blas_thread, serial_if_small
from bayesreduce.core.types import Array
from bayesreduce.prepare.reading import matched_columns
from bayesreduce.reduction.base import SupervisedReducer

CELLS_PER_ROW = 1000  # of a wide table, that are as much work as a row of a narrow one


@contextmanager
def search_threads(given: LabelledInput) -> Iterator[None]:
    """The search runs on its own threads, or on none if the table is small."""
    with (
        one_blas_thread,
        serial_if_small(max(len(given.weights), math.prod(given.table.shape) // CELLS_PER_ROW)),
    ):
        yield


class AxesModel(SupervisedReducer):
    """A model of a table's target on a few axes that a search has found."""

    def _adopt(self, search: Search, result: Refit) -> None:
        training, axes, reduced = result.training, result.axes, result.reduced
        for name in ("mean_", "components_", "loadings_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        self.encoder_ = encoder = training.encoder
        self.n_features_in_, self.column_names_ = encoder.n_features_in_, encoder.column_names_
        if encoder.column_names_ and all(isinstance(name, str) for name in training.given.table.columns):
            self.feature_names_in_ = encoder.feature_names_in_
        self.warped_, self.reducer_ = bool(encoder.warped_.any()), axes.reducer
        self.n_components_ = reduced.X.shape[1]

        self.axis_importances_ = axis_importances(reduced, result.splits)
        if axes.components is None:  # only each column's own association with the target is known
            by_feature = search.table.unsorted(search.table.overall_relevance.ratios)
        else:
            self.mean_, self.components_ = axes.mean, axes.components
            self.loadings_ = axes.components * column_moments(training.features, training.sample.weights)[1]
            by_feature = loading_importances(self.loadings_, self.axis_importances_)
        if encoder.used_ is not None:
            by_feature = by_feature * encoder.used_[encoder.sources_]
        self.feature_importances_ = column_importances(by_feature, encoder.sources_, self.n_features_in_)
        self.off_axes_distance_ = OffAxesDistance.fit(
            training.features, reduced.codes, reduced.n_classes, reduced.groups
        )

    def _record(
        self,
        search: Search,
        finalists: Sequence[Candidate],
        scores: Sequence[HeldOutScore],
        kept: int,
        loss: str,
    ) -> None:
        def columns(scores: Sequence[HeldOutScore]) -> dict[str, Array]:
            return {"error": np.array([s.error for s in scores]), loss: np.array([s.loss for s in scores])}

        self.search_results_ = {
            "start": np.array([finalist.start for finalist in finalists]),
            "by_measure": np.array([is_by_measure(search, finalist) for finalist in finalists]),
            "ridge": np.array([finalist.ridge for finalist in finalists]),
            "criterion": np.array([finalist.criterion for finalist in finalists]),
            **columns(scores),
            "kept": np.arange(len(scores)) == kept,
        }
        curve = by_dimension(search.candidates)
        self.dimension_curve_ = {
            "n_components": np.array(list(curve)),
            **columns([candidate.score for candidate in curve.values()]),
        }
        search.progress("refit", 1, 1)

    @property
    def method_(self) -> str:
        """Which start won, and whether L2-PDM has a part in the axes, in words for a methods section."""
        check_is_fitted(self, "search_results_")
        return account(self)

    def _by_blocks(self, method: Callable[..., Any], X: Any, *arguments: Any) -> Any:
        """``method(self, *arguments, block)`` of each block of rows."""
        check_is_fitted(self, "encoder_")
        if is_distributed(X):  # computed later, perhaps after a refit, which replaces this model's attributes
            return map_rows(partial(method, copy(self), *arguments), whole_rows(X))
        return map_rows(partial(method, self, *arguments), matched_columns(X, self, self.encoder_.needed_))

    def _features(self, block: Any) -> Any:
        return self.encoder_.transform(block)

    def _reduce(self, features: Any) -> Array:
        linear = (None, None) if self.reducer_ is not None else (self.mean_, self.components_)
        return Axes(self.reducer_, *linear)(features)

    def _coordinates(self, block: Any) -> Array:
        return self._reduce(self.encoder_.transform(block))

    def _is_isolated(self, Z: Array) -> Array:
        """Whether each row is far from every training row on the axes."""
        raise NotImplementedError

    def _novel(self, block: Any) -> Array:
        rows = self.encoder_.encode(block, held=False)
        is_isolated = self._is_isolated(self._reduce(rows.features))
        return is_isolated | self.off_axes_distance_.exceeded(rows.features) | rows.is_unusual

    def prepare(self, X: Any) -> Any:
        """The numeric features on which the axes act.

        Parameters
        ----------
        X : table
            New rows, in any form that `fit` takes.

        Returns
        -------
        array or sparse matrix
            A column for each of ``encoder_.get_feature_names_out()``; X itself if nothing was done to it.
        """
        return self._by_blocks(AxesModel._features, X)

    def transform(self, X: Any) -> Array:
        """The rows' coordinates on the axes.

        Parameters
        ----------
        X : table
            New rows, in any form that `fit` takes.

        Returns
        -------
        ndarray of shape (n_samples, n_components_)
            ``(prepare(X) - mean_) @ components_.T``.
        """
        return self._by_blocks(AxesModel._coordinates, X)

    def is_novel(self, X: Any) -> Array:
        """Whether each row is unlike the training rows, so that its prediction should be doubted.

        Parameters
        ----------
        X : table
            New rows, in any form that `fit` takes.

        Returns
        -------
        ndarray of bool
            True for a row that is far from the training rows, has a far value, or is wholly blank.
        """
        return self._by_blocks(AxesModel._novel, X)

    def _feature_names(self) -> list[str]:
        return self.encoder_.get_feature_names_out().tolist()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags
