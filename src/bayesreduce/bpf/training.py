"""The user's table on its way into a fit: checked, sampled and encoded, but never copied whole."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.utils.validation import column_or_1d

from bayesreduce.bpf import settings
from bayesreduce.core.blocks import block_summaries, is_distributed, map_rows, take_rows, whole_rows
from bayesreduce.core.process import kept_warning_filters
from bayesreduce.core.sample import Sample, make_sample, thin
from bayesreduce.core.splits import check_groups
from bayesreduce.core.tables import as_pandas
from bayesreduce.core.target import Target
from bayesreduce.core.types import Array
from bayesreduce.core.validation import (
    Labelled,
    check_array,
    check_same_index,
    frequency_weights,
)
from bayesreduce.prepare import ColumnEncoder
from bayesreduce.prepare.curves import Curves
from bayesreduce.prepare.reading import as_table

MOST_ROWS, LEAST_ROWS = 20_000, 5000  # of the sample
MOST_CELLS = 10_000_000  # of the sample; a sparse one up to this size is searched as a dense one
MOST_COPIED = 40_000_000  # cells of any other copy
SKETCH_WIDTH = 64
BLOCK_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class LabelledInput:
    """A table as it was given, with each row's target, weight (0 if it does not count) and group."""

    table: Any
    target: Target
    weights: Array
    groups: Array | None

    @classmethod
    @kept_warning_filters
    def check(
        cls, X: Any, y: Any, sample_weight: Any, groups: Any, read: Callable[[Array, Array], Target]
    ) -> "LabelledInput":
        """``read(y, weights)`` makes the target."""
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        check_same_index(X, y=y, sample_weight=sample_weight, groups=groups)
        table = whole_rows(X) if is_distributed(X) else as_table(X)
        y = column_or_1d(np.asarray(y) if is_distributed(y) else as_pandas(y), warn=True)
        if y.dtype.kind in "fc":
            y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
        if len(y) != (n_rows := table.shape[0]):
            raise ValueError(f"X and y have inconsistent numbers of samples: {n_rows} rows, {len(y)} labels.")
        weights = frequency_weights(sample_weight, n_rows)
        counted = slice(None) if weights.all() else weights > 0
        target = read(y, weights)
        if groups is not None and not np.ptp((groups := check_groups(groups, n_rows))[counted]):
            raise ValueError("groups holds a single group, so no group can be held out.")
        return cls(table, target, weights, groups)

    def draw(self, rng: np.random.Generator, least: int = 0) -> tuple[Array, Array]:
        """The positions of a stratified sample, and weights for it that keep the class shares."""
        strata, n_strata = self.target.strata, self.target.n_strata
        width = self.table.nnz // len(strata) + 1 if issparse(self.table) else self.table.shape[1]
        size = max(
            np.clip(MOST_CELLS // width, LEAST_ROWS, MOST_ROWS), settings.ROWS_PER_CLASS * n_strata, least
        )
        counted = np.flatnonzero(self.weights)
        if len(counted) <= size:
            return counted, self.weights[counted]
        part = slice(None) if len(counted) == len(strata) else counted
        rows, weights = thin(Labelled(counted, strata[part], self.weights[part], n_strata), size, rng)
        return counted[rows], weights


@dataclass(frozen=True, eq=False)
class Training:
    """``drawn`` are the positions of the rows that the encoder was fitted to, and ``encoded`` their features.

    ``searched`` are those of them that the search uses, and ``sample`` holds these in a form that can be held
    out; its ``rows`` count within ``drawn``. ``has_more`` says whether the table has other rows.
    """

    given: LabelledInput
    drawn: Array
    drawn_weights: Array
    encoder: ColumnEncoder
    encoded: Any
    searched: Array
    sample: Sample
    has_more: bool

    @classmethod
    def encode(cls, given: LabelledInput, encoder: ColumnEncoder, rng: np.random.Generator) -> "Training":
        """A long table's sample gains the rows with far values, and many levels are learnt from more rows."""
        searched, weights = drawn, drawn_weights = given.draw(rng)
        encoded = _encode(encoder, given, drawn, weights)
        if has_more := len(drawn) < int(np.count_nonzero(given.weights)):
            if encoder.repair:
                searched, weights = _with_far_rows(given, encoder, searched, weights, rng)
            more = searched, weights
            if any(coding.uses_labels for coding in encoder.codings_):
                more = _joined(*given.draw(rng, MOST_CELLS // max(encoded.shape[1], 10)), given, searched)
            if len(more[0]) > len(drawn):
                drawn, drawn_weights = more
                encoded = _encode(encoder, given, drawn, drawn_weights)
        places = np.searchsorted(drawn, searched)
        own = encoded if len(places) == len(drawn) else encoded[places]
        data = Labelled(_sketch(own), given.target.strata[searched], weights, given.target.n_strata)
        groups = None if given.groups is None else given.groups[searched]
        sample = make_sample(data, groups, _rows_of(given, searched), given.target.numeric[searched])
        sample = replace(sample, rows=places[sample.rows], weights=_truncated(sample))
        return cls(given, drawn, drawn_weights, encoder, encoded, searched, sample, has_more)

    @cached_property
    def n_rows(self) -> int:
        """How many distinct rows there are to learn from."""
        return int(np.count_nonzero(self.given.weights)) if self.has_more else len(self.sample.codes)

    @cached_property
    def features(self) -> Any:
        """The features of the sample's rows."""
        return self.encoded[self.sample.rows] if issparse(self.encoded) else self.sample.X

    def without(self, outliers: Array) -> "Training":
        """Without these rows of the sample, and without the rest of the table, which has not been checked."""
        return replace(self, sample=self.sample.take(np.flatnonzero(~outliers)), has_more=False)

    def _with_features(self, encoder: ColumnEncoder, encoded: Any) -> "Training":
        sample = self.sample if issparse(encoded) else self.sample.with_X(encoded[self.sample.rows])
        return replace(self, encoder=encoder, encoded=encoded, sample=sample)

    def encoded_with(self, **options: Any) -> "Training":
        """The same rows, under an encoder with other parameters."""
        encoder = clone(self.encoder).set_params(**options)
        return self._with_features(encoder, _encode(encoder, self.given, self.drawn, self.drawn_weights))

    def with_curves(self, curves: Curves) -> "Training":
        """The same rows, with these curves of their features as further features."""
        plain, encoder = self.encoded[:, : self.encoder.n_plain_], self.encoder.with_curves(curves)
        return self._with_features(encoder, np.hstack([plain, curves.heights(plain)]))

    def features_of(self, rows: Array) -> Any:
        """Of any rows, in ascending order. Drawn rows keep theirs, which were coded without their labels."""
        features = self.encoder.transform(take_rows(self.given.table, rows))
        if issparse(features) and not issparse(self.encoded):
            features = features.toarray()
        if self.encoder.codings_:
            own = np.isin(rows, self.drawn)
            features[own] = self.encoded[np.searchsorted(self.drawn, rows[own])]
        return features

    def all_rows(self) -> Labelled:
        """For a reducer that is used as it is. A table that needs no encoding is not copied.

        Of any other, only as many rows are encoded as `MOST_COPIED` cells allow.
        """
        given, sample = self.given, self.sample
        if not self.has_more and self.drawn_weights.sum() - sample.frequencies.sum() > 1e-6:  # outliers left
            return Labelled(self.features, sample.codes, sample.frequencies, sample.n_classes)
        if not self.has_more:
            return Labelled(
                self.encoded, given.target.strata[self.drawn], self.drawn_weights, sample.n_classes
            )
        is_plain = isinstance(given.table, np.ndarray) and given.weights.all()
        if is_plain and map_rows(partial(_is_unchanged, self.encoder), given.table).all():
            return Labelled(given.table, given.target.strata, given.weights, sample.n_classes)
        rows, weights = given.draw(np.random.default_rng(0), MOST_COPIED // self.encoded.shape[1])
        return Labelled(self.features_of(rows), given.target.strata[rows], weights, sample.n_classes)

    def passes(self, reduce: Callable[[Any], Array], d: int) -> Callable[..., Iterator[Any]]:
        """Passes over every row's coordinates: a function of ``summarise(Z, codes, weights)``."""
        given = self.given
        coordinates: Callable[[Any], Array] = partial(_coordinates, self.encoder, reduce)
        table, labels = given.table, [given.target.numeric, given.weights]
        if not is_distributed(table) and len(given.target.strata) * d <= MOST_COPIED:
            table, coordinates = map_rows(coordinates, table), np.asarray
            table[self.drawn] = reduce(self.encoded)
        return lambda summarise: block_summaries(
            partial(_summarise_block, coordinates, summarise), table, labels, BLOCK_ROWS
        )


def _truncated(sample: Sample) -> Array:
    """The weights, none over the root of the number of rows times their mean (Ionides 2008).

    Otherwise one heavy row would outweigh the evidence of all others. Rows that recur by chance keep theirs.
    """
    weights, is_single = sample.weights, np.bincount(sample.rows)[sample.rows] == 1
    while (weights[is_single] > 1.01 * (most := np.sqrt(len(weights)) * weights.mean())).any():
        weights = np.where(is_single, np.minimum(weights, most), weights)
    return weights / weights.mean()


def _joined(rows: Array, weights: Array, given: LabelledInput, others: Array) -> tuple[Array, Array]:
    """Weighted rows and some others, in ascending order."""
    others = np.setdiff1d(others, rows)
    order = np.argsort(joined := np.r_[rows, others])
    return joined[order], np.r_[weights, given.weights[others]][order]


def _with_far_rows(
    given: LabelledInput, encoder: ColumnEncoder, rows: Array, weights: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Far values are too rare for a sample to show what they imply. They are chosen without their labels."""
    is_far = np.asarray(map_rows(encoder.has_far_cell, given.table)) & (given.weights > 0)
    return _joined(rows, weights, given, rng.permutation(np.flatnonzero(is_far))[: settings.MANY_ROWS])


def _rows_of(given: LabelledInput, rows: Array) -> Any:
    is_whole = len(rows) == len(given.target.strata) and not is_distributed(given.table)
    return given.table if is_whole else take_rows(given.table, rows)


def _encode(encoder: ColumnEncoder, given: LabelledInput, drawn: Array, weights: Array) -> Any:
    encoded = encoder.set_output(transform="default").fit_transform(
        _rows_of(given, drawn),
        given.target.take(drawn),
        sample_weight=weights,
        groups=None if given.groups is None else given.groups[drawn],
        rows=drawn if len(drawn) < np.count_nonzero(given.weights) or not given.weights.all() else None,
    )
    return encoded.toarray() if issparse(encoded) and math.prod(encoded.shape) <= MOST_CELLS else encoded


def _sketch(features: Any) -> Array:
    """The features, or for sparse ones a random projection, in which related rows are still close."""
    if not issparse(features):
        return features
    largest = abs(features).max(axis=0).toarray().reshape(-1, 1)
    mixes = np.random.default_rng(0).standard_normal((len(largest), SKETCH_WIDTH), np.float32)
    return features @ (mixes / np.where(largest > 0, largest, 1))


def _is_unchanged(encoder: ColumnEncoder, block: Array) -> Array:
    return np.full(len(block), np.array_equal(encoder.transform(block), block))


def _coordinates(encoder: ColumnEncoder, reduce: Callable[[Any], Array], block: Any) -> Array:
    return reduce(encoder.transform(block)).astype(np.float32)


def _summarise_block(coordinates: Any, summarise: Any, block: Any, codes: Array, weights: Array) -> Any:
    counted = slice(None) if weights.all() else weights > 0
    return summarise(map_rows(coordinates, block)[counted], codes[counted], weights[counted])
