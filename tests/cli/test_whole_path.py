"""From a file through fit, save and load to predict and transform, for every pair of options and tables.

The command's answers from files must be those that the model in memory gives for the table in memory.
"""

import json
import shlex
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesreduce

N_TRAINING, N_NEW = 72, 24
IN_SHEET = ["id", "ward", "grade", "outcome"]
# The first choice of each is the quickest.
CHOICES = {
    "table": ["numbers", "missing", "categories", "limits", "dates", "spectra", "wide"],
    "format": ["csv", "european", "headerless", "transposed", "xlsx", "parquet", "export"],
    "labels": ["words", "numbers", "truths", "measurements"],
    "new rows": ["as they are", "rearranged", "panel"],
    "panel": ["", "--max-features 3"],
    "correction": ["", "--snv", "--derivative"],
    "reducer": ["--reducer lda", "", "--reducer pca"],
    "classifier": ["--classifier linear", "", "--classifier knn"],
    "axes": ["-d {axes}", ""],
    "priors": ["", "--priors equal"],
    "warp": ["--warp never", "", "--warp"],
    "scatter": ["", "--scatter ogk"],
    "held out": ["", "--groups {ward}", "--batch {ward}", "--ordered", "--repeats 2", "--permutations 1"],
    "columns": ["", "--drop {grade}", "--categorical {grade}", "--use {id}"],
    "classes": ["", "--classes {classes} --positive {positive}"],
    "study": ["", "--covariates {grade}", "--adjust {grade}", "--paired {ward}"],
    "decision": ["", "--sensitivity 0.9 --positive {positive}"],
    "outputs": ["", "--json s.json --features f.csv --predictions p.csv"],
}
REFUSED = {(("classifier", "--classifier knn"), ("priors", "--priors equal"))}
REFUSED |= {(("columns", "--drop {grade}"), ("study", choice)) for choice in CHOICES["study"][1:3]}
REFUSED |= {
    (("labels", "measurements"), (name, choice))
    for name in ("reducer", "classifier", "priors", "scatter", "classes", "decision")
    for choice in filter(None, CHOICES[name])
}


def pairs_in(case):
    return set(combinations([(name, case[name]) for name in CHOICES if name in case], 2))


def all_pairs():
    pairs = (
        product(*([(name, each) for each in CHOICES[name]] for name in two))
        for two in combinations(CHOICES, 2)
    )
    return set().union(*pairs) - REFUSED


def covering_array(seed):
    """Cases in which every two choices meet: each starts from a pair that has not, and grows greedily."""
    rng, unmet, cases = np.random.default_rng(seed), all_pairs(), []
    while unmet:
        case = dict(max(sorted(unmet), key=lambda pair: np.prod([len(CHOICES[name]) for name, _ in pair])))
        for name in map(str, rng.permutation([name for name in CHOICES if name not in case])):
            allowed = [choice for choice in CHOICES[name] if not pairs_in(case | {name: choice}) & REFUSED]
            case[name] = max(allowed, key=lambda choice: len(pairs_in(case | {name: choice}) & unmet))
        unmet -= pairs_in(case)
        cases.append({name: case[name] for name in CHOICES})
    return cases


CASES = covering_array(0)


def made_up_table(kind, labels, rng):
    """Training rows and then new ones, whose class shows in the first columns and in any special one."""
    n = N_TRAINING + N_NEW
    codes = rng.permutation(np.arange(n) % (2 if labels == "truths" else 3))
    width = {"spectra": 14, "wide": 90}.get(kind, 6)
    values = rng.normal(size=(n, width))
    values[:, :3] += 5 * np.eye(3)[codes]
    names = [f"{1000 + 10 * j} nm" if kind == "spectra" else f"gene {j}" for j in range(width)]
    table = pd.DataFrame(values.round(2), columns=names)
    if kind == "missing":
        table = table.mask(rng.random(table.shape) < 0.05)
    if kind == "categories":
        table["site"] = pd.Series(np.array(["north", "south", "süd, 2"])[codes]).mask(rng.random(n) < 0.05)
        table["smoker"] = rng.random(n) < 0.2 + 0.3 * codes
        table.loc[n - 1, "site"] = "unheard of"
    if kind == "limits":
        marker = (codes + rng.random(n)).round(2)
        table["marker"] = np.where(marker < 0.5, "<LOD", marker.astype(str))
    if kind == "dates":
        days = pd.to_timedelta(100 * codes + rng.integers(100, size=n), "D")
        table["sown"] = (pd.Timestamp("2021-01-01") + days).strftime("%Y-%m-%d")
    classes = {"words": ["well", "ill", "worse"], "truths": [False, True]}.get(labels, [10, 2, 3])
    table.insert(0, "id", 500 + rng.permutation(n))
    table = table.assign(ward=np.arange(n) % 4, grade=rng.integers(3, size=n))
    outcome = np.array(classes)[codes]
    return table.assign(
        outcome=outcome + rng.random(n).round(2) if labels == "measurements" else outcome
    ), classes


def written(table, form, stem):
    """The file's name, with the options that it needs."""
    if form == "xlsx":
        table.to_excel(f"{stem}.xlsx", index=False)
        return [f"{stem}.xlsx"]
    if form == "parquet":
        table.to_parquet(f"{stem}.parquet", index=False)
        return [f"{stem}.parquet"]
    if form == "transposed":
        table.rename(index="S{}".format).T.to_csv(f"{stem}.tsv", sep="\t")
        return [f"{stem}.tsv", "--transpose"]
    if form == "export":
        table, described = table.rename(index="S{}".format), table.columns.str.lower().isin(IN_SHEET)
        table.loc[:, ~described].T.add_suffix(".mzML Peak area").to_csv(f"{stem}.csv")
        table.loc[::-1, described].to_csv(f"{stem}_samples.csv", index_label="sample")
        return [f"{stem}.csv", "--metadata", f"{stem}_samples.csv"]
    if form == "european":
        table = table.map(lambda cell: cell.replace(".", ",") if isinstance(cell, str) else cell)
        table.to_csv(f"{stem}.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
        return [f"{stem}.csv"]
    table.to_csv(f"{stem}.csv", index=False, header=form == "csv")
    return [f"{stem}.csv"]


def test_priors_that_the_classifier_cannot_take_are_refused(run):
    options = ("--classifier", "knn", "--priors", "equal")
    assert "takes no priors" in run("fit", "iris.csv", "-t", "last", *options, status=1).err


def test_every_other_two_choices_meet():
    assert set().union(*map(pairs_in, CASES)) == all_pairs()


@pytest.mark.parametrize("seed", range(len(CASES)), ids=lambda seed: "{table}-{format}".format(**CASES[seed]))
def test_the_saved_model_answers_as_the_one_in_memory(run, monkeypatch, seed):
    case, fitted, save = CASES[seed], [], bayesreduce.save
    monkeypatch.setattr(bayesreduce, "save", lambda model, path: (fitted.append(model), save(model, path)))
    table, classes = made_up_table(case["table"], case["labels"], np.random.default_rng(seed))
    has_header = case["format"] != "headerless"
    name = {old: old if has_header else f"column_{j}" for j, old in enumerate(table, 1)}
    table = table.rename(columns=name)
    kept = classes[:2] if case["classes"] else classes
    options = " ".join(list(case.values())[4:]).format(
        classes=f"{classes[0]},{classes[1]}", positive=classes[1], axes=len(kept) - 1, **name
    )
    training = written(table[:N_TRAINING], case["format"], "training")
    run("fit", *training, "-t", name["outcome"], "--folds", 2, "-o", "model", *shlex.split(options))
    (model,), new = fitted, table[N_TRAINING:]
    is_number = case["labels"] == "measurements"
    method = "predict_interval" if is_number else "predict_proba"
    numbers, axes = getattr(model, method)(new), model.transform(new)

    given = new.drop(columns=name["outcome"])
    if case["new rows"] == "panel" and has_header:
        needed = model.feature_names_in_[model.needed_]
        assert len(needed) <= 3 + bool(case["study"]) or not case["panel"] or case["correction"]
        given = new[list(dict.fromkeys([*needed, "id"]))]
    if case["new rows"] == "rearranged" and has_header:
        given = new.iloc[:, ::-1].rename(columns=str.upper).assign(remark="see notes")
    assert_array_equal(getattr(bayesreduce.load("model"), method)(given), numbers)

    file = written(given, case["format"], "new")
    answers = run("predict", "model", *file, "--keep", name["id"]).table()
    columns = ["low", "high"] if is_number else [f"p_{label}" for label in model.classes_.tolist()]
    assert_allclose(answers[columns], numbers, atol=1e-7)
    assert answers["novel"].tolist() == model.is_novel(new).tolist()
    assert answers.iloc[:, -1].tolist() == new[name["id"]].tolist()
    assert_allclose(run("transform", "model", *file).table().filter(like="axis_"), axes, atol=1e-7)

    truth, predicted = new[name["outcome"]], answers["predicted"].set_axis(new.index)
    if is_number:
        assert_allclose(predicted, model.predict(new), atol=1e-7)
        error = np.sqrt(np.mean((predicted - truth) ** 2))
        assert error < (0.9 if "paired" in case["study"] else 0.7) * truth.std()  # a ward's mean is lost
    else:
        assert predicted.astype(str).tolist() == model.predict(new).astype(str).tolist()
        error = np.mean((predicted.astype(str) != truth.astype(str))[truth.isin(kept)])
        assert error < 0.3 or "pca" in case["reducer"]  # whose axes need not tell the class
    if case["outputs"] and not (case["classes"] and "paired" in case["study"]):  # fewer rows, other means
        chosen = ["--classes", f"{kept[0]},{kept[1]}"] * bool(case["classes"])
        cohort = written(new, case["format"], "cohort")
        run("evaluate", "model", *cohort, "-t", name["outcome"], *chosen, "--json", "e.json")
        summary = json.loads(Path("e.json").read_text("utf-8"))
        assert summary["rmse" if is_number else "error"] == pytest.approx(error)
    if case["outputs"]:
        summary = json.loads(Path("s.json").read_text("utf-8"))
        assert summary["n_components"] == axes.shape[1]
        assert summary["n_held_out"] == len(pd.read_csv("p.csv"))
