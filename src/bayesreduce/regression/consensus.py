"""RANSAC: the fit that most rows lie close to."""

import numpy as np

from bayesreduce.core.seeds import generator
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_between, check_choice, check_count
from bayesreduce.regression.cutoff import CUTOFF, flag_residuals
from bayesreduce.regression.elemental import in_blocks, losses, order_statistic, regular_grams, subset_fits
from bayesreduce.regression.method import Finding, check_rows, method
from bayesreduce.regression.problem import Problem
from bayesreduce.regression.subsets import clean_fit, smallest

_LEAST_ROUNDS, _MOST_ROUNDS = 500, 20_000
_SCREENING_ROWS, _JUDGING_ROWS, _FINALISTS = 128, 2000, 10


def _rounds(w: float, m: int, confidence: float) -> int:
    """Enough samples for one to be free of outliers with the given confidence, within fixed bounds."""
    needed = np.log1p(-confidence) / np.log1p(-max(w**m, 1e-12))
    return int(np.clip(np.ceil(needed), _LEAST_ROUNDS, _MOST_ROUNDS))


def _sample(problem: Problem, size: int, rng: np.random.Generator) -> Problem:
    """About ``size`` random rows; all of them if the design has a rare level, which a sample would miss."""
    size = max(size, 20 * problem.p)
    if problem.n <= 2 * size:
        return problem
    rows = rng.choice(problem.n, size, replace=False, shuffle=False)
    return problem if (np.count_nonzero(problem.Z[rows], axis=0) < size / 10).any() else problem.take(rows)


def _median_fits(problem: Problem, betas: Array, count: int) -> Array:
    """The fits with the least median residual, best first."""
    medians = losses(problem.columns, problem.y, betas, order_statistic, problem.half)
    return betas[np.argsort(medians, kind="stable")[:count]]


def _concentrated(problem: Problem, betas: Array, steps: int) -> Array:
    """Each fit after some refits to the half of the rows that lie nearest to it."""
    for _ in range(steps):
        residuals = problem.y - betas @ problem.columns
        members = smallest(np.abs(residuals), problem.half)
        pulls = (members * residuals) @ problem.design
        betas = betas + np.linalg.solve(regular_grams(problem.columns, members), pulls[..., None])[..., 0]
    return betas


def _residual_scale(problem: Problem, beta: Array) -> tuple[Array, float]:
    """Least squares on the rows that are within the outlier cutoff of a fit, and its scale."""
    beta = clean_fit(problem, flag_residuals(problem, beta).scores, 2.5).beta
    return beta, max(flag_residuals(problem, beta).scale or 0.0, problem.resolution)


@method
def ransac(
    problem: Problem,
    *,
    t: float | None = None,
    w: float = 0.5,
    m: int | None = None,
    d: int | None = None,
    k: int | None = None,
    confidence: float = 0.99,
    distance: str = "perpendicular",
    random_state: Seed = None,
) -> Finding:
    """Random sample consensus (Fischler and Bolles 1981), refitted on the largest consensus.

    On a long table, samples of the rows rank the candidates.

    Parameters
    ----------
    t : float, default=None
        The greatest distance of an inlier, in the units of the data. By default three residual scales,
        measured vertically. They come from the samples of least median residual, refitted, which are then the
        candidates. Candidates are ranked by their consensus within half of that, since a band so wide can be
        tilted to take in leverage points.
    w : float, default=0.5
        The assumed proportion of inliers.
    m : int, default=None
        The number of rows in each random sample. The default is p, the number of coefficients.
    d : int, default=None
        The smallest acceptable consensus set. The default is ``n * w``.
    k : int, default=None
        The number of random samples. The default is 500; if ``t`` is given, it follows from ``confidence``,
        and lies between 500 and 20,000.
    confidence : float, default=0.99
        The desired probability that at least one random sample holds only inliers.
    distance : {"perpendicular", "vertical"}, default="perpendicular"
        How a given ``t`` is measured. The perpendicular distance depends on the columns' units.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    References
    ----------
    .. [1] Fischler and Bolles (1981), Communications of the ACM 24, 381-395.

    Examples
    --------
    >>> ransac([0, 1, 2, 2, 3, 4, 2], [0, 1, 2, 3, 3, 4, 10], t=0.8, w=0.85, random_state=0).outliers
    array([6])
    """
    n, p, rng = problem.n, problem.p, generator(random_state)
    check_choice(distance, "distance", ("perpendicular", "vertical"))
    w, confidence = check_between(w, "w", 0, 1), check_between(confidence, "confidence", 0, 1)
    m, d = check_rows(m, "m", p, p, n), check_rows(d, "d", max(int(n * w), p), p, n)
    k = check_count(k if k is not None else _LEAST_ROUNDS if t is None else _rounds(w, m, confidence), "k")
    judges = _sample(problem, _JUDGING_ROWS, rng)
    screen, betas, narrowing = _sample(judges, _SCREENING_ROWS, rng), subset_fits(judges, m, k, rng), 1.0
    if t is None:
        betas = _concentrated(screen, _median_fits(screen, betas, 3 * _FINALISTS), 3)
        betas = _median_fits(judges, _concentrated(judges, _median_fits(judges, betas, 4), 2), 4)
        refit, scale = _residual_scale(judges, betas[0])
        betas, t, distance, narrowing = (
            np.vstack([refit, betas]),
            CUTOFF * scale * problem.y_unit,
            "vertical",
            0.5,
        )
    t = check_between(t, "t")

    def distances(betas: Array, residuals: Array) -> Array:
        unit = problem.y_unit
        if distance == "perpendicular":
            unit = unit / np.sqrt(1 + (problem.user_coefficients(betas)[0] ** 2).sum(axis=-1, keepdims=True))
        return np.abs(residuals) * unit

    def ranked(rows: Problem, betas: Array) -> Array:
        def support(block: Array) -> Array:
            deviations = distances(block, rows.y - block @ rows.columns)
            inside = deviations <= narrowing * t
            deviations *= inside
            return np.column_stack([np.einsum("ki,ki->k", deviations, deviations), -inside.sum(axis=1)])

        return betas[np.lexsort(in_blocks(support, betas, rows.n).T)]

    if len(betas) > 10 * _FINALISTS:
        betas = ranked(screen, betas)[: 10 * _FINALISTS]
    winner = ranked(judges, betas)[0]
    deviations = distances(winner, problem.residuals(winner))
    consensus = np.flatnonzero(deviations <= t)
    if len(consensus) < d:
        raise ValueError(
            f"ransac found no consensus of {d} rows within t={t:.4g}; the largest has {len(consensus)}. "
            "Raise t or lower w."
        )
    beta = clean_fit(problem, deviations, t).beta
    scores = distances(beta, problem.residuals(beta))
    return Finding(
        scores, t, f"{distance} distance from the fit", beta, details={"subset": consensus, "rounds": k}
    )
