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
	@if command -v actionlint >/dev/null; then :; \
	elif conda=$$(command -v micromamba || command -v mamba || command -v conda); then \
		echo "setup: installing from conda-forge into .tools: actionlint $(ACTIONLINT_VERSION)"; \
		"$$conda" create -q -y -p "$(CURDIR)/.tools/actionlint" --override-channels -c conda-forge \
			actionlint=$(ACTIONLINT_VERSION) >/dev/null && \
		mkdir -p .tools/bin && ln -sf ../actionlint/bin/actionlint $@; \
	else \
		echo "setup: found no actionlint, and no micromamba, mamba or conda to install it with"; \
	fi
