"""The result of a comparison, and its tables."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesreduce.benchmark import latex, render, storage, summary, tables
from bayesreduce.benchmark.summary import ALPHA, CELL, FAMILIES, METHOD, METRICS_OF, ROLES, Ranking
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_choice
from bayesreduce.io.export import replacing, text_cells

File = str | os.PathLike[str] | None
# Each table, and what its columns are.
TABLES = {"grid": "Classifier", "overview": "Method", "stacked": "Reducer"}
TABLES |= dict.fromkeys(["against", "datasets", "ranks"], "")


class Comparison:
    """What `compare` measured. ``print`` shows its main table.

    The ``to_`` methods return text, and also write it if given a path. They take the options of `table`.

    Parameters
    ----------
    folds : DataFrame
        A row for each cell and split.
    datasets : DataFrame
        K, D, PC and N for each data set.
    settings : dict
        The splits, the seed, the methods' parameters and the software's versions.
    n_reused : int
        How many fits came from the cache.
    stand_ins : DataFrame
        As ``folds``: scores at K - 1 axes, which stand in the ranks for LDA at more axes than it can have.

    Attributes
    ----------
    metrics : list of str
        The built-in metrics and the scorers. Each parameter is an attribute too.
    task : "class" or "number"
        For a number, the metric ``"error"`` stands for ``"rmse"``, and ``classifier`` names the regressor.

    Examples
    --------
    >>> from bayesreduce.benchmark import compare
    >>> result = compare(["iris", "wine"], ["lda", "pca"], ["linear"], 1)
    >>> result.ranks().frame["reducer"].tolist()
    ['lda', 'pca']
    >>> result.against(reducer="lda")[["reducer", "wins", "ties", "losses"]].to_numpy().tolist()
    [['pca', 2, 0, 0]]
    """

    def __init__(
        self,
        folds: pd.DataFrame,
        datasets: pd.DataFrame,
        settings: dict[str, Any],
        n_reused: int = 0,
        stand_ins: pd.DataFrame | None = None,
    ):
        self.task = settings.get("task", "class")
        self.metrics = [*METRICS_OF[self.task], *settings.get("scorers", [])]
        self.folds = summary.typed(folds, self.metrics)
        self.stand_ins = self.folds[:0] if stand_ins is None else summary.typed(stand_ins, self.metrics)
        self.datasets = datasets.astype({"PC": "Int64", "groups": "Int64"}).reset_index(drop=True)
        self.settings = settings
        self.n_reused = n_reused

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each cell: each metric's mean and standard deviation, and the marks for the error.

        Errors are fractions. ``status`` is ``"ok"``, ``"not applicable"`` or ``"failed"``; see ``reason``.
        """
        return self.summary()

    @cached_property
    def _means(self) -> pd.DataFrame:
        return summary.summarise(self.folds, self.metrics)

    @cached_property
    def _at_most_axes(self) -> pd.DataFrame:
        """The scores on each split at K - 1 axes."""
        every = pd.concat([self.folds, self.stand_ins]).drop_duplicates([*CELL, "split"], ignore_index=True)
        return every[every["n_components"].fillna(0) == summary.most_axes(every, self.datasets)]

    def summary(self, metric: str = "error", alpha: float = ALPHA, within: str = "dimension") -> pd.DataFrame:
        """`frame`, with ``best``, ``p_value`` (adjusted, against the best) and ``tied`` for this metric.

        ``tied`` rests on the test before adjustment, or nearly every cell of a large table would be tied.

        Parameters
        ----------
        metric : str, default="error"
            One of `metrics`.
        alpha : float, default=0.05
            The level of the tests.
        within : "dimension" or "dataset", default="dimension"
            Compare a cell with those of its data set and dimension, or with all of its data set.

        Returns
        -------
        DataFrame
            A row for each cell.
        """
        metric = self._checked(metric, alpha)
        check_choice(within, "within", FAMILIES)
        tests = summary.tests_within(self.folds, self._means, metric, self.task, FAMILIES[within])
        marks = tests[["best", "p_value"]].assign(tied=~tests["best"] & (tests["unadjusted"] >= alpha))
        return pd.concat([self._means.loc[:, :"dimension"], marks, self._means.loc[:, "status":]], axis=1)

    def against(self, *, metric: str = "error", **wanted: Any) -> pd.DataFrame:
        """The record of one method, the reference, which the keywords of `select` pick.

        A row for each other method has the reference's ``wins``, ``ties`` and ``losses`` over the data sets
        on which both have a score, and ``p_value``: Wilcoxon's two-sided test, with Holm's adjustment.

        Parameters
        ----------
        metric : str, default="error"
            One of `metrics`.
        **wanted
            The keywords of `select` that pick the reference.

        Returns
        -------
        DataFrame
            A row for each other method.
        """
        metric = self._checked(metric)
        return summary.records(self._means, metric, self.task, self._reference(wanted))

    def ranks(self, metric: str = "error", alpha: float = ALPHA, n_components: Any = None) -> Ranking:
        """The methods' mean ranks over the data sets, with Friedman's test.

        Parameters
        ----------
        metric : str, default="error"
            One of `metrics`.
        alpha : float, default=0.05
            The level of the test.
        n_components : int or "auto", optional
            Rank one dimension d, beside the methods that have none set. LDA is then kept at min(d, K - 1).
            ``"auto"`` is the largest of the dimensions that rank the most methods.

        Returns
        -------
        Ranking
            The mean ranks, the test's result and the critical difference.
        """
        metric = self._checked(metric, alpha)
        dimensions = sorted(set(self._means["n_components"].dropna().tolist()), reverse=True)
        if n_components == "auto":
            rankings = (self.ranks(metric, alpha, dimension) for dimension in dimensions or [None])
            return max(rankings, key=lambda ranking: len(ranking.frame))
        if n_components is None and len(dimensions) == 1:
            n_components = dimensions[0]
        cells = self._means.assign(capped=False)
        if n_components is not None:
            if n_components not in dimensions:
                raise ValueError(
                    f"No cell has n_components={n_components!r}. The dimensions are {dimensions}."
                )
            cells["capped"] = capped = summary.is_capped(cells, self.datasets)
            keys = [name for name in CELL if name != "n_components"]
            spare = summary.summarise(self._at_most_axes, self.metrics)
            cells.loc[capped, metric] = cells.loc[capped, keys].merge(spare, "left", keys)[metric].to_numpy()
        return summary.rank_methods(cells, metric, self.task, alpha, n_components)

    def select(self, **wanted: Any) -> "Comparison":
        """The cells with the given ``dataset``, ``reducer``, ``n_components``, ``pca`` or ``classifier``.

        Each takes a value or a list; None in ``n_components`` means the rows without a fixed dimension. Marks
        and ranks are then worked out among these cells alone.

        Parameters
        ----------
        **wanted
            The values to keep, by the name of their column.

        Returns
        -------
        Comparison
            The selected cells.
        """
        folds = self.folds[_matches(self.folds, wanted)]
        datasets, spare = (
            table[table["dataset"].isin(folds["dataset"])] for table in (self.datasets, self._at_most_axes)
        )
        return Comparison(
            folds, datasets, self.settings, stand_ins=spare[spare["reducer"].isin(folds["reducer"])]
        )

    def _checked(self, metric: str, alpha: float = ALPHA) -> str:
        metric = self.metrics[0] if metric == "error" else metric
        check_choice(metric, "metric", self.metrics)
        if not 0 < alpha < 1:
            raise ValueError(f"alpha must lie between 0 and 1; got {alpha!r}.")
        return metric

    def _reference(self, wanted: Mapping[str, Any]) -> Array:
        """Which cells are those of the one method that is wanted."""
        chosen = _matches(self._means, wanted)
        if len(methods := self._means.loc[chosen, METHOD].drop_duplicates()) > 1:
            unsettled = ", ".join(f"{name}=" for name in METHOD if methods[name].nunique(dropna=False) > 1)
            raise ValueError(
                f"The reference is one method, but {len(methods)} match {wanted}. Add {unsettled}."
            )
        return chosen

    def table(
        self,
        table: str | None = None,
        metric: str = "error",
        alpha: float = ALPHA,
        *,
        reference: str | Mapping[str, Any] | None = None,
        within: str = "dimension",
        digits: int | None = None,
        spread: bool = True,
        transpose: bool = False,
    ) -> render.Table:
        """A table's content, before it takes a format.

        Parameters
        ----------
        table : str, optional
            ``"grid"`` (reducers by classifiers for each data set), ``"overview"`` (data sets by methods),
            ``"stacked"`` (data sets and classifiers by reducers), ``"against"`` (the reference's record),
            ``"datasets"`` or ``"ranks"``. The default is the grid, or with a reference the overview.
        metric : str, default="error"
            One of `metrics`.
        alpha : float, default=0.05
            The level of the tests.
        reference : str or mapping, optional
            A reducer's label, or the keywords of `select` for one method. The marks then compare with it.
        within : "dimension" or "dataset", default="dimension"
            Among which cells the best is marked.
        digits : int, optional
            After the point. The default is 1 for percentages and otherwise 3.
        spread : bool, default=True
            Show the standard deviations.
        transpose : bool, default=False
            Swap rows and columns.

        Returns
        -------
        Table
            The caption, header, entries and notes, as plain text.
        """
        table = table or ("grid" if reference is None else "overview")
        check_choice(table, "table", TABLES)
        if digits is not None and digits not in range(16):
            raise ValueError(f"digits is a whole number from 0 to 15; got {digits!r}.")
        if table == "datasets":
            built = tables.data_table(self.datasets)
        elif table == "ranks":
            built = tables.rank_table(self.ranks(metric, alpha), digits)
        else:
            built = getattr(self._scores(metric, alpha, reference, within, digits, spread), table)()
        built = tables.without_empty_columns(built)
        corner = ROLES[self.task].capitalize() if table == "grid" else TABLES[table]
        return tables.without_empty_columns(built.transposed(corner)) if transpose else built

    def _scores(
        self, metric: str, alpha: float, reference: Any, within: str, digits: int | None, spread: bool
    ) -> tables.Scores:
        metric, frame = self._checked(metric), self.summary(metric, alpha, within)
        family = summary.numbered(frame, FAMILIES[within])
        has_rival = np.bincount(family, frame[metric].notna())[family] > 1
        marks, own, records = np.where(frame["tied"], tables.TIED, ""), None, None
        if reference is not None:
            chosen = self._reference({"reducer": reference} if isinstance(reference, str) else reference)
            tests = summary.tests_within(self.folds, frame, metric, self.task, ["dataset"], chosen)
            signs = np.where(tests["lead"] > 0, tables.WORSE, tables.BETTER)
            marks = np.where(tests["p_value"] < alpha, signs, "")
            own, records = next(frame[chosen].itertuples()), summary.records(frame, metric, self.task, chosen)
        cells = frame[[*CELL, "dimension", "status", "reason", "warning"]].assign(
            score=frame[metric], spread=frame[f"{metric}_std"], best=frame["best"] & has_rival, mark=marks
        )
        described = summary.describe(metric, self.task)
        return tables.Scores(
            cells,
            self.datasets,
            self.settings,
            self.task,
            described,
            alpha,
            within,
            digits,
            spread,
            own,
            records,
        )

    def to_text(self, path: File = None, *, width: int = 110, **options: Any) -> str:
        """Format a `table` for the terminal.

        Parameters
        ----------
        path : str or path, optional
            A file to write the text to.
        width : int, default=110
            The longest line, in characters. A wider table is cut between columns.
        **options
            The arguments of `table`.

        Returns
        -------
        str
            The table as aligned text.
        """
        return _written(render.to_text(self.table(**options), width), path)

    def to_markdown(self, path: File = None, **options: Any) -> str:
        """Format a `table` in Markdown.

        Parameters
        ----------
        path : str or path, optional
            A file to write the text to.
        **options
            The arguments of `table`.

        Returns
        -------
        str
            A pipe table, with its caption and notes.
        """
        return _written(render.to_markdown(self.table(**options)), path)

    def to_latex(
        self,
        path: File = None,
        *,
        caption: str | None = None,
        label: str | None = None,
        escape_caption: bool = True,
        **options: Any,
    ) -> str:
        r"""Format a `table` in LaTeX for booktabs. By default, the layout is one that fits a page.

        Parameters
        ----------
        path : str or path, optional
            A file to write the text to.
        caption : str, optional
            Replaces the table's own caption.
        label : str, optional
            The label for ``\ref``.
        escape_caption : bool, default=True
            Whether ``caption`` is plain text. Pass False if it is your own LaTeX.
        **options
            The arguments of `table`.

        Returns
        -------
        str
            One ``table`` float, or several if the table does not fit a page.
        """
        if caption and escape_caption:
            caption = latex.escape(caption)
        return _written(latex.to_latex(self._for_a_page(options), caption, label), path)

    def _for_a_page(self, options: dict[str, Any]) -> render.Table:
        if options.get("table") or options.get("reference") or len(self.datasets) == 1:
            return self.table(**options)
        layouts: list[Any] = [options | {"table": name} for name in ("overview", "grid", "stacked")]
        layouts.append({"spread": False} | layouts[-1])
        extents = [latex.extent(self.table(**layout | {"transpose": False})) for layout in layouts]
        return self.table(**layouts[extents.index(min(extents)) if min(extents)[0] == 1 else 1])

    def to_csv(self, path: File = None) -> str:
        """Format `frame` as CSV.

        Parameters
        ----------
        path : str or path, optional
            A file to write the text to.

        Returns
        -------
        str
            The CSV text.
        """
        return _written(_csv(self.frame), path)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the results, and every table in every format, into a folder. `load` reads them back.

        Parameters
        ----------
        folder : str or path
            It is created if necessary. Only the files of an earlier comparison are ever replaced.
        """
        folder = Path(folder)
        storage.check_folder(folder)
        folder.mkdir(parents=True, exist_ok=True)
        stored = storage.encode(
            self.settings, datasets=self.datasets, folds=self.folds, stand_ins=self.stand_ins
        )
        _written(stored, folder / storage.RESULTS)
        ranking = self.ranks(n_components="auto")
        first = [self.table("datasets"), tables.rank_table(ranking)]
        others = [self.table("grid", name) for name in self.metrics[1:] if self.frame[name].notna().any()]
        every, printed = [self.table(), *first, *others], [self._for_a_page({}), *first]
        texts = {
            "results.csv": self.to_csv(),
            "folds.csv": _csv(self.folds),
            "datasets.csv": _csv(self.datasets),
            "ranks.csv": _csv(ranking.frame),
            "tables.txt": "\n".join(map(render.to_text, every)),
            "tables.md": "\n".join(map(render.to_markdown, every)),
            "tables.tex": "\n".join(map(latex.to_latex, printed)),
            "document.tex": latex.document([*printed, *others]),
        }
        for name, text in texts.items():
            _written(text, folder / name)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Comparison":
        """Read a comparison that `save` wrote.

        Parameters
        ----------
        path : str or path
            Its folder, or the ``results.json`` in it.

        Returns
        -------
        Comparison
            The saved comparison.
        """
        file = Path(path)
        return cls(**storage.decode(file / storage.RESULTS if file.is_dir() else file))

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


def _matches(cells: pd.DataFrame, wanted: Mapping[str, Any]) -> Array:
    chosen = np.ones(len(cells), bool)
    for column, values in wanted.items():
        check_choice(column, "A selection", CELL)
        listed = list(values) if isinstance(values, list | tuple | set | range) else [values]
        chosen &= (cells[column].isin(listed) | (cells[column].isna() & (None in listed))).to_numpy(bool)
    if not chosen.any():
        raise ValueError(f"No cell matches {wanted}.")
    return chosen


def _csv(frame: pd.DataFrame) -> str:
    return text_cells(frame).to_csv(index=False, lineterminator="\n")


def _written(text: str, path: File) -> str:
    if path is not None:
        with replacing(path) as file:
            file.write(text.encode())
    return text
