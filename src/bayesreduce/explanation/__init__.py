"""What a fitted model's predictions owe to each input column."""

from bayesreduce.explanation.attribution import explain

__all__ = ["explain"]
