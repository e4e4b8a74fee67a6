"""Simulations behind docs/evidence.md: do the verdict, the intervals and the features hold what they claim?

    python benchmarks/evidence.py [--model bpf|linear|knn] [--tables 100] [study ...]

The studies are level, permutations, power, coverage, real, pictures, markers, twins, batches and few_groups;
by default all.
"""

import argparse
import warnings

import numpy as np
from scipy.special import ndtri
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from bayesreduce import BPF, LDA, LinearBayes, cross_validated_error, datasets
from bayesreduce.core.routing import fit_with

MODELS = {
    "bpf": BPF(random_state=0),
    "linear": make_pipeline(LDA(), LinearBayes()),
    "knn": KNeighborsClassifier(),
}
# Rows, columns, the classes' shares, and the rows of a group.
NOISE = [(60, 2000, [1, 1], 1), (100, 10, [1, 1], 1), (40, 2, [1, 1], 1), (90, 50, [1, 1, 1], 1)]
NOISE += [(400, 5, [19, 1], 1), (120, 20, [1, 1], 4)]
# Rows, columns, and the distance between the two class means.
SIGNAL = [(50, 5, 1.5), (100, 10, 2.0), (200, 20, 1.0), (100, 200, 2.5), (300, 4, 3.0), (80, 10, 0.0)]


def noise(seed):
    n, p, shares, size = NOISE[seed % len(NOISE)]
    rng, groups = np.random.default_rng(seed), np.arange(n) // size
    y = np.repeat(np.arange(len(shares)), shares)[groups % sum(shares)]
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, p))[groups]
    return X, y, groups if size > 1 else None


def shifted(y, n_columns, distance, n_telling, rng):
    X = rng.normal(size=(len(y), n_columns))
    X[:, :n_telling] += np.outer(y, np.full(n_telling, distance / np.sqrt(n_telling)))
    return X


def level(model, n_tables):
    passed = np.array([cross_validated_error(model, *noise(seed)).beats_chance for seed in range(n_tables)])
    by_shape = [int(passed[kind :: len(NOISE)].sum()) for kind in range(len(NOISE))]
    return f"beats_chance on {passed.sum()} of {n_tables} noise tables; by shape {by_shape}"


def permutations(model, n_tables):
    results = [cross_validated_error(model, *noise(seed), cv=3, permutations=19) for seed in range(n_tables)]
    p = np.array([result.p_value for result in results])
    return f"p <= 0.05 on {np.sum(p <= 0.05)} of {n_tables} noise tables; mean p {p.mean():.2f}"


def power(model, n_tables):
    y, found = (np.arange(400) % 20 == 0) * 1, {}
    for n_columns in (2, 5, 10):
        tables = (
            shifted(y, n_columns, ndtri(0.8) * 2**0.5, 1, np.random.default_rng(s)) for s in range(n_tables)
        )
        found[n_columns] = sum(cross_validated_error(model, X, y).beats_chance for X in tables)
    return f"beats_chance, of {n_tables} tables with a 5% outcome and a best AUC of 0.8, by columns: {found}"


def coverage(model, n_tables):
    covered, ratios = [], []
    for seed in range(n_tables):
        (n, p, distance), rng = SIGNAL[seed % len(SIGNAL)], np.random.default_rng(seed)
        y, new_y = np.arange(n) % 2, np.arange(5000) % 2
        X, new_X = (shifted(labels, p, distance, 3, rng) for labels in (y, new_y))
        result, fitted = cross_validated_error(model, X, y), model.fit(X, y)
        posteriors = fitted.predict_proba(new_X)
        error, auc = np.mean(posteriors.argmax(axis=1) != new_y), roc_auc_score(new_y, posteriors[:, 1])
        (low, high), (auc_low, auc_high) = result.interval, result.auc_interval
        covered.append([low <= error <= high, auc_low <= auc <= auc_high])
        binomial = binomtest(round(result.mean * n), n).proportion_ci(method="wilson")
        ratios.append((high - low) / (binomial.high - binomial.low))
    errors, aucs = np.sum(covered, axis=0)
    return (
        f"of {n_tables}, {errors} cover the error and {aucs} the AUC; width up to {max(ratios):.2f} Wilson's"
    )


def real(model, _):
    return {name: cross_validated_error(model, *datasets.load(name)) for name in ("wine", "wdbc", "srbct")}


def pictures(model, n_tables):
    y = np.arange(60) % 2
    tables = (np.random.default_rng(seed).normal(size=(60, 2000)) for seed in range(max(2, n_tables // 10)))
    scores = [cross_validated_error(model, X, y).scores for X in tables]
    if scores[0] is None:
        return "no axes"
    areas = [roc_auc_score(y, each[:, 0]) for each in scores]
    return f"the first held-out axis of 60 x 2,000 noise has an AUC from {min(areas):.2f} to {max(areas):.2f}"


def markers(model, n_tables):
    y, names, held = np.arange(100) % 2, [f"x{column}" for column in range(5)], []
    for seed in range(max(2, n_tables // 10)):
        X = shifted(y, 2000, 1.5 * np.sqrt(5), 5, np.random.default_rng(seed))
        if (features := cross_validated_error(model, X, y).features) is None:
            return "no features"
        held.append(set(features.index[:5]) == set(names) and features["frequency"][names].min() >= 0.8)
    return f"five markers of 1.5 sd in 100 x 2,000 lead, each at 0.8 or more, in {sum(held)} of {len(held)}"


def twins(model, n_tables):
    sample, passed = np.arange(60).repeat(3), {}
    for width, jitter in [(20, 0.5), (20, 1.0), (4, 0.2), (4, 0.5)]:
        rngs = map(np.random.default_rng, range(max(1, n_tables // 4)))
        tables = (rng.normal(size=(60, width))[sample] + rng.normal(0, jitter, (180, width)) for rng in rngs)
        passed[width, jitter] = sum(cross_validated_error(model, X, sample % 2).beats_chance for X in tables)
    return f"beats_chance on triplicates of noise, of {max(1, n_tables // 4)} by columns and jitter: {passed}"


def batches(model, n_tables):
    plate, results = np.arange(6).repeat(40), []
    y = np.arange(240) % 40 < np.linspace(8, 32, 6)[plate]
    for seed in range(n_tables):
        X = np.random.default_rng(seed).normal(size=(240, 10)) + 0.5 * plate[:, None]
        results.append(cross_validated_error(model, X, y, batches=plate))
    passed, auc = sum(result.beats_chance for result in results), np.mean([result.auc for result in results])
    return f"beats_chance on {passed} of {n_tables} tables of six drifting plates; mean AUC {auc:.2f}"


def few_groups(model, n_tables):
    group, new, covered = np.arange(12).repeat(10), np.arange(4000) % 4, 0
    for seed in range(n_tables):
        rng = np.random.default_rng(seed)
        means = rng.normal(0, (0.0, 0.5, 1.0)[seed % 3], (4, 10))
        X = means[group % 4] + rng.normal(size=(12, 10))[group] + rng.normal(size=(120, 10))
        low, high = cross_validated_error(model, X, group % 4, group).interval
        fitted = fit_with(model, X, group % 4, groups=group)
        covered += low <= 1 - fitted.score(means[new] + rng.normal(0, np.sqrt(2), (4000, 10)), new) <= high
    return f"of {n_tables} intervals from 12 groups in 4 classes, {covered} cover the error"


def main():
    studies = {
        f.__name__: f
        for f in (level, permutations, power, coverage, real, pictures, markers, twins, batches, few_groups)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--model", choices=MODELS, default="bpf")
    parser.add_argument("--tables", type=int, default=100)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "The result rests on twins")
    for name in options.studies:
        print(f"{name}: {studies[name](MODELS[options.model], options.tables)}", flush=True)


if __name__ == "__main__":
    main()
