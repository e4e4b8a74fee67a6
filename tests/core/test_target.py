import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import brier_score_loss

from bayesreduce.core.target import Classes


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
