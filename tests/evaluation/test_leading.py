"""Which columns count as chosen by a fit."""

import numpy as np
import pandas as pd
import pytest

from bayesreduce import BPF, cross_validated_error
from bayesreduce.evaluation.features import n_leading


@pytest.mark.parametrize(
    ("required", "expected"), [(None, 3), ("age", 4), (0, 4), (["age", "sex", "age"], 5)]
)
def test_required_columns_lead_beside_the_chosen_ones(required, expected):
    assert n_leading([BPF(max_features=3, required_features=required)]) == expected


def test_a_column_that_every_fold_keeps_has_a_frequency_of_one():
    y = np.arange(120) % 2
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 6)), columns=["age", *"abcde"])
    X[["age", "a", "b"]] += 1.5 * y[:, None]
    model = BPF(n_components=1, warp=False, max_features=2, required_features="age", random_state=0)
    frequency = cross_validated_error(model, X, y, cv=2).features["frequency"]
    assert frequency[["age", "a", "b"]].tolist() == [1, 1, 1]
