"""The evidence from held-out rows that classes and numbers have in common."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesreduce.core.types import Array
from bayesreduce.evaluation.axes import aligned, axis_shares, stabilities
from bayesreduce.evaluation.columns import RankedColumns
from bayesreduce.evaluation.comparison import compared
from bayesreduce.evaluation.features import feature_table
from bayesreduce.evaluation.trial import Trial, by_row

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HeldOutResult:
    """What a model did on rows that it had not seen. ``float(result)`` is ``mean``.

    Metrics are means over the repeats, and intervals are ``(low, high)`` at 95%. Arrays by row are in the
    order of X. `CrossValidatedError` adds the attributes for classes, and `CrossValidatedRMSE` for numbers.

    Attributes
    ----------
    mean, interval : the share of rows misclassified, or the root mean squared error; and its interval
    beats_chance : bool
        Whether the held-out predictions rank the rows better than chance would, at the 5% level.
    twins : {"replicates", "interpolated"} or None
        What the result rests on, if it falls to chance without each test row's few nearest rows, or without
        the rows that lie between two others, as SMOTE's do. ``beats_chance`` is then False.
    p_value : the permutation test's, or None without permutations
    features : DataFrame, or None if the model does not show which columns it uses
        By input column, most important first: ``importance``, ``frequency`` (the share of fits in which it
        was among the ten most important, or the ``max_features``) and ``direction`` (the class in which it is
        highest, or "positive" or "negative" if it has a clear correlation with a number). Then what the
        column shows by itself: ``auc`` (that class against the rest) or Spearman's ``correlation``,
        ``fold_change`` and ``fdr``. All but the first two are missing for text.
    scores : array, or None if the model has no axes
        Each row's coordinates when it was held out, averaged over the repeats; NaN if it never was. The
        folds' axes are aligned, and cut or padded with zeros to the median dimension.
    axis_importances : each column of ``scores``' share of what they tell about the target, or None
    axes : DataFrame or None
        By axis: that ``importance``, and ``stability``, the mean absolute correlation of the axis between the
        folds' aligned models; NaN for a single fit.
    correlations : DataFrame or None
        The rank correlation of each numeric input column (rows) with each column of ``scores``.
    predictions : array by row
        The commonest held-out class, or the mean held-out number; None, or NaN, if never held out.
    fold_errors, std : the error of each fold, and their standard deviation
    labels, weights, groups, folds : arrays by row
        The true class or number, the frequency (None if none were given), the number of the hold-out group,
        and the first fold that tested the row (-1 if none did).
    strata : array by row, or None
        The batches, groups or folds within which the AUC and the verdict compare rows; None if they pool all.
    sample_names, column_names : a DataFrame's index and columns, or None
    novel : float or None
        From `evaluate`, the share of rows that the model's ``is_novel`` flags. About 1% is usual.
    shifted : DataFrame or None
        From `evaluate`, the columns that have clearly shifted since training, worst first: their ``median``,
        their ``training_median``, and the ``share`` of rows on one side of it. None if the model kept no
        medians.
    """

    mean: float
    interval: tuple[float, float]
    beats_chance: bool
    features: "pd.DataFrame | None"
    scores: Array | None
    axis_importances: Array | None
    axes: "pd.DataFrame | None"
    correlations: "pd.DataFrame | None"
    predictions: Array
    fold_errors: Array
    labels: Array
    groups: Array
    folds: Array
    sample_names: Any
    column_names: Any
    strata: Array | None
    twins: str | None
    p_value: float | None = None
    weights: Array | None = None
    novel: float | None = None
    shifted: "pd.DataFrame | None" = None
    _trial: Trial

    @property
    def std(self) -> float:
        return float(np.std(self.fold_errors, ddof=1)) if len(self.fold_errors) > 1 else np.nan

    def __float__(self) -> float:
        return self.mean

    def compare(self, other: "HeldOutResult") -> "pd.DataFrame":
        """Paired tests of this result against another on the same rows.

        Groups of rows count as one, and intervals from folds are stretched like the results' own.

        Parameters
        ----------
        other : HeldOutResult
            Another model's result. Results on other rows are refused.

        Returns
        -------
        DataFrame
            By metric (``error``, ``auc`` and ``log_loss``, where both results have them; or ``rmse``): the
            ``difference``, this less the other, its 95% interval from ``low`` to ``high``, and the two-sided
            ``p_value``.
        """
        if not isinstance(other, type(self)):
            raise ValueError(f"A {type(self).__name__} cannot be compared with a {type(other).__name__}.")
        names = self.sample_names, other.sample_names
        if all(hasattr(index, "equals") for index in names) and not names[0].equals(names[1]):
            raise ValueError("The results are on other rows: their row names differ.")
        return compared(self._trial, other._trial)

    def _caveats(self) -> str:
        """The end of a ``repr``."""
        said = "" if self.beats_chance else ", no better than chance"
        said += {
            "replicates": " without twins: give groups",
            "interpolated": " without interpolated rows",
        }.get(self.twins or "", "")
        if self.novel is not None:
            said += f", {self.novel:.0%} of rows novel"
        if self.shifted is not None and len(names := self.shifted.index):
            said += f", shifted in {', '.join(map(str, names[:3]))}" + ", ..." * (len(names) > 3)
        return said


def common_attributes(trial: Trial, beats_chance: bool, twins: str | None) -> dict[str, Any]:
    """The attributes of a `HeldOutResult` that are found in one way for every kind of target."""
    study, columns = trial.study, RankedColumns(trial)
    features = None
    importances = [output.importances for output in trial.outputs if output.importances is not None]
    if len(importances) == len(trial.outputs):
        n_leading = [output.n_leading for output in trial.outputs]
        features = feature_table(importances, n_leading, study.judge.describe(columns), columns.names)
    return {
        "beats_chance": beats_chance,
        "features": features,
        **_axes(trial, columns, beats_chance),
        "labels": study.target.values,
        "groups": trial.related.groups,
        "folds": trial.folds,
        "sample_names": getattr(study.X, "index", None),
        "column_names": getattr(study.X, "columns", None),
        "strata": trial.strata,
        "twins": twins,
        "_trial": trial.without_table(),
    }


def _axes(trial: Trial, columns: RankedColumns, beats_chance: bool) -> dict[str, Any]:
    import pandas as pd

    study, tested = trial.study, trial.tested
    folds = [output.coordinates for output in trial.outputs if output.coordinates is not None]
    if len(folds) < len(trial.outputs):
        return dict.fromkeys(["scores", "axis_importances", "axes", "correlations"])
    folds = aligned(folds, study.codes[study.landmarks], by_rows=beats_chance)
    scores = by_row([fold.test for fold in folds], [output.rows for output in trial.outputs], trial.n_rows)
    order = np.arange(scores.shape[1])
    shares = np.full(len(order), 1 / len(order))
    if beats_chance:  # the best of several axes of noise would look better than it is
        shares = axis_shares(scores[tested], study.codes[tested], trial.related.groups[tested])
        if len(trial.splits[0][0]):  # a model that came fitted keeps the order of its axes
            order = np.argsort(-shares, kind="stable")
    scores, shares, names = scores[:, order], shares[order], [f"Axis {k + 1}" for k in range(len(order))]
    correlations = pd.DataFrame(columns.correlations(scores), columns.names, names)
    return {
        "scores": scores,
        "axis_importances": shares,
        "axes": pd.DataFrame({"importance": shares, "stability": stabilities(folds)[order]}, names),
        "correlations": correlations[columns.totals > 0],
    }
