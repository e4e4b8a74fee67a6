"""The base of the records in which estimators keep what they learnt."""

from dataclasses import MISSING, dataclass, fields
from typing import Any


@dataclass(frozen=True, eq=False)
class State:
    """A frozen dataclass of fitted state, which model files hold by its class's name and its fields.

    Only the fields are saved, pickled or copied. Whatever is derived from them for speed, such as rows packed
    for a compiled loop, is a ``functools.cached_property`` and is built again on first use.
    """

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A field that is newer than the stored record takes its default."""
        defaults = {field.name: field.default for field in fields(self) if field.default is not MISSING}
        vars(self).update(defaults | state)
