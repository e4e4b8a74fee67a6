"""The steps by which an encoder is fitted. `STEPS`, at the end, lists them in order."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from bayesreduce.core.matrices import count_missing
from bayesreduce.core.target import Target
from bayesreduce.core.types import Array
from bayesreduce.density.support import fit_support, to_line
from bayesreduce.prepare.categories import CategoryCoding, code_categories, level_shares
from bayesreduce.prepare.column_types import ColumnTypes
from bayesreduce.prepare.curves import Curves, toward_normal
from bayesreduce.prepare.draws import Donors
from bayesreduce.prepare.far_values import Fences, fit_fences, informative_tails, without_shared_codes
from bayesreduce.prepare.imputation import GapModel, fit_imputation, rows_to_fit
from bayesreduce.prepare.notes import Notes, Topic
from bayesreduce.prepare.quantiles import N_KNOTS, Quantiles, column_quantiles
from bayesreduce.prepare.ranges import FeatureRange
from bayesreduce.prepare.reading import check_finite, only_columns
from bayesreduce.prepare.training import TrainingRows


class Encoding:
    """The options that the steps read, and the attributes that they learn. `ColumnEncoder` describes them."""

    warp: bool | str
    repair: bool
    bounds: Any
    most_indicators: int

    n_features_in_: int
    is_sparse_: bool
    types_: ColumnTypes
    used_: Array | None
    support_: Array | None
    fences_: Fences
    flagged_: Array
    warp_: Curves | None
    medians_: Array
    shares_: list[Any]
    codings_: list[CategoryCoding]
    sources_: Array
    curves_: Curves | None
    range_: FeatureRange | None
    gaps_: GapModel
    donors_: Donors | None
    notes_: list[str]
    note_topics_: list[Topic]

    @property
    def n_plain_(self) -> int:
        """How many features there are before the curves."""
        return len(self.sources_) - (0 if self.curves_ is None else len(self.curves_.columns))

    def _assembled(self, cells: Any, blocks: list[Array]) -> Any:
        """Features from the cells and the categories' blocks: the cells themselves if they are the same."""
        features = cells
        if blocks or len(self.flagged_):
            parts, done = [], 0
            for coding, block in zip(self.codings_, blocks, strict=True):
                parts += [cells[:, done : coding.column], block]
                done = coding.column + 1
            features = np.empty((len(cells), self.n_plain_), cells.dtype)
            np.concatenate([*parts, cells[:, done:], np.isnan(cells[:, self.flagged_])], axis=1, out=features)
        if self.used_ is None:
            return features
        return (
            only_columns(features, self.used_)
            if issparse(features)
            else np.where(self.used_[self.sources_[: self.n_plain_]], features, 0)
        )


@dataclass(eq=False)
class Work:
    """What the steps hand on to each other.

    ``raw`` has the cells as they were read, and ``cells`` as the steps so far have left them. ``is_clean``
    says that none is missing or an outlier. ``typical`` is a row of medians, which goes the cells' way.
    ``informative_tails`` marks the columns whose outliers are associated with the target.
    """

    training: TrainingRows
    raw: Any
    cells: Any
    is_clean: bool
    row_labels: Array
    is_sample: bool
    quantiles: Quantiles = field(init=False)
    inliers: Quantiles = field(init=False)
    informative_tails: Array = field(init=False)
    typical: Array = field(init=False)
    features: Any = field(init=False)


def start(
    encoding: Encoding,
    table: Any,
    raw: Any,
    weights: Array,
    y: Array | Target | None,
    groups: Array | None,
    row_labels: Array,
    is_sample: bool,
) -> Work:
    """Check the ``raw`` cells of the table, and map bounded columns to the whole line."""
    is_measured = np.ones(encoding.n_features_in_, bool)
    is_measured[encoding.types_.categories] = False
    encoding.fences_ = Fences.open(encoding.n_features_in_)
    if not (is_complete := encoding.fences_.hold(raw)):
        check_finite(raw, encoding.types_, table)
    encoding.support_ = _fit_bounds(encoding.bounds, raw, is_measured)
    training = TrainingRows(table, to_line(raw, encoding.support_), is_measured, weights, y, groups)
    return Work(training, raw, training.cells, is_complete, row_labels, is_sample)


def find_outliers(encoding: Encoding, work: Work) -> None:
    """Learn each column's inlier range, and make the cellwise outliers that are errors missing."""
    training = work.training
    work.inliers = column_quantiles(work.cells, training.weights, encoding.repair)
    if encoding.repair:
        work.inliers = without_shared_codes(training, work.inliers)
        encoding.fences_ = fit_fences(training, work.inliers)
    work.quantiles, work.informative_tails = work.inliers, np.zeros(encoding.n_features_in_, bool)
    work.is_clean = work.is_clean and encoding.fences_.hold(work.cells)
    if not work.is_clean:
        work.cells = encoding.fences_.blanked(work.cells)
        if len(encoding.fences_.outside(work.cells)[0]):  # outliers that are measurements
            work.quantiles = column_quantiles(work.cells, training.weights, inliers_only=False)
            work.informative_tails = informative_tails(training, encoding.fences_, work.cells)


def choose_missing_indicators(encoding: Encoding, work: Work) -> None:
    """A column gets one if being missing is associated with the target, or is all that varies in it."""
    encoding.flagged_ = np.zeros(0, np.intp)
    if work.is_clean or encoding.is_sparse_:
        return
    is_missing, n_distinct = np.isnan(work.cells), work.quantiles.n_distinct
    if len(n_distinct) > 1 and (n_distinct > 1).any():
        is_missing[is_missing.all(axis=1)] = False
    flagged = is_missing.any(axis=0) & (n_distinct == 1)
    if len(partly := np.flatnonzero(is_missing.any(axis=0))):
        flagged[partly] |= work.training.is_associated(is_missing[:, partly])
    encoding.flagged_ = np.flatnonzero(flagged)


def transform_columns(encoding: Encoding, work: Work) -> None:
    """Map skewed columns toward the normal."""
    is_measured, warp = work.training.is_measured, None
    encoding.medians_ = np.where(is_measured, work.quantiles.values[:, N_KNOTS // 2], 0)
    work.typical = encoding.medians_[None]
    if encoding.warp:
        fully = encoding.warp is True
        warp = toward_normal(work.quantiles, is_measured, fully, work.inliers, work.informative_tails)
    if warp is not None:
        warp = warp.keeping_zero(encoding.n_features_in_) if encoding.is_sparse_ else warp
        work.cells, work.typical = warp.apply(work.cells), warp.apply(work.typical)
    encoding.warp_ = warp


def expand_categories(encoding: Encoding, work: Work) -> None:
    """Code the categories, and lay all the features out."""
    training, types, width = work.training, encoding.types_, encoding.n_features_in_
    encoding.shares_ = [
        None if is_number else level_shares(training, j) for j, is_number in enumerate(training.is_measured)
    ]
    names = [] if training.is_measured.all() else types.named(range(width))
    codings, blocks = code_categories(training, work.cells, names, types.levels, encoding.most_indicators)
    widths = np.ones(width, np.intp)
    widths[types.categories] = [len(coding.suffixes) for coding in codings]
    if not widths.any() and not len(encoding.flagged_):
        encoding.flagged_ = np.zeros(1, np.intp)  # a table always gives a feature
    encoding.codings_, encoding.curves_ = codings, None
    encoding.sources_ = np.r_[np.repeat(np.arange(width), widths), encoding.flagged_]
    work.features = encoding._assembled(work.cells, blocks)
    work.typical = encoding._assembled(work.typical, [c.mean(encoding.shares_[c.column]) for c in codings])


def learn_ranges(encoding: Encoding, work: Work) -> None:
    """Find the limits at which the features of new rows are held."""
    is_numeric = work.training.is_measured[encoding.sources_]
    encoding.range_ = FeatureRange.of(work.features, is_numeric) if encoding.repair else None


def impute(encoding: Encoding, work: Work) -> None:
    """Fit the imputation model, impute the training rows, and draw the donors for new ones."""
    features = work.features
    rows, counts = work.training.thinned(rows_to_fit(features.shape[1]))
    encoding.gaps_ = fit_imputation(features, rows, counts, work.typical[0])
    observed = np.ones(features.shape[1])
    if not work.is_clean or encoding.codings_:
        if not encoding.is_sparse_:
            observed -= counts @ np.isnan(features[rows]) / counts.sum()
        work.features = features = features.copy() if features is work.raw else features
        encoding.gaps_.fill(features)
    encoding.donors_ = (
        None if encoding.is_sparse_ else Donors.of(features, work.training, rows, counts, observed)
    )


def write_notes(encoding: Encoding, work: Work) -> None:
    """Say what the other steps did."""
    used = np.ones(encoding.n_features_in_, bool) if encoding.used_ is None else encoding.used_
    among = f", in a sample of {len(work.row_labels):,} rows" if work.is_sample else ""
    notes, fences = Notes(encoding.types_, used, among), encoding.fences_
    notes.name("dates", "Read {} as dates, in days.", np.flatnonzero(encoding.types_.is_date))
    notes.on_categories(encoding.codings_)
    if not work.is_clean:
        notes.on_codes(fences)
        rows, columns, values = fences.far(work.training.cells)
        order = np.argsort(-fences.excess(columns, values), kind="stable")
        rows, columns, values = rows[order], columns[order], values[order]
        is_error = fences.are_errors[(values > fences.high[columns]).astype(np.intp), columns]
        values = values if encoding.support_ is None else work.raw[rows, columns]
        notes.on_outliers(work.row_labels[rows], columns, values, is_error)
        n_missing = count_missing(work.raw, axis=0) * (work.quantiles.n_distinct > 1)
        n_missing[[coding.column for coding in encoding.codings_ if not coding.suffixes]] = 0
        notes.on_missing(n_missing, bool(encoding.gaps_.components))
    notes.name("missing", "Being blank is a feature of its own in {}.", encoding.flagged_)
    if encoding.warp_ is not None:
        notes.name(
            "transforms", "Transformed {} toward the normal by a monotone curve.", encoding.warp_.columns
        )
    encoding.notes_, encoding.note_topics_ = notes.sentences, notes.topics


def forget_unused_levels(encoding: Encoding, work: Work) -> None:
    """Names and identifiers that give no feature have no place in a saved model."""
    for index, coding in enumerate(encoding.codings_):
        if not coding.suffixes and len(coding.table) > 2:
            encoding.types_.levels[coding.column], encoding.shares_[coding.column] = [], np.zeros(0)
            encoding.codings_[index] = replace(coding, table=np.zeros((1, 0)))


def _fit_bounds(bounds: Any, cells: Any, is_measured: Array) -> Array | None:
    if bounds is None:
        return None
    if issparse(cells):
        raise ValueError("bounds would fill a sparse matrix with numbers; pass a dense X, or no bounds.")
    known = np.where(np.isnan(cells), np.fmax.reduce(cells), cells)
    support = fit_support(bounds, np.where(is_measured, known, np.nan))
    assert support is not None
    support[:, ~is_measured] = np.array([[-np.inf], [np.inf], [-np.inf], [np.inf]])
    return support


STEPS: tuple[Callable[[Encoding, Work], None], ...] = (
    find_outliers,
    choose_missing_indicators,
    transform_columns,
    expand_categories,
    learn_ranges,
    impute,
    write_notes,
    forget_unused_levels,
)
