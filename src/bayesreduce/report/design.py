"""Which rows ``bayesreduce fit`` holds out, and whether the batches allow it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesreduce.core.splits import stratified_folds
from bayesreduce.core.target import Numbers
from bayesreduce.core.types import Array
from bayesreduce.core.words import counted
from bayesreduce.tabular import LabelledTable

N_FOLDS = 5
LONG_TABLE = 50_000  # rows from which one held-out fifth gives an error to within a point
FEWEST_IN_ONE_SPLIT = 500  # rows of each class, and groups, for a fifth of them to be evidence
MOST_ROWS, MOST_CELLS = 250_000, 20_000_000  # of a long table, in the folds, which copy them
FEWEST_ROWS = 2000  # in that sample, however wide the table
NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Request:
    """What the user asked of the evidence. ``folds=None`` suits their number to the table."""

    folds: int | None = None
    repeats: int = 1
    permutations: int = 0
    ordered: bool = False
    positive: Any = None
    seed: int = 0
    sensitivity: float | None = None


@dataclass(frozen=True, eq=False)
class Batches:
    """How the classes lie in the batches: ``counts`` has a row for each batch and a column for each class."""

    column: str
    counts: pd.DataFrame

    @property
    def lone_classes(self) -> list[Any]:
        """Those found in one batch only. With it held out, the model has never seen them."""
        return list(self.counts.columns[(self.counts > 0).sum() == 1])

    @property
    def can_be_held_out(self) -> bool:
        return self.counts.shape[1] - len(self.lone_classes) >= 2

    @property
    def agreement(self) -> float:
        """The share of a class's rows, on average, whose batch gives the class away."""
        shares = self.counts / self.counts.sum()
        return float(shares.max(axis=1).sum() / shares.shape[1])

    @property
    def imbalance(self) -> float:
        """The most by which a class's share of a batch differs between two batches."""
        return float(np.ptp(self.counts.div(self.counts.sum(axis=1), axis=0).to_numpy(), axis=0).max())

    @property
    def are_confounded(self) -> bool:
        return self.agreement >= NEARLY_ALL or not self.can_be_held_out


@dataclass(frozen=True, eq=False)
class Design:
    """``rows`` are those of the table that are cross-validated; ``groups`` has an entry for every row."""

    request: Request
    rows: Array
    groups: Array | None
    group_columns: list[str]
    batches: Batches | None
    is_one_split: bool
    is_number: bool
    is_external: bool = False  # whether the rows are a new cohort for a saved model

    @property
    def n_groups(self) -> int | None:
        return None if self.groups is None else len(pd.unique(self.groups))

    @property
    def splits_batches(self) -> bool:
        """Whether a batch may stand on both sides of a split, so that the figures may measure it alone."""
        return self.batches is not None and not self.batches.can_be_held_out

    def folds(self, y: Array, groups: Array | None) -> Any:
        """The ``cv`` for these rows. Cross-validation itself keeps copies from crossing a given split."""
        if not self.is_one_split:
            return self.request.folds or N_FOLDS
        if self.request.ordered:
            return [tuple(np.split(np.arange(len(y)), [len(y) - len(y) // N_FOLDS]))]
        folds = stratified_folds(
            _strata(y, self.is_number), N_FOLDS, np.random.default_rng(self.request.seed), groups
        )
        return [(np.flatnonzero(folds), np.flatnonzero(folds == 0))]

    def describe(self, result: Any, n_rows: int) -> str:
        """How the rows were held out, as a sentence or two."""
        if self.is_external:
            grouped = "" if self.groups is None else " The intervals allow for the groups."
            return f"The saved model was applied as it is, and nothing was refitted.{grouped}"
        request, n_fits = self.request, len(result.fold_errors)
        whole = "" if self.groups is None else ", with whole groups held out"
        if self.is_one_split:
            tested = counted(int(np.sum(result.folds >= 0)), "row")
            text = (
                f"The table is long, so one split is evidence enough: {'the last ' * request.ordered}"
                f"{tested} tested a model fitted to the others{whole}."
            )
        else:
            blocks = "contiguous blocks" if request.ordered else "folds"
            repeats = f", repeated {request.repeats} times" * (request.repeats > 1)
            text = f"Cross-validated in {n_fits // request.repeats} {blocks}{repeats}{whole}."
        if len(self.rows) < n_rows:
            text += f" That took a sample of {len(self.rows):,} rows; the saved model learns from all."
        return text

    def final_groups(self, n_rows: int) -> Array | None:
        """The groups for the fit to all rows. In time order, its own choices must hold out stretches too."""
        if self.request.ordered and self.groups is None:
            return np.arange(n_rows) * 4 * N_FOLDS // n_rows
        return self.groups


def _strata(y: Array, is_number: bool) -> Array:
    return Numbers.of(y, np.ones(len(y))).strata if is_number else pd.factorize(y)[0]


def cohort_design(table: LabelledTable, positive: Any) -> Design:
    """Every row of a new cohort is held out."""
    rows, is_number = np.arange(len(table.labels)), table.task == "number"
    return Design(
        Request(positive=positive), rows, table.groups, table.group_columns, None, True, is_number, True
    )


def design_for(table: LabelledTable, request: Request) -> Design:
    """Hold out whole groups and batches, unless a fold would then be left without classes to tell apart."""
    if request.ordered and request.repeats > 1:
        raise ValueError(
            "--ordered cuts the rows in one way only, so there is nothing for --repeats to vary."
        )
    (n_rows, width), groups, columns, batches = table.features.shape, table.groups, table.group_columns, None
    is_number = table.task == "number"
    if table.batch is not None and not is_number:
        counts = pd.DataFrame({"batch": table.batches, "label": table.labels}).value_counts()
        batches = Batches(table.batch, counts.unstack(fill_value=0).sort_index().sort_index(axis=1))
        if not batches.can_be_held_out:
            groups, columns = table.groups_without_batch, [name for name in columns if name != table.batch]

    rows, most = np.arange(n_rows), int(np.clip(MOST_CELLS // width, FEWEST_ROWS, MOST_ROWS))
    if n_rows > most:
        rows = np.sort(np.random.default_rng(request.seed).choice(n_rows, most, replace=False))
    fewest = len(rows) if is_number else pd.Series(table.labels[rows]).value_counts().min()
    fewest = fewest if groups is None else min(fewest, len(pd.unique(groups[rows])))
    is_long = n_rows > min(LONG_TABLE, most) and fewest >= FEWEST_IN_ONE_SPLIT
    is_one_split = bool(is_long and request.folds is None and request.repeats == 1)
    return Design(request, rows, groups, columns, batches, is_one_split, is_number)
