"""Parquet, with the types, the categories and the index that it declares."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from bayesreduce.io.tables.blocks import BLOCK_CELLS, Block, Source


def open_parquet(path: Path) -> Source:
    """The table, with any stored index as its first columns."""
    try:
        with path.open("rb") as stream:
            schema = parquet.read_schema(stream)
    except pa.ArrowInvalid as error:
        raise ValueError(f"The file is damaged or is not Parquet ({error})") from error
    if not schema.names:
        raise ValueError("The file is empty.")
    pandas = schema.pandas_metadata or {}
    index = [schema.names.index(name) for name in pandas.get("index_columns", ()) if name in schema.names]
    order = list(dict.fromkeys([*index, *range(len(schema))]))
    fields = [schema.field(position) for position in order]
    levelled = {c["field_name"] for c in pandas.get("columns", ()) if c["pandas_type"] == "categorical"}

    def blocks() -> Iterator[Block]:
        done = 0
        with (
            path.open("rb") as stream,
            parquet.ParquetFile(stream, pre_buffer=False, buffer_size=2**16) as file,
        ):
            for batch in file.iter_batches(max(200, BLOCK_CELLS // max(1, len(schema))), use_threads=False):
                yield Block.of(
                    (plain_column(batch.column(j)) for j in order), np.arange(len(batch)) + done + 1
                )
                done += len(batch)

    source = typed_source(fields, blocks())
    source.categorical |= {j for j, field in enumerate(fields) if field.name in levelled}
    source.metadata, source.index = frozenset(range(len(index))), tuple(range(len(index)))
    return source


def typed_source(fields: Sequence[pa.Field], blocks: Iterator[Block]) -> Source:
    """A table whose columns are what their Arrow types say."""
    text = frozenset(j for j, field in enumerate(fields) if not _is_numeric(field.type))
    levelled = frozenset(j for j, field in enumerate(fields) if pa.types.is_dictionary(field.type))
    names = [field.name for field in fields]
    return Source(names, blocks, strings=text, text_columns=text, categorical=levelled)


def _is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)


def plain_column(column: pa.Array) -> pa.Array:
    """Numbers, truth values, times and categories as they are, and anything else as text."""
    kind = column.type
    if pa.types.is_decimal(kind) or pa.types.is_float16(kind):
        return column.cast(pa.float64())
    if pa.types.is_primitive(kind) or pa.types.is_dictionary(kind) or pa.types.is_string(kind):
        return column
    if pa.types.is_large_string(kind):
        return column.cast(pa.string())
    return pa.array([cell if cell is None else str(cell) for cell in column.to_pylist()], pa.string())
