"""A verdict never rests on twins, and real structure still passes."""

from math import isqrt

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayesreduce import LinearBayes, cross_validated_error, datasets
from bayesreduce.core.process import one_blas_thread
from bayesreduce.evaluation.shared_shift import shift_z

pytestmark = pytest.mark.filterwarnings("ignore:The result rests on twins", "ignore:Many rows lie exactly")
NEAR = make_pipeline(SimpleImputer(), StandardScaler(), KNeighborsClassifier(weights="distance"))


def replicates(copies, width, noise, missing=0.0, shift=0.0, seed=0, n_samples=60):
    rng = np.random.default_rng(seed)
    sample = np.arange(n_samples).repeat(copies or rng.integers(1, 7, n_samples))
    X = rng.normal(size=(n_samples, width))[sample] + noise * rng.normal(size=(len(sample), width))
    X[:, 0] += shift * (sample % 2)
    return np.where(rng.random(X.shape) < missing, np.nan, X), sample % 2, sample


def oversampled(n_rare, width, shift=0.0, seed=0):
    """200 rows of each class, of which SMOTE made all but ``n_rare`` of the second, rounded as in a file."""
    rng = np.random.default_rng(seed)
    common, rare = rng.normal(size=(200, width)), rng.normal(size=(n_rare, width)) + shift
    one = rng.integers(n_rare, size=200 - n_rare)
    other = np.argsort(cdist(rare, rare))[one, rng.integers(1, 6, len(one))]
    made = rare[one] + rng.random((len(one), 1)) * (rare[other] - rare[one])
    return np.r_[common, rare, made].round(4), np.arange(400) // 200


def verdicts(tables, model=NEAR):
    return [cross_validated_error(model, *table[:2]).beats_chance for table in tables]


@pytest.mark.parametrize(
    "shape",
    [(3, 20, 0.5), (3, 4, 0.2), (3, 4, 0.02, 0.15), (3, 20, 1.0), (2, 6, 0.4), (10, 8, 0.6), (None, 6, 0.4)],
    ids=str,
)
def test_replicates_with_random_labels_do_not_pass(shape):
    assert not any(verdicts(replicates(*shape, seed=seed) for seed in range(3)))


def test_twins_are_named_and_groups_are_asked_for():
    X, y, sample = replicates(3, 20, 1.0)
    with pytest.warns(UserWarning, match="rests on twins.*give groups"):
        result = cross_validated_error(NEAR, X, y)
    assert result.auc > 0.7 and result.twins == "replicates" and "without twins" in repr(result)
    assert cross_validated_error(NEAR, X, y, sample).twins is None


@pytest.mark.parametrize("design", ["repeats", "plates", "one split", "text"])
def test_twins_are_seen_in_any_design(design):
    X, y, _ = replicates(3, 30, 1.0, n_samples=100)
    third = np.arange(300) % 3
    options = {
        "repeats": {"repeats": 2},
        "plates": {"batches": third},
        "one split": {"cv": [(np.flatnonzero(third), np.flatnonzero(third == 0))]},
    }.get(design, {})
    if design == "text":
        X = pd.DataFrame(X).add_prefix("x").assign(run=pd.Categorical(third))
    assert cross_validated_error(NEAR, X, y, **options).twins == "replicates"


def test_a_real_effect_passes_with_replicates_and_in_few_groups():
    assert all(verdicts(replicates(3, 4, 0.4, shift=3, seed=seed) for seed in range(3)))
    X, y, sample = replicates(10, 5, 1.0, shift=6, n_samples=12)
    assert cross_validated_error(LinearBayes(), X, y, sample).beats_chance


@pytest.mark.parametrize("design", ["folds", "two plates"])
def test_plain_shifts_in_small_tables_are_not_taken_for_twins(design):
    row, results = np.arange(120), []
    batches = (row % 4 > 0) == (row < 60) if design == "two plates" else None
    for seed in range(8):
        X = np.random.default_rng(seed).normal(size=(120, 6)) + 0.7 * (row >= 60)[:, None]
        results.append(cross_validated_error(LinearBayes(), X, row >= 60, batches=batches))
    assert all(result.beats_chance for result in results)


@pytest.mark.parametrize("each", [3, 5, 10])
def test_classes_of_a_few_rows_pass(each):
    X, _, sample = replicates(each, 10, 0.5, n_samples=20)
    assert verdicts([(X, sample)]) == [True]


@pytest.mark.parametrize("name", ["vowel", "glass", "wdbc"])
def test_real_clusters_pass(name):
    assert verdicts([datasets.load(name)]) == [True]


def test_a_spiral_passes_and_its_turns_are_not_replicates():
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    turn = rng.uniform(1, 12, 300)
    X = turn[:, None] * np.c_[np.cos(turn + np.pi * y), np.sin(turn + np.pi * y)] + rng.normal(
        0, 0.3, (300, 2)
    )
    result = cross_validated_error(NEAR, X, y)
    assert result.beats_chance and result.mean < 0.05 and result.groups.max() == 299


def test_an_ordinary_table_needs_no_further_fit():
    stages = set()
    cross_validated_error(NEAR, *datasets.load("wine"), verbose=lambda stage, *_: stages.add(stage))
    assert stages == {"cross-validation"}


@pytest.mark.parametrize(("n_rare", "width"), [(20, 20), (100, 5)])
def test_oversampled_noise_does_not_pass(n_rare, width):
    results = [cross_validated_error(NEAR, *oversampled(n_rare, width, seed=seed)) for seed in range(6)]
    assert sum(result.twins == "interpolated" and not result.beats_chance for result in results) >= 5


def test_an_oversampled_effect_passes_with_a_warning_and_a_grid_has_none(recwarn):
    grid = np.indices((5, 5, 5, 5)).reshape(4, -1).T
    assert verdicts([(grid, grid.sum(axis=1) > 8)]) == [True] and not recwarn
    with pytest.warns(UserWarning, match="SMOTE"):
        assert verdicts([oversampled(20, 5, shift=1.5)]) == [True]


@pytest.mark.parametrize("model", [LinearBayes(), NEAR], ids=["linear", "neighbours"])
def test_a_modest_shift_in_a_small_table_is_seldom_taken_for_twins(model):
    y = np.arange(60) % 2
    shift = np.outer(y, np.arange(10) < 3) * 1.5 / np.sqrt(3)
    tables = (np.random.default_rng(seed).normal(size=(60, 10)) + shift for seed in range(20))
    assert sum(cross_validated_error(model, X, y).twins is not None for X in tables) <= 2


def test_sonar_has_twins_and_a_real_shift():
    assert verdicts([datasets.load("sonar")], LinearBayes()) == [True]


@pytest.mark.parametrize("shape", [(1, 10, 0.0), (3, 10, 0.3), (5, 30, 0.3), (3, 6, 0.3, 0.15)], ids=str)
def test_the_statistic_of_a_shift_is_about_standard_with_or_without_twins(shape):
    tables = (replicates(*shape, seed=seed, n_samples=40) for seed in range(100))
    with one_blas_thread:
        z = np.array([shift_z(X, y, 0 * y, isqrt(len(y))) for X, y, _ in tables])
    assert abs(z.mean()) < 0.4 and 0.7 < z.std() < 1.3


def test_a_drift_between_strata_is_no_shift():
    plate = np.arange(120) // 40
    y = np.arange(120) % 40 < 8 + 12 * plate
    X = np.random.default_rng(0).normal(size=(120, 10)) + plate[:, None]
    assert shift_z(X, y, plate, 10) < 2 < 5 < shift_z(X, y, 0 * plate, 10)
