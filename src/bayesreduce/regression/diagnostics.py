"""Tests built on classical regression diagnostics: recursive residuals, the influence matrix and DFFITS."""

import numpy as np

from bayesreduce.core.seeds import generator
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_between
from bayesreduce.regression.kernels import recursive_residuals
from bayesreduce.regression.method import Finding, method
from bayesreduce.regression.problem import Problem
from bayesreduce.regression.subsets import SubsetFit, clean_fit, completed, full_fit, spanning_rows, upper_t
from bayesreduce.regression.trimmed import raw_lts


@method
def ks89(problem: Problem, *, alpha: float = 0.05) -> Finding:
    """Kianifard and Swallow's (1989) test of recursive residuals. It is prone to masking.

    Parameters
    ----------
    alpha : float, default=0.05
        The two-sided level for each row, with no allowance for their number.

    References
    ----------
    .. [1] Kianifard and Swallow (1989), Biometrics, 571-585.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> ks89(*load("stackloss")).outliers
    array([ 3, 20])
    """
    cutoff = upper_t(problem.n - problem.p - 1, check_between(alpha, "alpha", 0, 1) / 2)
    fit = full_fit(problem)
    order = np.argsort(fit.adjusted, kind="stable")
    basis = spanning_rows(problem, order)
    order = np.concatenate([basis, order[~np.isin(order, basis)]])
    recursive = np.empty(problem.n)
    recursive[order] = recursive_residuals(np.ascontiguousarray(np.c_[problem.design, fit.residuals][order]))
    recursive[basis] = 0
    scores = np.abs(problem.scaled(recursive, fit.deleted_scales))
    return Finding(scores, cutoff, "|recursive residual| / deleted scale", details={"basis": basis})


def _suspect_sets(fit: SubsetFit, ratio: float) -> list[Array]:
    """The rows before the first large jump at either end of each eigenvector of the influence matrix."""
    vectors, values, _ = np.linalg.svd(
        (fit.whitened * (fit.residuals / fit.variance_ratio)).T, full_matrices=False
    )
    sets = []
    for vector in vectors.T[values > 1e-8 * values[0]]:
        order = np.argsort(vector, kind="stable")
        for end in (order, order[::-1]):
            sizes = np.abs(vector[end[: len(vector) // 4 + 1]])
            jumps = np.flatnonzero(sizes[:-1] > ratio * sizes[1:] + 1e-12)
            if len(jumps):
                sets.append(np.sort(end[: jumps[0] + 1]))
    return sets


@method
def py95(problem: Problem, *, alpha: float = 0.05, ratio: float = 2.5) -> Finding:
    """Peña and Yohai's (1995) search for influential subsets in the eigenvectors of the influence matrix.

    Only the rows in ``suspect_sets`` are tested; the others score 0.

    Parameters
    ----------
    alpha : float, default=0.05
        The level of the Bonferroni test.
    ratio : float, default=2.5
        The jump between sorted coordinates that marks off a suspect set.

    References
    ----------
    .. [1] Peña and Yohai (1995), Journal of the Royal Statistical Society B 57, 145-156.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> py95(*load("starsCYG")).outliers
    array([10, 19, 29, 33])
    """
    n, p, full = problem.n, problem.p, full_fit(problem)
    tail = check_between(alpha, "alpha", 0, 1) / (2 * n)
    sets = _suspect_sets(full, check_between(ratio, "ratio", 1))
    everyone = np.unique(np.concatenate([np.arange(0), *sets]))
    scores = np.zeros(n)

    def ratios(fit: SubsetFit) -> Array:
        return fit.studentised / upper_t(fit.size - p, tail)

    for suspects in [everyone] if len(everyone) < min(n / 2, n - p) else sets:
        fit = SubsetFit(problem, completed(problem, ~np.isin(np.arange(n), suspects), full.adjusted))
        if fit.size > p:
            # Indicators make one side of a whole level suspect, and a fit without those rows is biased.
            fit = clean_fit(problem, ratios(fit) * ~fit.members, 1)
            scores[suspects] = np.maximum(scores[suspects], ratios(fit)[suspects])
    return Finding(scores, 1, "a suspect's |t| / its Bonferroni bound", details={"suspect_sets": sets})


@method
def imon2005(problem: Problem, *, random_state: Seed = None) -> Finding:
    """Imon's (2005) generalised DFFITS, measured against the rows that LTS accepts.

    It flags influence, so a leverage point close to the fit can be flagged too.

    Parameters
    ----------
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    References
    ----------
    .. [1] Imon (2005), Journal of Applied Statistics 32, 929-946.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> imon2005(*load("wood"), random_state=0).outliers
    array([ 3,  5,  7, 18])
    """
    fit = clean_fit(problem, raw_lts(problem, generator(random_state)).scores, 2.5)
    # A row that alone decides a coefficient has no residual, and so no measurable influence.
    gdffits = np.sqrt(fit.leverage / fit.variance_ratio) * problem.scaled(fit.adjusted, fit.deleted_scales)
    details = {"gdffits": np.sign(fit.residuals) * gdffits, "subset": np.flatnonzero(fit.members)}
    return Finding(gdffits, 3 * np.sqrt(problem.p / fit.size), "|GDFFITS|", details=details)
