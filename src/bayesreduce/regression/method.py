"""The calling convention: an algorithm maps a Problem to a Finding, and ``method`` makes that public."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

import numpy as np

from bayesreduce.core.threads import one_blas_thread
from bayesreduce.core.types import Array
from bayesreduce.core.validation import check_count
from bayesreduce.regression.inputs import variables_of
from bayesreduce.regression.problem import Problem
from bayesreduce.regression.result import OutlierResult
from bayesreduce.regression.subsets import clean_fit

Method = Callable[..., OutlierResult]

_HEADING = "Parameters\n----------\n"
_SHARED_PARAMETERS = """X : array-like, DataFrame or str
    The regressors, a DataFrame that also holds the response, or a formula such as ``"y ~ a + b"``.
y : array-like or str, default=None
    The response, or the name of its column in X.
data : DataFrame, default=None
    The table that a formula refers to.
intercept : bool, default=True
    Whether to add an intercept.
"""
_RETURNS = """Returns
-------
OutlierResult
    The flagged rows, the score of every row and, if there is a response, the fit.

"""


@dataclass(frozen=True, eq=False)
class Finding:
    """An algorithm's answer. ``beta`` and ``scale`` are in the Problem's units, all else in the user's.

    Without ``beta``, the fit is least squares on the rows that are not flagged.
    """

    scores: Array
    cutoff: float
    rule: str
    beta: Array | None = None
    scale: float | None = None
    objective: float | None = None
    details: dict[str, Any] = field(default_factory=dict)


def method(algorithm: Callable[..., Finding], needs_response: bool = True) -> Method:
    """Give ``algorithm(problem, **options)`` the public arguments in place of ``problem``."""

    def public(X: Any, y: Any = None, *, data: Any = None, intercept: bool = True, **options: Any) -> Any:
        with one_blas_thread:
            problem = X if isinstance(X, Problem) else Problem(variables_of(X, y, data, bool(intercept)))
            if needs_response and problem.table.y is None:
                raise ValueError(
                    f"{algorithm.__name__} needs a response: pass y, or a formula such as 'y ~ x'."
                )
            return _result(algorithm.__name__, problem, algorithm(problem, **options))

    shared = list(inspect.signature(public).parameters.values())[:-1]
    own = list(inspect.signature(algorithm).parameters.values())[1:]
    function: Any = wraps(algorithm)(public)
    function.__signature__ = inspect.Signature(shared + own, return_annotation=OutlierResult)
    function.__doc__ = _public_docstring(inspect.cleandoc(algorithm.__doc__ or ""))
    return function


def _public_docstring(text: str) -> str:
    """Add the parameters and the return value that all methods share to an algorithm's docstring."""
    following = "References\n" if "References\n" in text else "Examples\n"
    missing = _RETURNS if _HEADING in text else f"{_HEADING}\n{_RETURNS}"
    return text.replace(following, missing + following).replace(_HEADING, _HEADING + _SHARED_PARAMETERS)


def multivariate_method(algorithm: Callable[..., Finding]) -> Method:
    """``method`` for an algorithm that looks at the regressors alone."""
    return method(algorithm, needs_response=False)


def _result(name: str, problem: Problem, finding: Finding) -> OutlierResult:
    if np.isnan(finding.scores).any() or np.isnan(finding.cutoff):
        raise ValueError(f"{name} broke down numerically on this data, and has no answer.")
    table, is_outlier = problem.table, finding.scores > finding.cutoff
    coef = intercept = residuals = scale = None
    if table.y is not None:
        beta = (
            clean_fit(problem, finding.scores, finding.cutoff).beta if finding.beta is None else finding.beta
        )
        coef, constant = problem.user_coefficients(beta)
        intercept, residuals = float(constant), problem.residuals(beta) * problem.y_unit
    if finding.scale is not None:
        scale = float(finding.scale * problem.y_unit) if finding.scale > problem.resolution else 0.0
    return OutlierResult(
        method=name,
        is_outlier=is_outlier,
        scores=finding.scores,
        cutoff=float(finding.cutoff),
        rule=finding.rule,
        coef=coef,
        intercept=intercept,
        residuals=residuals,
        objective=None if finding.objective is None else float(finding.objective),
        scale=scale,
        details=finding.details,
        table=table,
    )


def check_rows(value: Any, name: str, default: int, least: int, most: int) -> int:
    """A number of rows from ``least`` to ``most``; None means ``default``."""
    if value is None:
        return default
    if not least <= check_count(value, name) <= most:
        raise ValueError(f"{name} must be from {least} to {most} on this data; got {value!r}.")
    return int(value)
