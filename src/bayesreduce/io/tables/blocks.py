"""Raw cells on their way from a file, and what the user and the format have to say about them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, takewhile

import numpy as np
import pyarrow as pa

from bayesreduce.core.types import Array

BLOCK_CELLS = 1_000_000


@dataclass(frozen=True)
class ReadOptions:
    """What a user may say about a file, as `read_table` describes it. What is left as None is detected."""

    sheet: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    transpose: bool | None = None
    skip_rows: int | str | Iterable[int] | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark is '.' or ',', not '{self.decimal}'.")
        if self.delimiter is not None and (len(self.delimiter) != 1 or not self.delimiter.isascii()):
            raise ValueError(f"The delimiter is one ASCII character, not '{self.delimiter}'.")
        for name in ("missing", "not_missing"):
            words = getattr(self, name)
            is_one = isinstance(words, str | int | float)
            object.__setattr__(self, name, tuple(map(str, [words] if is_one else words or ())))
        rows = self.skip_rows if np.iterable(self.skip_rows) else self.skip_rows or ""
        listed = str(rows) if isinstance(rows, str) or not np.iterable(rows) else ",".join(map(str, rows))
        if not re.fullmatch(r"([1-9]\d*(-([1-9]\d*)?)?(, *|$))*", listed):
            raise ValueError(
                f"Give the rows to skip by their numbers from 1, as in 1-3,7,90-; not '{listed}'."
            )
        object.__setattr__(self, "skip_rows", listed)

    def without_skipped(self, block: "Block") -> "Block":
        """The block, less the rows that the user has asked to skip."""
        is_skipped = np.zeros(len(block), bool)
        for first, dash, last in re.findall(r"(\d+)(-?)(\d*)", str(self.skip_rows)):
            end = int(last) if last else np.inf if dash else int(first)
            is_skipped |= (block.rows >= int(first)) & (block.rows <= end)
        return block.without(np.flatnonzero(is_skipped))


@dataclass(frozen=True)
class Block:
    """Some rows of a table, with each row's number in the file. A short row ends in nulls."""

    cells: pa.Table
    rows: Array

    @classmethod
    def of(cls, columns: Iterable[pa.Array | Sequence[str | None]], rows: Iterable[int]) -> "Block":
        arrays = [pa.array(c, pa.string()) if isinstance(c, Sequence) else c for c in columns]
        return cls(pa.table(arrays, names=list(map(str, range(len(arrays))))), np.asarray(rows, np.int64))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: slice | Array) -> "Block":
        cells = self.cells[which] if isinstance(which, slice) else self.cells.take(which)
        return Block(cells, self.rows[which])

    def without(self, positions: Array | list[int]) -> "Block":
        return self[np.delete(np.arange(len(self)), positions)] if len(positions) else self

    def row(self, position: int, most: int | None = None) -> list[str]:
        cells = (column[position].as_py() for column in islice(self.cells.itercolumns(), most))
        return list(takewhile(lambda cell: cell is not None, cells))


def join(blocks: Sequence[Block]) -> Block:
    """The blocks, one under another."""
    cells = pa.concat_tables([block.cells for block in blocks], promote_options="default")
    return Block(cells, np.concatenate([block.rows for block in blocks]))


@dataclass
class Source:
    """An opened table or, if it has no names, a sheet in which to find one. Sets hold columns' positions."""

    names: list[str]
    blocks: Iterator[Block]
    header_row: int | None = 0
    decimal: str | None = "."
    presumed: str = "."  # the decimal mark if nothing in the file shows it; empty if a sheet decides
    expects_header: bool = True
    may_trail: bool = True  # whether an empty last cell may be no more than a trailing separator
    missing_words: frozenset[str] = frozenset({""})  # the words that mark a missing value among text
    declared_missing: dict[int, frozenset[str]] = field(default_factory=dict)  # those of single columns
    text_columns: frozenset[int] = frozenset()  # those that start out as words
    numeric: frozenset[int] = frozenset()  # declared to be numbers
    strings: frozenset[int] = frozenset()  # declared to be text
    categorical: frozenset[int] = frozenset()  # declared to be categories
    is_hand_typed: bool = False  # whether declared categories may hold slips of spelling
    metadata: frozenset[int] = frozenset()  # declared to describe the rows, and not to be learned from
    index: tuple[int, ...] = ()  # stored as a DataFrame's index
    from_sheet: frozenset[int] = frozenset()  # joined from a sample sheet
    sample_column: int | None = None  # the names by which they were joined
    has_samples_in_columns: bool = False  # whether the rows' numbers are those of an export's columns
    notes: list[str] = field(default_factory=list)

    def first_block(self) -> Block:
        """The first rows, which stay among the blocks."""
        first = next(self.blocks)
        self.blocks = chain([first], self.blocks)
        return first

    def skip(self, rows: Iterable[int]) -> None:
        """Leave out the rows with these numbers."""
        numbers = list(rows)
        self.blocks = (block.without(np.flatnonzero(np.isin(block.rows, numbers))) for block in self.blocks)
