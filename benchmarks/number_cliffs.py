"""Look for tables on which BPFRegressor is far behind ridge regression or a forest.

    python benchmarks/number_cliffs.py --only levels beyond --seed 3

The error is the RMSE over the spread of all responses. "behind" is the model's less the better peer's.
"""

import argparse

import numpy as np
import pandas as pd
from number_families import SWEEPS
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bayesreduce import BPFRegressor

MOST_BEHIND = 0.08


def peers(X):
    filled = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    numbers, dummies = list(X.select_dtypes("number")), OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((filled, numbers), remainder=dummies)
    ridge = RidgeCV(np.logspace(-4, 4, 9), cv=3 if len(X) > 5000 else None)
    forest = RandomForestRegressor(
        50, min_samples_leaf=2, max_features=0.5, max_samples=min(len(X), 3000), random_state=0
    )
    return [make_pipeline(columns, ridge), make_pipeline(columns, forest)]


def errors(X, y, X_test, y_test):
    """The regressor's error and the better peer's, and the coverage of its 90% intervals."""
    model = BPFRegressor(random_state=0).fit(X, y)
    unit = np.r_[y[np.abs(y - np.median(y)) < 500], y_test].std()
    fitted = [model, *(peer.fit(X, y) for peer in peers(X))]
    own, *others = (np.sqrt(np.mean(np.square(each.predict(X_test) - y_test))) / unit for each in fitted)
    low, high = model.predict_interval(X_test).T
    return own, min(others), np.mean((low <= y_test) & (y_test <= high))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=[family.__name__ for family in SWEEPS])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=3)
    args, rows = parser.parse_args(), {}
    for family, settings in SWEEPS.items():
        for setting in settings if not args.only or family.__name__ in args.only else ():
            draws = [family(np.random.default_rng([args.seed, draw]), *setting) for draw in range(args.draws)]
            rows[" ".join([family.__name__, *map(str, setting)])] = np.mean(
                [errors(*d) for d in draws], axis=0
            )
    table = pd.DataFrame(rows, ["error", "peer", "coverage"]).T.eval("behind = error - peer")
    print(table.to_string(float_format="{:.3f}".format))
    print(f"{(table.behind > MOST_BEHIND).sum()} cliffs in {len(table)} problems")


if __name__ == "__main__":
    main()
