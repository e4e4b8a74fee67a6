"""Test error, log loss and Brier score of BPF and its peers on the bundled data.

    python benchmarks/accuracy.py [real] [hidden] [needles] [classes] [mixed]

Every method sees the same splits: 70% of the rows for training (at most 1,000), with identical rows and
groups kept on one side.
"""

import sys
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from peers import boosting, extra_trees, forest, hidden_problem, lda_svm, nca_2d, svm_grid
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline

from bayesreduce import BPF, L2PDM, KernelBayes, datasets
from bayesreduce.core.related import related_rows
from bayesreduce.core.splits import check_groups, stratified_folds

REAL = sorted([*datasets.LOOG_DUIN, "red_wine", "sonar", "srbct", "wine"])
SHAPES = ("checkerboard", "spiral", "rings", "parity")


def paper(n_components: int) -> BPF:
    """Drira and Ghorbel's algorithm."""
    return BPF(L2PDM(density="series"), n_components, KernelBayes("plugin"), refine=False, random_state=0)


def splits(name: str) -> Iterator[tuple[Any, ...]]:
    (X, y), groups = datasets.load(name), datasets.groups(name)
    groups = None if groups is None else check_groups(groups, len(y))
    codes, rng = np.unique(y, return_inverse=True)[1], np.random.default_rng(0)
    for _ in range(5 if len(y) < 400 else 3 if len(y) < 1000 else 2):
        held_out = stratified_folds(codes, 10, rng, related_rows(X, codes, groups).groups) >= 7
        train, test = rng.permutation(np.flatnonzero(~held_out))[:1000], np.flatnonzero(held_out)
        yield X[train], codes[train], None if groups is None else groups[train], X[test], codes[test]


def posteriors(model: Any, X: Any, y: Any, X_test: Any) -> Any:
    """The SVM's come from Platt scaling at its chosen setting."""
    if not hasattr(model, "predict_proba"):
        calibrated = CalibratedClassifierCV(model[-1].best_estimator_, cv=StratifiedKFold(3), ensemble=False)
        return calibrated.fit(model[:-1].transform(X), y).predict_proba(model[:-1].transform(X_test))
    return model.predict_proba(X_test)


def measure(model: Any, X: Any, y: Any, groups: Any, X_test: Any, y_test: Any) -> dict[str, float]:
    options = {"groups": groups} if isinstance(model, BPF) else {}
    fitted = model.fit(X, y, **options)
    p = posteriors(fitted, X, y, X_test)
    own = p[np.arange(len(p)), y_test]
    return {
        "error %": 100 * np.mean(fitted.predict(X_test) != y_test),
        "log loss": -np.log(np.maximum(own, 1e-3)).mean(),
        "Brier": np.mean(np.square(p).sum(axis=1) - 2 * own + 1),
        "axes": getattr(fitted, "n_components_", np.nan),
        "by measure": by_measure(fitted),
    }


def by_measure(model: Any) -> bool:
    results = getattr(model, "search_results_", None)
    return results is not None and bool(results["by_measure"][results["kept"]][0])


def print_table(table: pd.DataFrame, digits: int) -> None:
    print("| |", " | ".join(table.columns), "|\n|---" + "|---" * table.shape[1] + "|")
    for name, row in table.iterrows():
        print(
            f"| {name} |", " | ".join("" if np.isnan(value) else f"{value:.{digits}f}" for value in row), "|"
        )
    print(flush=True)


def real() -> None:
    records = []
    for name in REAL:
        for split in splits(name):
            whole = {
                "BPF": BPF(random_state=0),
                "Tuned SVM": svm_grid(split[0].shape[1]),
                "Forest": forest(),
                "Extra trees": extra_trees(),
            }
            fisher = min(2, int(split[1].max()))
            on_two = {
                "BPF, 2 axes": BPF(n_components=2, random_state=0),
                "The paper's algorithm": paper(2),
                "ACC": BPF("acc", 2, random_state=0),
                "IDA": BPF("ida", 2, random_state=0),
                "LDA": BPF("lda", fisher, random_state=0),
                "LDA and SVM": lda_svm(fisher),
                "NCA": nca_2d(),
            }
            models = whole | on_two
            records += [
                {"data": name, "method": key} | measure(model, *split) for key, model in models.items()
            ]
    fits = pd.DataFrame(records)
    means = fits.drop(columns="by measure").groupby(["data", "method"], sort=False).mean()
    errors = means["error %"].unstack()
    print_table(errors[list(whole)].assign(**{"BPF's axes": means["axes"].unstack()["BPF"]}), 1)
    print_table(errors[list(on_two)], 1)
    overall = means.groupby("method", sort=False).mean()
    print_table(overall, 3)
    for key in ("BPF", "BPF, 2 axes"):
        own = fits.loc[fits["method"] == key, "by measure"]
        print(f"{key}: L2-PDM has a part in the axes of {own.sum()} of {len(own)} fits.\n", flush=True)


def errors(X: Any, y: Any, n_train: int, peers: dict[str, Any]) -> dict[str, float]:
    """Of BPF and the peers, trained on the first rows and tested on the others."""
    models = {"BPF": BPF(random_state=0), **peers}
    scores = {
        key: m.fit(X[:n_train], y[:n_train]).score(X[n_train:], y[n_train:]) for key, m in models.items()
    }
    return {key: 100 * (1 - score) for key, score in scores.items()} | {
        "BPF's axes": models["BPF"].n_components_,
        "By L2-PDM": by_measure(models["BPF"]),
    }


def hidden() -> None:
    rows = {}
    for shape in SHAPES:
        d = 3 if shape == "parity" else 2
        peers = {
            "The paper's algorithm": paper(d),
            "L2-PDM alone": make_pipeline(L2PDM(d, random_state=0), KernelBayes()),
            "ACC": BPF("acc", d, random_state=0),
            "Tuned SVM": svm_grid(30),
            "Forest": forest(),
        }
        rows[shape] = errors(*hidden_problem(shape, 5000, 30, 0), 2000, peers)
    print_table(pd.DataFrame(rows, dtype=float).T, 1)


def needles() -> None:
    rows = {
        shape: errors(
            *hidden_problem(shape, 5000, 1000, 0, rotate=False),
            2000,
            {"Boosting": boosting()},
        )
        for shape in SHAPES
    }
    print_table(pd.DataFrame(rows, dtype=float).T, 1)


def classes() -> None:
    rows, rng = {}, np.random.default_rng(0)
    for n_classes, width, spread in ((20, 200, 0.25), (50, 400, 0.2), (100, 100, 0.5)):
        y = rng.integers(n_classes, size=8000)
        X = spread * rng.normal(size=(n_classes, width))[y] + rng.normal(size=(8000, width))
        rows[f"{n_classes} classes, {width} columns"] = errors(
            X, y, 5000, {"Nearest mean": NearestCentroid()}
        )
    print_table(pd.DataFrame(rows, dtype=float).T, 1)


def mixed() -> None:
    """Bundled tables with every other column cut into five named levels, and 10% of all cells blank."""
    rows, rng = {}, np.random.default_rng(0)
    for name in ("cleveland", "pima", "wdbc", "wine"):
        X, y = datasets.load(name, as_frame=True)
        for column in X.columns[::2]:
            X[column] = pd.cut(X[column].rank(), 5, labels=list("kbxem")).cat.as_unordered()
        X, y = X.mask(rng.random(X.shape) < 0.1), y.to_numpy()
        orders = [rng.permutation(len(y)) for _ in range(5)]
        runs = [
            errors(X.iloc[order], y[order], int(0.7 * len(y)), {"Boosting": boosting()}) for order in orders
        ]
        rows[name] = pd.DataFrame(runs).mean()
    print_table(pd.DataFrame(rows, dtype=float).T, 1)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (real, hidden, needles, classes, mixed)}
    for name in sys.argv[1:] or parts:
        parts[name]()
