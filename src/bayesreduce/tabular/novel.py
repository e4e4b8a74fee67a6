"""How many new rows are novel, and which columns make them so."""

from typing import Any

import numpy as np
import pandas as pd

from bayesreduce.core.types import Array
from bayesreduce.core.words import counted, quoted
from bayesreduce.evaluation.shift import column_moves
from bayesreduce.tabular.model import TableModel
from bayesreduce.tabular.readers import encoder_of

MANY = 0.1  # of the rows: ten times the share of ordinary rows that are called novel
_MOST_ROWS, _MOST_COLUMNS = 1000, 5


class NovelRows:
    """Flags the rows of each block, and keeps the first novel ones to tell what sets them apart."""

    def __init__(self, reader: Any) -> None:
        self._reader = reader
        self._n_rows = self._n_novel = 0
        self._kept: list[Any] = []

    def flag(self, X: Any) -> Array:
        """``is_novel`` of one more block."""
        is_novel = np.asarray(self._reader.is_novel(X))
        if self._n_novel < _MOST_ROWS and is_novel.any():
            X = self._reader.corrected(X) if isinstance(self._reader, TableModel) else X
            self._kept.append(X.take(np.flatnonzero(is_novel)[:_MOST_ROWS], axis=0))
        self._n_rows += len(is_novel)
        self._n_novel += int(is_novel.sum())
        return is_novel

    def notes(self) -> list[str]:
        """The count, and a warning if it is far above the usual."""
        if not self._n_novel:
            return []
        verb = "is" if self._n_novel == 1 else "are"
        count = f"{self._n_novel:,} of {counted(self._n_rows, 'row')} {verb} novel"
        if self._n_novel < MANY * self._n_rows:
            return [f"{count}; about 1% of ordinary rows are."]
        notes = [
            f"Warning: {count}, unlike those in training, where about 1% would be usual. "
            "Do not trust the predictions for novel rows."
        ]
        if moved := self._moved_columns():
            notes.append(f"The columns that moved most: {'; '.join(moved)}. Check units and batches.")
        return notes

    def _moved_columns(self) -> list[str]:
        """Those in which the novel rows have moved at least a third as far as in any other."""
        if (encoder := encoder_of(self._reader)) is None:
            return []
        table = (pd.concat if isinstance(self._kept[0], pd.DataFrame) else np.concatenate)(self._kept)
        if (measured := column_moves(encoder, table)) is None:
            return []
        types, moves = encoder.types_, measured[1].head(_MOST_COLUMNS)
        found = []
        for j, *medians, move in moves.itertuples():
            if move > 0 and move >= moves["move"].max() / 3:
                now, then = (_shown(value, types.is_date[j]) for value in medians)
                found.append(f"{quoted(types.named([j]))} (median {now}, and {then} in training)")
        return found


def _shown(value: float, is_date: bool) -> str:
    return str(np.datetime64(round(value), "D")) if is_date else f"{value:.4g}"
