"""Which module reads a file."""

from collections.abc import Sequence
from pathlib import Path

from bayesreduce.core.words import tidy
from bayesreduce.io import limits
from bayesreduce.io.tables import (
    arff,
    delimited,
    foreign,
    libsvm,
    orange,
    parquet,
    qiime,
    sections,
    stata,
    workbook,
)
from bayesreduce.io.tables.blocks import ReadOptions, Source
from bayesreduce.io.tables.sheet import find_table, transposed
from bayesreduce.io.tables.text import TextFile, first_bytes


def open_source(path: Path, options: ReadOptions, names: Sequence[str]) -> Source:
    """The table in a file. ``names`` are those of columns that it should have, if any are known."""
    if not path.is_file():
        raise ValueError("This is a folder or a stream. Give the name of a file.")
    if not path.stat().st_size:
        raise ValueError("The file is empty.")
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        source = workbook.open_workbook(path, options)
    elif path.suffix.lower() in (".parquet", ".pq"):
        source = parquet.open_parquet(path)
    elif stata.is_stata(start := first_bytes(path)):
        source = stata.open_stata(path)
    else:
        foreign.refuse(path, start)
        file = TextFile(path, options.encoding)
        if arff.is_arff(file):
            source = arff.open_arff(file)
        elif libsvm.is_libsvm(file):
            source = libsvm.open_libsvm(file, names)
        else:
            source = delimited.open_delimited(file, options)
        if not (options.encoding or file.encoding.lower().startswith(("ascii", "utf"))):
            source.notes.append(
                f"The text was read as {file.encoding}. If letters look wrong, give --encoding."
            )
    source.blocks = map(options.without_skipped, source.blocks)
    if not source.names:
        sections.skip_mwtab_preamble(source)
        is_tab = ".tab" in map(str.lower, path.suffixes)
        declared = qiime.open_qiime(source, options) or orange.open_orange(source, options, is_tab)
        return declared or find_table(source, options, names)
    limits.check_shape(0, len(source.names))
    source.names = list(map(tidy, source.names))
    return transposed(source, options) if options.transpose else source
