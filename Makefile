# Each target sets up what it needs in .venv.
#   PYTHON=/path/to/python  another interpreter for a new .venv
#   TORCH=cpu               PyTorch's CPU build: on Linux the default brings gigabytes of CUDA

PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install $(PIP_OPTIONS) --constraint constraints.txt
# torch crashes beside faiss on macOS, so the tests that import it get their own process.
TORCH_TESTS := tests/models/networks tests/offline/learning

export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo install test lint trials benchmark smoke
.NOTPARALLEL:

demo: install
	@$(BIN)/maywant demo $(ARGS)

install: .venv/has-maywant

test: .venv/has-dev
	$(BIN)/pytest -q -p no:cacheprovider $(TORCH_TESTS) & beside=$$!; \
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder \
		$(addprefix --ignore ,$(TORCH_TESTS)); \
	status=$$?; wait $$beside && exit $$status

lint: .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

trials: .venv/has-dev
	$(BIN)/pytest $(addprefix --ignore ,$(TORCH_TESTS)) -m slow $(ARGS)

benchmark: .venv/has-benchmarks
	$(BIN)/python -m benchmarks $(ARGS)

smoke:
	bash docker/smoke.sh

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' || \
		{ echo 'maywant needs Python 3.14: make demo PYTHON=/path/to/python' >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/has-maywant: pyproject.toml constraints.txt | $(BIN)/pip
ifeq ($(TORCH),cpu)
	$(INSTALL) --no-deps --index-url https://download.pytorch.org/whl/cpu torch
endif
	$(INSTALL) --editable .
	@touch $@

.venv/has-dev .venv/has-benchmarks: .venv/has-%: .venv/has-maywant
	$(INSTALL) --editable '.[$*]'
	@touch $@
