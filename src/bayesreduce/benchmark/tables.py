"""What goes into each table of a comparison."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesreduce.benchmark.cells import FAILED, NOT_APPLICABLE, OK
from bayesreduce.benchmark.plan import OWN_CLASSIFIER
from bayesreduce.benchmark.render import Block, Entry, Table
from bayesreduce.benchmark.summary import ROLES, Metric, Ranking, describe
from bayesreduce.methods import title

MISSING = {NOT_APPLICABLE: "n/a", FAILED: "failed"}
TIED, WORSE, BETTER, CAPPED = "†", "•", "◦", "‡"
CAPPED_NOTE = f"{CAPPED}: kept at min(d, K - 1) axes, on a data set of K classes."
MOST_REASONS = 12  # under a table; the frame and the CSV files hold them all
_TEST = "Nadeau and Bengio's corrected t test at {:g}"
_UNMEASURED = {
    "classifier": "It gives no probabilities, or this metric was not measured.",
    "regressor": "It is not defined on some split, such as one whose test rows all have the same value.",
}
_SIGNED_RANKS = "Wilcoxon's signed ranks over the data sets, two-sided, with Holm's adjustment"


@dataclass(frozen=True)
class Names:
    """Methods' titles, without the parts that all of them share. The default leaves nothing out."""

    n_components: int | None = None
    classifier: str | None = None
    pca: bool = False
    note: str = ""
    role: str = "classifier"

    @classmethod
    def of(cls, methods: pd.DataFrame, task: str, classifiers: bool = True) -> "Names":
        """What the methods share. ``note`` says it, and names those to which it does not apply."""
        own, unset = methods["classifier"] == OWN_CLASSIFIER, methods["n_components"].isna()
        dimension = _only(methods["n_components"][~unset])
        classifier = _only(methods["classifier"][~own]) if classifiers else None
        pca = bool(len(methods) > 1 and methods["pca"].all())

        shared, exceptions = ["PCA first"] * pca, ""
        for value, words, exempt, how in (
            (dimension, f"d={dimension}", unset, "No set d"),
            (classifier, f"the {title(classifier or '')} {ROLES[task]}", own, f"Own {ROLES[task]}"),
        ):
            if value is not None:
                shared.append(words)
                titles = [cls(dimension).reducer(method) for method in methods[exempt].itertuples()]
                exceptions += f" {how}: {_listed(titles, len(titles))}." * bool(titles)
        note = f"Throughout: {', '.join(shared)}.{exceptions}" * bool(shared)
        return cls(dimension, classifier, pca, note, ROLES[task])

    def reducer(self, cell: Any) -> str:
        """A cell's reducer and dimension, as in ``LDA, d=2``."""
        if pd.isna(cell.n_components):
            return title(cell.reducer) + ", d chosen" * chose_dimension(cell)
        return title(cell.reducer) + f", d={cell.n_components}" * bool(cell.n_components != self.n_components)

    def column(self, cell: Any) -> str:
        """A cell's classifier and PCA step, as in ``kernel, PCA``."""
        name = f"own {self.role}" if cell.classifier == OWN_CLASSIFIER else title(cell.classifier)
        return name + ", PCA" * bool(cell.pca and not self.pca)

    def method(self, cell: Any) -> str:
        """A cell's whole method, as in ``PCA > LDA, d=2, kernel``."""
        classifier = f", {title(cell.classifier)}" * (
            cell.classifier not in (OWN_CLASSIFIER, self.classifier)
        )
        capped = CAPPED * bool(getattr(cell, "capped", False))
        return "PCA > " * bool(cell.pca and not self.pca) + self.reducer(cell) + classifier + capped


def _only(values: pd.Series) -> Any:
    return values.tolist()[0] if values.nunique() == 1 else None


def chose_dimension(cell: Any) -> bool:
    return cell.reducer == "bpf" and pd.isna(cell.n_components)


@dataclass(frozen=True, eq=False)
class Scores:
    """One metric's cells, with ``score``, ``spread``, ``best`` and ``mark``, and what goes with them.

    With a ``reference``, which is one method's row, ``records`` holds its record against the others.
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
    reference: Any = None
    records: pd.DataFrame | None = None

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
        places = [
            (headings[cell.dataset], names.reducer(cell) + _mean_width(cell), names.column(cell))
            for cell in frame.itertuples()
        ]
        order = np.lexsort((frame["pca"], frame["classifier"] == OWN_CLASSIFIER))
        return self._table("Reducer", places, names, [places[index][2] for index in order])

    def overview(self) -> Table:
        """Data sets down and methods across, above the reference's record."""
        names = Names.of(self.frame, self.task)
        places = [("", cell.dataset, names.method(cell)) for cell in self.frame.itertuples()]
        table = self._table("Data set", places, names)
        if self.records is None:
            return table
        found = {names.method(each): each for each in self.records.itertuples()}
        rows = [
            [
                Entry(name),
                *(Entry(text(found[column]) if column in found else "") for column in table.header[1:]),
            ]
            for name, text in (("Wins/ties/losses", _record), ("Wilcoxon's p", _p_value))
        ]
        note = f"Wins, ties and losses are those of {names.method(self.reference)}. p: {_SIGNED_RANKS}."
        return replace(table, blocks=[*table.blocks, Block("", rows)], notes=[*table.notes, note])

    def stacked(self) -> Table:
        """Each data set's classifiers down, and reducers across."""
        names = Names.of(self.frame, self.task, classifiers=False)
        cells = self.frame.itertuples()
        places = [("", f"{cell.dataset}, {names.column(cell)}", names.reducer(cell)) for cell in cells]
        return self._table(f"Data set, {names.role}", places, names)

    def against(self) -> Table:
        """The reference's record against each other method."""
        if self.records is None:
            raise ValueError('The table "against" needs a reference= method.')
        names = Names.of(self.frame, self.task)
        rows = [
            (names.method(each), each.wins, each.ties, each.losses, _p_value(each))
            for each in self.records.itertuples()
        ]
        own = names.method(self.reference)
        caption = f"{self.metric.title}: the data sets on which {own} wins, ties and loses."
        header = ["Against", "Wins", "Ties", "Losses", "p"]
        return Table.plain(caption, header, rows, *filter(None, [names.note, f"p: {_SIGNED_RANKS}."]))

    def _table(
        self, corner: str, places: list[tuple[str, str, str]], names: Names, order: Iterable[str] = ()
    ) -> Table:
        """The table that has each cell at its place: a block, a row and a column."""
        cells = list(self.frame.itertuples())
        columns = list(dict.fromkeys([*order, *(column for _, _, column in places)]))
        nested: dict[str, dict[str, dict[str, Entry]]] = {}
        for (block, row, column), cell in zip(places, cells, strict=True):
            nested.setdefault(block, {}).setdefault(row, {})[column] = self._entry(cell)
        blocks = [
            Block(
                block, [[Entry(row), *(own.get(c, Entry("")) for c in columns)] for row, own in rows.items()]
            )
            for block, rows in nested.items()
        ]
        spread = " ± standard deviation" * bool(self.spread and self.frame["spread"].notna().any())
        caption = f"{self.metric.title}: mean{spread} over {self.settings['splits']}."
        notes = [*self._marks(names), names.note, *self._stacks(), *_reasons(cells, names)]
        notes += [
            f"{fact.dataset}: {_short(fact.notes, 600)}" for fact in self.facts.itertuples() if fact.notes
        ]
        software = ", ".join(f"{name} {version}" for name, version in self.settings["versions"].items())
        provenance = [*_warnings(cells), f"Seed {self.settings['seed']}; {software}."]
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
            cell.mark,
        )

    def _best(self) -> str:
        dimensions = self.frame["n_components"]
        if self.within == "dataset" or dimensions.nunique(dropna=False) == 1:
            return "the best on its data set"
        unset = "; methods without a set dimension are compared with each other" * bool(dimensions.hasnans)
        return f"the best of its dimension on its data set{unset}"

    def _marks(self, names: Names) -> list[str]:
        test = _TEST.format(self.alpha)
        if not self.frame["mark"].any():
            return []
        if self.reference is None:
            return [f"{TIED}: not significantly worse than that best ({test}, unadjusted)."]
        own = names.method(self.reference)
        return [f"{WORSE} and {BETTER}: significantly worse and better than {own} ({test}, Holm-adjusted)."]


def _mean_width(cell: Any) -> str:
    return f" (mean {cell.dimension:.1f})" if chose_dimension(cell) and cell.status == OK else ""


def _record(each: Any) -> str:
    return f"{each.wins}/{each.ties}/{each.losses}"


def _p_value(each: Any) -> str:
    return "" if np.isnan(each.p_value) else "<0.001" if each.p_value < 0.001 else f"{each.p_value:.3f}"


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


def rank_notes(ranking: Ranking, names: Names, most: int | None = None) -> list[str]:
    """What the ranked methods share, which are capped, and the name of each that is not shown."""
    unshown = {"Ranked lower": ranking.frame[most:] if most else ranking.frame[:0]}
    unshown["Left out, for lack of a score on every data set"] = ranking.left_out
    notes = [names.note] * bool(names.note) + [CAPPED_NOTE] * bool(ranking.frame["capped"].any())
    for why, methods in unshown.items():
        if len(methods):
            notes.append(f"{why}: {'; '.join(map(names.method, methods.itertuples()))}.")
    return notes


def rank_table(ranking: Ranking, digits: int | None = None) -> Table:
    """The methods by mean rank."""
    frame, metric = ranking.frame, ranking.metric
    names, described = Names.of(frame, ranking.task), describe(metric, ranking.task)
    rows = [
        (names.method(each), f"{each.mean_rank:.2f}", described.text(score, digits))
        for each, score in zip(frame.itertuples(), frame[metric], strict=True)
    ]
    notes = rank_notes(ranking, names)
    notes += [f"{described.title}: the geometric mean over the data sets."] * described.has_units
    if not np.isnan(ranking.p_value):
        notes.append(
            f"Friedman's test: chi-square {ranking.statistic:.2f} on {len(frame) - 1} degrees of freedom, "
            f"p = {ranking.p_value:.2g}. Nemenyi's critical difference at {ranking.alpha:g}: "
            f"{ranking.critical_difference:.2f}."
        )
    caption = f"The methods by mean rank over the data sets ({ranking.n_datasets}); rank 1 is the best."
    return Table.plain(caption, ["Method", "Mean rank", described.title], rows, *notes)


def _reasons(cells: list[Any], names: Names) -> list[str]:
    """Each distinct reason for a missing score, failures first, with the cells that it concerns."""
    concerned: dict[tuple[str, str], list[Any]] = {}
    for cell in sorted(cells, key=lambda cell: cell.status != FAILED):
        if np.isnan(cell.score):
            reason = cell.reason or cell.warning or _UNMEASURED[names.role]
            concerned.setdefault((MISSING.get(cell.status, MISSING[NOT_APPLICABLE]), reason), []).append(cell)
    lines = []
    for (mark, reason), own in list(concerned.items())[:MOST_REASONS]:
        methods = [
            names.reducer(cell) if cell.status == NOT_APPLICABLE else names.method(cell) for cell in own
        ]
        where = f"{_listed(methods)} on {_listed([cell.dataset for cell in own])}"
        lines.append(f"{mark} ({where}): {_short(reason, 240)}")
    if len(concerned) > MOST_REASONS:
        lines.append(f"Further reasons ({len(concerned) - MOST_REASONS}) are in the CSV form of this table.")
    return lines


def _warnings(cells: list[Any]) -> list[str]:
    warned = [cell for cell in cells if cell.warning]
    return [
        f"Cells that drew a warning: {len(warned)}. The first is {Names().method(cell)} on {cell.dataset}: "
        + _short(cell.warning, 240)
        for cell in warned[:1]
    ]


def _listed(names: list[str], most: int = 6) -> str:
    distinct = list(dict.fromkeys(names))
    return "; ".join(distinct[:most]) + (f" and {len(distinct) - most} more" if len(distinct) > most else "")


def _short(text: str, width: int) -> str:
    return textwrap.shorten(text, width, placeholder=" ...")
