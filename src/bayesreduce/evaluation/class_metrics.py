"""The error rates and the AUC of a trial on classes, gathered into its result."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bayesreduce.core.target import Classes
from bayesreduce.core.types import Array
from bayesreduce.evaluation.chance import association_z, critical_z
from bayesreduce.evaluation.class_result import CrossValidatedError
from bayesreduce.evaluation.folds import FoldOutput, Study
from bayesreduce.evaluation.metrics import (
    auc_and_influence,
    effective_interval,
    log_loss,
    rate_counts,
    share_interval,
)
from bayesreduce.evaluation.result import common_attributes
from bayesreduce.evaluation.trial import Trial, by_row, mean_of_known, ratio

if TYPE_CHECKING:
    import pandas as pd


def classes_of(study: Study) -> Array:
    """The sorted classes of a study whose target is one."""
    assert isinstance(study.target, Classes)
    return study.target.classes


def mean_auc(repeats: Sequence[FoldOutput], study: Study, strata: Array | None) -> tuple[float, Array]:
    """The mean of the repeats' AUC, and each row's effect on it."""
    areas, influence = [], np.zeros(len(study.codes))
    for repeat in repeats:
        rows = repeat.rows
        area, effects = auc_and_influence(
            repeat.support, study.codes[rows], study.weights[rows], None if strata is None else strata[rows]
        )
        areas.append(area)
        influence[repeat.rows] += effects / len(repeats)
    return float(mean_of_known(np.array(areas))), influence


def gather(trial: Trial, twins: str | None) -> CrossValidatedError:
    """The result of a trial, without a permutation test. ``twins`` is what it was found to rest on."""
    study, outputs, repeats, tested = trial.study, trial.outputs, trial.repeats, trial.tested
    codes, weights, classes, n_rows = study.codes, study.weights, classes_of(study), trial.n_rows
    kinds = {output.kind for output in outputs}
    votes = np.nan_to_num(trial.mean_by_row([np.eye(len(classes))[repeat.predicted] for repeat in repeats]))
    trials, support = weights * tested, trial.mean_by_row([repeat.support for repeat in repeats])

    strata, clusters, ranked, stretch = trial.strata, trial.clusters, trial.ranked, study.judge.stretch(trial)
    groups, copies = ranked, trial.related.copies
    if trial.is_series:  # a run of one label counts as one row
        groups = copies = np.cumsum(np.r_[0, np.diff(codes) != 0])
    within = None if strata is None else strata[tested]
    z = association_z(support[tested], codes[tested], groups[tested], copies[tested], within)
    beats_chance = z > critical_z(len(outputs)) and twins is None

    confusions = np.array([_confusion(repeat, study) for repeat in repeats])
    error = float(np.mean([_error(repeat, study) for repeat in repeats]))
    errors = trials * (1 - votes[np.arange(n_rows), codes])
    credit = _credit(codes[tested], clusters[tested], trials[tested])
    recalls = ratio(np.einsum("rkk->rk", confusions), confusions.sum(axis=2))
    confusion = confusions.mean(axis=0)

    auc = auc_interval = None
    if "predictions" not in kinds:
        auc, influence = mean_auc(repeats, study, strata)
        # One fit on a separate sample has DeLong's variance, unless the classes part fully and it is 0.
        is_exact = len(outputs) == 1 and 0 < auc < 1 and influence.any()
        pairs = trials * trials.sum() if is_exact else _rarer_side(codes, trials)
        auc_interval = (
            effective_interval(auc, influence, pairs, ranked, stretch) if np.isfinite(auc) else (auc, auc)
        )
    by_repeat = loss = None
    if kinds == {"posteriors"}:
        by_repeat = np.array([by_row([repeat.support], [repeat.rows], n_rows) for repeat in repeats])
        loss = float(np.mean([log_loss(r.support, codes[r.rows], weights[r.rows]) for r in repeats]))

    predictions = classes[votes.argmax(axis=1)]
    if not tested.all():
        predictions = predictions.astype(object)
        predictions[~tested] = None
    return CrossValidatedError(
        mean=error,
        interval=share_interval(error, credit * errors, credit * trials, clusters, stretch),
        balanced_error=float(1 - mean_of_known(recalls.T).mean()),
        auc=auc,
        auc_interval=auc_interval,
        log_loss=loss,
        per_class=_per_class(confusions, votes, trials, clusters, study, stretch),
        confusion=confusion.astype(np.int64) if (confusion == np.rint(confusion)).all() else confusion,
        posteriors=None if by_repeat is None else support,
        posteriors_by_repeat=by_repeat,
        predictions=predictions,
        fold_errors=np.array([_error(output, study) for output in outputs]),
        classes=classes,
        **common_attributes(trial, beats_chance, twins),
    )


def _credit(codes: Array, groups: Array, trials: Array) -> float:
    """The most that a trial counts for. A few groups of one class each may well agree by luck."""
    n_groups = len(np.unique(groups))
    if n_groups == len(groups) or len(np.unique(groups * (codes.max() + 1) + codes)) > n_groups:
        return 1.0
    return min(1.0, n_groups * (1 + n_groups / 12) / trials.sum())


def _rarer_side(codes: Array, trials: Array) -> Array:
    """Trials for the AUC: every row counts, scaled to as many pairs as the rows of one class can form."""
    counts = np.bincount(codes, trials)
    return trials * min(1, 2 * (counts.sum() - counts.max()) / counts.sum())


def _error(output: FoldOutput, study: Study) -> float:
    return float(np.average(output.predicted != study.codes[output.rows], weights=study.weights[output.rows]))


def _confusion(repeat: FoldOutput, study: Study) -> Array:
    size = len(classes_of(study))
    pairs = study.codes[repeat.rows] * size + repeat.predicted
    return np.bincount(pairs, study.weights[repeat.rows], size**2).reshape(size, size)


def _per_class(
    confusions: Array, votes: Array, trials: Array, clusters: Array, study: Study, stretch: float
) -> "pd.DataFrame":
    import pandas as pd

    right, true, called = np.einsum("rkk->rk", confusions), confusions.sum(axis=2), confusions.sum(axis=1)
    others = true.sum(axis=1, keepdims=True) - true
    rates = {
        "sensitivity": mean_of_known(ratio(right, true)),
        "specificity": mean_of_known(ratio(others - (called - right), others)),
        "precision": mean_of_known(ratio(right, called)),
    }
    records = []
    for code in range(len(classes_of(study))):
        counts = rate_counts(study.codes == code, votes[:, code], trials)
        record = {"n": counts["sensitivity"][1].sum()}
        for name, rate in rates.items():
            low, high = share_interval(rate[code], *counts[name], clusters, stretch)
            record |= {name: rate[code], f"{name}_low": low, f"{name}_high": high}
        records.append(record)
    return pd.DataFrame(records, index=pd.Index(classes_of(study), name="class"))
