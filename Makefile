# ARGS goes to snakemake: make reproduce ARGS="--configfile workflow/presets/smoke.yaml"
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# What a run is set up with: only the workflow's packages, unless `make setup` has installed all.
WORKFLOW := $(if $(wildcard $(VENV)/.installed),setup,$(VENV)/.installed-workflow)

.PHONY: reproduce test test-quick test-oldest lint benchmarks gpu-check publish published setup

# The variable lets the workflow install torch or Surprise, if a setting needs it.
reproduce: $(WORKFLOW)
	@CONTRASHIFT_INSTALL=1 $(BIN)/snakemake --cores all $(ARGS)

test: lint
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# For use between edits.
test-quick: setup
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -m "not slow and not realdata"

# The library's tests, with each dependency at the lower bound that pyproject.toml states.
OLDEST := import tomllib; print(*(each.replace(">=", "==") for each in tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"]))
test-oldest:
	$(PYTHON) -m venv .venv-oldest
	.venv-oldest/bin/pip install --quiet --only-binary :all: pytest pyyaml $$($(PYTHON) -c '$(OLDEST)')
	CONTRASHIFT_DATA= PYTHONPATH=src .venv-oldest/bin/pytest tests/api tests/cli tests/data tests/kernels \
		tests/test_storage.py tests/completion/test_api.py tests/completion/test_fit.py \
		--ignore tests/data/test_rules.py --ignore tests/data/test_download.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint
	PYTHONPATH=src $(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

benchmarks: setup
	$(BIN)/pip install --quiet --requirement envs/benchmarks.txt
	$(BIN)/snakemake benchmarks --cores all $(ARGS)

# Checks and times both GPU engines: make gpu-check ARGS="u.data ratings.dat --output benchmarks.csv"
gpu-check: setup
	$(BIN)/python -m contrashift.benchmarks.gpu $(ARGS)

# Merges the finished settings of results/$(RUN) into results/published.
publish: RUN ?= reduced
publish: $(WORKFLOW)
	PYTHONPATH=src $(BIN)/python workflow/publish.py --run "results/$(RUN)" $(ARGS)

# Redraws results/published from its own tables, without data or training.
published: $(WORKFLOW)
	PYTHONPATH=src $(BIN)/python workflow/publish.py

# Every pin: the workflow, torch, and the tools for tests and linting.
setup: $(VENV)/.installed

$(VENV)/.installed: envs/requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement envs/requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

# Only what the default run needs, at the same pins.
$(VENV)/.installed-workflow: envs/requirements.txt pyproject.toml | $(BIN)/pip
	@echo "Installing the workflow's packages in $(VENV)."
	@$(BIN)/pip install --quiet --constraint envs/requirements.txt --editable ".[reproduce]"
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "contrashift needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	@$(PYTHON) -m venv $(VENV)

include slurm.mk
