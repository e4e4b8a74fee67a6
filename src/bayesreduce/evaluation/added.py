"""Whether a table's other columns add anything to its covariates."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from bayesreduce.core.blocks import indexable_table, take_rows
from bayesreduce.core.threads import job_stream
from bayesreduce.evaluation.comparison import difference
from bayesreduce.evaluation.folds import run_fold
from bayesreduce.evaluation.result import HeldOutResult


class AddedValue(NamedTuple):
    """The gain in AUC, or in R², with its 95% interval; ``baseline`` is the covariates' own AUC or R².

    The ``p_value`` is one-sided, since a loss is no added value.
    """

    difference: float
    low: float
    high: float
    p_value: float
    baseline: float

    @property
    def adds(self) -> bool:
        """Whether the gain is significant at 5%."""
        return self.p_value < 0.05


def added_value(result: HeldOutResult, model: Any, covariates: Any, n_jobs: int | None = None) -> AddedValue:
    """Test a cross-validated model against one of the covariates alone, which is fitted on the same folds.

    Parameters
    ----------
    result : HeldOutResult
        From `cross_validated_error` of the model with all the columns, the covariates among them.
    model : estimator
        The model for the covariates alone. It is cloned for each fold.
    covariates : table
        Those columns of the same rows.
    n_jobs : int, optional
        As for `cross_validated_error`.

    Returns
    -------
    AddedValue
        The paired difference, as in `HeldOutResult.compare`.

    Examples
    --------
    >>> from bayesreduce import LinearBayes, cross_validated_error, datasets
    >>> X, y = datasets.load("wine")
    >>> added_value(cross_validated_error(LinearBayes(), X, y), LinearBayes(), X[:, :2]).adds
    True
    """
    trial, table = result._trial, indexable_table(covariates)
    if not len(trial.splits[0][0]):
        raise ValueError("This result has no folds to fit on. Evaluate the other model too, and use compare.")
    if table.ndim != 2 or table.shape[0] != len(result.labels):
        raise ValueError(f"covariates must be a table of {len(result.labels)} rows; got shape {table.shape}.")
    names = result.sample_names
    if hasattr(table, "iloc") and hasattr(names, "equals") and not names.equals(table.index):
        raise ValueError("The covariates are of other rows than the result: their row names differ.")
    study = replace(trial.study, X=table if trial.origins is None else take_rows(table, trial.origins))
    outputs = list(job_stream(partial(run_fold, model, study, explain=False), trial.splits, n_jobs))
    judge = study.judge
    full, alone = (judge.estimates(each).get(judge.gain) for each in (trial, replace(trial, outputs=outputs)))
    if full is None or alone is None:
        raise ValueError("Added value is a gain in AUC, which needs predict_proba or decision_function.")
    gain, low, high, p_value = difference(full, alone, trial.tested, judge.stretch(trial))
    return AddedValue(gain, low, high, p_value / 2 if gain > 0 else 1 - p_value / 2, alone.value)
