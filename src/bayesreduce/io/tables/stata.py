"""Stata's files, read by pandas."""

import re
import struct
from pathlib import Path

import pandas as pd
import pyarrow as pa

from bayesreduce.io import limits
from bayesreduce.io.tables.blocks import Block, Source
from bayesreduce.io.tables.parquet import plain_column, typed_source


def is_stata(start: bytes) -> bool:
    """Whether the first bytes are Stata's tag or, before Stata 13, a version, a byte order and a file type.

    The extension does not tell, since text files are named ``.dta`` too.
    """
    return bool(re.match(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00", start))


def open_stata(path: Path) -> Source:
    """The table, with value labels in place of their codes."""
    limits.check_size(path.stat().st_size, limits.MAX_FILE_BYTES, "The file")
    try:
        frame = pd.read_stata(path, preserve_dtypes=False, order_categoricals=False)
    except (ValueError, LookupError, OverflowError, StopIteration, struct.error) as error:
        raise ValueError(f"The Stata file cannot be read: {' '.join(str(error).split())}") from error
    limits.check_shape(*frame.shape)
    # A measurement may have labels for a few codes, such as 99 for "Refused": those are words among numbers.
    mixed = {j for j, kind in enumerate(frame.dtypes) if _is_partly_labelled(kind)}
    columns = [
        _as_text(values) if j in mixed else plain_column(pa.Array.from_pandas(values))
        for j, (_, values) in enumerate(frame.items())
    ]
    fields = [pa.field(name, column.type) for name, column in zip(frame, columns, strict=True)]
    source = typed_source(fields, iter([Block.of(columns, range(1, len(frame) + 1))]))
    source.strings -= mixed
    return source


def _is_partly_labelled(kind: object) -> bool:
    return isinstance(kind, pd.CategoricalDtype) and not all(isinstance(c, str) for c in kind.categories)


def _as_text(values: pd.Series) -> pa.Array:
    levels = [c if isinstance(c, str) else str(c).removesuffix(".0") for c in values.cat.categories]
    return pa.array([*levels, ""]).take(values.cat.codes.to_numpy(int) % (len(levels) + 1))
