"""Data sets x reducers x dimensions x classifiers, on the same splits."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from hashlib import md5
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config

from bayesreduce.benchmark.cells import FAILED, OK, Fold, Job, Record
from bayesreduce.benchmark.data import Dataset, gather, make_splits
from bayesreduce.benchmark.fingerprint import environment, fingerprint, versions
from bayesreduce.benchmark.journal import Journal
from bayesreduce.benchmark.metrics import named_scorers
from bayesreduce.benchmark.plan import Row, plan_rows
from bayesreduce.benchmark.result import Comparison
from bayesreduce.benchmark.summary import METRICS_OF, RESERVED, is_capped
from bayesreduce.core.names import seed_estimator
from bayesreduce.core.progress import Progress, progress_reporter
from bayesreduce.core.seeds import draw_seed, generator
from bayesreduce.core.splits import Split
from bayesreduce.core.threads import run_jobs
from bayesreduce.core.types import Seed
from bayesreduce.core.validation import check_choice, check_count
from bayesreduce.methods import Task, implied_task, labelled_methods, make_classifier
from bayesreduce.reduction.capped_pca import CappedPCA

CONNECT_SECONDS = 10
REDUCERS = ("none", "lda", "acc", "ida", "l2pdm", "bpf")
CLASSIFIERS = ("linear", "quadratic", "kernel")
NUMBER_REDUCERS, REGRESSORS = ("none", "pls", "sir", "save", "bpf"), ("ridge", "knn")
_Work = list[tuple[Dataset, Split, dict[Row, dict[str, Any]]]]


def compare(
    datasets: Any,
    reducers: Any = REDUCERS,
    classifiers: Any = CLASSIFIERS,
    n_components: Any = (1, 2),
    *,
    task: Task | None = None,
    pca: bool = False,
    cv: Any = 5,
    repeats: int = 2,
    scale: bool = True,
    scoring: Any = None,
    target: str | int | None = None,
    groups: Any = None,
    file_options: Mapping[str, Any] | None = None,
    cache: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    verbose: int | Callable[[str, int, int], None] = 0,
    random_state: Seed = 0,
) -> Comparison:
    """Measure every reducer, at every dimension, with every classifier, on the same splits of each data set.

    Whatever is learned, from imputation to a bandwidth, is learned from training rows only.
    A method that raises is marked in the tables, and the run goes on.

    Parameters
    ----------
    datasets : sequence or mapping by name
        Bundled names, files, ``"openml:NAME"``, OpenML ids, ``(X, y)``, ``(X, y, groups)`` or `Dataset`.
    reducers : sequence or mapping by label
        Names (see `method_names`) or transformers, each fitted once for all the classifiers. ``"none"`` is
        the unreduced space. `BPF`, or any classifier, is a whole model with a row of its own. ``"lda+mcd"``
        sets a robust scatter, ``"robpca>lda"`` puts one step before another, and ``"nca@2"`` or
        ``(method, 2)`` fixes one method's dimension.
    classifiers : sequence or mapping by label
        Names or classifiers; for a numeric target, regressors. The defaults are then ``none``, ``pls``,
        ``sir``, ``save`` and ``bpf`` as reducers, and ``ridge`` and ``knn`` here.
    n_components : int, "auto" or a sequence of them, default=(1, 2)
        ``"auto"`` leaves the dimension to the method.
    task : {"class", "number"}, optional
        What the targets hold. By default the methods say, if they take only one kind, and else the data.
    pca : bool, default=False
        Also run each reducer after `CappedPCA`.
    cv : int or scikit-learn splitter, default=5
        Stratified folds that keep related rows together: `HonestKFold`.
    repeats : int, default=2
        How often the folds are drawn, when ``cv`` is a number.
    scale : bool, default=True
        Standardise the columns first. A table with missing values or text, or a sparse one, goes as it is
        to the models whose input tags allow that, and is encoded and scaled for the others.
    scoring : str, callable, sequence or mapping by name, optional
        scikit-learn scorers, measured beside the built-in metrics. Each gets the classifier and its input.
    target : str, optional
        The files' column to predict.
    groups : str, list, array or False, optional
        A file's columns, or a label for each row. None keeps a data set's own groups; False ignores them.
    file_options : mapping, optional
        Further arguments for `bayesreduce.tabular.labelled_table`, such as ``drop``.
    cache : folder, optional
        Where finished cells are kept. Those with the same data, split, method and code are reused.
    n_jobs : int, optional
        Workers of joblib's active back end. The scores do not depend on it.
    scheduler : str, optional
        The address of a Dask scheduler to run on.
    verbose : int or callable, default=0
        Log progress to standard error, or call ``verbose(stage, done, total)``.
    random_state : int, default=0
        Seeds the splits, and every estimator whose own ``random_state`` is None.

    Returns
    -------
    Comparison
        The scores on every split, with their summaries, tests and tables.

    Examples
    --------
    >>> result = compare(["iris"], ["lda"], ["linear"], [1, 3])
    >>> result.frame[["n_components", "status"]].to_numpy().tolist()
    [[1, 'ok'], [3, 'not applicable']]
    """
    seed = int(random_state) if isinstance(random_state, Integral) else draw_seed(generator(random_state))
    check_choice(task, "task", (None, "class", "number"))
    reducers, classifiers = (
        list(each) if isinstance(each, Iterator) else each for each in (reducers, classifiers)
    )
    tables = gather(datasets, target, groups, file_options or {}, task or _task_of(reducers, classifiers))
    name, first = next(iter(tables.items()))
    if task and first.task != task:
        raise ValueError(f"The target of {name} is a {first.task}, but the task is {task!r}.")
    task = first.task or "class"
    if task == "number":
        reducers = NUMBER_REDUCERS if reducers is REDUCERS else reducers
        classifiers = REGRESSORS if classifiers is CLASSIFIERS else classifiers
    rows = plan_rows(reducers, n_components, pca, seed, task)
    named = labelled_methods(classifiers, "classifier")
    finals = {label: seed_estimator(make_classifier(each, task), seed) for label, each in named.items()}
    repeats, scorers = check_count(repeats, "repeats"), named_scorers(scoring, [*RESERVED, *METRICS_OF[task]])
    splits = {name: _splits(name, data, cv, repeats, seed) for name, data in tables.items()}
    facts = pd.DataFrame([_describe(name, data, splits[name], scale) for name, data in tables.items()])

    grid = _Grid(tables, splits, finals, scorers, scale, Journal(cache), n_jobs, progress_reporter(verbose))
    with _on_scheduler(scheduler):
        folds = grid.measure(dict.fromkeys(tables, rows))
        stand_ins = grid.measure(fewer) if (fewer := _at_most_axes(rows, folds, facts)) else None
    settings = {
        "splits": _describe_splits(tables, cv, repeats),
        "task": task,
        "seed": seed,
        "scale": scale,
        "scorers": list(scorers),
        "versions": versions(),
        "reducers": [[row.label, *map(repr, (*row.steps, row.estimator))] for row in rows],
        "classifiers": {label: repr(final) for label, final in finals.items()},
    }
    return Comparison(folds, facts, settings, grid.n_reused, stand_ins)


def _task_of(reducers: Any, classifiers: Any) -> Task | None:
    """What the methods that the user gave imply. A regressor among classifiers fails in its own cells."""
    tasks = {
        implied_task(method, kind == "reducer")
        for kind, given, default in (
            ("reducer", reducers, REDUCERS),
            ("classifier", classifiers, CLASSIFIERS),
        )
        if given is not default
        for method in labelled_methods(given, kind).values()
    }
    return "class" if "class" in tasks else "number" if "number" in tasks else None


def _at_most_axes(rows: list[Row], folds: pd.DataFrame, facts: pd.DataFrame) -> dict[str, list[Row]]:
    """By data set, the rows that were refused more than K - 1 axes, at K - 1 if that is not planned."""
    if (folds["status"] == OK).all() or facts["K"].hasnans:
        return {}
    capped = folds.loc[is_capped(folds, facts), ["dataset", "reducer", "pca"]]
    refused, planned = (
        set(capped.itertuples(index=False)),
        {(row.label, row.pca, row.n_components) for row in rows},
    )
    methods = {(row.label, row.pca): row for row in rows}
    return {
        name: [
            row.at(most)
            for key, row in methods.items()
            if (name, *key) in refused and (*key, most) not in planned
        ]
        for name, most in zip(facts["dataset"], (facts["K"] - 1).tolist(), strict=True)
    }


@contextmanager
def _on_scheduler(address: str | None) -> Iterator[None]:
    """Send joblib's work to the Dask scheduler at ``address``; None changes nothing."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("A scheduler needs Dask: pip install 'bayesreduce[dask]'.") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise ConnectionError(f"No Dask scheduler answered at {address}.") from error
    with client, parallel_config(backend="dask", client=client):
        yield


def _describe_splits(tables: dict[str, Dataset], cv: Any, repeats: int) -> str:
    how = " ".join(str(cv).split()) if hasattr(cv, "split") else "the given splits"
    if isinstance(cv, Integral):
        how = f"{repeats} rounds of " * (repeats > 1) + f"{cv}-fold stratified cross-validation"
    own = [data.splits is not None for data in tables.values()]
    return "the given splits" if all(own) else how + ", or a data set's own splits" * any(own)


def _splits(name: str, data: Dataset, cv: Any, repeats: int, seed: int) -> list[Split]:
    try:
        return make_splits(data, cv, repeats, seed)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error


@dataclass(eq=False)
class _Grid:
    """Measures cells, each under a key that covers all that its record depends on."""

    tables: dict[str, Dataset]
    splits: dict[str, list[Split]]
    finals: dict[str, Any]
    scorers: dict[str, Any]
    scale: bool
    journal: Journal
    n_jobs: int | None
    report: Progress
    n_reused: int = 0

    def measure(self, rows: dict[str, list[Row]]) -> pd.DataFrame:
        """The scores on each split, for these rows of each data set."""
        cells, work = self._plan(rows)
        names = {key: place["dataset"] for place, key in cells}
        records = {key: self.journal.results[key] for key in names if key in self.journal.results}
        self.n_reused += len(records)
        for _, finished in run_jobs(Job.run, self._jobs(work, set(records)), self.n_jobs, Job.crashed):
            records |= finished
            # A failure may be the machine's, so the next run tries it again.
            self.journal.add({key: each for key, each in finished.items() if each["status"] != FAILED})
            self.report(names[next(iter(finished))], len(records), len(names))
        return pd.DataFrame([place | records[key] for place, key in cells])

    def _digest(self, *values: Any) -> str:
        """Without a cache, keys only have to differ within this run."""
        return fingerprint(*values) if self.journal.is_kept else " ".join(str(id(value)) for value in values)

    def _plan(self, rows: dict[str, list[Row]]) -> tuple[list[tuple[Record, str]], _Work]:
        """Each cell's place and key, and for each split its rows with their classifiers by key."""
        cells: list[tuple[Record, str]] = []
        work: _Work = []
        row_key = cache(lambda row: f"{self._digest(row.estimator, row.steps)} {row.n_components}")
        final_keys = {label: self._digest(final) for label, final in self.finals.items()}
        context = self._digest(self.journal.is_kept and environment(), self.scorers, self.scale)
        for name in filter(rows.get, rows):
            data, ratio = self.tables[name], _test_ratio(self.splits[name])
            data_key = self._digest(data.X, data.y, data.groups, data.task)
            for number, (train, test) in enumerate(self.splits[name]):
                fold_key = f"{context} {data_key} {self._digest(train, test)}"
                split = {"split": number, "n_train": len(train), "n_test": len(test), "test_ratio": ratio}
                by_row: dict[Row, dict[str, Any]] = {row: {} for row in rows[name]}
                for row, by_key in by_row.items():
                    method = {"reducer": row.label, "n_components": row.n_components, "pca": row.pca}
                    for label, final in row.cells(self.finals).items():
                        parts = f"{fold_key} {row_key(row)} {final is None or final_keys[label]}"
                        by_key[key := md5(parts.encode(), usedforsecurity=False).hexdigest()] = final
                        cells.append(({"dataset": name, **method, "classifier": label, **split}, key))
                work.append((data, (train, test), by_row))
        return cells, work

    def _jobs(self, work: _Work, done: set[str]) -> Iterator[Job]:
        """The jobs for the cells that are not done. A fold's prepared rows are freed after its last job."""
        for data, split, by_row in work:
            fold = Fold(data, *split, self.scale)
            for row, by_key in by_row.items():
                if missing := {key: final for key, final in by_key.items() if key not in done}:
                    done.update(missing)
                    yield Job(fold, row, missing, self.scorers)


def _test_ratio(splits: list[Split]) -> float:
    """The correction of the t test for overlap. Splits that share no row, as in a simulation, need none."""
    n_train, n_test = (sum(map(len, side)) for side in zip(*splits, strict=True))
    overlap = np.bincount(np.concatenate([side for split in splits for side in split])).max() > 1
    return n_test / n_train if overlap else 0.0


def _describe(name: str, data: Dataset, splits: list[Split], scale: bool) -> dict[str, Any]:
    n_principal = None
    if "sparse" not in data.needs:
        with suppress(ValueError):  # the cells give the reason
            n_principal = Fold(data, *splits[0], scale).input_of(None, (CappedPCA(),)).train.shape[1]
    return {
        "dataset": name,
        "K": len(data.classes) if data.task == "class" else None,
        "D": data.X.shape[1],
        "PC": n_principal,
        "N": len(data.y),
        "groups": None if data.groups is None else int(data.groups.max()) + 1,
        "splits": len(splits),
        "notes": " ".join(data.notes),
    }
