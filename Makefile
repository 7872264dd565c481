PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench gpu

run: .venv/.run
	$(BIN)/python train.py

test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python benchmarks/speed.py $(PARTS)

# It installs nothing: a GPU's machine brings its own Python, with numba-cuda.
gpu:
	PYTHONPATH=. $(PYTHON) benchmarks/gpu.py

.venv/.run: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/.dev: .venv/.run
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@
