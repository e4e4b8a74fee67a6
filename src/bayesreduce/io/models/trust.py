"""The types that a model file may hold, besides those that skops itself trusts."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from pkgutil import walk_packages
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseCrossValidator

from bayesreduce.core.state import State

PACKAGE = "bayesreduce"
# Where the classes that a model can hold are looked for. The commonest models need only the first two.
_HOMES = ("bpf", "tabular", "prepare", "scatter", "reduction", "classify", "regression", "tuning")
_HOME_OF_FUNCTION = {"_log_likelihood": "methods", "_unit_total_variance": "methods"}

# Parts of scikit-learn's common estimators that are not estimators themselves, by module.
_KNOWN_BY_MODULE = {
    "_loss": "CyHalfBinomialLoss CyHalfMultinomialLoss CyHalfTweedieLoss CyHalfTweedieLossIdentity",
    "builtins": "object",
    "numpy": "dtype",
    "scipy.sparse._csc": "csc_array",
    "scipy.sparse._csr": "csr_array",
    "sklearn._loss.link": "Interval LogitLink MultinomialLogit",
    "sklearn._loss.loss": "HalfBinomialLoss HalfMultinomialLoss HalfTweedieLoss HalfTweedieLossIdentity",
    "sklearn.calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
    "sklearn.ensemble._hist_gradient_boosting.binning": "_BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "sklearn.feature_selection._mutual_info": "mutual_info_classif mutual_info_regression",
    "sklearn.feature_selection._univariate_selection": "chi2 f_classif f_regression r_regression",
    "sklearn.gaussian_process._gpc": "_BinaryGaussianProcessClassifierLaplace",
    "sklearn.gaussian_process.kernels": (
        "ConstantKernel DotProduct Matern Product RBF RationalQuadratic Sum WhiteKernel"
    ),
    "sklearn.metrics._classification": (
        "accuracy_score balanced_accuracy_score brier_score_loss cohen_kappa_score f1_score log_loss "
        "matthews_corrcoef precision_score recall_score d2_brier_score d2_log_loss_score fbeta_score "
        "jaccard_score zero_one_loss"
    ),
    "sklearn.metrics._dist_metrics": "EuclideanDistance64 ManhattanDistance64",
    "sklearn.metrics._ranking": "average_precision_score roc_auc_score top_k_accuracy_score",
    "sklearn.metrics._regression": (
        "explained_variance_score max_error mean_absolute_error mean_absolute_percentage_error "
        "mean_squared_error median_absolute_error r2_score root_mean_squared_error"
    ),
    "sklearn.metrics._scorer": (
        "_CurveScorer _MultimetricScorer _PassthroughScorer _Scorer negative_likelihood_ratio "
        "positive_likelihood_ratio"
    ),
    "sklearn.model_selection._split": (
        "GroupKFold GroupShuffleSplit KFold LeaveOneGroupOut LeaveOneOut PredefinedSplit RepeatedKFold "
        "RepeatedStratifiedKFold ShuffleSplit StratifiedGroupKFold StratifiedKFold StratifiedShuffleSplit "
        "TimeSeriesSplit _CVIterableWrapper"
    ),
    "sklearn.neighbors._ball_tree": "BallTree",
    "sklearn.neighbors._kd_tree": "KDTree",
    "sklearn.neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "sklearn.tree._tree": "Tree",
    "sklearn.utils._bunch": "Bunch",
    "sklearn.utils._metadata_requests": "MetadataRequest MethodMetadataRequest",
}
_KNOWN = {f"{module}.{name}" for module, names in _KNOWN_BY_MODULE.items() for name in names.split()}


def is_own(module: str) -> bool:
    return module.partition(".")[0] == PACKAGE


def own_classes() -> Iterator[type]:
    """This package's estimators, fitted states and splitters, of those that have been imported."""
    pending: list[type] = [BaseEstimator, State, BaseCrossValidator]
    while pending:
        kind = pending.pop()
        pending += kind.__subclasses__()
        if is_own(kind.__module__):
            yield kind


def _modules() -> Iterator[str]:
    for home in _HOMES:
        yield (package := f"{PACKAGE}.{home}")
        if home not in _HOMES[:2]:
            yield from (each.name for each in walk_packages(import_module(package).__path__, f"{package}."))
    yield f"{PACKAGE}.io.models.format_2_warps"


@cache
def own_module(name: str) -> str | None:
    """Where the class or function that model files know by this name is defined today, if there is one."""
    if name in _HOME_OF_FUNCTION:
        return f"{PACKAGE}.{_HOME_OF_FUNCTION[name]}"
    for module in _modules():
        import_module(module)
        if found := [kind for kind in own_classes() if kind.__name__ == name]:
            return found[0].__module__
    return None


def vetted_types(archive: bytes, also: Iterable[Any], subject: str) -> list[str]:
    """The types in a skops archive that need our trust. Raises ValueError if one of them does not have it."""
    import skops.io

    given: Iterable[Any] = [also] if isinstance(also, str) or callable(also) else also
    allowed = _KNOWN | {
        each if isinstance(each, str) else f"{each.__module__}.{each.__name__}" for each in given
    }

    def is_trusted(full_name: str) -> bool:
        module, _, name = full_name.rpartition(".")
        return full_name in allowed or (is_own(module) and module == own_module(name))

    needed = skops.io.get_untrusted_types(data=archive)
    if unknown := [name for name in needed if not is_trusted(name)]:
        raise ValueError(
            f"{subject} holds types or functions that are not trusted: {', '.join(unknown)}. If you know "
            f"them to be safe, pass trusted={unknown} to both save and load."
        )
    return needed
