"""Two textbook analyses of normal classes: the discriminant function, and Box's test of equal covariances."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc
from sklearn.base import BaseEstimator

from bayesreduce.classify.gaussian import LinearBayes
from bayesreduce.core.types import Array
from bayesreduce.core.validation import NotApplicable, check_training
from bayesreduce.reduction.gaussian.spectrum import pooling_shares, within_spectrum
from bayesreduce.reduction.gaussian.sphering import Sphering, flat_classes


class BoxM(NamedTuple):
    """The result of `box_m`."""

    statistic: float
    df: int
    pvalue: float


def box_m(X: Any, y: Any, *, sample_weight: Any = None, corrected: bool = True) -> BoxM:
    """Box's test that all classes share one covariance. It also rejects classes that are not normal.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The rows. Constant and collinear columns do not count as dimensions.
    y : array-like of shape (n_samples,)
        The class labels.
    sample_weight : array-like of shape (n_samples,), optional
        Frequencies: a weight of 3 equals three copies of the row.
    corrected : bool
        Whether the statistic is Box's chi-square approximation ``(1 - c) M``, or M itself.

    Returns
    -------
    BoxM
        The ``statistic``, its degrees of freedom ``df``, and the ``pvalue``.

    References
    ----------
    Box, G. E. P. (1949). A general distribution theory for a class of likelihood criteria. Biometrika 36,
    317-346.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> statistic, df, pvalue = box_m(*load_iris(return_X_y=True))
    >>> print(f"{statistic:.3f} on {df} df, p = {pvalue:.2e}")
    140.943 on 20 df, p = 3.35e-20
    """
    table = BaseEstimator()
    data = check_training(table, X, y, sample_weight)
    spectrum = within_spectrum(data, pooling_shares(data.counts, by_priors=False), per_class=True)
    width, freedom = spectrum.rank, data.counts - 1
    moments = Sphering(spectrum, 0.0).moments()
    singular = (freedom < width) | flat_classes(moments) | (spectrum.variances[-1] == 0)
    if singular.any():
        raise NotApplicable(
            f"Box's M is undefined: the covariance of class {table.classes_[singular][0]} is singular. Each "
            f"class needs more than {width} rows, and must vary in every direction."
        )
    # In these coordinates the pooled covariance is the identity.
    statistic = max(0.0, -freedom @ np.linalg.slogdet(moments.covariances)[1])
    if corrected:
        size = (2 * width**2 + 3 * width - 1) / (6 * (width + 1) * (data.n_classes - 1))
        statistic *= 1 - size * ((1 / freedom).sum() - 1 / freedom.sum())
    df = (data.n_classes - 1) * width * (width + 1) // 2
    return BoxM(float(statistic), df, float(chdtrc(df, statistic)))


@dataclass(frozen=True, eq=False)
class DiscriminantFunction:
    """Choose ``classes[0]`` where ``X @ coefficients > threshold``, and ``classes[1]`` elsewhere."""

    coefficients: Array
    threshold: float
    model: LinearBayes

    @property
    def classes(self) -> Array:
        return self.model.classes_

    def predict(self, X: Any) -> Array:
        """The class of each row."""
        return self.model.predict(X)


def discriminant_function(
    X: Any, y: Any, *, sample_weight: Any = None, priors: Any = "equal"
) -> DiscriminantFunction:
    """Linear discriminant function analysis of two classes: ``l = A^-1 (m_1 - m_2)``.

    ``A`` is the matrix of within-class sums of squares and products. The threshold lies halfway between the
    two mean scores, and unequal ``priors`` move it.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The training rows.
    y : array-like of shape (n_samples,)
        The class labels.
    sample_weight : array-like of shape (n_samples,), optional
        Frequencies: a weight of 3 equals three copies of the row.
    priors : "equal", None, sequence or mapping
        As for `LinearBayes`.

    Returns
    -------
    DiscriminantFunction
        The ``coefficients`` and the ``threshold``, with a ``predict`` method.

    References
    ----------
    Fisher, R. A. (1936). The use of multiple measurements in taxonomic problems. Annals of Eugenics 7,
    179-188.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> discriminant_function(X[50:], y[50:]).coefficients.round(4)
    array([ 0.0363,  0.0569, -0.0711, -0.1264])
    """
    data = check_training(BaseEstimator(), X, y, sample_weight)
    if data.n_classes != 2:
        raise ValueError(
            f"A discriminant function separates two classes, and y has {data.n_classes}. Use LDA."
        )
    model = LinearBayes(priors=priors, shrinkage=0).fit(X, y, sample_weight)
    freedom = max(data.counts.sum() - 2, 1)
    coefficients = (model.coef_[0] - model.coef_[1]) / freedom
    return DiscriminantFunction(
        coefficients, float(model.intercept_[1] - model.intercept_[0]) / freedom, model
    )
