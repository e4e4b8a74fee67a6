"""A model file of every estimator and every kind of fitted state, with the answers that it gave.

``python tests/stored_models.py`` writes the archive of the installed package's format version. Run it once
for each new version, and never again for one that has been released.
"""

import json
import re
import subprocess
import sys
import tarfile
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

STORED = Path(__file__).parent / "io" / "models" / "stored"
METHODS = """predict predict_interval predict_proba predict_log_proba decision_function transform is_novel
score_samples mahalanobis score_distances orthogonal_distances row_types whiten""".split()  # noqa: SIM905
CONVENTIONAL = {"classes_", "n_features_in_", "feature_names_in_", "n_components_", "priors_"}


def tables():
    """By name, training rows and their labels."""
    from bayesreduce import datasets

    rng = np.random.default_rng(0)
    X, y = (part[::2].reset_index(drop=True) for part in datasets.load("iris", as_frame=True))
    y = y.astype(str)
    wine, cultivar = datasets.load("wine")
    untidy = X.assign(
        site=np.resize(["north", "south", "east", "north", None], len(X)),
        ward=pd.Categorical(np.resize([10, 20, 30], len(X))),
        smoker=rng.random(len(X)) < 0.4,
        town=[f"town {number}" for number in np.arange(len(X)) % 60],
    )
    untidy.iloc[::9, 0] = np.nan
    tall = rng.normal(size=(4300, 3)).round(3)
    ring = np.where(np.hypot(*tall[:, :2].T) + 0.1 * rng.normal(size=len(tall)) > 1.2, "out", "in")
    wide, halves = rng.normal(size=(24, 60)), np.arange(24) % 2
    wide[:, :8] += 2 * halves[:, None]
    many, thirds = rng.normal(size=(130, 104)).round(1), np.arange(130) % 2
    many[:, :8] += thirds[:, None]
    line = X.to_numpy() @ [1.0, -2.0, 0.5, 0.0] + rng.normal(size=len(X)) + 20 * (np.arange(len(X)) < 5)
    coded = untidy.assign(
        seen=pd.date_range("2020-01-01", periods=len(X)).astype(str),
        town=np.resize([f"{label} {number}" for number in range(7) for label in "abc"], len(X)),
    )
    coded["town"] = y.str[:3] + coded["town"]
    coded.iloc[3, 2] = -999.0
    long = rng.uniform(0, 4, (24_000, 2)).round(3)
    rules = rng.uniform(0, 10, (600, 4)).round(2)
    passes = ((abs(rules[:, :3] - 5) < [2, 3, 4]).sum(axis=1) > 1).astype(int)
    slips = rng.normal(10, 1, (400, 4)).round(2)
    is_high = slips.sum(axis=1) > 40
    slips[rng.random(slips.shape) < 0.03] *= 100
    slips[::12, 0] = -999
    return {
        "rules": (rules, passes),
        "slips": (slips, is_high),
        "iris": (X, y),
        "wine": (wine[::2], cultivar[::2]),
        "numbered": (X.set_axis(range(10, 14), axis=1), y),
        "flags": (X, y == y[40]),
        "skewed": (np.exp(3 * (X - X.mean()) / X.std()), y),
        "constant": (X.assign(fixed=1.0, twice=2 * X.iloc[:, 0]), y),
        "float32": (X.to_numpy(np.float32), y),
        "untidy": (untidy, y),
        "pairs": (
            untidy.assign(ward=np.where(np.arange(len(X)) % 2, "odd", "even")).rename(
                columns={"site": "plate"}
            ),
            y,
        ),
        "gaps": (untidy.iloc[:, :4].to_numpy(), y),
        "tall": (tall, ring),
        "tall2": (tall[:, :2], ring),
        "tall1": (tall[:, :1], ring),
        "wide": (wide, halves),
        "many": (many, thirds),
        "line": (X, line),
        "untidy_number": (untidy, line),
        "tall_number": (tall, np.hypot(*tall[:, :2].T) + 0.1 * np.sin(np.arange(len(tall)))),
        "coded": (coded, y),
        "long": (long, long.astype(int).sum(axis=1) % 2),
        "sparse": (csr_array(many * (many > 1)), thirds),
    }


def models():
    """By name: an estimator, the table that it is fitted to (None for unfitted), and options of fit."""
    from sklearn.decomposition import PCA, KernelPCA
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    import bayesreduce as br
    from bayesreduce import BPF, LDA, MCD, KernelBayes, KernelDensity, LinearBayes, Tuner
    from bayesreduce.benchmark import CappedPCA
    from bayesreduce.prepare import Adjust
    from bayesreduce.prepare.spectra import Spectra
    from bayesreduce.regression import RobustRegressor
    from bayesreduce.tabular import TableEncoder, TableModel

    plain = """ACC APAC BPF ECVA IDA KernelBayes KernelDensity L2PDM LDA LinearBayes MCD MRCD MRCDFisher MVE
    OGK PCALDA PCP PLSDA PatrickFisher QuadraticBayes ROBPCA RegularizedMCD SAVE SIR""".split()  # noqa: SIM905
    weighted, positive = {"sample_weight": 1 + np.arange(75) % 3}, (0, None)
    return {name.lower(): (getattr(br, name)(), "iris") for name in plain} | {
        "density_scott": (KernelDensity("scott"), "iris", weighted),
        "density_bounded": (KernelDensity(0.1, bounds=[(0, 30), positive, None, (None, 40)]), "iris"),
        "density_binned_1": (KernelDensity(), "tall1"),
        "density_binned_2": (KernelDensity(0.4), "tall2"),
        "kernel_plugin": (KernelBayes("plugin", priors="equal"), "wine"),
        "kernel_number": (KernelBayes(0.4), "iris", weighted),
        "kernel_bounded": (KernelBayes(bounds=positive), "iris", weighted),
        "kernel_plugin_bounded": (KernelBayes("plugin", bounds=(0, 30), priors=[0.5, 0.5, 0]), "iris"),
        "kernel_constant": (KernelBayes(), "constant"),
        "kernel_many": (KernelBayes(), "many"),
        "kernel_binned": (KernelBayes(), "tall2"),
        "kernel_binned_plugin": (KernelBayes("plugin"), "tall1"),
        "kernel_binned_number": (KernelBayes(0.4), "tall2"),
        "kernel_boolean_priors": (KernelBayes(priors={False: 0.9, True: 0.1}), "flags"),
        "linear_boolean_priors": (LinearBayes(priors={np.False_: 0.9, np.True_: 0.1}), "flags"),
        "linear_wide": (LinearBayes(), "wide"),
        "linear_robust": (LinearBayes(scatter="ogk"), "iris"),
        "quadratic_wide": (br.QuadraticBayes(), "wide"),
        "quadratic_robust": (br.QuadraticBayes(scatter=MCD()), "iris"),
        "plsda_argmax": (br.PLSDA(2, rule="argmax", scale=True), "wide"),
        "mrcdfisher_wide": (br.MRCDFisher(), "wide"),
        "mrcdfisher_linear": (br.MRCDFisher(rule="linear"), "iris"),
        "lda_robust": (LDA(scatter=MCD()), "numbered"),
        "l2pdm_series": (br.L2PDM(density="series", init="lda"), "iris"),
        "mcd_exact_fit": (MCD(), "constant"),
        "mrcd_wide": (br.MRCD(target="equicorrelation"), "wide"),
        "robpca_wide": (br.ROBPCA(2, scale=True, mcd=True), "wide"),
        "robpca_constant": (br.ROBPCA(4), "constant"),
        "cappedpca": (CappedPCA(), "wine"),
        "regressor": (RobustRegressor(), "line"),
        "regressor_options": (RobustRegressor("quantileregression", options={"tau": 0.25}), "line"),
        "sir_number": (br.SIR(1, n_slices=5), "line", weighted),
        "adjust": (make_pipeline(Adjust(["site", "ward"]), BPF("lda")), "untidy"),
        "bpfregressor": (br.BPFRegressor(), "line"),
        "bpfregressor_untidy": (br.BPFRegressor(max_features=4), "untidy_number", weighted),
        "bpfregressor_tall": (br.BPFRegressor(2), "tall_number"),
        "bpf_wine": (BPF(n_components=2, priors="equal"), "wine"),
        "bpf_wide": (BPF(), "wide"),
        "bpf_constant": (BPF("lda"), "constant", weighted),
        "bpf_float32": (BPF("acc", 2, "linear", refine=True), "float32"),
        "bpf_numbered": (BPF("lda", 1, "quadratic"), "numbered"),
        "bpf_paper": (BPF(n_components=2, classifier=KernelBayes("plugin"), refine=False), "iris"),
        "bpf_binned": (BPF(n_components=2), "tall"),
        "bpf_warped": (BPF(n_components=2, warp=True), "skewed"),
        "bpf_warped_reducer": (BPF("lda", 2, warp="auto"), "skewed"),
        "bpf_bounded": (BPF(n_components=2, bounds=positive), "iris"),
        "bpf_bounded_warped": (BPF("lda", 2, warp=True, bounds=(0, 30)), "iris"),
        "bpf_robust": (BPF(n_components=2, scatter="mcd"), "iris"),
        "bpf_robpca": (BPF("robpca", 2, "mrcd_fisher"), "iris"),
        "bpf_boolean_priors": (BPF("lda", priors={False: 0.9, True: 0.1}), "flags"),
        "bpf_not_linear": (BPF(KernelPCA(kernel="rbf"), 2), "iris"),
        "bpf_foreign_parts": (BPF(PCA(), 2, SVC()), "iris"),
        "bpf_pipeline": (BPF(make_pipeline(StandardScaler(), LDA()), 2, KNeighborsClassifier()), "iris"),
        "bpf_untidy": (BPF(), "coded"),
        "bpf_skewed": (BPF(), "skewed"),
        "bpf_sparse": (BPF(), "sparse"),
        "bpf_few_features": (BPF(max_features=3), "wide"),
        "bpf_curves": (BPF(), "rules"),
        "bpf_slips": (BPF(), "slips"),
        "bpf_long": (BPF(), "long"),
        "table_spectra": (TableModel(BPF("lda"), preparation=Spectra(derivative=1)), "wide"),
        "tuner_lasso": (Tuner(["none"], ["lasso"], n_trials=1, cv=2), "iris"),
        "search_honest": (GridSearchCV(LinearBayes(), {"priors": ["equal"]}, cv=br.HonestKFold(2)), "iris"),
        "bpf_unfitted": (BPF(br.L2PDM(n_init=2), 2, KernelBayes("plugin")), None),
        "tuner": (Tuner(["lda", br.ACC()], ["kernel"], n_trials=2, cv=2), "iris"),
        "tuner_nca": (Tuner(["nca"], ["linear"], n_trials=1, cv=2), "iris"),
        "tuner_svm": (Tuner(["pca"], ["svm"], n_trials=1, cv=2), "iris"),
        "search": (GridSearchCV(KernelBayes(), {"bandwidth": ["plugin", 0.5]}, cv=2), "iris"),
        "pipeline": (make_pipeline(CappedPCA(), LDA(), KernelBayes()), "wine"),
        "pipeline_encoder": (make_pipeline(TableEncoder(), LDA(), LogisticRegression()), "untidy"),
        "encoder": (TableEncoder(), "untidy"),
        "encoder_array": (TableEncoder(), "gaps"),
        "table": (TableModel(BPF(n_components=2)), "untidy"),
        "table_regressor": (TableModel(br.BPFRegressor()), "line"),
        "table_study": (
            TableModel(BPF("lda"), paired="ward", adjust=["plate"], threshold=("setosa", 0.2)),
            "pairs",
        ),
        "table_linear": (TableModel(LinearBayes()), "untidy"),
        "table_array": (TableModel(BPF("lda", warp=True)), "gaps"),
    }


def new_rows(X):
    """Rows near the training rows, then some far from them; in an untidy table, gaps and new levels."""
    X = X.toarray() if issparse(X) else X
    frame = pd.DataFrame(X).iloc[np.linspace(0, len(X) - 1, 12).astype(int)].reset_index(drop=True)
    factors = np.r_[np.full(8, 1.02), 1.3, 0.5, 2.0, 3.5]
    for turn, name in enumerate(frame.select_dtypes("floating")):
        frame[name] = (frame[name].astype(float) * factors ** (1 - turn % 3 / 2)).round(4)
    if "site" in frame:
        frame = frame.astype({"site": object, "ward": object})
        frame.loc[1, "site"], frame.loc[2, "site"], frame.loc[3, "ward"] = "west", "NORTH", None
        frame.iloc[4, 1] = np.nan
    columns = [[None if pd.isna(cell) else cell for cell in frame[name].tolist()] for name in frame]
    return {"names": list(X.columns) if hasattr(X, "columns") else None, "columns": columns}


def as_table(rows):
    if rows["names"] is None:
        return np.array(rows["columns"], float).T
    return pd.DataFrame(dict(zip(rows["names"], rows["columns"], strict=True)))


def answer(model, question, X):
    """What a method gives for the rows, or an attribute's value, as nested lists."""
    value = model
    for name in question.split("."):
        value = value[name] if isinstance(value, dict) else getattr(value, name)
    if callable(value):
        value = value(X) if question in METHODS else value()
    return np.asarray(value).tolist()


def questions(model):
    """The model's methods, and the attributes that its docstrings name."""
    asked = [name for name in (*METHODS, "loadings", "get_feature_names_out") if hasattr(model, name)]
    described = [model, *([model.estimator_] if hasattr(model, "estimator_") else [])]
    text = " ".join(kind.__doc__ or "" for each in described for kind in type(each).__mro__)
    for name in sorted(CONVENTIONAL.union(re.findall(r"\b[a-z][a-z_]*_\b", text))):
        value = getattr(model, name, None)
        parts = {f"{name}.{key}": part for key, part in value.items()} if isinstance(value, dict) else {}
        for path, part in (parts or {name: value}).items():
            if isinstance(part, np.ndarray | np.generic | int | float | str) and "_time" not in path:
                asked.append(path)
    return asked


def record(folder, name, model, table, X):
    rows, answers = new_rows(X), {}
    for question in questions(model) if table else []:
        try:
            answers[question] = answer(model, question, as_table(rows))
        except AttributeError:  # a pipeline's last step, or a reducer that is not linear, lacks it
            continue
    content = {"table": table, "rows": rows, "answers": answers}
    (folder / f"{name}.json").write_text(json.dumps(content, default=str))


def main():
    import bayesreduce
    from bayesreduce.core.names import seed_estimator

    warnings.simplefilter("ignore")
    data = tables()
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        for name, (model, table, *options) in models().items():
            X, y = data[table or "iris"]
            if table:
                seed_estimator(model, 0).fit(X, y, **(options[0] if options else {}))
            bayesreduce.save(model, folder / f"{name}.skops")
            record(folder, name, model, table, X)
        for name, options in {
            "command": [],
            "command_lda": ["--reducer", "lda", "--categorical", "ward"],
        }.items():
            X, y = data["untidy"]
            X.assign(species=y).to_csv(folder / "table.csv", index=False)
            command = ["fit", "table.csv", "-t", "species", "--folds", "2", "-o", f"{name}.skops", *options]
            subprocess.run([sys.executable, "-m", "bayesreduce", *command], cwd=folder, check=True)
            record(folder, name, bayesreduce.load(folder / f"{name}.skops"), "untidy", X)
        version = sys.modules[bayesreduce.save.__module__].FORMAT_VERSION
        with tarfile.open(STORED / f"format_{version}.tar.xz", "w:xz") as archive:
            for path in sorted(folder.iterdir()):
                archive.add(
                    path, path.name, filter=lambda member: member.replace(uname="", gname="", deep=False)
                )


if __name__ == "__main__":
    main()
