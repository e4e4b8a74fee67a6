import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

from bayesreduce.prepare import ColumnEncoder

WARPS = [False, "auto", True]
seeded = settings(derandomize=True, deadline=None, max_examples=6)


def untidy(seed, n=300):
    """A table with something for every step to do."""
    rng = np.random.default_rng(seed)
    y, shared = rng.integers(3, size=n), rng.normal(size=n)
    table = pd.DataFrame(
        {
            "plain": shared + y,
            "skewed": np.exp(2 * shared + rng.normal(size=n)),
            "wild": np.where(np.arange(n) == 7, -999, shared + rng.normal(size=n)),
            "test": np.where(rng.random(n) < 0.05 + 0.3 * y, np.nan, rng.normal(size=n)),
            "site": rng.choice(["n", "s", "e", None], n),
            "ward": [f"w{level}" for level in 3 * rng.integers(10, size=n) + y],
        }
    )
    return table, y


@parametrize_with_checks([ColumnEncoder(warp="auto")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_a_clean_array_is_returned_itself(dtype, order):
    X = np.random.default_rng(0).normal(size=(500, 8)).astype(dtype, order=order)
    encoder = ColumnEncoder(warp="auto")
    assert encoder.fit_transform(X, np.arange(500) % 2) is X and encoder.transform(X) is X
    assert encoder.notes_ == [] and not encoder.is_unusual(X).any()


def test_arrays_need_no_pandas():
    code = (
        "import sys\n"
        "class Absent:\n"
        "    def find_spec(self, name, *_):\n"
        "        if name == 'pandas': raise ModuleNotFoundError(name)\n"
        "sys.meta_path.insert(0, Absent()); from bayesreduce.prepare import ColumnEncoder;"
        "ColumnEncoder().fit_transform([[0, 1], [1, float('nan')], [2, 3]], [0, 1, 1])"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_features_are_named_and_traced_to_their_columns():
    table, y = untidy(0)
    encoder = ColumnEncoder(warp="auto").fit(table, y)
    names = encoder.get_feature_names_out()
    assert [name.split()[0].split("=")[0] for name in names] == list(table.columns[encoder.sources_])
    assert names[-1] == "test is blank" and list(names[encoder.warped_]) == ["skewed", "wild"]
    assert any("-999 in 'wild' (row 7)" in note for note in encoder.notes_)


@seeded
@given(st.integers(0, 1000), st.sampled_from(WARPS))
def test_units_order_and_names_do_not_matter(seed, warp):
    table, y = untidy(seed)
    other = table.assign(plain=1e6 * table.plain + 3, skewed=1e-5 * table.skewed, wild=32 + 1.8 * table.wild)
    other = other.assign(ward=other.ward.str[::-1], site=other.site.map({"n": "z", "s": "a", "e": "m"}))
    first, second = ColumnEncoder(warp), ColumnEncoder(warp)
    A, B = first.fit_transform(table, y), second.fit_transform(other.iloc[:, ::-1], np.array(list("zam"))[y])
    A, B = A[:, np.argsort(first.sources_, kind="stable")], B[:, np.argsort(-second.sources_, kind="stable")]
    assert_allclose((A - A.mean(0)) / A.std(0), (B - B.mean(0)) / B.std(0), atol=1e-6)


@seeded
@given(st.integers(0, 1000), st.sampled_from(WARPS))
def test_weights_are_repeated_rows(seed, warp):
    table, y = untidy(seed)
    weights = np.random.default_rng(seed).integers(4, size=len(y))
    rows = np.repeat(np.arange(len(y)), weights)
    weighted, repeated = ColumnEncoder(warp), ColumnEncoder(warp)
    features = weighted.fit_transform(table, y, weights)
    assert_allclose(features[rows], repeated.fit_transform(table.iloc[rows], y[rows]), atol=1e-8)
    assert_allclose(weighted.transform(table), repeated.transform(table), atol=1e-8)
    assert_allclose(weighted.donors_.rows, repeated.donors_.rows, atol=1e-8)


@pytest.mark.parametrize("warp", WARPS)
@pytest.mark.parametrize("n", [300, 5300])  # the imputation is fitted to at most 5,000 rows
def test_the_order_of_the_rows_does_not_matter(n, warp):
    (table, y), order = untidy(3, n), np.random.default_rng(0).permutation(n)
    first, second = ColumnEncoder(warp), ColumnEncoder(warp)
    features = first.fit_transform(table, y)
    assert_allclose(second.fit_transform(table.iloc[order], y[order]), features[order], atol=1e-8)
    assert_allclose(second.transform(table), first.transform(table), atol=1e-8)
    assert_allclose(second.donors_.rows, first.donors_.rows, atol=1e-8)


@pytest.mark.parametrize("warp", WARPS)
def test_a_row_is_encoded_alike_alone_and_the_table_is_left_as_it_was(warp):
    table, y = untidy(1)
    for X in (table, table.iloc[:, :4].to_numpy(np.float32)):
        before, encoder = X.copy(), ColumnEncoder(warp).fit(X, y)
        assert_array_equal(
            np.vstack([encoder.transform(X[i : i + 1]) for i in range(9)]), encoder.transform(X)[:9]
        )
        assert pd.DataFrame(X).equals(pd.DataFrame(before))


def test_only_the_chosen_columns_are_read():
    table, y = untidy(2)
    encoder = ColumnEncoder("auto", columns=[3, 0])
    features = encoder.fit_transform(table, y)
    assert_array_equal(encoder.sources_, ColumnEncoder("auto").fit(table, y).sources_)
    assert_array_equal(features.any(axis=0), np.isin(encoder.sources_, [0, 3]))
    for new in (table[["test", "plain"]], table.assign(skewed=np.inf, wild="word", site="new")):
        assert_array_equal(encoder.transform(new), features)
        assert not encoder.is_unusual(new).any()
    with pytest.raises(ValueError, match="positions from 0 to 5"):
        ColumnEncoder(columns=[6]).fit(table)


@pytest.mark.parametrize("warp", WARPS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sparse_stays_sparse_and_agrees_with_dense(warp, dtype):
    rng = np.random.default_rng(0)
    dense = (rng.lognormal(size=(200, 6)) * (rng.random((200, 6)) < 0.4)).astype(dtype)
    dense[0, 0], dense[1, 1] = np.nan, 1e6
    encoder = ColumnEncoder(warp)
    features = encoder.fit_transform(sparse.csc_array(dense))
    assert features.dtype == dtype and features.nnz == np.count_nonzero(dense)
    assert_allclose(features.toarray(), encoder.transform(dense), atol=1e-6)
    assert np.flatnonzero(encoder.is_unusual(sparse.csr_array(dense))).tolist() == [1]
    plain = ColumnEncoder(warp).fit_transform(dense)[2:]
    assert_allclose(np.ptp(features.toarray()[2:] - plain, axis=0), 0, atol=1e-5)


def test_bounds_apply_to_numbers_alone_and_let_gaps_through():
    table = pd.DataFrame({"share": [0.2, 0.5, np.nan, 0.8], "site": list("abca")})
    encoder = ColumnEncoder(bounds=(0, 1))
    assert_allclose(encoder.fit_transform(table)[:, 0], np.log([1 / 4, 1, 1, 4]), atol=1e-12)
    with pytest.raises(ValueError, match="outside its bounds"):
        encoder.transform(table.assign(share=2))


def test_typed_columns_of_pandas_and_arrow():
    table = pd.DataFrame(
        {
            "count": pd.array([1, None, 5], "Int64"),
            "flag": [True, False, True],
            "day": pd.to_datetime(["1970-01-02", "1970-01-04", None]),
            "stay": pd.to_timedelta([12, 24, 48], unit="h"),
            "region": pd.Categorical(["NA", "NA", "EU"]),
        }
    )
    expected = [[1, 1, 1, 0.5, 0], [3, 0, 3, 1, 0], [5, 1, 2, 2, 1]]
    for X in (table, pa.table(table), table.convert_dtypes(dtype_backend="pyarrow")):
        assert_allclose(ColumnEncoder().fit_transform(X), expected)
    new = table.assign(flag=[False, None, "TRUE"], day="1970-01-03", region="NA")
    assert_allclose(
        ColumnEncoder().fit(table).transform(new)[:, [1, 2, 4]], [[0, 2, 0], [1, 2, 0], [1, 2, 0]]
    )


def test_limits_of_detection_lie_at_their_end():
    table = pd.DataFrame({"marker": ["1.5", "<LOD", "2", "<0.5", "4.5", ">100", "3"]})
    encoder = ColumnEncoder(repair=False)
    assert_allclose(encoder.fit_transform(table).ravel(), [1.5, 1.47, 2, 0.5, 4.5, 100, 3])
    trained_on_numbers = ColumnEncoder(repair=False).fit(pd.DataFrame({"marker": [1.5, 2, 4.5]}))
    assert_allclose(trained_on_numbers.transform(table[1:2]), [[1.47]])
    assert_allclose(
        ColumnEncoder().fit(pd.DataFrame({"marker": [1.5, 2, 4.5]})).transform(table[1:2]), [[1.5]]
    )


def test_bad_cells_are_named():
    table = pd.DataFrame({"length": [f"{x:.1f} cm" for x in np.arange(12) / 3], "dose": 1.0 * np.arange(12)})
    encoder = ColumnEncoder().fit(table)
    with pytest.raises(ValueError, match="'length' is in 'mm', but in training it was in 'cm'"):
        encoder.transform(table.assign(length="3.1 mm"))
    with pytest.raises(ValueError, match="'dose' has an infinite value in row 4"):
        encoder.transform(table.replace(4.0, np.inf))
