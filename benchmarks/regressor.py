"""BPFRegressor on a long table, beside boosting: a smooth function of three directions among 20 columns.

python benchmarks/regressor.py [ROWS]
"""

import sys
import time
import tracemalloc

import numpy as np
from scipy.stats import ortho_group
from sklearn.ensemble import HistGradientBoostingRegressor

from bayesreduce import BPFRegressor


def problem(n, rng):
    X = rng.normal(size=(n, 20))
    a, b, c = (X @ ortho_group.rvs(20, random_state=rng)[:, :3]).T
    return X, np.sin(2 * a) + b * c / 2 + np.tanh(b) + 0.2 * rng.normal(size=n)


def main(n=500_000):
    X, y = problem(n + 20_000, np.random.default_rng(0))
    BPFRegressor().fit(X[:300], y[:300])  # compiles
    for model in (BPFRegressor(random_state=0), HistGradientBoostingRegressor(random_state=0)):
        tracemalloc.start()
        start, processor = time.perf_counter(), time.process_time()
        model.fit(X[:n], y[:n])
        seconds, processor = time.perf_counter() - start, time.process_time() - processor
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        error = np.sqrt(np.mean(np.square(model.predict(X[n:]) - y[n:])))
        print(
            f"{type(model).__name__}: RMSE {error:.3f} (noise 0.2), "
            f"{seconds:.1f} s, {processor:.1f} s of processor, {peak:.0f} MB"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
