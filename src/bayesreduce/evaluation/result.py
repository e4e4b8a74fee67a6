"""The evidence from held-out rows, gathered from the folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesreduce.core.related import RelatedRows, join_groups
from bayesreduce.core.target import Classes
from bayesreduce.core.types import Array
from bayesreduce.evaluation.axes import aligned, axis_shares
from bayesreduce.evaluation.chance import association_z, critical_z
from bayesreduce.evaluation.features import feature_table, highest_classes
from bayesreduce.evaluation.folds import FoldOutput, Study
from bayesreduce.evaluation.metrics import (
    auc_and_influence,
    effective_interval,
    log_loss,
    share_interval,
    stretch_for,
)
from bayesreduce.evaluation.strata import strata_of

if TYPE_CHECKING:
    import pandas as pd

N_STRETCHES = 20  # of rows in time order, whose errors count as independent


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidatedError:
    """What a model did on rows that it had not seen. ``float(result)`` is the share that it misclassified.

    Metrics are means over the repeats, and intervals are ``(low, high)`` at 95%. Arrays by row are in the
    order of X, and arrays by class in that of ``classes``.

    Attributes
    ----------
    mean, interval, balanced_error : the error, its interval, and the mean of the classes' errors
    auc, auc_interval : the mean of each class against the rest; None if the model only predicts classes
    log_loss : None if the model gives no posteriors
    beats_chance : bool
        Whether the held-out posteriors rank the true classes higher than chance would, at the 5% level.
    twins : {"replicates", "interpolated"} or None
        What the result rests on, if it falls to chance without each test row's few nearest rows, or without
        the rows that lie between two others, as SMOTE's do. ``beats_chance`` is then False.
    p_value : the permutation test's, or None without permutations
    per_class : DataFrame
        ``n``, ``sensitivity``, ``specificity`` and ``precision``, the last three with their intervals' ends
        in ``sensitivity_low``, ``sensitivity_high`` and so on.
    confusion : true classes as rows and predicted ones as columns, in a repeat
    features : DataFrame, or None if the model does not show which columns it uses
        By input column, most important first: ``importance``, ``frequency`` (the share of fits in which it
        was among the ten most important, or the ``max_features``) and ``direction`` (the class in which it is
        highest; missing for text).
    posteriors, scores : arrays, or None if the model gives none
        Each row's posteriors and coordinates when it was held out, averaged over the repeats; NaN if it never
        was. The folds' axes are aligned, and cut or padded with zeros to the median dimension.
    posteriors_by_repeat : array of shape (repeats, rows, classes), or None
    axis_importances : each column of ``scores``' share of what they tell about the class, or None
    predictions : each row's commonest held-out prediction; None if it was never held out
    fold_errors, std : the error of each fold, and their standard deviation
    labels, weights, groups, folds : arrays by row
        The true class, the frequency (None if none were given), the number of the hold-out group, and the
        first fold that tested the row (-1 if none did).
    strata : array by row, or None
        The batches, groups or folds within which the AUC and the verdict compare rows; None if they pool all.
    sample_names, column_names : a DataFrame's index and columns, or None
    """

    mean: float
    interval: tuple[float, float]
    balanced_error: float
    auc: float | None
    auc_interval: tuple[float, float] | None
    log_loss: float | None
    beats_chance: bool
    p_value: float | None
    per_class: "pd.DataFrame"
    confusion: Array
    features: "pd.DataFrame | None"
    posteriors: Array | None
    scores: Array | None
    posteriors_by_repeat: Array | None
    axis_importances: Array | None
    predictions: Array
    fold_errors: Array
    classes: Array
    labels: Array
    weights: Array | None
    groups: Array
    folds: Array
    sample_names: Any
    column_names: Any
    strata: Array | None = None
    twins: str | None = None

    @property
    def std(self) -> float:
        return float(np.std(self.fold_errors, ddof=1)) if len(self.fold_errors) > 1 else np.nan

    def __float__(self) -> float:
        return self.mean

    def __repr__(self) -> str:
        auc = "" if self.auc is None else f", AUC {self.auc:.3f}"
        verdict = "" if self.beats_chance else ", no better than chance"
        verdict += {
            "replicates": " without twins: give groups",
            "interpolated": " without interpolated rows",
        }.get(self.twins or "", "")
        low, high = self.interval
        return f"CrossValidatedError({self.mean:.1%}, 95% interval {low:.1%} to {high:.1%}{auc}{verdict})"


def repeats_of(outputs: Sequence[FoldOutput], n_rows: int) -> list[FoldOutput]:
    """Consecutive folds joined into repeats: a new one starts where a row is tested again."""
    repeats: list[list[FoldOutput]] = []
    tested = np.ones(n_rows, bool)
    for output in outputs:
        if tested[output.rows].any():
            repeats.append([])
            tested[:] = False
        repeats[-1].append(output)
        tested[output.rows] = True
    return [_joined(folds) for folds in repeats]


def _joined(folds: Sequence[FoldOutput]) -> FoldOutput:
    parts = zip(*((fold.rows, fold.predicted, fold.support) for fold in folds), strict=True)
    rows, predicted, support = map(np.concatenate, parts)
    return FoldOutput(rows, predicted, support, folds[0].kind)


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
    return float(_mean_of_known(np.array(areas))), influence


def gather(
    outputs: Sequence[FoldOutput], study: Study, related: RelatedRows, ordered: bool, twins: str | None = None
) -> CrossValidatedError:
    """The result for these folds, without a permutation test. ``twins`` is what it was found to rest on."""
    codes, weights, classes, n_rows = study.codes, study.weights, classes_of(study), len(study.codes)
    repeats, kinds = repeats_of(outputs, n_rows), {output.kind for output in outputs}
    rows = [repeat.rows for repeat in repeats]
    votes = _by_row([np.eye(len(classes))[repeat.predicted] for repeat in repeats], rows, n_rows)
    tested = ~np.isnan(votes[:, 0])
    votes, trials = np.nan_to_num(votes), weights * tested
    support = _by_row([repeat.support for repeat in repeats], rows, n_rows)

    folds = np.full(n_rows, -1)
    for fold in reversed(range(len(outputs))):
        folds[outputs[fold].rows] = fold
    strata = strata_of(codes, folds, study.groups, study.batches)

    clusters, groups, copies = related.groups, related.groups, related.copies
    if ordered and study.groups is None:  # neighbours in time are not independent
        clusters = np.arange(n_rows) * N_STRETCHES // n_rows
        groups = copies = np.cumsum(np.r_[0, np.diff(codes) != 0])  # a run of one label counts as one row
    ranked = clusters
    if strata is not None and study.subjects is not None:  # within batches, the subjects are what is counted
        ranked = groups = join_groups(study.subjects, copies)
    stretch = stretch_for(codes[tested], ranked[tested], len(outputs))
    within = None if strata is None else strata[tested]
    z = association_z(support[tested], codes[tested], groups[tested], copies[tested], within)
    beats_chance = z > critical_z(len(outputs)) and twins is None

    confusions = np.array([_confusion(repeat, study) for repeat in repeats])
    error = float(np.mean([_error(repeat, study) for repeat in repeats]))
    errors = trials * (1 - votes[np.arange(n_rows), codes])
    credit = _credit(codes[tested], clusters[tested], trials[tested])
    recalls = _ratio(np.einsum("rkk->rk", confusions), confusions.sum(axis=2))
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
        by_repeat = np.array([_by_row([repeat.support], [repeat.rows], n_rows) for repeat in repeats])
        loss = float(np.mean([log_loss(r.support, codes[r.rows], weights[r.rows]) for r in repeats]))

    scores, shares = _scores(outputs, study, related, beats_chance)
    predictions = classes[votes.argmax(axis=1)]
    if not tested.all():
        predictions = predictions.astype(object)
        predictions[~tested] = None
    return CrossValidatedError(
        mean=error,
        interval=share_interval(error, credit * errors, credit * trials, clusters, stretch),
        balanced_error=float(1 - _mean_of_known(recalls.T).mean()),
        auc=auc,
        auc_interval=auc_interval,
        log_loss=loss,
        beats_chance=beats_chance,
        p_value=None,
        per_class=_per_class(confusions, votes, trials, clusters, study, stretch),
        confusion=confusion.astype(np.int64) if (confusion == np.rint(confusion)).all() else confusion,
        features=_features(outputs, study),
        posteriors=None if by_repeat is None else support,
        scores=scores,
        posteriors_by_repeat=by_repeat,
        axis_importances=shares,
        predictions=predictions,
        fold_errors=np.array([_error(output, study) for output in outputs]),
        classes=classes,
        labels=classes[codes],
        weights=None,
        groups=related.groups,
        folds=folds,
        sample_names=getattr(study.X, "index", None),
        column_names=getattr(study.X, "columns", None),
        strata=strata,
        twins=twins,
    )


def _by_row(values: Sequence[Array], rows: Sequence[Array], n_rows: int) -> Array:
    """Each row's mean over the parts that hold it, or NaN."""
    sums, counts = np.zeros((n_rows, values[0].shape[1])), np.zeros((n_rows, 1))
    for part, positions in zip(values, rows, strict=True):
        sums[positions] += part
        counts[positions] += 1
    return _ratio(sums, counts)


def _ratio(numerators: Array, denominators: Array) -> Array:
    return numerators / np.where(denominators > 0, denominators, np.nan)


def _mean_of_known(values: Array) -> Array:
    return _ratio(np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0))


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
        "sensitivity": _mean_of_known(_ratio(right, true)),
        "specificity": _mean_of_known(_ratio(others - (called - right), others)),
        "precision": _mean_of_known(_ratio(right, called)),
    }
    records = []
    for code in range(len(classes_of(study))):
        inside, said = trials * (study.codes == code), votes[:, code]
        counts = {
            "sensitivity": (inside * said, inside),
            "specificity": ((trials - inside) * (1 - said), trials - inside),
            "precision": (inside * said, trials * said),
        }
        record = {"n": inside.sum()}
        for name, rate in rates.items():
            low, high = share_interval(rate[code], *counts[name], clusters, stretch)
            record |= {name: rate[code], f"{name}_low": low, f"{name}_high": high}
        records.append(record)
    return pd.DataFrame(records, index=pd.Index(classes_of(study), name="class"))


def _scores(
    outputs: Sequence[FoldOutput], study: Study, related: RelatedRows, beats_chance: bool
) -> tuple[Array | None, Array | None]:
    folds = [output.coordinates for output in outputs if output.coordinates is not None]
    if len(folds) < len(outputs):
        return None, None
    parts = aligned(folds, study.codes[study.landmarks], by_rows=beats_chance)
    scores = _by_row(parts, [output.rows for output in outputs], len(study.codes))
    tested = ~np.isnan(scores[:, 0])
    shares = axis_shares(scores[tested], study.codes[tested], related.groups[tested])
    if not beats_chance:  # the best of several axes of noise would look better than it is
        return scores, np.full(len(shares), 1 / len(shares))
    order = np.argsort(-shares, kind="stable")
    return scores[:, order], shares[order]


def _features(outputs: Sequence[FoldOutput], study: Study) -> "pd.DataFrame | None":
    importances = [output.importances for output in outputs if output.importances is not None]
    if len(importances) < len(outputs):
        return None
    names = getattr(study.X, "columns", None)
    names = [f"x{column}" for column in range(study.X.shape[1])] if names is None else names
    directions = highest_classes(study.X, study.codes, study.weights, study.landmarks)
    return feature_table(
        importances, [output.n_leading for output in outputs], directions, classes_of(study), names
    )
