"""Delimited text, split into cells by Arrow."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayesreduce.io.tables.blocks import Block, ReadOptions, Source, join
from bayesreduce.io.tables.dialect import Dialect, find_dialect
from bayesreduce.io.tables.text import TextFile, lines

PIECE_CHARACTERS = 2**21
_HEADERLESS = {".data", ".test", ".trn", ".tst", ".tra", ".tes"}


def open_delimited(file: TextFile, options: ReadOptions) -> Source:
    """The cells of a CSV, TSV or ``.data`` file."""
    head = [line for line in file.head if line.strip()]
    if not head:
        raise ValueError("The file is empty.")
    dialect = find_dialect(head, options.delimiter)
    return Source(
        [],
        _blocks(file, dialect),
        decimal=None,
        expects_header=_HEADERLESS.isdisjoint(suffix.lower() for suffix in file.path.suffixes[-2:]),
        presumed={",": ".", ";": ","}.get(dialect.delimiter, ""),  # decimal commas call for semicolons
        may_trail=dialect.delimiter != " " and not head[len(head) // 2].rstrip().endswith('""'),
    )


def _unpadded(text: str, dialect: Dialect) -> str:
    """The text without the spaces that align its columns, or that part a delimiter from a quote."""
    delimiter, quote = dialect.delimiter, dialect.quote
    if delimiter == " ":
        text, padding = text.replace("\t", " "), "^ +| +$|(?<= ) +"
        is_padded = " " in text[:1] + text[-1:] or any(sign in text for sign in ("  ", "\n ", " \n"))
    else:
        padding = f"(?<={re.escape(delimiter)}) +(?={quote})"
        is_padded = quote in text and " " in text and f"{delimiter} {quote}" in text
    if not is_padded:
        return text
    return re.sub(f"({quote}[^{quote}]*{quote})|{padding}", r"\1", text, flags=re.MULTILINE)


def _blocks(file: TextFile, dialect: Dialect) -> Iterator[Block]:
    """The file's pieces, split on all cores, of which only a few are read ahead."""
    done, pieces = 0, _pieces(file, dialect)
    pool = ThreadPoolExecutor(pa.cpu_count())
    try:
        jobs = (pool.submit(_split, piece, dialect) for piece in pieces)
        ahead = deque(islice(jobs, min(pa.cpu_count(), 8)))
        while ahead:
            ahead.extend(islice(jobs, 1))
            block, spans_lines = ahead.popleft().result()
            block = Block(block.cells, block.rows + done)
            if spans_lines:
                _refuse_open_quotes(block, dialect)
            done += len(block)
            yield block
    finally:
        # The garbage collector closes an abandoned reader on any thread, where waiting may deadlock.
        pool.shutdown(wait=False, cancel_futures=True)


def _pieces(file: TextFile, dialect: Dialect) -> Iterator[str]:
    size = min(max(PIECE_CHARACTERS, 256 * max(map(len, file.head))), 2**26)
    with file.open() as stream:
        while text := stream.read(size):
            parts, quotes = [text], text.count(dialect.quote) if dialect.quote in text else 0
            for line in islice(lines(stream), 1000):  # on to the end of a row, which is outside quotes
                parts.append(line)
                if not (quotes := quotes + line.count(dialect.quote)) % 2:
                    break
            yield "".join(parts)


def _split(text: str, dialect: Dialect) -> tuple[Block, bool]:
    """The rows, and whether any spans lines. Arrow takes one length at a time, so others are set aside."""
    if dialect.length > 100:  # each empty line becomes a whole row
        _check_padding(text, text.count("\n"), dialect.length)
    aside: dict[int, dict[int, str]] = defaultdict(dict)

    def set_aside(row: Any) -> str:
        aside[row.actual_columns][row.number] = row.text
        return "skip"

    cells = _parsed(_unpadded(text, dialect), dialect, dialect.length, set_aside)
    odd = [place for rows in aside.values() for place in rows]
    block = Block(cells, np.delete(np.arange(len(cells) + len(odd)), np.array(odd, int) - 1) + 1)
    if aside:
        _check_padding(text, len(cells) + len(odd), max(aside))
        others = [
            Block(_parsed("\n".join([*rows.values(), ""]), dialect, n), np.array([*rows]))
            for n, rows in aside.items()
        ]
        block = join([block, *others])
        block = block[np.argsort(block.rows, kind="stable")]
    return block, dialect.quote in text and len(block) < text.count("\n") + (text[-1] != "\n")


def _check_padding(text: str, n_rows: int, length: int) -> None:
    if n_rows * length > 10**6 + 50 * len(text):
        raise ValueError(f"Some rows have {length:,} cells, but most have hardly any, so this is no table.")


def _parsed(text: str, dialect: Dialect, length: int, set_aside: Any = None) -> pa.Table:
    data, names = text.encode(), list(map(str, range(length)))
    return pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char=dialect.quote,
            escape_char=dialect.escape,
            newlines_in_values=dialect.quote in text,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )


def _refuse_open_quotes(block: Block, dialect: Dialect) -> None:
    """A quote that is never closed swallows the rows after it into one cell."""
    for position, column in enumerate(block.cells.itercolumns()):
        for index in np.flatnonzero(pc.match_substring(column, "\n").fill_null(False)):
            later = column[index].as_py().splitlines()[1:]
            if later and all(
                line.count(dialect.delimiter) >= dialect.length - 1 for line in later[:-1] or later
            ):
                raise ValueError(
                    f"Row {block.rows[index]} opens a quote in column {position + 1} and does not close it."
                )
