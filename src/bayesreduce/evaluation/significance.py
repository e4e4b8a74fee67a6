"""Tests for differences between methods, on one data set and across many."""

from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from bayesreduce.core.types import Array

_DECIMALS = 12  # scores that agree this far differ only by rounding


class Significance(NamedTuple):
    statistic: float
    p_value: float


def rounded(scores: Any) -> Array:
    """The scores without the rounding errors that would break their ties."""
    return np.round(np.asarray(scores, dtype=np.float64), _DECIMALS)


def corrected_t_test(differences: Any, test_ratio: float) -> Significance:
    """Nadeau and Bengio's two-sided test that paired differences over resampled splits have mean zero.

    Training sets overlap, so the variance of the mean of J differences is taken as ``1 / J + test_ratio``
    times theirs, where ``test_ratio`` is the number of test rows over the number of training rows.

    Parameters
    ----------
    differences : array-like of shape (n_splits,)
        One score less the other, on each split.
    test_ratio : float
        The number of test rows over the number of training rows.

    Returns
    -------
    Significance
        The statistic and its p-value.

    References
    ----------
    Nadeau and Bengio (2003). Inference for the generalization error. Machine Learning 52, 239-281.

    Examples
    --------
    >>> t, p = corrected_t_test([0.01, 0.02, 0.03, 0.04, 0.05], test_ratio=1 / 4)
    >>> round(t, 3), round(p, 3)
    (2.828, 0.047)
    """
    values = rounded(differences)
    if len(values) < 2:
        return Significance(np.nan, np.nan)
    if not values.any():
        return Significance(0.0, 1.0)
    with np.errstate(divide="ignore"):
        t = values.mean() / np.sqrt((1 / len(values) + test_ratio) * values.var(ddof=1))
    return Significance(float(t), float(2 * stats.t.sf(abs(t), len(values) - 1)))


def wilcoxon_test(differences: Any) -> Significance:
    """Wilcoxon's two-sided test of signed ranks on paired differences, one for each data set.

    Differences of zero are left out.

    Parameters
    ----------
    differences : array-like of shape (n_datasets,)
        One score less the other, on each data set.

    Returns
    -------
    Significance
        The statistic and its p-value.

    Examples
    --------
    >>> wilcoxon_test([1, 2, 3, 4, 5, 6, 0]).p_value
    0.03125
    """
    values = rounded(differences)
    if not values.any():
        return Significance(0.0, 1.0) if len(values) else Significance(np.nan, np.nan)
    result = stats.wilcoxon(values[values != 0])  # given zeros, SciPy may turn to a normal approximation
    return Significance(float(result.statistic), float(result.pvalue))


def holm(p_values: Any) -> Array:
    """Holm's step-down adjustment, which bounds the chance of any false rejection in the family.

    NaN stands for a test that was not made, and does not count.

    Parameters
    ----------
    p_values : array-like of shape (n_tests,)
        The family of tests.

    Returns
    -------
    ndarray of shape (n_tests,)
        The adjusted p-values.

    References
    ----------
    Holm (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of Statistics
    6, 65-70.

    Examples
    --------
    >>> holm([0.01, 0.03, 0.04]).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    values = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    adjusted = np.full(len(values), np.nan)
    adjusted[order] = np.maximum.accumulate(values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def ranks(scores: Any) -> Array:
    """Ranks within each row of a data sets x methods table: 1 for the lowest, and ties share the mean."""
    return stats.rankdata(rounded(scores), axis=1)


def friedman_test(scores: Any) -> Significance:
    """Friedman's chi-square, corrected for ties, for a data sets x methods table.

    Parameters
    ----------
    scores : array-like of shape (n_datasets, n_methods)
        Each method's score on each data set.

    Returns
    -------
    Significance
        The statistic and its p-value.

    References
    ----------
    Demsar (2006). Statistical comparisons of classifiers over multiple data sets. JMLR 7, 1-30.

    Examples
    --------
    >>> friedman_test([[1, 2, 3], [1, 2, 3], [1, 3, 2], [1, 2, 3]]).statistic
    6.5
    """
    centred = ranks(scores)
    n_datasets, n_methods = centred.shape
    if n_datasets < 2 or n_methods < 2:
        return Significance(np.nan, np.nan)
    centred -= (n_methods + 1) / 2
    if not centred.any():
        return Significance(0.0, 1.0)
    statistic = (n_methods - 1) * np.square(centred.sum(axis=0)).sum() / np.square(centred).sum()
    return Significance(float(statistic), float(stats.chi2.sf(statistic, n_methods - 1)))


def critical_difference(n_methods: int, n_datasets: int, alpha: float = 0.05) -> float:
    """Nemenyi's least difference between two mean ranks that is significant among all pairs.

    Parameters
    ----------
    n_methods, n_datasets : int
        The size of the table of scores.
    alpha : float, default=0.05
        The level of the test.

    Returns
    -------
    float
        The critical difference, in ranks.

    References
    ----------
    Demsar (2006). Statistical comparisons of classifiers over multiple data sets. JMLR 7, 1-30.

    Examples
    --------
    >>> round(critical_difference(4, 14), 2)
    1.25
    """
    q = stats.studentized_range.ppf(1 - alpha, n_methods, np.inf) / np.sqrt(2)
    return float(q * np.sqrt(n_methods * (n_methods + 1) / (6 * n_datasets)))
