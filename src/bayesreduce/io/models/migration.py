"""From the fitted state in older model files to today's, one format at a time.

Each estimator arrives as today's class with its old attributes, after the estimators that it holds. Constants
on which the old predictions rested are written out in each step, so that today's can change.
"""

from typing import Any

from bayesreduce.io.models import format_1, format_2
from bayesreduce.io.models.archive import FORMAT_VERSION
from bayesreduce.io.models.parts import add_defaults, parts
from bayesreduce.io.models.trust import is_own

# By format and class name, what brings a fitted instance to the next format. Subclasses inherit it.
_UPGRADES = {1: format_1.UPGRADES, 2: format_2.UPGRADES}


def upgrade(model: Any, version: int) -> None:
    """Bring every estimator of this package within a model of this format up to date, in place."""
    for upgrades in (_UPGRADES[step] for step in range(max(version, 1), FORMAT_VERSION)):
        for part in parts(model):
            lineage = [kind for kind in type(part).__mro__ if is_own(kind.__module__)]
            if not lineage:
                continue
            add_defaults(part, lineage[0])
            if "n_features_in_" in vars(part):
                for kind in reversed(lineage):
                    if kind.__name__ in upgrades:
                        upgrades[kind.__name__](part)
