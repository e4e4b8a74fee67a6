"""The two settings of the whole process that work here touches, and puts back: BLAS limits, warning filters.

Either is restored wrongly when threads save and restore it in overlapping turns. So one change is shared by
all threads: the first to come makes it, and the last to leave undoes it.
"""

import os
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ContextDecorator, ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from threadpoolctl import OpenBLASController, ThreadpoolController


class _Shared(ContextDecorator):
    """A context that stays open while any thread is inside this one."""

    def __init__(self, context: Callable[[], AbstractContextManager[None]]) -> None:
        self._context, self._holders, self._open = context, 0, ExitStack()
        self._renew_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew_lock)

    @property
    def is_open(self) -> bool:
        return self._holders > 0

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._open.enter_context(self._context())
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._open.close()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _has_one_limit(library: Any) -> bool:
    """OpenBLAS on its own threads has one limit for the process; OpenMP and MKL have one a thread."""
    return library.internal_api == "openblas" and library.threading_layer != "openmp"


def _lower(libraries: list[Any]) -> list[tuple[Any, int]]:
    """Set limits to 1. Returns the libraries whose limit this changed, each with the limit that it had."""
    before = [(library, limit) for library in libraries if (limit := library.num_threads) != 1]
    for library, _ in before:
        library.set_num_threads(1)
    return [(library, limit) for library, limit in before if library.num_threads == 1]


def _restore(lowered: list[tuple[Any, int]]) -> None:
    for library, limit in lowered:
        if library.num_threads == 1:  # or else the user has set another since
            library.set_num_threads(limit)


def _give_up_control() -> None:
    """threadpoolctl heeds only the thread that first set OpenBLAS's limit, until it leaves a block."""
    with _blas().select(user_api=[]).limit():
        pass


@contextmanager
def _one_thread_in_process() -> Iterator[None]:
    lowered = _lower([library for library in _blas().lib_controllers if _has_one_limit(library)])
    _give_up_control()
    try:
        yield
    finally:
        if lowered:
            OpenBLASController.clear_controlling_thread(force=True)
            _restore(lowered)
            _give_up_control()


class _OneBlasThread(threading.local):
    """A limit of one BLAS thread, which any thread may enter, and enter again."""

    in_process = _Shared(_one_thread_in_process)

    def __init__(self) -> None:
        self._lowered: list[list[tuple[Any, int]]] = []

    def __enter__(self) -> None:
        own = [library for library in _blas().lib_controllers if not _has_one_limit(library)]
        self.in_process.__enter__()
        self._lowered.append(_lower(own))

    def __exit__(self, *_: object) -> None:
        _restore(self._lowered.pop())
        self.in_process.__exit__()


# BLAS threads spin between calls and so starve the pool, and their number changes the order of sums.
one_blas_thread = _OneBlasThread()

_recorded: ContextVar[list[Warning] | None] = ContextVar("recorded", default=None)


class _WhileRecording(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _recorded.get() is not None


class _RecordedWarning(Warning, metaclass=_WhileRecording):
    """In a filter, this category matches every warning of the threads that record, and none of the others."""


@contextmanager
def _copied_filters() -> Iterator[None]:
    show = warnings.showwarning

    def record_or_show(message: Any, *where: Any, **more: Any) -> None:
        if (recorded := _recorded.get()) is None:
            show(message, *where, **more)
        else:
            recorded.append(message)

    with warnings.catch_warnings(action="always", category=_RecordedWarning):
        warnings.showwarning = record_or_show
        yield


# scikit-learn and pandas change the filters for a moment in most checks of a table. Code that calls them runs
# inside this, as a block or a decorator, on a copy of the filters that is then thrown away.
kept_warning_filters = _Shared(_copied_filters)


@contextmanager
def recorded_warnings() -> Iterator[list[Warning]]:
    """Collect, instead of showing, the warnings of this thread and of the pool threads that work for it."""
    recorded: list[Warning] = []
    token = _recorded.set(recorded)
    try:
        with kept_warning_filters:
            yield recorded
    finally:
        _recorded.reset(token)
