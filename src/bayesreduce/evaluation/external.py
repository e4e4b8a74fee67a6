"""A fitted model on a new cohort."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from bayesreduce.core.blocks import indexable_table
from bayesreduce.core.process import kept_warning_filters
from bayesreduce.core.related import related_rows
from bayesreduce.core.routing import pipeline_steps
from bayesreduce.core.target import Classes
from bayesreduce.core.validation import check_same_index
from bayesreduce.core.words import quoted
from bayesreduce.evaluation.cross_validation import study_of
from bayesreduce.evaluation.folds import explained
from bayesreduce.evaluation.shift import novelty
from bayesreduce.evaluation.trial import Trial


@kept_warning_filters
def evaluate(model: Any, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Any:
    """Judge a fitted model on rows that it has never seen, such as an external cohort.

    Parameters
    ----------
    model : a fitted classifier, regressor, pipeline or search
        It is not fitted again.
    X : array, DataFrame, sparse matrix or pyarrow Table
        The new rows, as the model's ``predict`` takes them. None may have taken part in the fit.
    y : array-like of shape (n_samples,)
        Their labels or numbers. The cohort may lack some of the model's classes.
    groups : one label a row, optional
        The rows of a group, like identical and near-identical rows, count as one in intervals and tests.
    sample_weight : frequencies, optional
        Rows of weight 0 take no part.

    Returns
    -------
    CrossValidatedError or CrossValidatedRMSE
        As from `cross_validated_error`, but the intervals are not stretched and the axes are the model's own.
        ``novel`` is the share of novel rows, and ``shifted`` has the columns that have shifted.

    Examples
    --------
    >>> from bayesreduce import BPF, datasets
    >>> X, y = datasets.load("wine")
    >>> result = evaluate(BPF("lda", random_state=0).fit(X[::2], y[::2]), X[1::2], y[1::2])
    >>> result.mean < 0.1, result.beats_chance, len(result.shifted)
    (True, True, 0)
    """
    check_is_fitted(model)
    check_same_index(X, y=y, groups=groups, sample_weight=sample_weight)
    study = study_of(model, X, y, groups, sample_weight)
    if isinstance(study.target, Classes):
        study = replace(study, target=_among(study.target, np.sort(model.classes_)))
    rows = np.flatnonzero(study.weights)
    output = study.judge.predict(model, study, rows)
    study = replace(study, X=_in_fitted_order(study.X, model))
    output = explained(output, model, study, np.ones(len(study.landmarks), bool))
    related = related_rows(study.X, study.codes, study.groups, study.weights)
    trial = Trial(study, related, False, [(rows[:0], rows)], [output])
    novel, shifted = novelty(model, trial)
    weights = None if sample_weight is None else study.weights
    return replace(study.judge.result(trial, None), weights=weights, novel=novel, shifted=shifted)


def _among(target: Classes, classes: Any) -> Classes:
    """The same labels, numbered among the model's classes."""
    position = {label: code for code, label in enumerate(classes.tolist())}
    if unknown := [label for label in target.classes.tolist() if label not in position]:
        raise ValueError(
            f"y holds {', '.join(map(repr, unknown[:5]))}, which the model never saw. Its classes are "
            f"{quoted(classes, 20)}."
        )
    return Classes(classes, np.array([position[label] for label in target.classes.tolist()])[target.strata])


def _in_fitted_order(X: Any, model: Any) -> Any:
    """A frame with just the columns of a model that finds them by name. Those that it lacks are empty."""
    names = getattr(pipeline_steps(model)[0], "column_names_", None)
    if not names or not hasattr(X, "iloc") or list(map(str, X.columns)) == list(names):
        return X
    by_name = X.rename(columns=str)
    by_name = by_name.loc[:, by_name.columns.isin(names)]
    return indexable_table(by_name.reindex(columns=names)) if by_name.shape[1] else X
