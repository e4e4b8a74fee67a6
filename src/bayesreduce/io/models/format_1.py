"""From the fitted state of format 1 to that of format 2, with the same answers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesreduce.bpf.classification import class_posteriors
from bayesreduce.bpf.importance import column_importances, loading_importances
from bayesreduce.classify.base_learners import BaseLearner, BaseLearners, Scaling, Tempering
from bayesreduce.classify.class_kernels import ClassKernels
from bayesreduce.classify.normal_learners import LinearRules, NormalMixtures
from bayesreduce.classify.novelty import NeighbourDistance, OffAxesDistance
from bayesreduce.classify.stacked_model import StackedModel
from bayesreduce.core.types import Array
from bayesreduce.density.sums import BinnedSums, ExactSums
from bayesreduce.io.models.format_2_warps import RankWarp
from bayesreduce.prepare.categories import CategoryCoding
from bayesreduce.prepare.column_types import ColumnTypes
from bayesreduce.prepare.encoder import ColumnEncoder
from bayesreduce.prepare.far_values import Fences
from bayesreduce.prepare.imputation import GapModel
from bayesreduce.scatter.ellipsoid import Ellipsoid


def _robust_scatter(model: Any) -> None:
    model.ellipsoid_, model.raw_ellipsoid_ = Ellipsoid(**model.ellipsoid_), Ellipsoid(**model.raw_ellipsoid_)


def _dependence_reducer(model: Any) -> None:
    model.stop_reason_ = None


def _unpacked(old: dict[str, Any]) -> tuple[Array, Array, Array]:
    """Rows, class numbers and weights, from columns in class segments that were padded with weights of 0."""
    centres, edges = old["centres"], old["edges"]
    real, codes = centres[-2] > 0, np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    return centres[:-2].T[real], codes[real], centres[-2][real]


def _kernel_sums(old: dict[str, Any]) -> list[ExactSums | BinnedSums]:
    """One for each precision."""
    if "parts" in old:
        return [sums for part in old["parts"] for sums in _kernel_sums(part)]
    exact = [ExactSums(*_unpacked(old), len(old["edges"]) - 1, each) for each in old["precisions"].tolist()]
    if "grid" not in old:
        return [*exact]
    grid, floor = old["grid"], float(old["floor"])
    spline = old["values"].reshape(-1, *grid["shape"])
    return [BinnedSums(grid["origin"], float(grid["resolution"]), spline, floor, 100 * floor, *exact)]


def _kernel_density(model: Any) -> None:
    (model.sums_,) = _kernel_sums(model.sums_)


def _stacked_model(state: dict[str, Any], names: Array) -> StackedModel:
    old, used = state["experts"], state["experts"]["used"]
    unit, (n_classes, d) = float(old["unit"]), old["means"].shape
    means, pooled, spheres = old["means"] / unit, old["pooled_spheres"] * unit, old["class_spheres"] * unit
    log_counts, log_heights, one = old["log_counts"][:, 0], old["log_heights"][:, 0], np.ones(1)
    isotropic = _kernel_sums(old["isotropic"]) if used[:3].any() else []
    parts: list[BaseLearner] = [ClassKernels(sums, np.zeros(n_classes), one) for sums in isotropic]
    for sphere in pooled[used[3:5]]:
        slopes = means @ sphere @ sphere.T
        parts.append(LinearRules(slopes[None], (log_counts - 0.5 * (slopes * means).sum(axis=1))[None]))
    if used[5]:
        parts.append(NormalMixtures(np.arange(n_classes), means, spheres, log_counts + log_heights))
    if used[6]:
        parts.append(ClassKernels(_kernel_sums(old["shaped"])[0], log_heights, one, means, spheres))
    if used[7]:
        (sums,), widths = _kernel_sums(old["plugin"]), old["widths"]
        parts.append(ClassKernels(sums, -d * np.log(widths), widths, np.zeros((1, d)), pooled[:1]))
    learners = BaseLearners(tuple(names[used].tolist()), tuple(parts), n_classes, Scaling(np.zeros(1), unit))
    tempering = Tempering(scale=2.0, max_margin=30.0, power=1.5)
    return StackedModel(learners, tempering, state["weights"][used], state["biases"])


def _novelty(model: Any) -> None:
    """Each distance had one limit for all classes."""
    alone, remote = vars(model).pop("isolation_"), vars(model).pop("remoteness_")
    rows, codes, _ = _unpacked(alone)
    limits = np.array([alone["limit"]])
    model.neighbour_distance_ = NeighbourDistance(alone["origin"], alone["scale"], rows, codes, limits)
    model.off_axes_distance_ = remote and OffAxesDistance(
        origin=remote["mean"],
        scale=remote["scale"],
        centres=np.zeros((1, len(remote["mean"]))),
        directions=remote["axes"],
        precisions=remote["precisions"],
        ridge=float(remote["ridge"]),
        limits=np.array([remote["limit"]]),
    )


def _kernel_bayes(model: Any) -> None:
    _novelty(model)
    state, widths = vars(model).pop("state_"), model.bandwidth_
    if "experts" in state:
        model.estimate_ = _stacked_model(state, np.array(list(model.kernel_weights_)))
    else:
        shared = widths if np.ptp(widths) else widths[:1]
        model.estimate_ = ClassKernels(_kernel_sums(state)[0], np.zeros(len(widths)), shared)


def _encoder(encoder: ColumnEncoder, names: Any, levels: list[Any], shares: list[Any], centre: Array) -> None:
    """Make it give indicators and ``shares`` for the levels, and each column's ``centre`` for a gap."""
    width, categories = len(levels), np.flatnonzero([found is not None for found in levels])
    encoder.n_features_in_, encoder.is_sparse_, encoder.used_, encoder.notes_ = width, False, None, []
    if names:
        encoder.feature_names_in_ = np.array(names, object)
    ends = np.full((2, width), np.nan)
    encoder.types_ = ColumnTypes(names, levels, np.zeros(width, bool), ends, categories, {})
    encoder.support_, encoder.fences_, encoder.warp_ = None, Fences.open(width), None
    encoder.shares_, encoder.medians_, encoder.codings_ = shares, centre, []
    for j in categories.tolist():
        table = np.vstack([np.eye(len(levels[j])), shares[j]])[:, 1:]
        encoder.codings_.append(CategoryCoding(j, table, [f"={level}" for level in levels[j][1:]], False))
    encoder.flagged_ = np.zeros(0, np.intp)
    encoder.sources_ = np.repeat(
        np.arange(width), [1 if found is None else len(found[1:]) for found in levels]
    )
    encoder.gaps_ = GapModel.constant(centre[encoder.sources_])


def _encoder_of_numbers(
    names: Any, centre: Array, support: Array | None, knots: Array | None
) -> ColumnEncoder:
    """The encoder of a BPF with this ``support_`` and ``warp_knots_``. Gaps get the features' ``centre``."""
    encoder, width = ColumnEncoder(warp=knots is not None, repair=False), len(centre)
    _encoder(encoder.set_output(transform="default"), names, [None] * width, [None] * width, centre)
    encoder.support_ = support
    if knots is not None:
        values, scores = np.ascontiguousarray(knots)
        rise, run = scores[:, -1] - scores[:, 0], values[:, -1] - values[:, 0]
        slopes = np.divide(rise, run, out=np.ones(width), where=run > 0)
        encoder.warp_ = RankWarp(np.arange(width), values, scores, slopes)  # type: ignore[assignment]
    return encoder


def _bpf(model: Any) -> None:
    _novelty(model)
    support, knots = vars(model).pop("support_"), vars(model).pop("warp_knots_")
    model.encoder_ = _encoder_of_numbers(model.column_names_, model.off_axes_distance_.origin, support, knots)

    # No held-out rows were stored, so an axis counts by how far shuffling it moves training rows' posteriors.
    stored, rng = model.neighbour_distance_, np.random.default_rng(0)
    Z = stored.origin + rng.permutation(stored.rows)[:200] * np.nan_to_num(stored.scale, posinf=0)
    axes = np.arange(Z.shape[1])
    trials = [Z, *(np.where(axes == axis, np.roll(Z, 1, axis=0), Z) for axis in axes)]
    posteriors = np.array(
        np.hsplit(class_posteriors(model.classifier_, np.vstack(trials), model.classes_), len(trials))
    )
    moved = np.abs(posteriors[1:] - posteriors[0]).sum(axis=(1, 2))
    model.axis_importances_ = column_importances(moved, axes, len(axes))
    model.priors_ = getattr(model.classifier_, "priors_", posteriors[0].mean(axis=1))
    if hasattr(model, "loadings_"):
        by_feature = loading_importances(model.loadings_, model.axis_importances_)
        model.feature_importances_ = column_importances(by_feature, model.encoder_.sources_, len(by_feature))


def _table_encoder(model: Any) -> None:
    _encoder(
        model, vars(model).pop("column_names_"), vars(model).pop("levels_"), model.shares_, model.medians_
    )


def _table_model(model: Any) -> None:
    model.target, model.file_columns = (
        vars(model).pop("target_", None),
        vars(model).pop("file_columns_", None),
    )
    model.preparation_ = model.blank_posterior_ = None


UPGRADES: dict[str, Callable[[Any], None]] = {
    "DependenceReducer": _dependence_reducer,
    "RobustScatter": _robust_scatter,
    "KernelBayes": _kernel_bayes,
    "KernelDensity": _kernel_density,
    "BPF": _bpf,
    "TableEncoder": _table_encoder,
    "TableModel": _table_model,
}
