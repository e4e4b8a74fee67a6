"""Wide and dirty tables: BPF with its defaults beside the lasso, a forest and boosting."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesreduce import HonestKFold, datasets
from bayesreduce.benchmark import Comparison, Dataset, render
from bayesreduce.benchmark.data import with_irrelevant_columns
from bayesreduce.benchmark.render import Table
from bayesreduce.core.types import Array
from bayesreduce.methods import title
from bayesreduce.plots import style
from bayesreduce.plots.comparison import method_style
from uci_experiments.lab import Lab

METHODS = ["bpf@auto", "lasso", "forest", "boosting"]
BASES = ["wdbc", "wine", "cleveland"]
IRRELEVANT, WILD, MISSING, WRONG = 500, 0.01, 0.15, 0.2
Spoil = Callable[[Array, np.random.Generator], Array]


def _wild(X: Array, rng: np.random.Generator) -> Array:
    far = X.mean(axis=0) + X.std(axis=0) * rng.choice([-100, 20, 500], X.shape)
    return np.where(rng.random(X.shape) < WILD, far, X)


# Each kind of dirt in the columns, and how the study's page describes it.
DIRT: dict[str, tuple[Spoil, str]] = {
    "clean": (lambda X, _: X, "the table as it is bundled"),
    "irrelevant columns": (
        lambda X, rng: with_irrelevant_columns(X, IRRELEVANT, rng),
        f"{IRRELEVANT} copies of its columns are added, each with its rows shuffled",
    ),
    "skew": (
        lambda X, _: np.exp(2 * np.clip((X - X.mean(axis=0)) / X.std(axis=0), -5, 5)),
        "each standard score z, cut at 5, becomes exp(2z)",
    ),
    "wild cells": (_wild, f"{WILD:.0%} of the cells lie 20 to 500 standard deviations out"),
    "missing values": (
        lambda X, rng: np.where(rng.random(X.shape) < MISSING, np.nan, X),
        f"{MISSING:.0%} of the cells are empty",
    ),
}


def spoilt(name: str, n_folds: int, n_rounds: int) -> dict[str, Dataset]:
    """A bundled table under each kind of dirt, always with the folds of the clean one."""
    (X, y), rng = datasets.load(name), np.random.default_rng(0)
    splits = list(HonestKFold(n_folds, n_rounds, 0).split(X, y))
    tables = {kind: Dataset(spoil(X, rng), y, splits=splits) for kind, (spoil, _) in DIRT.items()}
    # The training rows come from a second copy, so that the test rows keep their true labels.
    redrawn = np.where(rng.random(len(y)) < WRONG, rng.permutation(y), y)
    shifted = [(train + len(y), test) for train, test in splits]
    tables["wrong labels"] = Dataset(np.r_[X, X], np.r_[y, redrawn], splits=shifted)
    return {f"{name}, {kind}": table for kind, table in tables.items()}


def wide() -> dict[str, tuple[Array, Array]]:
    """A real table with N < D, and three made-up ones whose signal is sparse, spread or in a pair."""
    rng, y = np.random.default_rng(0), np.arange(150) % 2
    few, many = rng.normal(size=(2, len(y), 1000))
    few[:, :5] += y[:, None]
    many[:, :200] += 0.3 * y[:, None]
    square = rng.uniform(-1, 1, (400, 500))
    return {
        "wide, srbct": datasets.load("srbct"),
        "wide, 5 strong columns of 1,000": (few, y),
        "wide, 200 weak columns of 1,000": (many, y),
        "wide, the sign of a product of 2 of 500": (square, square[:, 0] * square[:, 1] > 0),
    }


def mean_errors(result: Comparison) -> pd.DataFrame:
    """In percent, by method, for each kind of dirt and each wide table."""
    frame = result.frame
    kinds = [name if name.startswith("wide") else name.partition(", ")[2] for name in frame["dataset"]]
    means = frame.groupby([pd.Series(kinds), "reducer"], sort=False)["error"].mean(skipna=False)
    return 100 * means.unstack().loc[list(dict.fromkeys(kinds)), frame["reducer"].unique()]


def plot(result: Comparison, means: pd.DataFrame) -> Axes:
    ax = style.axes(Figure((8.5, 4.6), layout="constrained").add_subplot())
    for index, method in enumerate(result.frame.drop_duplicates("reducer").itertuples()):
        heights = np.arange(len(means)) + 0.15 * (index - (means.shape[1] - 1) / 2)
        ax.plot(
            means[method.reducer], heights, ls="", label=title(method.reducer), **method_style(result, method)
        )
    for row in range(0, len(means), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)
    ax.set_yticks(range(len(means)), means.index)
    ax.set(xlabel="Mean test error (%)", ylim=(len(means) - 0.5, -0.5))
    ax.legend(**style.BESIDE)
    return ax


def run(lab: Lab) -> None:
    folds, bases = lab.folds(), ["wine"] if lab.reduced else BASES
    data = {
        name: table for base in bases for name, table in spoilt(base, folds["cv"], folds["repeats"]).items()
    }
    data |= {name: Dataset(*table) for name, table in list(wide().items())[: 1 if lab.reduced else None]}
    result = lab.compare("tables", data, METHODS[:2] if lab.reduced else METHODS, **folds)
    means = mean_errors(result)
    lab.save_figure(plot(result, means), "errors.png")
    caption = f"Mean test error (%). Each kind of dirt is a mean over {', '.join(bases)}."
    rows = means.map("{:.1f}".format).itertuples()
    summary = render.to_markdown(Table.plain(caption, ["Table", *map(title, means.columns)], rows))
    kinds = {kind: words for kind, (_, words) in DIRT.items()}
    kinds["wrong labels"] = f"{WRONG:.0%} of the training labels are drawn afresh, and no test label is"
    lab.write(
        "README.md",
        "# Wide and dirty tables\n\n`BPF()` beside a logistic lasso tuned on three inner folds, a forest "
        "of 300 trees and scikit-learn's histogram boosting with its defaults. The lasso's missing values "
        "are imputed by `TableEncoder`; the others take them as they are. BPF's defaults were developed on "
        "these kinds of dirt and on some of these tables, and the peers' were not.\n\n"
        + "".join(f"- {kind.capitalize()}: {words}.\n" for kind, words in kinds.items())
        + f"\n{summary}\n![Mean errors](errors.png)\n\nA spoilt table has the folds of the clean one. "
        "Versions of one table are not independent, so Wilcoxon's p is too small here.\n\n"
        f"{result.to_markdown(reference='bpf')}",
    )
    lab.publish("dirty", f"{summary}\n[The study's page](results/dirty/README.md) has every table.\n")
