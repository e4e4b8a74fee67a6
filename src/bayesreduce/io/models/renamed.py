"""The classes of fitted state, and their fields, that older model files know by other names."""

from typing import Any

# By the stored name of a class: today's name, and today's names of its stored fields.
RENAMED: dict[str, tuple[str, dict[str, str]]] = {
    "KernelPool": ("StackedModel", {"experts": "learners", "softening": "tempering"}),
    "Experts": ("BaseLearners", {"frame": "scaling"}),
    "Frame": ("Scaling", {}),
    "Softening": ("Tempering", {"max_gap": "max_margin"}),
    "LocalKernels": ("LocalKernels", {"shares": "proportions"}),
}


def with_current_names(node: dict[str, Any]) -> dict[str, Any]:
    """The schema's description of one of this package's objects, under today's names."""
    if node["__class__"] not in RENAMED:
        return node
    name, fields = RENAMED[node["__class__"]]
    if state := node.get("content"):
        renamed = {fields.get(field, field): value for field, value in state["content"].items()}
        node = node | {"content": state | {"content": renamed}}
    return node | {"__class__": name}
