"""A fitted model with its held-out evidence and its baselines."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from bayesreduce.classify import LinearBayes
from bayesreduce.core.process import recorded_warnings
from bayesreduce.core.progress import Progress
from bayesreduce.core.words import counted, quoted
from bayesreduce.evaluation import cross_validated_error
from bayesreduce.evaluation.positive import class_code, positive_code
from bayesreduce.reduction.readable import important_axes, weighted_loadings
from bayesreduce.report.design import Design, Request, design_for
from bayesreduce.report.directions import correlation, direction
from bayesreduce.tabular import LabelledTable, TableModel

_STAGES = {"permutations": "Permuting the labels", "twins": "Checking for twins"}
_UNNAMED = {
    "transforms": "Transformed some columns toward the normal by a monotone curve.",
    "curves": "Learnt curves for some columns, which are further features.",
}
_MOST_AXES = 4
_NEGLIGIBLE = 0.025  # of the largest importance


@dataclass(frozen=True, eq=False)
class Analysis:
    """``estimate`` and ``lda`` are results of `cross_validated_error` on the same folds of ``X``.

    ``X`` is the design's rows of the table, with any spectra corrected. ``model`` is fitted to all rows.
    """

    table: LabelledTable
    design: Design
    model: TableModel
    X: pd.DataFrame
    estimate: Any
    lda: Any

    @property
    def is_evidence(self) -> bool:
        """Whether the held-out rows show that the columns are associated with the class."""
        return bool(self.estimate.beats_chance) and not self.design.splits_batches

    @property
    def is_confounded(self) -> bool:
        """Whether the batch nearly gives the class away."""
        return self.design.batches is not None and self.design.batches.are_confounded

    @property
    def class_sizes(self) -> Any:
        """The number of held-out rows in each class."""
        return self.estimate.per_class["n"].to_numpy()

    @property
    def positive(self) -> int | None:
        """The number of the class to be found, if there is one."""
        return positive_code(self.estimate.classes, self.class_sizes, self.design.request.positive)

    @property
    def notes(self) -> list[str]:
        """What the model did to the columns."""
        notes = []
        if (spectra := self.model.preparation_) is not None:
            order = ["", "first", "second"][spectra.derivative]
            window = min(spectra.window, len(spectra.columns_))
            steps = [f"a {order} Savitzky-Golay derivative over {window} points"] * bool(order)
            steps += ["the standard normal variate"] * spectra.snv
            first, last = (quoted([self.X.columns[place]]) for place in spectra.columns_[[0, -1]])
            columns = f"{len(spectra.columns_):,} columns, {first} to {last}"
            notes.append(f"Corrected each spectrum ({columns}) by {', then '.join(steps)}.")
        encoder = self.model.encoder_
        for note, topic in zip(encoder.notes_, encoder.note_topics_, strict=True):
            # Without evidence, the columns' names would read as a finding.
            notes.append(note if self.is_evidence else _UNNAMED.get(topic, note))
        return notes

    @property
    def overruled_cells(self) -> list[str]:
        """The notes on cellwise outliers and on codes such as -999, which the user should check."""
        encoder = self.model.encoder_
        by_topic = zip(encoder.notes_, encoder.note_topics_, strict=True)
        return [note for note, topic in by_topic if topic == "outliers"]

    def overview(self) -> str:
        """The counts of rows, groups, columns and classes."""
        (n_rows, width), design = self.table.features.shape, self.design
        groups = (
            f" in {design.n_groups:,} groups by {quoted(design.group_columns)}" if design.n_groups else ""
        )
        return (
            f"{counted(n_rows, 'row')}{groups}; {counted(width, 'feature')}; "
            f"{len(self.model.classes_)} classes of '{self.table.target}'."
        )

    def method(self) -> str:
        """How the errors were measured."""
        text = self.design.describe(self.estimate, len(self.table.labels))
        if self.estimate.strata is None:
            return text
        unit = "batch" if self.table.batch else "group" if self.design.n_groups else "fold"
        return f"{text} The AUC compares rows of the same {unit} only."

    def confusions(self, most: int = 10) -> list[tuple[Any, Any, int]]:
        """The commonest mistakes: the true class, the predicted one, and how often."""
        counts, classes = np.array(self.estimate.confusion), self.estimate.classes
        np.fill_diagonal(counts, 0)
        pairs = np.argwhere(counts)[np.argsort(-counts[counts > 0], kind="stable")[:most]]
        return [(classes[true], classes[predicted], counts[true, predicted]) for true, predicted in pairs]

    @cached_property
    def features(self) -> pd.DataFrame:
        """The columns that the fits used, most important first; none if there is no evidence."""
        if self.estimate.features is None or not self.is_evidence:
            return pd.DataFrame(columns=["importance", "frequency", "direction"])
        return self.estimate.features[self.estimate.features["importance"] > 0]

    @cached_property
    def chosen_columns(self) -> list[str] | None:
        """Under ``max_features``, the columns that the saved model rests on, most important first."""
        if self.model.estimator.max_features is None or not self.is_evidence:
            return None
        used = set(self.X.columns[self.model.feature_importances_ > 0])
        return [name for name in self.estimate.features.index if name in used]

    def leading_features(self, most: int) -> pd.DataFrame:
        """The first of `features` that are not negligible, with their directions also in ``words``."""
        leading = self.features.iloc[:most]
        leading = leading[leading["importance"] >= _NEGLIGIBLE * leading["importance"].max()]
        found = [direction(self.X[name], self.estimate.labels, k) for name, k in leading["direction"].items()]
        highest = pd.Series([label for label, _ in found], leading.index, object)
        return leading.assign(direction=highest, words=[words for _, words in found])

    def correlates(self, most: int) -> dict[str, list[tuple[str, float]]]:
        """For each held-out axis that is drawn, the leading features that go most with it."""
        tested, found = self.estimate.folds >= 0, {}
        columns = self.X.loc[tested, self.leading_features(most).index]
        for axis in self.shown_axes():
            pairs = [correlation(column, self.estimate.scores[tested, axis]) for _, column in columns.items()]
            if clear := sorted(
                (pair for pair in pairs if abs(pair[1]) >= 0.3), key=lambda pair: -abs(pair[1])
            ):
                found[f"Axis {axis + 1}"] = clear[:4]
        return found

    def shown_axes(self) -> list[int]:
        """The held-out axes worth a picture."""
        if self.estimate.scores is None:
            return []
        if not self.estimate.beats_chance:
            return list(range(min(2, self.estimate.scores.shape[1])))
        return important_axes(self.estimate.axis_importances)[:_MOST_AXES].tolist()

    def loadings(self, most: int = 5) -> dict[str, list[tuple[str, float]]]:
        """For each of the saved model's axes that matter, its largest loadings."""
        if not self.is_evidence or not hasattr(self.model, "loadings_"):
            return {}
        table, shares = weighted_loadings(self.model)
        leading = {}
        for axis in important_axes(shares)[:_MOST_AXES]:
            weights = table.iloc[:, axis].sort_values(key=abs, ascending=False)[:most]
            leading[f"Axis {axis + 1}"] = list(weights[weights.abs() >= 0.005].items())
        return leading


def analyse(table: LabelledTable, model: TableModel, request: Request, progress: Progress) -> Analysis:
    """Fit the model to all rows, and estimate its error by repeating the whole fit in each fold."""
    design, n_rows = design_for(table, request), len(table.labels)
    if request.positive is not None:
        class_code(request.positive, pd.unique(table.labels))
    progress("Fitting", 0, 0)
    model = clone(model).fit(table.features, table.labels, groups=design.final_groups(n_rows))

    X, y = table.features.iloc[design.rows] if len(design.rows) < n_rows else table.features, table.labels
    y, groups = y[design.rows], None if design.groups is None else design.groups[design.rows]
    if model.preparation_ is not None:  # a spectrum is corrected by itself, so once will do for all folds
        X = model.preparation_.transform(X)
    folds = {"cv": design.folds(y, groups), "repeats": request.repeats, "ordered": request.ordered}
    if table.batches is not None and not design.splits_batches:
        folds["batches"], subjects = table.batches[design.rows], table.groups_without_batch
        groups = None if subjects is None else subjects[design.rows]

    def validated(method: Any, **options: Any) -> Any:
        try:
            return cross_validated_error(
                TableModel(method), X, y, groups, random_state=request.seed, **folds, **options
            )
        except ValueError as error:
            hint = " Is the file sorted by class, and not by time?" * request.ordered
            raise ValueError(
                f"There are too few rows, or groups, of some class to estimate the error. With a fold held "
                f"out, the fit failed: {error}{hint}"
            ) from error

    def report(stage: str, done: int, total: int) -> None:
        progress(_STAGES.get(stage, "Cross-validating"), done, total)

    progress("Cross-validating", 0, 0)
    estimate = validated(model.estimator, permutations=request.permutations, verbose=report)
    with recorded_warnings():  # whatever is amiss with the table has been said once
        lda = validated(LinearBayes())
    return Analysis(table, design, model, X, estimate, lda)
