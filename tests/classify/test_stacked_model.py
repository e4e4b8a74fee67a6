"""The automatic classifier: what it learns, from which rows, and whether its posteriors can be believed."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import expit
from scipy.stats import norm

from bayesreduce import KernelBayes
from bayesreduce.classify import base_learners
from bayesreduce.core.sample import draw_sample, held_out_splits, make_sample
from bayesreduce.core.validation import Labelled


def waves(n, seed, d=3):
    X = np.random.default_rng(seed).uniform(-1, 1, (n, d))
    return X, (np.sin(7 * X).sum(axis=1) > 0).astype(np.intp)


def labelled(X, y):
    return Labelled(X, y, np.ones(len(y)), y.max() + 1)


def on_axes(X, y, sample_rows, block_rows=7000):
    """A fit whose summaries travel as they would to another process."""

    def blocks(summarise):
        for start in range(0, len(X), block_rows):
            rows = slice(start, start + block_rows)
            yield pickle.loads(pickle.dumps(summarise))(X[rows], y[rows], np.ones(len(y[rows])))

    sample = draw_sample(labelled(X, y), sample_rows, np.random.default_rng(0))
    return KernelBayes().fit_on_axes(sample, [], np.unique(y), blocks)


def error_and_doubt(model, X, y):
    posteriors = model.predict_proba(X)
    return np.mean(posteriors.argmax(axis=1) != y), 1 - posteriors.max(axis=1).mean()


def test_rows_beyond_the_sample_lower_the_error():
    (X, y), new = waves(70_000, 0), waves(8000, 1)
    errors = [1 - KernelBayes().fit(X[:n], y[:n]).score(*new) for n in (20_000, 70_000)]
    assert errors[1] < 0.8 * errors[0]


def test_rows_beyond_the_capacity_count_but_the_model_stays_small(monkeypatch):
    monkeypatch.setattr(base_learners, "MODEL_BYTES", 0)
    (X, y), new = waves(60_000, 0), waves(8000, 1)
    short, long = (on_axes(X[:n], y[:n], 2000) for n in (base_learners.LEAST_CAPACITY, 60_000))
    assert 1 - long.score(*new) < 0.8 * (1 - short.score(*new))
    assert len(pickle.dumps(long)) < 1.3 * len(pickle.dumps(short))


def test_the_cut_into_blocks_does_not_matter():
    (X, y), (new, _) = waves(12_000, 0), waves(200, 1)
    assert_allclose(*(on_axes(X, y, 1000, size).predict_proba(new) for size in (700, 12_000)), atol=1e-4)


def test_posteriors_are_right_on_a_long_table_of_few_distinct_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 1)).round(1)
    model = KernelBayes().fit(X, np.sin(4 * X[:, 0]) + rng.normal(size=len(X)) > 0)
    assert np.abs(model.predict_proba(X[:500])[:, 1] - norm.cdf(np.sin(4 * X[:500, 0]))).mean() < 0.03


def test_wrong_labels_cost_little_and_show_in_the_posteriors():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 4))
    y = (X[:, 0] * X[:, 1] > 0) + (X[:, 2] > 0.5).astype(int)
    noisy = np.where(rng.random(len(y)) < 0.2, rng.permutation(y), y)
    clean, spoilt = (KernelBayes().fit(X[:1000], labels[:1000]) for labels in (y, noisy))
    assert spoilt.score(X[1000:], y[1000:]) > clean.score(X[1000:], y[1000:]) - 0.07
    error, doubt = error_and_doubt(spoilt, X[1000:], noisy[1000:])
    assert doubt == pytest.approx(error, abs=0.05)


def test_many_round_classes_are_told_apart_as_by_their_centroids():
    rng = np.random.default_rng(0)
    y = np.arange(5000) % 30
    X = rng.normal(size=(5000, 29)) + 0.6 * rng.normal(size=(30, 29))[y]
    model = KernelBayes().fit_on_axes(make_sample(labelled(X[:1800], y[:1800])), [], np.arange(30))
    centroids = [X[:1800][y[:1800] == k].mean(axis=0) for k in range(30)]
    assert (
        model.score(X[1800:], y[1800:])
        > np.mean(cdist(X[1800:], centroids).argmin(axis=1) == y[1800:]) - 0.01
    )


def test_groups_keep_the_stack_from_trusting_what_only_a_group_shares():
    rng = np.random.default_rng(0)
    groups = np.arange(1200) // 30  # too large to be taken for replicates
    X, y = rng.normal(size=(40, 6))[groups] + 0.4 * rng.normal(size=(1200, 6)), groups % 2
    doubts = [
        error_and_doubt(KernelBayes().fit(X[:600], y[:600], groups=given), X[600:], y[600:])[1]
        for given in (None, groups[:600])
    ]
    assert doubts[0] < 0.35 < 0.4 < doubts[1]


@pytest.mark.parametrize("split_rows", [600, 2400])
def test_axes_that_overfit_their_rows_do_not_make_the_posteriors_too_sure(split_rows):
    rng = np.random.default_rng(0)
    y = np.arange(5400) % 2
    X = rng.normal(size=(5400, 1500)) + 0.035 * y[:, None]
    sample = make_sample(labelled(X[:2400], y[:2400]))

    def axis(rows):
        return rows.X.T @ (rows.codes[:, None] - rows.codes.mean()) / len(rows.X)

    few = sample.thinned(split_rows, rng)
    folds = [(few.take(train), few.take(test)) for train, test in held_out_splits(few, 4, rng)]
    splits = [tuple(part.with_X(part.X @ axis(fold[0])) for part in fold) for fold in folds]
    model = KernelBayes().fit_on_axes(sample.with_X(sample.X @ axis(sample)), splits, np.arange(2))
    error, doubt = error_and_doubt(model, X[2400:] @ axis(sample), y[2400:])
    assert error - 0.05 < doubt < 0.48


@pytest.mark.parametrize("thorough", [False, True])
def test_fold_evidence_stacks_into_posteriors(thorough):
    sample, (new, labels) = make_sample(labelled(*waves(900, 0, d=2))), waves(400, 1, d=2)
    evidence = KernelBayes().fold_evidence(sample, new, thorough)
    posteriors = KernelBayes().pooled_posteriors(evidence, labels, np.ones(400))
    assert_allclose(posteriors.sum(axis=0), 1, rtol=1e-5)
    assert np.mean(posteriors.argmax(axis=0) == labels) > 0.88


def test_a_table_too_small_to_split_is_still_classified():
    assert KernelBayes().fit([[0.0], [5.0]], ["a", "b"]).predict([[1.0], [4.0]]).tolist() == ["a", "b"]


def test_on_many_normal_rows_the_log_odds_are_linear():
    y = np.arange(30_000) % 2
    X = np.random.default_rng(0).normal(size=(30_000, 1)) + 3 * y[:, None] - 1.5
    grid = np.linspace(-1.5, 1.5, 31)
    assert_allclose(KernelBayes().fit(X, y).predict_proba(grid[:, None])[:, 1], expit(3 * grid), atol=0.025)
