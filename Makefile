PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
EXTRAS := sb3,cluster,openspiel,render
OTHER_TESTS := tests/envs tests/app/test_install.py $(wildcard tests/agents/test_recurrent*.py)
LATE_TESTS := tests/benchmarks tests/experiments $(wildcard tests/test_*.py)
OLDEST_PYTHON ?= python3.11
NEWEST_PYTHON ?= python3.14

.PHONY: train test lint pytest all-tests most-tests other-tests checked-tests late-tests test-lowest test-newest docs results peers

# Each run has a file of its own, so none overwrites another.
train: $(VENV)/.product
	$(BIN)/tdlab train backgammon $(ARGS)

test: all-tests lint

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: $(VENV)/.tests
	$(BIN)/pytest -q $(ARGS)

# `make --jobs=2` runs the parts side by side. The last finds its kernels compiled by the first.
all-tests: most-tests other-tests checked-tests late-tests

most-tests: $(VENV)/.tests
	$(BIN)/pytest -q $(addprefix --ignore=,$(OTHER_TESTS) $(LATE_TESTS))

other-tests: $(VENV)/.tests
	NUMBA_CACHE_DIR=$(abspath $(VENV))/other-kernels $(BIN)/pytest -q $(OTHER_TESTS)

checked-tests: $(VENV)/.tests
	NUMBA_BOUNDSCHECK=1 NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=$(VENV)/checked-kernels \
		$(BIN)/pytest -q -m kernels

late-tests: $(VENV)/.tests
	$(BIN)/pytest -q $(LATE_TESTS)

# Each "name>=version" of the project is pinned to that version, so a false floor cannot install.
test-lowest:
	mkdir -p $(VENV)-lowest
	sed '/^\[dependency-groups\]/,$$d' pyproject.toml | grep -oE '[a-z][a-z0-9_-]*>=[0-9.]+' \
		| sed 's/>=/==/' > $(VENV)-lowest/floors.txt
	$(MAKE) all-tests PYTHON=$(OLDEST_PYTHON) VENV=$(VENV)-lowest PINS="-c $(VENV)-lowest/floors.txt"

# PettingZoo does not install on a later one.
test-newest:
	$(MAKE) all-tests PYTHON=$(NEWEST_PYTHON) VENV=$(VENV)-newest

docs: $(VENV)/.docs
	$(BIN)/sphinx-build --quiet --fail-on-warning docs/api build/api
	@echo "Open build/api/index.html"

results: $(VENV)/.tasks
	$(BIN)/python experiments/run_all.py $(ARGS)

peers: $(VENV)/.tests
	$(BIN)/pip install -q --group peers

$(VENV)/.product: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q "pip>=25.1"
	$(BIN)/pip install -q $(PINS) -e .
	touch $@

$(VENV)/.tests: $(VENV)/.product
	$(BIN)/pip install -q $(PINS) --group test -e ".[$(EXTRAS)]"
	touch $@

$(VENV)/.docs: $(VENV)/.product
	$(BIN)/pip install -q --group docs
	touch $@

$(VENV)/.tasks: $(VENV)/.tests
	$(BIN)/pip install -q --group tasks
	touch $@

$(VENV)/.lint: $(VENV)/.tests
	$(BIN)/pip install -q --group lint
	touch $@
