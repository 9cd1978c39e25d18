# Each target sets up what it needs. Only Python, make and git are assumed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST_ARGS ?=
BENCH ?=
GPU_CHECK_ARGS ?=
# The tests start the CLI many times, and each start would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-images lint docs bench fuzz gpu-check

demo: $(VENV)/.core
	@if docker info >/dev/null 2>&1 && tests/rigs/build-images.sh tiny; then \
	  set -x; $(BIN)/containerize gen --profile dgx-mig --image containerize-test:tiny --smoke --cpu; \
	else \
	  $(BIN)/containerize gen --profile dgx-mig && \
	  echo "The smoke run was skipped: it needs a Docker engine and a small Python image." >&2; \
	fi

test: $(VENV)/.test
	$(BIN)/pytest $(PYTEST_ARGS)

test-slow: $(VENV)/.test
	$(BIN)/pytest -m slow $(PYTEST_ARGS)

test-images:
	tests/rigs/build-images.sh

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.test
	$(BIN)/python -m tests.reference_pages

bench: $(VENV)/.test
	$(BIN)/python -m benchmarks.run $(BENCH)

fuzz: $(VENV)/.test
	$(BIN)/python -m tests.fuzz

# It installs only where containerize is missing, so that it also runs on a machine with no network.
gpu-check:
	@test -x $(BIN)/containerize || $(MAKE) $(VENV)/.core
	@$(BIN)/python -m tests.gpu_check $(GPU_CHECK_ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e .
	@touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e '.[$*]'
	@touch $@
