PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: train test lint peers

# Each run has a file of its own, so none overwrites another.
train: $(VENV)/.product
	$(BIN)/tdlab train backgammon $(ARGS)

test: lint
	$(BIN)/pytest -q
	NUMBA_BOUNDSCHECK=1 NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=$(VENV)/checked-kernels \
		$(BIN)/pytest -q -m kernels

lint: $(VENV)/.tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

peers: $(VENV)/.tests
	$(BIN)/pip install -q --group peers

$(VENV)/.product: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q "pip>=25.1"
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.tests: $(VENV)/.product
	$(BIN)/pip install -q --group test -e ".[sb3,cluster,openspiel,render]"
	touch $@
