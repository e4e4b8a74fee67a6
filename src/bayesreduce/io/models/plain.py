"""Building a model that holds only this package's classes and plain data.

Importing skops imports all of scikit-learn, which is a fifth of the time that ``bayesreduce predict`` takes.
"""

import json
import zipfile
from importlib import import_module
from typing import Any

import numpy as np
from scipy.sparse import load_npz

from bayesreduce.core.state import State
from bayesreduce.io.models.trust import is_own, own_module

_CONTAINERS = {"ListNode": list, "TupleNode": tuple}


class NotPlain(Exception):
    """The archive holds something that is for skops to audit and build."""


def build_plain(node: dict[str, Any], archive: zipfile.ZipFile, built: dict[int, Any]) -> Any:
    """The object that a node of skops's schema describes. ``built`` has those made so far, by their id."""
    if node["__id__"] not in built:
        built[node["__id__"]] = _build(node, archive, built)
    return built[node["__id__"]]


def _build(node: dict[str, Any], archive: zipfile.ZipFile, built: dict[int, Any]) -> Any:
    def each(nodes: Any) -> list[Any]:
        return [build_plain(inner, archive, built) for inner in nodes]

    match node["__loader__"], node["__module__"], node["__class__"]:
        case "JsonNode", _, _:
            return json.loads(node["content"])
        case (("ListNode" | "TupleNode") as loader, "builtins", _):
            return _CONTAINERS[loader](each(node["content"]))
        case "DictNode", "builtins", "dict" if all(
            key["__class__"] == "str" for key in node["key_types"]["content"]
        ):
            return dict(zip(node["content"], each(node["content"].values()), strict=True))
        case "NdArrayNode", "numpy", name if node["type"] == "numpy":
            with archive.open(node["file"]) as stream:
                array = np.lib.format.read_array(stream, allow_pickle=False)
            return array if name == "ndarray" else array[()]
        case "NdArrayNode", "numpy", "ndarray" if len(node["shape"]["content"]) == 1:
            return np.fromiter(each(node["content"]), object)
        case "SparseMatrixNode", _, "csr_array":
            with archive.open(node["file"]) as stream:
                return load_npz(stream)
        case "ObjectNode", module, name if is_own(module) and module == own_module(name):
            instance: Any = object.__new__(getattr(import_module(module), name))
            restore = instance.__setstate__ if isinstance(instance, State) else vars(instance).update
            restore(*each([node["content"]]))
            return instance
    raise NotPlain
