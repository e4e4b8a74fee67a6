"""The result of a comparison, and its tables."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesreduce.benchmark import latex, marks, render, storage, summary, tables
from bayesreduce.benchmark.page import for_a_page
from bayesreduce.benchmark.ranks import rank_table
from bayesreduce.benchmark.reference import paired, records
from bayesreduce.benchmark.saving import File, csv_text, write_folder, written
from bayesreduce.benchmark.summary import ALPHA, CELL, FAMILIES, METRICS_OF, ROLES, Ranking
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_choice

# Each table, and what its columns are.
TABLES = {"grid": "Classifier", "overview": "Method", "stacked": "Reducer", "dimensions": "Setting"}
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

    @cached_property
    def _as_shown(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The scores on each split and their means, with a method such as LDA kept at min(d, K - 1) axes."""
        keys = [name for name in (*CELL, "split") if name != "n_components"]
        refused = self.folds.loc[summary.is_capped(self.folds, self.datasets), [*CELL, "split"]]
        spare = refused.reset_index().merge(self._at_most_axes.drop(columns="n_components"), on=keys)
        spare = spare.set_index("index")[self.folds.columns]
        folds = pd.concat([self.folds.drop(spare.index), spare]).sort_index()
        cells = summary.summarise(folds, self.metrics)
        capped = np.isin(cells.index, summary.numbered(folds, CELL)[spare.index])
        return folds, cells.assign(is_capped=capped)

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
        marked = tests[["best", "p_value"]].assign(tied=marks.is_tied(tests, alpha))
        return pd.concat([self._means.loc[:, :"dimension"], marked, self._means.loc[:, "status":]], axis=1)

    def against(self, *, metric: str = "error", **wanted: Any) -> pd.DataFrame:
        """The record of a reference reducer, which the keywords of `select` pick.

        If they pick one method, it meets every other. If they pick a reducer at several dimensions or
        classifiers, each of those meets the other reducers at the same dimension, classifier and PCA step.
        LDA is kept at min(d, K - 1) axes, as in `ranks`.

        Parameters
        ----------
        metric : str, default="error"
            One of `metrics`.
        **wanted
            The keywords of `select` that pick the reference.

        Returns
        -------
        DataFrame
            A row for each pair: the other method, then the reference's ``wins``, ``ties`` and ``losses`` over
            the data sets on which both have a score. ``p_unadjusted`` is Wilcoxon's two-sided test, and
            ``p_value`` has Holm's adjustment over all the rows. The four ``reference`` columns say whose wins
            they are.
        """
        metric = self._checked(metric)
        return records(self._paired(wanted, metric), metric, summary.describe(metric, self.task))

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
            cells = self._as_shown[1].rename(columns={"is_capped": "capped"})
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

    def _paired(self, wanted: Mapping[str, Any], metric: str) -> pd.DataFrame:
        """The cells of the one reducer that is wanted, with those of its rivals."""
        folds, cells = self._as_shown
        chosen = _matches(cells, wanted)
        if (count := cells.loc[chosen, "reducer"].nunique()) > 1:
            raise ValueError(
                f"The reference is one reducer, but {count} match {wanted}. Name one with reducer=."
            )
        return paired(folds, cells, chosen, metric, self.task)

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
        average: str | None = "mean",
    ) -> render.Table:
        """A table's content, before it takes a format.

        Parameters
        ----------
        table : str, optional
            ``"grid"`` (reducers by classifiers for each data set), ``"overview"`` (data sets by methods),
            ``"stacked"`` (data sets and classifiers by reducers), ``"dimensions"`` (reducers by classifiers
            and dimensions for each data set), ``"against"`` (the reference's record), ``"datasets"`` or
            ``"ranks"``. The default is the grid, or with a reference the overview.
        metric : str, default="error"
            One of `metrics`.
        alpha : float, default=0.05
            The level of the tests.
        reference : str or mapping, optional
            A reducer's label, or keywords as for `against`. The marks then compare with it.
        within : "dimension" or "dataset", default="dimension"
            Among which cells the best is marked.
        digits : int, optional
            After the point. The default is 1 for percentages and otherwise 3.
        spread : bool, default=True
            Show the standard deviations.
        transpose : bool, default=False
            Swap rows and columns.
        average : "mean", "rank" or None, default="mean"
            End a table of several data sets with each method's mean, or its mean rank.

        Returns
        -------
        Table
            The caption, header, entries and notes, as plain text.
        """
        table = table or ("grid" if reference is None else "overview")
        check_choice(table, "table", TABLES)
        if average not in ("mean", "rank", None):
            raise ValueError(f'average is "mean", "rank" or None; got {average!r}.')
        if digits is not None and digits not in range(16):
            raise ValueError(f"digits is a whole number from 0 to 15; got {digits!r}.")
        if table == "datasets":
            built = tables.data_table(self.datasets)
        elif table == "ranks":
            built = rank_table(self.ranks(metric, alpha), digits)
        else:
            built = getattr(self._scores(metric, alpha, reference, within, digits, spread, average), table)()
        built = tables.without_empty_columns(built)
        corner = ROLES[self.task].capitalize() if table == "grid" else TABLES[table]
        return tables.without_empty_columns(built.transposed(corner)) if transpose else built

    def _scores(self, metric: str, alpha: float, reference: Any, within: str, *style: Any) -> tables.Scores:
        metric, (folds, frame) = self._checked(metric, alpha), self._as_shown
        check_choice(within, "within", FAMILIES)
        described, family, record, unpaired = summary.describe(metric, self.task), FAMILIES[within], None, []
        tests = summary.tests_within(folds, frame, metric, self.task, family)
        if reference is None:
            cells = marks.against_best(frame, tests, family, metric, alpha)
        else:
            pairs = self._paired({"reducer": reference} if isinstance(reference, str) else reference, metric)
            cells = marks.against_reference(pairs, tests, family, metric, alpha)
            record, unpaired = records(pairs, metric, described), marks.unpaired(frame, pairs)
        about = (self.datasets, self.settings, self.task, described, alpha, within)
        return replace(tables.Scores(cells, *about, *style), records=record, unpaired=unpaired)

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
        return written(render.to_text(self.table(**options), width), path)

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
        return written(render.to_markdown(self.table(**options)), path)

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
            Replaces the table's own caption, which says what the entries are and so moves under the table.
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
        table = for_a_page(self, options)
        if caption:
            table = replace(table, caption=caption, notes=[table.caption, *table.notes])
        as_written = None if escape_caption else caption
        return written(latex.to_latex(table, as_written, label), path)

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
        return written(csv_text(self.frame), path)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the results, and every table in every format, into a folder. `load` reads them back.

        Parameters
        ----------
        folder : str or path
            It is created if necessary. Only the files of an earlier comparison are ever replaced.
        """
        write_folder(self, Path(folder))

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
