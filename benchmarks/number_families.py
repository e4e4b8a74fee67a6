"""Ordinary problems with a number as the target, swept over the sizes at which a rule might switch.

Each family returns training rows and responses, then test rows and responses. The first are the regression
forms of those in families.py; the last vary the response itself.
"""

import numpy as np
import pandas as pd


def _noise(rng, n, width=3):
    return pd.DataFrame(rng.normal(size=(n, width))).add_prefix("noise")


def _split(X, y, n):
    y = np.asarray(y, float)
    return X[:n], y[:n], X[n:], y[n:]


def levels(rng, count, how, n=2000):
    """A site shifts a marker, or turns its sign."""
    site, e = rng.integers(count, size=n + 1000), rng.normal(size=n + 1000)
    x = 5 * rng.normal(size=count)[site] + 2 * e if how == "shift" else e * np.where(site % 2, 1, -1)
    X = _noise(rng, len(e)).assign(site=[f"s{k}" for k in site], marker=x)
    return _split(X, e + 0.3 * rng.normal(size=len(e)), n)


def postcodes(rng, count, n):
    """Each of very many levels has its own mean."""
    code = rng.integers(count, size=n + 2000)
    y = rng.normal(size=count)[code] + 0.7 * rng.normal(size=len(code))
    return _split(_noise(rng, len(code), 1).assign(code=[f"p{k}" for k in code]), y, n)


def beyond(rng, law, times):
    """The response saturates with an amount. New amounts are some times the largest in training."""
    amount = {"uniform": rng.uniform(20, 100, 500), "lognormal": rng.lognormal(3, 0.8, 500)}[law]
    amount = np.r_[amount, amount.max() * times * rng.uniform(0.95, 1.05, 200)]
    y = np.tanh(amount / np.quantile(amount[:500], 0.6)) + 0.05 * rng.normal(size=700)
    return _split(_noise(rng, 700).assign(amount=amount), y, 500)


def spikes(rng, n, width):
    """A spike in any one sensor raises the response."""
    X, is_fault = rng.normal(size=(n + 1000, width)), rng.random(n + 1000) < 0.25
    X[is_fault, rng.integers(width, size=is_fault.sum())] = rng.uniform(30, 100, is_fault.sum())
    return _split(pd.DataFrame(X).add_prefix("sensor"), is_fault + 0.2 * rng.normal(size=len(X)), n)


def far_values(rng, how):
    """Far values are a state of their own, a second population, or slips."""
    z, u = rng.normal(size=2000), rng.random(2000)
    x = {
        "zero": np.where(u < 0.2, 0, 100 + 5 * z),
        "population": np.where(u < 0.08, 1000 + 50 * z, 50 + 10 * z),
        "slips": np.where(u < 0.02, 100, 1) * (50 + 10 * z),
    }[how]
    y = np.where(u < 0.2, 3, z) if how == "zero" else z
    return _split(_noise(rng, 2000).assign(reading=x), y + 0.3 * rng.normal(size=2000), 1000)


def unknown(rng, kind, share):
    """The one column that decides is blank or new in every test row, and in a share of the training rows."""
    x = rng.normal(size=2000)
    y = x**2 + x + 0.3 * rng.normal(size=2000)
    if kind == "level":
        x = np.array(["low", "middle", "high"], object)[np.digitize(x, [-0.5, 0.7])]
    x[np.flatnonzero(rng.random(1000) < share)] = np.nan
    x[1000:] = np.nan if kind == "number" else "other"
    return _split(_noise(rng, 2000).assign(key=x), y, 1000)


def few_rows(rng, n, width):
    """A few rows of many correlated columns."""
    factors = rng.normal(size=(n + 1000, 3))
    X = factors @ rng.normal(size=(3, width)) + rng.normal(size=(n + 1000, width))
    return _split(pd.DataFrame(X).add_prefix("x"), factors[:, 0] + 0.3 * rng.normal(size=len(X)), n)


def replicates(rng, jitter):
    """Every training row was measured four times, and nobody says so."""
    X = rng.normal(size=(1120, 8))
    y = X[:, 0] + X[:, 1] + rng.normal(size=1120)
    rows = np.r_[np.arange(120).repeat(4), 120:1120]
    return _split(pd.DataFrame(X[rows] + jitter * rng.normal(size=(1480, 8))).add_prefix("x"), y[rows], 480)


def rare_far_rows(rng, n):
    """Among many rows a few have a huge amount, and a high response."""
    X = _noise(rng, n + 500).assign(amount=rng.normal(50, 10, n + 500))
    y = X["noise0"].to_numpy() + 0.5 * rng.normal(size=len(X))
    X.loc[n - 60 :, "amount"], y[n - 60 :] = rng.uniform(2000, 3000, 560), 3 + 0.5 * rng.normal(size=560)
    return _split(X, y, n)


def rules(rng, n):
    """A sum over three pairs of thresholds."""
    X = _noise(rng, n + 1000, 10)
    A = X.to_numpy()
    return _split(X, ((A[:, :3] > 0.5) & (A[:, 3:6] < 0)).sum(axis=1) + 0.1 * rng.normal(size=len(X)), n)


def heavy_tails(rng, width):
    """A bounded function of a sum of long-tailed columns."""
    X = rng.standard_cauchy((2000, width))
    return _split(pd.DataFrame(X).add_prefix("x"), np.tanh(X.sum(axis=1) / width), 1000)


def spectra(rng, n, shape):
    """Overlapping bands on a drifting baseline. The response is one band's height, or a curve of it."""
    at, heights = np.linspace(0, 1, 200), rng.uniform(0, 1, (n + 500, 5))
    X = heights @ np.exp(-np.square((at - np.linspace(0.3, 0.7, 5)[:, None]) / 0.15))
    X += rng.normal(size=(len(X), 2)) @ [np.ones(200), at] + 0.01 * rng.normal(size=X.shape)
    y = heights[:, 2] if shape == "straight" else np.exp(3 * heights[:, 2])
    return _split(pd.DataFrame(X).add_prefix("nm"), y + 0.02 * y.std() * rng.normal(size=len(y)), n)


def response(rng, kind, n):
    """One index gives a skewed, counted, capped or zero-heavy response, or one with a few wild values."""
    X = _noise(rng, n + 2000, 8)
    index, e = X.to_numpy()[:, :3].sum(axis=1) / np.sqrt(3), rng.normal(size=len(X))
    y = {
        "skewed": np.exp(index + 0.5 * e),
        "count": rng.poisson(np.exp(1 + 0.7 * index)),
        "capped": np.minimum(index + 0.3 * e, 0.3),
        "zeros": np.maximum(index + 0.5 * e - 0.8, 0) ** 2,
        "wild": index + 0.3 * e + 1000 * (np.arange(len(X)) < max(n // 100, 2)),
        "slips": index + 0.3 * e + rng.choice([-8, 8], len(X)) * (np.arange(len(X)) < n // 30),
    }[kind]
    return _split(X, y, n)


SWEEPS = {
    levels: [(count, how) for how in ("shift", "sign") for count in (8, 17, 100)],
    postcodes: [(300, 3000), (5000, 50_000)],
    beyond: [(law, times) for law in ("uniform", "lognormal") for times in (1.4, 100)],
    spikes: [(300, 10), (400, 40)],
    far_values: [("zero",), ("population",), ("slips",)],
    unknown: [("number", 0), ("number", 0.2), ("level", 0)],
    few_rows: [(12, 5), (12, 300), (30, 50), (100, 1000)],
    replicates: [(0.02,), (0.1,)],
    rare_far_rows: [(60_000,)],
    rules: [(300,), (1500,)],
    heavy_tails: [(3,), (12,)],
    spectra: [(n, shape) for shape in ("straight", "curved") for n in (40, 300)],
    response: [
        (kind, n) for kind in ("skewed", "count", "capped", "zeros", "wild", "slips") for n in (60, 600)
    ],
}
