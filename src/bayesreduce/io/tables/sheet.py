"""From a sheet of cells, typed by hand or exported, to the table within it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesreduce.core.types import Array
from bayesreduce.core.words import key, match, rows_named, tidy
from bayesreduce.io import limits
from bayesreduce.io.tables.blocks import Block, ReadOptions, Source, join
from bayesreduce.io.tables.layout import Head
from bayesreduce.io.tables.sections import one_table
from bayesreduce.prepare.numbers import MISSING, decimal_mark, number

_FOOTER_ROWS = 10
_TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt:?")
_STATISTIC = re.compile(r"(mean|average|median|sd|std ?dev|min|max|count):?")


def positional_names(n_columns: int) -> list[str]:
    """The names of columns that have none."""
    return [f"column_{position + 1}" for position in range(n_columns)]


def find_table(sheet: Source, options: ReadOptions, names: Sequence[str] = ()) -> Source:
    """The table in the sheet. ``names`` are those of columns that it should have, if any are known."""
    blocks = filter(len, map(_without_empty_rows, sheet.blocks))
    if (first := next(blocks, None)) is None:
        raise ValueError("The file is empty.")
    head, notes = Head(first), sheet.notes
    header, start = head.header_and_start(options.header, sheet.expects_header, names)
    given = [] if header is None else list(map(tidy, first.row(header)))
    is_turned = _names_rows(first, names, given) if options.transpose is None else options.transpose
    if is_turned:  # every full row becomes a column, so none of them is a row of units or of group names
        header = int(head.is_wide.argmax())
        start, given = header + 1, list(map(tidy, first.row(header)))
    has_row_names = header is not None and head.has_row_names(header, start, sheet.may_trail, options.header)
    given = [""] * has_row_names + given
    # A column at the right needs a name or a value.
    extents = head.extents[start:]
    width = int(extents[extents <= (len(given) or head.length)].max(initial=max(1, _extent(given))))
    limits.check_shape(0, width)

    if skipped := [first.rows[index] for index in range(start) if index != header]:
        notes.append(f"Skipped {rows_named(skipped)} above the data (titles or units).")
    if header is None and options.header is None:
        notes.append(
            f"No header was found, so columns are named column_1 to column_{width}. "
            "If the first row holds names, give --header."
        )
    text_columns = frozenset(head.columns[head.textual].tolist())
    rows = one_table(chain([first[start:]], blocks), given, width, options)
    source = Source(
        [name or usual for name, usual in zip(given + [""] * width, positional_names(width), strict=False)],
        _data(rows, width, text_columns, notes),
        header_row=None if header is None else int(first.rows[header]),
        decimal=(decimal := options.decimal or sheet.decimal or decimal_mark(head.cells[start:].flat)),
        presumed=sheet.presumed or ("," if not decimal and head.may_group_with_points(start) else "."),
        missing_words=MISSING,
        text_columns=text_columns,
        metadata=frozenset(range(has_row_names)),
        notes=notes,
    )
    return transposed(source, options) if is_turned else source


def _names_rows(block: Block, names: Sequence[str], header: list[str]) -> bool:
    """Whether the names start rows and do not head columns, as in a table with a column for each sample."""
    wanted, filled = names[:20], list(filter(None, header))
    holds_labels = len(filled) > 4 and 2 * len(set(filled)) <= 2 + len(filled)
    if not wanted or (all(match(wanted, header)) and not holds_labels):
        return False
    return all(len(found) == 1 for found in match(wanted, block.cells[0][: limits.MAX_COLUMNS].to_pylist()))


def transposed(source: Source, options: ReadOptions) -> Source:
    """The table with its columns as rows."""
    block, height = gathered(source.blocks), len(source.names)
    limits.check_shape(height, len(block) + 1)
    cells = pa.chunked_array([c.cast(pa.string()) for column in block.cells.columns for c in column.chunks])
    turned = cells.take(np.arange(len(cells)).reshape(height, -1).T.ravel()).fill_null("")
    columns = [source.names, *(turned.slice(j * height, height) for j in range(len(block)))]
    source.notes.append("Read each column as a sample, so the rows named below are the file's columns.")
    sheet = replace(source, blocks=iter([Block.of(columns, range(1, height + 1))]))
    return find_table(sheet, replace(options, header=options.header is not False, transpose=False))


def gathered(blocks: Iterable[Block]) -> Block:
    """All of the rows, if there are any and they are within the limit."""
    held, n_rows = [], 0
    for block in filter(len, blocks):
        held.append(block)
        limits.check_shape(n_rows := n_rows + len(block), block.cells.num_columns)
    if not held:
        raise ValueError("The table has a header but no rows of data.")
    return join(held)


def _are_blank(columns: list[pa.ChunkedArray]) -> Array:
    joined = pc.binary_join_element_wise(*columns, " ", "", null_handling="replace")
    return np.asarray(pc.utf8_is_space(joined))


def _without_empty_rows(block: Block) -> Block:
    first, last = (pc.less(block.cells[j], "!") for j in (0, -1))  # empty, or led by a space
    suspects = np.flatnonzero(pc.and_(first, last.fill_null(True)))
    return block.without(suspects[_are_blank(block[suspects].cells.columns)]) if len(suspects) else block


def _data(blocks: Iterable[Block], width: int, text: frozenset[int], notes: list[str]) -> Iterator[Block]:
    """The rows at the table's width, without remarks or a footer."""
    # Only trailing text may be left off: with a number short, nobody can tell which one is missing.
    needed, remarks = 1 + max(set(range(width)) - text, default=0), list[int]()
    fitted = (_fitted(block, width, needed, remarks) for block in blocks)
    held = next(fitted)
    for block in fitted:
        if len(block) > _FOOTER_ROWS:
            yield held
        held = block if len(block) > _FOOTER_ROWS else join([held, block])
    end = len(held)
    while end > max(2, len(held) - _FOOTER_ROWS) and _is_footer(held, end - 1):
        end -= 1
    if skipped := sorted([*remarks, *held.rows[end:]]):
        notes.append(f"Skipped {rows_named(skipped)} (remarks or totals).")
    yield held[:end]


def _fitted(block: Block, width: int, needed: int, remarks: list[int]) -> Block:
    columns = block.cells.columns
    columns += [pa.nulls(len(block), pa.string())] * (width - len(columns))
    is_short = np.asarray(columns[max(needed, min(2, width)) - 1].is_null())
    is_long, left_out = width < len(columns) and ~_are_blank(columns[width:]), []
    for position in np.flatnonzero(is_short | is_long).tolist():
        if _is_remark(row := block.row(position), width):
            left_out.append(position)
        elif _extent(row) > width or len(row) < needed:
            raise ValueError(
                f"Row {block.rows[position]} has {max(_extent(row), min(len(row), width))} cells, but the "
                f"table has {width} columns. Look there for a missing or an extra separator, or an unmatched "
                "quote. If the columns are split wrongly, give --delimiter; to omit the row, --skip-rows."
            )
    remarks += block.rows[left_out].tolist()
    block = block if block.cells.num_columns == width else Block.of(columns[:width], block.rows)
    return block.without(left_out)


def _extent(row: Sequence[str]) -> int:
    """The row's length without its trailing empty cells."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _is_remark(row: Sequence[str], width: int) -> bool:
    """Whether the row is a lone phrase, such as a footnote, and so not a row of a table this wide."""
    return width > 1 and _extent(row) == 1 and number(row[0]) is None and (width > 2 or len(row) == 1)


def _is_footer(block: Block, position: int) -> bool:
    """Whether the row is a total or a footnote, with a label that no row above it has."""
    row = block.row(position)
    column, label = next((j, cell) for j, cell in enumerate(row) if cell.strip())
    is_summary = _TOTAL.fullmatch(key(label)) or (_STATISTIC.fullmatch(key(label)) and "" in map(tidy, row))
    if is_summary or (_is_remark(row, block.cells.num_columns) and not _is_blank_sample(block, position)):
        return pc.index(block.cells[column], label).as_py() == position
    return False


def _is_blank_sample(block: Block, position: int) -> bool:
    """Whether a row's only cell goes on with the names above it, as S12 does under S11."""
    names = block.cells[0][max(0, position - 50) : position + 1].to_pylist()
    *above, shape = (re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", name.strip())) for name in names)
    follows = block.rows[position] == block.rows[position - 1] + 1
    return shape in above and ("0" in shape or (follows and len(set(names)) == len(names)))
