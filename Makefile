PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BASE := $(VENV)/.base
INSTALLED := $(VENV)/.installed
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --prefer-binary --constraint requirements.lock

.DEFAULT_GOAL := help
.PHONY: help demo install test test-slow lint fuzz promises schemas lock

help: ## List these targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | sort | expand -t 20

demo: $(BASE) ## Install Daicho in .venv, and see it work
	@$(BIN)/daicho demo

install: $(INSTALLED) ## Install Daicho and the tools for working on it

test: $(INSTALLED) ## Run the tests; those that lack Java, PostgreSQL or Chromium say that they were skipped
	@$(BIN)/python -m compileall -q api daicho dev processors producers projections schemas  # tests start many processes
	$(BIN)/pytest -q -n 4 --dist loadfile --no-loadscope-reorder --durations 10

test-slow: $(INSTALLED) ## Run the tests that start or harm several servers, which `make test` leaves out
	$(BIN)/pytest -q -n 3 --dist loadfile -m slow

lint: $(INSTALLED) ## Run ruff on all the code, and strict mypy on the source
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p daicho -p benchmarks -p dev

fuzz: $(INSTALLED) ## Run the fuzz tests of the API, decoders, importers, dates and shards with 20 times the examples
	DAICHO_TEST_EXAMPLES=1000 $(BIN)/pytest -q tests/end_to_end/rough/test_spec.py tests/end_to_end/rough/test_decoders.py \
		tests/producers/importing/readers/test_rough_files.py tests/text/test_dates.py tests/projections/store/test_stress.py

promises: $(INSTALLED) ## Record what is new in the interface and the formats, and rewrite docs/settings.md
	$(BIN)/python -m dev.promises
	$(BIN)/python -m dev.settings_page

schemas: $(INSTALLED) ## Add an Avro schema file for each model that has changed
	$(BIN)/python -m daicho.schemas.derive

lock: ## Pin the newest versions that pyproject.toml allows
	rm -rf $(VENV)-lock && $(PYTHON) -m venv $(VENV)-lock
	$(VENV)-lock/bin/pip install --quiet --prefer-binary --editable '.[dev]'
	$(VENV)-lock/bin/pip freeze --exclude-editable > requirements.lock
	rm -rf $(VENV)-lock

$(BASE): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "Daicho needs Python 3.11 or later: make PYTHON=python3.11")'
	@echo "Installing Daicho in $(VENV); this takes a minute or two."
	@test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@$(PIP) --editable .
	@touch $@

$(INSTALLED): $(BASE)
	@$(PIP) --editable '.[dev]'
	@touch $@

include $(wildcard make/*.mk)
