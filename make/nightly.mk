# What the nightly's tests need outside .venv: labgrid's coordinator and client, and actionlint.

ACTIONLINT_VERSION := 1.7.12

setup-all: .tools/.setup-labgrid .tools/bin/actionlint

.tools/.setup-labgrid: tools/requirements-labgrid.txt | .venv/.setup-build
	@echo "setup: installing from PyPI into .tools/labgrid: $<"
	@$(PYTHON) -m venv .tools/labgrid
	@.tools/labgrid/bin/python -m pip install -q -r $<
	@mkdir -p .tools/bin
	@ln -sf ../labgrid/bin/labgrid-client ../labgrid/bin/labgrid-coordinator .tools/bin
	@touch $@

.tools/bin/actionlint:
	@tools/conda_tool.sh actionlint actionlint=$(ACTIONLINT_VERSION)
