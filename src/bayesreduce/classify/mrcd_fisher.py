"""Fisher's discriminant on minimum regularised covariance determinant estimates (Ma and Duan 2025)."""

from typing import Any, Self

import numpy as np

from bayesreduce.classify.base import log_priors
from bayesreduce.classify.gaussian import LinearScores, sphere_as_needed
from bayesreduce.core.blocks import map_rows, project
from bayesreduce.core.moments import class_members
from bayesreduce.core.types import Array
from bayesreduce.core.validation import (
    Labelled,
    NotApplicable,
    check_choice,
    check_new_rows,
    check_priors,
    check_training,
)
from bayesreduce.reduction.base import SupervisedReducer
from bayesreduce.reduction.gaussian.base import check_n_axes
from bayesreduce.reduction.gaussian.lda import canonical_axes
from bayesreduce.reduction.gaussian.robust import FEWEST_ROWS, repeat_rows, robust_spectrum
from bayesreduce.reduction.gaussian.spectrum import pooling_shares
from bayesreduce.scatter import MRCD

ROWS_PER_COLUMN = 10
FAR = 3  # times the median distance of a row's class


class MRCDFisher(LinearScores, SupervisedReducer):
    """A discriminant that resists outliers at any width: MRCD in each class, and Fisher's projection.

    Parameters
    ----------
    n_components : int, optional
        The number of Fisher axes, at most the number of classes less one, which is the default.
    rule : "auto", "distance" or "linear"
        ``"distance"`` is the paper's: the class at the least robust distance, by that class's own scatter and
        in all the columns. ``"linear"`` takes the nearest centre on the Fisher axes. ``"auto"`` is the
        latter, unless every class has ten rows for each column and the former clearly errs less on rows left
        out. The distance rule favours the class with the widest scatter, however far away it is.
    support_fraction : float
        As for `MRCD`.
    target : "equicorrelation", "identity" or float
        As for `MRCD`. A number is the target's constant correlation, which Ma and Duan suggest tuning.
    priors : "equal", None, sequence or mapping
        As for `LinearBayes`. The paper's rule has none, which is ``"equal"``.

    Attributes
    ----------
    mean_, components_, loadings_, eigenvalues_, criterion_, means_
        As for `LDA`, from robust centres and scatter.
    rule_ : str
    estimators_ : list
        Each class's `MRCD`, fitted to the columns that vary in it; None for fewer than four rows.

    References
    ----------
    Boudt, K., Rousseeuw, P. J., Vanduffel, S. and Verdonck, T. (2020). The minimum regularized covariance
    determinant estimator. Statistics and Computing 30, 113-128.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> y = np.repeat([0, 1], 50)
    >>> X = rng.normal(size=(100, 2)) + 6 * y[:, None]
    >>> X[:5] = 100
    >>> MRCDFisher().fit(X, y).score(X[5:], y[5:])
    1.0
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        rule: str = "auto",
        support_fraction: float = 0.75,
        target: str | float = "equicorrelation",
        priors: Any = "equal",
    ) -> None:
        self.n_components = n_components
        self.rule = rule
        self.support_fraction = support_fraction
        self.target = target
        self.priors = priors

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Estimate each class, the projection and the rule.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            The class labels.
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies: a weight of 3 equals three copies of the row.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_choice(self.rule, "rule", ("auto", "distance", "linear"))
        data = repeat_rows(check_training(self, X, y, sample_weight))
        self.priors_ = check_priors(self.priors, self.classes_, data.counts)
        if self.rule == "distance" and data.counts.min() < FEWEST_ROWS:
            raise NotApplicable(
                f"The distance rule needs {FEWEST_ROWS} rows in each class, and class "
                f"{self.classes_[data.counts.argmin()]} has fewer. Use rule='linear'."
            )
        scatter = MRCD(self.support_fraction, target=self.target)
        spectrum, fits = robust_spectrum(data, pooling_shares(data.counts, by_priors=False), False, scatter)
        self.estimators_ = [fit.estimator for fit in fits]
        self.varying_columns_ = [fit.columns for fit in fits]
        self.means_ = np.array([fit.centre for fit in fits])
        self.scale_ = np.where(spectrum.feature_sd > 0, spectrum.feature_sd, np.inf)

        n_axes = check_n_axes(self.n_components, spectrum, from_means=True)
        sphering = sphere_as_needed(spectrum, None)
        eigenvalues, axes = canonical_axes(sphering.offsets, spectrum.priors)
        self.eigenvalues_, self.criterion_ = eigenvalues[:n_axes], float(eigenvalues[:n_axes].sum())
        components, centres = sphering.components(axes[:, :n_axes]), sphering.offsets @ axes[:, :n_axes]
        self._set_axes(spectrum.mean, components, spectrum.feature_sd)
        linear = centres @ components, log_priors(self.priors_) - (centres**2).sum(axis=1) / 2
        self.rule_ = self.rule
        if self.rule == "auto":
            enough_rows = data.counts.min() >= ROWS_PER_COLUMN * spectrum.n_varying
            self.rule_ = "distance" if enough_rows and self._distance_errs_less(data, *linear) else "linear"
        if self.rule_ == "linear":
            self._set_rule(*linear)
        return self

    def _distance_errs_less(self, data: Labelled, coef: Array, scores_at_mean: Array) -> bool:
        """McNemar's comparison of the two rules, by rows and by priors. No outlier counts as a gain."""
        distances, regular = map_rows(self._distances, data.X), np.ones(len(data.X), bool)
        for code, (rows, estimator) in enumerate(zip(class_members(data), self.estimators_, strict=True)):
            if estimator is not None:
                distances[rows, code] = estimator.left_out_distances()
            regular[rows] = distances[rows, code] <= FAR**2 * np.median(distances[rows, code])
        by_distance = (log_priors(self.priors_) - distances / 2).argmax(axis=1) == data.codes
        by_line = (project(data.X, self.mean_, coef) + scores_at_mean).argmax(axis=1) == data.codes
        gains = 1.0 * (by_distance & ~by_line & regular) - (by_line & ~by_distance)
        return all(
            data.weights @ each > 2 * np.sqrt(data.weights @ each**2)
            for each in (gains, gains * (self.priors_ / data.counts)[data.codes])
        )

    def _distances(self, X: Array) -> Array:
        distances = np.empty((len(X), len(self.classes_)))
        for code, (estimator, columns) in enumerate(
            zip(self.estimators_, self.varying_columns_, strict=True)
        ):
            gaps = (X - self.means_[code]) / self.scale_  # serves the columns that have no robust scatter
            distances[:, code] = 0
            if estimator is not None:
                gaps[:, columns], distances[:, code] = 0, estimator.mahalanobis(X[:, columns])
            distances[:, code] += np.einsum("ij,ij->i", gaps, gaps)
        return np.fmin(distances, 1e300)

    def mahalanobis(self, X: Any) -> Array:
        """Squared robust distances to each class centre, of shape (n_samples, n_classes).

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that the estimator was fitted on.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The squared distances, in the order of ``classes_``.
        """
        return map_rows(self._distances, check_new_rows(self, X))

    def _log_scores(self, X: Array) -> Array:
        if self.rule_ == "linear":
            return super()._log_scores(X)
        return log_priors(self.priors_) - self._distances(X) / 2
