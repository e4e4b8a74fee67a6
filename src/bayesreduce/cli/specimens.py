"""``predict --by``: one answer for each specimen, from those of its rows."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from bayesreduce.cli.output import Columns
from bayesreduce.core.types import Array
from bayesreduce.core.words import rows_named
from bayesreduce.io.tables.blocks import Block
from bayesreduce.io.tables.table import TableFile


class Specimens:
    """Gathers the rows' answers, block by block, under the specimen that a column names."""

    def __init__(self, file: TableFile, column: str) -> None:
        self._file, self.position = file, file.position(column)
        self._names: list[Array] = []
        self._answers: list[Columns] = []
        self._kept: list[Columns] = []

    def add(self, block: Block, answers: Columns, kept: Columns) -> None:
        names = self._file.text(block, self.position, unify=True)
        if (is_missing := pd.isna(names)).any():
            column, where = self._file.names[self.position], rows_named(block.rows[is_missing])
            raise ValueError(f"The column '{column}' of --by is empty in {where}.")
        self._names.append(names)
        self._answers.append(answers)
        self._kept.append([(name, cells.to_numpy(zero_copy_only=False)) for name, cells in kept])

    def merged(self, model: Any, decide: Any) -> Columns:
        """Means of the posteriors or numbers. A specimen is novel if any of its rows is.

        ``decide`` gives the classes for mean posteriors. If it is None, the rows vote.
        """
        specimens, names = pd.factorize(np.concatenate(self._names))
        merged = {}
        for name, values in _joined(self._answers):
            rows = pd.Series(values).groupby(specimens)
            if name == "novel":
                merged[name] = rows.any().to_numpy()
            elif name != "predicted" or is_regressor(model):
                merged[name] = rows.mean().to_numpy()
            elif decide is None:
                merged[name] = rows.agg(lambda votes: votes.mode().iloc[0]).to_numpy()
        if "predicted" not in merged:
            posteriors = np.column_stack([values for name, values in merged.items() if name != "novel"])
            merged = {"predicted": decide(posteriors), **merged}
        kept = [(name, _shared_cells(values, specimens)) for name, values in _joined(self._kept)]
        return [(self._file.names[self.position], names), *merged.items(), *kept]


def _joined(blocks: list[Columns]) -> Columns:
    return [
        (parts[0][0], np.concatenate([values for _, values in parts])) for parts in zip(*blocks, strict=True)
    ]


def _shared_cells(values: Any, specimens: Array) -> Array:
    """Each specimen's value of a column, or None if its rows differ in it."""
    rows = pd.Series(values, dtype=object).groupby(specimens)
    return np.where(rows.nunique(dropna=False) == 1, rows.first(), np.array(None))
