"""What holds for every estimator in the name tables, on seeded random and degenerate input."""

import re

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from sklearn.base import clone, is_classifier

import bayesreduce
from bayesreduce import BPF, BPFRegressor, KernelDensity
from bayesreduce.classify import CLASSIFIERS
from bayesreduce.core.names import seed_estimator
from bayesreduce.reduction import REDUCERS
from bayesreduce.scatter import SCATTERS, RobustScatter

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")

ESTIMATORS = {name: make() for name, make in (REDUCERS | CLASSIFIERS | SCATTERS).items()} | {
    "bpf": BPF(),
    "bpf, paper": BPF(refine=False),
    "bpf, warp": BPF(warp=True),
    "bpf, robust": BPF("lda", scatter="mcd"),
    "bpf, number": BPFRegressor(),
    "density": KernelDensity(),
}
for model in ESTIMATORS.values():
    seed_estimator(model, 0).set_params(**{"scale": True} if "scale" in model.get_params() else {})

# Random starts are drawn by position, so another order can end in another local optimum.
STARTS_FROM_ROWS = {"mcd", "mve", "robpca", "bpf, robust"}
# Its starts are computed in a basis that depends on the order of the columns, as R's are.
SEES_COLUMN_ORDER = {"mrcd_fisher"}

seeds = st.integers(0, 10_000)
few_examples = settings(max_examples=3)


def each(names):
    return pytest.mark.parametrize("name", [name for name in ESTIMATORS if name in names])


def table(seed, n_rows=90, width=4):
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 3
    X = rng.normal(size=(n_rows, width)) + 3 * np.eye(3, width)[y]
    return X @ (np.eye(width) + 0.3 * rng.normal(size=(width, width))), y, rng


def answer(name, X, y, new=None):
    """What the fitted estimator says of the rows, in a form that signs and rotations of axes leave alone."""
    model, new = clone(ESTIMATORS[name]).fit(X, y), X if new is None else new
    if is_classifier(model):
        return model.predict_proba(new)
    if isinstance(model, RobustScatter):
        return model.mahalanobis(new)
    return pdist(model.transform(new)) if hasattr(model, "transform") else model.score_samples(new)


def assert_same(first, second):
    assert_allclose(first, second, rtol=2e-3, atol=2e-3)


def test_the_tables_hold_every_public_estimator():
    public = {getattr(bayesreduce, name) for name in bayesreduce.__all__}
    assert {kind for kind in public if isinstance(kind, type)} == {
        bayesreduce.HonestKFold,
        bayesreduce.ProjectionPursuit,
        bayesreduce.Tuner,
        *map(type, ESTIMATORS.values()),
    }


@each(set(ESTIMATORS) - STARTS_FROM_ROWS)
@few_examples
@given(seeds)
def test_row_order_does_not_matter(name, seed):
    X, y, rng = table(seed)
    order = rng.permutation(len(X))
    assert_same(answer(name, X, y), answer(name, X[order], y[order], X))


@each(set(ESTIMATORS) - SEES_COLUMN_ORDER)
@few_examples
@given(seeds)
def test_column_order_does_not_matter(name, seed):
    X, y, rng = table(seed)
    assert_same(answer(name, X, y), answer(name, X[:, rng.permutation(X.shape[1])], y))


@each(set(ESTIMATORS) - {"density"})
@few_examples
@given(seeds)
def test_units_do_not_matter(name, seed):
    X, y, rng = table(seed)
    other = (X + rng.uniform(-100, 100, X.shape[1])) * 10 ** rng.uniform(-8, 8, X.shape[1])
    assert_same(answer(name, X, y), answer(name, other, y))


@each(set(ESTIMATORS) - {"bpf, number"})
@few_examples
@given(seeds)
def test_label_names_do_not_matter(name, seed):
    X, y, _ = table(seed)
    plain, named = answer(name, X, y), answer(name, X, np.array(["c", "b", "a"])[y])
    assert_same(plain, named[:, ::-1] if named.ndim == 2 else named)


@each({*REDUCERS, *CLASSIFIERS, "bpf", "bpf, paper", "bpf, number", "density"} - {"robpca", "pcp"})
@few_examples
@given(seeds)
def test_duplicates_are_weights(name, seed):
    X, y, rng = table(seed)
    counts = rng.integers(1, 4, len(X))
    weighted = clone(ESTIMATORS[name]).fit(X, y, sample_weight=counts)
    repeated = clone(ESTIMATORS[name]).fit(X.repeat(counts, axis=0), y.repeat(counts))
    method = next(name for name in ("predict_proba", "transform", "score_samples") if hasattr(weighted, name))
    assert_same(getattr(weighted, method)(X), getattr(repeated, method)(X))


@each(ESTIMATORS)
@pytest.mark.parametrize("layout", [np.float32, np.int64, np.asfortranarray])
def test_input_is_only_read_and_rows_are_answered_alone(name, layout):
    X, y, _ = table(0)
    X = layout(100 * X)
    before = X.copy()
    X.flags.writeable = y.flags.writeable = False
    together = answer(name, X, y, X[:2])
    assert_array_equal(X, before)
    assert_allclose(answer(name, X, y)[: len(together)], together, rtol=1e-4, atol=1e-6)


DEGENERACIES = {
    "constant column": lambda X, rng: np.c_[X, np.ones(len(X))],
    "copied column": lambda X, rng: np.c_[X, X[:, :1]],
    "binary": lambda X, rng: 1.0 * (X > 0),
    "mostly zero": lambda X, rng: X * (rng.random(X.shape) < 0.15),
    "few distinct rows": lambda X, rng: X[rng.integers(2, size=len(X))],
    "one far row": lambda X, rng: X * np.r_[1e12, np.ones(len(X) - 1)][:, None],
    "huge": lambda X, rng: 1e140 * X,
    "too huge to square": lambda X, rng: 1e200 * np.tanh(X),
    "tiny": lambda X, rng: 1e-140 * X,
    "far from the origin": lambda X, rng: X + 1e12,
    "all the same": lambda X, rng: 0 * X,
}


def is_true_of(message, X):
    """Whether the message is a known refusal, and the cause that it names holds for this table."""
    n_rows, width = X.shape
    copies = np.unique(X, axis=0, return_counts=True)[1].max()
    causes = {
        "Every column of X is constant": copies == n_rows,
        "identical.* suggest no bandwidth": copies == n_rows,
        f"of the {n_rows} rows are identical": copies > n_rows / 2,
        "needs at least 8 rows": n_rows < 8,
        "values too large to square": np.abs(X).max() > 1e150,
        f"needs more than {width + 1} rows for {width} columns": n_rows <= width + 1,
    }
    return any(holds and re.search(cause, message) for cause, holds in causes.items())


@each(ESTIMATORS)
@settings(max_examples=40)
@given(
    st.sampled_from(sorted(DEGENERACIES)),
    st.sampled_from([3, 4, 7, 40]),
    st.sampled_from([1, 2, 5, 30]),
    seeds,
)
@example("one far row", 40, 5, 0)
def test_degenerate_input_gives_numbers_or_a_clear_error(name, kind, n_rows, width, seed):
    X, y, rng = table(seed, n_rows, width)
    X = DEGENERACIES[kind](X, rng)
    try:
        result = answer(name, X, y, np.r_[X, X[::-1] * 1.5])
    except ValueError as error:
        assert is_true_of(str(error), X), error
    else:
        assert not np.isnan(result).any()
        assert name in SCATTERS or np.isfinite(result).all()  # a row off an exact fit is infinitely far
