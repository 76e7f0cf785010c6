# The benchmarks. They take over an hour and want a quiet machine, so no test runs them.

.PHONY: bench

bench: setup-all build ## Run the benchmarks and write docs/benchmarks.md (ONLY=name picks some)
	python -m benchmarks $(ONLY)
