"""A paired design: each subject is its own control."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from bayesreduce.core.types import Array
from bayesreduce.core.words import locate, quoted, rows_named
from bayesreduce.prepare.reading import check_finite, learn_types, read_cells


class Pairing(BaseEstimator):
    """Takes each subject's own mean from every numeric column of a DataFrame, and drops the subjects' names.

    A value is missing if no other row of its subject has one.

    >>> table = pd.DataFrame({"who": list("aabb"), "level": [1.0, 3.0, 10.0, 16.0]})
    >>> Pairing("who").fit(table, [0, 1, 0, 1]).transform(table)["level"].tolist()
    [-1.0, 1.0, -3.0, 3.0]
    """

    def __init__(self, column: str) -> None:
        self.column = column

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        """Find the numeric columns. Nothing is learnt from their values."""
        (self.position_,) = locate([self.column], list(X.columns))
        if pd.Series(np.asarray(y)).groupby(self.subjects(X)).nunique().max() < 2:
            raise ValueError(
                f"The target is constant within each '{self.column}', so centring would remove what sets "
                "the subjects apart. For replicates, give --groups in place of --paired."
            )
        self.types_, _ = learn_types(X, np.ones(len(X)))
        self.centred_ = ~self.types_.is_date & np.array([dtype.kind != "b" for dtype in X.dtypes])
        self.centred_[[self.position_, *self.types_.categories]] = False
        return self

    def subjects(self, X: pd.DataFrame) -> Array:
        """The number of each row's subject. A row that has none, or is its subject's only one, is refused."""
        codes, names = pd.factorize(X.iloc[:, self.position_])
        if (codes < 0).any():
            raise ValueError(
                f"The paired column '{self.column}' is empty in {rows_named(X.index[codes < 0])}."
            )
        if (is_lone := np.bincount(codes) < 2).any():
            raise ValueError(
                f"A paired design compares each subject's rows, but {quoted(names[is_lone])} of "
                f"'{self.column}' has only one ({rows_named(X.index[is_lone[codes]])}). Leave such rows out."
            )
        return codes

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """The table, in the training table's columns, centred."""
        subjects, cells = self.subjects(X), read_cells(X, self.types_, self.centred_)
        check_finite(cells, self.types_, X)
        values = pd.DataFrame(cells[:, self.centred_], X.index, X.columns[self.centred_], np.float64)
        values = values - values.groupby(subjects).transform("first")  # equal values then give exact zeros
        by_subject = values.groupby(subjects)
        values = (values - by_subject.transform("mean")).where(by_subject.transform("count") > 1)
        return pd.concat([values, X.loc[:, ~self.centred_]], axis=1)[X.columns.delete(self.position_)]
