"""The parts of the search: scores, views, Fisher's axes, and what a reducer's own settings do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import assert_gradient, checkerboard, shifted_classes
from scipy import sparse
from scipy.linalg import subspace_angles
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.random_projection import GaussianRandomProjection

from bayesreduce import BPF, L2PDM, LDA
from bayesreduce.bpf.classification import Classification, brier_score, read_classes
from bayesreduce.bpf.discriminant import Discriminant, Logistic
from bayesreduce.bpf.refinement import dealt, log_posterior_criterion
from bayesreduce.bpf.scoring import HeldOutScore
from bayesreduce.bpf.table import SearchTable
from bayesreduce.bpf.training import LabelledInput, Training
from bayesreduce.bpf.views import principal_basis
from bayesreduce.core.sample import make_sample
from bayesreduce.core.target import Classes
from bayesreduce.core.validation import Labelled
from bayesreduce.prepare import ColumnEncoder

THREE_CLASSES = Classification(None, np.arange(3)).target


def sample_of(X, y, weights=None):
    return make_sample(Labelled(X, y, np.ones(len(y)) if weights is None else weights, y.max() + 1))


def table_of(X, y):
    given, encoder = LabelledInput.check(X, y, None, None, read_classes), ColumnEncoder(repair=False)
    return SearchTable(Training.encode(given, encoder, np.random.default_rng(0)), None, False, 0)


def test_a_row_that_is_held_out_twice_counts_once():
    posteriors = np.array([[0.9, 0.4, 0.7], [0.1, 0.6, 0.3]])
    score = brier_score(
        Classes(np.arange(2), np.zeros(3, int)), posteriors, np.ones(3), np.array([0, 2, 0]), 3
    )
    assert_allclose(score.losses, [(0.02 + 0.18) / 2, 0, 0.72])
    assert_allclose([score.loss, score.error], [0.92 / 3, 1 / 3])


def test_the_standard_error_of_a_lead_counts_groups():
    gains = np.array([0.3, -0.1, 0.3, -0.1])
    one, other = (HeldOutScore(0, 0.5 + losses, np.full(4, 0.25), 0.2, 0.2) for losses in (0 * gains, gains))
    assert_allclose(one.lead(other, np.arange(4)), [0.1, 0.1])
    assert_allclose(other.lead(one, np.arange(4) % 2), [-0.1, 0.1 * np.sqrt(2)])
    assert one.lead(one, np.arange(4)) == (0, 0.05)


@pytest.mark.parametrize(("d", "block_rows"), [(2, None), (5, None), (2, 15)])
def test_gradient_of_the_refinement(d, block_rows):
    rows = sample_of(*shifted_classes([9, 12, 8], 6, 0), 1.0 + np.arange(29) % 3)
    criterion, _ = log_posterior_criterion(rows, d, 2.0, np.float64, block_rows)
    assert_gradient(criterion, np.random.default_rng(0).normal(size=(6, d)))


def test_many_classes_are_dealt_into_blocks_whole_and_keep_the_gradient():
    rng, y = np.random.default_rng(0), np.arange(280) % 70
    rows = sample_of(rng.normal(size=(70, 4))[y] + rng.normal(size=(280, 4)), y, np.ones(280))
    blocks = dealt(rows, 100)
    assert sorted(np.concatenate(blocks)) == list(range(280))
    assert [set(np.unique(rows.codes[own], return_counts=True)[1]) for own in blocks] == [{4}] * 3
    assert_gradient(log_posterior_criterion(rows, 2, 2.0, np.float64, 100)[0], rng.normal(size=(4, 2)))


@pytest.mark.parametrize("width", [6, 200])
def test_a_view_has_uncorrelated_scores_and_its_maps_survive_the_way_through_the_features(width):
    table, rng = table_of(*shifted_classes([30, 30], width, 0)), np.random.default_rng(0)
    view = table.view(table.folds[0], rng.uniform(1, 3, width))
    assert_allclose(np.cov(view.train.X.T, bias=True), np.diag(view.variances), atol=1e-4)
    W = rng.normal(size=(len(view.variances), 2))
    assert_allclose(view.express(table.X @ view.lift(W, width)), W, atol=1e-3)


def test_fishers_axes_without_a_ridge_are_ldas():
    table = table_of(*shifted_classes([40, 60, 50], 6, 0, informative=3))
    sample = table.training.sample
    view = table.view(table.whole, np.ones(6))
    components = view.lift(Discriminant(THREE_CLASSES, 0.0, 1)(view), 6) / table.moments[2][:, None]
    assert subspace_angles(components, LDA(1, shrinkage=0).fit(sample.X, sample.codes).components_.T) < 1e-2


def test_logistic_axes_without_a_ridge_are_those_of_scikit_learns_regression():
    rng = np.random.default_rng(0)
    X = rng.exponential(size=(600, 4))
    y = (X @ rng.normal(size=(4, 3)) + rng.gumbel(size=(600, 3))).argmax(axis=1)
    table = table_of(X, y)
    view = table.view(table.whole, np.ones(4))
    components = view.lift(Logistic(THREE_CLASSES, 0.0, 2)(view), 4) / table.moments[2][:, None]
    reference = LogisticRegression(C=1e6, tol=1e-8, max_iter=1000).fit(X, y).coef_
    assert subspace_angles(components, (reference[1:] - reference[0]).T).max() < 0.05


def test_the_basis_of_a_sparse_table_holds_the_ridge_discriminant():
    rng = np.random.default_rng(0)
    X = sparse.random_array((600, 900), density=0.02, random_state=rng, dtype=np.float32).tocsr()
    y, centred = np.arange(600) % 2, X.toarray() - X.toarray().mean(axis=0)
    ridge = np.linalg.solve(centred.T @ centred + 3 * np.eye(900), centred.T @ y)
    basis = principal_basis(X, Labelled(X, y, np.ones(600), 2))
    assert np.linalg.norm(basis.T @ ridge) == pytest.approx(np.linalg.norm(ridge), rel=1e-3)


def test_no_score_comes_from_training_rows():
    X, y = np.random.default_rng(0).normal(size=(30, 100)), np.arange(30) % 2
    model = BPF(PCA(), 28, KNeighborsClassifier(1), random_state=0)
    assert np.isnan(model.fit(X, y).search_results_["error"]).all()
    with pytest.raises(ValueError, match="28 axes of PCA cannot be refined"):
        model.set_params(refine=True).fit(X, y)
    assert np.isnan(BPF(random_state=0).fit(X[:2], y[:2]).search_results_["error"]).all()


def test_a_reducer_that_draws_random_numbers_gets_every_start():
    model = BPF(GaussianRandomProjection(), 1, n_init=20, random_state=0).fit(
        *shifted_classes([60, 60], 5, 0)
    )
    errors, kept = model.search_results_["error"], model.search_results_["kept"]
    assert len(errors) == 20
    assert errors[kept] == errors.min() < np.median(errors) - 0.1


@pytest.mark.parametrize("limit", [{"max_iter": 1}, {"tol": 0.5}], ids=str)
def test_the_reducers_limits_count(limit):
    X, y = checkerboard(600, 5, 0, "normal")
    model = BPF(n_components=2, random_state=0)
    hasty = clone(model).set_params(reducer=L2PDM(**limit)).fit(X, y)
    assert hasty.search_results_["brier"].min() > model.fit(X, y).search_results_["brier"].min()
