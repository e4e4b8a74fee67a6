"""Predicting rows with missing values, beside the same rows complete: python benchmarks/missing.py"""

from functools import partial

import numpy as np
from timing import best_time

from bayesreduce import BPF, datasets

N_ROWS, MISSING = 10_000, 0.05

print(f"| {N_ROWS:,} rows | Axes | Complete (s) | {MISSING:.0%} missing (s) |\n|---|---|---|---|")
for name in ("pima", "wdbc", "landsat", "srbct"):
    (X, y), rng = datasets.load(name), np.random.default_rng(0)
    model = BPF(random_state=0).fit(X, y)
    rows = X[rng.integers(len(X), size=N_ROWS)]
    tables = rows, np.where(rng.random(rows.shape) < MISSING, np.nan, rows)
    complete, missing = (best_time(partial(model.predict_proba, table), budget=6) for table in tables)
    print(f"| {name} | {model.n_components_} | {complete:.3f} | {missing:.3f} |", flush=True)
