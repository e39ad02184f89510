PYTHON ?= python3
BIN := .venv/bin
# The release that the tests are run with. Users of the package may have any from 2.6.
TORCH ?= torch==2.13.0

.PHONY: demo test lint

demo: .venv/base-installed
	$(BIN)/passcast demo

test: .venv/dev-installed
	scripts/install-test-tools
	$(BIN)/pytest -n auto --maxprocesses 8

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet "$(TORCH)" --editable ".[dev]"
	touch $@ .venv/base-installed
