"""Rows and blocks of a table, wherever it lies: in memory, in a mapped file, or on a Dask cluster.

Passes go block by block, so that float32 and mapped input is never copied whole.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import issparse, vstack

from bayesreduce.core.tables import as_pandas
from bayesreduce.core.threads import one_blas_thread, thread_map
from bayesreduce.core.types import Array

Summary = TypeVar("Summary")

BLOCK_CELLS = 2**18
FRAME_ROWS = 16_384  # a DataFrame costs so much to cut that its blocks are long
TASKS_AT_ONCE = 8


def is_distributed(X: Any) -> bool:
    """Whether X is a Dask array."""
    return hasattr(X, "__dask_graph__") and hasattr(type(X), "rechunk")


def whole_rows(X: Any) -> Any:
    """A Dask array of known shape whose blocks hold whole rows."""
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, rows and columns; got {X.ndim}.")
    return (X.compute_chunk_sizes() if np.isnan(X.shape).any() else X).rechunk({1: -1})


def indexable_table(X: Any) -> Any:
    """The table in a form that `take_rows` takes: an array, a CSR matrix or a DataFrame."""
    if issparse(X):
        return X.tocsr()
    if isinstance(X := as_pandas(X), np.ndarray) or hasattr(X, "iloc"):
        return X
    values = np.asarray(X)
    return np.array(X, dtype=object) if values.dtype.kind in "US" else values


def take_rows(X: Any, rows: Array | slice) -> Any:
    """Some rows of the table, in this process."""
    if is_distributed(X):
        return X[rows].compute()
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def row_blocks(n_rows: int, n_columns: int, min_rows: int = 64) -> list[slice]:
    """Consecutive slices of rows, each of a size that stays in the processor's cache."""
    step = max(min_rows, BLOCK_CELLS // max(n_columns, 1))
    return [slice(start, start + step) for start in range(0, n_rows, step)]


def _blocks(X: Any) -> list[slice]:
    width = X.nnz // X.shape[0] if issparse(X) else X.shape[1]
    least = min(FRAME_ROWS, 32 * BLOCK_CELLS // X.shape[1] + 1) if hasattr(X, "iloc") else 64
    return row_blocks(X.shape[0], width, least)


def map_rows(function: Callable[[Any], Any], X: Any) -> Any:
    """``function(X)`` for a function that treats each row by itself. Of a Dask array, a Dask array."""
    if is_distributed(X):
        head = function(take_rows(X, slice(1)))
        shape = {"chunks": (X.chunks[0], *head.shape[1:])} if head.ndim > 1 else {"drop_axis": 1}
        return X.map_blocks(_Guarded(function, head[:0]), meta=head[:0], **shape)
    first, *rest = _blocks(X)
    if not rest:
        return function(X)
    with one_blas_thread:
        head = function(take_rows(X, first))
        if issparse(head):
            return vstack([head, *thread_map(lambda rows: function(X[rows]), rest)])
        result = np.empty((X.shape[0], *head.shape[1:]), head.dtype)
        result[first] = head

        def fill(rows: slice) -> None:
            result[rows] = function(take_rows(X, rows))

        thread_map(fill, rest)
    return result


class _Guarded:
    """A function of a Dask block, which may be empty. Being no container, Dask sends it as it is."""

    def __init__(self, function: Callable[[Any], Any], empty: Array) -> None:
        self.function, self.empty = function, empty

    def __call__(self, block: Array) -> Array:
        return map_rows(self.function, block) if len(block) else self.empty


def block_summaries(
    summarise: Callable[..., Summary], X: Any, columns: list[Array], n_rows: int
) -> Iterator[Summary]:
    """``summarise(block, *the block's part of each column)`` in order, computed where the blocks are.

    Blocks have ``n_rows`` rows whatever the table's type, so the results do not depend on that.
    """
    blocks = [slice(start, start + n_rows) for start in range(0, X.shape[0], n_rows)]

    def local(rows: slice) -> Summary:
        return summarise(take_rows(X, rows), *(column[rows] for column in columns))

    if not is_distributed(X):
        for start in range(0, len(blocks), TASKS_AT_ONCE):
            yield from thread_map(local, blocks[start : start + TASKS_AT_ONCE])
        return
    import dask

    chunks = X.rechunk({0: n_rows}).to_delayed()[:, 0]
    task = dask.delayed(summarise, traverse=False)
    tasks = [
        task(chunk, *(column[rows] for column in columns)) for chunk, rows in zip(chunks, blocks, strict=True)
    ]
    for start in range(0, len(tasks), 16 * TASKS_AT_ONCE):
        yield from dask.compute(*tasks[start : start + 16 * TASKS_AT_ONCE])


def project(X: Array, mean: Array, components: Array) -> Array:
    """``(X - mean) @ components.T`` in float64."""
    return map_rows(lambda block: (block - mean) @ components.T, X)
