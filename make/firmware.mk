# The Zephyr builds. They need a Zephyr tree, which no package registry has, so `make test-all`
# leaves them out. It tests the core and the drivers on the host, and cross-compiles them.

.PHONY: zephyr zephyr-images

CONTROLLERS := et1100 ax58100 lan9252
RENODE_VERSION := 1.16.1
RENODE_PREFIX ?= $(CURDIR)/.tools/renode
ZEPHYR_BUILD := $(CURDIR)/build/zephyr

# $(call zephyr_image,folder,board,toolchain,CMake options)
define zephyr_image
	@echo "zephyr: building $(1)"
	@cmake -S firmware/zephyr -B $(ZEPHYR_BUILD)/$(1) -G Ninja --log-level=WARNING -DBOARD=$(2) \
		-DZEPHYR_TOOLCHAIN_VARIANT=$(3) -DPython3_EXECUTABLE=$(VENV)/bin/python \
		-DCONFIG_COMPILER_WARNINGS_AS_ERRORS=y $(4) >/dev/null
	@cmake --build $(ZEPHYR_BUILD)/$(1) -- --quiet

endef

zephyr: zephyr-images build $(RENODE_PREFIX)/bin/renode ## Build and run the firmware, given ZEPHYR_BASE
	RENODE_PREFIX=$(RENODE_PREFIX) pytest -s tests/firmware/zephyr_images.py

zephyr-images: export override ZEPHYR_BASE := $(abspath $(ZEPHYR_BASE))
zephyr-images: .venv/.setup-zephyr
	@test -f "$(ZEPHYR_BASE)/VERSION" || \
		{ echo "zephyr: set ZEPHYR_BASE to a Zephyr tree; see docs/reference/firmware.md" >&2; exit 2; }
	$(foreach controller,$(CONTROLLERS),$(call zephyr_image,nucleo_$(controller),nucleo_f446re,cross-compile,\
		-DCROSS_COMPILE=$(patsubst %gcc,%,$(shell command -v arm-none-eabi-gcc)) \
		-DEXTRA_DTC_OVERLAY_FILE=controllers/$(controller).overlay))
	$(call zephyr_image,native_sim,native_sim/native/64,host,-DEXTRA_ZEPHYR_MODULES=$(CURDIR)/rig/zephyr)

.venv/.setup-zephyr: .venv/.setup-test-all tools/requirements-zephyr.txt
	@echo "setup: installing from PyPI into .venv: tools/requirements-zephyr.txt"
	@pip install -q -c constraints.txt -r tools/requirements-zephyr.txt
	@touch $@

$(RENODE_PREFIX)/bin/renode:
	@echo "setup: installing from conda-forge into $(RENODE_PREFIX): renode-cli $(RENODE_VERSION), 1 GB"
	@conda=$$(command -v micromamba || command -v mamba || command -v conda) || \
		{ echo "setup: Renode needs micromamba, mamba or conda" >&2; exit 2; }; \
		$$conda create -q -y -p $(RENODE_PREFIX) --override-channels -c conda-forge \
		renode-cli=$(RENODE_VERSION) >/dev/null
