"""What each stage of BPF's search, or a change to one of its settings, is worth.

    python benchmarks/settings.py                      # leaves out each optional stage in turn
    python benchmarks/settings.py RIDGE=8 "ZOOMS=(1,)"  # tries other settings

Each row is the mean over the bundled sets of accuracy.py, the same with two axes, some of them among
irrelevant columns, hidden shapes and a long table. A difference under 0.1 point is noise.
"""

import ast
import sys
import time
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from accuracy import REAL, SHAPES, print_table, splits
from peers import hidden_problem, waves

from bayesreduce import BPF
from bayesreduce.benchmark.data import with_irrelevant_columns
from bayesreduce.bpf import plan, settings

OPTIONAL = [
    stage.__name__ for stage in plan.STAGES[True, True] if stage.__name__ not in ("first_maps", "narrow")
]


def problems() -> Iterator[tuple[Any, ...]]:
    """The kind of problem, its name, BPF's parameters, and a split."""
    rng = np.random.default_rng(0)
    for name in REAL:
        for X, y, groups, X_test, y_test in splits(name):
            yield "Real", name, {}, X, y, groups, X_test, y_test
            yield "Two axes", name, {"n_components": 2}, X, y, groups, X_test, y_test
            if name in ("glass", "wdbc", "wine"):
                wider = with_irrelevant_columns(np.r_[X, X_test], 300, rng)
                yield "Irrelevant", name, {}, wider[: len(y)], y, groups, wider[len(y) :], y_test
    for shape in SHAPES:
        X, y = hidden_problem(shape, 4000, 20, 1)
        yield "Hidden", shape, {}, X[:1500], y[:1500], None, X[1500:], y[1500:]
    X, y = waves(110_000, 1)
    yield "Long", "waves", {}, X[:100_000], y[:100_000], None, X[100_000:], y[100_000:]


def measure() -> pd.Series:
    records, start = [], time.process_time()
    for kind, name, options, X, y, groups, X_test, y_test in problems():
        model = BPF(random_state=0, **options).fit(X, y, groups=groups)
        records.append((kind, name, 100 * (1 - model.score(X_test, y_test)), model.n_components_))
    by_set = pd.DataFrame(records, columns=["kind", "name", "error", "axes"]).groupby(
        ["kind", "name"], sort=False
    )
    means = by_set.mean().groupby("kind", sort=False).mean()
    return pd.Series(
        {**means["error"], "Axes, real": means["axes"]["Real"], "Seconds": time.process_time() - start}
    )


def main() -> None:
    BPF().fit(*waves(25_000, 0))  # compiles
    rows = {"As it is": measure()}
    for change in sys.argv[1:]:
        name, _, value = change.partition("=")
        with patch.object(settings, name, ast.literal_eval(value)):
            rows[f"`{change}`"] = measure()
    for name in () if sys.argv[1:] else OPTIONAL:
        others = tuple(stage for stage in plan.STAGES[True, True] if stage.__name__ != name)
        with patch.dict(plan.STAGES, {(True, True): others}):
            rows[f"Without `{name}`"] = measure()
    print_table(pd.DataFrame(rows).T, 2)


if __name__ == "__main__":
    main()
