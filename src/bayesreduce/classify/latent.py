"""The linear rule on principal components (PCA-LDA) or on partial least squares scores (PLS-DA)."""

from typing import Any, Self

import numpy as np

from bayesreduce.classify.base import log_priors
from bayesreduce.classify.gaussian import LinearScores
from bayesreduce.core.threads import one_blas_thread
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_choice, check_priors, check_training
from bayesreduce.reduction.gaussian.base import descending_eigenpairs
from bayesreduce.reduction.gaussian.latent import LatentReducer, check_n_latent, linear_rule, pls2
from bayesreduce.reduction.gaussian.spectrum import Spectrum


def stand_in_rows(spectrum: Spectrum) -> tuple[Array, Array]:
    """A few rows with the same sums of squares and products as the centred table and its one-hot labels."""
    roots, n_classes = np.sqrt(spectrum.counts)[:, None], len(spectrum.counts)
    X = np.r_[np.diag(np.sqrt(spectrum.freedom * spectrum.variances)), roots * spectrum.offsets]
    Y = np.r_[np.zeros((spectrum.rank, n_classes)), roots * (np.eye(n_classes) - spectrum.priors)]
    return X, Y


def pca_axes(spectrum: Spectrum, sizes: list[int]) -> list[Array]:
    """The leading principal axes of all the rows, for each number of them."""
    X, _ = stand_in_rows(spectrum)
    _, axes = descending_eigenpairs(X.T @ X)
    return [axes[:, :size] for size in sizes]


def pls_axes(spectrum: Spectrum, sizes: list[int]) -> list[Array]:
    """The leading rotations of PLS from the rows to their one-hot labels, for each number of them."""
    rotation, _ = pls2(*stand_in_rows(spectrum), max(sizes))
    return [rotation[:, :size] for size in sizes]


def indicator_rule(spectrum: Spectrum, axes: Array) -> tuple[Array, Array]:
    """The least-squares fit of the one-hot labels on the scores, divided by its residual variance.

    That is the log likelihood of each label under normal residuals, so its softmax gives probabilities.
    """
    X, Y = stand_in_rows(spectrum)
    scores = X @ axes
    directions = axes @ (scores.T @ Y / np.square(scores).sum(axis=0)[:, None])  # PLS scores are orthogonal
    variance = max(np.square(Y - X @ directions).sum() / (spectrum.counts.sum() * (Y.shape[1] - 1)), 1e-12)
    return directions / variance, spectrum.priors / variance - np.log(spectrum.priors)


class LatentClassifier(LinearScores, LatentReducer):
    """A linear rule on latent scores, which `transform` returns."""

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        scale: bool = False,
        priors: Any = None,
        n_folds: int = 5,
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.priors = priors
        self.n_folds = n_folds
        self.random_state = random_state

    def _axes(self, spectrum: Spectrum, sizes: list[int]) -> list[Array]:
        raise NotImplementedError

    def _rule(self, spectrum: Spectrum, axes: Array) -> tuple[Array, Array]:
        return linear_rule(spectrum, axes)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Find the components, and the linear rule on their scores.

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
        data = check_training(self, X, y, sample_weight, groups)
        self.priors_ = check_priors(self.priors, self.classes_, data.counts)
        with one_blas_thread:
            spectrum = self._spectrum(data)
            size = check_n_latent(self.n_components, "n_components", spectrum)
            if size is None:
                size = self._choose_size(data, self._axes, 1, spectrum.rank, sample_weight, groups)
            (axes,) = self._axes(spectrum, [size])
            directions, scores_at_mean = self._rule(spectrum, axes)
            weights = spectrum.lift(np.c_[axes, directions])
        self._set_axes(spectrum.mean, weights[:size], spectrum.feature_sd)
        self._set_rule(weights[size:].copy(), scores_at_mean + log_priors(self.priors_))
        return self


class PCALDA(LatentClassifier):
    """The linear Bayes rule on the leading principal components.

    Parameters
    ----------
    n_components : "auto" or int
        ``"auto"`` chooses, among at most 100, by the cross-validated Brier score.
    scale : bool
        Divide each column by its standard deviation. Without that the result depends on the units.
    priors : "equal", sequence or mapping, optional
        As for `LinearBayes`.
    n_folds, random_state : int
        The number of folds of the cross-validation, and their seed.

    Attributes
    ----------
    n_components_ : int
    mean_, components_, loadings_ : ndarray
        ``transform(X) == (X - mean_) @ components_.T`` gives the scores.
    coef_, intercept_ : ndarray
        The rule on the original features, as for `LinearBayes`.
    cv_results_ : dict of arrays
        ``n_latent`` and ``brier``, when the number was chosen.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> int((PCALDA(n_components=3).fit(X, y).predict(X) != y).sum())
    2
    """

    def _axes(self, spectrum: Spectrum, sizes: list[int]) -> list[Array]:
        return pca_axes(spectrum, sizes)


class PLSDA(LatentClassifier):
    """Partial least squares from the columns to the one-hot labels, then a linear rule on its scores.

    Parameters
    ----------
    n_components : "auto" or int
        As for `PCALDA`, whose attributes it also has.
    rule : "bayes" or "argmax"
        The linear Bayes rule on the scores, or the class with the largest fitted indicator. With three or
        more classes the second can mask one that lies between others.
    scale : bool
        Divide each column by its standard deviation.
    priors : "equal", sequence or mapping, optional
        As for `LinearBayes`.
    n_folds, random_state : int
        The number of folds of the cross-validation, and their seed.

    References
    ----------
    Barker, M. and Rayens, W. (2003). Partial least squares for discrimination. Journal of Chemometrics 17,
    166-173.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> [int((PLSDA(3, rule=rule).fit(X, y).predict(X) != y).sum()) for rule in ("bayes", "argmax")]
    [3, 22]
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        rule: str = "bayes",
        scale: bool = False,
        priors: Any = None,
        n_folds: int = 5,
        random_state: Seed = 0,
    ) -> None:
        super().__init__(n_components, scale=scale, priors=priors, n_folds=n_folds, random_state=random_state)
        self.rule = rule

    def _axes(self, spectrum: Spectrum, sizes: list[int]) -> list[Array]:
        return pls_axes(spectrum, sizes)

    def _rule(self, spectrum: Spectrum, axes: Array) -> tuple[Array, Array]:
        check_choice(self.rule, "rule", ("bayes", "argmax"))
        return (linear_rule if self.rule == "bayes" else indicator_rule)(spectrum, axes)
