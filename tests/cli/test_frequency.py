"""A feature's frequency is shown only where a fold could have passed it over."""

import pytest

from bayesreduce import datasets


@pytest.mark.parametrize(("width", "is_shown"), [(10, False), (11, True)])
def test_no_frequency_is_shown_where_every_column_leads(run, width, is_shown):
    datasets.load_frame("wine").iloc[:, -width - 1 :].to_csv("wine.csv", index=False)
    summary = run("fit", "wine.csv", "-t", "last", "--reducer", "lda", "--folds", 2).out
    assert "Leading features" in summary
    assert ("Frequency" in summary) == is_shown
