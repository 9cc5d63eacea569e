PYTHON ?= python3
BIN := .venv/bin
IS_NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
# Set if .venv is missing, half made, or from a Python that is too old or gone.
NEEDS_VENV := $(shell test -x $(BIN)/pip && $(BIN)/python $(IS_NEW_ENOUGH) 2>/dev/null || echo venv)

.PHONY: venv docs demo test kernels check broker bench faults trials

demo: .venv/has-base  ## the main job on a built-in store, with no broker
	@$(BIN)/basketstream demo

test: kernels
	$(BIN)/pytest -n 4 --dist worksteal  # the Kafka tests mostly wait

kernels: .venv/has-dev  ## compile them once, and not in each of the tests' processes
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m basketstream.cli.precompile

check: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

broker: .venv/has-dev  ## the tests' Kafka broker, until Ctrl-C
	@$(BIN)/python -m tests.broker

bench: kernels .venv/has-bench
	$(BIN)/python -m benchmarks

faults: .venv/has-dev  ## 200 faults against real Kafka; again with no thresholds and too little memory
	$(BIN)/python -m tests.trials.faults
	$(BIN)/python -m tests.trials.faults 200 1 chosen

trials: .venv/has-dev faults  ## the long checks
	for trial in bounds journey acls oauth managed rebuild outage turnover starts kills slow_link cluster memory registry monitoring kubernetes spark; do $(BIN)/python -m tests.trials.$$trial || exit; done

docs: .venv/has-base  ## write the reference of options and the topics' schemas again
	$(BIN)/python -m basketstream.cli.reference > docs/options.md
	$(BIN)/python -m basketstream.serving.contract docs/schemas

venv:
	@$(PYTHON) $(IS_NEW_ENOUGH) 2>/dev/null || { \
		echo "basketstream needs Python 3.11 or newer, and $(PYTHON) is $$($(PYTHON) --version 2>/dev/null || echo missing)."; \
		echo "Name a newer one, as in: make $(or $(MAKECMDGOALS),demo) PYTHON=python3.12"; exit 1; } >&2
	$(PYTHON) -m venv --clear .venv

.venv/has-%: pyproject.toml $(NEEDS_VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.$(if $(filter base,$*),,[$*])'
	@touch $@
