# The timestamper's bitstreams and its linter. Its simulations and proofs run under pytest.

.PHONY: bitstreams bitstream load flash lint-rtl prove test-netlist

LINT += lint-rtl
CHECKS += bitstreams

BOARDS := ulx3s-12f ulx3s-25f ulx3s-45f ulx3s-85f icebreaker
RTL := fpga/rtl/generated/stream_pkg.sv fpga/rtl/timestamper_pkg.sv
RTL += $(filter-out $(RTL),$(wildcard fpga/rtl/*.sv))

ifneq ($(filter bitstream load flash,$(MAKECMDGOALS)),)
ifneq ($(words $(BOARD)) $(filter $(BOARD),$(BOARDS)),1 $(BOARD))
$(error name the board with BOARD=, one of: $(BOARDS))
endif
endif

# openFPGALoader knows the iCEBreaker by the wiring of its FTDI chip, and always writes its flash.
LOADER = openFPGALoader --board $(if $(filter icebreaker,$(BOARD)),ice40_generic,ulx3s)

bitstreams: build/fpga/ulx3s-12f.bit build/fpga/icebreaker.bit ## Build a bitstream for each board

bitstream: build/fpga/$(BOARD).bit ## Build the bitstream of BOARD, such as ulx3s-85f or icebreaker

flash load: build/fpga/$(BOARD).bit
	@command -v openFPGALoader >/dev/null || \
		{ echo "$@: install openFPGALoader; Debian's package is openfpgaloader" >&2; exit 2; }
	$(LOADER) $(if $(filter flash,$@),--write-flash) $<

load: ## Build that bitstream and load it into BOARD
flash: ## The same, into the board's flash, so that it outlasts the power

build/fpga/%.bit: $(RTL) $(wildcard fpga/boards/*/* fpga/*.py) | .venv/.setup-fpga
	@python -m fpga.bitstream $*

.venv/.setup-fpga: constraints.txt tools/requirements-test-all.txt | .venv/.setup-build
	@echo "setup: installing from PyPI into .venv: Yosys and nextpnr"
	@pip install -q -c constraints.txt $$(grep -o '^yowasp-[a-z0-9-]*' tools/requirements-test-all.txt)
	@touch $@

VERILATOR_LINT := verilator --lint-only -Wall --quiet --timing $(RTL)

lint-rtl: .venv/.setup-build
	@echo "lint: verilator on the RTL and the boards"
	@$(VERILATOR_LINT) fpga/sim/timestamper_sim_top.sv --top-module timestamper_sim_top
	@$(foreach board,ulx3s icebreaker,$(VERILATOR_LINT) fpga/boards/pll_model.sv \
		$(wildcard fpga/boards/$(board)/*.sv) --top-module $(board)_top &&) true

prove: setup-all ## Run the RTL's proofs by themselves, keeping their traces in build/fpga
	@python -m fpga.prove

test-netlist: setup-all ## Simulate the iCEBreaker's synthesised netlist
	pytest tests/fpga/netlist_simulation.py
