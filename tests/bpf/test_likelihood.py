"""The blocks of the process's likelihood, its refinement of a map, and the few axes that result."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bayesreduce import BPFRegressor
from bayesreduce.bpf import likelihood, settings
from bayesreduce.bpf.likelihood import Blocks, LikelihoodRefinement
from bayesreduce.bpf.process import BaseRegressors
from bayesreduce.bpf.views import View
from bayesreduce.core.sample import Sample


def sample(X, y, groups=None):
    rows, ones = np.arange(len(X)), np.ones(len(X))
    groups = rows if groups is None else groups
    return Sample(
        X=X,
        codes=0 * rows,
        weights=ones,
        n_classes=1,
        groups=groups,
        frequencies=ones,
        rows=rows,
        copies=rows,
        values=y,
    )


@pytest.mark.parametrize("n", [201, 400, 1111])
def test_blocks_of_neighbours_share_out_all_rows_and_do_not_overlap(n):
    X = np.random.default_rng(n).normal(size=(n, 2))
    blocks = Blocks(sample(X, X[:, 1]), near=X * [1, 1e-6])
    whole, *along = [part[0][:, 0] for part in blocks.parts]
    assert whole.std() == pytest.approx(1, abs=0.2)
    assert max(map(len, along)) <= settings.PROCESS_ROWS
    assert_allclose(
        np.concatenate([np.sort(own) for own in along]), np.sort(X[:, 0] - X[:, 0].mean()), atol=1e-6
    )


@pytest.mark.parametrize("is_local", [False, True])
def test_replicates_never_share_a_block(is_local):
    X = np.repeat(np.random.default_rng(0).normal(size=(300, 2)), 3, axis=0)
    blocks = Blocks(sample(X, X[:, 0], np.arange(900) // 3), near=X if is_local else None)
    assert blocks.n_rows == 900 + 180 * is_local
    assert all(len(np.unique(part[0], axis=0)) == len(part[0]) for part in blocks.parts)


def test_the_gradient_of_the_penalised_criterion(monkeypatch):
    rng, seen, maximise = np.random.default_rng(0), [], likelihood.maximise
    X = rng.normal(size=(250, 4))
    rows = sample(X, np.sin(X[:, 0]) + rng.normal(size=250))
    monkeypatch.setattr(likelihood, "maximise", lambda *given: seen.append(given) or maximise(*given))
    LikelihoodRefinement(8.0, 1)(View(rows, rows, rows.take(slice(0)), np.arange(4)), np.eye(4, 2))
    criterion, first = seen[0][:2]
    point, steps = first + 0.5 * rng.normal(size=9), 0.02 * np.eye(9)
    differences = [(criterion(point + step)[0] - criterion(point - step)[0]) / 0.04 for step in steps]
    assert_allclose(criterion(point)[1], differences, rtol=0.01, atol=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_one_direction_gets_one_axis(seed):
    X = np.random.default_rng(0).normal(size=(300, 6))
    y = np.cos(X[:, 0] + X[:, 1]) + 0.1 * np.random.default_rng(1).normal(size=300)
    assert BPFRegressor(random_state=seed).fit(X, y).n_components_ == 1


def test_irrelevant_columns_get_no_axes():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, size=(1500, 30))
    y = np.sin(2 * X[:, 0]) * X[:, 1] + X[:, 1] * X[:, 2] + 0.2 * rng.normal(size=1500)
    model = BPFRegressor(random_state=0).fit(X[:1000], y[:1000])
    assert model.n_components_ <= 4
    assert np.std(model.predict(X[1000:]) - y[1000:]) < 0.25


def test_clusters_stay_apart_though_no_block_of_neighbours_spans_them():
    rng = np.random.default_rng(0)
    signs, marker = np.tile([-1, 1], 800), rng.normal(size=1600)
    Z = np.c_[signs + 0.1 * rng.normal(size=1600), 0.3 * marker]
    rows = sample(Z, signs * marker + 0.3 * rng.normal(size=1600))
    fitted = BaseRegressors.fit(rows, is_final=True)
    assert np.std(fitted.mean + fitted.means(Z)[1] - signs * marker) < 0.08
