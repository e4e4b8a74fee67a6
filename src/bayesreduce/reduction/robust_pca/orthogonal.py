"""What the robust forms of PCA share."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_array
from bayesreduce.reduction.base import LinearReducer


class OrthogonalReducer(LinearReducer):
    """A reducer whose axes are orthonormal for the columns ``X / scale_``."""

    scale_: Array

    def inverse_transform(self, X: Any) -> Array:
        """Map scores back to the space of the original features.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components_)
            The scores.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The points of the principal subspace that have these scores, in the units of the data.
        """
        check_is_fitted(self)
        return self.mean_ + check_array(X) @ (self.components_ * self.scale_**2)
