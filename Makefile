# Every target builds .venv first if it has to.
PYTHON ?= python3
TORCH ?= 2.13.0
BIN := .venv/bin
STAMP := .venv/torch-$(TORCH).ready

.DEFAULT_GOAL := help
.PHONY: help setup check test test-slow lint gate inspect archives test-releases parity mutants sweep harm bench bench-large bench-migrate bench-requests

help: ## List these targets. ARGS=... is passed on to each one's command
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

setup: $(STAMP) ## Build .venv with pip and torch 2.13.0 (TORCH= picks another)

$(STAMP): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "bc-suite needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	rm -f .venv/torch-*.ready
	$(BIN)/python -m pip install 'torch==$(TORCH)' -e '.[dev]'
	$(BIN)/python -m compileall -q bc_suite
	touch $@

check: setup ## Replay the corpus under that torch: the main job (ARGS='-k constructors', '-k op-clamp')
	$(BIN)/bc-suite check $(ARGS)

test: setup ## Run the quick tests, the gate, and the corpus as one test an archive
	$(BIN)/python -m pytest -q -n auto --dist worksteal -m 'not slow' --bc-suite $(ARGS)

test-slow: setup ## Run the slow tests that need no other release
	$(BIN)/python -m pytest -q -n auto --dist worksteal -m slow --ignore tests/releases $(ARGS)

lint: setup ## Run ruff and mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

gate: setup ## Compare that torch's schemas with the baseline
	$(BIN)/bc-suite gate $(ARGS)

inspect: setup ## Show a fixture and its IR: CASE=1.0.1/zeros, or CASE=zeros for its oldest writer's
	@test -n '$(CASE)' || { echo 'Name a fixture: make inspect CASE=1.0.1/zeros' >&2; exit 2; }
	@set -- $$(ls -d archives/$(CASE) archives/$(CASE).pt archives/$(CASE).ptl archives/*/$(CASE) archives/*/$(CASE).pt \
		archives/*/$(CASE).ptl 2>/dev/null | grep '\.ptl\?$$' | sort -V); \
	test $$# -gt 0 || { echo 'There is no fixture $(CASE); archives/index.json lists them' >&2; exit 2; }; \
	$(BIN)/bc-suite inspect "$$1" $(ARGS) $(if $(ARGS),,&& echo && cat "$${1%.pt}.ir")

archives: setup ## Add new fixtures and verify frozen ones (RELEASES="1.0.1 1.6.0", or all)
	$(BIN)/python -m generators $(RELEASES) $(ARGS)

test-releases: setup ## Run the tests that need other releases, installing them (RELEASES= limits which)
	BC_SUITE_RELEASES='$(or $(RELEASES),all)' $(BIN)/python -m pytest -q tests/releases $(ARGS)

parity: setup ## Compare eager, -O, archived and compiled runs (ARGS='--torch 1.12 -k softmax')
	$(BIN)/python -m quality.parity $(ARGS)

mutants: setup ## Plant regressions in torch, and list those that the corpus misses (ARGS='--seed 7')
	$(BIN)/python -m quality.mutants $(ARGS)

sweep: setup ## Look for unlisted breaks in archives from old releases (RELEASES=)
	$(BIN)/python -m quality.sweep $(RELEASES) $(ARGS)

harm: setup ## Upgrade the corpus, and fail if a fixture that matched its golden no longer does
	$(BIN)/python -m quality.harm $(ARGS)

bench: setup ## Measure speed, as ratios
	$(BIN)/python -m quality.bench $(ARGS)

bench-large: setup ## Measure what long code, each limit and a 2 GB archive cost (uses 4 GB of disk)
	$(BIN)/python -m quality.large

bench-requests: setup ## Measure how recording and checking grow with the requests (uses 700 MB of disk)
	$(BIN)/python -m quality.requests

bench-migrate: setup ## Measure how migrate grows with the files, and resumes after a kill (installs torch 1.6)
	$(BIN)/python -m quality.migration $(ARGS)
