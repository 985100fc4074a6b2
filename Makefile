PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-long lint wheel-test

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

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	.ci/typecheck

wheel-test: install
	.ci/wheel-test
