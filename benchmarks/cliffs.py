"""Look for tables on which the default BPF is far worse than a plain classifier. The worst figure counts.

    python benchmarks/cliffs.py --only levels beyond --seed 3

The problems are those of families.py. The peers are logistic regression, a forest and the class shares.
"Behind" is BPF's loss less the best peer's on that problem.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from families import SWEEPS
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bayesreduce import BPF

MOST_ERROR, MOST_LOG_LOSS = 4.0, 0.10  # behind the best peer, in points and in nats
LONG = 50_000  # rows, above which one draw is enough


def peers(X):
    numbers = list(X.select_dtypes("number"))
    dummies = OneHotEncoder(handle_unknown="ignore")
    filled = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    columns = make_column_transformer((filled, numbers), remainder=dummies)
    forest = RandomForestClassifier(
        100, min_samples_leaf=2 if len(X) > 300 else 1, max_samples=min(len(X), 5000), random_state=0
    )
    return [
        make_pipeline(columns, LogisticRegression(max_iter=500)),
        make_pipeline(columns, forest),
        DummyClassifier(),
    ]


def losses(model, X, y, X_test, y_test):
    fitted = clone(model).fit(X, y)
    P = fitted.predict_proba(X_test)
    own = (P * (fitted.classes_ == y_test[:, None])).sum(axis=1)
    return 100 * np.mean(fitted.classes_[P.argmax(axis=1)] != y_test), -np.log(np.maximum(own, 1e-3)).mean()


def standing(family, setting, seed, n_draws):
    """BPF's mean error and log loss over the draws, and how far each is behind the best peer's."""
    draws = []
    for draw in range(n_draws):
        problem = family(np.random.default_rng([seed, draw]), *setting)
        own = losses(BPF(random_state=seed), *problem)
        with warnings.catch_warnings(action="ignore"):
            draws.append([own, *(losses(peer, *problem) for peer in peers(problem[0]))])
        if len(problem[1]) > LONG:
            break
    own, *others = np.mean(draws, axis=0)
    return [*own, *(own - np.min(others, axis=0))]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=[family.__name__ for family in SWEEPS])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=3)
    args = parser.parse_args()
    rows = {
        " ".join([family.__name__, *map(str, setting)]): standing(family, setting, args.seed, args.draws)
        for family, settings in SWEEPS.items()
        if not args.only or family.__name__ in args.only
        for setting in settings
    }
    table = pd.DataFrame(rows, ["error", "log_loss", "error behind", "log_loss behind"]).T
    table["cliff"] = (table["error behind"] > MOST_ERROR) | (table["log_loss behind"] > MOST_LOG_LOSS)
    print(table.to_string(float_format="{:.3f}".format))
    print(f"{table.cliff.sum()} cliffs in {len(table)} problems")


if __name__ == "__main__":
    main()
