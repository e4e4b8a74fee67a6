"""Check the docstrings of the public API with numpydoc's validator. `make lint` runs this script.

Arguments narrow the report to the files whose paths contain them: `python tools/check_docstrings.py bpf/`.
"""

import inspect
import re
import sys
import tomllib
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from numpydoc.validate import validate

ROOT = Path(__file__).parents[1]
# Everything in these modules' __all__ is public.
PUBLIC_MODULES = ("", ".benchmark", ".datasets", ".plots", ".prepare", ".regression", ".tabular")
# In these modules, only the names that docs/api.md lists are public.
PARTLY_PUBLIC_MODULES = (".prepare.spectra", ".scatter")


def public_names() -> Iterator[tuple[str, Any]]:
    """Yield the dotted name and the value of everything that the package documents."""
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "api.md").read_text("utf-8")))
    for suffix in PUBLIC_MODULES + PARTLY_PUBLIC_MODULES:
        module = import_module(f"bayesreduce{suffix}")
        names = module.__all__ if suffix in PUBLIC_MODULES else sorted(listed.intersection(dir(module)))
        for name in names:
            yield f"{module.__name__}.{name}", getattr(module, name)


def public_callables() -> dict[Any, str]:
    """Map the public functions, classes and methods to their names, without those of other libraries."""
    found: dict[Any, str] = {}
    for path, value in public_names():
        members = inspect.getmembers(value, inspect.isroutine) if inspect.isclass(value) else []
        methods = [(f"{path}.{name}", method) for name, method in members if not name.startswith("_")]
        for name, member in [(path, value), *methods]:
            if callable(member) and (getattr(member, "__module__", None) or "").startswith("bayesreduce"):
                found.setdefault(inspect.unwrap(member), name)
    return found


def main(filters: list[str]) -> int:
    """Print each docstring that fails, and return the exit status."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    checks = settings["tool"]["numpydoc_validation"]["checks"]
    checked = failed = 0
    for name in public_callables().values():
        report = validate(name)
        if filters and not any(part in report["file"] for part in filters):
            continue
        errors = [f"    {code} {message}" for code, message in report["errors"] if code in checks]
        checked += 1
        if errors:
            failed += 1
            print(f"{report['file']}:{report['file_line']}: {name}", *errors, sep="\n")
    print(f"{checked - failed} of {checked} public docstrings pass numpydoc's checks.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
