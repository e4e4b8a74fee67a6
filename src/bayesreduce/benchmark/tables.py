"""What goes into each table of a comparison."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from bayesreduce.benchmark.cells import NOT_APPLICABLE, OK
from bayesreduce.benchmark.failures import MISSING, reason_notes, shortened, warning_notes
from bayesreduce.benchmark.names import CAPPED, CAPPED_NOTE, Names, chose_dimension, first_few
from bayesreduce.benchmark.plan import OWN_CLASSIFIER
from bayesreduce.benchmark.reference import REFERENCE
from bayesreduce.benchmark.render import Block, Entry, Table
from bayesreduce.benchmark.summary import METHOD, ROLES, Metric, averages
from bayesreduce.methods import title

Place = tuple[str, str, str]  # a block, a row and a column
TIED, WORSE, BETTER = "†", "•", "◦"
_TEST = "Nadeau and Bengio's corrected t test at {:g}"
_SIGNED_RANKS = (
    "p: Wilcoxon's signed ranks over the data sets, two-sided. "
    "Holm's p is adjusted for all {} comparisons in this table."
)


@dataclass(frozen=True, eq=False)
class Scores:
    """One metric's cells, with ``score``, ``spread``, ``best`` and ``mark``, and what goes with them.

    With a reference, the cells are those of `reference.paired`, and ``records`` holds its record.
    """

    frame: pd.DataFrame
    facts: pd.DataFrame
    settings: dict[str, Any]
    task: str
    metric: Metric
    alpha: float
    within: str
    digits: int | None = None
    spread: bool = True
    average: str | None = "mean"
    records: pd.DataFrame | None = None
    unpaired: list[str] = field(default_factory=list)

    @cached_property
    def across_grid(self) -> bool:
        """Whether the reference is a reducer at several settings."""
        return self.frame["panel"].nunique() > 1

    def grid(self) -> Table:
        """A block for each data set, with reducers down and classifiers across, without and with PCA."""
        frame = self.frame
        names = (
            Names(role=ROLES[self.task])
            if frame["n_components"].hasnans
            else Names.of(frame, self.task, classifiers=False)
        )
        headings = {
            fact.dataset: f"{fact.dataset} ("
            + f"K={fact.K}, " * (self.task == "class")
            + f"D={fact.D}, N={fact.N}"
            + (")" if pd.isna(fact.groups) else f", {fact.groups} groups)")
            for fact in self.facts.itertuples()
        }

        def place(cell: Any) -> Place:
            row = names.reducer(cell) + _mean_width(cell)
            return headings.get(cell.dataset, cell.dataset), row, names.column(cell)

        cells = [self._placed(cell) for cell in frame.itertuples()]
        cells.sort(key=lambda cell: (cell.classifier == OWN_CLASSIFIER, cell.pca))
        return self._table("Reducer", place, names, map(names.column, cells))

    def overview(self) -> Table:
        """Data sets down and methods across, in a block for each setting of a reference that has several."""
        names = Names.of(self.frame, self.task)
        if self.across_grid:
            return self._table("Data set", lambda c: (names.setting(c), c.dataset, title(c.reducer)), names)
        return self._table("Data set", lambda cell: ("", cell.dataset, names.method(cell)), names)

    def stacked(self) -> Table:
        """Each data set's classifiers down, and reducers across."""
        names = Names.of(self.frame, self.task, classifiers=False)
        corner = f"Data set, {names.role}"
        return self._table(corner, lambda c: ("", f"{c.dataset}, {names.column(c)}", names.reducer(c)), names)

    def dimensions(self) -> Table:
        """A block for each data set, with reducers down, and each classifier's dimensions across."""
        names = Names.of(self.frame, self.task)
        cells = [self._placed(cell) for cell in self.frame.itertuples()]
        first = list(dict.fromkeys(map(names.column, cells)))
        cells.sort(key=lambda cell: first.index(names.column(cell)))

        def place(cell: Any) -> Place:
            return (
                cell.dataset,
                title(cell.reducer) + ", d chosen" * chose_dimension(cell),
                names.setting(cell),
            )

        return self._table("Reducer", place, names, map(names.setting, cells))

    def against(self) -> Table:
        """The reference's record against each method that it is paired with."""
        if self.records is None:
            raise ValueError('The table "against" needs a reference= method.')
        names, blocks = Names.of(self.frame, self.task), dict[str, list[list[Entry]]]()
        capped = self.frame[self.frame["is_capped"]]
        kept = set(map(Names().method, capped.itertuples()))
        for each in self.records.itertuples():
            cell = self._placed(each)
            name = title(cell.reducer) if self.across_grid else names.method(cell)
            texts = [name + CAPPED * (Names().method(each) in kept), each.wins, each.ties, each.losses]
            row = [Entry(str(text)) for text in (*texts, _p_value(each.p_unadjusted), _p_value(each.p_value))]
            blocks.setdefault(names.setting(cell) * self.across_grid, []).append(row)
        own = self._reference(names)
        caption = f"{self.metric.title}: the data sets on which {own} wins, ties and loses."
        header = ["Against", f"Wins of {own}", "Ties", f"Losses of {own}", "Unadjusted p", "Holm's p"]
        notes = [names.note, *[CAPPED_NOTE] * bool(kept), *self._record_notes(names)]
        return Table(caption, header, [Block(*block) for block in blocks.items()], [*filter(None, notes)])

    def _reference(self, names: Names) -> str:
        first = _reference_of(next(self.frame.itertuples()))
        return title(first.reducer) if self.across_grid else names.method(first)

    def _placed(self, cell: Any) -> Any:
        """Across the grid, a cell stands at its reference's setting, and is named for how it differs."""
        if not self.across_grid:
            return cell
        own = _reference_of(cell)
        dimension = None if pd.isna(own.n_components) else own.n_components
        own.reducer = Names(dimension, own.classifier, own.pca).method(cell)
        own.dataset, own.repeated = getattr(cell, "dataset", ""), pd.isna(cell.n_components)
        return own

    def _summaries(self) -> list[tuple[Any, Entry]]:
        """Each method's average and the reference's record, as cells of data sets with those names."""
        found = []
        if self._has_average:
            by_rank = self.average == "rank"
            for _, panel in self.frame.groupby("panel"):
                shared = {name: panel[name].iloc[0] for name in REFERENCE if name in panel}
                for each in averages(panel, self.metric, by_rank).assign(**shared).itertuples():
                    text = f"{each.average:.2f}" if by_rank else self.metric.text(each.average, self.digits)
                    found.append(("Mean rank" if by_rank else "Mean", each, text))
        if self.records is not None:
            records, whose = list(self.records.itertuples()), title(self.frame["reference"].iloc[0])
            found += [(f"Wins/ties/losses of {whose}", each, _record(each)) for each in records]
            found += [("Unadjusted p", each, _p_value(each.p_unadjusted)) for each in records]
            found += [("Holm's p", each, _p_value(each.p_value)) for each in records]
        taken = set(self.frame["dataset"])
        return [
            (
                SimpleNamespace(**each._asdict(), dataset=name + " (all)" * (name in taken), status=""),
                Entry(text),
            )
            for name, each, text in found
        ]

    @property
    def _has_average(self) -> bool:
        return self.average is not None and len(self.facts) > 1

    def _record_notes(self, names: Names) -> list[str]:
        if self.records is None:
            return []
        where = f", at the same dimension and {names.role}" * self.across_grid
        notes = [f"Wins, ties and losses are those of {self._reference(names)}{where}."]
        if self.across_grid and self.frame.duplicated(["dataset", *METHOD]).any():
            notes.append(
                f"A method without a set dimension, or with its own {names.role}, stands beside each."
            )
        notes += [f"Left out, with no such pair: {first_few(self.unpaired)}."] * bool(self.unpaired)
        return [" ".join([*notes, _SIGNED_RANKS.format(self.records["p_value"].count())])]

    def _average_notes(self) -> list[str]:
        if self._has_average and self.average == "rank":
            among = "at the same setting" if self.across_grid else "in this table"
            return [f"Mean rank: among the methods {among} with a score on every data set; 1 is the best."]
        return ["Mean: the geometric mean over the data sets."] * (
            self._has_average and self.metric.has_units
        )

    def _table(
        self, corner: str, place: Callable[[Any], Place], names: Names, order: Iterable[str] = ()
    ) -> Table:
        """The table that has each cell at its place: a block, a row and a column."""
        cells = list(self.frame.itertuples())
        columns = dict.fromkeys(order)
        nested: dict[tuple[str, bool], dict[str, dict[str, Entry]]] = {}
        for number, (cell, entry) in enumerate([*((c, self._entry(c)) for c in cells), *self._summaries()]):
            block, row, column = place(self._placed(cell))
            columns.setdefault(column)
            is_footer = number >= len(cells) and not block
            nested.setdefault((block, is_footer), {}).setdefault(row, {})[column] = entry
        blocks = [
            Block(
                block, [[Entry(row), *(own.get(c, Entry("")) for c in columns)] for row, own in rows.items()]
            )
            for (block, _), rows in nested.items()
        ]
        spread = " ± standard deviation" * bool(self.spread and self.frame["spread"].notna().any())
        caption = f"{self.metric.title}: mean{spread} over {self.settings['splits']}."
        notes = [*self._marks(names), *[CAPPED_NOTE] * bool(self.frame["is_capped"].any()), names.note]
        notes += [*self._average_notes(), *self._stacks(), *reason_notes(cells, names)]
        notes += [
            f"{fact.dataset}: {shortened(fact.notes, 600)}" for fact in self.facts.itertuples() if fact.notes
        ]
        notes += self._record_notes(names)
        software = ", ".join(f"{name} {version}" for name, version in self.settings["versions"].items())
        provenance = [*warning_notes(cells), f"Seed {self.settings['seed']}; {software}."]
        return Table(caption, [corner, *columns], blocks, [*filter(None, notes)], self._best(), provenance)

    def _stacks(self) -> list[str]:
        """A note on each classifier that is the default `KernelBayes`, which its name does not describe."""
        shown = set(self.frame["classifier"])
        return [
            f"{title(label)}: a stack of kernel and normal base learners, and not one kernel density rule."
            for label, code in self.settings.get("classifiers", {}).items()
            if label in shown and code.startswith("KernelBayes(") and "bandwidth=" not in code
        ]

    def _entry(self, cell: Any) -> Entry:
        if np.isnan(cell.score):
            return Entry(MISSING.get(cell.status, MISSING[NOT_APPLICABLE]))
        numbers = [cell.score, cell.spread] if self.spread and not np.isnan(cell.spread) else [cell.score]
        return Entry(
            " ± ".join(self.metric.text(each, self.digits, cell.score) for each in numbers),
            cell.best,
            CAPPED * cell.is_capped + cell.mark,
        )

    def _best(self) -> str:
        dimensions = self.frame["n_components"]
        if self.across_grid:
            return f"the best of its dimension and {ROLES[self.task]} on its data set"
        if self.within == "dataset" or dimensions.nunique(dropna=False) == 1:
            return "the best on its data set"
        unset = "; methods without a set dimension are compared with each other" * bool(dimensions.hasnans)
        return f"the best of its dimension on its data set{unset}"

    def _marks(self, names: Names) -> list[str]:
        test = _TEST.format(self.alpha)
        if not self.frame["mark"].any():
            return []
        if self.records is None:
            return [f"{TIED}: not significantly worse than that best ({test}, unadjusted)."]
        own = self._reference(names)
        return [f"{WORSE} and {BETTER}: significantly worse and better than {own} ({test}, Holm-adjusted)."]


def _mean_width(cell: Any) -> str:
    return f" (mean {cell.dimension:.1f})" if chose_dimension(cell) and cell.status == OK else ""


def _record(each: Any) -> str:
    return f"{each.wins}/{each.ties}/{each.losses}"


def _p_value(p: float) -> str:
    return "" if np.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def _reference_of(cell: Any) -> Any:
    return SimpleNamespace(
        **{name: getattr(cell, side) for name, side in zip(METHOD, REFERENCE, strict=True)}
    )


def without_empty_columns(table: Table) -> Table:
    """The columns in which something was measured or failed. The notes still say why the others are empty."""
    nothing = ("", MISSING[NOT_APPLICABLE], "0/0/0")
    rows = [row for block in table.blocks for row in block.rows]
    filled = [j for j in range(1, len(table.header)) if any(row[j].text not in nothing for row in rows)]
    return table.with_columns([0, *filled]) if filled else table


def data_table(facts: pd.DataFrame) -> Table:
    """Each data set's shape."""
    columns = ["K", "D", "PC", "N", "groups"]
    has_classes = not facts["K"].hasnans
    caption = f"The data sets: {'K classes, ' * has_classes}D features, PC components after PCA, and N rows."
    cap = ", but fewer than the smallest class has rows" * has_classes
    note = (
        f"PC: the fewest components that hold 99% of the variance{cap}; "
        "counted on the first split's training rows."
    )
    rows = facts[["dataset", *columns]].astype("string").fillna("").itertuples(index=False)
    return Table.plain(caption, ["Data set", *columns], rows, note)
