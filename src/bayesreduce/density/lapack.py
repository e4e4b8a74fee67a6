"""Cholesky's factorisation and its uses, in place, in single or double precision.

SciPy's Python wrappers of these routines hold the interpreter's lock, so threads would take turns.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from bayesreduce.core.types import Array


@cache
def _routine(name: str, n_arguments: int) -> Any:
    signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)
    return signature(get_cython_function_address("scipy.linalg.cython_lapack", name))


def _call(name: str, matrix: Array, *arguments: Any) -> None:
    failure = ctypes.c_int()
    values = [
        each.ctypes.data if isinstance(each, np.ndarray) else ctypes.byref(ctypes.c_int(each))
        for each in arguments
    ]
    _routine(("s" if matrix.itemsize == 4 else "d") + name, len(values) + 2)(
        b"L", *values, ctypes.byref(failure)
    )
    if failure.value:
        raise np.linalg.LinAlgError("The kernel matrix is not positive definite; its ridges are too small.")


def solve(matrix: Array, lines: Array) -> Array:
    """The solution for each of the ``lines``, under the matrix's leading block of their length.

    The block's upper triangle becomes its Cholesky factor.
    """
    solution = np.array(lines, matrix.dtype, order="C")
    n = solution.shape[1]
    _call("posv", matrix, n, len(solution), matrix, len(matrix), solution, n)
    return solution
