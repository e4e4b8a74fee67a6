"""A search over reducers, dimensions and classifiers, as one estimator."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from bayesreduce.core.process import kept_warning_filters
from bayesreduce.core.related import related_rows
from bayesreduce.core.seeds import draw_seed, generator
from bayesreduce.core.splits import check_groups, check_n_folds, checked_splits, fold_splits
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import (
    CheckedClassifierMixin,
    check_choice,
    check_count,
    check_new_rows,
    check_training,
)
from bayesreduce.tuning.space import Space


def _gives_probabilities(tuner: "Tuner") -> bool:
    if hasattr(tuner, "best_estimator_"):
        return hasattr(tuner.best_estimator_, "predict_proba")
    return Space(tuner.reducers, tuner.classifiers, None, 1).gives_probabilities


class Tuner(CheckedClassifierMixin, BaseEstimator):
    """Choose a reducer, its dimension, a classifier and their parameters by inner cross-validation.

    The whole search happens in ``fit``, so cross-validating the tuner gives an honest error.

    Parameters
    ----------
    reducers, classifiers : sequence or mapping
        Names or estimators, as in `bayesreduce.benchmark.compare`.
    max_components : int, default=10
        The largest dimension to try.
    space : mapping, optional
        ``{label: {parameter: range}}``, where a range is a list of choices, ``(low, high)`` or
        ``(low, high, "log")``. It replaces the built-in ranges of the methods that it names.
    n_trials : int, default=40
        The number of candidates to try.
    timeout : float, optional
        Seconds after which no further fold is started, once one trial is complete. The refit comes on top.
        A search that it cuts short depends on the machine's speed.
    cv : int, default=5
        Inner folds of `HonestKFold`.
    scoring : {"auto", "brier", "error"}, default="auto"
        ``"auto"`` is the Brier score if every candidate gives probabilities, and the error otherwise.
    pruning : bool, default=True
        Stop a trial that is clearly worse than the best on the same rows, or worse than the median of the
        earlier ones after two or more folds. On a long table, trials get only the folds that hold 500 rows,
        and the best three go on to those that hold 2,000.
    random_state : int, generator or None
        Seeds the folds, the search and the candidates.

    Attributes
    ----------
    best_estimator_ : Pipeline
        The winner, refitted on all rows.
    best_params_ : dict
    search_results_ : dict of arrays
        An entry for each trial. Its ``loss`` took part in the choice, so it is not a measure of performance.

    Examples
    --------
    >>> from bayesreduce import datasets
    >>> model = Tuner(["lda"], ["linear"], n_trials=4, random_state=0).fit(*datasets.load("wine"))
    >>> model.best_params_["n_components"]
    2
    """

    def __init__(
        self,
        reducers: Any = ("lda", "acc", "ida", "l2pdm"),
        classifiers: Any = ("linear", "quadratic", "kernel"),
        *,
        max_components: int = 10,
        space: Mapping[str, Any] | None = None,
        n_trials: int = 40,
        timeout: float | None = None,
        cv: int = 5,
        scoring: str = "auto",
        pruning: bool = True,
        random_state: Seed = None,
    ):
        self.reducers = reducers
        self.classifiers = classifiers
        self.max_components = max_components
        self.space = space
        self.n_trials = n_trials
        self.timeout = timeout
        self.cv = cv
        self.scoring = scoring
        self.pruning = pruning
        self.random_state = random_state

    @kept_warning_filters
    def fit(self, X: Any, y: Any, groups: Any = None) -> "Tuner":
        """Search for the best candidate, then refit it on all rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their class labels.
        groups : array-like of shape (n_samples,), optional
            Rows with the same value are held out together in the inner folds.

        Returns
        -------
        Tuner
            The fitted estimator.
        """
        from bayesreduce.tuning.search import Search  # optuna is slow to import

        check_choice(self.scoring, "scoring", ("auto", "brier", "error"))
        if self.timeout is not None and not self.timeout > 0:
            raise ValueError(f"timeout must be a positive number of seconds, or None; got {self.timeout!r}.")
        data = check_training(self, X, y, groups=groups)
        groups = None if groups is None else check_groups(groups, len(data.X))
        widest = min(check_count(self.max_components, "max_components"), *data.X.shape)
        space = Space(self.reducers, self.classifiers, self.space, widest)
        if self.scoring == "brier" and not space.gives_probabilities:
            raise ValueError("scoring='brier' needs predict_proba, which one of the classifiers lacks.")
        self.scoring_ = "brier" if space.gives_probabilities and self.scoring != "error" else "error"

        rng = generator(self.random_state)
        n_folds = check_n_folds(self.cv, "cv")
        related = related_rows(data.X, data.codes, groups, n_folds=n_folds)
        splits = checked_splits(fold_splits(data.codes, related.groups, related.copies, n_folds, rng))
        if groups is None and related.groups.max() + 1 < len(data.X) and not related.by_chance.any():
            groups = related.groups  # on a reducer's few axes, a classifier can no longer tell replicates
        labels = self.classes_[data.codes]
        search = Search(space, data.X, labels, groups, related, splits, self.scoring_, draw_seed(rng))
        trials = search.run(check_count(self.n_trials, "n_trials"), self.timeout, self.pruning)
        losses = np.array([trial.loss for trial in trials])
        if np.isnan(losses).all():
            raise ValueError(f"All {len(trials)} trials failed. The first: {trials[0].reason}")

        best = trials[np.nanargmin(losses)].candidate
        self.best_estimator_ = search.fit(best, np.arange(len(data.X)))
        self.best_params_ = asdict(best)
        candidates = [trial.candidate for trial in trials]
        self.search_results_ = {
            "reducer": np.array([each.reducer for each in candidates]),
            "n_components": np.array([each.n_components for each in candidates], dtype=float),
            "classifier": np.array([each.classifier or "" for each in candidates]),
            "params": np.array([f"{each.reducer_params}, {each.classifier_params}" for each in candidates]),
            "state": np.array([trial.state for trial in trials]),
            "loss": losses,
            "reason": np.array([trial.reason for trial in trials]),
        }
        return self

    @kept_warning_filters
    def predict(self, X: Any) -> Array:
        """Predict classes with the best candidate.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted class of each row.
        """
        rows = check_new_rows(self, X)
        return self.best_estimator_.predict(rows)

    @available_if(_gives_probabilities)
    @kept_warning_filters
    def predict_proba(self, X: Any) -> Array:
        """Predict posterior probabilities with the best candidate.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        rows = check_new_rows(self, X)
        return self.best_estimator_.predict_proba(rows)


def tune(X: Any = None, y: Any = None, *, groups: Any = None, **options: Any) -> Tuner:
    """Make a `Tuner`, and fit it if data is given.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features), optional
        The training rows. Without them the tuner is not fitted, and can be cross-validated.
    y : array-like of shape (n_samples,), optional
        Their class labels.
    groups : array-like of shape (n_samples,), optional
        Rows with the same value are held out together in the inner folds.
    **options
        The parameters of `Tuner`.

    Returns
    -------
    Tuner
        The tuner, which is fitted if ``X`` was given.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> from bayesreduce import datasets
    >>> search = tune(reducers=["lda", "acc"], classifiers=["linear"], n_trials=3, random_state=0)
    >>> bool(cross_val_score(search, *datasets.load("iris"), cv=3).mean() > 0.9)
    True
    """
    tuner = Tuner(**options)
    return tuner if X is None else tuner.fit(X, y, groups)
