# Each target sets up all that it needs. Each part adds its targets in make/, and adds to LINT and
# CHECKS what `make lint` and `make test-all` should also run.

PYTHON ?= python3
JOBS ?= $(shell nproc)
VENV := $(CURDIR)/.venv
export PYTHON JOBS
export PATH := $(VENV)/bin:$(CURDIR)/.tools/bin:$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export YOWASP_CACHE_DIR ?= $(HOME)/.cache/wiretick/yowasp

MAKEFLAGS += --no-print-directory
.DEFAULT_GOAL := help
.PHONY: help demo setup setup-all build check test test-all test-slow test-c test-python test-rest
.PHONY: configure-tests lint lint-python lint-warnings formats clean
ifndef SIDE_BY_SIDE
.NOTPARALLEL:
endif

LINT := lint-warnings
CHECKS :=
include $(sort $(wildcard make/*.mk))

help: ## List the targets
	@grep -hE '^[a-z0-9%-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 24

demo: build ## Measure the master on the virtual bench for ten seconds
	wiretick run --duration 10s --out runs/demo-$$(date +%Y%m%d-%H%M%S)

# $(call side_by_side,tier,targets) runs a tier of pytest's tests, from tests/tiers.toml. Many of them
# wait on real time, so the other targets run beside them. Without -o, a step of the set-up that ran
# again would make pytest wait for all of those.
side_by_side = $(MAKE) -j 2 -o setup -o setup-all -o build SIDE_BY_SIDE=1 TIER=$(1) REST='$(2)' \
	test-python test-rest

check: .venv/.setup-check build ## While editing: ruff, mypy, the layers and the fastest tests
	+@$(call side_by_side,check,lint-python)

test: setup build ## Run the C tests and most of the Python tests
	+@$(call side_by_side,test,test-c)

test-all: test test-slow test-guest ## Run every test and linter

test-slow: setup-all build ## Run the slow tests and the linters
	+@$(call side_by_side,slow,$(CHECKS) lint)

REST = test-c $(CHECKS) lint
test-rest:
	@MAKEFLAGS=--no-print-directory nice $(MAKE) $(REST) >build/rest.log 2>&1; \
		status=$$?; cat build/rest.log; exit $$status

setup: .venv/.setup-test ## Install all that `make test` needs

setup-all: setup .venv/.setup-test-all ## Install all that `make test-all` needs

.venv/.setup-build: constraints.txt pyproject.toml tools/setup.sh $(wildcard tools/*-build.txt)
	@tools/setup.sh build
	@touch $@

.venv/.setup-test: .venv/.setup-build $(wildcard tools/*-test.txt)
	@tools/setup.sh test
	@touch $@

.venv/.setup-check: .venv/.setup-test $(wildcard tools/*-check.txt)
	@tools/setup.sh check
	@touch $@

.venv/.setup-test-all: .venv/.setup-check $(wildcard tools/*-test-all.txt)
	@tools/setup.sh test-all
	@touch $@

NATIVE := CMakeLists.txt $(shell find cmake firmware fpga/rtl fpga/sim host rig/virtual slave_sim \
	-path host/wiretick -prune -o -name __pycache__ -prune -o -type f -print 2>/dev/null)

build: .venv/.built ## Build the native parts, and install the command in .venv

.venv/.built: .venv/.setup-build $(NATIVE)
	@echo "build: the master, the slave model, the firmware and the timestamper's RTL"
	@pip install -q --no-build-isolation --no-deps --config-settings build-dir=build/release -e .
	@touch $@

configure-tests: setup
	@cmake -S . -B build/test -G Ninja -DWIRETICK_TESTS=ON -DCMAKE_BUILD_TYPE=Debug \
		-DCMAKE_C_FLAGS=-O1 -DCMAKE_CXX_FLAGS=-O1 -DPython_EXECUTABLE=$(VENV)/bin/python \
		--log-level=WARNING >/dev/null

test-c: configure-tests ## Run the C tests under ASan and UBSan (ONLY=regex picks some)
	@cmake --build build/test --target $(or $(TARGET),c_tests) -- --quiet
	ctest --test-dir build/test -j $(JOBS) --output-on-failure --no-tests=error $(if $(ONLY),-R '$(ONLY)')

test-python: $(if $(filter check test,$(TIER)),setup,setup-all) build ## Run pytest (TIER=check, test or slow picks some)
	MAKEFLAGS= pytest -n $(JOBS) --dist worksteal --durations 10 --ignore tests/guest \
		$(if $(TIER),--tier $(TIER))

lint-warnings: configure-tests
	@echo "lint: the compiler's warnings, on every native part"
	@cmake --build build/test -- --quiet

lint: setup-all configure-tests $(LINT) ## Run the linters and the type checker
	@tools/lint.sh

lint-python: .venv/.setup-check lint-layers ## Run ruff, mypy and the layer contract
	@tools/lint.sh --python

formats: .venv/.setup-build ## Generate again all that comes from rig/formats
	python -m rig.formats.generate

clean: ## Remove what was built, but not the runs
	rm -rf build .venv/.built
