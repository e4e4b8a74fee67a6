"""What all linear reducers share: the transform, the sign rule and loadings."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bayesreduce.core.blocks import project
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_new_rows, feature_names
from bayesreduce.core.whitening import leading_signs

if TYPE_CHECKING:
    import pandas as pd


class LinearReducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer with ``transform(X) == (X - mean_) @ components_.T``.

    ``loadings_`` are the weights on standardised features, which can be compared whatever the units. Each
    axis has the sign that makes its largest loading positive.
    """

    def _set_axes(self, mean: Array, components: Array, feature_sd: Array) -> None:
        loadings = components * feature_sd
        signs = leading_signs(loadings)[:, None]
        self.mean_ = mean
        self.components_ = np.ascontiguousarray(components * signs)
        self.loadings_ = loadings * signs
        self.n_components_ = len(components)

    def transform(self, X: Any) -> Array:
        """Project samples on the fitted axes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples, one in each row.

        Returns
        -------
        ndarray of shape (n_samples, n_components_)
            The scores, ``(X - mean_) @ components_.T``.
        """
        return project(check_new_rows(self, X), self.mean_, self.components_)

    def loadings(self) -> "pd.DataFrame":
        """Return ``loadings_`` as a labelled table.

        Returns
        -------
        DataFrame of shape (n_features, n_components_)
            The loadings, with a named row for each feature and a column for each axis.
        """
        import pandas as pd

        check_is_fitted(self)
        return pd.DataFrame(
            self.loadings_.T, index=self._feature_names(), columns=self.get_feature_names_out()
        )

    def _feature_names(self) -> list[str]:
        return feature_names(self)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_


class SupervisedReducer(LinearReducer):
    """A reducer whose ``fit`` needs class labels."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
