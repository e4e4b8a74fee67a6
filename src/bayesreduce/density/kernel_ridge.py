"""Kernel ridge regression with Laplace's kernel, in single precision."""

import numpy as np

from bayesreduce.core.types import Array
from bayesreduce.density.cell_loops import laplace_gram
from bayesreduce.density.cells import one_cell
from bayesreduce.density.lapack import solve


def ridge_coefficients(rows: Array, targets: Array, length: float, ridges: Array) -> Array:
    """For each line of ``targets``, the coefficients of the rows' kernels ``exp(-distance / length)``."""
    packed = one_cell(rows)
    gram = np.empty((packed[0].shape[1],) * 2, np.float32)
    laplace_gram(rows, packed[0], length, packed.scratch(), gram)
    gram.ravel()[:: len(gram) + 1][: len(rows)] += ridges
    return solve(gram, targets)
