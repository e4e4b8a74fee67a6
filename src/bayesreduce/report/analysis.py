"""A fitted model with its held-out evidence and its baselines."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesreduce.core.types import Array
from bayesreduce.core.words import counted, quoted
from bayesreduce.evaluation.positive import positive_code
from bayesreduce.reduction.readable import important_axes
from bayesreduce.report.design import NEARLY_ALL, Design
from bayesreduce.report.directions import direction, trend
from bayesreduce.tabular import LabelledTable
from bayesreduce.tabular.readers import readers

_UNNAMED = {
    "transforms": "Transformed some columns toward the normal by a monotone curve.",
    "curves": "Learnt curves for some columns, which are further features.",
}
_MOST_AXES = 4
_NEGLIGIBLE = 0.025  # of the largest importance


@dataclass(frozen=True, eq=False)
class Analysis:
    """``estimate`` and ``baseline`` are results on the same folds of ``X``, or on a new cohort.

    ``X`` is the design's rows of the table, with any spectra corrected and subjects centred. ``model`` is
    fitted to all rows. ``added`` is what the other columns add to the covariates.
    """

    table: LabelledTable
    design: Design
    model: Any
    X: pd.DataFrame
    estimate: Any
    baseline: Any = None
    added: Any = None

    @property
    def is_number(self) -> bool:
        return self.design.is_number

    @property
    def rows(self) -> str:
        """What the rows that tested the model are called."""
        return "new rows" if self.design.is_external else "held-out rows"

    @property
    def baseline_name(self) -> str:
        return "PLS regression" if self.is_number else "logistic regression"

    @cached_property
    def comparison(self) -> pd.DataFrame | None:
        """The model's metrics less the baseline's."""
        return None if self.baseline is None else self.estimate.compare(self.baseline)

    @property
    def n_components(self) -> int | None:
        return getattr(self.model, "n_components_", None)

    @property
    def n_features(self) -> int:
        table = self.table
        return table.features.shape[1] - bool(table.paired) - len(set(table.adjust) - set(table.covariates))

    @property
    def fit_method(self) -> str | None:
        """How the saved model's axes were found, for a methods section."""
        return getattr(self.model, "method_", None)

    def _setting(self, name: str) -> Any:
        reader = readers(self.model)[0]
        return getattr(getattr(reader, "estimator_", reader), name, None)

    @property
    def covariates(self) -> list[str]:
        given = np.atleast_1d(np.array(self._setting("required_features"), object))
        return [name for name in given if isinstance(name, str)]

    @property
    def threshold(self) -> tuple[Any, float] | None:
        """The class and the cut that are saved with the model."""
        return self.model.threshold if hasattr(self.model, "decide") else None

    @cached_property
    def threshold_rates(self) -> pd.DataFrame | None:
        """The rates at a threshold that is being chosen, each fold's at the cut of the other folds."""
        if (sensitivity := self.design.request.sensitivity) is None:
            return None
        label = self.estimate.classes[self.positive]
        return self.estimate.threshold_rates(sensitivity=sensitivity, positive=label)

    @property
    def is_evidence(self) -> bool:
        """Whether the held-out rows show that the columns are associated with the target."""
        return bool(self.estimate.beats_chance) and not self.design.splits_batches

    @property
    def has_markers(self) -> bool:
        """Whether they show it of the columns other than the covariates."""
        return self.is_evidence and (not self.covariates or getattr(self.model, "has_markers", False))

    def may_name(self, columns: pd.Index) -> Array:
        """Whether there is evidence for presenting each column as a finding."""
        return self.has_markers | (self.is_evidence & columns.isin(self.covariates))

    @property
    def batch_share(self) -> float:
        """The share of a numeric target's variance that lies between the batches."""
        if not self.is_number or self.table.batches is None:
            return 0.0
        y = pd.Series(self.table.labels)
        return float(y.groupby(self.table.batches).transform("mean").var() / y.var())

    @property
    def is_confounded(self) -> bool:
        """Whether the batch nearly gives the target away."""
        batches = self.design.batches
        return self.batch_share >= NEARLY_ALL if batches is None else batches.are_confounded

    @property
    def spread(self) -> float:
        """The standard deviation of a numeric target, over the rows that were held out."""
        return float(np.std(self.estimate.labels[self.estimate.folds >= 0]))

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
            first, last = (
                quoted([self.table.features.columns[place]]) for place in spectra.columns_[[0, -1]]
            )
            columns = f"{len(spectra.columns_):,} columns, {first} to {last}"
            notes.append(f"Corrected each spectrum ({columns}) by {', then '.join(steps)}.")
        if (pairing := self.model.pairing_) is not None:
            columns = counted(pairing.centred_.sum(), "numeric column")
            notes.append(f"Took each subject's own mean, by '{pairing.column}', from {columns}.")
        if (adjustment := self.model.adjustment_) is not None:
            types = adjustment.types_
            terms = [
                f"{'a slope for' if types.levels[j] is None else 'each level of'} {quoted(types.named([j]))}"
                for j in adjustment.covariates_
            ]
            notes.append(f"Adjusted the other numeric columns by a linear model: {', '.join(terms)}.")
        encoder = self.model.encoder_
        for note, topic in zip(encoder.notes_, encoder.note_topics_, strict=True):
            # Without evidence, the columns' names would read as a finding.
            notes.append(note if self.has_markers else _UNNAMED.get(topic, note))
        return notes

    @property
    def overruled_cells(self) -> list[str]:
        """The notes on cellwise outliers and on codes such as -999, which the user should check."""
        if self.design.is_external:
            return []
        encoder = self.model.encoder_
        by_topic = zip(encoder.notes_, encoder.note_topics_, strict=True)
        return [note for note, topic in by_topic if topic == "outliers"]

    def overview(self) -> str:
        """The counts of rows, groups, columns and classes."""
        n_rows, width, design = len(self.table.labels), self.n_features, self.design
        groups = (
            f" in {design.n_groups:,} groups by {quoted(design.group_columns)}" if design.n_groups else ""
        )
        target, labels = quoted([self.table.target]), self.table.labels
        kind = (
            f"{target} runs from {labels.min():.4g} to {labels.max():.4g}"
            if self.is_number
            else f"{len(pd.unique(labels))} classes of {target}"
        )
        return f"{counted(n_rows, 'row')}{groups}; {counted(width, 'feature')}; {kind}."

    def method(self) -> str:
        """How the errors were measured."""
        text = self.design.describe(self.estimate, len(self.table.labels))
        if self.estimate.strata is None:
            return text
        unit = "batch" if self.table.batch else "group" if self.design.n_groups else "fold"
        return f"{text} The {'verdict' if self.is_number else 'AUC'} compares rows of the same {unit} only."

    def confusions(self, most: int = 10) -> list[tuple[Any, Any, int]]:
        """The commonest mistakes: the true class, the predicted one, and how often."""
        counts, classes = np.array(self.estimate.confusion), self.estimate.classes
        np.fill_diagonal(counts, 0)
        pairs = np.argwhere(counts)[np.argsort(-counts[counts > 0], kind="stable")[:most]]
        return [(classes[true], classes[predicted], counts[true, predicted]) for true, predicted in pairs]

    @cached_property
    def features(self) -> pd.DataFrame:
        """The columns that the fits used, most important first, as far as there is evidence for them."""
        if (table := self.estimate.features) is None:
            return pd.DataFrame(columns=["importance", "frequency", "direction"])
        is_used = (table["importance"] > 0) | table.index.isin([*self.covariates, *(self.panel or ())])
        return table[is_used & self.may_name(table.index)]

    @cached_property
    def panel(self) -> list[str] | None:
        """Under ``max_features``, the columns that the saved model rests on, most important first."""
        if self.design.is_external or self._setting("max_features") is None or not self.has_markers:
            return None
        used = set(self.table.features.columns[self.model.kept_][self.model.feature_importances_ > 0])
        return [name for name in self.estimate.features.index if name in used or name in self.covariates]

    def leading_features(self, most: int) -> pd.DataFrame:
        """The first of `features` that are not negligible, with their directions also in ``words``."""
        leading = self.features.iloc[:most]
        leading = leading[leading["importance"] >= _NEGLIGIBLE * leading["importance"].max()]
        find, labels = trend if self.is_number else direction, self.estimate.labels
        found = [find(self.X[name], labels, k) for name, k in leading["direction"].items()]
        highest = pd.Series([label for label, _ in found], leading.index, object)
        return leading.assign(direction=highest, words=[words for _, words in found])

    def shown_axes(self) -> list[int]:
        """The held-out axes worth a picture."""
        if self.estimate.scores is None:
            return []
        if not self.estimate.beats_chance:
            return list(range(min(2, self.estimate.scores.shape[1])))
        return important_axes(self.estimate.axis_importances)[:_MOST_AXES].tolist()
