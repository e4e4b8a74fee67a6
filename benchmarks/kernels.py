"""The kernel engine and L2PDM beside their peers.

python benchmarks/kernels.py [pairs] [landsat] [predict] [grid] [startup]
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from typing import Any

import numpy as np
import sklearn.neighbors
from KDEpy import FFTKDE
from peers import hidden_problem, nca_2d
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax
from sklearn.pipeline import make_pipeline
from timing import best_time, print_header, print_ratio, timed

from bayesreduce import BPF, L2PDM, KernelBayes, KernelDensity, datasets
from bayesreduce.density.exact import PairSums


def error(model: Any, X: Any, y: Any) -> str:
    return f"{100 * (1 - model.score(X, y)):.2f}%"


def pairs() -> None:
    n, rng = 5000, np.random.default_rng(0)
    for d in (2, 8):
        sums = PairSums(rng.integers(3, size=n), np.ones(n), 3, d)
        seconds = best_time(partial(sums.evaluate, rng.normal(size=(n, d)), np.eye(3)), 20)
        print(f"| Value and gradient, d={d} | | {seconds:.3g} | | | {seconds / n**2 * 1e9:.2f} ns a pair |")


def landsat() -> None:
    X, y = datasets.load("landsat")
    train, test = (X[:4435], y[:4435]), (X[4435:], y[4435:])
    theirs, nca = timed(partial(nca_2d().fit, *train))
    reducer, bpf = L2PDM(2, n_init=1, random_state=0), BPF(n_components=2, random_state=0)
    ours = best_time(partial(reducer.fit, *train))
    followed = make_pipeline(reducer, sklearn.neighbors.KNeighborsClassifier()).fit(*train)
    note = f"5-NN error {error(followed, *test)} against {error(nca, *test)}"
    print_ratio("`L2PDM(2, n_init=1).fit`, Landsat", "NCA", ours, theirs, note)
    ours = best_time(partial(bpf.fit, *train), 3)
    print_ratio("`BPF(n_components=2).fit`, Landsat", "NCA", ours, theirs, f"error {error(bpf, *test)}")


def predict() -> None:
    rng = np.random.default_rng(0)
    for d in (2, 8):
        y = rng.integers(3, size=20_000)
        X, queries = rng.normal(size=(2, 20_000, d)) + y[:, None]
        queries[:200] *= 5
        h = 0.25 if d == 2 else 0.5
        densities = [sklearn.neighbors.KernelDensity(bandwidth=h).fit(X[y == k]) for k in range(3)]
        theirs = sum(timed(partial(density.score_samples, queries))[0] for density in densities)
        exponents = -cdist(queries[:1000], X, "sqeuclidean") / (2 * h * h)
        exact = softmax(np.array([logsumexp(exponents[:, y == k], axis=1) for k in range(3)]).T, axis=1)
        for bandwidth in (h, "auto"):
            model = KernelBayes(bandwidth).fit(X, y)
            gap = np.abs(model.predict_proba(queries[:1000]) - exact).max()
            work = f"`KernelBayes({bandwidth!r}).predict_proba`, 20,000 from 20,000, d={d}"
            note = f"within {gap:.0e} of exact" if bandwidth == h else ""
            print_ratio(
                work,
                "`KernelDensity` a class",
                best_time(partial(model.predict_proba, queries)),
                theirs,
                note,
            )


def grid() -> None:
    for d, points in ((1, 1024), (2, 256)):
        X = np.random.default_rng(0).normal(size=(1_000_000, d))
        at = FFTKDE(bw=0.1).fit(X).evaluate(points)[0].reshape(-1, d)
        theirs = best_time(lambda X=X, points=points: FFTKDE(bw=0.1).fit(X).evaluate(points), 50)
        ours = best_time(lambda X=X, at=at: KernelDensity(0.1).fit(X).score_samples(at), 50)
        print_ratio(
            f"`KernelDensity`, 1,000,000 points on a grid of {len(at):,}, d={d}", "`FFTKDE`", ours, theirs
        )


def startup() -> None:
    def seconds(setup: str, work: str, **environment: str) -> float:
        code = (
            f"import time; {setup}; start = time.perf_counter(); {work}; print(time.perf_counter() - start)"
        )
        return float(subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment))

    importing = min(seconds("import sklearn.base", "from bayesreduce import BPF") for _ in range(3))
    print(f"| `from bayesreduce import BPF`, after scikit-learn | | {importing:.2f} | | | |")
    setup = "from bayesreduce import BPF, datasets; X, y = datasets.load('pima')"
    for note, change in [("", ""), (", with missing values", "; X = X * 1.0; X.flat[::19] = float('nan')")]:
        with tempfile.TemporaryDirectory() as cache:
            for which in ("ever", "of a later process"):
                first = seconds(setup + change, "BPF().fit(X, y).predict(X)", NUMBA_CACHE_DIR=cache)
                print(f"| The first fit {which}{note} | | {first:.2f} | | | |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pairs, landsat, predict, grid, startup)}
    BPF().fit(*hidden_problem("spiral", 5000, 4, 0))  # compiles
    print_header()
    for name in sys.argv[1:] or parts:
        parts[name]()
