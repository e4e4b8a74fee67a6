"""Stacking: weights for the base learners, fitted by held-out likelihood, which calibrates the posteriors."""

from dataclasses import dataclass

import numpy as np

from bayesreduce.classify.settings import STACKING_RIDGE
from bayesreduce.core.types import Array

LOWEST_BIAS = -30.0  # non-negative least squares needs a lower bound for every coefficient


@dataclass(frozen=True, eq=False)
class Stacking:
    """Scores are ``weights @ evidence + biases``. ``log_posteriors`` (K, n) are those of the fitted rows."""

    weights: Array
    biases: Array
    log_posteriors: Array
    loss: float
    mean_log_loss: float


def stacked_scores(evidence: Array, weights: Array, biases: Array) -> Array:
    flat = weights.astype(evidence.dtype) @ evidence.reshape(len(evidence), -1)
    return flat.reshape(evidence.shape[1:]) + biases.astype(evidence.dtype)[:, None]


def fit_stacking(evidence: Array, codes: Array, row_weights: Array, prior: Array) -> Stacking:
    """Penalised multinomial regression on the evidence (learners, K, n), with non-negative weights.

    The penalty shrinks toward the ``prior`` weights, so that a small sample gets an average of the learners.
    """
    from scipy.optimize import nnls  # slow to import, and of no use in predicting

    n_learners, n_classes, n = evidence.shape
    sizes, rows = [n_learners, n_classes], np.arange(n)
    centre = np.concatenate([prior, np.zeros(n_classes)])
    lowest = np.repeat([0.0, LOWEST_BIAS], sizes)
    observed = np.concatenate(
        [evidence[:, codes, rows] @ row_weights, np.bincount(codes, row_weights, n_classes)]
    )
    w = row_weights.astype(evidence.dtype)

    def stack_at(point: Array) -> Stacking:
        scores = stacked_scores(evidence, point[:n_learners], point[n_learners:])
        scores -= scores.max(axis=0)
        scores -= np.log(np.exp(scores).sum(axis=0))
        log_loss = -scores[codes, rows] @ row_weights
        loss = log_loss + STACKING_RIDGE * np.square(point - centre).sum() / 2
        return Stacking(
            point[:n_learners], point[n_learners:], scores, loss, log_loss / max(row_weights.sum(), 1)
        )

    point = centre
    stack, hessian = stack_at(point), np.empty((len(centre), len(centre)))
    for _ in range(20):
        posteriors = np.exp(stack.log_posteriors)
        masses = posteriors * w
        means = np.einsum("mkn,kn->mn", evidence, posteriors)
        centred = evidence - means[:, None]
        weighted = centred * masses
        hessian[:n_learners, :n_learners] = (
            weighted.reshape(n_learners, -1) @ centred.reshape(n_learners, -1).T
        )
        hessian[n_learners:, :n_learners] = weighted.sum(axis=2).T
        hessian[n_learners:, n_learners:] = np.diag(masses.sum(axis=1)) - masses @ posteriors.T
        gradient = np.concatenate([means @ w, masses.sum(axis=1)]) - observed
        gradient += STACKING_RIDGE * (point - centre)

        # Newton's step within the bounds is a non-negative least-squares problem.
        root = np.linalg.cholesky(hessian + np.diag(STACKING_RIDGE + 1e-5 * np.abs(hessian.diagonal())))
        step = nnls(root.T, root.T @ (point - lowest) - np.linalg.solve(root, gradient))[0] + lowest - point
        expected_gain = -0.5 * gradient @ step
        for length in (1.0, 0.4, 0.15, 0.05):
            if (trial := stack_at(point + length * step)).loss < stack.loss:
                point, stack = point + length * step, trial
                break
        if trial is not stack or expected_gain < 0.3 + 0.002 * stack.loss:
            break
    return stack
