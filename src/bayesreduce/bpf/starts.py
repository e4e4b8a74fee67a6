"""Maps of a view's rows from which a refinement starts. Their outputs are in units of the bandwidth."""

from dataclasses import dataclass

import numpy as np

from bayesreduce.bpf import settings
from bayesreduce.bpf.refinement import leading_axes
from bayesreduce.bpf.views import View
from bayesreduce.core.moments import class_moments
from bayesreduce.core.sample import Sample
from bayesreduce.core.types import Array
from bayesreduce.reduction.dependence.starts import MAX_PRINCIPAL_AXES
from bayesreduce.reduction.gaussian.acc import chernoff_directions


def at_start_scale(rows: Sample, W: Array) -> Array:
    return settings.START_SCALE * W / ((rows.X @ W).std(axis=0) + 1e-9)


def filled_up(rows: Sample, W: Array, wide: Array, d: int) -> Array:
    """W, and as many leading axes of a wide map, uncorrelated with it, as make d."""
    others = wide - W @ np.linalg.lstsq(rows.X @ W, rows.X @ wide)[0]
    return np.c_[W, settings.FILLER_SCALE * leading_axes(rows, others, d)][:, :d]


def chernoff_start(rows: Sample, d: int) -> Array:
    """Chernoff's axes among the leading principal ones, with shrunk covariances."""
    basis = np.eye(rows.X.shape[1], max(d, min(rows.X.shape[1], len(rows.X) // 3, MAX_PRINCIPAL_AXES)))
    moments, width = class_moments(rows.with_X(rows.X @ basis)), basis.shape[1]
    ridge = moments.within.trace() * (1e-3 / width + 0.5 / len(rows.X)) + 1e-9
    directions = chernoff_directions(moments.shrunk(width / (width + 2 * moments.counts), ridge))[1]
    return at_start_scale(rows, basis @ directions[:, :d])


def principal_start(rows: Sample, d: int) -> Array:
    """The plain distance between standardised rows, kept to Fisher's and the principal directions."""
    width = rows.X.shape[1]
    members = np.eye(rows.n_classes)[rows.codes] * rows.weights[:, None]
    means = members.T @ rows.X / np.maximum(members.sum(axis=0), 1e-12)[:, None]
    residuals = rows.X - means[rows.codes]
    basis = np.eye(width, d)
    if d < width:
        within = residuals.T @ residuals / len(residuals)
        within.flat[:: width + 1] += within.trace() / width * min(1, width / len(residuals)) + 0.01
        fisher = np.linalg.svd(np.linalg.solve(within, means.T), full_matrices=False)[0]
        basis = np.linalg.qr(np.c_[fisher[:, : min(rows.n_classes - 1, (d + 1) // 2)], basis])[0][:, :d]
    return basis * np.sqrt(8 / (np.square(residuals @ basis).sum() / len(residuals) + 0.01))


@dataclass(frozen=True)
class LeadingScores:
    """A view's first ``d`` principal scores, which keep the distance between the weighted rows."""

    d: int

    def __call__(self, view: View, start: object = None) -> Array:
        return np.eye(view.train.X.shape[1], self.d)
