# Debian's kernels, for the tests and benchmarks that boot one under QEMU. They are only unpacked.

.PHONY: test-guest compare-kernels

setup-all: .tools/.setup-guest

# The tests of a file or a class share their boots, so each stays with one worker.
test-guest: setup-all build ## Run the tests that boot real kernels
	MAKEFLAGS= pytest -n $(JOBS) --dist loadscope --durations 10 tests/guest

.tools/.setup-guest: | .venv/.built .venv/.setup-test-all
	@echo "setup: unpacking Debian's kernels into ~/.cache/wiretick/guest, 1 GB; none is installed"
	@python -m rig.guest --fetch
	@touch $@

compare-kernels: setup-all build ## Compare the master's jitter on two kernels: A=... B=... [OUT=...]
	python -m rig.guest.compare "$(or $(A),6.12)" "$(or $(B),6.12-rt)" \
		--out "$(or $(OUT),runs/kernels-$$(date +%Y%m%d-%H%M%S))"
