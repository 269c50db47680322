# Every target sets itself up, with only Python 3.14 or later. ARGS passes options on, as in
#   make book ARGS="-p iterations 20"
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
READY = $(VENV)/.installed

.PHONY: book lab kernels pdf course notebooks test test-all lint bench lock clean

book: $(READY)
	$(BIN)/smallval book $(ARGS)

lab: $(READY)
	$(BIN)/smallval lab $(ARGS)

pdf: $(READY)
	$(BIN)/smallval book --pdf $(ARGS)

course: $(READY)
	$(BIN)/smallval course $(ARGS)

# Optional: otherwise each numba kernel is compiled on first use.
kernels: $(READY)
	$(BIN)/python -c 'from smallval.evaluation import compile_kernels; compile_kernels()'

notebooks: $(READY)
	$(BIN)/smallval refresh $(ARGS)

test: $(READY)
	$(BIN)/pytest -n auto --maxprocesses 4 $(ARGS)

test-all: $(READY)
	$(BIN)/pytest -n auto --maxprocesses 4 -m "" $(ARGS)

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python benchmarks/run.py $(ARGS)

# For maintainers, and needs uv.
lock:
	uv pip compile pyproject.toml --quiet --universal --all-extras --python-version 3.14 \
		--no-header --no-annotate --output-file requirements.lock $(ARGS)

# Keeps _build/course, which may hold submissions and grades.
clean:
	[ ! -d _build ] || find _build -mindepth 1 -maxdepth 1 ! -name course -exec rm -rf {} +

$(READY): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("Python 3.14 or later is needed: try make PYTHON=python3.14")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@$(BIN)/python -c 'import sys; sys.version_info >= (3, 14) or sys.exit("$(VENV) has an older Python: delete it")'
	$(BIN)/python -m pip install --disable-pip-version-check --no-deps -r requirements.lock -e .
	touch $@
