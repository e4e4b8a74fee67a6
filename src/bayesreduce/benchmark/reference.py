"""A reference reducer: the methods that each of its settings is paired with, and its record against them."""

import numpy as np
import pandas as pd

from bayesreduce.benchmark.plan import OWN_CLASSIFIER
from bayesreduce.benchmark.summary import METHOD, Metric, numbered, tests_within
from bayesreduce.core.types import Array
from bayesreduce.evaluation.significance import holm, rounded, wilcoxon_test

# The reference's side of a pair, in the order of METHOD.
REFERENCE = ["reference", "reference_n_components", "reference_pca", "reference_classifier"]
PAIR = [*METHOD, *REFERENCE]


def paired(folds: pd.DataFrame, cells: pd.DataFrame, chosen: Array, metric: str, task: str) -> pd.DataFrame:
    """For each method that the mask picks, its cells and its rivals', with the tests against it.

    A lone method meets every other. Of several, each meets the other reducers at its own dimension,
    classifier and PCA step. A method that has no set dimension, or its own classifier, meets all of them.
    """
    method, cell = numbered(cells, METHOD), numbered(folds, ["dataset", *METHOD])
    dimension, is_whole = cells["n_components"], cells["classifier"] == OWN_CLASSIFIER
    panels = []
    for number in (numbers := np.unique(method[chosen])):
        own = chosen & (method == number)
        first, rivals = cells[own].iloc[0], method != number
        if len(numbers) > 1:
            rivals = cells["reducer"] != first["reducer"]
            if pd.notna(first["n_components"]):
                rivals &= (dimension == first["n_components"]).fillna(True).astype(bool)
            if first["classifier"] != OWN_CLASSIFIER:
                rivals &= is_whole | (cells["classifier"] == first["classifier"])
            if cells["pca"][chosen].nunique() > 1:
                rivals &= is_whole | (cells["pca"] == first["pca"])
        kept = np.asarray(rivals) | (method == number)
        panel = cells[kept].reset_index(drop=True)
        tests = tests_within(folds[kept[cell]], panel, metric, task, ["dataset"], own[kept])
        sides = dict(zip(REFERENCE, first[METHOD], strict=True))
        panels.append(panel.assign(**tests, **sides, is_reference=own[kept], panel=number))
    return pd.concat(panels, ignore_index=True).astype({"reference_n_components": "Int64"})


def records(pairs: pd.DataFrame, metric: str, described: Metric) -> pd.DataFrame:
    """The reference's record against each rival in `paired`, on the data sets where both have a score."""
    pairs = pairs.assign(loss=described.losses(pairs[metric].to_numpy()))
    own = pairs[pairs["is_reference"]]
    pair = numbered(pairs, PAIR)
    rivals = pairs[~np.isin(pair, pair[own.index])]
    bases = rivals[["dataset", "panel"]].merge(own, "left", ["dataset", "panel"])["loss"].to_numpy()
    lead, pair = rounded(rivals["loss"].to_numpy() - bases), numbered(rivals, PAIR)
    leads = [lead[(pair == number) & ~np.isnan(lead)] for number in np.unique(pair)]
    signs = {"wins": 1, "ties": 0, "losses": -1}
    counts = {name: [np.sum(np.sign(each) == sign) for each in leads] for name, sign in signs.items()}
    p_values = np.array([wilcoxon_test(each).p_value for each in leads])
    table = rivals[PAIR].drop_duplicates(ignore_index=True)
    table = table.assign(**counts, p_unadjusted=p_values, p_value=holm(p_values))
    return table[[*METHOD, *signs, "p_unadjusted", "p_value", *REFERENCE]]
