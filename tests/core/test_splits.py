import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from bayesreduce import HonestKFold, datasets
from bayesreduce.core import rows as rows_module
from bayesreduce.core.related import by_first_row, related_rows
from bayesreduce.core.sample import draw_sample, held_out_splits, make_sample
from bayesreduce.core.validation import Labelled

seeds = st.integers(0, 10**6)
few = settings(max_examples=15, deadline=None, derandomize=True)


def replicated(X, copies, jitter, rng):
    """Shuffled noisy copies, and the row of X that each comes from."""
    origin = rng.permutation(np.repeat(np.arange(len(X)), copies))
    return X[origin] + jitter * np.nanstd(X, axis=0) * rng.normal(size=X[origin].shape), origin


def assert_together(groups, origin):
    """Copies share a group, and most groups hold only one sample's."""
    n_samples = len(set(origin))
    assert len(set(zip(groups, origin, strict=True))) == n_samples and groups.max() + 1 > 0.7 * n_samples


@pytest.mark.parametrize(
    ("copies", "jitter"), [(2, 0), (2, 1e-9), (3, 0.001), (2, 0.01), (12, 0.02), (3, 0.05)]
)
@pytest.mark.parametrize("name", ["bupa", "wdbc", "srbct"])
def test_replicates_are_found(name, copies, jitter):
    X, origin = replicated(datasets.load(name)[0][:150], copies, jitter, np.random.default_rng(0))
    assert_together(related_rows(X).groups, origin)


@pytest.mark.parametrize(
    "kind", ["a few rows", "uneven", "skewed", "wild row", "gaps", "long", "two columns", "tiny"]
)
def test_replicates_are_found_in_awkward_tables(kind):
    rng = np.random.default_rng(0)
    shape = {"long": (4000, 10), "two columns": (100, 2), "tiny": (6, 20)}.get(kind, (300, 8))
    X = rng.normal(size=shape)
    copies = {"a few rows": 1 + (np.arange(300) < 8), "uneven": rng.integers(1, 7, 300)}.get(kind, 3)
    if kind == "gaps":
        X[rng.random(shape) < 0.1] = np.nan
    X, origin = replicated(X, copies, 0.005 if kind == "two columns" else 0.02, rng)
    if kind == "skewed":
        X = np.exp(2 * X)
    if kind == "wild row":
        X, origin = np.r_[X * np.geomspace(1, 1000, 8), np.full((1, 8), -1e7)], np.r_[origin, 300]
    assert_together(related_rows(X).groups, origin)


@pytest.mark.parametrize(("copies", "jitter"), [(2, 0.2), (4, 0.1), (4, 0.2), (10, 0.1), (None, 0.15)])
def test_replicates_that_mingle_with_other_samples_are_mostly_held_out_together(copies, jitter):
    (X, y), rng = datasets.load("bupa"), np.random.default_rng(0)
    X, origin = replicated(X[:170], copies or rng.integers(1, 7, 170), jitter, rng)
    groups = related_rows(X, np.unique(y, return_inverse=True)[1][origin]).groups
    are_twins = (origin[:, None] == origin) & ~np.eye(len(X), dtype=bool)
    assert (groups[:, None] == groups)[are_twins].mean() > 0.65 and groups.max() > 90


def test_replicates_are_found_with_values_missing_in_different_cells():
    rng = np.random.default_rng(0)
    X, origin = replicated(rng.normal(size=(100, 10)), 3, 0.02, rng)
    X[rng.random(X.shape) < 0.1] = np.nan
    assert_together(related_rows(X).groups, origin)
    sample = make_sample(Labelled(np.nan_to_num(X, nan=5), origin % 2, np.ones(300), 2), source=X)
    assert_together(sample.groups, origin[sample.rows])


def test_replicates_are_found_beside_text_and_names():
    X, origin = replicated(np.random.default_rng(0).normal(size=(80, 5)), 2, 0.01, np.random.default_rng(1))
    frame = pd.DataFrame(X).assign(name=[f"s{i}" for i in range(160)], run=["a", None] * 80, row=range(160))
    assert_together(related_rows(frame).groups, origin)
    exact = pd.DataFrame(
        {"dose": origin / 7, "site": np.array(list("abc"))[origin % 3], "name": frame["name"]}
    )
    assert_array_equal(related_rows(exact).groups, by_first_row(origin))


def test_a_large_sparse_table_is_searched_as_it_is(monkeypatch):
    monkeypatch.setattr(rows_module, "MAX_DENSIFIED_CELLS", 0)
    origin = np.arange(300) % 100
    X = sparse.random_array((100, 500), density=0.05, format="csr", rng=0)[origin]
    assert_array_equal(related_rows(X).groups, origin)
    X.data *= np.random.default_rng(0).normal(1, 0.01, X.nnz)
    assert_array_equal(related_rows(X).groups, origin)
    assert related_rows(sparse.csr_array(np.eye(10)[origin % 10])).by_chance.all()


@pytest.mark.parametrize(
    "name", ["iris", "wine", "bupa", "glass", "vowel", "landsat", "breast_wisconsin", "srbct"]
)
def test_in_clean_tables_only_identical_rows_are_joined(name):
    X, y = datasets.load(name)
    groups = related_rows(X, np.unique(y, return_inverse=True)[1]).groups
    assert_array_equal(groups, by_first_row(np.unique(X, axis=0, return_inverse=True)[1].ravel()))


@pytest.mark.parametrize(
    "kind", ["dense", "curve", "tight classes", "faces", "tight clusters", "levels", "tails"]
)
def test_ordinary_neighbours_are_not_joined(kind):
    rng, y = np.random.default_rng(0), np.arange(1200) % 2
    X, turn = rng.normal(size=(1200, 6)), np.arange(1200)
    if kind == "dense":
        X, y = rng.normal(size=(50_000, 2)), np.arange(50_000) % 2
    elif kind == "curve":
        X = np.c_[np.cos(X[:, 0]), np.sin(X[:, 0])]
    elif kind == "levels":
        X = np.c_[np.eye(200)[turn % 200], np.exp(1.5 * X[:, 0])]
    elif kind == "tails":
        X = X / rng.normal(size=(1200, 1))
    else:
        cluster = turn % {"tight classes": 3, "faces": 400, "tight clusters": 8}[kind]
        X, y = X[cluster] + 0.01 * rng.normal(size=X.shape), y if kind == "tight clusters" else cluster
    assert related_rows(X, y).groups.max() + 1 == len(y)


@few
@given(seeds)
def test_groups_do_not_depend_on_units_or_on_the_order_of_rows_and_columns(seed):
    rng = np.random.default_rng(seed)
    X, _ = replicated(rng.normal(size=(50, 5)), rng.integers(1, 4, 50), 0.03, rng)
    order = rng.permutation(len(X))
    changed = (X * rng.choice([-1e6, 1e-6, 3], 5) + 1)[order][:, rng.permutation(5)]
    assert_array_equal(related_rows(changed).groups, by_first_row(related_rows(X).groups[order]))


@few
@given(seeds, st.sampled_from([3, 10, 100]))
def test_no_split_parts_copies_or_groups_and_every_row_is_tested(seed, n_groups):
    rng = np.random.default_rng(seed)
    X, origin = replicated(rng.normal(size=(60, 8)), 2, 0.01, rng)
    groups, cv = rng.integers(n_groups, size=120), HonestKFold(4, 2, seed)
    splits = list(cv.split(X, origin % 2, groups))
    assert len(splits) == cv.get_n_splits(X, origin % 2, groups) == 2 * min(4, n_groups)
    assert_array_equal(np.bincount(np.concatenate([test for _, test in splits])), 2)
    sample = make_sample(Labelled(X, origin % 2, np.ones(120), 2), groups)
    splits += [(sample.rows[train], sample.rows[test]) for train, test in held_out_splits(sample, 4, rng)]
    for train, test in splits:
        assert not set(origin[train]) & set(origin[test]) and not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("form", ["flags", "indicators", "text"])
def test_rows_that_must_repeat_by_chance_stay_learnable(form):
    rng = np.random.default_rng(0)
    flags, level = rng.integers(2, size=(600, 4)), rng.integers(60, size=600)
    X = {"flags": flags, "indicators": np.eye(60)[level], "text": pd.DataFrame({"level": level.astype(str)})}[
        form
    ]
    pattern = flags @ [1, 2, 4, 8] if form == "flags" else level
    for train, test in HonestKFold(random_state=0).split(X, pattern % 2):
        assert np.isin(pattern[test], pattern[train]).mean() > 0.95


@pytest.mark.parametrize("routing", [False, True])
def test_scikit_learn_takes_it_as_a_splitter(routing):
    rng, groups = np.random.default_rng(0), np.arange(300) // 5
    X, y = rng.normal(size=(60, 9))[groups] + rng.normal(0, 0.5, (300, 9)), groups % 2
    with config_context(enable_metadata_routing=routing):
        passed = {"params": {"groups": groups}} if routing else {"groups": groups}
        scores = cross_val_score(KNeighborsClassifier(1), X, y, cv=HonestKFold(random_state=0), **passed)
        search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1]}, cv=HonestKFold(5, 2))
        assert search.fit(X, y, groups=groups % 3).n_splits_ == 6
    assert scores.mean() < 0.65


def test_impossible_splits_are_named():
    X, y = np.random.default_rng(0).normal(size=(20, 3)), np.arange(20) % 2
    with pytest.raises(ValueError, match="in one group"):
        next(HonestKFold().split(X, y, np.zeros(20)))
    with pytest.raises(ValueError, match="same samples"):
        next(HonestKFold().split(np.r_[X, X], np.r_[y, y], np.arange(40) // 20))
    with pytest.raises(ValueError, match="at least 2"):
        HonestKFold(1)


def test_a_sample_knows_its_rows_and_is_never_tested_on_itself():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    sample = draw_sample(Labelled(X, np.arange(500) % 2, np.ones(500), 2), 200, rng).thinned(50, rng)
    assert_array_equal(X[sample.rows], sample.X)
    assert held_out_splits(make_sample(Labelled(X[:2], np.arange(2), np.ones(2), 2)), 5, rng) == []


def test_rows_of_zeros_among_measurements_are_not_copies_of_one_row():
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(600, 6)) * (rng.random((600, 6)) < 0.2)
    is_empty = ~X.any(axis=1)
    assert (related_rows(X).by_chance == is_empty).all()
    copied = np.r_[X, np.tile(X[~is_empty][0], (300, 1))]
    assert not related_rows(copied).by_chance[600:].any()
