# Each target sets up what it needs in .venv; only Python 3.11+ and make are required.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint versions

demo: .venv/.installed
	$(BIN)/bayesreduce benchmark --quick

test: .venv/.installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
	$(BIN)/lint-imports
	$(BIN)/python tools/check_docstrings.py

# The tests again, under the lowest and the newest versions. This is slow, and needs Python 3.11 and 3.14.
versions: | $(BIN)/pip
	$(BIN)/pip install --quiet "nox>=2025.2.9"
	$(BIN)/nox

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
