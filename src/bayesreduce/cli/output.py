"""CSV output, written block by block with each row in its input row's place."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayesreduce.core.types import Array
from bayesreduce.io.export import replacing, text_cell
from bayesreduce.io.tables.blocks import Block
from bayesreduce.io.tables.table import TableFile, is_numeric_type

Columns = Sequence[tuple[str, Any]]
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".arff", ".tsv")


def kept_columns(file: TableFile, block: Block, positions: set[int]) -> Columns:
    """Columns of the input, as they were written."""
    return [(file.names[j], block.cells[j].combine_chunks()) for j in sorted(positions)]


def _cells(values: Any) -> tuple[pa.Array, bool]:
    """The values as numbers or as harmless text, and whether any of them needs quotes."""
    cells = values if isinstance(values, pa.Array) else pa.array(values, from_pandas=True)
    if is_numeric_type(cells.type):
        return cells, False
    coded = cells.dictionary_encode()
    texts = pa.array((text_cell(str(level)) for level in coded.dictionary.to_pylist()), pa.string())
    # Semicolons and tabs part the cells in other locales.
    return texts.take(coded.indices), pc.match_substring_regex(texts, '[,;\t"\r\n]').true_count > 0


class CsvWriter:
    """Where the input skips a row, the output has a blank line, so the two can be pasted side by side."""

    def __init__(self, stream: BinaryIO, header_row: int | None) -> None:
        self._stream, self._last_row = stream, header_row or 0
        self._has_header = False

    def write(self, columns: Columns, rows: Array | None) -> None:
        """Add named columns for the rows of the input with these numbers, or for no rows of the input."""
        rows = self._last_row + 1 + np.arange(len(columns[0][1])) if rows is None else rows
        if not self._has_header:
            self._write([[name] for name, _ in columns], np.zeros(1, int))
            self._has_header = True
        self._write([values for _, values in columns], np.diff(rows, prepend=self._last_row) - 1)
        self._last_row = rows[-1]

    def _write(self, columns: list[Any], blank_lines: Array) -> None:
        cells, need_quotes = zip(*map(_cells, columns), strict=True)
        table = pa.table(list(cells), names=[""] * len(cells))
        options = pyarrow.csv.WriteOptions(
            include_header=False, quoting_style="needed" if any(need_quotes) else "none"
        )
        text = pa.BufferOutputStream()
        for start, end in pairwise([*np.union1d(0, np.flatnonzero(blank_lines)), len(table)]):
            text.write(b"\n" * blank_lines[start])
            pyarrow.csv.write_csv(table[start:end], text, options)
        self._stream.write(text.getvalue())


def check_csv_name(path: Path) -> None:
    """Refuse a name that promises another format."""
    if path.suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"The output is CSV, so it cannot be named {path.name}. Excel opens a .csv file.")


@contextmanager
def csv_output(path: Path | None, file: TableFile) -> Iterator[CsvWriter]:
    """UTF-8 on standard output, or in a file that appears only when it is complete."""
    if path is None:
        yield CsvWriter(sys.stdout.buffer, file.source.header_row)
        sys.stdout.flush()
        return
    check_csv_name(path)
    with replacing(path) as stream:
        yield CsvWriter(stream, file.source.header_row)
