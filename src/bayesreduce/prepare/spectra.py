"""Spectra: the columns that are wavelengths, and the usual corrections for baseline and scatter."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bayesreduce.core.tables import as_pandas, by_name
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_array, check_choice, check_count

MIN_POINTS = 10  # fewer numbered columns are visits or doses, not a spectrum
_NUMBERED = re.compile(r"(\D*?)((?:^-)?\d+(?:[.,]\d+)?)(\D*(?:-1)?)")


def numbered_columns(names: Iterable[Any]) -> tuple[Array, Array, str]:
    """The largest set of names that differ only in a number: where they are, the numbers, and the rest.

    The numbers ascend. Fewer than ten such names count as none.

    >>> places, numbers, rest = numbered_columns(["age", *(f"{nm} nm" for nm in range(1100, 900, -20))])
    >>> places[:2].tolist(), numbers[:2].tolist(), rest
    ([10, 9], [920.0, 940.0], 'nm')
    """
    families: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    for place, name in enumerate(names):
        if match := _NUMBERED.fullmatch(str(name)):
            families[match[1], match[3]][place] = float(match[2].replace(",", "."))
    affixes, family = max(families.items(), key=lambda item: len(item[1]), default=((), {}))
    if len(family) < MIN_POINTS or len(set(family.values())) < len(family):
        return np.empty(0, int), np.empty(0), ""
    places = sorted(family, key=family.__getitem__)
    return np.array(places), np.array([family[place] for place in places]), " ".join(affixes).strip(" _")


def derivative_matrix(wavelengths: Array, order: int, window: int) -> csr_array:
    """The map from a spectrum to the derivative of a parabola through the ``window`` points around each.

    At even steps this is Savitzky and Golay's filter. The unit of length is the median step.
    """
    size, steps = len(wavelengths), np.diff(wavelengths)
    window, places = min(window, size), wavelengths / np.median(steps)
    # Where a band was cut out, the points beyond it are no neighbours.
    cuts = np.flatnonzero(steps > window * np.median(steps)) + 1
    bands = np.array([0, *cuts, size])
    if np.diff(bands).min() < window:
        bands = np.array([0, size])
    band = np.searchsorted(bands, np.arange(size), side="right")
    first = np.clip(np.arange(size) - window // 2, bands[band - 1], bands[band] - window)
    around = first[:, None] + np.arange(window)
    powers = (places[around] - places[:, None])[..., None] ** np.arange(3)
    weights = order * np.linalg.pinv(powers)[:, order]  # order! is order, for 1 and 2
    return csr_array((weights.ravel(), around.ravel(), window * np.arange(size + 1)), shape=(size, size))


def standard_normal_variate(spectra: Array) -> Array:
    """Each row less its mean, over its standard deviation (divisor n - 1). A flat row becomes zeros."""
    centred = spectra - spectra.mean(axis=1, keepdims=True)
    spread = centred.std(axis=1, ddof=1, keepdims=True)
    return centred / np.where(spread > 1e-12 * np.abs(spectra).max(axis=1, keepdims=True), spread, np.inf)


class Spectra(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Take baseline and scatter out of each row's spectrum. Rows do not affect one another.

    The spectrum is the columns whose names differ only in a number, such as ``1100 nm``, taken in the order
    of those numbers; other columns pass unchanged. Without such names it is all numeric columns, in their
    order. Missing values in a spectrum are interpolated. A DataFrame comes back as a DataFrame.

    Parameters
    ----------
    snv : bool
        The standard normal variate: each spectrum gets mean 0 and standard deviation 1. It comes after any
        derivative, so that the two remove a sloping baseline and a gain exactly.
    derivative : 0, 1 or 2
        A Savitzky-Golay derivative, from parabolas.
    window : int
        The number of points under each parabola.

    Attributes
    ----------
    columns_, wavelengths_ : ndarray
        The spectrum's places in the table, and its wavelengths in ascending order.

    Examples
    --------
    >>> peak = np.exp(-np.linspace(-3, 3, 40) ** 2)
    >>> clean, drifted = Spectra(derivative=1).fit_transform([peak, 3 * peak + np.linspace(5, 9, 40)])
    >>> bool(np.allclose(clean, drifted))
    True
    """

    def __init__(self, snv: bool = True, derivative: int = 0, window: int = 11) -> None:
        self.snv = snv
        self.derivative = derivative
        self.window = window

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the spectrum's columns.

        Parameters
        ----------
        X : array or DataFrame
            A table with a spectrum in each row.
        y : None
            Ignored.

        Returns
        -------
        Spectra
            The fitted transformer.
        """
        check_choice(self.derivative, "derivative", (0, 1, 2))
        if check_count(self.window, "window") < 3:
            raise ValueError(f"window must be at least 3; got {self.window}.")
        frame = self._frame(as_pandas(X), reset=True)
        numeric = np.flatnonzero([is_numeric_dtype(t) and not is_bool_dtype(t) for t in frame.dtypes])
        places, self.wavelengths_, _ = numbered_columns(frame.columns[numeric])
        if not len(places):
            places, self.wavelengths_ = np.arange(len(numeric)), np.arange(len(numeric), dtype=float)
        self.columns_ = numeric[places]
        if len(places) < 3:
            raise ValueError(f"A spectrum needs 3 numeric columns or more; got {len(places)} feature(s).")
        return self

    def transform(self, X: Any) -> Any:
        """Correct each row's spectrum.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the training table's columns.

        Returns
        -------
        ndarray or DataFrame
            The same columns, with the spectra corrected.
        """
        check_is_fitted(self)
        X = by_name(as_pandas(X), list(getattr(self, "feature_names_in_", ())))
        frame = self._frame(X, reset=False)
        spectra = frame.iloc[:, self.columns_].to_numpy(np.float64, na_value=np.nan, copy=True)
        if np.isinf(spectra).any():
            raise ValueError(f"The spectrum in row {frame.index[np.isinf(spectra).any(axis=1)][0]} has inf.")
        missing = np.isnan(spectra)
        for row in np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1)):
            known = ~missing[row]
            spectra[row] = np.interp(self.wavelengths_, self.wavelengths_[known], spectra[row, known])
        if self.derivative:
            spectra -= spectra[:, :1].copy()  # so that a flat row gives exact zeros
            spectra = spectra @ derivative_matrix(self.wavelengths_, self.derivative, self.window).T
        if self.snv:
            spectra = standard_normal_variate(spectra)
        others = np.setdiff1d(np.arange(frame.shape[1]), self.columns_)
        corrected = pd.DataFrame(spectra, frame.index, frame.columns[self.columns_], copy=False)
        table = pd.concat([corrected, frame.iloc[:, others]], axis=1)
        table = table.iloc[:, np.argsort(np.concatenate([self.columns_, others]))]
        return table if isinstance(X, pd.DataFrame) else table.to_numpy()

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            X = check_array(X, ensure_all_finite="allow-nan", estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return pd.DataFrame(X, copy=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
