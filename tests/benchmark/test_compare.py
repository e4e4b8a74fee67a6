from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.datasets import load_diabetes
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from bayesreduce import BPF, KernelBayes, MRCDFisher, datasets
from bayesreduce.benchmark import CappedPCA, Dataset, compare, corrected_t_test, holm, method_names
from bayesreduce.benchmark.data import make_splits
from bayesreduce.classify import CLASSIFIERS
from bayesreduce.reduction import REDUCERS

SEEN = []


class Spy(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Records the rows that it is fitted on and asked about."""

    def __init__(self, n_components=1):
        self.n_components = n_components

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), X
        SEEN.append(self)
        return self

    def transform(self, X):
        return X[:, :1]

    def predict(self, X):
        self.asked_ = X
        return np.full(len(X), self.classes_[0])


class Broken(GaussianNB):
    def fit(self, X, y):
        if len(X) % 2:
            raise RuntimeError("odd\nrows")
        return super().fit(X, y)


class Vandal(GaussianNB):
    def fit(self, X, y):
        super().fit(X, y)
        X[:], y[:] = 0, y[0]
        return self


@pytest.fixture
def seen():
    SEEN.clear()
    return SEEN


def test_scores_equal_scikit_learns_on_the_same_splits():
    X, y = datasets.load("wine")
    cv, scoring = (
        StratifiedKFold(4, shuffle=True, random_state=0),
        ["accuracy", "balanced_accuracy", "neg_log_loss"],
    )
    peer = cross_validate(make_pipeline(StandardScaler(), PCA(2), GaussianNB()), X, y, cv=cv, scoring=scoring)
    result = compare((X, y), [PCA()], [GaussianNB()], 2, cv=cv)
    assert_allclose(result.folds["error"], 1 - peer["test_accuracy"], atol=1e-12)
    assert_allclose(result.folds["balanced_error"], 1 - peer["test_balanced_accuracy"], atol=1e-12)
    assert_allclose(result.folds["log_loss"], -peer["test_neg_log_loss"])
    assert_allclose(result.frame["error_std"], peer["test_accuracy"].std(ddof=1))


def test_pure_noise_gives_chance_for_every_method():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(240, 40)), np.arange(240) % 2
    methods = ["none", "lda", "acc", "ida", "l2pdm", "bpf", "bpf_paper", "pca>lda", SelectKBest()]
    frame = compare((X, y), methods, n_components=1, cv=3, repeats=1).frame
    assert (abs(frame["error"] - 0.5) < 3.5 * np.sqrt(0.25 / len(y))).all()


def test_identical_rows_cannot_be_looked_up():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(150, 3)), (3, 1)), np.tile(rng.integers(2, size=150), 3)
    for data in [(X, y), (pd.DataFrame(X).assign(gap=np.nan, word="a"), y), (X, y, np.arange(450) // 30)]:
        assert compare(data, "none", KNeighborsClassifier(1), repeats=1).frame["error"].item() > 0.38


def test_rows_that_repeat_by_chance_on_a_small_grid_are_split_freely():
    X = np.random.default_rng(0).integers(2, size=(200, 2))
    assert compare((X, X[:, 0] ^ X[:, 1]), "none", "knn", repeats=1).frame["error"].item() == 0


def test_a_reducer_is_fitted_once_on_scaled_training_rows(seen):
    compare("wine", Spy(), ["linear", "quadratic", "knn"], 1, cv=3, repeats=2)
    assert len(seen) == 6 and sum(len(spy.seen_) for spy in seen) == 2 * 2 * 178
    for spy in seen:
        assert_allclose([spy.seen_.mean(axis=0), spy.seen_.std(axis=0) - 1], 0, atol=1e-12)


def test_methods_share_the_splits_and_cannot_spoil_them(seen):
    X, y = datasets.load("wine")
    compare((X, y), "none", [Spy(), Vandal(), Spy(2)], cv=2, repeats=1, scale=False)
    assert_array_equal(seen[0].seen_, seen[1].seen_)
    assert_array_equal(X, datasets.load("wine")[0])


def test_vowel_is_split_by_speaker_unless_told_otherwise():
    by_speaker, at_random = (compare("vowel", "none", "knn", repeats=1, groups=g) for g in (None, False))
    assert by_speaker.frame["error"].item() > 0.3 > 0.2 > at_random.frame["error"].item()
    assert "15 groups" in str(by_speaker) and "groups were ignored" in str(at_random)


@pytest.mark.parametrize("inner", [2, GroupKFold(2)])
def test_groups_reach_inner_searches(seen, inner):
    groups = np.arange(80) // 8
    X, y = np.c_[groups, np.arange(80)], np.arange(80) % 2
    search = make_pipeline("passthrough", GridSearchCV(Spy(), {"n_components": [1]}, cv=inner, refit=True))
    assert (
        compare((X, y, groups), "none", search, cv=2, repeats=1, scale=False).frame["status"].item() == "ok"
    )
    assert len(seen) == 6 and not any(set(spy.seen_[:, 0]) & set(spy.asked_[:, 0]) for spy in seen)


def test_not_applicable_and_failed_differ_and_end_nothing():
    reducers = ["lda", LinearDiscriminantAnalysis(), Spy(), "pca"]
    result = compare("sonar", reducers, ["linear", Broken()], 2, cv=3, repeats=1)
    assert list(result.frame["status"]) == ["not applicable"] * 6 + ["ok", "failed"]
    assert "limit is 1" in result.frame["reason"][0] and result.frame["reason"][7] == "RuntimeError: odd rows"
    # Broken does fit on one split, but a mean over that alone would not be comparable.
    assert result.folds["error"].count() == 4 and result.frame["error"].count() == 1
    assert all(word in result.to_markdown() for word in ("‡", "| failed |", "odd rows"))
    too_wide = compare("iris", ["pca", "pca@5"], "linear", 1, cv=2, repeats=1).to_markdown()
    assert "| n/a |" in too_wide and "n/a (PCA, d=5 on iris)" in too_wide


def test_a_regressor_is_not_scored_as_a_poor_classifier():
    assert "not one of the classes" in compare("bupa", "none", LinearRegression()).frame["reason"].item()


def test_marks_follow_the_corrected_test_with_holm():
    result = compare("wine", ["lda", "pca"], ["linear", "quadratic"], [1, 2])
    frame, errors = result.summary(within="dataset"), result.folds["error"].to_numpy().reshape(10, 8).T
    best = frame["error"].idxmin()
    raw = [corrected_t_test(each - errors[best], 1 / 4).p_value for each in np.delete(errors, best, axis=0)]
    assert_allclose(frame["p_value"].drop(best), holm(raw))
    assert frame["best"][best] and frame["tied"].any() and not (frame["best"] | frame["tied"]).all()
    assert_array_equal(frame["tied"].drop(best), np.array(raw) >= 0.05)
    for d in (1, 2):  # by default, a cell is compared with those of its own dimension
        alone = result.select(n_components=d).summary(within="dataset")
        assert_frame_equal(result.frame.query("n_components == @d").reset_index(drop=True), alone)


def test_independent_samples_get_no_correction():
    X, y = datasets.load("wine")
    rows = np.arange(176).reshape(-1, 4).T
    result = compare(Dataset(X, y, splits=[rows[:2], rows[2:]]), "lda", "linear", 1)
    assert list(result.folds["test_ratio"]) == [0, 0]


def test_every_name_runs():
    names = method_names()
    assert set(REDUCERS) <= set(names["reducers"]) and set(CLASSIFIERS) <= set(names["classifiers"])
    robust = [f"lda+{name}" for name in names["scatters"]] + [
        "robpca>lda",
        "pcp>lda",
        "quadratic+mrcd",
        "linear+ogk",
    ]
    methods = [
        *names["reducers"],
        *robust,
        *(name for name in names["classifiers"] if name != "forest"),
    ]
    X, y = datasets.load("iris")
    split = Dataset(X[:100], y[:100], splits=[(np.arange(0, 100, 2), np.arange(1, 100, 2))])
    frame = compare(split, methods, "linear", 1).frame
    assert set(frame["status"]) == {"ok"} and len(frame) == len(methods) and frame["error"].max() < 0.1


def test_rows_for_pca_pinned_dimensions_and_whole_models():
    methods = {"mine": (make_pipeline(StandardScaler(), PCA()), 3), "a": "lda@1", "b": SVC(), "c": "none"}
    frame = compare("wine", methods, "linear", [1, 2], pca=True, cv=2, repeats=1).frame
    assert list(frame["reducer"]) == ["mine", "mine", "a", "a", "b", "c", "c"]
    assert list(frame["dimension"][:6]) == [3, 3, 1, 1, 13, 13] and frame["pca"].sum() == 3
    assert frame["classifier"][4] == "own" and np.isnan(frame["log_loss"][4])


def test_two_estimators_of_one_class_keep_separate_cells():
    frame = compare("wine", "none", [LogisticRegression(C=1e-4), LogisticRegression()], repeats=1).frame
    assert list(frame["classifier"]) == ["LogisticRegression", "LogisticRegression (2)"]
    assert frame["error"][0] > 0.5 > frame["error"][1]


def test_splits_depend_on_the_seed_alone():
    def errors(names, seed):
        return list(
            compare(names, "pca", "linear", 1, random_state=seed).select(dataset="wine").folds["error"]
        )

    assert errors(["wine"], 1) == errors(["iris", "wine"], 1) != errors(["wine"], 2)


def test_folds_are_stratified_and_test_each_row_once():
    data = Dataset(*datasets.load("wine"))
    tests = [test for _, test in make_splits(data, 5, 1, seed=0)]
    assert sorted(np.concatenate(tests)) == list(range(178))
    assert np.ptp([np.unique(data.y[test], return_counts=True)[1] for test in tests], axis=0).max() == 1


def test_capped_pca_equals_pca_up_to_the_cap():
    X, y = datasets.load("sonar")
    assert_allclose(abs(CappedPCA().fit_transform(X, y)), abs(PCA(0.99).fit_transform(X)), atol=1e-8)
    assert CappedPCA().fit(X[92:], y[92:]).n_components_ == 4  # five rocks are left


def test_a_file_with_gaps_categories_and_groups(tmp_path):
    frame = datasets.load_frame("iris").assign(site=list("xyz") * 50, plot=np.arange(150) % 10)
    frame.iloc[::7, 0] = np.nan
    frame.to_csv(tmp_path / "flowers.csv", index=False)
    result = compare(tmp_path / "flowers.csv", "lda", "linear", 2, target="class", groups="plot", repeats=1)
    assert result.frame["error"].item() < 0.08
    assert result.datasets.loc[0, ["dataset", "K", "D", "N", "groups"]].tolist() == ["flowers", 3, 5, 150, 10]
    with pytest.raises(ValueError, match="--target"):
        compare(tmp_path / "flowers.csv")


def test_openml_by_name_and_id(monkeypatch):
    X, y = datasets.load("iris", as_frame=True)
    monkeypatch.setattr(
        "sklearn.datasets.fetch_openml", lambda **_: SimpleNamespace(data=X, target=y.astype("category"))
    )
    frame = compare([61, "openml:iris"], "lda", "linear", 1, repeats=1).frame
    assert list(frame["dataset"]) == ["openml:61", "openml:iris"] and (frame["error"] < 0.05).all()


X8, Y8 = np.arange(16.0).reshape(8, 2), np.arange(8) % 2


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"datasets": "irs"}, "no such file or bundled data set.*iris"),
        ({"datasets": "phones", "reducers": "lda"}, "no classes"),
        ({"datasets": []}, "at least one data set"),
        ({"datasets": (X8, Y8[:5])}, "8 rows, but y has 5"),
        ({"datasets": (X8, 0 * Y8)}, "only one class"),
        ({"datasets": (X8, np.where(Y8, np.nan, 1))}, "label is missing in 4 rows"),
        ({"datasets": (X8, Y8 + 0.5)}, "continuous"),
        ({"datasets": (X8, Y8, 0 * Y8)}, "one group"),
        ({"datasets": (X8, Y8, Y8), "cv": KFold(2)}, "parts a group"),
        ({"datasets": Dataset(X8, Y8, splits=[([0, 1, 2], [2, 3])])}, "both of its sides"),
        ({"datasets": Dataset(X8, Y8, splits=[])}, "no splits"),
        ({"reducers": ["lad"]}, "Unknown reducer 'lad'.*lda"),
        ({"reducers": ["pca+mcd"]}, "takes no scatter.*lda"),
        ({"reducers": [("mine", PCA())]}, "pass a mapping"),
        ({"classifiers": [PCA()]}, "not a classifier"),
        ({"n_components": 0}, "positive integer"),
        ({"cv": 1}, "at least 2"),
        ({"scoring": "acuracy"}, "not a valid scoring"),
        ({"scoring": {"error": "accuracy"}}, "cannot name a scorer"),
        ({"datasets": load_diabetes(return_X_y=True), "task": "class"}, "continuous"),
        ({"datasets": ["iris", load_diabetes(return_X_y=True)]}, "iris seems to have classes"),
        ({"datasets": (X8, 0 * Y8), "classifiers": "ridge"}, "constant"),
        ({"datasets": "phones", "task": "number", "reducers": "lda"}, "reducer for a number 'lda'"),
        ({"task": "number"}, "iris is a class"),
        ({"groups": "speaker"}, "no data set is a file"),
    ],
)
def test_mistakes_are_named_before_any_work(arguments, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"datasets": "iris"} | arguments)


def test_a_numeric_openml_target_is_refused_for_classifiers(monkeypatch):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    monkeypatch.setattr("sklearn.datasets.fetch_openml", lambda **_: SimpleNamespace(data=X, target=y))
    with pytest.raises(ValueError, match="continuous"):
        compare("openml:diabetes", "lda", "linear", 1)


@pytest.mark.parametrize("name", ["pima", "wine"])
def test_ranking_and_calibration_metrics_equal_scikit_learns(name):
    X, y = datasets.load(name)
    cv, scoring = StratifiedKFold(3), {"macro": "f1_macro", "own": lambda model, X, y: model.score(X, y)}
    result = compare((X, y), "none", KNeighborsClassifier(), cv=cv, scale=False, scoring=scoring)
    for fold, (train, test) in zip(result.folds.itertuples(), cv.split(X, y), strict=True):
        model = KNeighborsClassifier().fit(X[train], y[train])  # its posteriors have many ties
        P, hits = model.predict_proba(X[test]), y[test, None] == model.classes_
        squares = np.square(P - hits).sum(axis=1).mean()
        if name == "pima":
            P, hits, squares = P[:, 1], hits[:, 1], squares / 2
        assert_allclose([fold.auc, fold.brier], [roc_auc_score(hits, P), squares])
        assert_allclose(fold.average_precision, average_precision_score(hits, P))
        assert_allclose(fold.macro, f1_score(y[test], model.predict(X[test]), average="macro"))
        assert_allclose(fold.own, 1 - fold.error)


def test_higher_scores_are_better_and_a_failing_scorer_costs_only_itself():
    scoring = ["accuracy", "neg_log_loss"]
    result = compare(["wine", "sonar"], ["lda", "pca"], SVC(), 1, cv=3, repeats=1, scoring=scoring)
    assert result.frame["auc"].min() > 0.5 and result.frame["neg_log_loss"].isna().all()
    assert_array_equal(result.summary("accuracy")["best"], result.frame["best"])
    assert_frame_equal(result.against(reducer="lda", metric="accuracy"), result.against(reducer="lda"))
    assert result.ranks("auc").frame["reducer"][0] == "lda"
    assert "predict_proba" in result.to_text(metric="neg_log_loss")


def test_replicate_measurements_stay_together():
    X, y = datasets.load("bupa")
    jitter = 0.01 * X.std(axis=0) * np.random.default_rng(0).normal(size=(3, *X.shape))
    data = np.concatenate(X + jitter), np.tile(y, 3)
    assert compare(data, "none", KNeighborsClassifier(1), repeats=1).frame["error"].item() > 0.3


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_kernel_bayes_and_the_end_of_a_pipeline(routing):
    X, y, groups = *datasets.load("wine"), np.arange(178) % 15
    train, test = np.flatnonzero(groups < 10), np.flatnonzero(groups >= 10)
    models = [KernelBayes(), BPF("lda", 1, random_state=0)]
    data = Dataset(X, y, groups, [(train, test)])
    with config_context(enable_metadata_routing=routing):
        wrapped = [models[0], make_pipeline(FunctionTransformer(), models[1])]
        frame = compare(data, wrapped, n_components="auto", scale=False).frame
    for model, loss in zip(models, frame["log_loss"], strict=True):
        posteriors = model.fit(X[train], y[train], groups=groups[train]).predict_proba(X[test])
        assert loss == pytest.approx(log_loss(y[test], posteriors), rel=1e-9)


def test_the_packages_classifiers_are_whole_models_among_the_reducers():
    (X, y), cv = datasets.load("iris"), StratifiedKFold(3)
    model = MRCDFisher(rule="distance")
    frame = compare((X, y), [model, "plsda"], n_components=2, cv=cv, scale=False).frame
    assert list(frame["classifier"]) == ["own", "own"]
    assert frame["error"][0] == pytest.approx(1 - cross_validate(model, X, y, cv=cv)["test_score"].mean())


class TableSpy(Spy):
    def transform(self, X):
        return X[["a"]].fillna(0).to_numpy()

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def test_mixed_tables_go_as_they_are_to_models_that_take_them(seen):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": np.where(np.arange(60) == 7, np.nan, rng.random(60)), "b": list("xyz") * 20})
    data = Dataset(X, np.arange(60) % 2, splits=[(range(40), range(40, 60))])
    compare(data, "none", [TableSpy(), make_pipeline(TableSpy(), GaussianNB()), Spy()])
    compare(data, TableSpy(), "linear", 1)
    for spy in (seen[0], seen[1], seen[3]):
        assert_frame_equal(spy.seen_, X[:40])
    assert seen[2].seen_.shape == (40, 3) and np.isfinite(seen[2].seen_).all()


def test_many_levels_are_coded_without_the_labels_of_any_row_that_is_scored():
    rng = np.random.default_rng(0)
    level = rng.integers(100, size=600)
    X = pd.DataFrame({"code": [f"c{each}" for each in level], "x": rng.normal(size=600)})
    data = {"noise": (X, rng.integers(2, size=600)), "signal": (X, level % 2)}
    noise, signal = compare(data, "none", "linear", repeats=1).frame["error"]
    assert noise > 0.42 and signal < 0.05


def test_a_sparse_table_gives_the_dense_tables_errors():
    X, y = datasets.load("iris")
    frame = compare({"dense": (X, y), "sparse": (csr_array(X), y)}, "lda", "linear", 1, repeats=1).frame
    assert frame["error"][0] == pytest.approx(frame["error"][1])


def test_the_lasso_finds_a_few_columns_among_many():
    X, y = np.random.default_rng(0).normal(size=(80, 300)), np.arange(80) % 2
    X[:, :2] += 3 * y[:, None]
    assert compare((X, y), "lasso", cv=2, repeats=1).frame["error"].item() < 0.08


def test_groups_may_be_a_list_of_names_or_several_columns_of_a_file(tmp_path):
    names = [f"row {row}" for row in range(8)]
    assert compare((X8, Y8), "none", "linear", cv=2, groups=names).datasets["groups"].item() == 8
    rows = np.arange(150)
    datasets.load_frame("iris").assign(plot=rows % 20, day=rows % 30).to_csv(tmp_path / "a.csv", index=False)
    result = compare(
        tmp_path / "a.csv", "lda", "linear", 1, target="class", groups=["plot", "day"], repeats=1
    )
    assert result.datasets["groups"].item() == 10


def test_margins_between_pairs_of_three_classes_are_not_read_as_the_classes_own():
    machines = {shape: SVC(decision_function_shape=shape) for shape in ("ovr", "ovo")}
    frame = compare("iris", "none", machines, repeats=1).frame
    assert frame["auc"][0] > 0.95 and np.isnan(frame["auc"][1]) and frame["error"].nunique() == 1
