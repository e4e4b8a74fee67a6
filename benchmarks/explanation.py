"""Time and accuracy of `explain`, for 100 rows against 100 others: python benchmarks/explanation.py"""

import time

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bayesreduce import BPF, BPFRegressor, explain

N_CHECKED = 3  # rows whose values are compared with those from many more orders of the columns themselves


def problem(n_rows, n_columns, missing):
    """A curve of ten columns, a product of two, and a slope on 18, which share a factor with all others."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows + 200, n_columns)) + 0.5 * rng.normal(size=(n_rows + 200, 1))
    y = np.sin(X[:, :10].sum(axis=1) / 3) + X[:, 10] * X[:, 11] + X[:, 12:30].sum(axis=1) / 5
    X[rng.random(X.shape) < missing] = np.nan
    return pd.DataFrame(X).add_prefix("c"), y + 0.3 * rng.normal(size=len(y))


print("| Model | Training table | Processor seconds | Largest error of a sum | Relative error of values |")
print("|---|---|---|---|---|")
for n, p, missing in [(1000, 30, 0), (4000, 30, 0), (1000, 30, 0.05), (500, 100, 0), (200, 5000, 0)]:
    X, y = problem(n, p, missing)
    rows, background = X[n : n + 100], X[n + 100 :]
    for model, target in [(BPF(random_state=0), y > np.median(y)), (BPFRegressor(random_state=0), y)]:
        model.fit(X[:n], target[:n])
        explain(model, rows[:1], background)
        start = time.process_time()
        values = explain(model, rows, background)
        seconds = time.process_time() - start
        is_class = isinstance(model, BPF)
        output = np.diff(model.predict_log_proba(X[n:]))[:, 0] if is_class else model.predict(X[n:])
        gap, error = np.abs(values.sum(axis=1) - output[:100] + output[100:].mean()).max(), ""
        if p <= 100:
            opaque = make_pipeline(FunctionTransformer(), model)
            slow = explain(opaque, rows[:N_CHECKED], background, n_evaluations=1000 * p, random_state=1)
            error = f"{np.linalg.norm(values[:N_CHECKED] - slow) / np.linalg.norm(slow):.1%}"
        table = f"{n:,} x {p:,}" + (f", {missing:.0%} missing" if missing else "")
        print(f"| {type(model).__name__} | {table} | {seconds:.1f} | {gap:.0e} | {error} |", flush=True)
