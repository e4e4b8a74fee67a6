"""Files that earlier versions wrote load to the answers that they gave then."""

import io
import json
import re
import tarfile
import zipfile
from dataclasses import fields

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.utils.fixes import parse_version
from stored_models import METHODS, STORED, answer, as_table, tables

from bayesreduce import load, plots, save
from bayesreduce.cli import main
from bayesreduce.core.state import State
from bayesreduce.io.models import FORMAT_VERSION, format_2_warps
from bayesreduce.io.models.migration import upgrade
from bayesreduce.io.models.parts import parts
from bayesreduce.io.models.trust import own_classes
from bayesreduce.prepare import ColumnEncoder

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def members(path):
    with tarfile.open(path) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


ARCHIVES = {path.name.removesuffix(".tar.xz"): members(path) for path in sorted(STORED.glob("*.tar.xz"))}
TABLES = tables()
CASES = [
    (version, name.removesuffix(".skops"))
    for version, files in ARCHIVES.items()
    for name in files
    if name.endswith(".skops")
]


def stored(version, name, folder):
    """The model, and the record of its answers."""
    is_older = parse_version(sklearn.__version__) < parse_version("1.9")
    if is_older and (version, name) == ("format_1", "bpf_foreign_parts"):
        pytest.skip("scikit-learn 1.9 saved this model's SVC, and earlier releases cannot use it")
    (folder / "stored.skops").write_bytes(ARCHIVES[version][f"{name}.skops"])
    return load(folder / "stored.skops"), json.loads(ARCHIVES[version][f"{name}.json"])


def beyond_fences(model, rows):
    """Whether each row has a value outside the fences of an encoder within the model."""
    if hasattr(model, "corrected"):
        rows = model.corrected(rows)
    encoder = model if isinstance(model, ColumnEncoder) else getattr(model, "encoder_", None)
    return np.zeros(len(rows), bool) if encoder is None else encoder.has_far_cell(rows)


def assert_answers(model, record, version):
    rows = as_table(record["rows"])
    kept = ~beyond_fences(model, rows) if version == "format_2" and record["table"] else slice(None)
    for question, expected in record["answers"].items():
        given = answer(model, question, rows)
        if question in METHODS and question != "is_novel":
            given, expected = np.asarray(given)[kept], np.asarray(expected)[kept]
            assert len(given) >= 8
        if np.asarray(expected).dtype.kind == "f":
            # Kernel sums are in single precision, and their order depends on the processor.
            tolerance = 2e-5 if "proba" in question else 1e-8
            assert_allclose(given, expected, rtol=tolerance, atol=tolerance, err_msg=question)
        else:
            assert_array_equal(given, expected, err_msg=question)


@pytest.mark.parametrize(("version", "name"), CASES)
def test_a_stored_model_gives_the_same_answers_also_when_saved_again(version, name, tmp_path):
    model, record = stored(version, name, tmp_path)
    assert record["answers"] or record["table"] is None
    assert_answers(model, record, version)
    assert repr(clone(model)) == repr(model)
    for state in (part for part in parts(model) if isinstance(part, State)):
        assert {field.name for field in fields(state)} <= set(vars(state))
    save(model, tmp_path / "again.skops")
    assert_answers(load(tmp_path / "again.skops"), record, version)


@pytest.mark.parametrize("name", ["kernel_boolean_priors", "linear_boolean_priors", "bpf_boolean_priors"])
def test_boolean_keys_are_recovered_from_the_first_format(name, tmp_path):
    assert stored("format_1", name, tmp_path)[0].priors == {False: 0.9, True: 0.1}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("version", "name"),
    [
        (version, name)
        for version, name in CASES
        if "_" not in name or name in ("bpf_warped", "kernel_plugin")
    ],
)
def test_a_stored_model_has_the_attributes_of_a_new_fit_and_can_be_refitted(version, name, tmp_path):
    def attributes(estimator):
        inner = [getattr(estimator, part, None) for part in ("encoder_", "classifier_", "estimator_")]
        own = {(type(estimator).__name__, name) for name in vars(estimator) if not name.startswith("_")}
        return own.union(*(attributes(part) for part in inner if part is not None))

    model, record = stored(version, name, tmp_path)
    X, y = TABLES[record["table"]]
    X = X[list(model.feature_names_in_)] if name == "command" else X
    fresh = clone(model).fit(X, y)
    assert attributes(model) >= attributes(fresh)
    model.fit(X, y)
    for question in set(METHODS).intersection(record["answers"]):
        rows = as_table(record["rows"])
        assert_array_equal(answer(model, question, rows), answer(fresh, question, rows))


def test_an_old_bpf_has_importances_and_takes_gaps(tmp_path):
    model, _ = stored("format_1", "bpf_binned", tmp_path)
    assert_allclose(model.feature_importances_, [0.5, 0.5, 0], atol=0.1)  # a ring in the first two columns
    assert_allclose(model.axis_importances_, [0.5, 0.5], atol=0.1)
    rows = np.array([[2.0, 0, np.nan], [np.nan] * 3])
    assert_allclose(model.transform(rows), (model.prepare(rows) - model.mean_) @ model.components_.T)
    assert_allclose(model.predict_proba(rows), [[0, 1], model.priors_], atol=0.02)
    assert model.is_novel(rows).tolist() == [False, True]


@pytest.mark.parametrize("version", ARCHIVES)
@pytest.mark.parametrize("name", ["command", "bpf_warped"])
def test_a_stored_model_works_in_the_command_and_the_plots(version, name, tmp_path):
    model, record = stored(version, name, tmp_path)
    as_table(record["rows"]).to_csv(tmp_path / "rows.csv", index=False)
    for command in ("transform", "predict"):
        with pytest.raises(SystemExit, match="0"):
            main(
                [
                    command,
                    *(str(tmp_path / file) for file in ("stored.skops", "rows.csv")),
                    "-o",
                    str(tmp_path / "out.csv"),
                ]
            )
    written = pd.read_csv(tmp_path / "out.csv")
    assert written["predicted"].tolist() == record["answers"]["predict"]
    posteriors = model.predict_proba(as_table(record["rows"]))
    assert_allclose(written.select_dtypes(float).iloc[:, -3:], posteriors, atol=1e-4)

    X, y = TABLES[record["table"]]
    drawn = [plot(model) for plot in (plots.plot_loadings, plots.plot_dimension_curve, plots.plot_starts)]
    assert all(ax.has_data() for ax in [*drawn, plots.plot_projection(model, X, y)])
    plt.close("all")


@pytest.mark.parametrize("name", ["bpf_wine", "bpf_skewed", "bpf_warped", "bpf_sparse"])
def test_a_model_of_format_2_holds_a_far_value_at_its_fence(name, tmp_path):
    model, record = stored("format_2", name, tmp_path)
    fences, rows = model.encoder_.fences_, np.repeat(np.array(as_table(record["rows"]))[:1], 3, axis=0)
    rows[:, 2] = fences.high[2] + np.array([0, 1, 1000]) * (fences.high[2] - fences.low[2])
    rows = pd.DataFrame(rows, columns=record["rows"]["names"]) if record["rows"]["names"] else rows
    rows = csr_array(rows) if name == "bpf_sparse" else rows
    assert_allclose(model.transform(rows), model.transform(rows[:1]).repeat(3, axis=0), atol=1e-9)
    assert model.is_novel(rows)[1:].all()


@pytest.mark.parametrize("container", [np.array, csr_array])
def test_a_code_stored_in_format_2_stays_missing(container, tmp_path):
    model, record = stored("format_2", "bpf_sparse" if container is csr_array else "bpf_wine", tmp_path)
    model.encoder_.fences_.codes[0, 1] = -999
    upgrade(model, 2)
    rows = np.repeat(as_table(record["rows"])[:1], 2, axis=0)
    rows[:, 1] = -999, np.nan
    assert_allclose(*model.transform(container(rows)))


def test_the_stored_files_hold_every_kind_of_state():
    def held(version):
        names = set()
        for name, content in ARCHIVES[f"format_{version}"].items():
            if name.endswith(".skops"):
                with zipfile.ZipFile(io.BytesIO(content)) as archive:
                    names.update(re.findall(r'"__class__": "(\w+)"', archive.read("schema.json").decode()))
        return names

    states = [kind for kind in own_classes() if State in kind.__bases__]
    retired = {kind.__name__ for kind in states if kind.__module__ == format_2_warps.__name__}
    assert retired <= held(2)
    assert {kind.__name__ for kind in states} - retired <= held(FORMAT_VERSION)


def test_the_newest_files_hold_curves_profiles_donors_and_dates(tmp_path):
    newest = f"format_{FORMAT_VERSION}"
    assert stored(newest, "bpf_curves", tmp_path)[0].encoder_.curves_ is not None
    assert stored(newest, "bpf_slips", tmp_path)[0].encoder_.fences_.are_errors.any()
    encoder = stored(newest, "bpf_untidy", tmp_path)[0].encoder_
    assert encoder.types_.is_date.any() and encoder.donors_ is not None
    assert any(coding.uses_labels and coding.suffixes for coding in encoder.codings_)
    assert stored(newest, "bpf_slips", tmp_path)[0].encoder_.fences_.codes_are_missing.any()


@pytest.mark.parametrize(("version", "name"), [case for case in CASES if case[1].startswith("bpf")])
def test_a_stored_bpf_tells_how_its_axes_were_found(version, name, tmp_path):
    model, _ = stored(version, name, tmp_path)
    if hasattr(model, "search_results_"):
        assert model.method_.startswith(("The axes ", "The start "))
        assert "the start '" not in model.method_  # which stands for a name that has no description
