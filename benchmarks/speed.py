"""BPF's time and memory beside the fastest good peers, each on all cores but the SVM grid.

    python benchmarks/speed.py small | million | growth | classes | sparse
    python benchmarks/speed.py wide [FILE.csv ...]
    python benchmarks/speed.py long [FILE.csv ...] [FOLDER]

A file's last column is the class. FOLDER holds Fashion-MNIST's four files, as Debian's package
dataset-fashion-mnist installs them. Boosting takes minutes on it.
"""

import gzip
import pickle
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from peers import boosting, forest, hidden_problem, rare_outcome, svm_grid, waves
from scipy import sparse as sp
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from timing import best_time, peak_megabytes, print_header, print_ratio, timed

from bayesreduce import BPF, datasets
from bayesreduce.benchmark.data import with_irrelevant_columns


def error(model: Any, X: Any, y: Any) -> str:
    return f"{100 * (1 - model.score(X, y)):.2f}%"


def read(path: str) -> tuple[Any, Any]:
    frame = pd.read_csv(path)
    return frame.iloc[:, :-1].to_numpy(float), frame.iloc[:, -1].to_numpy(str)


def print_means(work: str, peer: str, times: list[list[float]]) -> None:
    ratios = [theirs / ours for ours, theirs in times]
    note = f"geometric means; ratios from {min(ratios):.1f} to {max(ratios):.1f}"
    print_ratio(work, peer, *np.exp(np.log(times).mean(axis=0)), note)


def fit_times(X: Any, y: Any, peer: Any) -> list[float]:
    return [best_time(partial(model.fit, X, y), 2, 1) for model in (BPF(random_state=0), peer)]


def small() -> None:
    tables = [
        table for name in datasets.names("classification") if len((table := datasets.load(name))[1]) <= 1000
    ]
    times = [fit_times(X, y, svm_grid(X.shape[1])) for X, y in tables]
    print_means(f"`fit`, the {len(times)} bundled sets of up to 1,000 rows", "SVM grid", times)


def wide(*paths: str) -> None:
    rng, tables = np.random.default_rng(0), [datasets.load("srbct"), *map(read, paths)]
    tables += [
        (with_irrelevant_columns(X, 500, rng), y) for X, y in map(datasets.load, ("wine", "wdbc", "vowel"))
    ]
    print_means(
        f"`fit`, {len(tables)} wide tables", "Forest of 300", [fit_times(X, y, forest()) for X, y in tables]
    )


def fashion_mnist(folder: Path) -> list[Any]:
    def part(name: str, offset: int) -> Any:
        return np.frombuffer(
            gzip.decompress(next(folder.glob(f"{name}*")).read_bytes()), np.uint8, offset=offset
        )

    images = [part(f"{side}-images", 16).reshape(-1, 784).astype(np.float32) for side in ("train", "t10k")]
    return [*images, part("train-labels", 8), part("t10k-labels", 8)]


def long_tables(paths: tuple[str, ...]) -> Iterator[tuple[str, list[Any]]]:
    yield "rare", train_test_split(*rare_outcome(150_000, 0), train_size=100_000, shuffle=False)
    yield "waves", train_test_split(*waves(520_000, 0), train_size=500_000, shuffle=False)
    for path in map(Path, paths):
        if path.is_dir():
            yield "Fashion-MNIST", fashion_mnist(path)
        else:
            X, y = read(str(path))
            yield (
                path.name.partition(".")[0],
                train_test_split(X, y, train_size=0.7, stratify=y, random_state=0),
            )


def long(*paths: str) -> None:
    predicting = []
    for name, (X, X_test, y, y_test) in long_tables(paths):
        models = {"BPF": BPF(random_state=0), "Forest of 100": forest(100), "Boosting": boosting()}
        if len(X) > 100_000:
            del models["Forest of 100"]  # it would take minutes
        seconds = {key: timed(partial(model.fit, X, y))[0] for key, model in models.items()}
        losses = {
            key: log_loss(y_test, model.predict_proba(X_test).clip(1e-6).astype(np.float32))
            for key, model in models.items()
        }
        scores = {key: f"{error(model, X_test, y_test)}, {losses[key]:.3f}" for key, model in models.items()}
        bpf, rows = models["BPF"], np.resize(X_test, (100_000, X.shape[1]))
        for peer in list(models)[1:]:
            work = f"`fit`, {name}, {len(X):,} x {X.shape[1]}"
            print_ratio(work, peer, seconds["BPF"], seconds[peer], f"{scores['BPF']} against {scores[peer]}")
        if "Forest of 100" not in models:
            continue
        predicting.append(
            [best_time(partial(models[key].predict_proba, rows), 3) for key in ("BPF", "Forest of 100")]
        )
        row, size = best_time(partial(bpf.predict, X[:1]), 50), len(pickle.dumps(bpf))
        note = f"{bpf.n_components_} axes; model {size / 1e6:.1f} MB; one row in {row * 1e3:.2f} ms"
        print_ratio(f"`predict_proba`, 100,000 rows of {name}", "Forest of 100", *predicting[-1], note)
    print_means("`predict_proba`, 100,000 rows of each", "Forest of 100", predicting)


def million() -> None:
    X, X_test, y, y_test = train_test_split(
        *hidden_problem("spiral", 1_020_000, 50, 0), train_size=10**6, shuffle=False
    )
    ours = best_time(partial((bpf := BPF(n_components=2, random_state=0)).fit, X, y), 2, 9)
    for solver in ("svd", "lsqr"):
        theirs = best_time(partial(LinearDiscriminantAnalysis(solver).fit, X, y), 2, 9)
        work = "`BPF(n_components=2).fit`, a spiral in 1,000,000 x 50"
        print_ratio(
            work, f"scikit-learn's LDA, {solver}", ours, theirs, f"error {error(bpf, X_test, y_test)}"
        )


def growth() -> None:
    for name, (X, y) in {
        "rings": hidden_problem("rings", 2_020_000, 20, 0),
        "waves": waves(2_020_000, 0),
    }.items():
        X = X.astype(np.float32)
        for n in (2000, 20_000, 200_000, 2_000_000):
            work = partial((model := BPF(random_state=0)).fit, X[:n], y[:n])
            seconds, memory = timed(work)[0], peak_megabytes(work)
            note = f"error {error(model, X[-20_000:], y[-20_000:])}; {memory:.0f} MB"
            print(f"| `fit`, {name}, {n:,} x 20 | | {seconds:.3g} | | | {note} |", flush=True)


def classes() -> None:
    """Normal classes of 40 rows in 50 columns: ten times the classes is ten times the rows too."""
    for n_classes in (50, 500):
        rng, y = np.random.default_rng(0), np.arange(50 * n_classes) % n_classes
        X, n = 0.7 * rng.normal(size=(n_classes, 50))[y] + rng.normal(size=(len(y), 50)), 40 * n_classes
        start = time.process_time()
        seconds, model = timed(partial(BPF(random_state=0).fit, X[:n], y[:n]))
        note = f"{time.process_time() - start:.3g} s of processor; error {error(model, X[n:], y[n:])}"
        print(f"| `fit`, {n_classes} classes, {n:,} x 50 | | {seconds:.3g} | | | {note} |", flush=True)


def sparse() -> None:
    """Counts of 100 words a row, from a vocabulary of 50,000 whose frequencies differ a little by class."""
    rng, y, width = np.random.default_rng(0), np.arange(24_000) % 2, 50_000
    rates = (
        np.exp(0.6 * rng.normal(size=(2, width)) * (rng.random(width) < 0.3))
        / np.arange(10, width + 10) ** 0.8
    )
    words = np.stack([rng.choice(width, (len(y) // 2, 100), p=own / own.sum()) for own in rates], axis=1)
    X = sp.csr_array((np.ones(words.size), (np.arange(len(y)).repeat(100), words.ravel())), (len(y), width))
    X, X_test, y, y_test = train_test_split(X, y, train_size=20_000, shuffle=False)
    (ours, bpf), (theirs, peer) = (
        timed(partial(m.fit, X, y)) for m in (BPF(random_state=0), LogisticRegression(C=0.1))
    )
    memory = peak_megabytes(partial(bpf.fit, X, y))
    note = f"{error(bpf, X_test, y_test)} against {error(peer, X_test, y_test)}; {memory:.0f} MB"
    print_ratio("`fit`, sparse 20,000 x 50,000", "Logistic regression", ours, theirs, note)


if __name__ == "__main__":
    BPF().fit(*(warm := waves(25_000, 1))).predict(warm[0])  # compiles
    print_header()
    parts = small, wide, long, million, growth, classes, sparse
    {part.__name__: part for part in parts}[sys.argv[1]](*sys.argv[2:])
