PYTHON ?= python3
BIN := .venv/bin

.PHONY: docs demo test check broker bench faults trials

demo: .venv/has-base  ## the main job on a built-in store, with no broker
	@$(BIN)/basketstream demo

test: .venv/has-dev
	$(BIN)/python -m basketstream.cli.precompile
	$(BIN)/pytest -n 2  # the Kafka tests mostly wait

check: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

broker: .venv/has-dev  ## the tests' Kafka broker, until Ctrl-C
	@$(BIN)/python -m tests.broker

bench: .venv/has-dev .venv/has-bench
	$(BIN)/python -m benchmarks

faults: .venv/has-dev  ## 200 faults against real Kafka
	$(BIN)/python -m tests.trials.faults

trials: .venv/has-dev faults  ## the daemon's long checks
	for trial in journey acls outage turnover starts kills; do $(BIN)/python -m tests.trials.$$trial || exit; done

docs: .venv/has-base  ## write the reference of options and the topics' schemas again
	$(BIN)/python -m basketstream.cli.reference > docs/options.md
	$(BIN)/python -m basketstream.serving.contract docs/schemas

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.$(if $(filter base,$*),,[$*])'
	@touch $@
