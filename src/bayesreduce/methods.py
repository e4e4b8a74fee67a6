"""Every method's name, and the grammar that combines them.

``lda+mcd`` gives a method a robust scatter, ``nca@2`` fixes its dimension, and ``robpca@5>lda`` puts one step
before another. The peers are imported when they are named, which spares the commands their start-up time.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

import numpy as np
from sklearn.base import TransformerMixin, clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from bayesreduce.bpf import BPF, BPFRegressor
from bayesreduce.classify import CLASSIFIERS, KernelBayes
from bayesreduce.classify.base import BayesClassifier
from bayesreduce.core.names import resolve
from bayesreduce.core.routing import pipeline_steps
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_count, check_n_components
from bayesreduce.reduction import L2PDM, REDUCERS
from bayesreduce.reduction.capped_pca import CappedPCA
from bayesreduce.reduction.parts import dimension_parameter
from bayesreduce.scatter import SCATTERS

NO_REDUCTION = "none"
AUTO = "auto"
_SQUARED_ERROR = "neg_mean_squared_error"
Task = Literal["class", "number"]


def _peer(path: str, **parameters: Any) -> Callable[[], Any]:
    return lambda: resolve_name(path)(**parameters)


def _unit_total_variance(X: Array) -> Array:
    return X / np.sqrt(X.shape[1])


def _tuned_svm(task: Task = "class") -> Pipeline:
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.model_selection import GridSearchCV
    from sklearn.svm import SVC, SVR

    machine, grid = SVC(), {"C": [0.1, 1, 10, 100], "gamma": [0.1, 0.3, 1, 3, 10]}
    if task == "number":  # C and epsilon are in the response's units
        machine = TransformedTargetRegressor(SVR(), transformer=StandardScaler())
        grid = {f"regressor__{name}": values for name, values in grid.items()}
    search = GridSearchCV(machine, grid, scoring=_SQUARED_ERROR if task == "number" else None, cv=3)
    return make_pipeline(StandardScaler(), FunctionTransformer(_unit_total_variance), search)


def _log_likelihood(model: Any, X: Array, y: Array) -> float:
    """scikit-learn's scorer refuses a fold that lacks a class."""
    of_truth = (model.predict_proba(X) * (np.asarray(y)[:, None] == model.classes_)).sum(axis=1)
    return float(np.log(np.maximum(of_truth, 1e-15)).mean())


def _tuned_lasso() -> Pipeline:
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV
    from sklearn.multiclass import OneVsRestClassifier

    lasso = LogisticRegression(l1_ratio=1, solver="liblinear")
    if lasso.get_params().get("penalty") == "l2":  # before scikit-learn 1.8
        lasso.set_params(penalty="l1", l1_ratio=None)
    grid = {"estimator__C": [0.03, 0.1, 0.3, 1, 10]}
    search = GridSearchCV(OneVsRestClassifier(lasso), grid, scoring=_log_likelihood, cv=3)
    return make_pipeline(StandardScaler(), search)


def _paper_bpf() -> BPF:
    reducer, classifier = L2PDM(density="series"), KernelBayes(bandwidth="plugin")
    return BPF(reducer=reducer, classifier=classifier, refine=False, n_components=2)


_REDUCERS: dict[str, Callable[[], Any]] = {
    NO_REDUCTION: FunctionTransformer,
    **REDUCERS,
    "pca": _peer("sklearn.decomposition:PCA"),
    "nca": _peer("bayesreduce.reduction.nca:SubsampledNCA"),
}
_CLASSIFIERS: dict[str, Callable[[], Any]] = {
    **CLASSIFIERS,
    "bpf": BPF,
    "bpf_paper": _paper_bpf,
    "knn": _peer("sklearn.neighbors:KNeighborsClassifier"),
    "svm": _tuned_svm,
    "lasso": _tuned_lasso,
    "forest": _peer("sklearn.ensemble:RandomForestClassifier", n_estimators=300),
    "boosting": _peer("sklearn.ensemble:HistGradientBoostingClassifier"),
}
_NUMBER_REDUCERS: dict[str, Callable[[], Any]] = {
    **{name: _REDUCERS[name] for name in (NO_REDUCTION, "sir", "save", "robpca", "pcp", "pca")},
    "pls": _peer("sklearn.cross_decomposition:PLSRegression", scale=False),
}
_REGRESSORS: dict[str, Callable[[], Any]] = {
    "linear": _peer("sklearn.linear_model:LinearRegression"),
    "ridge": _peer("sklearn.linear_model:RidgeCV", alphas=tuple(10.0 ** np.arange(-6, 6.1, 0.5))),
    "bpf": BPFRegressor,
    "knn": _peer("sklearn.neighbors:KNeighborsRegressor"),
    "svm": lambda: _tuned_svm("number"),
    "lasso": _peer("sklearn.linear_model:LassoCV", cv=3),
    "forest": _peer("sklearn.ensemble:RandomForestRegressor", n_estimators=300),
    "boosting": _peer("sklearn.ensemble:HistGradientBoostingRegressor"),
}
_METHODS = {"class": _REDUCERS | _CLASSIFIERS, "number": _NUMBER_REDUCERS | _REGRESSORS}
_TITLES = {
    NO_REDUCTION: "no reduction",
    "apac": "aPAC",
    "l2pdm": "L2-PDM",
    "patrick_fisher": "Patrick-Fisher",
    "nca": "NCA (at most 2,000 rows)",
    "pcalda": "PCA-LDA",
    "plsda": "PLS-DA",
    "mrcd_fisher": "MRCD-Fisher",
    "regmcd": "RegMCD",
    "bpf_paper": "BPF (paper)",
    "knn": "5-NN",
    "svm": "tuned SVM",
    **{name: name for name in ("linear", "quadratic", "kernel", "ridge", "lasso", "forest", "boosting")},
}


def method_names() -> dict[str, list[str]]:
    """The names of the reducers, classifiers, scatter estimators, and the methods for a numeric target.

    ``"lda+mcd"`` is a method with a robust scatter, and ``"robpca>lda"`` is one step before another.

    Returns
    -------
    dict of str to list of str
        The names of each family of methods.

    Examples
    --------
    >>> method_names()["scatters"]
    ['mcd', 'mrcd', 'regmcd', 'mve', 'ogk']
    """
    families = {"reducers": _REDUCERS, "classifiers": _CLASSIFIERS, "scatters": SCATTERS}
    families |= {"reducers for a number": _NUMBER_REDUCERS, "regressors": _REGRESSORS}
    return {family: list(table) for family, table in families.items()}


def implied_task(method: Any, is_reducer: bool) -> Task | None:
    """The only kind of target that a method takes, if its name or its type says so.

    >>> implied_task("pca>lda@2", True), implied_task("ridge", False), implied_task("forest", False)
    ('class', 'number', None)
    """
    method = method[0] if isinstance(method, tuple) else method
    if isinstance(method, str):
        name = re.split("[+@]", canonical(method).rpartition(">")[2])[0]
        is_class, is_number = (name in table for table in _METHODS.values())
    else:
        has_tags = hasattr(method, "__sklearn_tags__") and not isinstance(method, type)
        predicts = has_tags and (not is_reducer or is_whole_model(method))
        is_class, is_number = predicts and is_classifier(method), predicts and is_regressor(method)
    return None if is_class == is_number else "class" if is_class else "number"


def title(name: str) -> str:
    """How a table prints a method's name.

    >>> title("robpca>lda+mcd")
    'ROBPCA > LDA + MCD'
    """
    known = {*_METHODS["class"], *_METHODS["number"], *SCATTERS}
    parts = re.split(r"([+>])", name)
    if not all(part.partition("@")[0] in known for part in parts[::2]):
        return name
    return " ".join(_TITLES.get(part, part.upper()) for part in parts)


def canonical(name: str) -> str:
    """A name in lower case, without spaces."""
    return "".join(name.split()).lower().replace("-", "_").replace("l2_pdm", "l2pdm")


def _build(method: Any, table: Mapping[str, Callable[[], Any]], kind: str) -> Any:
    if not isinstance(method, str):
        return resolve(method, table, kind)
    name, plus, scatter = canonical(method).partition("+")
    estimator = resolve(name, table, kind)
    if not plus:
        return estimator
    if "scatter" not in estimator.get_params():
        robust = [other for other, make in table.items() if "scatter" in make().get_params()]
        raise ValueError(f"{name!r} takes no scatter estimator. These do: {', '.join(robust)}.")
    return estimator.set_params(scatter=resolve(scatter, SCATTERS, "scatter"))


def read_dimension(value: Any) -> int | None:
    """A dimension from a number, its digits, or ``"auto"``, which is None."""
    if value is None or (isinstance(value, str) and value == AUTO):
        return None
    is_digits = isinstance(value, str) and value.isdigit()
    return check_count(int(value) if is_digits else value, "n_components", repr(AUTO))


def at_dimension(estimator: Any, n_components: int | None) -> Any:
    """A copy of the estimator with this dimension; None keeps the one that it has."""
    if n_components is None:
        return estimator
    if (parameter := dimension_parameter(estimator)) is None:
        raise ValueError(f"{type(estimator).__name__} has no dimension to set to {n_components}.")
    return clone(estimator).set_params(**{parameter: n_components})


@dataclass(frozen=True, eq=False)
class Chain:
    """A reducer or a whole model, after the ``steps`` that come before it.

    ``pinned`` holds the dimension that the user fixed, and is empty if there is none. ``name`` is what a
    table calls a named method: it shows a first PCA step and the dimension on their own.
    """

    steps: tuple[Any, ...]
    estimator: Any
    pinned: tuple[int | None, ...] = ()
    name: str | None = None


def read_chain(method: Any, task: Task = "class") -> Chain:
    """The fresh estimators that a name, an estimator or a ``(method, dimension)`` pair stands for.

    >>> read_chain("pca > lda@2")
    Chain(steps=(CappedPCA(),), estimator=LDA(), pinned=(2,), name='lda')
    """
    pinned: list[Any] = []
    before: list[str] = []
    name = None
    if isinstance(method, tuple):
        if len(method) != 2 or hasattr(method[1], "fit"):
            raise ValueError("A pair is (method, dimension). To name methods, pass a mapping {name: method}.")
        method, *pinned = method
    if method is None or isinstance(method, str):
        *before, last = canonical(NO_REDUCTION if method is None else method).split(">")
        method, _, suffix = last.partition("@")
        pinned, name = [suffix] if suffix else pinned, ">".join([*before[before[:1] == ["pca"] :], method])
    estimator = _build(method, _METHODS[task], "reducer" + " for a number" * (task == "number"))
    if not (hasattr(estimator, "transform") or hasattr(estimator, "predict")):
        raise ValueError(f"{method!r} cannot map new rows: it has neither transform nor predict.")
    return Chain(
        tuple(_step(step, task) for step in before), estimator, tuple(map(read_dimension, pinned)), name
    )


def _step(name: str, task: Task) -> Any:
    estimator = CappedPCA() if name == "pca" else make_reducer(name, task)
    if not hasattr(estimator, "transform"):
        raise ValueError(f"{name!r} cannot come before another method, because it is not a reducer.")
    return estimator


def make_reducer(method: Any, task: Task = "class") -> Any:
    """A fresh transformer, or a classifier that stands for a whole model; several steps make a pipeline."""
    chain = read_chain(method, task)
    estimator = at_dimension(chain.estimator, *chain.pinned or [None])
    return make_pipeline(*chain.steps, estimator) if chain.steps else estimator


def make_classifier(method: Any, task: Task = "class") -> Any:
    """A fresh classifier from a name or an estimator; for a number, a regressor."""
    table, kind = (_CLASSIFIERS, "classifier") if task == "class" else (_REGRESSORS, "regressor")
    estimator = _build(method, table, kind)
    if not hasattr(estimator, "predict"):
        raise ValueError(f"{method!r} is not a {kind}: it has no predict.")
    return estimator


def is_whole_model(estimator: Any) -> bool:
    """Whether an entry among the reducers brings its own classifier."""
    if isinstance(estimator, Pipeline):
        return hasattr(estimator[-1], "fit") and is_whole_model(estimator[-1])
    if isinstance(estimator, BPF | BPFRegressor | BayesClassifier) or not hasattr(estimator, "transform"):
        return True
    return (is_classifier(estimator) or is_regressor(estimator)) and not isinstance(
        estimator, TransformerMixin
    )


def labelled_methods(methods: Any, kind: str) -> dict[str, Any]:
    """Methods by label, from one, a sequence or a mapping. A ``(method, dimension)`` pair stays whole."""
    if isinstance(methods, Mapping):
        return {str(label): method for label, method in methods.items()}
    if methods is None or isinstance(methods, str) or hasattr(methods, "fit"):
        methods = [methods]
    labelled: dict[str, Any] = {}
    for method in methods:
        base = label = _label(method[0] if isinstance(method, tuple) else method)
        copies = 1
        while label in labelled and not (isinstance(method, str) and labelled[label] == method):
            copies += 1
            label = f"{base} ({copies})"
        labelled[label] = method
    if not labelled:
        raise ValueError(f"Give at least one {kind}.")
    return labelled


def _label(method: Any) -> str:
    if method is None or isinstance(method, str):
        return canonical(method or NO_REDUCTION)
    return " > ".join(type(step).__name__ for step in pipeline_steps(method))


def check_dimension(reducer: Any, n_components: int, shape: tuple[int, ...], n_classes: int) -> None:
    """Raise `NotApplicable` for limits that other libraries' reducers would report as plain errors."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    limits = {"the number of columns": shape[1], "the number of rows": shape[0]}
    if any(isinstance(last, LinearDiscriminantAnalysis) for last in pipeline_steps(reducer)[-1:]):
        limits["one less than the number of classes"] = n_classes - 1
    why = min(limits, key=limits.__getitem__)
    check_n_components(n_components, limits[why], why)
