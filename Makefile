PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-long test-floors lint wheel-test

install: .venv/installed

# uv installs these packages several times faster than pip.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/fdacore run --example tecator

test: install
	$(BIN)/pytest

test-long: install
	$(BIN)/pytest -m long

# The oldest versions that pyproject.toml allows of the direct dependencies.
test-floors: install
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/floors
	$(BIN)/uv pip install --quiet --python .venv/floors --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python .venv/floors hypothesis openpyxl psutil pytest
	.venv/floors/bin/pytest tests/reading tests/formats tests/library tests/choosing tests/pipeline/test_commands.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	.ci/typecheck

wheel-test: install
	.ci/wheel-test
