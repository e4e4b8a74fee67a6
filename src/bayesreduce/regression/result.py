"""The one result type of all methods."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesreduce.core.types import Array
from bayesreduce.regression.variables import Variables, first_few


class Flags:
    """What follows from one flag a row."""

    is_outlier: Array
    table: Variables

    @property
    def outliers(self) -> Array:
        """The positions of the flagged rows, counted from 0."""
        return np.flatnonzero(self.is_outlier)

    @property
    def outlier_labels(self) -> list[Any]:
        """The flagged rows as the DataFrame's index names them; their positions for arrays."""
        return list(self.table.labels[self.is_outlier].tolist())

    def _headline(self, title: str) -> str:
        rows = f": {first_few(self.outlier_labels, 30)}" if self.is_outlier.any() else ""
        return f"{title}: {len(self.outliers)} of {len(self.is_outlier)} rows flagged{rows}"


@dataclass(frozen=True, eq=False, repr=False)
class OutlierResult(Flags):
    """The outliers and the fit that one method found.

    A clean sample has no ``outliers``. A method that fails raises an error instead of returning a result.

    Parameters
    ----------
    method : str
        The name of the method.
    is_outlier : ndarray of bool, shape (n,)
        ``scores > cutoff``. ``outliers`` gives the positions and ``outlier_labels`` the index labels.
    scores : ndarray of shape (n,)
        Larger is more suspicious. ``rule`` says in words what they measure.
    cutoff : float
        The score above which a row is flagged.
    rule : str
        What the scores measure, in words.
    coef : ndarray of shape (n_features,) or None
        The regression coefficients, or None if no response was given.
    intercept : float or None
        The intercept, or None if no response was given.
    residuals : ndarray of shape (n,) or None
        ``y - X @ coef - intercept``, or None if no response was given.
    objective : float or None
        The value that the method minimised, in the units of the data.
    scale : float or None
        The residual scale behind the scores, where there is one.
    details : dict
        The results that are specific to this method. Each entry is also an attribute.
    table : Variables
        The numbers that were analysed.

    Examples
    --------
    >>> from bayesreduce.regression import lad
    >>> print(lad([1, 2, 3, 4, 5, 6, 7], [3, 5, 7, 30, 11, 13, 15]).summary().splitlines()[0])
    lad: 1 of 7 rows flagged: 3
    """

    method: str
    is_outlier: Array
    scores: Array
    cutoff: float
    rule: str
    coef: Array | None
    intercept: float | None
    residuals: Array | None
    objective: float | None
    scale: float | None
    details: dict[str, Any]
    table: Variables

    def __getattr__(self, name: str) -> Any:
        details = self.__dict__.get("details", {})
        if name not in details:
            raise AttributeError(
                f"This result has no {name!r}; its details are {', '.join(details) or 'empty'}."
            )
        return details[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.details]

    @property
    def feature_names(self) -> list[str]:
        """The name of each entry of ``coef``."""
        return self.table.names

    def to_frame(self) -> Any:
        """Tabulate the result row by row.

        Returns
        -------
        DataFrame
            The residual, score and flag of every row, under the data's row labels.
        """
        import pandas as pd

        fit = {} if self.residuals is None else {"residual": self.residuals}
        return pd.DataFrame({**fit, "score": self.scores, "outlier": self.is_outlier}, self.table.labels)

    def summary(self) -> str:
        """Summarise the result as text.

        Returns
        -------
        str
            The flagged rows, the rule that flagged them, and the fit.
        """
        lines = [self._headline(self.method), f"Rule: {self.rule} > {self.cutoff:.4g}"]
        if self.coef is not None:
            terms = [("Intercept", self.intercept)] if self.table.intercept else []
            terms += zip(self.feature_names, self.coef, strict=True)
            width = max(len(name) for name, _ in terms)
            lines += ["Coefficients:", *(f"  {name:<{width}}  {value: .6g}" for name, value in terms)]
        if self.objective is not None:
            lines.append(f"Objective: {self.objective:.6g}")
        if self.scale is not None:
            lines.append(f"Scale: {self.scale:.6g}" + " (an exact fit)" * (self.scale == 0))
        return "\n".join(lines)

    __repr__ = summary
