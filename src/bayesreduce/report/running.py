"""The fits behind an analysis: the model on all rows, the same in each fold, and what it is compared with."""

from copy import copy
from functools import partial
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.preprocessing import FunctionTransformer

from bayesreduce.core.process import recorded_warnings
from bayesreduce.core.progress import Progress
from bayesreduce.core.tables import column_names
from bayesreduce.core.words import quoted
from bayesreduce.evaluation import added_value, cross_validated_error, evaluate
from bayesreduce.evaluation.positive import class_code
from bayesreduce.prepare.reading import matched_columns
from bayesreduce.report.analysis import Analysis
from bayesreduce.report.baselines import LogisticBaseline, PLSBaseline
from bayesreduce.report.design import Request, cohort_design, design_for
from bayesreduce.tabular import LabelledTable, TableModel

_STAGES = {"permutations": "Permuting the labels", "twins": "Checking for twins"}


def analyse(table: LabelledTable, model: TableModel, request: Request, progress: Progress) -> Analysis:
    """Fit the model to all rows, and estimate its error by repeating the whole fit in each fold."""
    design, n_rows, is_number = design_for(table, request), len(table.labels), table.task == "number"
    if request.positive is not None:
        class_code(request.positive, pd.unique(table.labels))
    elif request.sensitivity is not None and len(classes := pd.unique(table.labels)) > 2:
        raise ValueError(
            f"--sensitivity needs the class to be found: give --positive one of {quoted(classes)}."
        )
    progress("Fitting", 0, 0)
    model = clone(model).fit(table.features, table.labels, groups=design.final_groups(n_rows))

    # A spectrum is corrected by itself, and a subject is held out whole, so once will do for all folds.
    X = table.features if model.pairing_ or len(design.rows) == n_rows else table.features.iloc[design.rows]
    X = _corrected(model, X)
    X, y = X if len(X) == len(design.rows) else X.iloc[design.rows], table.labels[design.rows]
    groups = None if design.groups is None else design.groups[design.rows]
    folds = {"cv": design.folds(y, groups), "repeats": request.repeats, "ordered": request.ordered}
    folds["use_counters"] = True  # a counter is in the table only if the user asked for it
    if table.batches is not None and not design.splits_batches:
        folds["batches"], subjects = table.batches[design.rows], table.groups_without_batch
        groups = None if subjects is None else subjects[design.rows]

    def validated(method: Any, **options: Any) -> Any:
        in_fold = TableModel(method, adjust=model.adjust)
        try:
            return cross_validated_error(in_fold, X, y, groups, random_state=request.seed, **folds, **options)
        except ValueError as error:
            hint = " Is the file sorted by class, and not by time?" * (request.ordered and not is_number)
            raise ValueError(
                f"There are too few rows, or groups,{' of some class' * (not is_number)} to estimate the "
                f"error. With a fold held out, the fit failed: {error}{hint}"
            ) from error

    def report(stage: str, done: int, total: int) -> None:
        progress(_STAGES.get(stage, "Cross-validating"), done, total)

    progress("Cross-validating", 0, 0)
    estimate, added = validated(model.estimator, permutations=request.permutations, verbose=report), None
    with recorded_warnings():  # whatever is amiss with the table has been said once
        baseline = validated((PLSBaseline if is_number else LogisticBaseline)(table.covariates))
        if table.covariates:
            progress("Cross-validating the covariates alone", 0, 0)
            alone = clone(model.estimator).set_params(
                n_components="auto", max_features=None, required_features=None
            )
            added = added_value(estimate, TableModel(alone), X[table.covariates])
            model.has_markers = bool(added.adds and estimate.beats_chance)
    analysis = Analysis(table, design, model, X, estimate, baseline, added)
    if request.sensitivity is not None:
        label = estimate.classes.tolist()[analysis.positive]
        model.threshold = label, estimate.threshold(sensitivity=request.sensitivity, positive=label)
    return analysis


def _corrected(model: TableModel, X: pd.DataFrame) -> pd.DataFrame:
    """The table after the steps that learn nothing from other subjects."""
    for step in (model.preparation_, model.pairing_):
        X = X if step is None else step.transform(X)
    return X


def _without(column: str, X: pd.DataFrame) -> pd.DataFrame:
    return X.drop(columns=column)


def assess(table: LabelledTable, model: Any, positive: Any) -> Analysis:
    """What a saved model does on a new cohort."""
    if positive is None and isinstance(model, TableModel) and model.threshold is not None:
        positive = model.threshold[0]
    judged, X = model, table.features
    if getattr(
        model, "pairing_", None
    ):  # some figures rest on a sample of the rows, which would part the pairs
        judged, X = copy(model), matched_columns(X, model, model.needed_)
        X = _corrected(model, X).reindex(columns=X.columns)
        judged.preparation_, judged.pairing_ = None, FunctionTransformer(partial(_without, model.paired))
    has_names = column_names(X) is not None
    estimate = evaluate(judged, X if has_names else X.to_numpy(), table.labels, table.groups)
    X = X if has_names else X.add_prefix("x")
    if positive is not None:
        class_code(positive, estimate.classes)
    return Analysis(table, cohort_design(table, positive), model, X, estimate)
