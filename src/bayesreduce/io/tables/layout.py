"""Where the table starts among a sheet's first rows: titles, the header, a row of units and the data."""

import re
from collections.abc import Sequence
from statistics import mode

import numpy as np
import pandas as pd

from bayesreduce.core.types import Array
from bayesreduce.core.words import key
from bayesreduce.io.tables.blocks import Block
from bayesreduce.prepare.numbers import number, read_cell

_HEAD_ROWS = 200
_EDGE = 30  # of a wide table, only so many columns at each edge are examined
_AXIS = re.compile(r"(?i)wave ?(length|number)|frequenc|shift|lambda|energy|\b(nm|cm-1|1/cm|ppm|m/z|hz|ev)\b")
_TYPES = {"", "numeric", "number", "continuous", "real", "float", "double", "integer", "int"}
_NAMES_ROWS = re.compile(
    r"(?i)id\b|name|sample|\bn[or]?\b|num|index|row|code|patient|subject|case|date|time|^\W*$"
)


class Head:
    """The first rows that hold something, with each column's kind judged from the lower half of them."""

    def __init__(self, block: Block) -> None:
        block = block[:_HEAD_ROWS]
        usual = max(len(block.row(len(block) * quarters // 4)) for quarters in (2, 3))
        columns = np.arange(min(block.cells.num_columns, usual + _EDGE))
        self.columns, self.places = columns[(columns < _EDGE) | (columns >= usual - _EDGE)], block.rows
        raw = np.array([block.cells[j].to_pylist() for j in self.columns.tolist()], object).T
        self.cells = np.frompyfunc(lambda cell: (cell or "").strip(), 1, 1)(raw)
        self.lengths = np.max(pd.notna(raw) * (self.columns + 1), axis=1)
        self.extents = np.max((self.cells != "") * (self.columns + 1), axis=1)
        self.fills = np.sum(self.cells != "", axis=1)
        values = np.array([list(map(number, row)) for row in self.cells.tolist()], object)
        self.values, is_word = values.astype(float).clip(-1e300, 1e300), np.equal(values, np.array(None))
        is_word[is_word] = [not read_cell(cell).side for cell in self.cells[is_word]]
        is_number = ~np.isnan(self.values)

        lower = np.flatnonzero(self.extents > 1)  # footnotes must not outvote a short table
        lower = lower if len(lower) > max(1, len(block) / 3) else np.arange(len(block))
        lower = lower[len(lower) // 2 :]
        self.length, self.typical_fill = mode(self.lengths[lower].tolist()), np.median(self.fills[lower])
        are_numbers = is_number[lower].sum(axis=0) > is_word[lower].sum(axis=0)
        self.numeric = (self.columns < self.length) & are_numbers
        self.textual = (self.columns < self.length) & ~are_numbers
        self.labels = self.cells[:, self.textual]
        # What each row has in the numeric columns.
        self.n_numbers, self.n_words = is_number[:, self.numeric].sum(1), is_word[:, self.numeric].sum(1)
        # Too full for a title, or for a name with its value.
        self.is_wide = self.fills >= min(self.typical_fill, max(3, self.typical_fill / 2))

    def header_and_start(
        self, header: bool | None, expects_header: bool, names: Sequence[str]
    ) -> tuple[int | None, int]:
        """Which row is the header, if any, and which is the first of the data.

        ``header`` settles whether there is one, and ``expects_header`` says if the format usually has one.
        """
        is_data = self.is_wide & (self.n_numbers > self.n_words)
        start = int(np.argmax(is_data if is_data.any() else self.is_wide))
        if header is False:
            return None, start
        above = self._rows_with(names) or self._headers_above(start)
        is_unlike = self._is_unlike_the_rest(start, expects_header)
        if above or (expects_header and not is_unlike and self._is_one_named_column()):
            found = (above or [0])[0]
        elif header or is_unlike:
            found = start
        else:
            return None, start
        start = found + 1 + self._is_units(found + 1)
        while start + 1 < len(self.cells) and self._is_another_axis(start, found, header):
            start += 1
        return found, start

    def has_row_names(self, header: int, start: int, may_trail: bool, is_settled: bool | None) -> bool:
        """Whether the header starts one column in, as R writes it."""
        data = start + np.flatnonzero(self.lengths[start:] == self.length)
        if self.lengths[header] + 1 != self.length or not len(data):
            return False
        name, firsts = self.cells[header, 0], self.cells[data, 0].tolist()
        are_distinct = len(set(firsts) - {""}) == len(firsts)
        n_full = np.sum(self.extents[data] == self.length)
        if 2 * n_full > len(data) or (are_distinct and (n_full or not may_trail)):
            return True
        are_names = self.textual[0] or firsts == [str(row + 1) for row in range(len(firsts))]
        if are_distinct and are_names and not (is_settled or _NAMES_ROWS.search(name)):
            raise ValueError(
                f"The header in row {self.places[header]} is one cell shorter than the rows, which end in an "
                f"empty cell. If '{name}' names the first column, give --header. If that column holds "
                "R's row names, put a name for it at the start of the header."
            )
        return False

    def may_group_with_points(self, start: int) -> bool:
        """Whether a column looks like 950, 1.200, 12.500: no program that writes 1.200 for 1.2 writes 950."""
        columns = ("\n".join(cells) for cells in self.cells[start:, self.numeric].T)
        return any(
            re.search(r"(?m)^\d+$", c) and re.search(r"(?m)^-?[1-9]\d?\d?\.\d\d0$", c) for c in columns
        )

    def _rows_with(self, names: Sequence[str]) -> list[int]:
        """The rows that hold all of the names, or as many as show at the edges of a wide table."""
        keys = set(map(key, names))
        enough = min(len(keys), _EDGE) if self.length > 2 * _EDGE else len(keys)
        rows = self.cells[:50] if len(names) > 1 else ()
        return [index for index, row in enumerate(rows) if len(keys.intersection(map(key, row))) >= enough]

    def _headers_above(self, start: int) -> list[int]:
        """The rows of words above the data, from the one most like a header."""

        def likeness(index: int) -> tuple[int, ...]:
            return (
                self.extents[index] <= self.length,  # a title may hold any number of commas
                not _mostly_bracketed(self.cells[index]),
                not self._has_recurring_label(index),
                len(set(self.cells[index, np.isnan(self.values[index])]) - {""}),  # groups and units repeat
                self.places[index] - index,  # the empty rows above it, which part it from a title
            )

        is_full = self.fills >= min(self.typical_fill, max(2, 0.6 * self.typical_fill))
        return sorted(np.flatnonzero((is_full * self.n_words)[:start]).tolist(), key=likeness, reverse=True)

    def _is_one_named_column(self) -> bool:
        """Whether a lone name stands right above row names and their values, as R writes one column."""
        firsts = self.cells[1:, 0]
        are_names = len(set(firsts)) == len(firsts) and (self.textual[0] or all(map(str.isdecimal, firsts)))
        return self.lengths[0] + 1 == self.length == 2 and self.places[1] == self.places[0] + 1 and are_names

    def _has_recurring_label(self, index: int) -> bool:
        return (self.labels[index + 1 :] == self.labels[index])[:, self.labels[index] != ""].any().item()

    def _is_units(self, index: int) -> bool:
        """Whether the row under the header holds units or types, such as ``mg/l``, where numbers belong."""
        if index + 1 >= len(self.cells) or self.n_numbers[index] or self._has_recurring_label(index):
            return False
        marks, has_words = self.cells[index, self.numeric], bool(self.n_words[index])
        if has_words and (self.cells[index, 0].startswith("#") or _TYPES.issuperset(map(key, marks))):
            return True
        if not any(self.labels[index]):
            return has_words or (set(marks) - {""} == {"-"} and any(self.textual))
        return has_words and (len(set(marks) - {""}) > 1 or _mostly_bracketed(marks))

    def _is_another_axis(self, index: int, header: int, is_settled: bool | None) -> bool:
        """Whether the row gives the columns' places once more, as wavelengths do under wavenumbers."""
        is_named, is_next_named = (_AXIS.search(" ".join(row)) for row in self.labels[index : index + 2])
        if is_named and not is_next_named:
            return self._is_a_scale(index)
        if not is_settled and self.n_numbers[header] > 2 and self._is_a_scale(index):
            place = self.places[index]
            raise ValueError(
                f"Row {place} looks like a second header, since its numbers run one way, far from the data. "
                f"Give --skip-rows {place} if it is one, or --header if it is data."
            )
        return False

    def _is_unlike_the_rest(self, index: int, expects_header: bool) -> bool:
        """Whether the first wide row is a header although its numeric columns hold numbers (wavelengths)."""
        if index + 1 == len(self.cells):
            return not self.n_numbers[index]
        if self._has_recurring_label(index):
            return False
        if self.n_words[index] or not self.numeric.any():
            return expects_header or self.n_words[index] > self.n_numbers[index]
        below = (cells[cells != ""] for cells in self.labels[index + 1 :].T)
        has_classes = any(0 < 2 * len(set(cells)) <= len(cells) for cells in below)
        return expects_header and (has_classes or self._is_a_scale(index))

    def _is_a_scale(self, index: int) -> bool:
        """Whether the row's numbers count the columns, or run one way outside the range of the data."""
        where = self.numeric & ~np.isnan(self.values[index])
        row = self.values[index, where]
        if set(np.sign(np.diff(row))) not in ({1}, {-1}):
            return False
        if len(row) > 2 and set(row - self.columns[where]) in ({-1}, {0}, {1}):
            return True
        rest = self.values[index + 1 + (len(self.cells) > index + 5) :, where]  # past any second axis
        low, high = np.fmin.reduce(rest, initial=np.nan), np.fmax.reduce(rest, initial=np.nan)
        is_outside = (row < 2 * low - high) | (row > 2 * high - low)
        return 2 * np.sum(is_outside & (np.sum(~np.isnan(rest), axis=0) > 3)) > len(row)


def _mostly_bracketed(row: Array) -> bool:
    return 2 * sum(cell[:1] + cell[-1:] in ("()", "[]") for cell in row) > sum(map(bool, row))
