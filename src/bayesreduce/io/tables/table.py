"""From raw cells to typed columns."""

import lzma
import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesreduce.core.types import Array
from bayesreduce.core.words import case_has_meaning, key, listed, locate, quoted, spelling_groups, tidy
from bayesreduce.io import limits
from bayesreduce.io.tables.blocks import Block, ReadOptions
from bayesreduce.io.tables.formats import open_source
from bayesreduce.io.tables.sheet import gathered
from bayesreduce.prepare import numbers
from bayesreduce.prepare.numbers import ParsedColumn, StrayWord, is_number, number

_CELLS_AT_ONCE = 100_000


class TableFile:
    """A table in a file, read whole or block by block. ``notes`` says what was made of its oddities.

    ``names`` are those of columns that it should have: they help to find the header, or samples in columns.
    ``whole`` says that all rows will be held.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        options: ReadOptions | None = None,
        names: Sequence[str] = (),
        whole: bool = True,
    ) -> None:
        self.path, self.options = Path(path).expanduser(), options or ReadOptions()
        with self._blamed():
            limits.check_size(self.path.stat().st_size * whole, limits.MAX_FILE_BYTES, "The file")
            self.source = open_source(self.path, self.options, names)
        self.names = self.source.names
        self.units: dict[str, str] = {}  # what was stripped from cells such as "5.1 cm", by column
        self._codes = [number(mark) for mark in self.options.missing if is_number(mark)]  # such as -999
        self._missing_words_seen: dict[str, dict[str, None]] = defaultdict(dict)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            problem = f"The file is not {getattr(error, 'encoding', 'in one encoding')} throughout."
            raise ValueError(f"{self.path}: {problem} Save it as UTF-8, or give its --encoding.") from error
        except (ValueError, EOFError, zlib.error, lzma.LZMAError, pa.ArrowException) as error:
            raise ValueError(f"{self.path}: {error}") from error

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(self.source.notes)) + [
            f"'{word}' in {quoted(columns)} counts as missing. If it is a value, give --not-missing {word}."
            for word, columns in self._missing_words_seen.items()
        ]

    def position(self, column: str | int) -> int:
        """Where a column is, given its name or its place: 1 is the first, and -1 or ``last`` the last."""
        text, count = str(column).strip(), len(self.names)
        if key(text) not in map(key, self.names) and (place := as_place(text)) is not None:
            if not 0 < abs(place) <= count:
                raise ValueError(f"There is no column {place}: positions run from 1 to {count}.")
            return place - 1 if place > 0 else count + place
        return locate([text], self.names)[0]

    def positions(self, columns: str | int | Iterable[str | int]) -> list[int]:
        """Where the columns are, in the order given."""
        return list(dict.fromkeys(map(self.position, listed(columns, self.names))))

    def blocks(self) -> Iterator[Block]:
        """The rows of data, of which there is at least one."""
        with self._blamed():
            blocks = filter(len, self.source.blocks)
            yield next(blocks, None) or gathered(())
            yield from blocks

    def whole(self) -> Block:
        """All rows of data."""
        with self._blamed():
            return gathered(self.source.blocks)

    def plain(self, block: Block, positions: Iterable[int]) -> dict[int, Array]:
        """The columns that hold only plain numbers and missing values, converted many at a time."""
        source, columns = self.source, block.cells.columns
        others = source.text_columns | source.strings | source.categorical
        candidates = [j for j in positions if j not in others and pa.types.is_string(columns[j].type)]
        step = max(1, _CELLS_AT_ONCE // len(block))
        groups = [candidates[start : start + step] for start in range(0, len(candidates), step)]

        def converted(group: list[int]) -> Iterable[tuple[int, Array]]:
            cells = pa.chunked_array([chunk for j in group for chunk in columns[j].chunks], pa.string())
            values = numbers.plain_numbers(cells, source.decimal or source.presumed)
            rows = () if values is None else self._without_codes(values).reshape(len(group), -1)
            return zip(group, rows, strict=False)

        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return {position: values for found in pool.map(converted, groups) for position, values in found}

    def _without_codes(self, values: Array) -> Array:
        return np.where(np.isin(values, np.array(self._codes)), np.nan, values) if self._codes else values

    def parsed(self, block: Block, position: int, numeric: bool = False) -> ParsedColumn:
        """A column read as numbers. Raises `StrayWord` for a few words, or for any if it is ``numeric``."""
        cells, name, source = block.cells[position], self.names[position], self.source
        if is_numeric_type(cells.type):
            column = ParsedColumn.of(np.asarray(cells.cast(pa.float64(), safe=False)))
        else:
            cells = cells if pa.types.is_string(cells.type) else self.coded(block, position).cast(pa.string())
            if words := [*self.options.missing, *source.declared_missing.get(position, ())]:
                cells = pc.utf8_trim_whitespace(cells)
                cells = pc.if_else(pc.is_in(cells, pa.array(words)), "", cells)
            numeric = numeric or position in source.numeric
            column = numbers.parse_column(cells, source.decimal or source.presumed, numeric)
            if column.kind == "numbers" and not source.decimal and self._settles_mark(block, cells, name):
                return self.parsed(block, position, numeric)
        if column.kind == "strays":
            word = tidy(cells[int(column.is_word.argmax())].as_py())
            raise StrayWord(name, [word], block.rows[column.is_word].tolist())
        if column.unit:
            self.units[name] = column.unit
            source.notes.append(f"Read '{name}' as numbers, in {column.unit}.")
        return column._replace(values=self._without_codes(column.values))

    def _settles_mark(self, block: Block, cells: pa.ChunkedArray, name: str) -> bool:
        """If the cells have the mark that was not presumed, look in all columns for what it means."""
        other = ".,".replace(self.source.presumed, "")
        # A comma groups the thousands of $40,007. Among semicolons, euros may well have three decimals.
        price = rf"[$£¥{'€' * (other == ',')}] ?\d+,\d{{3}}"
        if (row := pc.index(pc.match_substring_regex(cells, rf"\d[{other}]\d|{price}"), True).as_py()) < 0:
            return False
        columns = [column for column in block.cells.itercolumns() if pa.types.is_string(column.type)]
        marked = (pc.unique(c.filter(pc.match_substring_regex(c, r"\d[.,]\d"))).to_pylist() for c in columns)
        self.source.decimal = next(filter(None, map(numbers.decimal_mark, marked)), None)
        has_prices = (pc.any(pc.match_substring_regex(column, price)).as_py() for column in columns)
        if self.source.decimal is None and any(has_prices):
            self.source.decimal = "."
        if self.source.decimal is None:
            raise ValueError(
                f"Row {block.rows[row]} of column '{name}' has '{cells[row]}', "
                "whose mark may part decimals or thousands. Give --decimal ',' or --decimal '.'."
            )
        return True

    def coded(
        self, block: Block, position: int, unify: bool = False, keep: Collection[str] = ()
    ) -> pa.DictionaryArray:
        """A column as tidied text, with null for the missing-value words that are not in ``keep``.

        ``unify`` gives each value one spelling.
        """
        cells = block.cells[position]
        cells = cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells
        spelled = cells.dictionary_encode(null_encoding="encode").combine_chunks()
        codes, levels = spelled.indices.to_numpy(), spelled.dictionary
        if pa.types.is_string(levels.type) or is_numeric_type(levels.type):
            levels = levels.cast(pa.string()).fill_null("")
        else:
            levels = pa.array(["" if level is None else str(level) for level in levels.to_pylist()])
        if (is_untidy := pc.match_substring_regex(levels, "[^ -~]|^ | $|  ")).true_count:
            tidied = pa.array(map(tidy, levels.filter(is_untidy).to_pylist()), pa.string())
            levels = pc.replace_with_mask(levels, is_untidy, tidied)
        usual_words = self.source.declared_missing.get(position, self.source.missing_words)
        usual_words = usual_words.difference(self.options.not_missing, keep)
        is_missing = pc.is_in(levels, pa.array([*usual_words, *self.options.missing], pa.string()))
        for word in set(levels.filter(is_missing).to_pylist()) - {"", "?", *self.options.missing}:
            self._missing_words_seen[word][self.names[position]] = None
        levels = pc.if_else(is_missing, None, levels)
        may_slip = self.source.is_hand_typed or position not in self.source.categorical
        if unify and may_slip and len(levels) <= max(100, len(codes) / 2):
            levels = pa.array(self._unified(levels.to_pylist(), codes, self.names[position]), pa.string())
        return pa.DictionaryArray.from_arrays(codes, levels, safe=False)

    def text(self, block: Block, position: int, unify: bool = False, keep: Collection[str] = ()) -> Array:
        """`coded`, as an object array of text and None."""
        return as_objects(self.coded(block, position, unify, keep))

    def _unified(self, values: list[str | None], codes: Array, column: str) -> list[str | None]:
        counts: Counter[str] = Counter()
        for value, frequency in zip(values, np.bincount(codes), strict=True):
            if value is not None:
                counts[value] += frequency
        groups, notes = spelling_groups(counts), self.source.notes
        if distinct := [group for group in groups if case_has_meaning(group, counts)]:
            notes.append(f"In '{column}', {quoted(distinct[0])} differ only in case and were kept apart.")
            return values
        notes += [f"In '{column}', read {quoted(group[1:])} as '{group[0]}'." for group in groups[:5]]
        usual: dict[str | None, str] = {other: group[0] for group in groups for other in group[1:]}
        return [usual.get(value, value) for value in values]

    def column(self, block: Block, position: int) -> ParsedColumn | pa.DictionaryArray:
        """A column as numbers, or `coded` if it holds categories. Raises `StrayWord` if it is neither."""
        if position in self.source.strings | self.source.categorical:
            coded = self.coded(block, position, unify=True)
            # Text is the only way to store <LOD among numbers.
            has_bounds = pc.match_substring_regex(coded.dictionary, "^[<>]").true_count
            if has_bounds and position not in self.source.categorical:
                column = numbers.parse_column(coded.cast(pa.string()))
                return column if column.kind == "numbers" else coded
            return coded
        column = self.parsed(block, position)
        if column.kind == "numbers" and not np.isnan(column.values).all():
            return column
        coded = self.coded(block, position, unify=True)  # among no numbers, "-" and "Na" are words
        return column if coded.dictionary.null_count == len(coded.dictionary) else coded


def as_place(column: str) -> int | None:
    """The place that stands for a column: 1 is the first, and -1 the last."""
    text = {"first": "1", "0": "1", "last": "-1"}.get(key(column), column.strip())
    return int(text) if text.removeprefix("-").isdecimal() else None


def as_objects(coded: pa.DictionaryArray) -> Array:
    """Coded text as an object array, in which equal values share one string."""
    return coded.dictionary.to_numpy(zero_copy_only=False)[coded.indices.to_numpy()]


def as_truths(coded: pa.DictionaryArray) -> Array | None:
    """The column as 1, 0 and NaN, if it holds nothing but true, false and missing values."""
    truths = {"true": 1.0, "false": 0.0, None: np.nan}
    words = [word and key(word) for word in coded.dictionary[:8].to_pylist()]
    if len(words) == 8 or not truths.keys() >= set(words):
        return None
    return np.array([truths[word] for word in words])[coded.indices.to_numpy()]


def is_numeric_type(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind)


def is_whole(values: Array) -> bool:
    """Whether all the floats are integers that a float holds exactly."""
    return bool(values[0].is_integer() and (values == np.rint(values)).all() and np.abs(values).max() < 2**53)
