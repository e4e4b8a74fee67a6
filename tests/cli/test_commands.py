"""The commands as a user runs them."""

import re
import subprocess
import sys

import pytest
from numpy.testing import assert_allclose

from bayesreduce import BPF, cross_validated_error, datasets, load
from bayesreduce.classify import CLASSIFIERS
from bayesreduce.methods import method_names
from bayesreduce.reduction import REDUCERS
from bayesreduce.report.baselines import LogisticBaseline
from bayesreduce.scatter import SCATTERS

X, y = datasets.load("iris", as_frame=True)
X = X.set_axis(["sepal length", "sepal width", "petal length", "petal width"], axis=1)
IRIS = X.assign(species=y)
QUICK = ("--reducer", "lda", "--classifier", "linear")


def test_help_loads_no_numerical_library():
    script = (
        "import atexit, sys, bayesreduce.cli;"
        "atexit.register(lambda: print({'numpy', 'pandas', 'sklearn'} & set(sys.modules)));"
        "bayesreduce.cli.main(['fit', '--help'])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split()[-1] == "set()"


def test_help_names_exactly_the_methods_that_fit_takes(run):
    listed = re.findall(r"\w+", run("fit", "--help").out.rpartition("Names:")[2])
    names = method_names()
    assert listed == [
        word for kind in ("reducers", "classifiers", "scatters") for word in (kind, *names[kind])
    ]


def test_help_lists_every_method(run):
    text = run("fit", "--help").out + run("outliers", "--help").out
    assert {*REDUCERS, *CLASSIFIERS, *SCATTERS} <= set(re.findall(r"\w+", text))


def test_fit_reports_the_librarys_honest_error_and_saves_its_model(run):
    result = run("fit", "iris.csv", "--target", "SPECIES", *QUICK, "--seed", 3, "--out", "m")
    expected = BPF("lda", classifier="linear", random_state=3)
    estimate = cross_validated_error(expected, X, y, random_state=3)
    baseline = cross_validated_error(LogisticBaseline(), X, y, random_state=3)
    assert re.search(rf"This model +{estimate.mean:.1%} \({estimate.interval[0]:.1%} to ", result.out)
    assert re.search(rf"Logistic regression +{baseline.mean:.1%}", result.out)
    assert re.search(r"Majority-class baseline +66.7%", result.out)
    assert re.search("virginica +{} +{} +{}\n".format(*estimate.confusion[2]), result.out)
    assert re.search(r"Axis 1 .* petal length \+0\.9", result.out) and "Cross-validating" in result.err
    assert_allclose(load("m").predict_proba(IRIS.iloc[:, ::-1]), expected.fit(X, y).predict_proba(X))
    assert f"Chosen dimension: {load('m').n_components_}" in result.out


def test_the_default_fit_is_repeatable_and_blind_to_untidiness(run):
    IRIS[::3].to_csv("clean.csv", index=False)
    IRIS[::3].to_csv("untidy.csv", sep=";", decimal=",", encoding="utf-16")
    clean, untidy = (run("fit", name, "-t", "species", "--folds", 2) for name in ("clean.csv", "untidy.csv"))
    assert clean.out == untidy.out and "'column_1': identifiers" in untidy.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit absent.csv -t species", "absent.csv: No such file"),
        ("fit iris.csv -t kind", "no column 'kind'"),
        ("fit iris.csv -t 1 --positive 5", "is read as a number"),
        ("fit iris.csv -t species --reducer best", "Unknown reducer 'best'"),
        ("fit iris.csv -t species --positive rose", "There is no class 'rose'"),
        ("fit iris.csv -t species --priors setosa=1,virginica=2", "a positive number for each of"),
        ("fit iris.csv -t species --priors 1,-1,1", "a positive number for each of"),
        ("fit iris.csv -t species --ordered --repeats 2", "nothing for --repeats to vary"),
        ("fit iris.csv -t species --features f.xlsx", "The output is CSV"),
        ("fit iris.csv -t species --json same --features same", "would be overwritten"),
        ("fit iris.csv -t species --reducer lda -d 3", "the limit is 2"),
        ("fit iris.csv -t species --out nowhere/m", "does not exist"),
        ("fit iris.csv -t species --out ./iris.csv", "would be overwritten"),
        ("fit iris.csv -t species --report link.csv", "would be overwritten"),
        ("fit iris.csv -t species --out m --report m", "would be overwritten"),
        ("predict MODEL iris.csv --out iris.csv", "would be overwritten"),
        ("transform MODEL iris.csv --out MODEL", "would be overwritten"),
        ("outliers iris.csv --out iris.csv", "would be overwritten"),
        ("predict iris.csv MODEL", "not a bayesreduce model file"),
        ("predict MODEL short.csv --out iris.csv", "no column 'petal width'"),
        ("predict MODEL stray.csv --out iris.csv", "'sepal width' holds numbers, but row 151 has 'wide'"),
        ("predict MODEL iris.csv --out result.xlsx", "The output is CSV"),
        ("outliers iris.csv --formula height~1", "names 'height'"),
        ("outliers iris.csv --method best", "Unknown method 'best'"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_no_file(run, model, tmp_path, arguments, message):
    (tmp_path / "link.csv").hardlink_to("iris.csv")
    X.iloc[:, :3].to_csv("short.csv", index=False)
    X.assign(**{"sepal width": [*X["sepal width"][:-1], "wide"]}).to_csv("stray.csv", index=False)
    before = {path: path.read_bytes() for path in [model, *tmp_path.iterdir()]}
    result = run(*(model if word == "MODEL" else word for word in arguments.split()), status=1)
    assert message in result.err and result.out == ""
    assert before == {path: path.read_bytes() for path in [model, *tmp_path.iterdir()]}
