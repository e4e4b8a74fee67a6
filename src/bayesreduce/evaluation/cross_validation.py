"""The honest error: an outer loop around everything that a fit chooses."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from sklearn.model_selection import KFold
from sklearn.utils.validation import has_fit_parameter

from bayesreduce.core.blocks import indexable_table, take_rows
from bayesreduce.core.process import kept_warning_filters
from bayesreduce.core.progress import progress_reporter
from bayesreduce.core.related import USUAL_FOLDS, RelatedRows, join_groups, related_rows
from bayesreduce.core.routing import final_step, predicts_numbers
from bayesreduce.core.seeds import draw_seed, generator
from bayesreduce.core.splits import (
    Split,
    check_groups,
    check_labels,
    check_n_folds,
    checked_splits,
    fold_splits,
    given_splits,
    stratified_subsample,
)
from bayesreduce.core.target import Classes, Target, read_numbers
from bayesreduce.core.threads import job_stream
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_count, check_same_index, frequency_weights
from bayesreduce.evaluation.chance import permuted_rows
from bayesreduce.evaluation.classes import ClassJudge
from bayesreduce.evaluation.folds import Judge, Study, run_fold
from bayesreduce.evaluation.regression import NumberJudge
from bayesreduce.evaluation.specimens import without_counters
from bayesreduce.evaluation.trial import Trial
from bayesreduce.evaluation.twins import ADVICE, Retrial, twins_behind

N_LANDMARKS = 500
MAX_COUNTED_ROWS = 200_000  # a table of counts is written out as at most about this many rows


@kept_warning_filters
def cross_validated_error(
    model: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    cv: Any = 5,
    n_jobs: int | None = None,
    random_state: Seed = 0,
    verbose: Any = 0,
    *,
    sample_weight: Any = None,
    repeats: int = 1,
    permutations: int = 0,
    ordered: bool = False,
    batches: Any = None,
    use_counters: bool = False,
) -> Any:
    """Refit the whole model on each fold, and gather what it does on the rows left out.

    Identical rows, near-identical rows and the rows of a group never stand on both sides of a split.

    Parameters
    ----------
    model : any classifier, regressor, pipeline or search
        It is cloned for each fold.
    X : array, DataFrame, sparse matrix or pyarrow Table
        Whatever the model takes. A memory-mapped array is not copied if the model takes ``sample_weight``.
    y : array-like of shape (n_samples,)
        The labels, or the numbers if the model is a regressor.
    groups : one label a row, optional
        Held out whole, and handed to the model for its own inner folds.
    cv : int, splitter or list of (train, test)
        A number means that many folds of `HonestKFold`. With a splitter, training rows that are related to a
        test row are left out; it need not test every row.
    n_jobs, random_state, verbose : int or None
        As for `BPF`. The seed draws the folds and the permutations.
    sample_weight : frequencies, optional
        They count in the fits and in every metric. Rows of weight 0 take no part.
    repeats : int
        How many times the folds are drawn. Folds that would be the same each time are refused.
    permutations : int
        How many times to redo everything with a permuted target, for ``p_value``. The statistic is the AUC,
        or the rank correlation of a regressor's predictions.
    ordered : bool
        Whether the rows are in time order. The folds are then contiguous blocks.
    batches : one label a row, optional
        Plates, sites or runs. They are held out whole, and the AUC and the verdict compare rows within them.
    use_counters : bool
        Whether a column that numbers the rows or the specimens is a feature like any other. By default,
        unless the rows are ``ordered``, it gives the groups if there are none, and the model does not learn
        from it if the target follows it. A warning names it.

    Returns
    -------
    CrossValidatedError or CrossValidatedRMSE
        The held-out error with its interval, each row's predictions and coordinates, and the columns' ranks.

    References
    ----------
    Varma and Simon (2006). Bias in error estimation when using cross-validation for model selection.
    BMC Bioinformatics 7, 91.

    Ojala and Garriga (2010). Permutation tests for studying classifier performance. JMLR 11, 1833-1863.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from bayesreduce import BPF
    >>> result = cross_validated_error(BPF(random_state=0), *load_iris(return_X_y=True))
    >>> result.mean < 0.08, result.beats_chance, result.posteriors.shape
    (True, True, (150, 3))
    """
    check_same_index(X, y=y, groups=groups, sample_weight=sample_weight, batches=batches)
    check_count(repeats, "repeats")
    if ordered and repeats > 1:
        raise ValueError(
            "ordered=True cuts the rows in one way only, so there is nothing for repeats to vary."
        )
    if permutations != 0:
        check_count(permutations, "permutations", "0")
    n_folds = check_n_folds(cv, "cv") if isinstance(cv, Real) else None
    cv = KFold(n_folds) if ordered and n_folds else list(cv) if isinstance(cv, Iterator) else cv
    rng, report = generator(random_state), progress_reporter(verbose)
    study = study_of(model, X, y, groups, sample_weight)
    _check_trainable(model, study)
    if not (use_counters or ordered):
        study = without_counters(study)
    if batches is not None:
        study = _in_batches(study, batches)
    given = study
    related = related_rows(study.X, study.codes, study.groups, study.weights, n_folds or USUAL_FOLDS)
    copies = np.ones(len(study.codes), np.intp)
    if isinstance(cv, Real) and study.groups is None:
        copies = _counted_copies(study.weights, related)
        if copies.max() > 1:
            study = _written_out(study, copies)
            related = related_rows(study.X, study.codes, None, study.weights)

    splits = _splits(study, related, cv, repeats, rng)
    if repeats > 1 and not isinstance(cv, Real) and _are_repeated(splits, repeats):
        raise ValueError(
            "cv gives the same splits each time, so there is nothing for repeats to vary. Give a number "
            "of folds, or a splitter that repeats by itself."
        )
    outputs = _results(partial(run_fold, model, study), splits, n_jobs, partial(report, "cross-validation"))
    origins = None if study is given else np.repeat(np.arange(len(copies)), copies)
    trial = Trial(study, related, ordered, splits, outputs, origins)
    result = study.judge.result(trial, None)
    if result.beats_chance:
        refit = partial(run_fold, model, study, explain=False)
        run = partial(_results, refit, n_jobs=n_jobs, report=partial(report, "twins"))
        first = trial.repeats[0]
        n_splits = int(np.searchsorted(np.cumsum([len(test) for _, test in splits]), len(first.rows))) + 1
        if twins := twins_behind(Retrial(study, splits[:n_splits], first, result.strata, run), related):
            warnings.warn(ADVICE[twins], stacklevel=3)
            result = study.judge.result(trial, twins)
    if permutations:
        observed = study.judge.statistic(outputs, study, result.strata)
        by_chance = partial(_permuted_statistic, model, study, related, cv, repeats, ordered, result.strata)
        seeds = [draw_seed(rng) for _ in range(permutations)]
        permuted = np.array(_results(by_chance, seeds, n_jobs, partial(report, "permutations")))
        result = replace(
            result, p_value=(1 + int(np.sum(~(permuted < observed - 1e-12)))) / (1 + permutations)
        )
    if study is not given:
        result = _of_first_copies(result, copies)
    return replace(result, weights=None if sample_weight is None else given.weights)


def _target_and_judge(model: Any, y: Any, weights: Array) -> tuple[Target, Judge]:
    """The one place in the evidence where the kind of target is decided."""
    if predicts_numbers(model):
        return read_numbers(check_labels(y, len(weights)), weights), NumberJudge()
    return Classes.of(check_labels(y, len(weights))), ClassJudge()


def study_of(model: Any, X: Any, y: Any, groups: Any, sample_weight: Any) -> Study:
    """The user's arguments, checked."""
    X = indexable_table(X)
    weights = frequency_weights(sample_weight, X.shape[0])
    target, judge = _target_and_judge(model, y, weights)
    groups = None if groups is None else check_groups(groups, X.shape[0])
    return Study(X, target, judge, weights, groups, _landmarks(target.strata, weights))


def _check_trainable(model: Any, study: Study) -> None:
    weights, last = study.weights, final_step(model)
    if not np.ptp(study.codes):
        raise ValueError(
            f"y holds only one class ({study.target.values[0]}); at least two classes are needed."
        )
    if (np.abs(weights - np.rint(weights)) > 1e-9).any() and not has_fit_parameter(last, "sample_weight"):
        raise ValueError(f"{type(last).__name__} takes no sample_weight, so weights must be whole numbers.")


def _in_batches(study: Study, batches: Any) -> Study:
    batches = check_groups(batches, len(study.codes), "batches")
    subjects = np.arange(len(batches)) if study.groups is None else study.groups
    return replace(study, groups=join_groups(batches, subjects), batches=batches, subjects=subjects)


def _landmarks(codes: Array, weights: Array) -> Array:
    used = np.flatnonzero(weights)
    return used[stratified_subsample(codes[used], N_LANDMARKS, np.random.default_rng(0))]


def _counted_copies(weights: Array, related: RelatedRows) -> Array:
    """The cases behind each row of a table of counts, which would be unlearnable if held out whole."""
    counts = np.rint(weights * min(1, max(MAX_COUNTED_ROWS, len(weights)) / weights.sum()))
    return np.where(related.by_chance & (weights == np.rint(weights)), np.maximum(counts, 1), 1).astype(
        np.intp
    )


def _written_out(study: Study, copies: Array) -> Study:
    rows = np.repeat(np.arange(len(copies)), copies)
    target, weights = study.target.take(rows), (study.weights / copies)[rows]
    return Study(
        take_rows(study.X, rows), target, study.judge, weights, None, _landmarks(target.strata, weights)
    )


def _of_first_copies(result: Any, copies: Array) -> Any:
    first = np.cumsum(copies) - copies
    by_row = ("posteriors", "scores", "predictions", "labels", "groups", "folds", "strata", "sample_names")
    changes = {name: values[first] for name in by_row if (values := getattr(result, name, None)) is not None}
    if getattr(result, "posteriors_by_repeat", None) is not None:
        changes["posteriors_by_repeat"] = result.posteriors_by_repeat[:, first]
    return replace(result, **changes)


def _splits(
    study: Study, related: RelatedRows, cv: Any, repeats: int, rng: np.random.Generator
) -> list[Split]:
    splits, used = [], study.weights > 0
    for _ in range(repeats):
        if isinstance(cv, Real):
            rows = np.flatnonzero(used)
            drawn = fold_splits(
                study.codes[rows], related.groups[rows], related.copies[rows], check_n_folds(cv, "cv"), rng
            )
            splits += checked_splits([(rows[train], rows[test]) for train, test in drawn])
        else:
            drawn = given_splits(cv, study.X, study.target.values, study.groups, related)
            splits += checked_splits([(a[used[a]], b[used[b]]) for a, b in drawn if used[b].any()])
    if not splits:
        raise ValueError("cv tests no row of positive weight.")
    return splits


def _are_repeated(splits: list[Split], repeats: int) -> bool:
    later = splits[len(splits) // repeats :]
    return all(np.array_equal(one[1], other[1]) for one, other in zip(splits, later, strict=False))


def _results(
    function: Callable[[Any], Any], items: list[Any], n_jobs: int | None, report: Callable[[int, int], None]
) -> list[Any]:
    results = []
    for result in job_stream(function, items, n_jobs):
        results.append(result)
        report(len(results), len(items))
    return results


def _permuted_statistic(
    model: Any,
    study: Study,
    related: RelatedRows,
    cv: Any,
    repeats: int,
    ordered: bool,
    strata: Array | None,
    seed: int,
) -> float:
    """The statistic of the whole procedure on a permuted target, or NaN, which counts against the model."""
    rng, used, donors = (
        np.random.default_rng(seed),
        np.flatnonzero(study.weights),
        np.arange(len(study.codes)),
    )
    if ordered and study.groups is None:  # a shift keeps the runs of the target
        donors[used] = np.roll(used, rng.integers(len(used)))
    else:
        groups = None if study.groups is None else study.groups[used]
        donors[used] = used[
            permuted_rows(study.codes[used], groups, related.groups[used], related.copies[used], rng)
        ]
    study = replace(study, target=study.target.take(donors))
    splits = _splits(study, related, cv, repeats, rng)
    if any(not np.ptp(study.codes[train]) for train, _ in splits):
        return np.nan
    return study.judge.statistic([run_fold(model, study, split, False) for split in splits], study, strata)
