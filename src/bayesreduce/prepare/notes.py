"""Sentences that tell the user what an encoder did to the training table, each with its topic."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from bayesreduce.core.types import Array
from bayesreduce.core.words import counted, quoted
from bayesreduce.prepare.categories import CategoryCoding
from bayesreduce.prepare.column_types import ColumnTypes
from bayesreduce.prepare.far_values import Fences

Topic: TypeAlias = Literal["dates", "categories", "outliers", "missing", "transforms", "curves", "unknown"]
_MOST_CELLS = 20


@dataclass(eq=False)
class Notes:
    """The sentences so far, on the columns that are ``used``. ``among`` says if counts are a sample's."""

    types: ColumnTypes
    used: Array
    among: str = ""
    sentences: list[str] = field(default_factory=list)
    topics: list[Topic] = field(default_factory=list)

    def add(self, topic: Topic, sentence: str) -> None:
        self.topics.append(topic)
        self.sentences.append(sentence)

    def name(self, topic: Topic, template: str, columns: Any) -> None:
        """Add the template with the names of these columns, if any of them is used."""
        if len(columns := np.extract(self.used[columns], columns)):
            self.add(topic, template.format(quoted(self.types.named(columns))))

    def on_categories(self, codings: list[CategoryCoding]) -> None:
        self.name(
            "categories",
            "Read as categorical, with indicators for the levels: {}.",
            [coding.column for coding in codings if coding.suffixes and not coding.uses_labels],
        )
        self.name(
            "categories",
            "Coded the many levels of {} by indicators of the frequent ones, and profiles from other rows.",
            [coding.column for coding in codings if coding.suffixes and coding.uses_labels],
        )
        self.name(
            "categories",
            "Left out the levels of {}, which are many and say nothing of other rows.",
            [coding.column for coding in codings if not coding.suffixes and len(coding.table) > 2],
        )

    def on_codes(self, fences: Fences) -> None:
        codes = np.where(fences.codes_are_missing, fences.codes, np.nan)
        for code in np.unique(codes[~np.isnan(codes)])[:_MOST_CELLS]:
            columns = np.flatnonzero((codes == code).any(axis=0))
            self.name("outliers", f"Took {code:g} in {{}} for a missing value.", columns)

    def on_outliers(self, rows: Array, columns: Array, values: Array, is_error: Array) -> None:
        """List the first of these cellwise outliers. ``rows`` are their rows' labels."""
        for are_errors, template in (
            (True, "Treated {} as missing, since the training rows show such values to be errors{}: {}."),
            (False, "Kept {}, since the training rows do not show such values to be errors{}: {}."),
        ):
            if len(found := np.flatnonzero(self.used[columns] & (is_error == are_errors))):
                first = found[:_MOST_CELLS]
                shown = zip(rows[first], self.types.named(columns[first]), values[first], strict=True)
                cells = ", ".join(f"{value:g} in {quoted([name])} (row {row})" for row, name, value in shown)
                more = f" and {len(found) - len(first):,} more" if len(found) > len(first) else ""
                self.add(
                    "outliers", template.format(counted(len(found), "far value"), self.among, cells + more)
                )

    def on_missing(self, counts: Array, is_modelled: bool) -> None:
        """``counts`` are the numbers of values imputed in each column."""
        total = counted(int(counts[self.used].sum()), "missing value")
        source = "from the other columns" if is_modelled else "with typical values"
        self.name("missing", f"Filled {total} in {{}} {source}{self.among}.", np.flatnonzero(counts))
