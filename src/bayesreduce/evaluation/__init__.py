"""Evidence from held-out rows: metrics, the outer cross-validation and tests of significance."""

from bayesreduce.evaluation.added import AddedValue, added_value
from bayesreduce.evaluation.class_result import CrossValidatedError
from bayesreduce.evaluation.cross_validation import cross_validated_error
from bayesreduce.evaluation.external import evaluate
from bayesreduce.evaluation.regression import CrossValidatedRMSE
from bayesreduce.evaluation.result import HeldOutResult

__all__ = [
    "AddedValue",
    "CrossValidatedError",
    "CrossValidatedRMSE",
    "HeldOutResult",
    "added_value",
    "cross_validated_error",
    "evaluate",
]
