"""Threads, forks, imports and the compiled code's cache."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from problems import checkerboard

import bayesreduce
from bayesreduce import BPF
from bayesreduce.core.threads import thread_map


def fitted_axes(n_jobs=None):
    return BPF(n_components=2, n_jobs=n_jobs, random_state=0).fit(*checkerboard(500, 4, 0)).components_


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    ).stdout


def test_threads_and_joblib_workers_give_the_same_fit():
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(fitted_axes, [None, None, None, 2])
    for other in others:
        assert_array_equal(first, other)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_fit():
    expected = fitted_axes()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(fitted_axes).get(timeout=120), expected)


def test_after_an_interrupt_no_further_item_starts():
    started = []

    def work(item):
        started.append(item)
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        threading.Event().wait(0.02)

    with pytest.raises(KeyboardInterrupt):
        thread_map(work, range(10_000))
    assert len(started) < 1000


def test_importing_the_estimators_loads_no_plotting_or_tuning():
    code = (
        "import sys; from bayesreduce import BPF; print({'matplotlib', 'optuna', 'skops'} & set(sys.modules))"
    )
    assert run_python(code).strip() == "set()"


def test_compiled_code_is_cached_outside_an_install_that_cannot_be_written(tmp_path):
    package = tmp_path / "site" / "bayesreduce"
    shutil.copytree(Path(bayesreduce.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "core" / "__pycache__").touch()  # a file in its place blocks the folder, even for root
    code = (
        "import numpy as np; from bayesreduce.core.optimise import _dot; "
        "print(_dot(np.ones(2), np.ones(2)), sum(_dot.stats.cache_hits.values()))"
    )
    home = {
        "PYTHONPATH": str(package.parent),
        "HOME": str(tmp_path),
        "NUMBA_CACHE_DIR": "",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    assert [run_python(code, **home).split() for _ in range(2)] == [["2.0", "0"], ["2.0", "1"]]
    nowhere = str(package / "core" / "__pycache__")
    assert run_python(code, **home | {"HOME": nowhere, "XDG_CACHE_HOME": nowhere}).split() == ["2.0", "0"]
