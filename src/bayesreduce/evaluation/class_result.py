"""The result for classes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesreduce.core.types import Array
from bayesreduce.evaluation import decisions
from bayesreduce.evaluation.metrics import brier_score
from bayesreduce.evaluation.positive import positive_code
from bayesreduce.evaluation.result import HeldOutResult

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CrossValidatedError(HeldOutResult):
    """A classifier's `HeldOutResult`, whose ``mean`` is the share of rows that it misclassified.

    Arrays by class are in the order of ``classes``.

    Attributes
    ----------
    balanced_error : the mean of the classes' errors
    auc, auc_interval : the mean of each class against the rest; None if the model only predicts classes
    log_loss, brier, calibration_slope, bayes_error : None if the model gives no posteriors
    per_class : DataFrame
        ``n``, ``sensitivity``, ``specificity`` and ``precision``, the last three with their intervals' ends
        in ``sensitivity_low``, ``sensitivity_high`` and so on.
    confusion : true classes as rows and predicted ones as columns, in a repeat
    posteriors : array, or None if the model gives none
        Each row's posteriors when it was held out, averaged over the repeats; NaN if it never was.
    posteriors_by_repeat : array of shape (repeats, rows, classes), or None
    """

    balanced_error: float
    auc: float | None
    auc_interval: tuple[float, float] | None
    log_loss: float | None
    per_class: "pd.DataFrame"
    confusion: Array
    posteriors: Array | None
    posteriors_by_repeat: Array | None
    classes: Array

    @property
    def brier(self) -> float | None:
        """The squared error of the posteriors: one class's if there are two, else the sum of all."""
        return None if self.posteriors is None else brier_score(*decisions.stacked(self._trial))

    @property
    def calibration_slope(self) -> float | None:
        """For two classes, the slope of a logistic regression on the held-out log odds.

        It is below 1 if the posteriors are too confident, and NaN if the classes do not overlap.
        """
        if self.posteriors is None or len(self.classes) != 2:
            return None
        return decisions.calibration_slope(*decisions.stacked(self._trial))

    @property
    def bayes_error(self) -> float | None:
        """The mean of one less the largest held-out posterior.

        If the posteriors are calibrated, this is the classes' overlap on the model's axes, and so an upper
        estimate of the table's own Bayes error.
        """
        if self.posteriors is None:
            return None
        posteriors, _, weights = decisions.stacked(self._trial)
        return float(np.average(1 - posteriors.max(axis=1), weights=weights))

    def threshold(self, sensitivity: float, positive: Any = None) -> float:
        """The largest cut on the positive class's posterior that reaches a sensitivity on the held-out rows.

        Parameters
        ----------
        sensitivity : float
            The share of the positive class that is to be found, above 0 and at most 1.
        positive : label, optional
            The class to be found. Of two, it is by default a rare one, else the one opposite a label such as
            0 or "control", else the smaller.

        Returns
        -------
        float
            A row is called positive if its posterior is at least this.
        """
        return decisions.threshold(self._trial, sensitivity, self._positive(positive))

    def threshold_rates(self, sensitivity: float, positive: Any = None) -> "pd.DataFrame":
        """What to expect of `threshold` on new rows: each fold is judged at the cut that the others choose.

        Parameters
        ----------
        sensitivity, positive : float, label
            As for `threshold`.

        Returns
        -------
        DataFrame
            For ``sensitivity``, ``specificity`` and ``precision``: the ``rate``, ``low`` and ``high``.
        """
        return decisions.threshold_rates(self._trial, sensitivity, self._positive(positive))

    def _positive(self, label: Any) -> int:
        if self.posteriors is None:
            raise ValueError("The model gives no posteriors, so there is nothing to put a threshold on.")
        if (code := positive_code(self.classes, self.per_class["n"].to_numpy(), label)) is None:
            raise ValueError(f"There are {len(self.classes)} classes; name the one to find with positive=.")
        return code

    def __repr__(self) -> str:
        auc, (low, high) = "" if self.auc is None else f", AUC {self.auc:.3f}", self.interval
        figures = f"{self.mean:.1%}, 95% interval {low:.1%} to {high:.1%}{auc}"
        return f"CrossValidatedError({figures}{self._caveats()})"
