"""The decorators behind every compiled loop.

The first fit after installing waits for the compiler, so loops are written to compile quickly. They leave
NumPy's functions and array expressions to their callers, since numba compiles each of those as well.
"""

import gc
from collections.abc import Callable
from functools import wraps
from typing import Any

from numba import config, njit
from numba.core import event
from numba.extending import register_jitable

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

# Enough for sums to vectorise, while infinities and NaN keep their meaning.
REORDER_SUMS = {"reassoc", "contract", "nsz", "arcp"}
# Left unset, fastmath would be inherited from whichever caller was compiled first.
_OPTIONS = {"error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}


def compiled(*, allocates: bool = True, **options: Any) -> Decorator:
    """``numba.njit`` with an on-disk cache, releasing the GIL.

    numba caches beside the source, or in the user's cache folder when the install is read-only. With no
    writable place at all it refuses to cache, and the loop is then compiled in each process.

    A loop that ``allocates`` no array is spared the code that counts references.
    """
    options = {"nogil": True, "_nrt": allocates, **_OPTIONS, **options}

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        if getattr(config, "DISABLE_JIT", False):
            return _interpreted(function)
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:
            return njit(**options)(function)

    return decorate


def subroutine(**options: Any) -> Decorator:
    """A function for compiled loops to call. It allocates no array, and is cached within its callers."""
    return register_jitable(**{"_nrt": False, **_OPTIONS, **options})


class _CollectorPause(event.Listener):
    """Holds back the garbage collector while a loop of this package compiles, under numba's global lock.

    The compiler makes millions of objects, and each full collection walks all that has been imported.
    """

    paused_for: object = None

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if gc.isenabled() and module.startswith("bayesreduce."):
            self.paused_for = compilation.data
            gc.disable()

    def on_end(self, compilation: Any) -> None:
        if compilation.data is self.paused_for:
            self.paused_for = None
            gc.enable()


event.register("numba:compile", _CollectorPause())


def _interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def run(*arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except NotImplementedError as error:
            raise RuntimeError(
                "NUMBA_DISABLE_JIT is set, but the kernel sums use processor instructions that exist only in "
                "compiled code. Unset NUMBA_DISABLE_JIT."
            ) from error

    return run
