"""Simulations behind docs/evidence.md for a number, added value, comparisons, new cohorts and thresholds.

    python benchmarks/study.py [--model bpf|linear] [--tables 100] [--seed 0] [study ...]

The studies are number_level, number_designs, number_coverage, followers, markers, number_added, comparisons,
cohorts, shifts, thresholds and discoveries; by default all.
"""

import argparse
import warnings
from functools import partial

import numpy as np
from evidence import NOISE, SIGNAL, shifted
from scipy.signal import lfilter
from scipy.special import ndtri
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from bayesreduce import BPF, BPFRegressor, cross_validated_error, evaluate
from bayesreduce.core.routing import fit_with
from bayesreduce.evaluation import added_value
from bayesreduce.prepare import ColumnEncoder

# Each makes a model from the columns that it must keep.
CLASSIFIERS = {"bpf": partial(BPF, random_state=0), "linear": lambda **_: LogisticRegression()}
REGRESSORS = {
    "bpf": partial(BPFRegressor, random_state=0),
    "linear": lambda **_: RidgeCV(np.logspace(-2, 4, 7)),
}
# Rows, columns, the response's R², and the rows of a group.
NUMBERS = [(50, 5, 0.5, 1), (100, 10, 0.8, 1), (200, 20, 0.3, 1), (60, 200, 0.7, 1), (120, 5, 0.6, 4)]
N_NEW = 10_000


def distance(auc):
    """Between the means of two normal classes that have this best AUC."""
    return np.sqrt(2) * ndtri(auc)


def covers(interval, value):
    return interval[0] <= value <= interval[1]


def number_table(rng, n, p, r2, size):
    """Half of each column's variance, and of the noise's, is shared by the rows of a group."""
    groups = np.arange(n) // size
    cells = (rng.normal(size=(n, p + 1)) + rng.normal(size=(n, p + 1))[groups]) / np.sqrt(2)
    y = cells[:, 1:4].sum(axis=1) * np.sqrt(r2 / 3) + cells[:, 0] * np.sqrt(1 - r2)
    return cells[:, 1:], y, groups if size > 1 else None


def number_level(kind, rngs):
    passed = 0
    for turn, rng in enumerate(rngs):
        n, p, _, size = NOISE[turn % len(NOISE)]
        X, y, groups = number_table(rng, n, p, 0, size)
        y = [y, np.exp(1.5 * y), np.rint(np.exp(y)), np.maximum(y - 0.5, 0), y][turn % 5]
        passed += cross_validated_error(REGRESSORS[kind](), X, y, groups).beats_chance
    return f"beats_chance on {passed} noise tables with a normal, skewed, counted or zero-heavy response"


def number_designs(kind, rngs):
    passed, sample = (
        dict.fromkeys(["triplicates", "series", "series with signal", "plates"], 0),
        np.arange(180) // 3,
    )
    for turn, rng in enumerate(rngs):
        X = rng.normal(size=(60, 20))[sample] + rng.normal(0, (0.2, 0.5, 1.0)[turn % 3], (180, 20))
        y = rng.normal(size=60)[sample] + rng.normal(0, 0.1 * (turn % 2), 180)
        passed["triplicates"] += cross_validated_error(REGRESSORS[kind](), X, y).beats_chance
        series = lfilter([1], [1, -(0.8, 0.95, 1.0)[turn % 3]], rng.normal(size=(200, 6)), axis=0)
        for name, slope in [("series", 0), ("series with signal", 1)]:
            y = series[:, 0] + slope * series[:, 1]
            passed[name] += cross_validated_error(
                REGRESSORS[kind](), series[:, 1:], y, ordered=True
            ).beats_chance
        drifting = rng.normal(size=(180, 11)) + 0.5 * (plates := sample // 10)[:, None]
        result = cross_validated_error(REGRESSORS[kind](), drifting[:, 1:], drifting[:, 0], batches=plates)
        passed["plates"] += result.beats_chance
    return f"beats_chance on {passed}"


def number_coverage(kind, rngs):
    covered = np.zeros(2, int)
    for turn, rng in enumerate(rngs):
        n, p, r2, size = NUMBERS[turn % len(NUMBERS)]
        (X, y, groups), (new_X, new_y, _) = (
            number_table(rng, n, p, r2, size),
            number_table(rng, N_NEW, p, r2, 1),
        )
        models = REGRESSORS[kind](), KNeighborsRegressor(15)
        one, other = (cross_validated_error(model, X, y, groups) for model in models)
        true = [
            root_mean_squared_error(new_y, fit_with(m, X, y, groups=groups).predict(new_X)) for m in models
        ]
        compared = one.compare(other).loc["rmse", ["low", "high"]].tolist()
        covered += [covers(one.interval, true[0]), covers(compared, true[0] - true[1])]
    return (
        f"{covered[0]} intervals cover the RMSE, and {covered[1]} its difference from 15 nearest neighbours'"
    )


def _adds(make, X, y, n_covariates):
    model = make(required_features=list(range(n_covariates)))
    return added_value(cross_validated_error(model, X, y), make(), X[:, :n_covariates])


def _counted(found):
    adds, above = sum(each.adds for each in found), sum(each.low > 0 for each in found)
    gain = np.mean([each.difference for each in found])
    return f"said to add something in {adds} studies; interval above 0 in {above}; mean gain {gain:.3f}"


def _followed(rng, covariates):
    """The covariates and 40 markers, of which the last ten follow the first covariate, correlated by 0.7."""
    markers = rng.normal(size=(len(covariates), 40))
    markers[:, -10:] += covariates[:, :1]
    return np.c_[covariates, markers]


def _class_study(rng, auc):
    y = np.arange(500) % 2
    X = _followed(rng, shifted(y, 2, distance(0.7), 2, rng))
    X[:, 2:5] += y[:, None] * np.sqrt((distance(auc) ** 2 - distance(0.7) ** 2) / 3)
    return X, y


def followers(kind, rngs):
    return _counted([_adds(CLASSIFIERS[kind], *_class_study(rng, 0.7), 2) for rng in rngs])


def markers(kind, rngs):
    return _counted([_adds(CLASSIFIERS[kind], *_class_study(rng, 0.8), 2) for rng in rngs])


def number_added(kind, rngs):
    found = {0.0: [], 0.15: []}
    for rng in rngs:
        X = _followed(rng, rng.normal(size=(500, 2)))
        for gain, studies in found.items():
            y = X[:, :5] @ np.sqrt([0.1, 0.1, *[gain / 3] * 3]) + rng.normal(0, np.sqrt(0.8 - gain), 500)
            studies.append(_adds(REGRESSORS[kind], X, y, 2))
    return "; ".join(f"a true gain in R2 of {gain}: {_counted(studies)}" for gain, studies in found.items())


def _true_metrics(model, X, y):
    posteriors = model.predict_proba(X)[:, 1]
    return np.array([np.mean(model.predict(X) != y), roc_auc_score(y, posteriors), log_loss(y, posteriors)])


def _class_table(rng, n, p, apart, size=1):
    groups = np.arange(n) // size
    X = (shifted(groups % 2, p, apart * np.sqrt(2), 3, rng) + rng.normal(size=(n, p))[groups]) / np.sqrt(2)
    return X, groups % 2, groups if size > 1 else None


def comparisons(kind, rngs):
    covered = np.zeros((2, 3), int)
    for turn, rng in enumerate(rngs):
        (n, p, apart), size = SIGNAL[turn % len(SIGNAL)], 4 if turn % 5 == 4 else 1
        table, cohort = (_class_table(rng, n, p, apart, size) for _ in range(2))
        models, new = (CLASSIFIERS[kind](), GaussianNB()), _class_table(rng, N_NEW, p, apart)[:2]
        fitted = [fit_with(clone(model), *table[:2], groups=table[2]) for model in models]
        true = np.subtract(*(_true_metrics(model, *new) for model in fitted))
        in_folds = [cross_validated_error(model, *table) for model in models]
        for count, (one, other) in zip(
            covered, [in_folds, [evaluate(m, *cohort) for m in fitted]], strict=True
        ):
            compared = one.compare(other)
            count += ((compared["low"] <= true) & (true <= compared["high"])).to_numpy()
    return (
        f"intervals that cover the difference from naive Bayes in error, AUC and log loss: {covered[0]} in "
        f"folds, {covered[1]} on a cohort"
    )


def cohorts(kind, rngs):
    covered = np.zeros(3, int)
    for turn, rng in enumerate(rngs):
        (n, p, apart), size = SIGNAL[turn % len(SIGNAL)], 4 if turn % 5 == 4 else 1
        model = CLASSIFIERS[kind]().fit(*_class_table(rng, n, p, apart)[:2])
        error, auc, _ = _true_metrics(model, *_class_table(rng, N_NEW, p, apart)[:2])
        result = evaluate(model, *_class_table(rng, n, p, apart, size))
        n, p, r2, size = NUMBERS[turn % len(NUMBERS)]
        model = REGRESSORS[kind]().fit(*number_table(rng, n, p, r2, 1)[:2])
        new_X, new_y, _ = number_table(rng, N_NEW, p, r2, 1)
        rmse, interval = (
            root_mean_squared_error(new_y, model.predict(new_X)),
            evaluate(model, *number_table(rng, n, p, r2, size)).interval,
        )
        covered += [covers(result.interval, error), covers(result.auc_interval, auc), covers(interval, rmse)]
    return f"intervals of evaluate that cover the error, the AUC and the RMSE: {covered}"


def shifts(kind, rngs):
    alarms = found = 0
    for turn, rng in enumerate(rngs):
        n, p = [(100, 10), (200, 200), (500, 40)][turn % 3]
        model = CLASSIFIERS[kind]() if kind == "bpf" else make_pipeline(ColumnEncoder(), LogisticRegression())
        model.fit(*_class_table(rng, n, p, 2.0)[:2])
        X, y, _ = _class_table(rng, n, p, 2.0)
        alarms += len(evaluate(model, X, y).shifted) > 0
        X[:, 4] += 1
        found += "x4" in evaluate(model, X, y).shifted.index
    return f"{alarms} unchanged cohorts are said to have shifted; a shift of 1 sd is named in {found}"


def thresholds(kind, rngs):
    rates, y, new_y = [], (np.arange(400) % 4 == 0) * 1, np.arange(N_NEW) % 2
    for rng in rngs:
        X, new_X = (shifted(labels, 10, distance(0.85), 3, rng) for labels in (y, new_y))
        result = cross_validated_error(model := CLASSIFIERS[kind](), X, y)
        is_called = model.fit(X, y).predict_proba(new_X)[:, 1] >= result.threshold(sensitivity=0.95)
        true = [is_called[new_y == 1].mean(), 1 - is_called[new_y == 0].mean()]
        said = result.threshold_rates(sensitivity=0.95).iloc[:2]
        rates.append([*true, *said["rate"], *((said["low"] <= true) & (true <= said["high"]))])
    true, said, covered = np.mean(rates, axis=0).round(3).reshape(3, 2)
    return (
        f"mean sensitivity and specificity: {true} on new rows, {said} reported; covered in shares {covered}"
    )


def discoveries(kind, rngs):
    false = np.zeros(2, int)
    for turn, rng in enumerate(rngs):
        size = 1 + 3 * (turn % 2)
        tables = _class_table(rng, 120, 100, 0.0, size), number_table(rng, 120, 100, 0.0, size)
        for place, (make, table) in enumerate(zip((CLASSIFIERS, REGRESSORS), tables, strict=True)):
            false[place] += cross_validated_error(make[kind](), *table).features["fdr"].min() <= 0.05
    return f"noise tables with any column at an FDR of 5%, for classes and for a number: {false}"


def main():
    functions = (number_level, number_designs, number_coverage, followers, markers, number_added)
    studies = {f.__name__: f for f in (*functions, comparisons, cohorts, shifts, thresholds, discoveries)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--model", choices=CLASSIFIERS, default="bpf")
    parser.add_argument("--tables", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="of the first table")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "The result rests on twins")
    for name in options.studies:
        rngs = map(np.random.default_rng, range(options.seed, options.seed + options.tables))
        print(f"{name}, of {options.tables}: {studies[name](options.model, rngs)}", flush=True)


if __name__ == "__main__":
    main()
