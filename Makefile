# Each target sets up the virtual environment if need be, and rebuilds mltk when a source changed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CYTHON_SOURCES := $(shell find mltk -name '*.pyx' -o -name '*.pxd')
BUILD_INPUTS := pyproject.toml setup.py $(CYTHON_SOURCES) $(shell find mltk -name '*.[ch]')

# Installs an extra's requirements without building mltk a second time.
install_extra = $(BIN)/python -c 'import tomllib; \
	print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["$(1)"], sep="\n")' \
	> $@.txt && $(BIN)/python -m pip install --quiet --requirement $@.txt

.PHONY: demo test lint sanitize fuzz benchmark clean

demo: $(VENV)/.mltk
	$(BIN)/python examples/demo.py

test: $(VENV)/.mltk $(VENV)/.extra-test
	$(BIN)/python -m pytest

lint: $(VENV)/.mltk $(VENV)/.extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" $(BIN)/cython-lint $(CYTHON_SOURCES)
	$(BIN)/mypy

# A second build, apart from the checkout's. It needs GCC on Linux.
SANITIZED := build/sanitized
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=undefined
sanitize: $(VENV)/.mltk $(VENV)/.extra-test
	rm -rf $(SANITIZED) && mkdir -p $(SANITIZED)
	cp -R LICENSE README.md pyproject.toml setup.py benchmarks mltk tests $(SANITIZED)
	find $(SANITIZED) -name '*.so' -delete
	MLTK_BOUNDS_CHECKS=1 CC=gcc CFLAGS="-g1 -fno-wrapv $(SANITIZERS)" \
		$(BIN)/python -m pip install --quiet --no-deps --target $(SANITIZED)/built ./$(SANITIZED)
	cp -R $(SANITIZED)/built/mltk $(SANITIZED)
	cd $(SANITIZED) && ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
		$(abspath $(BIN))/python -m pytest --capture=sys -m "not measures_memory" tests/solvers tests/svm

fuzz: $(VENV)/.mltk $(VENV)/.extra-test
	MLTK_FUZZ_ROUNDS=$(or $(ROUNDS),100000) $(BIN)/python -m pytest -m fuzz tests

benchmark: $(VENV)/.mltk $(VENV)/.extra-benchmark
	$(BIN)/python benchmarks/race.py $(DATA) $(ARGS)

clean:
	rm -rf build dist *.egg-info $(VENV)/.mltk
	find mltk -name '*.so' -delete

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.mltk: $(BUILD_INPUTS) | $(BIN)/python
	@echo "Installing mltk into $(VENV); compiling takes about a minute."
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.extra-%: pyproject.toml | $(BIN)/python
	@$(call install_extra,$*)
	@touch $@
