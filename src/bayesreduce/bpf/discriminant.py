"""The axes of linear rules with a ridge: Fisher's, in closed form, and those of a logistic regression."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.special import softmax

from bayesreduce.bpf import settings
from bayesreduce.bpf.views import View
from bayesreduce.core.optimise import maximise
from bayesreduce.core.sample import Sample
from bayesreduce.core.target import Target
from bayesreduce.core.types import Array

RIDGES = 10.0 ** np.arange(-4.5, 3.1, 0.5)  # in units of the total variance over the number of rows
LOGISTIC_STEPS = 30


TargetOf: TypeAlias = Callable[[Sample], Target]


def contrasts(view: View, target: TargetOf) -> tuple[Array, Array]:
    """The training rows' response matrix, and its covariances with the view's scores."""
    weights = view.train.weights / view.train.weights.sum()
    response = target(view.train).response(weights)
    return response, view.train.X.T @ (weights[:, None] * response).astype(np.float32)


def _precisions(view: View, ridge: Array | float) -> Array:
    return 1 / (view.variances[:, None] + ridge * view.variances.sum() / len(view.train.X) + 1e-30)


def choose_ridge(views: Sequence[View], target: TargetOf) -> float:
    """The ridge under which the regression on the response matrix correlates with held-out rows'.

    It is the posterior mean of the logarithm, so it stays moderate where the rows are too few to tell.
    """
    products = squares = np.zeros(len(RIDGES))
    total = 1e-30
    for view in views:
        covariances, precisions = contrasts(view, target)[1], _precisions(view, RIDGES)
        precisions /= np.sqrt(np.square(covariances).sum(axis=1) * view.variances @ precisions**2) + 1e-30
        X, weights = view.test.X, view.test.weights
        fits = [X @ (own[:, None] * covariances).astype(np.float32) for own in precisions.T]
        response = target(view.test).response(weights)
        targets = weights[:, None] * response
        total += np.vdot(response, targets)
        products = products + [np.vdot(fit, targets) for fit in fits]
        squares = squares + [weights @ np.square(fit).sum(axis=1) for fit in fits]
    n, rank = views[0].train.X.shape
    allowed = (np.log(RIDGES) <= 0) | (n <= settings.AMPLE_ROWS * rank)
    explained = np.square(products.clip(0)) / (total * squares + 1e-30)
    n_tested = sum(len(view.test.X) for view in views)
    log_likelihoods = -n_tested / 2 * np.log1p(-explained.clip(max=1 - 1e-9))
    return float(np.exp(softmax(log_likelihoods[allowed]) @ np.log(RIDGES[allowed])))


@dataclass(frozen=True)
class Discriminant:
    """Learns ``d`` axes, along each of which the classes' spread is about 1."""

    target: TargetOf
    ridge: float
    d: int

    def __call__(self, view: View, start: object = None) -> Array:
        covariances = contrasts(view, self.target)[1]
        return discriminant_axes(view, covariances, _precisions(view, self.ridge) * covariances, self.d)


def discriminant_axes(view: View, covariances: Array, slopes: Array, d: int) -> Array:
    """From the slopes of a regression on the response matrix."""
    explained, turn = (part[..., : -d - 1 : -1] for part in np.linalg.eigh(covariances.T @ slopes))
    explained = np.clip(explained, 1e-9, 0.98)
    W = slopes @ turn / np.sqrt(explained * (1 - explained))
    return W / np.sqrt(np.mean(view.variances @ np.square(W) * (1 - explained)) + 1e-30)


@dataclass(frozen=True)
class Logistic:
    """The leading ``d`` axes of a multinomial logistic regression, whose ridge matches that of Fisher's axes.

    It suits indicators, curves and long tails, for which least squares is a poor loss.
    """

    target: TargetOf
    ridge: float
    d: int

    def __call__(self, view: View, start: object = None) -> Array:
        train, covariances = view.train, contrasts(view, self.target)[1]
        n, shares = train.weights.sum(), train.counts / train.counts.sum() + 1e-12
        precisions, X = _precisions(view, self.ridge), train.X.astype(np.float32)
        slopes = precisions * covariances
        # Least squares leaves this share of the indicators' variance, and log odds are its fit over that.
        left = max(1 - np.vdot(slopes, covariances) / (len(shares) - 1), 0.05)
        curvature = left * (1 - shares @ shares) / (len(shares) - 1)
        penalty = curvature * self.ridge * view.variances.sum()
        units = np.sqrt(np.r_[precisions, [[1.0]]])
        own, weights = (train.codes, np.arange(len(X))), train.weights

        def criterion(A: Array) -> tuple[float, Array]:
            B = A * units
            scores = B[:-1].T.astype(np.float32) @ X.T
            scores += B[-1, :, None].astype(np.float32)
            scores -= scores.max(axis=0)
            residuals = np.exp(np.maximum(scores, -40))  # clear of subnormals, which are slow
            totals = residuals.sum(axis=0, dtype=float)
            residuals *= (-weights / totals).astype(np.float32)
            residuals[own] += weights
            value = weights @ (scores[own] - np.log(totals)) - penalty * np.vdot(B[:-1], B[:-1]) / 2
            gradient = np.vstack([(residuals @ X).T - penalty * B[:-1], residuals.sum(axis=1)])
            return value / n, gradient * units / n

        first = np.vstack([slopes / np.sqrt(shares), np.log(shares)]) / units
        B = (maximise(criterion, first, LOGISTIC_STEPS, 1e-3).point * units)[:-1]
        B = (B - B @ shares[:, None]) * np.sqrt(shares)
        W = B @ np.linalg.eigh(B.T @ (view.variances[:, None] * B))[1][:, : -self.d - 1 : -1]
        return 2 * W / np.sqrt(np.mean(view.variances @ np.square(W)) + 1e-30)
