"""What held-out posteriors are worth for a decision: their calibration, and a threshold on them."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from bayesreduce.core.related import USUAL_FOLDS
from bayesreduce.core.splits import stratified_folds
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_between
from bayesreduce.evaluation.metrics import rate_counts, share_interval
from bayesreduce.evaluation.trial import Trial, ratio

if TYPE_CHECKING:
    import pandas as pd


def _rows(trial: Trial) -> Array:
    return np.concatenate([repeat.rows for repeat in trial.repeats])


def stacked(trial: Trial) -> tuple[Array, Array, Array]:
    """The posteriors of all repeats, one under another, with their rows' classes and weights.

    Unlike their means over the repeats, they are spread as a single model's are.
    """
    rows, study = _rows(trial), trial.study
    return np.vstack([repeat.support for repeat in trial.repeats]), study.codes[rows], study.weights[rows]


def calibration_slope(posteriors: Array, codes: Array, weights: Array) -> float:
    """The slope of a logistic regression of two classes on their log odds; NaN if it has no finite one."""
    logs = np.log(np.maximum(posteriors, np.finfo(np.float64).eps))
    odds = logs[:, 1] - logs[:, 0]
    first, second = odds[codes == 0], odds[codes == 1]
    if not (len(first) and len(second)) or first.max() <= second.min() or second.max() <= first.min():
        return np.nan
    design, shares = np.c_[np.ones(len(odds)), (odds - odds.mean()) / odds.std()], weights / weights.sum()

    def loss(line: Array) -> tuple[float, Array]:
        fitted = design @ line
        return shares @ (np.logaddexp(0, fitted) - codes * fitted), (
            shares * (expit(fitted) - codes)
        ) @ design

    return float(minimize(loss, np.zeros(2), jac=True, tol=1e-9).x[1] / odds.std())


def _cut(posteriors: Array, weights: Array, sensitivity: float) -> float:
    """The largest of the cases' posteriors that this share of their weight reaches."""
    check_between(sensitivity, "sensitivity", 0, 1, closed_above=True)
    if not len(posteriors):
        raise ValueError("Too few held-out rows are of the positive class to choose a threshold.")
    order = np.argsort(-posteriors)
    found = np.cumsum(weights[order])
    return float(posteriors[order[np.searchsorted(found, sensitivity * found[-1] * (1 - 1e-12))]])


def threshold(trial: Trial, sensitivity: float, positive: int) -> float:
    """The cut that all the held-out rows choose."""
    posteriors, codes, weights = stacked(trial)
    return _cut(posteriors[codes == positive, positive], weights[codes == positive], sensitivity)


def threshold_rates(trial: Trial, sensitivity: float, positive: int) -> "pd.DataFrame":
    """The rates when each fold is judged at the cut that the others choose. A single split is cut in five.

    The cut is itself an estimate. Its limits are the cuts at the ends of the sensitivity's interval
    (Woodruff), and what a rate moves between them is added to that rate's own interval in quadrature.
    """
    import pandas as pd

    study, rows, (posteriors, codes, weights) = trial.study, _rows(trial), stacked(trial)
    folds = trial.folds
    if len(trial.outputs) == 1:
        folds = stratified_folds(study.codes, USUAL_FOLDS, np.random.default_rng(0), trial.clusters)
    folds, posteriors, is_called = folds[rows], posteriors[:, positive], np.zeros(len(rows), bool)
    cases = codes == positive
    for fold in np.unique(folds):
        choosing = (folds != fold) & cases
        cut = _cut(posteriors[choosing], weights[choosing], sensitivity)
        is_called[folds == fold] = posteriors[folds == fold] >= cut
    counts, stretch = _counts(trial, is_called, positive), study.judge.stretch(trial)
    rates = _rates(counts)
    low, high = np.transpose(
        [
            share_interval(rate, hits, trials, trial.clusters, stretch)
            for rate, (hits, trials) in zip(rates, counts.values(), strict=True)
        ]
    )

    def rates_at(share: float) -> Array:
        cut = _cut(posteriors[cases], weights[cases], max(share, np.finfo(np.float64).tiny))
        return _rates(_counts(trial, posteriors >= cut, positive))

    moves = np.nan_to_num(np.array([rates_at(low[0]), rates_at(high[0])]) - rates_at(sensitivity))
    low = rates - np.hypot(rates - low, moves.min(axis=0, initial=0))
    high = rates + np.hypot(high - rates, moves.max(axis=0, initial=0))
    return pd.DataFrame({"rate": rates, "low": low, "high": high}, list(counts)).clip(0, 1)


def _counts(trial: Trial, is_called: Array, positive: int) -> dict[str, tuple[Array, Array]]:
    """`rate_counts` of the stacked rows' calls. Sensitivity comes first."""
    study, rows = trial.study, _rows(trial)
    times = np.maximum(np.bincount(rows, minlength=trial.n_rows), 1)
    said = np.bincount(rows, is_called, trial.n_rows) / times
    return rate_counts(study.codes == positive, said, study.weights * trial.tested)


def _rates(counts: dict[str, tuple[Array, Array]]) -> Array:
    return np.array([ratio(hits.sum(), trials.sum()) for hits, trials in counts.values()])
