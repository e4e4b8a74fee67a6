"""A file too large to hold: its numbers go, block by block, to a temporary file that is mapped to memory."""

import errno
import tempfile
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa

from bayesreduce.core.counters import may_count
from bayesreduce.core.types import Array
from bayesreduce.io import limits
from bayesreduce.io.tables.blocks import BLOCK_CELLS, Block, join
from bayesreduce.io.tables.table import TableFile
from bayesreduce.prepare.numbers import ParsedColumn, StrayWord
from bayesreduce.prepare.reading import refuse_infinite
from bayesreduce.tabular.features import IDENTIFIER, reason_to_leave_out

HELD_CELLS = 10_000_000  # a larger table is spooled


def read_or_spool(
    file: TableFile, candidates: list[int], others: set[int]
) -> tuple[Block, list[int], Array | None]:
    """All rows, the positions of the ``candidates`` that were spooled, and their numbers.

    In a spooled table, the block holds only the remaining candidates and the ``others``.
    """
    blocks, held = file.blocks(), []
    for block in blocks:
        held.append(block)
        if sum(map(len, held)) * len(file.names) > HELD_CELLS:
            break
    else:
        return join(held), [], None
    spooled, ends, dtype = _measurements(file, join(held), candidates)
    kept, parts, n_rows = others.union(candidates).difference(spooled), [], 0
    # The file has no name, so nothing is left behind however the process ends.
    with tempfile.TemporaryFile() as spool:
        for block in chain(_drained(held), blocks):
            limits.check_shape(n_rows := n_rows + len(block), len(kept))
            try:
                spool.write(_numbers(file, block, spooled, ends, dtype).tobytes())
                spool.flush()
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
                raise ValueError(
                    f"The table's numbers do not fit in {tempfile.gettempdir()}. Set TMPDIR to a larger disk."
                ) from error
            nothing = pa.nulls(len(block))
            columns = (cells if j in kept else nothing for j, cells in enumerate(block.cells.itercolumns()))
            parts.append(Block.of(columns, block.rows))
        numbers = np.memmap(spool, dtype, "r+", shape=(n_rows, len(spooled))) if spooled else None
    pa.default_memory_pool().release_unused()
    return join(parts), spooled, numbers


def _drained(blocks: list[Block]) -> Iterator[Block]:
    while blocks:
        yield blocks.pop(0)


def _measurements(file: TableFile, first: Block, candidates: list[int]) -> tuple[list[int], Array, type]:
    """The columns whose first rows are plain numbers, their ranges there, and a type that holds them."""
    spooled, ends, plain = [], [], file.plain(first, candidates)
    for position in candidates:
        try:
            column = (
                ParsedColumn.of(plain.pop(position)) if position in plain else file.column(first, position)
            )
        except StrayWord:
            continue
        if not isinstance(column, ParsedColumn) or column.sides.any() or may_count(column.values):
            continue
        if reason_to_leave_out(file.names[position], column.values) != IDENTIFIER:
            spooled.append(position)
            ends.append([np.fmin.reduce(column.values), np.fmax.reduce(column.values)])
    low, high = np.array(ends, float).reshape(-1, 2).T
    size = np.maximum(np.abs(low), np.abs(high))
    # Single precision has seven digits, of which an offset such as a time stamp's may use up three.
    needs_double = (
        ((size > 1e3 * (high - low)) & (high > low)) | (size > 1e20) | ((size < 1e-20) & (size > 0))
    )
    return spooled, np.c_[low, high], np.float64 if needs_double.any() else np.float32


def _numbers(file: TableFile, block: Block, positions: list[int], ends: Array, dtype: type) -> Array:
    plain = file.plain(block, positions)
    numbers: Array = np.empty((len(positions), len(block)), dtype)
    for index, position in enumerate(positions):
        with np.errstate(over="ignore"):
            numbers[index] = (
                plain[position]
                if position in plain
                else file.parsed(block, position, True).at_ends(*ends[index])
            )
    for index in np.flatnonzero(np.isinf(numbers).any(axis=1)).tolist():
        refuse_infinite(file.names[positions[index]], numbers[index], block.rows)
    return numbers.T


def compacted(numbers: Array, is_kept: Array) -> Array:
    """The rows that are kept, moved to the front in place."""
    done, step = 0, max(1, BLOCK_CELLS // numbers.shape[1])
    for start in range(0, len(numbers), step):
        rows = numbers[start : start + step][is_kept[start : start + step]]
        numbers[done : done + len(rows)] = rows
        done += len(rows)
    return numbers[:done]
