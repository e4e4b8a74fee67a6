import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import brier_score_loss

from bayesreduce.core.splits import HonestKFold
from bayesreduce.core.target import Classes
from bayesreduce.prepare import ColumnEncoder


def test_the_response_of_classes_is_centred_and_sphered():
    target, weights = Classes.of(np.array(list("aabbbc" * 5))), 1.0 + np.arange(30) % 4
    response = target.response(weights)
    assert_allclose(weights @ response, 0, atol=1e-4)
    covariance = (response.T * weights) @ response / weights.sum()
    assert_allclose(np.linalg.eigvalsh(covariance), [0, 1, 1], atol=1e-6)


def test_the_loss_of_classes_is_briers():
    y, posteriors = np.arange(10) < 3, np.random.default_rng(0).dirichlet([1, 1], 10)
    target = Classes.of(y)
    assert target.losses(posteriors).mean() == pytest.approx(2 * brier_score_loss(y, posteriors[:, 1]))
    assert target.null_loss(np.ones(10)) == pytest.approx(target.losses(np.tile([0.7, 0.3], (10, 1))).mean())


def test_the_splitter_and_the_encoder_take_a_target_as_they_take_its_labels():
    rng = np.random.default_rng(0)
    levels = rng.integers(30, size=300)
    y, weights = np.array(list("cab"))[levels % 3], rng.integers(3, size=300)
    weights[y == "b"] = 0
    X = pd.DataFrame({"x": rng.normal(size=300), "level": [f"l{level}" for level in levels]})
    features = [ColumnEncoder().fit_transform(X, given, weights) for given in (y, Classes.of(y))]
    assert np.array_equal(*features, equal_nan=True) and features[0].shape[1] > 1
    folds = [next(HonestKFold(random_state=0).split(X, given))[1] for given in (y, Classes.of(y))]
    assert np.array_equal(*folds)
    with pytest.raises(ValueError, match="300 rows"):
        ColumnEncoder().fit(X, Classes.of(y[1:]))
