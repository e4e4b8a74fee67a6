import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RationalQuadratic
from sklearn.linear_model import PoissonRegressor, TweedieRegressor
from sklearn.pipeline import make_pipeline

from bayesreduce import SAVE, SIR, BPFRegressor, load, save
from bayesreduce.methods import make_classifier
from bayesreduce.prepare import Adjust


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(Adjust(2), BPFRegressor()),
        make_pipeline(SIR(), make_classifier("ridge", "number")),
        make_pipeline(SAVE(), make_classifier("knn", "number")),
        make_classifier("svm", "number"),
        make_classifier("lasso", "number"),
        PLSRegression(),
        RandomForestRegressor(3),
        GradientBoostingRegressor(n_estimators=3),
        HistGradientBoostingRegressor(max_iter=3),
        GaussianProcessRegressor(RationalQuadratic(), optimizer=None),
        PoissonRegressor(),
        TweedieRegressor(),
        TweedieRegressor(power=1.5),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_regressor_is_saved_without_further_trust_and_predicts_the_same(model, tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 3))
    save(model.fit(X, np.exp(X[:, 0])), tmp_path / "model.skops")
    assert_array_equal(load(tmp_path / "model.skops").predict(X + 0.1), model.predict(X + 0.1))
