import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.neighbors import KNeighborsClassifier

from bayesreduce.prepare import ColumnEncoder


def category(levels, **others):
    return pd.DataFrame({"level": [f"l{level}" for level in levels], **others})


@pytest.mark.parametrize("n_classes", [2, 5, 40])
@pytest.mark.parametrize("alone", [True, False])
def test_two_hundred_levels_that_decide_the_class(n_classes, alone):
    rng = np.random.default_rng(0)
    levels = rng.integers(200, size=4000)
    table, y = category(levels, **({} if alone else {"noise": rng.normal(size=4000)})), levels % n_classes
    encoder = ColumnEncoder()
    features = encoder.fit_transform(table[:3000], y[:3000])[:, encoder.sources_ == 0]
    assert features.shape[1] == min(n_classes - 1, 16)
    new = encoder.transform(table[3000:])[:, encoder.sources_ == 0]
    assert KNeighborsClassifier().fit(features, y[:3000]).score(new, y[3000:]) == 1


def test_a_table_of_counts_is_its_rows():
    levels, y = np.arange(140) // 2, np.arange(140) % 2
    counts = np.where(levels % 2 == y, 40, 10)
    weighted = ColumnEncoder().fit(category(levels), y, counts)
    repeated = ColumnEncoder().fit(category(levels.repeat(counts)), y.repeat(counts))
    assert_allclose(weighted.transform(category(levels)), repeated.transform(category(levels)))
    assert_allclose(np.abs(weighted.transform(category(levels))), 0.3, atol=0.02)


def test_a_rows_own_label_is_not_in_its_features():
    rng = np.random.default_rng(0)
    levels = rng.integers(1000, size=4000)
    chances = np.where(levels % 2, 0.8, 0.2)
    y = (rng.random(4000) < chances).astype(int)
    table, encoder = category(levels, x=rng.normal(size=4000)), ColumnEncoder()
    held_out, refitted = encoder.fit_transform(table, y)[:, 0], encoder.transform(table)[:, 0]
    assert (
        abs(np.corrcoef(held_out, y - chances)[0, 1])
        < 0.05
        < 0.2
        < abs(np.corrcoef(refitted, y - chances)[0, 1])
    )


@pytest.mark.parametrize("related", ["no", "copies", "groups"])
def test_identifiers_give_no_feature(related):
    rng = np.random.default_rng(0)
    subjects = np.arange(100).repeat(1 if related == "no" else 3)
    x = rng.normal(size=100)[subjects] if related == "copies" else rng.normal(size=len(subjects))
    groups = subjects if related == "groups" else None
    encoder = ColumnEncoder().fit(category(subjects, x=x), rng.integers(2, size=100)[subjects], groups=groups)
    assert encoder.sources_.tolist() == [1] and "'level'" in encoder.notes_[0] and encoder.levels_[0] == []


def test_words_among_many_numbers_are_text():
    tickets = [f"PC {i}" if i % 4 == 0 else str(1000 + i) for i in range(200)]
    table = pd.DataFrame({"ticket": tickets, "x": np.sqrt(np.arange(200))})
    for y in (None, np.arange(200) % 2):
        assert ColumnEncoder().fit(table, y).sources_.tolist() == [1]


def test_a_table_of_categories_alone_always_gives_features():
    rng = np.random.default_rng(0)
    levels = rng.integers(200, size=600)
    features = ColumnEncoder().fit_transform(category(levels), levels % 2)
    assert (
        np.mean((features[:, 0] > 0) == levels % 2) > 0.9 or np.mean((features[:, 0] < 0) == levels % 2) > 0.9
    )
    noise = pd.DataFrame(rng.integers(40, size=(600, 3))).astype("category")
    assert ColumnEncoder().fit_transform(noise, levels % 2).std(axis=0).all()


@pytest.mark.parametrize(
    ("n_levels", "n_each", "n_features"), [(16, 19, 15), (17, 19, 1), (17, 20, 17), (65, 20, 1)]
)
def test_frequent_levels_get_indicators_and_the_others_a_profile(n_levels, n_each, n_features):
    rng = np.random.default_rng(0)
    levels = np.arange(n_levels).repeat(n_each)
    table, y = category(levels, x=rng.normal(size=len(levels))), levels % 2
    encoder = ColumnEncoder().fit(table, y)
    features = encoder.transform(table)[:, encoder.sources_ == 0]
    assert features.shape[1] == n_features
    assert KNeighborsClassifier().fit(features, y).score(features, y) == 1


def test_a_level_that_is_one_group_gets_no_indicator():
    rng = np.random.default_rng(0)
    subjects = np.arange(20).repeat(30)
    encoder = ColumnEncoder().fit(category(subjects, x=rng.normal(size=600)), subjects % 2, groups=subjects)
    assert encoder.sources_.tolist() == [1]


@pytest.mark.parametrize("how", ["shift", "sign"])
def test_a_profile_recovers_what_a_level_does_to_a_marker(how):
    rng = np.random.default_rng(0)
    levels, y, noise = rng.integers(100, size=4000), rng.integers(2, size=4000), rng.normal(size=4000)
    effects = 5 * rng.normal(size=100) if how == "shift" else rng.choice([-1, 1], 100)
    x = effects[levels] + y + noise if how == "shift" else effects[levels] * (2 * y - 1) + noise
    encoder = ColumnEncoder()
    features = encoder.fit_transform(category(levels, x=x), y)
    (at,) = np.flatnonzero([name.endswith(" x)") for name in encoder.get_feature_names_out()])
    assert abs(np.corrcoef(features[:, at], effects[levels])[0, 1]) > 0.95
