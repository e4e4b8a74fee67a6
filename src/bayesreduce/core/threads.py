"""Work in parallel: a pool of threads for compiled loops, and the one runner of jobs on joblib's back ends.

numba's own threading layers are either unsafe after a fork (GNU OpenMP) or unsafe when called from several
threads (workqueue), so the loops release the GIL and run on a plain pool instead. Callers cut their work into
pieces that do not depend on the number of threads, which keeps results identical on any machine.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache, partial
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config

from bayesreduce.core.process import kept_warning_filters, one_blas_thread, recorded_warnings

__all__ = [
    "job_map",
    "job_stream",
    "n_threads",
    "one_blas_thread",
    "recorded_warnings",
    "run_jobs",
    "serial",
    "serial_if_small",
    "thread_map",
]

Item = TypeVar("Item")
Result = TypeVar("Result")

_serial = ContextVar("serial", default=False)


@cache
def _thread_budget() -> int:
    # joblib and Dask set this variable in their workers to each worker's share of the cores.
    share = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(int(share), cpu_count())) if share.isdigit() else cpu_count()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_thread_budget(), thread_name_prefix="bayesreduce")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def n_threads() -> int:
    """How many threads the calling code may use."""
    return 1 if _serial.get() else _thread_budget()


@contextmanager
def serial() -> Iterator[None]:
    """Keep the calling thread's work on that thread."""
    token = _serial.set(True)
    try:
        yield
    finally:
        _serial.reset(token)


def serial_if_small(n_rows: int) -> AbstractContextManager[None]:
    """On few rows the time goes to Python, and threads would only queue for the interpreter."""
    return serial() if n_rows < 400 else nullcontext()


def _as_worker(settings: dict[str, Any], work: Callable[[], Result]) -> Result:
    """Do work on this thread alone, under the scikit-learn settings of the thread that asked for it."""
    with serial(), one_blas_thread, kept_warning_filters, config_context(**settings):
        return work()


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """``[function(item) for item in items]``, on this thread and the pool. Nested calls are serial."""
    work = list(items)
    helpers = min(n_threads(), len(work)) - 1 if len(work) > 1 else 0
    if helpers < 1:
        return [function(item) for item in work]
    results: list[Any] = [None] * len(work)
    pending = iter(range(len(work)))

    def drain() -> None:
        try:
            for index in pending:
                results[index] = function(work[index])
        finally:  # after an error or Ctrl-C, nobody starts another item
            for _ in pending:
                pass

    with serial(), one_blas_thread, kept_warning_filters:
        futures = [
            _pool().submit(copy_context().run, _as_worker, get_config(), drain) for _ in range(helpers)
        ]
        try:
            drain()
        finally:
            started = [future for future in futures if not future.cancel()]
            wait(started)
    for future in started:
        future.result()
    return results


def job_map(function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None) -> list[Result]:
    """The results of `run_jobs` in order; from the pool if ``n_jobs`` is 1."""
    if effective_n_jobs(n_jobs) == 1:
        with one_blas_thread:
            return thread_map(function, items)
    return list(job_stream(function, items, n_jobs))


def job_stream(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> Iterator[Result]:
    """The results of `run_jobs` in order, each as soon as those before it have come."""
    waiting, turn = {}, 0
    for position, result in run_jobs(function, items, n_jobs):
        waiting[position] = result
        while turn in waiting:
            yield waiting.pop(turn)
            turn += 1


def run_jobs(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None,
    if_crashed: Callable[[Item], Result] | None = None,
) -> Iterator[tuple[int, Result]]:
    """Each item's position and result as it finishes, from joblib's active back end, one thread to a job.

    If ``n_jobs`` is 1 the jobs take turns here, and each may use the pool. With ``if_crashed``, a job that
    kills its worker is tried again alone, and if it does so again its result is ``if_crashed(item)``.
    """
    client = getattr(get_active_backend()[0], "client", None) if if_crashed and n_jobs != 1 else None
    if client is None and effective_n_jobs(n_jobs) == 1:
        for position, item in enumerate(items):
            with one_blas_thread:
                result = function(item)
            yield position, result
        return
    job, pending = partial(_job, get_config(), function), dict(enumerate(items))
    attempt = partial(_on_joblib, job, n_jobs) if client is None else partial(_on_dask, job, client)
    with kept_warning_filters, one_blas_thread.in_process:
        while pending:
            try:
                yield from attempt(pending)
            except BrokenExecutor:
                if if_crashed is None:
                    raise
                # A crash takes other jobs down with it, so those that may have been running are tried alone.
                for position in list(pending)[: None if client else effective_n_jobs(n_jobs)]:
                    item = pending.pop(position)
                    try:
                        yield from attempt({position: item})
                    except BrokenExecutor:
                        yield position, if_crashed(item)


def _job(
    settings: dict[str, Any], function: Callable[[Any], Any], position: int, item: Any
) -> tuple[int, Any]:
    with parallel_config(backend="sequential"):
        return position, _as_worker(settings, partial(function, item))


@contextmanager
def _joined(job: Callable[..., Any], positions: Iterable[int]) -> Iterator[Callable[..., Any]]:
    """joblib's threads go on after an error. Leaving this block waits for their jobs, and starts no more."""
    futures = {position: Future[None]() for position in positions}

    def watched(position: int, item: Any) -> Any:
        if not futures[position].set_running_or_notify_cancel():
            return None
        try:
            return job(position, item)
        finally:
            futures[position].set_result(None)

    try:
        yield watched
    finally:
        wait([future for future in futures.values() if not future.cancel()])


def _on_joblib(job: Callable[..., Any], n_jobs: int | None, pending: dict[int, Any]) -> Iterator[Any]:
    """Run the pending items, and take each out as it ends."""
    backend = get_active_backend()[0]
    streams = getattr(backend, "supports_return_generator", False)
    parallel = Parallel(n_jobs, return_as="generator_unordered" if streams else "list", batch_size=1)
    with _joined(job, pending) if getattr(backend, "supports_sharedmem", False) else nullcontext(job) as run:
        for position, result in parallel([delayed(run)(*entry) for entry in pending.items()]):
            del pending[position]
            yield position, result


def _on_dask(job: Callable[..., Any], client: Any, pending: dict[int, Any]) -> Iterator[Any]:
    """As `_on_joblib`, through Dask's client: joblib waits for ever on a job that Dask has given up."""
    from distributed import KilledWorker, as_completed

    # The data travels inside each job, because scattered data is lost with the worker that holds it.
    futures = [client.submit(partial(job, *entry), pure=False) for entry in pending.items()]
    try:
        for future in as_completed(futures, loop=client.loop):
            if not isinstance(future.exception(), KilledWorker):
                position, result = future.result()
                del pending[position]
                yield position, result
    finally:
        client.cancel(futures)
    if pending:
        raise BrokenExecutor("A job killed its Dask worker.")
