"""A file's rows, block by block, in the columns that a fitted model expects."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from bayesreduce.core.types import Array
from bayesreduce.core.words import counted, locate, quoted, rows_named
from bayesreduce.io.tables.blocks import Block, ReadOptions
from bayesreduce.io.tables.metadata import open_table
from bayesreduce.io.tables.sheet import positional_names
from bayesreduce.io.tables.table import as_truths
from bayesreduce.prepare.frames import level_codes
from bayesreduce.prepare.numbers import StrayWord
from bayesreduce.prepare.reading import refuse_infinite
from bayesreduce.tabular.readers import column_types, encoder_of, needed_columns, readers


class NewRows:
    """Iterates over ``(block, X)``. Columns are matched by name if the model knows names, else by order."""

    def __init__(
        self,
        model: Any,
        path: str | os.PathLike[str],
        options: ReadOptions,
        drop: Iterable[str] = (),
        metadata: str | os.PathLike[str] | None = None,
        target: str | None = None,
    ) -> None:
        parts = readers(model)
        first = next(filter(encoder_of, parts), parts[0])
        self._types = column_types(first)
        self._has_encoder = encoder_of(first) is not None
        # A ColumnTransformer has its own rules.
        self._takes_anything = any(hasattr(part, "transformers_") for part in parts)
        names = getattr(first, "column_names_", None) or list(getattr(first, "feature_names_in_", ()))
        self._is_needed = np.any([needed_columns(part) for part in parts], axis=0)
        self._features = np.flatnonzero(self._is_needed | (not names)).tolist()
        self._names = [names[feature] for feature in self._features] if names else []
        self.file = open_table(path, options, self._names, metadata)
        self._n_missing: Counter[str] = Counter()
        self._last_gap: tuple[str, Array] | None = None
        self._unseen: dict[str, list[str]] = {}
        if self._names:
            self.positions = locate(self._names, self._available(first, names))
        else:
            left_out = [*drop, *filter(None, [target])]
            self.positions = self._by_order(first.n_features_in_, self.file.positions(left_out))
        pairing = getattr(first, "pairing_", None)
        self.subjects = [self.positions[self._features.index(pairing.position_)]] if pairing else []

    def _available(self, model: Any, features: list[str]) -> list[str]:
        """The file's column names. Without a header, they are those of the training file, less its target."""
        trained = list(getattr(model, "file_columns", None) or ())
        if (
            self.file.source.header_row is not None
            or not trained
            or trained != positional_names(len(trained))
        ):
            return self.file.names
        for names in (trained, [name for name in trained if name != model.target], features):
            if len(names) == len(self.file.names):
                return names
        raise ValueError(
            f"The table has {len(self.file.names)} columns and no header. The model was fitted to "
            f"{len(trained)} columns, and needs them all, or all but the target."
        )

    def _by_order(self, needed: int, dropped: list[int]) -> list[int]:
        source = self.file.source
        found = [position for position in range(len(source.names)) if position not in dropped]
        for unlikely in (source.metadata, source.text_columns):
            found = [position for position in found if len(found) <= needed or position not in unlikely]
        if len(found) != needed:
            raise ValueError(
                f"The model was fitted without column names and needs {needed} columns in their original "
                f"order, but the table offers {len(found)}. Leave out any others with --drop."
            )
        names = quoted(source.names[position] for position in found)
        source.notes.append(f"The model has no column names, so it was given {names}, in that order.")
        return found

    def __iter__(self) -> Iterator[tuple[Block, Any]]:
        # A subject's rows may stand anywhere in the file.
        for block in [self.file.whole()] if self.subjects else self.file.blocks():
            yield block, self.table(block)

    def table(self, block: Block) -> Any:
        """The block's rows as the model takes them."""
        plain = self.file.plain(block, self.positions)
        columns = {
            feature: self._column(block, feature, position, plain.get(position))
            for feature, position in zip(self._features, self.positions, strict=True)
        }
        frame = pd.DataFrame(columns, index=block.rows, copy=False)
        return frame.set_axis(self._names, axis=1) if self._names else frame.to_numpy()

    def _column(self, block: Block, feature: int, position: int, values: Array | None) -> Any:
        name = self.file.names[position]
        if not self._is_needed[feature]:
            return np.full(len(block), np.nan)
        kind = self._types[feature]
        if (levels := kind.levels) is not None:
            categories = pd.Categorical(self.file.text(block, position, keep=levels))
            if not kind.is_feature:  # the step that takes it speaks of its own levels
                return categories
            distinct = pd.Series(pd.Categorical(categories.categories))
            if len(unseen := distinct[level_codes(distinct, levels) < 0]):
                self._unseen.setdefault(name, list(unseen))
            self._n_missing[name] += int(categories.isna().sum()) * (len(levels) > 1)
            return categories
        if kind.is_date or (self._takes_anything and position in self.file.source.text_columns):
            return self.file.text(block, position)
        if values is None:
            try:
                column = self.file.parsed(block, position, numeric=True)
                if self._has_encoder:
                    unit = column.unit if kind.has_unit else ""  # for it to check
                    if unit or column.sides.any():
                        return column._replace(unit=unit).as_text()
                values = column.values
            except StrayWord:
                if (values := as_truths(self.file.coded(block, position))) is None:
                    raise
        if not np.isfinite(values).all():
            refuse_infinite(name, values, block.rows)
            self._last_gap = name, block.rows[np.isnan(values)]
            self._n_missing[name] += int(np.isnan(values).sum())
        return values

    @contextmanager
    def explaining_refusals(self) -> Iterator[None]:
        """Name the cells if the model refuses missing values. A wrapper's tags do not foretell that."""
        try:
            yield
        except ValueError as error:
            if self._last_gap is None or "NaN" not in str(error):
                raise
            name, rows = self._last_gap
            raise ValueError(
                f"Column '{name}' has no value in {rows_named(rows)}, and this model has no rule for missing "
                "values. A model from bayesreduce fit, or a BPF, has one."
            ) from error

    def notes(self) -> list[str]:
        """What was made of the rows read so far."""
        notes = self.file.notes
        if missing := +self._n_missing:
            notes.append(
                f"Filled {counted(missing.total(), 'missing value')} in {quoted(missing)} as in training."
            )
        for name, values in self._unseen.items():
            notes.append(f"In '{name}', the model does not know {quoted(values)}; treated as missing.")
        return notes
