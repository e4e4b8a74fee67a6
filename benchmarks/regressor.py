"""BPFRegressor's errors and times beside scikit-learn's regressors.

python benchmarks/regressor.py FILE.csv ...    real tables, whose last column is the response
python benchmarks/regressor.py                 a smooth function of three directions in 500,000 x 20
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean, ortho_group
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import GridSearchCV, GroupShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR
from timing import peak_megabytes, print_header, print_ratio, timed

from bayesreduce import BPFRegressor


def peers(X):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    dummies = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((numbers, list(X.select_dtypes("number"))), remainder=dummies)
    grid = {"C": [1, 10], "gamma": [g / X.shape[1] for g in (0.03, 0.3)]}
    models = {
        "Ridge": RidgeCV(np.logspace(-4, 4, 17)),
        "Tuned SVR": TransformedTargetRegressor(
            GridSearchCV(SVR(), grid, cv=3), transformer=StandardScaler()
        ),
        "Extra trees": ExtraTreesRegressor(max_features=0.5, random_state=0),
        "Boosting": HistGradientBoostingRegressor(random_state=0),
    }
    return {name: make_pipeline(columns, model) for name, model in models.items()}


def figures(path):
    """Errors in units of the test responses' spread, on one split that keeps a column ``group`` whole."""
    table = pd.read_csv(path)
    groups = table.pop("group") if "group" in table else table.index
    splitter = GroupShuffleSplit(1, train_size=min(0.7, 3000 / len(table)), random_state=1)
    train, test = next(splitter.split(table, groups=groups))
    (X, y), (X_test, y_test) = ((own.iloc[:, :-1], own.iloc[:, -1]) for own in map(table.take, (train, test)))
    models = {"BPFRegressor": (ours := BPFRegressor(random_state=0)), **peers(X)}
    errors = {
        name: root_mean_squared_error(y_test, model.fit(X, y).predict(X_test)) / y_test.std(ddof=0)
        for name, model in models.items()
    }
    low, high = ours.predict_interval(X_test).T
    return errors | {"Axes": ours.n_components_, "Coverage": np.mean((low <= y_test) & (y_test <= high))}


def real(paths):
    table = pd.DataFrame({Path(path).name.partition(".")[0]: figures(path) for path in paths}).T
    table.loc["geometric mean"] = gmean(table)
    print(table.round(3).to_string())


def long(n=500_000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n + 20_000, 20))
    a, b, c = (X @ ortho_group.rvs(20, random_state=rng)[:, :3]).T
    y = np.sin(2 * a) + b * c / 2 + np.tanh(b) + 0.2 * rng.normal(size=len(X))
    BPFRegressor().fit(X[:300], y[:300])  # compiles
    models = BPFRegressor(random_state=0), HistGradientBoostingRegressor(random_state=0)
    seconds = [timed(partial(model.fit, X[:n], y[:n]))[0] for model in models]
    ours, theirs = (root_mean_squared_error(y[n:], model.predict(X[n:])) for model in models)
    memory = peak_megabytes(partial(models[0].fit, X[:n], y[:n]))
    print_header()
    note = f"RMSE {ours:.3f} against {theirs:.3f}, with noise of 0.2; {memory:.0f} MB"
    print_ratio(f"`BPFRegressor.fit`, {n:,} x 20", "Boosting", *seconds, note)


if __name__ == "__main__":
    real(sys.argv[1:]) if sys.argv[1:] else long()
