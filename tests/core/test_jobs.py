"""The job runner, and the settings of the process that it must put back."""

import operator
import os
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import joblib
import pytest
import sklearn
from threadpoolctl import OpenBLASController, ThreadpoolController, threadpool_limits

from bayesreduce.core import process, threads
from bayesreduce.core.threads import job_map, one_blas_thread, recorded_warnings, run_jobs, thread_map


def blas_limits():
    return {each["num_threads"] for each in ThreadpoolController().select(user_api="blas").info()}


def on_another_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


@pytest.fixture
def two_blas_threads():
    """A limit of two that no thread controls."""
    limiter = threadpool_limits(2, "blas")
    OpenBLASController.clear_controlling_thread()
    if blas_limits() != {2}:
        pytest.skip("needs a BLAS with threads")
    yield
    with limiter:
        pass


@pytest.fixture(autouse=True)
def two_pool_threads(monkeypatch):
    monkeypatch.setattr(threads, "_thread_budget", lambda: 2)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["sequential", "threading", "multiprocessing", "loky"])
def test_jobs_come_back_in_order_and_see_the_callers_settings(backend):
    with sklearn.config_context(enable_metadata_routing=True), joblib.parallel_config(backend=backend):
        assert job_map(operator.neg, range(7), 2) == [0, -1, -2, -3, -4, -5, -6]
        assert job_map(operator.call, [sklearn.get_config] * 3, 2) == [sklearn.get_config()] * 3


def test_a_job_that_kills_its_process_costs_only_its_own_result():
    def job(number):  # sent by value, so that the workers need not import this module
        return os._exit(1) if number == 2 else number**2

    assert dict(run_jobs(job, range(4), 2, if_crashed=str)) == {0: 0, 1: 1, 2: "2", 3: 9}


@pytest.mark.parametrize("user_sets_a_limit", [False, True])
def test_the_limit_holds_until_the_last_thread_leaves_whoever_came_first(two_blas_threads, user_sets_a_limit):
    if user_sets_a_limit:
        threadpool_limits(2, "blas")
    with ThreadPoolExecutor(1) as other:
        with one_blas_thread:
            other.submit(one_blas_thread.__enter__).result()
        assert other.submit(blas_limits).result() == {1}
        other.submit(one_blas_thread.__exit__).result()
        assert blas_limits() == other.submit(blas_limits).result() == {2}


def test_afterwards_any_thread_can_set_a_limit(two_blas_threads):
    def limited():
        with threadpool_limits(1, "blas"):
            return blas_limits()

    with one_blas_thread:
        pass
    assert on_another_thread(limited) == {1} and blas_limits() == {2}


def test_a_library_with_a_limit_for_each_thread_is_restored_on_each(monkeypatch):
    class PerThread(threading.local):
        internal_api, num_threads = "mkl", 4

        def set_num_threads(self, limit):
            self.num_threads = limit

    library, both = PerThread(), threading.Barrier(2, timeout=30)

    def limit_once_both_run(_):
        both.wait()
        return library.num_threads

    blas = SimpleNamespace(lib_controllers=[library], select=process._blas().select)
    monkeypatch.setattr(process, "_blas", lambda: blas)
    assert thread_map(limit_once_both_run, range(2)) == [1, 1]
    assert library.num_threads == threads._pool().submit(lambda: library.num_threads).result() == 4


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_jobs_that_change_the_filters_in_overlapping_turns_leave_nothing(n_jobs):
    turns = [threading.Event() for _ in range(3)]

    def silence(is_second):
        assert not is_second or turns[0].wait(30)
        with warnings.catch_warnings(record=True, action="ignore"):
            turns[is_second].set()
            assert turns[is_second + 1].wait(30)
        turns[2].set()

    before = list(warnings.filters), warnings.showwarning, warnings._showwarnmsg_impl
    with joblib.parallel_config(backend="threading"):
        job_map(silence, [0, 1], n_jobs)
    assert (warnings.filters, warnings.showwarning, warnings._showwarnmsg_impl) == before


def test_a_thread_records_its_own_warnings_and_its_helpers_but_no_others():
    def warn(text):
        warnings.warn(text, stacklevel=1)

    with pytest.warns(match="other") as shown, recorded_warnings() as recorded:
        thread_map(warn, ["own"] * 20)
        on_another_thread(lambda: warn("other"))
    assert [str(each) for each in recorded] == ["own"] * 20 and len(shown) == 1


@pytest.mark.parametrize("ending", ["a job fails", "the caller stops"])
def test_no_job_outlives_its_call_on_threads(ending):
    running, slow_has_begun = set(), threading.Event()

    def job(item):
        if item == 0:
            slow_has_begun.wait(10)
            return 1 / (ending != "a job fails")
        running.add(item)
        slow_has_begun.set()
        time.sleep(0.2)
        running.remove(item)

    with joblib.parallel_config(backend="threading"), warnings.catch_warnings(action="ignore"):
        results = run_jobs(job, range(6), 2)
        if ending == "a job fails":
            with pytest.raises(ZeroDivisionError):
                next(results)
        else:
            assert next(results) == (0, 1)
            results.close()
    assert slow_has_begun.is_set() and not running and not process.kept_warning_filters.is_open
