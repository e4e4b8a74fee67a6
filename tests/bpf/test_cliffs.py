"""On no ordinary problem is the default far worse than logistic regression, a forest or the class shares."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils.class_weight import compute_sample_weight

from bayesreduce import BPF

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    cliffs = import_module("cliffs")

FAMILIES = {family.__name__: family for family in cliffs.SWEEPS}
QUICK = [
    ("levels", 40, "shift"),
    ("postcodes", 300, 3000),
    ("beyond", "lognormal", 4),
    ("spikes", 300, 10),
    ("far_values", "zero"),
    ("unknown", "number", 0),
    ("few_rows", "embedding", 3),
    ("few_rows", "srbct", 3),
    ("few_rows", "mfeat_zernike", 3),
    ("replicates", "bupa", 0.1),
    ("rare_far_rows", 60, 30_000),
    ("rules", 500),
    ("heavy_tails", 3),
    ("skewed", "ratio", 100),
    ("skewed", "difference", 100),
    ("zero_inflated", "censored", 0.9),
    ("missingness", "class", 120),
    ("missingness", "chance", 120),
    ("missing_codes", -999, 0.3),
    ("all_beyond", 5, 10, 30),
    ("other_beyond", "product", 10),
    ("drift", "trend"),
    ("zipf_levels", 60, 300),
    ("two_categories", "multiply", 20),
    ("many_categories", 10, 20, 1000),
    ("integer_codes", 12, 600),
    ("unbalanced", 25, 600),
    ("label_noise", "largest", 0.3, 400),
    ("ordinal", 5, 10, 100),
    ("dense_signal", 300, 300),
    ("suppressors", 100, 400),
    ("copies", 100, 0.1),
    ("rare_flags", 30, 200),
    ("thresholds", 50, 300),
    ("thresholds", 10, 140),
    ("counts", 2, 200, 100),
    ("rule_tree", 4, 2, 600),
    ("slips", 0.05, 800),
    ("genotypes", "middle", 30, 400),
    ("subtypes", 3, 30, 120),
    ("lookup", 40, 20, 300),
    ("lost_columns", "cells", 500),
    ("mixed_rules", 45, 600),
    ("idle_categories", 10, 16, 300),
    ("one_separator", 6, 30, 60),
    ("extremes", "greatest", 20, 600),
    ("wild_rows", 0.15, 60, 400),
    ("checklists", 15, 40, 90),
    ("no_signal", 500, 2, 60),
]


def test_every_family_has_a_quick_form():
    assert {name for name, *_ in QUICK} == set(FAMILIES)


@pytest.mark.parametrize("problem", QUICK, ids=lambda problem: " ".join(map(str, problem)))
def test_no_plain_classifier_is_far_ahead(problem):
    name, *setting = problem
    n_draws = 3 if name in ("few_rows", "replicates") else 1  # these have very few distinct rows
    *_, error_behind, log_loss_behind = cliffs.standing(FAMILIES[name], setting, 0, n_draws)
    assert error_behind <= cliffs.MOST_ERROR
    assert log_loss_behind <= cliffs.MOST_LOG_LOSS


def test_priors_turn_the_axes_toward_a_rare_class():
    """Three common classes fill one plane, and the rare one lies off it."""
    rng = np.random.default_rng(0)
    centres = np.zeros((4, 8))
    centres[1, 0], centres[2, 1], centres[3, 2] = 1.5, 1.5, 3.0
    y, y_test = rng.choice(4, 1500, p=[0.34, 0.32, 0.32, 0.02]), np.arange(4000) % 4
    X, X_test = (centres[own] + rng.normal(size=(len(own), 8)) for own in (y, y_test))

    def error(model):
        return 1 - balanced_accuracy_score(y_test, model.predict(X_test))

    with_priors = BPF(n_components=2, priors="equal", random_state=0).fit(X, y)
    weighted = BPF(n_components=2, random_state=0).fit(X, y, compute_sample_weight("balanced", y))
    without = BPF(n_components=2, random_state=0).fit(X, y)
    assert error(with_priors) < error(weighted) + 0.02
    assert error(with_priors) < error(without) - 0.05

    def rare_distance(model):
        Z = model.transform(X_test)
        offset = Z[y_test == 3].mean(axis=0) - Z[y_test == 0].mean(axis=0)
        return np.sqrt(offset @ np.linalg.solve(np.cov(Z[y_test == 0].T), offset))

    assert rare_distance(with_priors) > 2.5 > 2 * rare_distance(without)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(("power", "n"), [(1, 400), (2, 2000)])
def test_five_classes_cut_from_one_index_get_one_axis(power, n, seed):
    rng = np.random.default_rng(seed)
    X, direction = rng.normal(size=(n, 10)), rng.normal(size=10)
    index = X @ direction / np.linalg.norm(direction)
    score = index**power + 0.2 * rng.normal(size=n)
    model = BPF(random_state=seed).fit(X, np.digitize(score, np.quantile(score, [0.2, 0.4, 0.6, 0.8])))
    assert model.n_components_ == 1
    assert abs(np.corrcoef(model.transform(X)[:, 0], index)[0, 1]) > 0.98


@pytest.mark.parametrize("heavy", [0, 1, 2, "misleading"])
def test_one_huge_weight_does_not_drown_the_other_rows(heavy):
    rng = np.random.default_rng(0)
    y = np.arange(4000) % 2
    X = rng.normal(size=(4000, 5)) + 0.95 * y[:, None]
    weights = np.ones(1000)
    weights[np.argmax(X[:1000].sum(axis=1) * (1 - y[:1000])) if heavy == "misleading" else heavy] = 10_000
    own, peer = (
        model.fit(X[:1000], y[:1000], sample_weight=weights).score(X[1000:], y[1000:])
        for model in (BPF(random_state=0), LogisticRegression())
    )
    assert own > peer - 0.02
