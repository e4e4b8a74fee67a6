"""Batches, external cohorts and few groups."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB

from bayesreduce import HonestKFold, LinearBayes, cross_validated_error, plots


def plates(shares, size, shift=0.0, drift=0.0, seed=0):
    rng, plate = np.random.default_rng(seed), np.arange(len(shares)).repeat(size)
    y = np.concatenate([rng.permutation(size) < round(share * size) for share in shares]) * 1
    X = rng.normal(size=(len(y), 5)) + drift * plate[:, None]
    X[:, 0] += shift * y
    return X, y, plate


def designs(plate):
    folds = [(np.flatnonzero(plate != each), np.flatnonzero(plate == each)) for each in np.unique(plate)]
    return {"batches": {"batches": plate}, "groups": {"groups": plate}, "splits": {"cv": folds}}


@pytest.mark.parametrize("design", ["batches", "groups", "splits"])
def test_posteriors_under_different_priors_are_not_pooled(design):
    X, y, plate = plates([0.75, 0.25], 100, shift=1.0)
    result = cross_validated_error(LinearBayes(), X, y, **designs(plate)[design], permutations=19)
    within = [roc_auc_score(y[plate == k], result.posteriors[plate == k, 1]) for k in (0, 1)]
    assert result.auc == pytest.approx(np.mean(within)) and result.beats_chance and result.p_value == 0.05
    assert roc_auc_score(y, result.posteriors[:, 1]) < result.auc - 0.15
    assert_array_equal(result.strata, plate)


@pytest.mark.parametrize("design", ["batches", "groups", "splits", "ordered"])
def test_a_drift_that_goes_with_the_share_of_cases_is_no_signal(design):
    results = []
    for seed in range(10):
        X, y, plate = plates(np.linspace(0.2, 0.8, 6), 40, drift=1.0, seed=seed)
        options = designs(plate).get(design, {"ordered": True, "cv": 6})
        results.append(cross_validated_error(GaussianNB(), X, y, **options))
    assert np.mean([result.auc for result in results]) == pytest.approx(0.5, abs=0.04)
    assert sum(result.beats_chance for result in results) <= 1


def test_strata_count_by_their_pairs_and_the_curve_has_that_area():
    X, y, plate = plates([0.5, 0.2, 0.0], 50, shift=1.0)
    result = cross_validated_error(LinearBayes(), X, y, batches=plate)
    within = [roc_auc_score(y[plate == k], result.posteriors[plate == k, 1]) for k in (0, 1)]
    assert result.auc == pytest.approx(np.average(within, weights=[25 * 25, 10 * 40]))
    alarms, found = plots.plot_roc(result).lines[1].get_data()
    assert np.sum(np.diff(alarms) * found[1:]) == pytest.approx(result.auc)


def test_subjects_within_batches_count_once():
    results, subject = [], np.arange(40).repeat(10)
    for seed in range(20):
        X, y, plate = plates([0.7, 0.3], 20, seed=seed)
        X = X[subject] + np.random.default_rng(seed).normal(0, 0.5, (400, 5))
        results.append(cross_validated_error(GaussianNB(), X, y[subject], subject, batches=plate[subject]))
    assert sum(result.beats_chance for result in results) <= 2
    assert sum(result.auc_interval[0] < 0.5 < result.auc_interval[1] for result in results) >= 18


def test_like_groups_and_batches_of_one_class_are_pooled():
    X, y, plate = plates([0.5] * 4, 30, shift=2.0)
    for options in ({"groups": plate}, {"batches": 2 * plate + y}):
        result = cross_validated_error(LinearBayes(), X, y, **options)
        assert result.strata is None and result.auc == pytest.approx(
            roc_auc_score(y, result.posteriors[:, 1])
        )


@pytest.mark.parametrize("share", [0.5, 0.15])
def test_an_external_cohort_has_delongs_interval(share):
    X, y, cohort = plates([0.5, share], 200, shift=0.4)
    result = cross_validated_error(LinearBayes(), X, y, cv=designs(cohort)["splits"]["cv"][1:])
    scores, truth = result.posteriors[200:, 1], y[200:]
    wins = scores[truth == 1, None] > scores[truth == 0]
    error = np.sqrt(sum(wins.mean(axis=1 - k).var(ddof=1) / wins.shape[k] for k in (0, 1)))
    assert result.auc_interval == pytest.approx(wins.mean() + 1.96 * error * np.array([-1, 1]), abs=0.012)
    assert np.ptp(result.interval) == pytest.approx(
        3.92 * np.sqrt(result.mean * (1 - result.mean) / 200), 0.03
    )


def test_the_interval_holds_with_twelve_groups_in_four_classes():
    covered, group, new = 0, np.arange(12).repeat(10), np.arange(2000) % 4
    for seed in range(50):
        rng = np.random.default_rng(seed)
        means = 0.7 * rng.normal(size=(4, 10))
        X = means[group % 4] + rng.normal(size=(12, 10))[group] + rng.normal(size=(120, 10))
        low, high = cross_validated_error(GaussianNB(), X, group % 4, group).interval
        error = 1 - GaussianNB().fit(X, group % 4).score(means[new] + rng.normal(0, 2**0.5, (2000, 10)), new)
        covered += low <= error <= high
    assert covered >= 46


@pytest.mark.parametrize(
    "options", [{"ordered": True}, {"cv": KFold(3)}, {"cv": [(np.arange(20), np.arange(20, 40))]}]
)
def test_repeats_of_the_same_folds_are_refused(options):
    with pytest.raises(ValueError, match="nothing for repeats to vary"):
        cross_validated_error(GaussianNB(), *plates([0.5], 40)[:2], repeats=2, **options)


def test_the_same_index_in_another_order_is_refused():
    X, y, plate = plates([0.5, 0.5], 20)
    X, y, plate = pd.DataFrame(X), pd.Series(y), pd.Series(plate)
    for options in ({"y": y[::-1]}, {"y": y, "groups": plate[::-1]}, {"y": y, "batches": plate[::-1]}):
        with pytest.raises(ValueError, match="same index in different orders"):
            cross_validated_error(GaussianNB(), X, **options)
    with pytest.raises(ValueError, match="same index in different orders"):
        next(HonestKFold().split(X, y[::-1]))
