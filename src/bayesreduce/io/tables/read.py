"""A file as a DataFrame."""

import logging
import os
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesreduce.core.types import Array
from bayesreduce.core.words import locate
from bayesreduce.io.tables.blocks import Block, ReadOptions
from bayesreduce.io.tables.table import TableFile, as_truths, is_numeric_type, is_whole
from bayesreduce.prepare.numbers import ParsedColumn, StrayWord, number


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Sequence[str] = (),
    not_missing: Sequence[str] = (),
    transpose: bool = False,
    skip_rows: int | str | Iterable[int] | None = None,
) -> pd.DataFrame:
    """Read delimited text, a workbook, or a Parquet, Stata, ARFF, KEEL, LIBSVM, Orange or QIIME file.

    Titles, a row of units, empty rows, totals and stray spaces are left out, and labels that differ only in
    letter case get one spelling; such steps are logged at level INFO. A column of numbers with a stray word
    stays text, with a warning that names the row.

    Parameters
    ----------
    path : str or path
        The file to read.
    sheet, header, delimiter, decimal, encoding : optional
        Detected unless given. Without a header, columns are named ``column_1``, ``column_2`` and so on.
    missing, not_missing : sequence of str
        More words that mark a missing value, besides an empty cell, ``NA``, ``?`` and their like; and those
        of the usual ones that are values in this file's text.
    transpose : bool
        Whether each sample is a column of the file.
    skip_rows : int, sequence of int or str
        The rows to leave out, by their numbers from 1 as a spreadsheet shows them: 2, [1, 2] or ``"1-3,7"``.
        ``"90-"`` is row 90 and all after it.

    Returns
    -------
    DataFrame
        The table, with a row for each sample.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "assay.csv")
    >>> _ = path.write_text("Assay of May\\n\\ndose;result\\n1,5;cured\\n2,25;Cured\\n?;ill\\n")
    >>> read_table(path)
       dose result
    0  1.50  cured
    1  2.25  cured
    2   NaN    ill
    >>> folder.cleanup()
    """
    given = sheet, header, delimiter, decimal, encoding, missing, not_missing, transpose, skip_rows
    file = TableFile(path, ReadOptions(*given))
    if len(set(file.names)) < len(file.names):
        locate(file.names, file.names)
    block = file.whole()
    plain = file.plain(block, range(len(file.names)))
    columns = {}
    for position, name in enumerate(file.names):
        try:
            columns[name] = _column(file, block, position, plain.get(position))
        except StrayWord as stray:
            warnings.warn(f"{stray} The column was left as text.", stacklevel=2)
            columns[name] = _as_series(file.coded(block, position))
    for note in file.notes:
        logging.getLogger("bayesreduce").info(note)
    frame = pd.DataFrame(columns, copy=False)
    if index := [file.names[position] for position in file.source.index]:
        unnamed = [None if name.startswith("__index_level_") else name for name in index]
        return frame.set_index(index).rename_axis(unnamed)
    return frame


def _column(file: TableFile, block: Block, position: int, values: Array | None) -> Any:
    cells, is_categorical = block.cells[position], position in file.source.categorical
    if not pa.types.is_string(cells.type) and not (file.options.missing and is_numeric_type(cells.type)):
        return cells.to_pandas().astype("category") if is_categorical else cells.to_pandas()
    if values is None:
        column = file.column(block, position)
        if not isinstance(column, ParsedColumn):
            return _as_words(column, position in file.source.strings, is_categorical)
        if column.sides.any():
            return pd.Series(column.as_text()).infer_objects()
        values = column.values
    if pa.types.is_string(cells.type) and position not in file.source.numeric and _are_codes(cells, values):
        return _as_series(file.coded(block, position))
    return values.astype(np.int64) if is_whole(values) else np.require(values, requirements="W")


def _as_words(coded: pa.DictionaryArray, is_text: bool, is_categorical: bool) -> Any:
    # As plain text, declared levels such as 1 and NA would later be read as numbers and missing values.
    if is_categorical and any(
        number(level or "-x") is not None for level in coded.dictionary[:100].to_pylist()
    ):
        return _as_series(coded).astype("category")
    truths = None if is_text or is_categorical else as_truths(coded)
    return _as_series(coded) if truths is None or np.isnan(truths).any() else truths.astype(bool)


def _are_codes(cells: pa.ChunkedArray, values: Array) -> bool:
    """Whether the numbers are identifiers that a float would round, or names of wells such as 2E3."""
    if 0 < float(values[0]) % 1 < 1:
        return False
    are_wells = "E" in (cells[0].as_py() or "")
    pattern = r"^(\d+E\d+)?$" if are_wells else r"^\d*$"
    return (are_wells or np.fmax.reduce(values) >= 2**53) and pc.all(
        pc.match_substring_regex(cells, pattern)
    ).as_py()


def _as_series(coded: pa.DictionaryArray) -> pd.Series:
    return coded.dictionary.take(coded.indices).to_pandas()
