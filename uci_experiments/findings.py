"""The BPF paper's stated findings, each as a margin in points of error that the tables decide."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesreduce.benchmark import Comparison, render
from bayesreduce.benchmark.render import Block, Entry, Table
from bayesreduce.methods import title
from bayesreduce.plots.style import BLUE, ORANGE, axes
from uci_experiments.lab import between_markers

REDUCERS = ["lda", "acc", "ida", "l2pdm"]
WIDE = "srbct"
PARZEN = "BPF (paper, Parzen)"
LEVEL = 1.0  # errors within this many points count as level
RULE = (
    "A finding holds in a case if its margin is above zero. It is borne out if it holds in at least two "
    "thirds of the cases, not borne out if in at most one third, and mixed otherwise. Margins are "
    "differences of mean test errors, in points; a small one can be sampling error. A case in which a "
    "method cannot run is not tested."
)
RIVALS = ["lda", "acc", "ida"]
HEADINGS = {
    "bpf_paper": "The paper's claims, with the paper's methods",
    PARZEN: "With Parzen windows in place of the series",
    "bpf": "This package's defaults",
}


@dataclass(frozen=True, eq=False)
class Finding:
    """A claim, how its margin is computed, and the margin in each case (NaN where it is not tested).

    ``system`` is the form of BPF to which the claim is applied.
    """

    number: str
    claim: str
    margin: str
    margins: pd.Series
    system: str = "bpf_paper"

    @property
    def n_held(self) -> int:
        return int((self.margins.round(9) > 0).sum())

    @property
    def verdict(self) -> str:
        n_cases = self.margins.count()
        if not n_cases:
            return "not tested"
        if 3 * self.n_held >= 2 * n_cases:
            return "borne out"
        return "not borne out" if 3 * self.n_held <= n_cases else "mixed"


def _points(result: Comparison) -> pd.DataFrame:
    """The cells that have an error, in points, with d = 0 where no dimension is set."""
    frame = result.frame.dropna(subset="error")
    return frame.assign(error=100 * frame["error"], d=frame["n_components"].fillna(0).astype(int))


def _grid(cells: pd.DataFrame, across: str, keys: list[str]) -> pd.DataFrame:
    """The four reducers' errors side by side by ``across``, where all of its values have one."""
    return cells[cells["reducer"].isin(REDUCERS)].pivot(index=keys, columns=across, values="error").dropna()


def linear_is_worst(cells: pd.DataFrame) -> float:
    means = _grid(cells[~cells["pca"]], "classifier", ["reducer", "d"]).mean()
    means = means.reindex(["linear", "quadratic", "kernel"])
    return means["linear"] - means.drop("linear").max(skipna=False)


def _pca_gains(cells: pd.DataFrame) -> pd.Series:
    errors = _grid(cells, "pca", ["reducer", "d", "classifier"]).reindex(columns=[False, True])
    return errors[False] - errors[True]


def pca_helps(cells: pd.DataFrame) -> float:
    return _pca_gains(cells).mean()


def pca_helps_most_at_one(cells: pd.DataFrame) -> float:
    gains = _pca_gains(cells).groupby("d").mean()
    return gains.get(1, np.nan) - np.fmax(gains[gains.index != 1].max(), 0)


def lead(system: str, rival: str) -> Callable[[pd.DataFrame], float]:
    """The rival's error less the system's, at the same d and PCA step and under the system's classifier."""

    def margin(cells: pd.DataFrame) -> float:
        own = cells[cells["reducer"] == system].set_index(["d", "pca"])["error"]
        other = cells[(cells["reducer"] == rival) & (cells["classifier"] == "kernel")]
        return (other.set_index(["d", "pca"])["error"] - own).mean()

    return margin


def is_level(system: str) -> Callable[[pd.DataFrame], float]:
    def margin(cells: pd.DataFrame) -> float:
        unreduced = cells.query("reducer == 'none' and classifier == 'kernel' and not pca")["error"].mean()
        own = cells[(cells["reducer"] == system) & ~cells["pca"]]
        chosen = own[own["d"] == (0 if (own["d"] == 0).any() else own["d"].max())]
        return unreduced + LEVEL - chosen["error"].mean()

    return margin


def every_reducer_improves(cells: pd.DataFrame) -> float:
    unreduced = cells.query("reducer == 'none' and not pca")
    alike = cells[~cells["pca"] & cells["classifier"].isin(unreduced["classifier"])]
    means = _grid(alike, "classifier", ["reducer", "d"]).mean(axis=1)
    return unreduced["error"].mean() - means.groupby("reducer").min().reindex(REDUCERS).max(skipna=False)


def needs_no_pca(wide: Comparison) -> pd.Series:
    """For each reducer. One that cannot run without PCA is not tested."""
    errors = 100 * wide.frame.pivot(index=["reducer", "n_components"], columns="pca", values="error")
    return (errors[True] + LEVEL - errors[False]).groupby("reducer").mean().rename(title)


def assess(paper: Comparison, defaults: Comparison, after_pca: Comparison | None = None) -> list[Finding]:
    """Every finding, from the table of the paper's methods, or else from that of this package's defaults.

    ``after_pca`` adds the cells of whole models after PCA to the paper's table, which has them only without.
    """

    def each(margin: Callable[[pd.DataFrame], float], result: Comparison = paper) -> pd.Series:
        cells = _points(result)
        if result is paper and after_pca is not None:
            cells = pd.concat([cells, _points(after_pca).assign(pca=True)])
        by_dataset = cells.groupby("dataset", sort=False)
        return pd.Series({name: margin(own) for name, own in by_dataset}).reindex(result.datasets["dataset"])

    def against_rivals(system: str, result: Comparison, numbers: tuple[str, str]) -> list[Finding]:
        name, leads = title(system), {title(rival): each(lead(system, rival), result) for rival in RIVALS}
        paired = (
            "The rival's error less BPF's, both under the same kernel classifier, averaged over the "
            "dimensions and PCA steps at which both run."
        )
        found = [
            Finding(f"{numbers[0]}{letter}", f"{name} beats {rival}", paired, margins, system)
            for letter, (rival, margins) in zip("abc", leads.items(), strict=True)
        ]
        on_wide = pd.Series({rival: margins[WIDE] for rival, margins in leads.items()})
        claim = f"With N < D, {name} beats each of them"
        return [*found, Finding(numbers[1], claim, f"The same, on {WIDE}.", on_wide, system)]

    level = f"The unreduced kernel classifier's error plus {LEVEL:g} point, less its error"
    found = [
        Finding(
            "1",
            "The linear classifier is the worst",
            "Its mean error over the four reducers and the dimensions, less the next worst classifier's.",
            each(linear_is_worst),
        ),
        Finding(
            "2", "PCA first helps", "The mean fall in error over the four reducers' cells.", each(pca_helps)
        ),
        Finding(
            "3",
            "PCA helps most at d=1",
            "That fall at d=1, less the largest at another dimension if that is positive.",
            each(pca_helps_most_at_one),
        ),
        Finding(
            "6",
            "BPF (paper) is level with no reduction",
            f"{level} at the largest d.",
            each(is_level("bpf_paper")),
        ),
        Finding(
            "7",
            "BPF is level with no reduction",
            f"{level} at the d that it chose.",
            each(is_level("bpf"), defaults),
            "bpf",
        ),
        Finding(
            "8",
            "Every reducer improves on no reduction",
            "The unreduced error less the worst reducer's, both averaged over the classifiers that run "
            "unreduced. Each reducer has its best dimension, which favours the claim.",
            each(every_reducer_improves),
        ),
        Finding(
            "11",
            "With N < D, IDA and the L2-PDM need no PCA",
            f"The kernel classifier's mean error with PCA plus {LEVEL:g} point, less that without.",
            needs_no_pca(paper.select(dataset=WIDE, reducer=["ida", "l2pdm"], classifier="kernel")),
        ),
        *against_rivals("bpf_paper", paper, ("4", "9")),
        *against_rivals("bpf", defaults, ("5", "10")),
        *against_rivals(PARZEN, paper, ("12", "13")),
    ]
    return sorted(found, key=lambda one: (list(HEADINGS).index(one.system), int(one.number.rstrip("abc"))))


def _signed(margin: float) -> str:
    return "not tested" if np.isnan(margin) else f"{margin:+.1f}"


def verdicts(found: list[Finding]) -> str:
    """A Markdown table with a verdict for each finding."""
    blocks: dict[str, list[list[Entry]]] = {heading: [] for heading in HEADINGS.values()}
    for each in found:
        tested, untested = each.margins.dropna(), each.margins.index[each.margins.isna()]
        row = [
            f"{each.number}. {each.claim}",
            f"{each.n_held} of {len(tested)}",
            str((tested.round(9) < 0).sum()),
        ]
        row += [_signed(tested.median()), each.verdict, ", ".join(map(str, untested))]
        blocks[HEADINGS[each.system]].append(list(map(Entry, row)))
    header = ["Finding", "Holds in", "Reversed in", "Median margin", "Verdict", "Not tested"]
    return render.to_markdown(Table(RULE, header, [Block(*block) for block in blocks.items() if block[1]]))


def evidence(found: list[Finding]) -> str:
    """A Markdown table of every margin, with its definition."""
    margins = pd.concat([each.margins.map(_signed) for each in found], axis=1).fillna("")
    numbers = [each.number for each in found]
    sharing = {one.margin: [each.number for each in found if each.margin == one.margin] for one in found}
    notes = [f"{', '.join(own)}: {margin}" for margin, own in sharing.items()]
    return render.to_markdown(Table.plain("The margins.", ["Case", *numbers], margins.itertuples(), *notes))


def plot(found: list[Finding]) -> Axes:
    """A panel for each finding, with a bar for each case."""
    figure = Figure((16, 14), layout="constrained")
    for number, each in enumerate(found, 1):
        ax, margins = axes(figure.add_subplot(5, 4, number)), each.margins.dropna()
        ax.barh(margins.index, margins, color=np.where(margins.round(9) > 0, BLUE, ORANGE))
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set(xlabel="Margin (points)", ylim=(max(len(margins), 5) - 0.5, -0.5))
        ax.set_title(f"{each.number}. {each.claim}:\n{each.verdict}", size=10)
        ax.tick_params(labelsize=8)
    return ax


def publish(found: list[Finding], page: Path) -> None:
    """Put the verdicts between the page's two markers."""
    between_markers(page, "verdicts", verdicts(found))
