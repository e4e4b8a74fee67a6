"""What the tables and plots of a comparison call its methods."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from bayesreduce.benchmark.plan import OWN_CLASSIFIER
from bayesreduce.benchmark.summary import ROLES
from bayesreduce.methods import title

CAPPED = "‡"
CAPPED_NOTE = f"{CAPPED}: kept at min(d, K - 1) axes, on a data set of K classes."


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
                exceptions += f" {how}: {first_few(titles, len(titles))}." * bool(titles)
        note = f"Throughout: {', '.join(shared)}.{exceptions}" * bool(shared)
        return cls(dimension, classifier, pca, note, ROLES[task])

    def reducer(self, cell: Any) -> str:
        """A cell's reducer and dimension, as in ``LDA, d=2``."""
        if pd.isna(cell.n_components):
            return title(cell.reducer) + ", d chosen" * chose_dimension(cell)
        dimension = f", {'beside ' * getattr(cell, 'repeated', False)}d={cell.n_components}"
        return title(cell.reducer) + dimension * bool(cell.n_components != self.n_components)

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

    def setting(self, cell: Any) -> str:
        """A cell's classifier, PCA step and dimension, as in ``kernel, d=2``."""
        parts = [self.column(cell)] * bool(cell.classifier != self.classifier or cell.pca != self.pca)
        if pd.notna(cell.n_components) and cell.n_components != self.n_components:
            parts.append(f"d={cell.n_components}")
        return ", ".join(parts) or self.column(cell)


def _only(values: pd.Series) -> Any:
    return values.tolist()[0] if values.nunique() == 1 else None


def chose_dimension(cell: Any) -> bool:
    return cell.reducer == "bpf" and pd.isna(cell.n_components)


def first_few(names: list[str], most: int = 6) -> str:
    distinct = list(dict.fromkeys(names))
    return "; ".join(distinct[:most]) + (f" and {len(distinct) - most} more" if len(distinct) > most else "")
