import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from bayesreduce.core.neighbours import draw_probes, nearest, squared_distances


@pytest.mark.parametrize(("n_rows", "n_probes"), [(40, 40), (40, 3), (3000, 256)])
def test_the_nearest_rows_of_other_groups_are_exact(n_rows, n_probes):
    X, groups = np.random.default_rng(0).normal(size=(n_rows, 4)), np.arange(n_rows) % 4
    probes = draw_probes(n_rows, n_probes)
    found = nearest(X, np.asarray, np.arange(n_rows), probes, 10, groups)
    distances = np.where(groups[probes, None] == groups, np.inf, cdist(X[probes], X))
    assert_array_equal(found.positions, np.argsort(distances)[:, :10])
    assert_allclose(found.distances, np.sort(distances)[:, :10])


def test_missing_values_leave_twins_close_and_rows_with_nothing_in_common_far():
    rows = np.array([[1, 2, 3, np.nan], [1, 2, np.nan, 4], [np.nan, np.nan, np.nan, 4]])
    squares = squared_distances(rows[:1], rows)[0]
    assert squares[0] == 0 and squares[1] < 0.1 and squares[2] == pytest.approx(2 * 4)
