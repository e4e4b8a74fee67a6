"""Metrics of held-out predictions, and their intervals when rows come in groups."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from bayesreduce.core.types import Array

Z = float(ndtri(0.975))
STRETCH = 1.3
"""Wilson's interval is stretched by this much, as folds share training rows and train on fewer than all."""


class Estimate(NamedTuple):
    """A metric, each row's effect on it, and the ``clusters`` of rows whose effects may go together.

    ``grain`` is the step in which a metric of counts moves.
    """

    value: float
    influence: Array
    clusters: Array
    grain: float = 0.0


def standard_error(influence: Array, clusters: Array) -> tuple[float, float]:
    """The standard error between clusters, and its degrees of freedom, which are few if few dominate it."""
    squares = np.square(np.bincount(np.unique(clusters, return_inverse=True)[1], influence))
    n, total = len(squares), squares.sum()
    if n < 2:
        return np.inf, 1.0
    freedom = min(n - 1, 3 / np.square(squares / total).sum()) if total > 0 else n - 1
    return float(np.sqrt(total * n / (n - 1))), float(freedom)


def stretch_for(codes: Array, groups: Array, n_fits: int) -> float:
    """How much to stretch the intervals of these tested rows. A single fit on other rows needs none.

    With few groups in a class, a fold's loss of one of them makes its model much worse than the final one.
    """
    if n_fits == 1:
        return 1.0
    each = len(np.unique(groups * (codes.max() + 1) + codes)) / len(np.unique(codes))
    return STRETCH * min(1 + 4 / each**2, 2)


def placements(values: Array, weights: Array, strata: Array | None = None) -> Array:
    """For each value, the share of its stratum's weight that lies on smaller ones; ties count half."""
    levels = np.unique(values, return_inverse=True)[1]
    if strata is None:
        masses = np.bincount(levels, weights)
        return (np.cumsum(masses) - masses / 2)[levels] / masses.sum()
    totals = np.bincount(strata, weights)
    below = placements(strata * len(values) + levels, weights) * totals.sum()
    return (below - (np.cumsum(totals) - totals)[strata]) / np.where(totals > 0, totals, np.inf)[strata]


def compared_weights(inside: Array, weights: Array, strata: Array | None) -> tuple[Array, Array]:
    """The rows' weights in a class and in the rest.

    Each stratum counts by its pairs over its rows, as in van Elteren's test, so one of a single class is 0.
    """
    own, rest = weights * inside, weights * ~inside
    if strata is None:
        return own, rest
    shares = np.bincount(strata, own)[strata] / np.bincount(strata, weights)[strata]
    return own * (1 - shares), rest * shares


def auc_and_influence(
    posteriors: Array, codes: Array, weights: Array, strata: Array | None = None
) -> tuple[float, Array]:
    """The mean area under the ROC curves of each class against the rest, and each row's effect on it.

    Rows are compared within ``strata``, and classes that have none to be compared with are left out. The
    squares of the effects sum to DeLong's variance.

    >>> auc_and_influence(np.array([[0.9, 0.1], [0.6, 0.4], [0.7, 0.3]]), np.array([0, 0, 1]), np.ones(3))[0]
    0.5
    """
    present, areas, influence = np.unique(codes), [], np.zeros(len(codes))
    for code in present[1:] if posteriors.shape[1] == 2 else present:
        own, rest = compared_weights(codes == code, weights, strata)
        if not (own.any() and rest.any()):
            continue
        above_rest = placements(posteriors[:, code], rest, strata)
        below_own = 1 - placements(posteriors[:, code], own, strata)
        areas.append(area := own @ above_rest / own.sum())
        influence += own * (above_rest - area) / own.sum() + rest * (below_own - area) / rest.sum()
    return (float(np.mean(areas)), influence / len(areas)) if areas else (np.nan, influence)


def log_losses(posteriors: Array, codes: Array) -> Array:
    """Minus the log posterior of each row's true class, which is clipped as in scikit-learn."""
    least = np.finfo(np.float64).eps
    return -np.log(np.clip(posteriors[np.arange(len(codes)), codes], least, 1 - least))


def log_loss(posteriors: Array, codes: Array, weights: Array) -> float:
    """The mean of `log_losses`."""
    return float(np.average(log_losses(posteriors, codes), weights=weights))


def brier_score(posteriors: Array, codes: Array, weights: Array) -> float:
    """The posteriors' mean squared error, which is halved for two classes as in scikit-learn."""
    squares = np.square(posteriors - (codes[:, None] == np.arange(posteriors.shape[1]))).sum(axis=1)
    return float(np.average(squares, weights=weights) / (2 if posteriors.shape[1] == 2 else 1))


def rate_counts(is_inside: Array, said: Array, trials: Array) -> dict[str, tuple[Array, Array]]:
    """Each row's hits and trials for the rates of a class, from how often it was ``said`` to be of it."""
    inside = trials * is_inside
    return {
        "sensitivity": (inside * said, inside),
        "specificity": ((trials - inside) * (1 - said), trials - inside),
        "precision": (inside * said, trials * said),
    }


def share_interval(
    share: float, hits: Array, trials: Array, groups: Array, stretch: float = STRETCH
) -> tuple[float, float]:
    """A 95% interval for a share, from each row's weight of trials and of hits among them."""
    if not trials.any():
        return np.nan, np.nan
    influence = (hits - trials * hits.sum() / trials.sum()) / trials.sum()
    return effective_interval(share, influence, trials, groups, stretch)


def effective_interval(
    value: float, influence: Array, trials: Array, groups: Array, stretch: float = STRETCH
) -> tuple[float, float]:
    """Wilson's interval at the number of independent trials that would give the variance between groups.

    That number is at most the sum of ``trials``. Where nothing varies, each group counts as one trial.
    """
    sizes = np.bincount(groups, trials)
    n_groups, spread = np.count_nonzero(sizes), value * (1 - value)
    n = trials.sum()
    if spread < 1e-12 or n_groups < 2:
        n = min(n, n**2 / (sizes @ sizes))
    else:
        variance = np.square(np.bincount(groups, influence)).sum() * n_groups / (n_groups - 1)
        n = min(n, spread / max(variance, 1e-300))
        if n_groups < np.count_nonzero(trials):  # the variance rests on the groups alone (Korn and Graubard)
            n = max(n * (Z / stdtrit(n_groups - 1, 0.975)) ** 2, min(n, sizes.sum() ** 2 / (sizes @ sizes)))
    centre = (value + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * np.sqrt(max(spread, 0) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    low, high = np.clip(value + stretch * (centre - value + np.array([-half, half])), 0, 1)
    return float(min(low, value)), float(max(high, value))
