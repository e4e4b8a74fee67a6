"""The BPF estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import column_or_1d

from bayesreduce.bpf.base import AxesModel, search_threads
from bayesreduce.bpf.classification import brier_score, class_posteriors, read_classes
from bayesreduce.bpf.plan import Plan
from bayesreduce.bpf.refit import Refit, refit
from bayesreduce.bpf.scoring import HeldOutScore
from bayesreduce.bpf.training import LabelledInput
from bayesreduce.classify.novelty import NeighbourDistance
from bayesreduce.core.seeds import generator
from bayesreduce.core.target import Classes
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import CheckedClassifierMixin, check_priors, check_same_index
from bayesreduce.prepare.answers import classify_rows


def _classifier_has(method: str) -> Any:
    def check(model: "BPF") -> bool:
        classifier = getattr(model, "classifier_", model.classifier)
        return isinstance(classifier, str) or hasattr(classifier, method)

    return available_if(check)


class BPF(CheckedClassifierMixin, AxesModel):
    """A few linear axes, and a classifier on them, chosen by their error on held-out rows.

    X is a table as it is: an array with or without NaN, a DataFrame with text and categories, a sparse
    matrix, a memory-mapped array or a Dask array.

    Parameters
    ----------
    reducer : str or transformer
        A name from ``bayesreduce.reduction.REDUCERS``, or any scikit-learn transformer.
    n_components : "auto" or int
        ``"auto"`` takes the reducer's own number if it has one, and otherwise the fewest axes that cost
        no accuracy on held-out rows.
    classifier : str or classifier
        A name from ``bayesreduce.classify.CLASSIFIERS``, or any scikit-learn classifier.
    n_init : "auto" or int
        The number of starts of the dependence measure, or of a reducer that has a ``random_state``.
    refine : "auto" or bool
        Whether to go on to maximise the leave-one-out posterior. ``"auto"`` refines only L2-PDM, and False is
        the paper's algorithm.
    warp : None, False, "auto" or True
        False keeps the axes linear in the raw columns. True maps every numeric column to its normal scores.
        ``"auto"`` lets held-out rows decide whether skewed columns are transformed and, in a refined search,
        whether curves are learnt. None is ``"auto"`` in a refined search, and False otherwise.
    max_features : int, optional
        Predictions depend on at most this many of the input columns, beside the required ones.
    required_features : sequence of str or int, optional
        The names or positions of columns that are always kept.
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
        Draws the folds and any random starts.

    Attributes
    ----------
    n_components_, mean_, components_, loadings_
        ``transform(X) == (prepare(X) - mean_) @ components_.T``. The loadings are per standard deviation of a
        feature. A reducer that is not linear leaves only ``n_components_``.
    axis_importances_, feature_importances_ : ndarray
        Each axis's share of what the axes tell on held-out rows, and each input column's share of that.
    method_ : str
        How the axes were found, and whether L2-PDM took part, in words for a methods section.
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

    References
    ----------
    Drira and Ghorbel (2012), Traitement du Signal 29(1-2): the measure. ``papers/bpf.md`` has the formulas.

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
        required_features: Any = None,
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
        self.required_features = required_features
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

        Parameters
        ----------
        X : table
            An array, a DataFrame, a sparse matrix or a Dask array, with a row for each sample.
        y : array of shape (n_samples,)
            The class labels.
        sample_weight : array of shape (n_samples,), optional
            Frequencies.
        groups : array of shape (n_samples,), optional
            Rows of one group are held out together.
        X_val, y_val : table and array, optional
            The test sample that chooses among the finalists. Nothing is fitted to it.

        Returns
        -------
        BPF
            The fitted model.
        """
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together.")
        check_same_index(None, X_val=X_val, y_val=y_val)
        given, rng = (
            LabelledInput.check(X, y, sample_weight, groups, read_classes),
            generator(self.random_state),
        )
        plan = Plan.of(self, given, rng)
        classes = plan.task.classes
        with search_threads(given):
            runs = [search.run(plan.stages) for search in plan.searches(given, rng)]
            search = min(runs, key=lambda run: run.simplest(run.candidates).score.loss)
            finalists = search.finalists(search.candidates)
            if X_val is None:
                scores = [finalist.score for finalist in finalists]
                kept = _lowest_error(scores)
                result = refit(search, finalists[kept])
            else:
                results = [refit(search, finalist) for finalist in finalists]
                scores = [_validation_score(result, classes, X_val, y_val) for result in results]
                kept = _lowest_error(scores)
                result = results[kept]
            self._adopt(search, result)
            self.classes_ = classes
            self.classifier_: Any = result.predictor
            self.priors_ = check_priors(plan.priors, classes, result.reduced.counts)
            self.neighbour_distance_ = (
                None if plan.task.stacks else NeighbourDistance.fit(result.reduced, result.splits)
            )
        self._record(search, finalists, scores, kept, "brier")
        return self

    def _classify(self, method: str, block: Any) -> Array:
        rows = self.encoder_.encode(block)
        return classify_rows(method, self.classifier_, self.encoder_, rows, self._reduce, self.priors_)

    def _is_isolated(self, Z: Array) -> Array:
        neighbours = self.neighbour_distance_
        return self.classifier_.is_novel(Z) if neighbours is None else neighbours.exceeded(Z)

    def predict(self, X: Any) -> Array:
        """The most probable class of each row.

        Parameters
        ----------
        X : table
            New rows, in any form that `fit` takes.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from ``classes_``.
        """
        return self._by_blocks(BPF._classify, X, "predict")

    @_classifier_has("predict_proba")
    def predict_proba(self, X: Any) -> Array:
        """Posterior probabilities, averaged over what a row's missing values could be.

        Parameters
        ----------
        X : table
            New rows, in any form that `fit` takes.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A row that is wholly blank gets the priors.
        """
        return self._by_blocks(BPF._classify, X, "predict_proba")

    @_classifier_has("predict_log_proba")
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of `predict_proba`.

        Parameters
        ----------
        X : table
            New rows, in any form that `fit` takes.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Log posteriors.
        """
        return self._by_blocks(BPF._classify, X, "predict_log_proba")


def _lowest_error(scores: list[HeldOutScore]) -> int:
    return min(range(len(scores)), key=lambda index: (scores[index].error, scores[index].loss))


def _validation_score(result: Refit, classes: Array, X_val: Any, y_val: Any) -> HeldOutScore:
    encoder, labels = result.training.encoder, column_or_1d(y_val)
    Z = result.axes(encoder.transform(X_val))
    if len(labels) != len(Z):
        raise ValueError(f"X_val has {len(Z)} rows, but y_val has {len(labels)} labels.")
    if unknown := set(labels.tolist()) - set(classes.tolist()):
        raise ValueError(f"y_val holds labels that y does not: {', '.join(sorted(map(str, unknown)))}.")
    posteriors, n = class_posteriors(result.predictor, Z, classes), len(Z)
    target = Classes(classes, np.searchsorted(classes, labels))
    score = brier_score(target, posteriors, np.ones(n), np.arange(n), n)
    return replace(score, error=1 - float(np.mean(result.predictor.predict(Z) == labels)))
