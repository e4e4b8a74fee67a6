import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine

from bayesreduce.prepare import ColumnEncoder


@pytest.mark.parametrize("warp", [False, "auto", True])
def test_far_values_that_imply_nothing_are_missing_values(warp):
    X, y = load_wine(return_X_y=True)
    rng = np.random.default_rng(0)
    is_wild = rng.random(X.shape) < 0.01
    is_wild[5] = True
    wild = np.where(is_wild, X.mean(0) + X.std(0) * rng.choice([-300, 40, 1000], X.shape), X)
    gappy, encoder = np.where(is_wild, np.nan, X), ColumnEncoder(warp)
    assert_allclose(encoder.fit_transform(wild, y), ColumnEncoder(warp).fit_transform(gappy, y))
    assert_array_equal(encoder.is_unusual(wild), is_wild.any(axis=1))
    assert np.flatnonzero(encoder.is_blank(wild)).tolist() == [5]
    assert_array_equal(ColumnEncoder(repair=False).fit_transform(wild, y), wild)


@pytest.mark.parametrize("share", [0.05, 0.2, 0.45])
@pytest.mark.parametrize("levels", [2, 5, 1000])
def test_a_frequent_code_is_an_ordinary_gap(share, levels):
    rng = np.random.default_rng(0)
    X = rng.integers(levels, size=(400, 3)) / levels
    coded = X.copy()
    coded[rng.random(400) < share, 0] = -999
    encoder = ColumnEncoder()
    assert_allclose(
        encoder.fit_transform(coded), ColumnEncoder().fit_transform(np.where(coded < 0, np.nan, X))
    )
    assert not encoder.is_unusual(coded).any() and "-999 in 'x0'" in encoder.notes_[0]


def test_far_values_that_tell_the_class_are_kept_and_are_unusual_all_the_same():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, 2)), (np.arange(2000) % 200 == 0).astype(int)
    X[y == 1, 0] = rng.normal(500, 100, 10)
    encoder = ColumnEncoder()
    assert_array_equal(encoder.fit_transform(X, y), X)
    assert_array_equal(encoder.is_unusual(X), y == 1)
    assert encoder.notes_[0].startswith("Kept 10 far values")


@pytest.mark.parametrize(("width", "n_spoilt"), [(2, 1), (6, 1), (3, 2), (6, 5)])
def test_slips_in_other_columns_do_not_blank_a_clean_marker(width, n_spoilt):
    rng = np.random.default_rng(0)
    X = rng.uniform(20, 30, (1000, width))
    y = X[:, 0] + X.mean(axis=1) > 50
    is_slip = (rng.random(X.shape) < 0.03) & (np.arange(width) < n_spoilt)
    X[is_slip] = rng.uniform(2000, 3000, is_slip.sum())
    encoder, new = ColumnEncoder().fit(X, y), np.full((2, width), 25.0)
    new[0, -1], new[1, 0] = 4 * X[:, -1].max(), 2500
    rows = encoder.encode(new)
    assert rows.features[0, width - 1] == X[:, -1].max() and rows.is_unusual.all()
    assert np.argwhere(rows.is_imputed).tolist() == [[1, 0]]


@pytest.mark.parametrize("n_far", [90, 110])
def test_far_values_that_keep_their_order_are_slips_if_few_and_a_population_if_many(n_far):
    X = np.random.default_rng(0).normal(50, 8, (2000, 3))
    y = X[:, 0] > 50
    X[:n_far, 0] *= 100
    assert ColumnEncoder().fit(X, y).fences_.are_errors[1, 0] == (n_far < 100)


@pytest.mark.parametrize("are_spikes", [False, True])
def test_evidence_is_pooled_where_each_column_has_too_little(are_spikes):
    rng = np.random.default_rng(0)
    y = np.arange(600) % 4 == 0
    X = rng.normal(size=(600, 40)) + y[:, None]
    X[rng.choice(np.flatnonzero(y | (not are_spikes)), 60), rng.integers(40, size=60)] = rng.uniform(
        50, 99, 60
    )
    is_error = ColumnEncoder().fit(X, y).fences_.are_errors[1]
    assert not is_error.any() if are_spikes else is_error.mean() > 0.9


def test_a_frequent_far_value_that_tells_the_class_is_a_measurement():
    y = np.arange(500) % 5 == 0
    X = np.where(y, 0, np.random.default_rng(0).normal(100, 5, 500))[:, None]
    encoder = ColumnEncoder()
    assert_array_equal(encoder.fit_transform(X, y), X)
    assert not encoder.is_unusual(X).any()


@pytest.mark.parametrize("count", [11, 12])
def test_a_far_value_is_missing_on_both_sides_of_the_share_that_makes_it_a_code(count):
    X = np.random.default_rng(0).normal(size=(400, 2))
    y, X[:count, 0] = X[:, 0] > 0, -999
    rows = ColumnEncoder().fit(X, y).encode(X)
    assert_array_equal(rows.is_imputed, X == -999)
    assert rows.is_unusual.sum() == (0 if count == 12 else count)


def test_a_code_of_several_columns_is_one_in_a_column_that_never_had_it():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 5))
    X[:, :2][rng.random((300, 2)) < 0.1] = -999
    encoder = ColumnEncoder().fit(X)
    assert_array_equal(*encoder.transform([[0, 0, 1, 1, -999], [0, 0, 1, 1, np.nan]]))


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, size: rng.lognormal(0, 2, size),
        lambda rng, size: rng.standard_t(3, size),
        lambda rng, size: rng.exponential(size=size) * (rng.random(size) < 0.05),
        lambda rng, size: rng.normal(size=size) + 100 * (rng.random(size) < 0.2),
    ],
    ids=["lognormal", "t", "mostly zero", "two clusters"],
)
def test_real_tails_are_kept(draw):
    rng = np.random.default_rng(0)
    encoder = ColumnEncoder().fit(draw(rng, (1000, 10)))
    assert encoder.is_unusual(draw(rng, (2000, 10))).mean() < 0.01


@pytest.mark.parametrize("draw", ["normal", "lognormal"])
def test_few_rows_of_a_wide_table_are_unusual(draw):
    X = getattr(np.random.default_rng(0), draw)(size=(250, 3000))
    assert ColumnEncoder().fit(X[:50]).is_unusual(X[50:]).mean() < 0.1


def test_a_row_of_codes_is_blank_even_where_the_code_could_be_a_value():
    X, y = load_wine(return_X_y=True)
    X[3] = -999
    encoder = ColumnEncoder().fit(X, y)
    assert np.flatnonzero(encoder.is_blank(X)).tolist() == [3] and "13 far values" in encoder.notes_[0]


def test_a_code_of_the_table_counts_where_it_is_less_far_out():
    X, y = load_wine(return_X_y=True)
    is_gap = np.random.default_rng(0).random(X.shape) < 0.1
    coded, gappy = (
        ColumnEncoder("auto").fit_transform(np.where(is_gap, code, X), y) for code in (-999, np.nan)
    )
    assert_allclose(coded, gappy)
