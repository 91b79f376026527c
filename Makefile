# make demo          install what is missing, build, and convert a small archive (no PyTorch)
# make test          ctest, then pytest against real PyTorch and real runtimes
# make lint          clang-format, clang-tidy, ruff, mypy and tsc; `make format` fixes what it can
# make conformance   the whole suites, held to tests/conformance/expected_refusals
# make test-devices  models in the runtimes of GPUs and of an NPU; needs micromamba
# make zoo           every architecture of transformers, timm and diffusers; writes docs/models.md
# make dist          the programs and the wheels of a release, in dist/; `make test-dist` tests them
# make sanitize      ctest under AddressSanitizer and UndefinedBehaviorSanitizer
# make fuzz          each fuzzer for a minute; or ARGS="--only convert --seconds 1200"
# make bench         the benchmarks; choose some with ARGS="convert latency"
#
# PRESET is a CMake preset. VENV names a Python environment of your own, which is left as it is.

PRESET ?= release
VENV ?= .venv
JOBS ?= $(shell nproc)

BIN := $(VENV)/bin
PT2C := $(CURDIR)/build/$(PRESET)/pt2c
export PT2C
# With relative paths in its keys, ccache also serves the packages that the tests build elsewhere.
export CCACHE_BASEDIR ?= $(CURDIR)

sources = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))
CXX_FILES = $(call sources,'*.cpp' '*.cc' '*.h' '*.hpp')
# The one in tests/conformance needs the headers of an ExecuTorch release, and is built on demand.
TIDIED_FILES = $(filter-out tests/conformance/%,$(filter %.cpp %.cc,$(CXX_FILES)))
TYPED_PYTHON = $(call sources,'tools/*.py' 'bench/*.py' 'python/*.py' 'python/*.pyi')

.PHONY: build venv demo test test-unit test-e2e lint lint-cxx lint-python format conformance bench
.PHONY: sanitize fuzz python-module zoo dist test-dist lint-pages test-devices

build:
	@scripts/install-packages build
	cmake --preset $(PRESET)
	cmake --build build/$(PRESET) --parallel $(JOBS)

venv: $(if $(filter .venv,$(VENV)),.venv/installed)

.venv/installed: requirements.txt
	@scripts/install-packages test
	@scripts/make-venv .venv
	@touch $@

# PYTHONPATH=build/$(PRESET)/python then imports the package from its sources.
python-module: build venv
	cmake --preset $(PRESET) -DPT2C_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(BIN))/python
	cmake --build build/$(PRESET) --parallel $(JOBS)

demo: build
	build/$(PRESET)/pt2c inspect tests/archives/torch-2.14.1.pt2
	build/$(PRESET)/pt2c convert tests/archives/torch-2.14.1.pt2 -o build/demo.onnx
	@ls -l build/demo.onnx

test: test-unit test-e2e

test-unit: build
	ctest --preset $(PRESET) --parallel $(JOBS)

test-e2e: python-module
	$(BIN)/python -m pytest --quiet --numprocesses $(JOBS) --maxprocesses 4 --dist worksteal $(ARGS)

test-devices: python-module
	$(BIN)/python -m pytest --quiet --numprocesses $(JOBS) --maxprocesses 4 -m devices tests/e2e/devices $(ARGS)

sanitize:
	@scripts/install-packages build sanitize
	cmake --preset sanitize
	cmake --build build/sanitize --parallel $(JOBS)
	ctest --preset sanitize --parallel $(JOBS)

# The seeds are printed by the quicker build.
fuzz: build venv
	@scripts/install-packages sanitize
	cmake --preset fuzz
	cmake --build build/fuzz --parallel $(JOBS) --target fuzzers
	PYTHONPATH=tests/conformance $(BIN)/python tests/fuzz/run.py $(ARGS)

lint: lint-python lint-pages lint-cxx

lint-pages:
	@scripts/install-packages lint
	tsc --project src/report

# clang-tidy needs the compile commands and the generated headers.
lint-cxx: python-module
	@scripts/install-packages lint
	@echo clang-format; clang-format --dry-run --Werror $(CXX_FILES) </dev/null
	@test -f build/$(PRESET)/compile_commands.json || \
	  cmake --preset $(PRESET) -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
	@echo clang-tidy; echo $(TIDIED_FILES) | \
	  xargs -r -n 1 -P $(JOBS) clang-tidy --quiet --warnings-as-errors='*' -p build/$(PRESET) \
	    --extra-arg=-Wno-unknown-warning-option

lint-python: venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(TYPED_PYTHON)

format: venv
	@scripts/install-packages lint
	@echo clang-format; clang-format -i $(CXX_FILES) </dev/null
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# ARGS=--update rewrites the expected refusals.
conformance: python-module
	@PYTHON=$(BIN)/python tests/conformance/run-all $(ARGS)

# ARGS="--peer onnx" also runs PyTorch's own exporter. No process may take over 12 GB.
zoo: build venv
	prlimit --data=12000000000 $(BIN)/python tests/conformance/zoo_table.py $(ARGS)

# ARGS may name platforms, such as linux-x86_64.
dist: venv
	@scripts/install-packages build
	$(BIN)/python tools/make_dist.py $(ARGS)

# Wine is set up first, as two tests that start at once would race to do it.
test-dist: build venv
	@scripts/install-packages dist
	WINEDEBUG=-all wineboot --init
	WINEDEBUG=-all $(BIN)/python tools/make_dist.py --test
	$(BIN)/python -m pytest --quiet tests/dist

bench: python-module
	$(BIN)/python -m bench $(ARGS)
