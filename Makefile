# Each target sets up the virtual environment if need be, and recompiles the sources that changed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check
PYTEST := $(BIN)/python -m pytest --numprocesses=logical --maxprocesses=8 --dist=worksteal
CYTHON_SOURCES := $(shell find mltk -name '*.pyx' -o -name '*.pxd')
STUBBED_MODULES := $(subst /,.,$(basename $(shell find mltk -name '*.pyi')))
BUILD_INPUTS := pyproject.toml setup.py $(CYTHON_SOURCES) $(shell find mltk -name '*.[ch]')
# pip would compile in a new temporary folder each time. This file names a lasting one.
KEEP_OBJECTS := DIST_EXTRA_CONFIG="$(VENV)/build.cfg"
# Bytecode is compiled at the first import, not at installation, so it must be kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs wheel fuzz benchmark clean
.PHONY: clang plain oldest sanitize sanitize-threads aarch64 windows

demo: $(VENV)/.mltk
	$(BIN)/python examples/demo.py

test: $(VENV)/.mltk $(VENV)/.needs-test
	$(TEST_ENV) $(PYTEST) $(TEST_OPTIONS) $(or $(ARGS),$(TESTS))

lint: $(VENV)/.mltk $(VENV)/.needs-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" $(BIN)/cython-lint $(CYTHON_SOURCES)
	$(BIN)/mypy
	$(BIN)/stubtest --concise --ignore-disjoint-bases --mypy-config-file pyproject.toml \
		--allowlist .ci/stubtest-allowlist.txt $(STUBBED_MODULES)

docs: $(VENV)/.mltk $(VENV)/.needs-docs
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env \
		--doctree-dir $(VENV)/doctrees docs $(or $(SITE),build/docs)

wheel: $(VENV)/.mltk
	$(PIP_INSTALL) build
	find $(VENV)/build/lib -type f ! -name '*.so' -delete
	$(KEEP_OBJECTS) $(BIN)/python -m build --no-isolation --sdist --wheel \
		--outdir $(or $(DIST),dist) >$(VENV)/wheel.log 2>&1 || { cat $(VENV)/wheel.log; exit 1; }

fuzz: $(VENV)/.mltk $(VENV)/.needs-test
	MLTK_FUZZ_ROUNDS=$(or $(ROUNDS),100000) $(PYTEST) -m fuzz tests

benchmark: $(VENV)/.mltk $(VENV)/.needs-benchmark
	$(BIN)/python benchmarks/race.py $(DATA) $(ARGS)

clean:
	rm -rf build dist *.egg-info $(VENV)/build $(VENV)/.mltk
	find mltk -name '*.so' -delete

# The other builds. Each has a copy of the sources and an environment of its own in build/<target>.
COPIED := .ci CHANGELOG.md LICENSE MANIFEST.in Makefile README.md benchmarks conftest.py docs \
	examples mltk pyproject.toml setup.py tests
COPY = mkdir -p build/$@ && (cd build/$@ && rm -rf $(COPIED) .venv/.mltk) && \
	tar -cf - --exclude='*.so' --exclude=__pycache__ $(COPIED) | tar -C build/$@ -xf -
TEST_COPY = $(MAKE) -C build/$@ test VENV=.venv
library = $(shell gcc -print-file-name=$(1))

clang:
	$(COPY)
	$(TEST_COPY) CC=clang

plain:
	$(COPY)
	$(TEST_COPY) MLTK_PLAIN_LOOPS=1

oldest:
	$(COPY)
	$(PYTHON) .ci/requirements.py oldest >build/$@/constraints.txt
	$(TEST_COPY) PIP_CONSTRAINT=constraints.txt

# The sanitizers need GCC on Linux. Python is not built with them, so their library is preloaded.
SANITIZED := CC=gcc MLTK_BOUNDS_CHECKS=1 TEST_OPTIONS='--capture=sys -m "not measures_memory"'

# joblib would take the default quarantine of freed memory for a leak, and stop its workers.
sanitize:
	$(COPY)
	$(TEST_COPY) $(SANITIZED) TESTS='tests/solvers tests/svm' \
		CFLAGS='-fno-wrapv -fsanitize=address,undefined -fno-sanitize-recover=undefined' \
		TEST_ENV='ASAN_OPTIONS=detect_leaks=0:quarantine_size_mb=64 \
			LD_PRELOAD=$(call library,libasan.so):$(call library,libstdc++.so)'

# ThreadSanitizer cannot start threads in the forked child of a process that has several.
sanitize-threads:
	$(COPY)
	$(TEST_COPY) $(SANITIZED) CFLAGS=-fsanitize=thread \
		TESTS='tests/solvers tests/svm \
			-k "(thread or resources) and not (test_thread_count.py or fork)"' \
		TEST_ENV='TSAN_OPTIONS=halt_on_error=1 OPENBLAS_NUM_THREADS=1 \
			LD_PRELOAD=$(call library,libtsan.so)'

aarch64:
	$(COPY)
	$(MAKE) -C build/$@ .venv/.needs-base VENV=.venv
	build/$@/.ci/aarch64 $(or $(ARGS),tests/solvers)

# Debian keeps clang-cl under that name only in LLVM's own folder.
windows: $(VENV)/.needs-base
	PATH="$(or $(LLVM),/usr/lib/llvm-19)/bin:$$PATH" $(BIN)/python .ci/windows.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.mltk: $(BUILD_INPUTS) $(VENV)/.needs-base
	@echo "Installing mltk into $(VENV); the first time, compiling takes a minute or two."
	@printf '[%s]\nbuild_lib = $(VENV)/build/lib\nbuild_temp = $(VENV)/build/temp\n' \
		build build_ext >$(VENV)/build.cfg
	$(KEEP_OBJECTS) $(PIP_INSTALL) --no-build-isolation --no-deps --editable .
	@touch $@

$(addprefix $(VENV)/.needs-,test lint docs benchmark): $(VENV)/.needs-base

$(VENV)/.needs-%: pyproject.toml | $(BIN)/python
	$(BIN)/python .ci/requirements.py $* >$@.txt
	$(PIP_INSTALL) --requirement $@.txt
	@touch $@
