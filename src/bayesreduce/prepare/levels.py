"""Finding a cell's level, however it is spelled."""

from collections import Counter
from functools import cached_property

import numpy as np

from bayesreduce.core.words import key
from bayesreduce.prepare.numbers import MISSING, is_number, number

TRUTHS = {"true": "1", "false": "0"}


class LevelIndex:
    """Positions among the levels. Another letter case, 1.0 or True for 1, or a float32 is the same level."""

    def __init__(self, levels: list[str]) -> None:
        self.levels = levels
        self._exact = dict.fromkeys(MISSING, float("nan")) | {text: code for code, text in enumerate(levels)}

    @cached_property
    def _by_meaning(self) -> dict[object, int]:
        meanings = [_meaning(level) for level in self.levels]
        counts = Counter(meanings)
        return {meaning: code for code, meaning in enumerate(meanings) if counts[meaning] == 1}

    def code(self, text: str) -> float:
        """The level's position, NaN for a missing value, or -1 for an unknown level."""
        if text in self._exact:
            return self._exact[text]
        return self._by_meaning.get(_meaning(text), -1) if self.levels else -1

    def are_codes(self, texts: list[str], is_numeric: bool, is_category: bool) -> bool:
        """Whether a column's distinct values are numbers that stand for the levels, and not new levels.

        The two flags tell the column's type: whether its values are numbers, and whether it is categorical.
        """
        values = [_meaning(text) for text in texts if text not in MISSING]
        if not (values and self.levels) or any(self.code(text) >= 0 for text in texts):
            return False
        are_words = all(isinstance(_meaning(level), str) for level in self.levels)
        are_positions = len(values) > 1 and set(values) <= set(range(-1, len(self.levels) + 1))
        return (
            (is_numeric or are_positions) if are_words else (are_positions and is_numeric and not is_category)
        )


def _meaning(text: str) -> object:
    text = TRUTHS.get(key(text), text)
    if not is_number(text):
        return key(text)
    value = number(text) or 0.0
    return value if value.is_integer() else float(np.float32(value))
