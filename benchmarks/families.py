"""Families of ordinary classification problem, each with a known answer.

A family takes a generator and a setting, and returns training rows, their labels, test rows and theirs.
``SWEEPS`` has settings on both sides of the sizes at which a model might change its behaviour.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from bayesreduce import datasets

N_TEST = 1500


def _draw(rng, log_odds):
    return rng.random(len(log_odds)) < expit(log_odds)


def _words(codes):
    return [f"level {code}" for code in codes]


def _factors(rng, n, width, n_factors, noise):
    """Columns that measure a few factors, and the factors."""
    F = rng.normal(size=(n, n_factors))
    return F[:, np.arange(width) % n_factors] + noise * rng.normal(size=(n, width)), F


def _numbered(A, y, n):
    return _halves(pd.DataFrame(A).add_prefix("x"), y, n)


def _noise(rng, n, width=3):
    return pd.DataFrame(rng.normal(size=(n, width))).add_prefix("noise")


def _halves(X, y, n):
    return X[:n], y[:n], X[n:], y[n:]


def levels(rng, count, how):
    """A site shifts a marker, or turns its sign, and says nothing of the class by itself."""
    site, y, e = rng.integers(count, size=8000), rng.integers(2, size=8000), rng.normal(size=8000)
    x = (
        5 * rng.normal(size=count)[site] + 4 * y + e
        if how == "shift"
        else abs(e) * np.where(site % 2 == y, 1, -1)
    )
    return _halves(_noise(rng, 8000).assign(site=[f"s{k}" for k in site], marker=x), y, 5000)


def postcodes(rng, count, n):
    """Each of very many levels has its own risk."""
    code = rng.integers(count, size=n + 10_000)
    y = rng.random(len(code)) < 1 / (1 + np.exp(-3 * rng.normal(size=count)[code]))
    return _halves(_noise(rng, len(code), 1).assign(code=[f"p{k}" for k in code]), y, n)


def beyond(rng, law, times):
    """Risk rises with an amount. New amounts are some times the largest in training."""
    amount = {
        "uniform": rng.uniform(20, 100, 1000),
        "lognormal": rng.lognormal(3, 0.8, 1000),
        "count": rng.poisson(4, 1000),
    }[law]
    score = pd.Series(amount + rng.uniform(0, 1e-6, 1000)).rank(pct=True).to_numpy() + 0.05 * rng.normal(
        size=1000
    )
    new = np.round(amount.max() * times * rng.uniform(0.95, 1.05, 500))
    return (
        _noise(rng, 1000).assign(amount=amount),
        score > 0.8,
        _noise(rng, 500).assign(amount=new),
        np.ones(500, bool),
    )


def spikes(rng, n, width):
    """A fault is a spike in any one sensor."""
    X, y = rng.normal(size=(n + 3000, width)), rng.random(n + 3000) < 0.25
    X[y, rng.integers(width, size=y.sum())] = rng.uniform(30, 100, y.sum())
    return _halves(pd.DataFrame(X).add_prefix("sensor"), y, n)


def far_values(rng, how):
    """A frequent far value is a measurement, and no code for a missing value."""
    n, z, u = 5000, rng.normal(size=5000), rng.random(5000)
    if how == "zero":
        y = u < 0.2
        x = np.where(y, 0, np.where(rng.random(n) < 0.25, np.nan, 100 + 5 * z))
    elif how == "stuck":
        y = np.digitize(u, [0.8, 0.9])
        x = np.choose(y, [20 + z, 0, 100])
    else:  # a second population, with a threshold of its own
        y, x = z > 0, np.where(u < 0.08, 1000 + 50 * z, 50 + 10 * z)
    return _halves(_noise(rng, n).assign(reading=x), y, 2000)


def unknown(rng, kind, share):
    """The one column that decides is blank or new in every test row, and in a share of the training rows."""
    x = rng.normal(size=5000)
    y = x + 0.3 * rng.normal(size=5000) > 0.7
    if kind == "level":
        x = np.array(["low", "middle", "high"], object)[np.digitize(x, [-0.5, 0.7])]
    x[np.flatnonzero(rng.random(2000) < share)] = np.nan
    x[2000:] = np.nan if kind == "number" else "other"
    return _halves(_noise(rng, 5000).assign(key=x), y, 2000)


def few_rows(rng, source, each):
    """A few labelled rows for each of many classes."""
    if source == "embedding":
        y = np.arange(3000) % 10
        X = 0.24 * rng.normal(size=(10, 384))[y] + rng.normal(size=(3000, 384))
    else:
        X, y = datasets.load(source)
    order = rng.permutation(len(y))[:3000]
    X, y = pd.DataFrame(X[order]).add_prefix("x"), y[order]
    train = (pd.Series(y).groupby(y).cumcount() < each).to_numpy()
    return X[train], y[train], X[~train], y[~train]


def replicates(rng, source, jitter):
    """Every training row was measured four times, and nobody says so."""
    X, y = datasets.load(source)
    order = rng.permutation(len(y))
    train, test = np.repeat(order[: len(y) // 2], 4), order[len(y) // 2 :]
    noisy = X[train] + jitter * X.std(axis=0) * rng.normal(size=X[train].shape)
    return pd.DataFrame(noisy).add_prefix("x"), y[train], pd.DataFrame(X[test]).add_prefix("x"), y[test]


def rare_far_rows(rng, count, n):
    """Among very many rows a few have a huge amount, and all of those are positive."""
    X = _noise(rng, n + 500).assign(amount=rng.normal(50, 10, n + 500))
    y = X["noise0"].to_numpy() + 0.5 * rng.normal(size=len(X)) > 0
    X.loc[n - count :, "amount"], y[n - count :] = rng.uniform(2000, 3000, count + 500), True
    return _halves(X, y, n)


def rules(rng, n):
    """Any of three pairs of thresholds."""
    X = _noise(rng, n + 3000, 10)
    A = X.to_numpy()
    return _halves(X, ((A[:, :3] > 0.5) & (A[:, 3:6] < 0)).any(axis=1), n)


def heavy_tails(rng, width):
    """The sign of a sum, which its largest term usually decides."""
    X = rng.standard_cauchy((4000, width))
    return _halves(pd.DataFrame(X).add_prefix("x"), X.sum(axis=1) > 0, 1000)


def skewed(rng, how, n):
    """The ratio, difference or product of two skewed amounts decides, among other skewed amounts."""
    A = rng.lognormal(0, 1, (n + N_TEST, 8))
    A[:, :2] *= rng.lognormal(0, 1.5 * (how == "ratio"), (len(A), 1))
    if how == "difference":
        A[:, 1] = 10 * A[:, 1]
        A[:, 0] += A[:, 1]
    a, b = A[:, 0], A[:, 1]
    return _numbered(A, {"ratio": a / b, "difference": a - b, "product": a * b}[how] > 1, n)


def zero_inflated(rng, how, share):
    """Most values are 0, or at a limit of detection. Having any counts, or the amount, or the total."""
    Z = rng.normal(size=(600 + N_TEST, 12))
    A = np.exp(1.5 * Z) * (rng.random(Z.shape) > share)
    if how == "censored":
        A = np.exp(Z.clip(np.quantile(Z, share)))
    score = {"any": A > 0, "total": A, "censored": np.log(A + 1e-9)}[how][:, :4].sum(axis=1)
    return _numbered(A, _draw(rng, 6 * (score > np.median(score)) - 3), 600)


def missingness(rng, how, n):
    """Values are missing because of the class, of their size, of the form that was used, or by chance."""
    A, F = _factors(rng, n + N_TEST, 20, 4, 0.7)
    y, u = _draw(rng, 2 * (F[:, 0] - F[:, 1])), rng.random(A.shape)
    is_missing = {
        "class": (u < np.where(y, 0.7, 0.1)[:, None]) & (np.arange(20) == 2),
        "count": u < np.where(y, 0.25, 0.1)[:, None],
        "size": A < 0,
        "form": (u[:, :1] < 0.5) == (np.arange(20) < 10),
        "chance": u < 0.6,
    }[how]
    return _numbered(np.where(is_missing, np.nan, A), y, n)


def missing_codes(rng, code, share):
    """A number stands for a missing value in every column."""
    Z = rng.normal(size=(500 + N_TEST, 6))
    y = _draw(rng, 2 * Z[:, :4].sum(axis=1))
    return _numbered(np.where(rng.random(Z.shape) < share, code, np.round(50 + 10 * Z)), y, 500)


def all_beyond(rng, n_classes, width, times):
    """New rows lie further out in their class's direction than any in training, in many columns at once."""
    y, centres = np.arange(1500) % n_classes, rng.normal(size=(n_classes, width))
    centres -= centres.mean(axis=0)
    centres *= 2.5 / np.linalg.norm(centres, axis=1, keepdims=True)
    A = centres[y] * np.where(np.arange(1500) < 600, 1, times)[:, None] + rng.normal(size=(1500, width))
    return _numbered(A, y, 600)


def other_beyond(rng, how, times):
    """In new rows a column that says little or nothing is beyond its range, and the others still decide."""
    X = _noise(rng, 600 + N_TEST, 6)
    score = X["noise0"] * X["noise1"] * 6 if how == "product" else 3 * (X["noise0"] + X["noise1"])
    y = _draw(rng, score.to_numpy())
    X.iloc[600:, 3:] += times
    return _halves(X, y, 600)


def drift(rng, how):
    """Trained on two years and used in the third. Risk has a trend, a season or a weekly rhythm."""
    days = np.r_[rng.integers(730, size=1000), rng.integers(730, 1095, size=N_TEST)]
    X = _noise(rng, len(days))
    effect = {"trend": days / 200 - 2.5, "season": 3 * np.sin(days / 58.13), "week": 4 * (days % 7 > 4) - 2}[
        how
    ]
    dates = pd.Timestamp("2021-01-04") + pd.to_timedelta(days, unit="D")
    X = X.assign(day=days, month=dates.month, weekday=dates.day_of_week)
    return _halves(X, _draw(rng, effect + 2 * X["noise0"].to_numpy()), 1000)


def zipf_levels(rng, count, n):
    """A few levels are common and most are rare. Each has its own risk."""
    shares = 1 / np.arange(1, count + 1)
    code, X = rng.choice(count, n + N_TEST, p=shares / shares.sum()), _noise(rng, n + N_TEST)
    y = _draw(rng, 2.5 * rng.normal(size=count)[code] + X["noise0"].to_numpy())
    return _halves(X.assign(shop=_words(code)), y, n)


def two_categories(rng, how, count):
    """The effects of two categories add up, or multiply, or the class is whether they agree."""
    a, b = rng.integers(count, size=(2, 1500 + N_TEST))
    if how == "agree":
        b = np.where(rng.random(len(a)) < 0.4, a, b)
    u, v = rng.permuted(np.tile(np.linspace(-1, 1, count), (2, 1)), axis=1)
    score = {"add": 5 * (u[a] + v[b]), "multiply": 3 * np.sign(u[a] * v[b]), "agree": 6 * (a == b) - 3}[how]
    return _halves(_noise(rng, len(a), 2).assign(a=_words(a), b=_words(b)), _draw(rng, score), 1500)


def many_categories(rng, width, count, n):
    """A questionnaire in which every answer has a small effect."""
    codes = rng.integers(count, size=(n + N_TEST, width))
    score = rng.normal(size=(width, count))[np.arange(width), codes].sum(axis=1)
    y = _draw(rng, 5 * (score - score.mean()) / score.std())
    return _numbered(np.char.add("level ", codes.astype(str)), y, n)


def integer_codes(rng, count, n):
    """A category is stored as numbers whose order means nothing."""
    code, X = rng.integers(count, size=n + N_TEST), _noise(rng, n + N_TEST)
    y = _draw(rng, 3 * rng.permutation(np.resize([-1, 1], count))[code] + X["noise0"].to_numpy())
    return _halves(X.assign(code=code), y, n)


def unbalanced(rng, n_classes, n):
    """Each class has a fraction of the rows of the one before."""
    shares = np.geomspace(1, 0.02, n_classes)
    y = rng.choice(n_classes, n + N_TEST, p=shares / shares.sum())
    return _numbered(0.7 * rng.normal(size=(n_classes, 20))[y] + rng.normal(size=(len(y), 20)), y, n)


def label_noise(rng, how, share, n):
    """Some training labels were drawn at random."""
    A = rng.normal(size=(n + N_TEST, 10))
    y = A[:, :4].argmax(axis=1) if how == "largest" else (A[:, 0] > 0.3) * (1 + (A[:, 1] > 0))
    return _numbered(A, np.where(rng.random(len(y)) < share, rng.permutation(y), y), n)


def ordinal(rng, n_classes, width, n):
    """Grades are cut from one noisy index."""
    A = rng.normal(size=(n + N_TEST, width))
    index = A.sum(axis=1) / np.sqrt(width) + 0.2 * rng.normal(size=len(A))
    return _numbered(A, pd.qcut(index, n_classes, labels=False), n)


def dense_signal(rng, width, n):
    """Every column says a little."""
    y = np.arange(n + N_TEST) % 2
    return _numbered(rng.normal(size=(len(y), width)) + 3.5 / np.sqrt(width) * y[:, None], y, n)


def suppressors(rng, width, n):
    """A column says nothing alone, but measures what disturbs the marker. The others come in blocks."""
    A, _ = _factors(rng, n + N_TEST, width, 5, 1.0)
    y, batch = np.arange(len(A)) % 2, 5 * rng.normal(size=len(A))
    A[:, 0], A[:, 1] = batch + 4 * y + rng.normal(size=len(A)), batch
    return _numbered(A, y, n)


def copies(rng, count, jitter):
    """One weak column is there many times over, and two strong ones once."""
    Z = rng.normal(size=(300 + N_TEST, 3))
    A = np.c_[Z[:, :2], Z[:, 2:] + jitter * rng.normal(size=(len(Z), count))]
    return _numbered(A, _draw(rng, 8 * (Z[:, :2] > -0.5).all(axis=1) - 4 + Z[:, 2]), 300)


def rare_flags(rng, width, n):
    """Any of a third of many rare flags means the disease."""
    A = rng.random((n + N_TEST, width)) < 1.5 / width
    return _numbered(np.c_[A, rng.normal(size=(len(A), 3))], A[:, : width // 3].any(axis=1), n)


def thresholds(rng, width, n):
    """Two thresholds and a normal range, among many columns or in few rows."""
    A = rng.normal(size=(n + N_TEST, width))
    return _numbered(A, ((A[:, 0] > 0) & (A[:, 1] > -0.3)) | (abs(A[:, 2]) > 1.5), n)


def counts(rng, n_classes, width, n):
    """Sparse counts, as of words or species, in samples of very different depth."""
    y, usual = np.arange(n + N_TEST) % n_classes, rng.lognormal(0, 1.5, width)
    rates = usual * np.exp(rng.normal(size=(n_classes, width)) * (rng.random((n_classes, width)) < 0.2))
    depths = rng.lognormal(np.log(60), 1, (len(y), 1))
    return _numbered(rng.poisson(depths * (rates / rates.sum(axis=1, keepdims=True))[y]), y, n)


def rule_tree(rng, depth, n_classes, n):
    """A decision tree of random thresholds."""
    A, node = rng.random((n + N_TEST, 12)), np.ones(n + N_TEST, int)
    columns, cuts = rng.integers(12, size=2**depth), rng.uniform(0.3, 0.7, 2**depth)
    for _ in range(depth):
        node = 2 * node + (A[np.arange(len(A)), columns[node]] > cuts[node])
    return _numbered(A, rng.permutation(2**depth)[node - 2**depth] % n_classes, n)


def slips(rng, share, n):
    """Decimal points slip in most columns, while a far value of the marker is real."""
    Z = rng.normal(size=(n + N_TEST, 8))
    is_high = rng.random(len(Z)) < 0.06
    A = (50 + 10 * Z) * np.where(rng.random(Z.shape) < share, 10, 1)
    A[:, 7] = np.where(is_high, rng.uniform(300, 3000, len(Z)), 50 + 10 * Z[:, 7])
    return _numbered(A, is_high | _draw(rng, 3 * Z[:, :3].sum(axis=1) - 2), n)


def genotypes(rng, how, width, n):
    """Counts of an allele. Five act additively, or two only together, or three when heterozygous."""
    A = rng.binomial(2, 0.4, (n + N_TEST, width))
    score = {
        "add": 2 * (A[:, :5].sum(axis=1) - 4),
        "pair": 6 * (A[:, :2] > 0).all(axis=1) - 3,
        "middle": 4 * (A[:, :3] == 1).sum(axis=1) - 6,
    }[how]
    return _numbered(A, _draw(rng, score), n)


def subtypes(rng, count, width, n):
    """The disease is any of several subtypes, each with two markers of its own."""
    A, y = rng.normal(size=(n + N_TEST, width)), np.arange(n + N_TEST) % 2
    A[:, : 2 * count] += 3 * y[:, None] * np.eye(count)[rng.integers(count, size=len(y))].repeat(2, axis=1)
    return _numbered(A, y, n)


def lookup(rng, count, n_classes, n):
    """A product's code gives its department, but for a few mistakes."""
    code = rng.integers(count, size=n + N_TEST)
    y = np.where(rng.random(len(code)) < 0.03, rng.integers(n_classes, size=len(code)), code % n_classes)
    return _halves(_noise(rng, len(code)).assign(product=_words(code)), y, n)


def lost_columns(rng, how, n):
    """Training rows are complete. New rows lack half of their values, or whole columns, or hold a code."""
    A, F = _factors(rng, n + N_TEST, 12, 3, 0.6)
    is_lost = (
        np.arange(12) < 5 if how == "columns" else rng.random((N_TEST, 12)) < (0.5 if how == "cells" else 0.1)
    )
    A[n:] = np.where(is_lost, -999 if how == "code" else np.nan, A[n:])
    return _numbered(A, _draw(rng, 3 * F[:, 0] + 2 * F[:, 1] * F[:, 2]), n)


def mixed_rules(rng, count, n):
    """Eligibility: some regions with a high income, or any with an age in a band and a flag."""
    size = n + N_TEST
    region, age, income = (
        rng.integers(count, size=size),
        rng.integers(18, 90, size),
        rng.lognormal(10, 1, size),
    )
    flag = rng.random(size) < 0.5
    y = ((region % 3 == 0) & (income > 20_000)) | ((age > 30) & (age < 55) & flag)
    X = _noise(rng, size).assign(region=_words(region), age=age, income=income, flag=1 * flag)
    return _halves(X.assign(branch=_words(rng.integers(25, size=size))), y, n)


def idle_categories(rng, width, count, n):
    """Two numbers decide, beside categories that say nothing."""
    X, codes = _noise(rng, n + N_TEST, 2), rng.integers(count, size=(width, n + N_TEST))
    y = np.hypot(X["noise0"], X["noise1"]).to_numpy() > 1.2
    return _halves(X.assign(**{f"c{j}": _words(own) for j, own in enumerate(codes)}), y, n)


def one_separator(rng, n_classes, width, n):
    """One column gives the class exactly, in steps that are not in the classes' order."""
    A = rng.random((n + N_TEST, width))
    return _numbered(A, rng.permutation(n_classes)[(A[:, 0] * n_classes).astype(int)], n)


def extremes(rng, how, width, n):
    """The greatest of several readings decides, or how many are abnormal, or their spread."""
    A = rng.normal(size=(n + N_TEST, width))
    score = {"greatest": A.max(axis=1), "count": (A > 1).sum(axis=1), "spread": A.std(axis=1)}[how]
    return _numbered(A, score > np.median(score), n)


def wild_rows(rng, share, width, n):
    """Some whole rows come from a faulty run, and say nothing of their class."""
    A, F = _factors(rng, n + N_TEST, width, 4, 1.0)
    is_wild = rng.random(len(A)) < share
    A[is_wild] = rng.normal(5, 15, (is_wild.sum(), width))
    return _numbered(A, np.digitize(F[:, 0] + F[:, 1], [-0.6, 0.6]), n)


def checklists(rng, n_classes, width, n):
    """Each of many diagnoses has a few symptoms, which are usually but not always ticked."""
    y = np.arange(n + N_TEST) % n_classes
    chances = np.where(rng.random((n_classes, width)) < 5 / width, 0.8, 0.03)
    return _numbered(1 * (rng.random((len(y), width)) < chances[y]), y, n)


def no_signal(rng, width, n_classes, n):
    """Nothing tells the class."""
    return _numbered(rng.normal(size=(n + N_TEST, width)), rng.integers(n_classes, size=n + N_TEST), n)


SWEEPS = {
    levels: [(count, how) for how in ("shift", "sign") for count in (8, 17, 40, 100)],
    postcodes: [(300, 3000), (20_000, 200_000)],
    beyond: [(law, times) for law in ("uniform", "lognormal", "count") for times in (1.4, 4, 100)],
    spikes: [(300, 10), (400, 40), (2000, 100)],
    far_values: [("zero",), ("stuck",), ("population",)],
    unknown: [("number", 0), ("number", 0.02), ("number", 0.2), ("level", 0)],
    few_rows: [
        (source, each) for source in ("embedding", "mfeat_zernike", "landsat", "srbct") for each in (3, 5, 10)
    ],
    replicates: [(source, jitter) for source in ("bupa", "cleveland") for jitter in (0.02, 0.1)],
    rare_far_rows: [(60, 200_000)],
    rules: [(500,), (3000,)],
    heavy_tails: [(3,), (12,)],
    skewed: [(how, n) for how in ("ratio", "difference", "product") for n in (100, 600)],
    zero_inflated: [("total", 0.6), *((how, share) for how in ("any", "censored") for share in (0.6, 0.9))],
    missingness: [(how, n) for how in ("class", "count", "size", "form", "chance") for n in (120, 600)],
    missing_codes: [(-999, 0.02), (-999, 0.3), (0, 0.1), (99, 0.1)],
    all_beyond: [(2, 10, 10), (5, 10, 4), (5, 10, 30), (12, 30, 10)],
    other_beyond: [("sum", 10), ("product", 10)],
    drift: [("trend",), ("season",), ("week",)],
    zipf_levels: [(15, 300), (60, 300), (500, 1500)],
    two_categories: [(how, count) for how in ("add", "multiply", "agree") for count in (8, 20)],
    many_categories: [(30, 4, 400), (10, 20, 1000), (30, 20, 1500)],
    integer_codes: [(8, 120), (12, 600), (40, 1500)],
    unbalanced: [(2, 500), (8, 200), (25, 600)],
    label_noise: [("largest", 0.3, 400), ("rule", 0.3, 120), ("rule", 0.3, 600)],
    ordinal: [(5, 10, 100), (10, 30, 500)],
    dense_signal: [(100, 60), (300, 300), (1000, 200)],
    suppressors: [(20, 100), (100, 400), (300, 200)],
    copies: [(30, 0), (100, 0.1)],
    rare_flags: [(30, 200), (90, 600), (300, 1000)],
    thresholds: [(6, 60), (10, 140), (10, 160), (50, 300), (500, 500)],
    counts: [(2, 200, 100), (5, 300, 500)],
    rule_tree: [(3, 4, 140), (4, 2, 600), (5, 6, 1500)],
    slips: [(0.01, 200), (0.05, 800)],
    genotypes: [("add", 200, 300), ("pair", 50, 140), ("middle", 30, 400)],
    subtypes: [(3, 30, 120), (10, 50, 500)],
    lookup: [(12, 6, 100), (40, 20, 300), (200, 5, 500), (200, 30, 1500)],
    lost_columns: [(how, 500) for how in ("cells", "columns", "code")],
    mixed_rules: [(6, 140), (12, 400), (45, 600), (90, 1500)],
    idle_categories: [(10, 5, 200), (10, 16, 300), (10, 25, 800)],
    one_separator: [(2, 200, 30), (6, 30, 60), (20, 10, 200), (10, 300, 300)],
    extremes: [
        ("greatest", 5, 120),
        ("greatest", 20, 600),
        ("greatest", 40, 1000),
        ("count", 30, 600),
        ("spread", 40, 400),
    ],
    wild_rows: [(0.05, 12, 200), (0.15, 60, 400)],
    checklists: [(15, 40, 90), (40, 120, 600)],
    no_signal: [(5, 2, 30), (500, 2, 60), (50, 6, 100)],
}
