"""Sheets that hold several tables, one under another."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow.compute as pc

from bayesreduce.core.types import Array
from bayesreduce.core.words import key, tidy
from bayesreduce.io.tables.blocks import Block, ReadOptions, Source
from bayesreduce.prepare.numbers import is_number, read_cell

_PROBED = 30  # columns, which are enough to tell a title or a header from a row of data


def skip_mwtab_preamble(sheet: Source) -> None:
    """Leave out the description of the study that the Metabolomics Workbench puts above the measurements."""
    first = sheet.first_block()
    if len(first) and (first.cells[0][0].as_py() or "").startswith("#METABOLOMICS WORKBENCH"):
        start = pc.index(pc.match_substring_regex(first.cells[0], r"^\w+_DATA_START\s*$"), True).as_py()
        if start > 0:
            sheet.skip(first.rows[: start + 1])
            sheet.notes.append(f"Skipped rows 1 to {first.rows[start]} (the description of the study).")


def one_table(
    blocks: Iterable[Block], header: list[str], width: int, options: ReadOptions
) -> Iterator[Block]:
    """The rows of a table with this header and width, or a ValueError where another table starts."""
    header = _filled(header)
    for block in blocks:
        if len(block) > 2 and width > 1:
            repeats = _repeated_headers(block, header)
            for position in sorted({*repeats, *_after_breaks(block)}):
                end = _end_of_data(block, position)
                if position in repeats or (end and _is_header(block, position, end - 1, width, options)):
                    raise ValueError(_message(block, position, end, position in repeats, options))
        yield block


def _message(block: Block, position: int, end: int, is_repeat: bool, options: ReadOptions) -> str:
    row, first = block.rows[position], block.rows[end]
    skip = "--skip-rows " + f"{options.skip_rows},".lstrip(",")
    message = f"A second table starts at row {row}. Give {skip}{first}- to read only the first"
    if is_repeat:
        rows = f"{first}-{row}" if first < row else row
        return f"{message} or, since its header is the same, {skip}{rows} to read both as one."
    return f"{message}, or {skip}1-{row - 1} to start at the second."


def _repeated_headers(block: Block, header: list[str]) -> list[int]:
    """Where the header comes again, as in files that were joined. One of numbers or letters may be data."""
    words = (j for j, name in enumerate(header[: block.cells.num_columns]) if name[1:] and _is_word(name))
    if (column := next(words, None)) is None:
        return []
    suspects = np.flatnonzero(pc.equal(block.cells[column], header[column]).fill_null(False))
    return [position for position in suspects[:100].tolist() if _filled(block.row(position)) == header]


def _after_breaks(block: Block) -> list[int]:
    """The rows under an empty row or a title that do not start with numbers, and have a row below."""
    columns, steps = block.cells.columns[:_PROBED], np.diff(block.rows)
    lone = np.arange(len(block) - 2)
    for column in columns[1:]:
        if len(lone):
            cells = column if len(lone) == len(block) - 2 else column.take(lone)
            lone = lone[np.asarray(pc.equal(cells, "").fill_null(True))[: len(lone)]]
    positions: Array = 1 + np.union1d(lone, np.flatnonzero(steps[:-1] > steps.min()))  # rows may be spaced
    for column in columns:
        if len(positions):
            are_numbers = pc.match_substring_regex(column.take(positions), r"^\s*-?\d[\d.,]*\s*$")
            positions = positions[~np.asarray(are_numbers.fill_null(False))]
    return positions[:1000].tolist()


def _end_of_data(block: Block, position: int) -> int:
    """The position of the first of the titles and remarks right above a row, or else of the row itself."""
    while position and len(row := _filled(block.row(position - 1, _PROBED))) == 1 and _is_word(row[0]):
        position -= 1
    return position


def _is_header(block: Block, position: int, last: int, width: int, options: ReadOptions) -> bool:
    """Whether the row has only distinct words, where the ``last`` row of data or the next one has numbers."""
    above, row, below = (_filled(block.row(at)) for at in (last, position, position + 1))
    words = [cell for cell in row if cell]
    if not 2 <= len(words) == len(set(map(key, words))):
        return False
    if not all(_is_word(word) and word not in options.missing for word in words):
        return False
    over_numbers = {
        j for data in (above, below) for j, cell in enumerate(data[: len(row)]) if is_number(cell)
    }
    is_reshaped = len(row) == len(below) and len(row) not in (len(above), width)
    return sum(bool(row[j]) for j in over_numbers) >= 2 - is_reshaped or (is_reshaped and len(row) > width)


def _is_word(cell: str) -> bool:
    return not read_cell(cell).values


def _filled(row: Sequence[str]) -> list[str]:
    """The row's tidied cells, up to the last that holds something."""
    cells = list(map(tidy, row))
    while cells and not cells[-1]:
        cells.pop()
    return cells
