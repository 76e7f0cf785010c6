# cargo builds EtherCrab, a master that the slave model is tested against. Debian's is too old.

RUST_VERSION := 1.90.0

setup-all: .tools/bin/cargo

.tools/bin/cargo:
	@tools/conda_tool.sh cargo rust=$(RUST_VERSION)
