# Each target sets up the virtual environment if need be, and rebuilds mltk when a source changed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BUILD_INPUTS := pyproject.toml setup.py \
	$(wildcard mltk/_solvers/*.pyx mltk/_solvers/*.pxd mltk/_solvers/*.h mltk/_solvers/simd/*)

# Installs an extra's requirements without building mltk a second time.
install_extra = $(BIN)/python -c 'import tomllib; \
	print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["$(1)"], sep="\n")' \
	> $@.txt && $(BIN)/python -m pip install --quiet --requirement $@.txt

.PHONY: demo test lint benchmark clean

demo: $(VENV)/.mltk
	$(BIN)/python examples/demo.py

test: $(VENV)/.mltk $(VENV)/.extra-test
	$(BIN)/python -m pytest

lint: $(VENV)/.mltk $(VENV)/.extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" $(BIN)/cython-lint mltk/_solvers/*.pyx mltk/_solvers/*.pxd
	$(BIN)/mypy

benchmark: $(VENV)/.mltk $(VENV)/.extra-benchmark
	$(BIN)/python benchmarks/race.py $(DATA) $(ARGS)

clean:
	rm -rf build dist *.egg-info mltk/_solvers/*.so $(VENV)/.mltk

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.mltk: $(BUILD_INPUTS) | $(BIN)/python
	@echo "Installing mltk into $(VENV); compiling takes a minute or two."
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.extra-%: pyproject.toml | $(BIN)/python
	@$(call install_extra,$*)
	@touch $@
