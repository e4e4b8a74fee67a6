"""The one splitter: stratified folds that never part related rows. Also stratified subsamples."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import column_or_1d

from bayesreduce.core.blocks import indexable_table
from bayesreduce.core.label_kinds import MOST_WHOLE_VALUES, looks_continuous
from bayesreduce.core.process import kept_warning_filters
from bayesreduce.core.related import RelatedRows, by_first_row, related_rows
from bayesreduce.core.seeds import generator
from bayesreduce.core.tables import as_pandas
from bayesreduce.core.target import Classes, Numbers, Target
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_count, check_same_index

Split = tuple[Array, Array]
"""The positions of the training rows and of the test rows."""


class HonestKFold(BaseCrossValidator):
    """Shuffled, stratified folds in which related rows never stand on both sides of a split.

    Related are identical rows, near-identical rows (replicate measurements) and the rows of a group. Where
    copies link so many groups that few would be left, the folds follow the groups, and the copies of a fold's
    test rows are left out of its training rows. Rows that must repeat by chance, as in a table of a few
    binary columns, are not copies. With fewer groups than ``n_splits``, each group is a fold.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    n_repeats : int, default=1
        Each repeat draws new folds, and tests every row once.
    random_state : int, generator or None
        Draws the folds.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(30, 4)).repeat(2, axis=0)
    >>> train, test = next(HonestKFold(random_state=0).split(X, np.arange(60) // 30))
    >>> len(test), set(train // 2) & set(test // 2)
    (12, set())
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(self, n_splits: int = 5, n_repeats: int = 1, random_state: Seed = None) -> None:
        self.n_splits = check_n_folds(n_splits, "n_splits")
        self.n_repeats = check_count(n_repeats, "n_repeats")
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Generate the training and test positions of each fold.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            The table, which may hold missing values and text.
        y : array-like of shape (n_samples,) or Target, optional
            The labels or numbers. The classes, or slices of the numbers, are spread evenly over the folds.
        groups : array-like of shape (n_samples,), optional
            Rows with the same label are held out together.

        Yields
        ------
        train, test : ndarray
            The positions of the rows on each side.
        """
        strata, related = self._related(X, y, groups)
        rng = generator(self.random_state)
        for _ in range(self.n_repeats):
            yield from checked_splits(fold_splits(strata, related.groups, related.copies, self.n_splits, rng))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of splits, which is below ``n_splits * n_repeats`` only if X has too few groups.

        Parameters
        ----------
        X, y, groups : array-like, optional
            As for `split`.

        Returns
        -------
        int
            The number of splits that `split` generates.
        """
        n_groups = self.n_splits if X is None else int(self._related(X, y, groups)[1].groups.max()) + 1
        return min(self.n_splits, n_groups) * self.n_repeats

    def _related(self, X: Any, y: Any, groups: Any) -> tuple[Array, RelatedRows]:
        check_same_index(X, y=y, groups=groups)
        X = indexable_table(X)
        n_rows = X.shape[0]
        strata = np.zeros(n_rows, np.intp) if y is None else check_target(y, n_rows).strata
        groups = None if groups is None else check_groups(groups, n_rows)
        return strata, related_rows(X, strata, groups, n_folds=self.n_splits)


def check_n_folds(n_folds: Any, name: str) -> int:
    if check_count(n_folds, name) < 2:
        raise ValueError(f"{name} must be at least 2, so that there are rows to test on.")
    return int(n_folds)


@kept_warning_filters
def check_labels(y: Any, n_rows: int) -> Array:
    """The labels as an array with one for each row."""
    labels = column_or_1d(as_pandas(y))
    if len(labels) != n_rows or not n_rows:
        raise ValueError(f"X has {n_rows} rows, and y has {len(labels)} labels.")
    return labels


def check_target(y: Any, n_rows: int) -> Target:
    """``y`` itself if it is a `Target`, and otherwise the numbers or the classes that it seems to hold."""
    if not isinstance(y, Target):
        labels = check_labels(y, n_rows)
        return Numbers.of(labels) if _are_measured(labels) else Classes.of(labels)
    if len(y.strata) != n_rows:
        raise ValueError(f"X has {n_rows} rows, and y has {len(y.strata)} values.")
    return y


def _are_measured(labels: Array) -> bool:
    """Whether they are numbers that cannot be classes: fractions, or mostly values that occur once."""
    if labels.dtype.kind not in "iuf":
        return False
    if not np.isfinite(labels).all():
        raise ValueError("y holds NaN or infinity. Leave such rows out.")
    values, counts = np.unique(labels, return_counts=True)
    are_single = len(values) > MOST_WHOLE_VALUES and np.median(counts) == 1
    return bool((values % 1).any() or are_single or looks_continuous(labels))


def check_groups(groups: Any, n_rows: int, name: str = "groups") -> Array:
    """Group labels of any type as the numbers ``0, 1, ...``."""
    labels = np.asarray(groups)
    if labels.shape != (n_rows,):
        raise ValueError(f"{name} has shape {labels.shape}; it needs one label a row, ({n_rows},).")
    return np.unique(labels.astype(str) if labels.dtype == object else labels, return_inverse=True)[1]


def fold_splits(
    codes: Array, groups: Array, copies: Array, n_folds: int, rng: np.random.Generator
) -> list[Split]:
    """One round of stratified folds, for the ``groups`` and ``copies`` of `RelatedRows`."""
    return splits_of_folds(stratified_folds(codes, n_folds, rng, groups), copies)


def splits_of_folds(folds: Array, *relations: Array) -> list[Split]:
    """A split for each fold, without the training rows that any numbering relates to a test row."""
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
    return _without_related(splits, *relations)


def _without_related(splits: list[Split], *relations: Array) -> list[Split]:
    for ids in relations:
        splits = [(train[~np.isin(ids[train], ids[test])], test) for train, test in splits]
    return splits


def checked_splits(splits: list[Split]) -> list[Split]:
    """The splits, if each has rows to train on."""
    if all(len(train) for train, _ in splits):
        return splits
    if len(splits) == 1:
        raise ValueError("All rows are identical or in one group, so none can be held out.")
    raise ValueError(
        "With a fold held out, every other row is a copy of one of its rows, so nothing is left to train on. "
        "If the groups hold the same samples, split without groups: copies are held out together anyway."
    )


def given_splits(cv: Any, X: Any, y: Array, groups: Array | None, related: RelatedRows) -> list[Split]:
    """The splits of any scikit-learn splitter, or of a list, changed only as far as related rows would leak.

    Training rows that are related to a test row are left out. If that would cost more than half of them, each
    hold-out group goes whole to the side of one of its rows.
    """
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(f"cv is a number of folds, a splitter or a list of splits; got {cv!r}.")
    if hasattr(cv, "split"):
        # Those of scikit-learn's splitters that have no use for groups warn about them.
        ignores = type(cv).__module__.startswith("sklearn.") and not get_routing_for_object(cv).consumes(
            "split", ["groups"]
        )
        cv = cv.split(X, y, None if ignores else groups)
    positions = np.arange(len(y))
    try:
        given = [(positions[np.asarray(train)], positions[np.asarray(test)]) for train, test in cv]
    except IndexError as error:
        raise ValueError(f"A split must hold positions of rows on both sides: {error}.") from error
    if not given:
        raise ValueError("cv gave no splits.")
    if any(np.isin(test, train).any() for train, test in given):
        raise ValueError("A split has rows on both of its sides.")
    splits = _without_related(given, related.copies, *([] if groups is None else [groups]))
    if any(2 * len(kept) < len(train) for (kept, _), (train, _) in zip(splits, given, strict=True)):
        shuffled = np.random.default_rng(0).permutation(positions)
        leaders = shuffled[np.unique(related.groups[shuffled], return_index=True)[1]][related.groups]
        moved = [(positions[np.isin(leaders, a)], positions[np.isin(leaders, b)]) for a, b in given]
        splits = _without_related(
            [split for split in moved if len(split[1])] or given, related.copies, related.groups
        )
    return checked_splits(splits)


def stratified_folds(codes: Array, n_folds: int, rng: np.random.Generator, groups: Any = None) -> Array:
    """Each row's fold, with the classes spread evenly and no group split.

    With fewer groups than folds, the last folds are empty.
    """
    groups = np.arange(len(codes)) if groups is None else by_first_row(check_groups(groups, len(codes)))
    codes = by_first_row(codes)
    n_groups, n_classes = groups.max() + 1, codes.max() + 1
    sizes = np.bincount(groups)
    folds = np.full(n_groups, -1)
    filled = np.zeros((n_folds, n_classes))

    # Groups of several rows go, largest first, to the fold that holds least of their classes.
    shuffled = rng.permutation(n_groups)
    large = shuffled[sizes[shuffled] > 1]
    if len(large):
        content = coo_array((np.ones(len(codes)), (groups, codes))).tocsr()[large].toarray()
        share = content / np.maximum(np.bincount(codes), 1) ** 2
        for index in np.argsort(-sizes[large], kind="stable"):
            fold = np.argmin(filled @ share[index] + 1e-12 * filled.sum(axis=1))
            folds[large[index]] = fold
            filled[fold] += content[index]

    # Single rows are dealt out class by class, like cards, starting at the emptiest fold.
    single = rng.permutation(np.flatnonzero(sizes[groups] == 1))
    single = single[np.argsort(codes[single], kind="stable")]
    folds[groups[single]] = np.argsort(filled.sum(axis=1), kind="stable")[np.arange(len(single)) % n_folds]
    return folds[groups]


def stratified_subsample(codes: Array, size: int, rng: np.random.Generator) -> Array:
    """Sorted positions of about ``size`` rows. Rare classes are thinned least, so that none is lost."""
    if len(codes) <= size:
        return np.arange(len(codes))
    counts = np.bincount(codes)
    floor = max(2, size // (4 * len(counts)))
    return _draw_quotas(
        codes, counts, np.minimum(counts, np.maximum(floor, counts * size // len(codes))), rng
    )


def balanced_subsample(codes: Array, size: int, rng: np.random.Generator) -> Array:
    """Sorted positions of at most ``size`` rows. Only the largest classes lose any, down to one quota."""
    if len(codes) <= size:
        return np.arange(len(codes))
    counts = np.bincount(codes)
    ordered = np.sort(counts)
    levels = (size - np.cumsum(ordered) + ordered) // np.arange(len(counts), 0, -1)
    return _draw_quotas(codes, counts, np.minimum(counts, max(levels[np.argmax(levels < ordered)], 1)), rng)


def _draw_quotas(codes: Array, counts: Array, quotas: Array, rng: np.random.Generator) -> Array:
    order = np.argsort(codes.astype(np.min_scalar_type(len(counts))), kind="stable")
    members = np.split(order, np.cumsum(counts)[:-1])
    turns = sorted(np.flatnonzero(counts), key=lambda code: members[code][0])
    drawn = [rng.choice(members[code], quotas[code], replace=False) for code in turns]
    return np.sort(np.concatenate(drawn))
