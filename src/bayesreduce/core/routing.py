"""The one way in which row weights and groups reach a model, with metadata routing on or off."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from bayesreduce.core.blocks import indexable_table, take_rows
from bayesreduce.core.related import related_rows
from bayesreduce.core.splits import HonestKFold, Split, check_groups, given_splits
from bayesreduce.core.target import Numbers
from bayesreduce.core.types import Array


def fit_with(estimator: Any, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None) -> Any:
    """Fit any estimator, pipeline or search in place, and return it.

    The weights are frequencies. They go to every part's ``fit``; if a part takes none, rows are repeated
    instead. Fractional weights go to the parts that take them, and are rounded only if the last does not.
    The groups go to every part that takes them, and the inner folds of scikit-learn's searches become those
    of `HonestKFold`.

    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> fit_with(KNeighborsClassifier(1), [[0], [1], [2]], [0, 1, 1], sample_weight=[2, 3, 0]).n_samples_fit_
    3
    """
    weights = None if sample_weight is None else np.asarray(sample_weight, np.float64)
    groups = None if groups is None else check_groups(groups, len(y))
    if weights is not None and (weights == 1).all():
        weights = None
    if weights is not None and not takes_weights(estimator):
        whole = (weights == np.rint(weights)).all()
        if whole or not has_fit_parameter(final_step(estimator), "sample_weight"):
            rows = _repeated_rows(weights)
            X, y, weights = take_rows(indexable_table(X), rows), np.asarray(y)[rows], None
            groups = None if groups is None else groups[rows]
    if groups is not None and len(np.unique(groups if weights is None else groups[weights > 0])) < 2:
        groups = None  # nothing could be held out
    with ExitStack() as stack:
        for part in pipeline_steps(estimator):
            if _needs_folds(part, groups):
                stack.enter_context(
                    _attributes(part, cv=_inner_splits(part.cv, X, y, groups, predicts_numbers(estimator)))
                )
        _fit(estimator, X, y, {"sample_weight": weights, "groups": groups})
    return estimator


def pipeline_steps(estimator: Any) -> list[Any]:
    """The estimators that a row passes through, in order, with nested pipelines opened.

    An estimator that is not a pipeline is its own only step.
    """
    if isinstance(estimator, Pipeline):
        return [part for _, step in _named_steps(estimator) for part in pipeline_steps(step)]
    return [estimator]


def base_estimators(estimator: Any) -> list[Any]:
    """As `pipeline_steps`, with each parameter search replaced by the estimators that it varies."""
    found = []
    for step in pipeline_steps(estimator):
        found += base_estimators(step.estimator) if _is_search(step) else [step]
    return found


def takes_weights(estimator: Any) -> bool:
    """Whether every part of a model takes ``sample_weight``."""
    return all(has_fit_parameter(part, "sample_weight") for part in base_estimators(estimator))


def final_step(estimator: Any) -> Any:
    """The estimator that predicts: the last step of a pipeline, or the estimator that a search varies."""
    return base_estimators(estimator)[-1]


def predicts_numbers(estimator: Any) -> bool:
    """Whether a model is a regressor. One without scikit-learn's tags is taken for a classifier."""
    return hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)


def _named_steps(pipeline: Pipeline) -> list[tuple[str, Any]]:
    return [(name, step) for name, step in pipeline.steps if hasattr(step, "fit")]


def _is_search(estimator: Any) -> bool:
    return not {"param_grid", "param_distributions"}.isdisjoint(vars(estimator))


def _repeated_rows(weights: Array) -> Array:
    used = np.flatnonzero(weights)
    counts = np.rint(weights[used] / max(weights[used].min(), 1))
    return np.repeat(used, np.maximum(counts, 1).astype(np.intp))


def _needs_folds(part: Any, groups: Array | None) -> bool:
    """Whether its ``cv`` must be replaced. Without groups, only a search's plain number of folds is."""
    cv = vars(part).get("cv", "")
    if has_fit_parameter(part, "groups") or not (
        cv is None or isinstance(cv, Integral) or hasattr(cv, "get_n_splits")
    ):
        return False
    if groups is None:
        return _is_search(part) and not hasattr(cv, "get_n_splits")
    return _is_search(part) or is_classifier(part) or predicts_numbers(part) or hasattr(part, "get_support")


def _inner_splits(cv: Any, X: Any, y: Any, groups: Array | None, is_number: bool) -> list[Split]:
    target = Numbers.of(y) if is_number else y
    if not hasattr(cv, "split"):
        return list(HonestKFold(cv or 5, random_state=0).split(X, target, groups))
    codes = target.strata if is_number else np.unique(y, return_inverse=True)[1]
    return given_splits(cv, X, y, groups, related_rows(X, codes, groups))


@contextmanager
def _attributes(estimator: Any, /, **values: Any) -> Iterator[None]:
    """Set parameters for the time of a fit, so that the fitted model keeps the user's own."""
    before = {name: getattr(estimator, name) for name in values}
    vars(estimator).update(values)
    try:
        yield
    finally:
        vars(estimator).update(before)


def _keywords(estimator: Any, metadata: dict[str, Any]) -> dict[str, Any]:
    """The arguments of ``fit`` that carry the metadata to each part when routing is off."""
    if isinstance(estimator, Pipeline):
        return {
            f"{name}__{key}": value
            for name, step in _named_steps(estimator)
            for key, value in _keywords(step, metadata).items()
        }
    if _is_search(estimator):
        return _keywords(estimator.estimator, metadata)
    return {
        key: value
        for key, value in metadata.items()
        if value is not None and has_fit_parameter(estimator, key)
    }


def _fit(estimator: Any, X: Any, y: Any, metadata: dict[str, Any]) -> None:
    keywords, last = _keywords(estimator, metadata), pipeline_steps(estimator)[-1]
    if not keywords:
        estimator.fit(X, y)
    elif not (_is_search(last) and "groups" in _keywords(last, metadata)):
        with config_context(enable_metadata_routing=False):  # the setting is the calling thread's own
            estimator.fit(X, y, **keywords)
    elif estimator is last:
        _fit_routed_search(last, X, y, keywords)
    else:
        if (head := estimator[:-1]).steps:
            with config_context(enable_metadata_routing=False):
                X = head.fit_transform(X, y, **_keywords(head, metadata))
            estimator.steps[:-1] = head.steps
        _fit(estimator[-1], X, y, metadata)


def _fit_routed_search(search: Any, X: Any, y: Any, keywords: dict[str, Any]) -> None:
    """Without routing, a search keeps ``groups`` for its splitter, and its estimator never gets them."""
    with config_context(enable_metadata_routing=True):
        inner, scoring = (
            clone(search.estimator).set_fit_request(**dict.fromkeys(keywords, True)),
            search.scoring,
        )
        if "sample_weight" in keywords:
            inner.set_score_request(sample_weight=True)
            if isinstance(scoring, str):
                scoring = get_scorer(scoring).set_score_request(sample_weight=True)
        with _attributes(search, estimator=inner, scoring=scoring):
            search.fit(X, y, **keywords)
