"""Exact Gaussian kernel sums by class, and their gradients, without an n-by-n matrix.

Coordinates are in units of the bandwidth, and the kernel is ``exp(-|u|^2 / 2)`` without its constant.
"""

from typing import Any

import numpy as np

from bayesreduce.core.threads import thread_map
from bayesreduce.core.types import Array
from bayesreduce.density.lanes import aligned_zeros, padded
from bayesreduce.density.pair_loops import ROWS, shifted_sums, value_and_gradient

PIECE_WORK = 4e6  # pairs times (coordinates + 8) worth handing to another thread
LONGEST_PIECE = 2e9  # the same, for a piece short enough to let Ctrl-C through
NO_TAG, PADDING_TAG = -1, -2
FAR = {4: 1e14, 8: 1e100}  # where padding lies, by the size of the float


def _layout(codes: Array, n_classes: int) -> tuple[Array, Array]:
    """Where each class's padded segment starts, and each row's column."""
    sizes = np.bincount(codes, minlength=n_classes)
    edges = np.zeros(n_classes + 1, np.intp)
    np.cumsum(padded(np.maximum(sizes, 1)), out=edges[1:])
    columns = np.empty(len(codes), np.intp)
    columns[np.argsort(codes, kind="stable")] = np.arange(len(codes))
    return edges, columns + (edges[:-1] - np.cumsum(sizes) + sizes)[codes]


def _pack(Z: Array, weights: Array, tags: Any, columns: Array, n_columns: int, dtype: Any) -> Array:
    centres = aligned_zeros(Z.shape[1] + 2, n_columns, dtype)
    centres[:-2], centres[-1] = FAR[centres.itemsize], PADDING_TAG
    centres[:-2, columns], centres[-2, columns], centres[-1, columns] = Z.T, weights, tags
    return centres


def pack_centres(
    Z: Array, codes: Array, weights: Array, n_classes: int, tags: Array | None = None, dtype: Any = np.float64
) -> tuple[Array, Array]:
    """Rows as the ``centres`` and ``edges`` that `log_sums` takes."""
    edges, columns = _layout(codes, n_classes)
    return _pack(Z, weights, PADDING_TAG if tags is None else tags, columns, edges[-1], dtype), edges


def _pack_queries(Z: Array, tags: Array | None, dtype: Any) -> Array:
    *stack, n, d = Z.shape
    queries = np.zeros((*stack, -(-n // ROWS) * ROWS, d + 1), dtype)
    limit = FAR[queries.itemsize] / 100
    queries[..., :n, :-1] = np.minimum(np.maximum(Z, -limit, dtype=np.float64), limit)
    queries[..., :n, -1] = NO_TAG if tags is None else tags
    return queries


def _pieces(n_queries: int, centres: Array) -> list[slice]:
    work = n_queries * centres.shape[1] * (len(centres) + 6)
    count = max(min(int(work / PIECE_WORK / 2) * 2, 16), int(work / LONGEST_PIECE), 1)
    step = -(-n_queries // (count * ROWS)) * ROWS
    return [slice(start, start + step) for start in range(0, n_queries, step)]


def nearest_and_sums(
    Z: Array, centres: Array, edges: Array, precisions: Array, tags: Array | None = None
) -> tuple[Array, Array]:
    """Each class's least squared distance (K, n), and its kernel sums relative to that (precisions, K, n).

    Z is (n, d), or (K, n, d) when each class has coordinates of its own.
    """
    stack, n_classes = Z.reshape(-1, *Z.shape[-2:]), len(edges) - 1

    def run(rows: slice) -> Array:
        points = stack[:, rows]
        queries = _pack_queries(points, None if tags is None else tags[rows], centres.dtype)
        out = np.empty((1 + len(precisions), n_classes, queries.shape[1]))
        scratch = aligned_zeros(ROWS, centres.shape[1], centres.dtype)
        shifted_sums(queries, centres, edges, precisions, scratch, out[0], out[1:])
        return out[:, :, : points.shape[1]]

    out = np.concatenate(thread_map(run, _pieces(stack.shape[1], centres)), axis=2)
    return out[0], out[1:]


def log_sums(Z: Array, centres: Array, edges: Array, precisions: Array, tags: Array | None = None) -> Array:
    """``log(sum(w * exp(-precision * |z - centre|^2 / 2)))`` over each class, of shape (precisions, K, n).

    It is right however far z lies. Centres that share a row's tag are left out of its sums.
    """
    nearest, sums = nearest_and_sums(Z, centres, edges, precisions, tags)
    np.log(np.maximum(sums, 1e-300, out=sums), out=sums)
    sums -= 0.5 * precisions[:, None, None] * nearest
    return sums


class PairSums:
    """Functions of the kernel sums of labelled rows over themselves, for coordinates that keep changing.

    An instance reuses its buffers, so it belongs to one thread.
    """

    def __init__(
        self,
        codes: Array,
        weights: Array,
        n_classes: int,
        d: int,
        tags: Array | None = None,
        dtype: Any = np.float32,
    ) -> None:
        n = len(codes)
        self._edges, self._columns = _layout(codes, n_classes)
        blank, centre_tags = np.zeros((len(codes), d)), PADDING_TAG if tags is None else tags
        self._centres = _pack(blank, weights, centre_tags, self._columns, self._edges[-1], dtype)
        self._queries = _pack_queries(blank, tags, dtype)
        self._codes, self._weights = np.zeros(len(self._queries), np.intp), np.zeros(len(self._queries))
        self._codes[:n], self._weights[:n] = codes, weights
        self._on_queries = np.zeros((len(self._queries), d))
        self._pieces = [
            (rows, aligned_zeros(ROWS, self._edges[-1], dtype), aligned_zeros(d, self._edges[-1], dtype))
            for rows in _pieces(len(self._queries), self._centres)
        ]

    def evaluate(self, Z: Array, table: Array, floor: float = 0.0) -> tuple[float, Array]:
        """The value that `value_and_gradient` defines, and its gradient by Z."""
        self._centres[:-2, self._columns] = Z.T
        self._queries[: len(Z), :-1] = Z

        def run(piece: tuple[slice, Array, Array]) -> float:
            rows, scratch, on_centres = piece
            on_centres.fill(0)
            scored = self._queries[rows], self._codes[rows], self._weights[rows]
            outputs = scratch, self._on_queries[rows], on_centres
            return value_and_gradient(*scored, self._centres, self._edges, table, floor, *outputs)

        value = sum(thread_map(run, self._pieces))
        on_centres = self._pieces[0][2]
        for _, _, more in self._pieces[1:]:
            on_centres += more
        return value, self._on_queries[: len(Z)] + on_centres.T[self._columns]
