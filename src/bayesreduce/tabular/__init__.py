"""Real columns: identifiers, missing values and categories between a user's table and an estimator."""

from bayesreduce.tabular.encoder import TableEncoder, needs_encoding
from bayesreduce.tabular.labelled import LabelledTable, labelled_table
from bayesreduce.tabular.model import TableModel

__all__ = ["LabelledTable", "TableEncoder", "TableModel", "labelled_table", "needs_encoding"]
