"""The tests at both ends of the supported versions. Arguments after ``--`` go to pytest.

Run ``make versions`` for both, or ``nox -s lowest -- tests/io`` for a part of one.
"""

import nox

PROJECT = nox.project.load_toml("pyproject.toml")["project"]
OLDEST_PYTHON, NEWEST_PYTHON = PROJECT["requires-python"].removeprefix(">="), "3.14"

nox.options.error_on_missing_interpreters = True


@nox.session(python=OLDEST_PYTHON)
def lowest(session: nox.Session) -> None:
    """Test on the oldest Python, with each dependency at the lower bound that pyproject.toml declares."""
    extras = PROJECT["optional-dependencies"]
    declared = [*PROJECT["dependencies"], *extras["dask"], *extras["test"]]
    pinned = [requirement.replace(">=", "==") for requirement in declared if ">=" in requirement]
    session.install("--editable", ".[test]", *pinned)
    session.run("pytest", "-q", *session.posargs)


@nox.session(python=NEWEST_PYTHON)
def newest(session: nox.Session) -> None:
    """Test on the newest Python, with the newest release of every library."""
    session.install("--upgrade", "--upgrade-strategy", "eager", "--editable", ".[test]")
    session.run("pytest", "-q", *session.posargs)
