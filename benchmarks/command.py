"""The command from the shell: its start-up, ``fit`` with a report, and ``predict`` against pandas.

Run ``python benchmarks/command.py [start] [fit] [predict]``. Our times include starting Python; those of
pandas do not. Memory is the process's peak resident size, on Linux, which counts memory-mapped files.
"""

import contextlib
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from timing import best_time, print_header, print_ratio, timed

from bayesreduce import datasets

COMMAND = [sys.executable, "-m", "bayesreduce"]
# A child's peak memory starts from its parent's, so a small process starts the command and reads its peak.
GAUGE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)"
)


def run(*arguments: str) -> None:
    subprocess.run([*COMMAND, *arguments], check=True, capture_output=True)


def fit(name: str) -> None:
    datasets.load_frame(name).to_csv(f"{name}.csv", index=False)
    run("fit", f"{name}.csv", "--target", "last", "--out", f"{name}.skops", "--folds", "2")


def gauged(*arguments: str) -> tuple[float, float]:
    """Seconds and megabytes."""
    command = [sys.executable, "-c", GAUGE, *COMMAND, *arguments]
    return timed(lambda: float(subprocess.run(command, check=True, capture_output=True).stdout.split()[-1]))


def start_up() -> None:
    """On wine, where the work itself takes a few milliseconds."""
    print("| Start-up | Seconds |\n|---|---|")
    bare = best_time(lambda: subprocess.run([sys.executable, "-c", "import sklearn.pipeline"], check=True))
    print(f"| Python's `import sklearn.pipeline` alone | {bare:.2f} |")
    for line in (
        "--help",
        "fit --help",
        "predict wine.skops wine.csv",
        "transform wine.skops wine.csv",
        "outliers wine.csv",
    ):
        print(f"| `{line}` | {best_time(lambda line=line: run(*line.split())):.2f} |")


def fit_with_report() -> None:
    """On wine, and on normal noise in which five columns shift with the class."""
    print("| `fit --report` | Seconds | MB |\n|---|---|---|")
    rng = np.random.default_rng(0)
    for shape in [None, (200, 10_000), (5000, 30), (100_000, 30), (1_000_000, 30)]:
        if shape:
            rows, labels = rng.normal(size=shape).round(3), rng.integers(2, size=shape[0])
            rows[:, :5] += labels[:, None]
            names = [f"x{column}" for column in range(shape[1])]
            pyarrow.csv.write_csv(pa.table([*rows.T, labels], [*names, "y"]), "made.csv")
        seconds, megabytes = gauged(
            "fit", "made.csv" if shape else "wine.csv", "-t", "last", "--report", "r.html"
        )
        print(f"| {'{:,} x {:,}'.format(*shape) if shape else 'wine'} | {seconds:.1f} | {megabytes:.0f} |")


def compare_predict(name: str, n_rows: int) -> None:
    """On the data set's rows with noise added, to two decimals."""
    X, rng = datasets.load(name, as_frame=True)[0], np.random.default_rng(0)
    rows = X.to_numpy(float)[rng.integers(len(X), size=n_rows)]
    rows = np.round(rows + 0.3 * X.std().to_numpy() * rng.normal(size=rows.shape), 2)
    pyarrow.csv.write_csv(pa.table(list(rows.T), list(X)), "new.csv")

    ours, megabytes = gauged("predict", f"{name}.skops", "new.csv", "--out", "ours.csv")
    output = pd.read_csv("ours.csv")
    theirs = timed(lambda: (pd.read_csv("new.csv"), output.to_csv("theirs.csv", index=False)))[0]
    work = f"predict, {n_rows:,} rows, fitted to {name} ({len(X):,} rows)"
    print_ratio(work, "pandas read and write", ours, theirs, f"{megabytes:.0f} MB")


def predict() -> None:
    for name in ("pima", "landsat"):
        fit(name)
    print_header()
    for name, n_rows in [("wine", 10**6), ("wine", 4 * 10**6), ("pima", 10**6), ("landsat", 10**6)]:
        compare_predict(name, n_rows)


def main() -> None:
    fit("wine")  # also compiles
    parts = {"start": start_up, "fit": fit_with_report, "predict": predict}
    for name in sys.argv[1:] or parts:
        parts[name]()
        print()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main()
