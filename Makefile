PYTHON ?= python3
BIN := .venv/bin

.PHONY: docs demo test check broker bench

demo: .venv/has-base  ## the main job on a built-in store, with no broker
	@$(BIN)/basketstream demo

test: .venv/has-dev
	$(BIN)/pytest

check: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

broker: .venv/has-dev  ## the tests' Kafka broker, until Ctrl-C
	@$(BIN)/python -m tests.broker

bench: .venv/has-dev .venv/has-bench
	$(BIN)/python -m benchmarks

docs: .venv/has-base  ## write the reference of options again
	$(BIN)/python -m basketstream.cli.reference > docs/options.md

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.$(if $(filter base,$*),,[$*])'
	@touch $@
