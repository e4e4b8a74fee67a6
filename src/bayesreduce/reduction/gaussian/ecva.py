"""Extended canonical variates analysis (Norgaard and others 2006)."""

from typing import Any, Self

import numpy as np

from bayesreduce.core.threads import one_blas_thread
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import NotApplicable, check_training
from bayesreduce.reduction.gaussian.base import check_n_axes
from bayesreduce.reduction.gaussian.latent import LatentReducer, check_n_latent, pls2
from bayesreduce.reduction.gaussian.spectrum import Spectrum


def fisher_ratios(spectrum: Spectrum, axes: Array) -> Array:
    """The between-class over the within-class variance of each column's scores."""
    within = spectrum.floored_variances @ axes**2
    return spectrum.priors @ (spectrum.offsets @ axes) ** 2 / np.maximum(within, 1e-300)


def ecva_axes(spectrum: Spectrum, sizes: list[int]) -> list[Array]:
    """Solve ``Sp w = m_k - m`` by PLS for each number of latent directions; best solutions first."""
    n_spread, n_classes = int(np.count_nonzero(spectrum.variances)), len(spectrum.counts)
    targets = spectrum.offsets.T
    rotation, loadings = pls2(
        np.diag(spectrum.variances[:n_spread]), targets[:n_spread], min(max(sizes), n_spread)
    )
    # PLS cannot reach a direction without spread. With too few rows such directions are an accident, and
    # ignoring them is the method's purpose; with enough rows they separate the classes perfectly.
    separators = targets[n_spread:] / spectrum.floored_variances[n_spread:, None]
    if n_spread and spectrum.freedom < spectrum.n_varying:
        separators = np.zeros_like(separators)
    solutions = []
    for size in sizes:
        columns = np.r_[rotation[:, :size] @ loadings[:, :size].T, separators]
        ratios = fisher_ratios(spectrum, columns)
        order = np.argsort(-np.round(ratios / (ratios.max() or 1), 10), kind="stable")
        solutions.append(columns[:, order[: min(n_classes - 1, size)]])
    return solutions


class ECVA(LatentReducer):
    """Extended canonical variates analysis, for collinear or wide data such as spectra.

    The equations of linear discriminant analysis are solved by partial least squares (PLS).

    Parameters
    ----------
    n_components : int, default=None
        The number of axes, at most the number of classes minus one. That is also the default, unless
        ``n_latent`` is smaller.
    n_latent : "auto" or int, default="auto"
        The number of PLS directions. With all of them the axes span LDA's subspace.
    scale : bool, default=False
        Divide each column by its standard deviation. Without that the result depends on the units.
    n_folds : int, default=5
        The number of folds in the cross-validation that chooses ``n_latent``.
    random_state : int, Generator or None, default=0
        The seed of that cross-validation.

    Attributes
    ----------
    mean_, components_, loadings_ : ndarray
        As for `LDA`. Each axis has unit within-class variance, but the axes are correlated.
    n_latent_ : int
        The number of PLS directions that were used.
    criterion_ : float
        The sum over the axes of between-class over within-class variance.
    cv_results_ : dict of arrays
        ``n_latent`` and ``brier``, when ``n_latent`` was chosen.

    References
    ----------
    .. [1] Nørgaard et al. (2006), Journal of Chemometrics 20.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ECVA(n_latent=3).fit(X, y).transform(X).shape
    (150, 2)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_latent: int | str = "auto",
        scale: bool = False,
        n_folds: int = 5,
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.n_latent = n_latent
        self.scale = scale
        self.n_folds = n_folds
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the discriminant axes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : array-like of shape (n_samples,)
            The class label of each sample.
        sample_weight : array-like of shape (n_samples,), default=None
            Frequency weights: a weight of 3 is equivalent to three copies of the sample.
        groups : array-like of shape (n_samples,), default=None
            Group labels. Samples of one group are held out together when ``n_latent`` is chosen.

        Returns
        -------
        self
            The fitted estimator.
        """
        data = check_training(self, X, y, sample_weight, groups)
        with one_blas_thread:
            spectrum = self._spectrum(data)
            n_axes = check_n_axes(self.n_components, spectrum, from_means=True)
            size = check_n_latent(self.n_latent, "n_latent", spectrum)
            if size is None:
                size = self._choose_size(data, ecva_axes, n_axes, spectrum.rank, sample_weight, groups)
            elif self.n_components is not None and size < n_axes:
                raise NotApplicable(
                    f"n_components={n_axes} is impossible: the limit is {size}, which is n_latent."
                )
            axes = ecva_axes(spectrum, [size])[0][:, :n_axes]
            self.n_latent_, self.criterion_ = size, float(fisher_ratios(spectrum, axes).sum())
            axes /= np.sqrt(np.maximum(spectrum.floored_variances @ axes**2, 1e-300))
            self._set_axes(spectrum.mean, spectrum.lift(axes), spectrum.feature_sd)
        return self
