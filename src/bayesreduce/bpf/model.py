"""The BPF estimator."""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from bayesreduce.bpf.importance import axis_importances, column_importances, loading_importances
from bayesreduce.bpf.plan import Plan
from bayesreduce.bpf.refit import Axes, Refit, refit
from bayesreduce.bpf.scoring import HeldOutScore, class_posteriors
from bayesreduce.bpf.search import Candidate, Search, by_dimension
from bayesreduce.bpf.training import LabelledInput
from bayesreduce.classify.novelty import NeighbourDistance, OffAxesDistance
from bayesreduce.core.blocks import is_distributed, map_rows, whole_rows
from bayesreduce.core.seeds import generator
from bayesreduce.core.threads import one_blas_thread, serial_if_small
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import CheckedClassifierMixin, check_priors, check_same_index
from bayesreduce.core.whitening import column_moments
from bayesreduce.prepare.answers import classify_rows
from bayesreduce.prepare.reading import matched_columns
from bayesreduce.reduction.base import SupervisedReducer

CELLS_PER_ROW = 1000  # of a wide table, that are as much work as a row of a narrow one


def _classifier_has(method: str) -> Any:
    def check(model: "BPF") -> bool:
        classifier = getattr(model, "classifier_", model.classifier)
        return isinstance(classifier, str) or hasattr(classifier, method)

    return available_if(check)


class BPF(CheckedClassifierMixin, SupervisedReducer):
    """A few linear axes, and a classifier on them, chosen by their error on held-out rows.

    X is a table as it is: an array with or without NaN, a DataFrame with text and categories, a sparse
    matrix, a memory-mapped array or a Dask array.

    Parameters
    ----------
    reducer : str or transformer
        A name from ``bayesreduce.reduction.REDUCERS``, or any scikit-learn transformer.
    n_components : "auto" or int
        ``"auto"`` takes the reducer's own number if it has one, and otherwise the fewest axes that more do
        not beat on held-out rows.
    classifier : str or classifier
        A name from ``bayesreduce.classify.CLASSIFIERS``, or any scikit-learn classifier.
    n_init : "auto" or int
        The number of starts of the dependence measure, or of a reducer that has a ``random_state``.
    refine : "auto" or bool
        Whether to go on to maximise the leave-one-out posterior. ``"auto"`` refines only L2-PDM, and False is
        the paper's algorithm.
    warp : None, False, "auto" or True
        None lets a refined search straighten skewed columns and treat wild cells as gaps. False does neither,
        so that the axes are linear in the columns of a complete numeric table. True maps every column toward
        the normal, and ``"auto"`` searches with and without that and keeps the better.
    max_features : int, optional
        Predictions depend on at most this many of the input columns.
    scatter : str or estimator, optional
        A robust scatter estimator, such as ``"mcd"``. The gross outliers that it finds in each class take no
        part in the fit.
    priors : "equal", array or dict by label, optional
        Passed to the classifier, which must have such a parameter.
    bounds : (low, high), or one such pair for each column, optional
        As for `KernelDensity`, applied before reducing. Values outside are refused.
    n_jobs : int, optional
        Runs starts and folds through joblib rather than on threads. The result is the same.
    verbose : int or callable
        Reports progress on standard error, or to ``verbose(stage, done, total)``.
    random_state : int, optional

    Attributes
    ----------
    n_components_, mean_, components_, loadings_
        ``transform(X) == (prepare(X) - mean_) @ components_.T``. The loadings are per standard deviation of a
        feature. A reducer that is not linear leaves only ``n_components_``.
    axis_importances_, feature_importances_ : ndarray
        Each axis's share of what the axes tell on held-out rows, and each input column's share of that.
    encoder_ : ColumnEncoder
        What `prepare` does. Its ``notes_`` say so in words, and ``warped_`` here whether it warps any column.
    classifier_, reducer_
        The fitted classifier, which takes ``transform(X)``; the fitted reducer if used as it is, or None.
    search_results_ : dict of arrays
        The finalists at the chosen dimension: ``start``, ``ridge``, ``criterion``, ``error``, ``brier`` and
        ``kept``. These errors took part in a choice; for performance, use `cross_validated_error`. They are
        NaN if no row could be held out.
    dimension_curve_ : dict of arrays
        ``n_components``, ``error`` and ``brier`` of each dimension tried, with the same caveat.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = BPF(n_components=2, random_state=0).fit(X[::2], y[::2])
    >>> model.transform(X).shape
    (178, 2)
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        reducer: Any = "l2pdm",
        n_components: int | str = "auto",
        classifier: Any = "kernel",
        n_init: int | str = "auto",
        refine: bool | str = "auto",
        warp: bool | str | None = None,
        *,
        max_features: int | None = None,
        scatter: Any = None,
        priors: Any = None,
        bounds: Any = None,
        n_jobs: int | None = None,
        verbose: Any = 0,
        random_state: Seed = None,
    ) -> None:
        self.reducer = reducer
        self.n_components = n_components
        self.classifier = classifier
        self.n_init = n_init
        self.refine = refine
        self.warp = warp
        self.max_features = max_features
        self.scatter = scatter
        self.priors = priors
        self.bounds = bounds
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Search, keep the finalist with the lowest error, and refit it on all rows.

        Rows of one group are held out together. ``X_val`` and ``y_val``, if given, are the test sample that
        chooses among the finalists; nothing is fitted to them.
        """
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together.")
        check_same_index(None, X_val=X_val, y_val=y_val)
        given, rng = LabelledInput.check(X, y, sample_weight, groups), generator(self.random_state)
        plan = Plan.of(self, given, rng)
        with (
            one_blas_thread,
            serial_if_small(max(len(given.codes), math.prod(given.table.shape) // CELLS_PER_ROW)),
        ):
            runs = [search.run(plan.stages) for search in plan.searches(given, rng)]
            search = min(runs, key=lambda run: run.simplest(run.candidates).score.brier)
            finalists = search.finalists(search.candidates)
            if X_val is None:
                scores = [finalist.score for finalist in finalists]
                kept = _lowest_error(scores)
                result = refit(search, finalists[kept])
            else:
                results = [refit(search, finalist) for finalist in finalists]
                scores = [_validation_score(result, given.classes, X_val, y_val) for result in results]
                kept = _lowest_error(scores)
                result = results[kept]
            self._adopt(search, result)
        self._record(list(search.candidates), finalists, scores, kept)
        search.progress("refit", 1, 1)
        return self

    def _adopt(self, search: Search, result: Refit) -> None:
        training, axes, reduced = result.training, result.axes, result.reduced
        for name in ("mean_", "components_", "loadings_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        self.encoder_ = encoder = training.encoder
        self.n_features_in_, self.column_names_ = encoder.n_features_in_, encoder.column_names_
        if encoder.column_names_ and all(isinstance(name, str) for name in training.given.table.columns):
            self.feature_names_in_ = encoder.feature_names_in_
        self.classes_, self.warped_ = training.given.classes, bool(encoder.warped_.any())
        priors = getattr(result.classifier, "priors", self.priors)
        self.priors_ = check_priors(priors, self.classes_, reduced.counts)
        self.reducer_, self.classifier_ = axes.reducer, result.classifier
        self.n_components_ = reduced.X.shape[1]

        self.axis_importances_ = axis_importances(reduced, result.splits)
        if axes.components is None:  # only what the columns tell by themselves is known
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
        self.neighbour_distance_ = (
            None if search.scorer.pools else NeighbourDistance.fit(reduced, result.splits)
        )

    def _record(
        self, candidates: list[Candidate], finalists: list[Candidate], scores: list[HeldOutScore], kept: int
    ) -> None:
        def columns(scores: list[HeldOutScore]) -> dict[str, Array]:
            return {
                "error": np.array([s.error for s in scores]),
                "brier": np.array([s.brier for s in scores]),
            }

        self.search_results_ = {
            "start": np.array([finalist.start for finalist in finalists]),
            "ridge": np.array([getattr(finalist.learner, "ridge", np.nan) for finalist in finalists]),
            "criterion": np.array([finalist.criterion for finalist in finalists]),
            **columns(scores),
            "kept": np.arange(len(scores)) == kept,
        }
        curve = by_dimension(candidates)
        self.dimension_curve_ = {
            "n_components": np.array(list(curve)),
            **columns([c.score for c in curve.values()]),
        }

    def _by_blocks(self, method: Callable[..., Any], X: Any, *arguments: Any) -> Any:
        """``method(self, *arguments, block)`` of each block of rows."""
        check_is_fitted(self, "classifier_")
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

    def _classify(self, method: str, block: Any) -> Array:
        rows = self.encoder_.encode(block)
        return classify_rows(method, self.classifier_, self.encoder_, rows, self._reduce, self.priors_)

    def _novel(self, block: Any) -> Array:
        (features, _, is_unusual, _), neighbours = (
            self.encoder_.encode(block, held=False),
            self.neighbour_distance_,
        )
        Z = self._reduce(features)
        is_alone = self.classifier_.is_novel(Z) if neighbours is None else neighbours.exceeded(Z)
        return is_alone | self.off_axes_distance_.exceeded(features) | is_unusual

    def prepare(self, X: Any) -> Any:
        """The numeric features on which the axes act. They equal X where nothing was done to it."""
        return self._by_blocks(BPF._features, X)

    def transform(self, X: Any) -> Array:
        """The rows' coordinates on the axes, of shape (n_samples, n_components_)."""
        return self._by_blocks(BPF._coordinates, X)

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        return self._by_blocks(BPF._classify, X, "predict")

    @_classifier_has("predict_proba")
    def predict_proba(self, X: Any) -> Array:
        """Posteriors, of shape (n_samples, n_classes). A row that is wholly blank gets the priors."""
        return self._by_blocks(BPF._classify, X, "predict_proba")

    @_classifier_has("predict_log_proba")
    def predict_log_proba(self, X: Any) -> Array:
        """Log posteriors, of shape (n_samples, n_classes)."""
        return self._by_blocks(BPF._classify, X, "predict_log_proba")

    def is_novel(self, X: Any) -> Array:
        """Whether each row is unlike any class: far from the training rows, blank, or with a wild cell."""
        return self._by_blocks(BPF._novel, X)

    def _feature_names(self) -> list[str]:
        return self.encoder_.get_feature_names_out().tolist()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags


def _lowest_error(scores: list[HeldOutScore]) -> int:
    return min(range(len(scores)), key=lambda index: (scores[index].error, scores[index].brier))


def _validation_score(result: Refit, classes: Array, X_val: Any, y_val: Any) -> HeldOutScore:
    encoder, labels = result.training.encoder, column_or_1d(y_val)
    Z = result.axes(encoder.transform(X_val))
    if len(labels) != len(Z):
        raise ValueError(f"X_val has {len(Z)} rows, but y_val has {len(labels)} labels.")
    if unknown := set(labels.tolist()) - set(classes.tolist()):
        raise ValueError(f"y_val holds labels that y does not: {', '.join(sorted(map(str, unknown)))}.")
    posteriors, n = class_posteriors(result.classifier, Z, classes), len(Z)
    score = HeldOutScore.of(posteriors, np.searchsorted(classes, labels), np.ones(n), np.arange(n), n)
    return replace(score, error=1 - float(np.mean(result.classifier.predict(Z) == labels)))
