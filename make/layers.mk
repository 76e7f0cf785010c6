# Holds the Python packages to their layers. tests/test_layers.py does so for the other parts.

.PHONY: lint-layers
LINT += lint-layers

lint-layers: .venv/.setup-check
	@echo "lint: import-linter"
	@said=$$(PYTHONPATH=host lint-imports --no-cache) || { echo "$$said"; exit 1; }
