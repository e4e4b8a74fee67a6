"""The kernel Bayes classifier."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from bayesreduce.classify.base import BayesClassifier, log_priors
from bayesreduce.classify.base_learners import LEARNERS, QUICK_LEARNERS, held_out_margins, stacking_of
from bayesreduce.classify.class_kernels import ClassKernels
from bayesreduce.classify.long_table import Blocks
from bayesreduce.classify.novelty import NeighbourDistance, OffAxesDistance
from bayesreduce.classify.settings import HELD_OUT_ROWS
from bayesreduce.classify.stacked_model import StackedModel, fit_stacked_model
from bayesreduce.core.blocks import TASKS_AT_ONCE, map_rows, project, row_blocks
from bayesreduce.core.moments import class_moments
from bayesreduce.core.sample import Sample, SampleSplit, draw_sample
from bayesreduce.core.splits import check_groups
from bayesreduce.core.threads import one_blas_thread, serial_if_small, thread_map
from bayesreduce.core.types import Array
from bayesreduce.core.validation import (
    Labelled,
    check_bandwidth,
    check_new_rows,
    check_priors,
    check_training,
)
from bayesreduce.core.whitening import Whitening, column_moments, fit_whitening
from bayesreduce.density.bandwidth import class_bandwidths, neighbour_bandwidth
from bayesreduce.density.support import fit_support, to_line

SAMPLE_ROWS = 20_000


class KernelBayes(BayesClassifier):
    """Bayes' rule on Gaussian kernel estimates of the class densities, in log space.

    Parameters
    ----------
    bandwidth : "auto", "plugin" or float
        ``"plugin"`` is the BPF paper's rule: sphere by the pooled covariance, then give each class its
        plug-in bandwidth. ``"auto"`` stacks kernel estimates of two widths, kernel ridge regression, and
        normal models and mixtures, by weights learnt on held-out rows; it learns from every row, and its size
        is bounded. A number is the standard deviation of an isotropic kernel in the units of X.
    priors : "equal", array or dict by label, optional
        By default the class proportions.
    bounds : (low, high), or one such pair for each feature, optional
        As for `KernelDensity`. Values outside are refused.

    Attributes
    ----------
    bandwidth_ : array of shape (n_classes,)
        The number given; the plug-in values, in units of the pooled covariance; or with ``"auto"`` the width
        of which the stacked kernels' are multiples.
    kernel_weights_ : dict
        With ``"auto"``, the weight of each base learner.

    References
    ----------
    Silverman, B. W. (1986). Density Estimation for Statistics and Data Analysis. Chapman and Hall.

    Wolpert, D. H. (1992). Stacked generalization. Neural Networks 5, 241-259.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = KernelBayes(bandwidth="plugin").fit(X, y)
    >>> model.predict_proba(X[70:71]).round(3).tolist()
    [[0.0, 0.805, 0.195]]
    >>> model.is_novel([X[0], [100, 100, 100, 100]]).tolist()
    [False, True]
    """

    map_: Array | None
    estimate_: StackedModel | ClassKernels
    off_axes_distance_: OffAxesDistance | None

    def __init__(self, bandwidth: float | str = "auto", *, priors: Any = None, bounds: Any = None) -> None:
        self.bandwidth = bandwidth
        self.priors = priors
        self.bounds = bounds

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Estimate the class densities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            The class labels.
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies: a weight of 3 equals three copies of the row.
        groups : array-like of shape (n_samples,), optional
            Rows that share a label are held out together in cross-validation.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_bandwidth(self.bandwidth, ("auto", "plugin"))
        data = check_training(self, X, y, sample_weight, groups)
        if groups is not None:
            counted = np.asarray(sample_weight) > 0 if np.ndim(sample_weight) else np.ones(len(data.X), bool)
            groups = check_groups(groups, len(counted))[counted]
        self.priors_ = check_priors(self.priors, self.classes_, data.counts)
        self.support_ = fit_support(self.bounds, data.X)
        data = data.with_X(to_line(data.X, self.support_))
        with one_blas_thread, serial_if_small(len(data.X)):
            size = SAMPLE_ROWS if self.bandwidth == "auto" else HELD_OUT_ROWS
            sample = draw_sample(data, size, np.random.default_rng(0), groups)
            self.mean_, spread = column_moments(sample.X, sample.weights)
            if not spread.any():
                raise ValueError("Every column of X is constant, so nothing tells the classes apart.")
            self.off_axes_distance_ = OffAxesDistance.fit(
                sample.X, sample.codes, sample.n_classes, sample.groups
            )
            self.neighbour_distance_ = NeighbourDistance.fit(sample)
            if self.bandwidth == "auto":
                self.map_ = _within_class_units(sample)
                blocks = partial(self._summaries, data) if len(data.X) > size else None
                self._fit_stack(sample.with_X(self._coordinates(sample.X)), (), blocks)
            else:
                self._fit_kernels(data)
        return self

    def fit_rule(self, data: Labelled, classes: Array) -> Self:
        """Fit only what the posteriors need, with a plug-in or given bandwidth, for use within a search.

        Parameters
        ----------
        data : Labelled
            Rows that have been validated.
        classes : ndarray of shape (n_classes,)
            The label of each class code.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_bandwidth(self.bandwidth, ("plugin",))
        self.classes_, self.n_features_in_, self.column_names_ = classes, data.X.shape[1], None
        self.priors_ = check_priors(self.priors, classes, data.counts)
        self.support_, self.mean_ = fit_support(self.bounds, data.X), np.zeros(data.X.shape[1])
        self._fit_kernels(data.with_X(to_line(data.X, self.support_)))
        return self

    @property
    def pools(self) -> bool:
        """Whether this is the stacked classifier, which has the three methods below for a search for axes."""
        return self.bandwidth == "auto" and self.bounds is None

    def fold_evidence(self, train: Sample, test_X: Array, thorough: bool = False) -> Array:
        """Fit the base learners to a fold's training rows, and score its test rows.

        Parameters
        ----------
        train : Sample
            The fold's training rows.
        test_X : ndarray of shape (n_test, n_features)
            The fold's test rows.
        thorough : bool
            Whether to fit every base learner, or only the quick ones.

        Returns
        -------
        ndarray of shape (n_learners, n_classes, n_test)
            The margin by which each class's log score trails the best.
        """
        return held_out_margins(train, test_X, LEARNERS if thorough else QUICK_LEARNERS)

    def pooled_posteriors(self, evidence: Array, codes: Array, weights: Array) -> Array:
        """Stack the base learners, with weights that are learnt once across all folds.

        Parameters
        ----------
        evidence : ndarray of shape (n_learners, n_classes, n_samples)
            The folds' `fold_evidence`, joined along the last axis.
        codes, weights : ndarray of shape (n_samples,)
            The class code and the weight of each held-out row.

        Returns
        -------
        ndarray of shape (n_classes, n_samples)
            The stacked posteriors of those rows.
        """
        names = LEARNERS if len(evidence) == len(LEARNERS) else QUICK_LEARNERS
        return np.exp(stacking_of(names, evidence, codes, weights).log_posteriors)

    def fit_on_axes(
        self, sample: Sample, splits: Sequence[SampleSplit], classes: Array, blocks: Blocks | None = None
    ) -> Self:
        """Fit on coordinates whose scales were learnt, and so must not be standardised.

        Parameters
        ----------
        sample : Sample
            The training rows' coordinates.
        splits : sequence of (Sample, Sample)
            Training and test rows under maps that did not see the latter.
        classes : ndarray of shape (n_classes,)
            The label of each class code.
        blocks : callable, optional
            If the table is longer than the sample, ``blocks(summarise)`` yields ``summarise(Z, codes,
            weights)`` for each block of it.

        Returns
        -------
        self
            The fitted estimator.
        """
        self.classes_, self.n_features_in_, self.column_names_ = classes, sample.X.shape[1], None
        self.priors_ = check_priors(self.priors, classes, sample.counts)
        self.support_ = self.map_ = self.off_axes_distance_ = None
        with one_blas_thread, serial_if_small(len(sample.X)):
            self.neighbour_distance_ = NeighbourDistance.fit(sample, splits)
            self._fit_stack(sample, splits, blocks)
        return self

    def _summaries(self, data: Labelled, summarise: Callable[[Array, Array, Array], Any]) -> Iterator[Any]:
        def of_block(rows: slice) -> Any:
            return summarise(self._coordinates(data.X[rows]), data.codes[rows], data.weights[rows])

        blocks = row_blocks(len(data.X), data.X.shape[1] // 16 + 4)
        for start in range(0, len(blocks), TASKS_AT_ONCE):
            yield from thread_map(of_block, blocks[start : start + TASKS_AT_ONCE])

    def _fit_stack(self, sample: Sample, splits: Sequence[SampleSplit], blocks: Blocks | None) -> None:
        self.estimate_ = stack = fit_stacked_model(sample, splits, blocks)
        self.bandwidth_ = np.full(
            sample.n_classes, neighbour_bandwidth(sample.X - stack.learners.scaling.origin)
        )
        weights = dict(zip(stack.learners.names, stack.weights.tolist(), strict=True))
        self.kernel_weights_ = dict.fromkeys(LEARNERS, 0.0) | weights
        self.offsets_ = log_priors(self.priors_) - np.log(sample.counts / sample.counts.sum())

    def _fit_kernels(self, data: Labelled) -> None:
        if self.bandwidth == "plugin":
            self.map_ = _pooled_sphere(data)
            data = data.with_X(self._coordinates(data.X))
            widths = class_bandwidths(data)
        else:
            self.map_, widths = None, np.full(data.n_classes, float(self.bandwidth))
        self.estimate_ = ClassKernels.isotropic(data, widths)
        self.bandwidth_ = widths
        self.offsets_ = log_priors(self.priors_) - np.log(data.counts)

    def _coordinates(self, X: Array) -> Array:
        return X if self.map_ is None else project(X, self.mean_, self.map_)

    def _log_scores(self, X: Array, only_leading: bool = False) -> Array:
        Z, estimate = self._coordinates(to_line(X, self.support_)), self.estimate_
        if isinstance(estimate, StackedModel):
            return estimate.scores(Z).T + self.offsets_
        only_leading &= bool(np.ptp(self.offsets_ + estimate.log_heights) < 3)
        return estimate.scores(Z, only_leading)[0].T + self.offsets_

    def _decisive_scores(self, X: Array) -> Array:
        return self._log_scores(X, only_leading=True)

    def is_novel(self, X: Any) -> Array:
        """Flag the rows that are far from every training row, or from every class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that the estimator was fitted on.

        Returns
        -------
        ndarray of shape (n_samples,)
            True for a novel row.
        """

        def flags(block: Array) -> Array:
            block, whole = to_line(block, self.support_), self.off_axes_distance_
            alone = self.neighbour_distance_.exceeded(block)
            return alone if whole is None else alone | whole.exceeded(block)

        return map_rows(flags, check_new_rows(self, X))


def _within_class_units(sample: Sample) -> Array:
    """Rows that give principal scores of the features, each in units of its spread within classes."""
    means = np.array(
        [np.average(sample.X, 0, sample.weights * (sample.codes == k)) for k in range(sample.n_classes)]
    )
    within = np.average(np.square(sample.X - means[sample.codes]), 0, sample.weights)
    span = fit_whitening(sample.X, sample.weights, 0.0, np.sqrt(within + 0.05 * sample.X.var(axis=0)))
    return span.axes.T / span.scale


def _pooled_sphere(data: Labelled) -> Array:
    """Rows that make the pooled covariance the identity, shrunk only where it is singular."""
    span: Whitening = fit_whitening(data.X, data.weights, 0.0)
    pooled = class_moments(data.with_X(span.whiten(data.X))).pooled
    if np.linalg.eigvalsh(pooled)[0] < 1e-10:
        pooled += np.diag(1e-2 * span.variances.mean() / span.variances)
    return span.components(np.linalg.inv(np.linalg.cholesky(pooled)).T)
