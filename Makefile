# Each target works as the first command in a fresh clone. docs/development.md describes them.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# setuptools would print a general remark on editable installs as a warning.
INSTALL := PYTHONWARNINGS="ignore:Editable installation" \
	$(BIN)/python -m pip install --quiet --no-build-isolation
KERNELS := $(wildcard src/fasttree/_core/*/*)
FUZZ_SECONDS ?= 600

.PHONY: demo tools test lint bench bench-quick sanitize fuzz sanitized-build clean

demo: $(VENV)/built
	$(BIN)/fasttree evaluate examples/penguins.csv --target species

# All that `test`, `lint` and `sanitize` install. After it they can run side by side.
tools: $(VENV)/built $(VENV)/extra-test $(VENV)/extra-lint $(VENV)/extra-all

test: $(VENV)/built $(VENV)/extra-test
	$(BIN)/python -m pytest $(ARGS)

# The libraries of the extra `all` are there so that mypy sees their types.
lint: $(VENV)/extra-lint $(VENV)/extra-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $(filter %.pyx %.pxd,$(KERNELS))
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/built $(VENV)/extra-bench
	$(BIN)/python -m pytest benchmarks $(ARGS)

bench-quick: $(VENV)/built $(VENV)/extra-bench
	$(BIN)/python -m pytest benchmarks --quick $(ARGS)

# Python itself is not sanitized, so the runtime is preloaded; with it the C++ library, whose
# exceptions it must intercept. Python keeps memory at exit, which would be reported as leaks.
SANITIZED = PYTHONSAFEPATH=1 PYTHONPATH=$(CURDIR)/build/sanitize/lib:$(CURDIR) PYTHONMALLOC=malloc \
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) libstdc++.so.6" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 \
	$(BIN)/python

SANITIZED_TESTS = $(SANITIZED) -m pytest -o pythonpath= --capture=sys -p no:cacheprovider

# The tests that hand generated input to a kernel; then the plain tests of the remaining kernels.
sanitize: sanitized-build $(VENV)/extra-test
ifdef ARGS
	$(SANITIZED_TESTS) $(ARGS)
else
	$(SANITIZED_TESTS) -m "hypothesis or fuzz" \
		tests/io tests/schema tests/fuzz tests/models tests/partitioned/test_exactness.py tests/tree
	$(SANITIZED_TESTS) tests/lookahead/test_search.py tests/models/test_node_values.py
endif

fuzz: sanitized-build $(VENV)/extra-test
	$(SANITIZED) -m tests.fuzz model_file --seconds $(FUZZ_SECONDS) $(ARGS)
	$(SANITIZED) -m tests.fuzz inputs --seconds $(FUZZ_SECONDS) $(ARGS)

sanitized-build: $(VENV)/created
	FASTTREE_SANITIZE=1 CC=gcc $(BIN)/python setup.py --quiet build \
		--build-base build/sanitize --build-lib build/sanitize/lib

clean:
	rm -rf $(VENV) build dist *.egg-info fasttree/_core/*.so fasttree/_core/*/*.so

$(VENV)/created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip setuptools Cython
	@touch $@

# pip compiles every kernel; once the package is installed, setup.py compiles only what changed.
$(VENV)/built: $(VENV)/created pyproject.toml setup.py $(KERNELS)
	@echo "Compiling the kernels, which takes about three minutes on two cores."
	$(if $(filter-out src/%,$?),$(INSTALL) --editable .,$(BIN)/python setup.py --quiet build_ext --inplace)
	@touch $@

$(VENV)/extra-%: $(VENV)/created pyproject.toml
	$(INSTALL) --only-deps ".[$*]"
	@touch $@
