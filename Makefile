# make             run both papers' studies and write reports/index.html
# make test        run the tests; with SLOW=1 also those that deploy or compile from nothing
# make lint        check style, types and the direction of imports
# make benchmarks  time itemgaps beside its peers
# make pins        regenerate all pins from pyproject.toml (needs micromamba)
# make install     only set up .venv, which the others do first
#
# ARGS goes to the target's command, as in: make ARGS="--config replications=50"

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps

.PHONY: all test lint benchmarks pins install

all: install
	$(BIN)/snakemake --cores 16 $(ARGS)
	@$(BIN)/python -m itemgaps.cli.last_lines $(ARGS)

test: .venv/r-installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile \
		$(if $(SLOW),,-m "not slow") $(ARGS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/peers-installed
	$(BIN)/python -m benchmarks $(ARGS)

pins: install
	$(BIN)/python scripts/pin.py

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "itemgaps needs Python 3.11 or later. Name one: make PYTHON=python3.12"; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@echo "Installing the pinned packages into .venv, which takes a minute or two."
	$(INSTALL) --requirement requirements.txt --editable .
	touch $@

# In this mode the bridge to R installs without R, and serves whichever R is on the PATH.
.venv/r-installed: tests/requirements.txt .venv/installed
	RPY2_CFFI_MODE=ABI $(INSTALL) --requirement $<
	touch $@

.venv/peers-installed: benchmarks/requirements.txt .venv/installed
	$(INSTALL) --requirement $<
	touch $@
