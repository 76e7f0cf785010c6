"""The RTL's files, and the open tools that read them."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

FPGA = Path(__file__).resolve().parent
BUILD = FPGA.parent / "build/fpga"


class FlowError(Exception):
    """A tool failed, or its result is not good enough."""


def rtl_sources() -> list[Path]:
    """Return all of the RTL, with the packages first."""
    packages = [FPGA / "rtl/generated/stream_pkg.sv", FPGA / "rtl/timestamper_pkg.sv"]
    return packages + sorted(set((FPGA / "rtl").glob("*.sv")) - set(packages))


def gather(files: Iterable[Path], folder: Path) -> list[str]:
    """Copy files to where a tool will run, and return their names there.

    The tools are WebAssembly, and do not see every folder of the machine.
    """
    folder.mkdir(parents=True, exist_ok=True)
    return [Path(shutil.copy(file, folder)).name for file in files]


def run_tool(folder: Path, tool: str, *arguments: str) -> str:
    """Run a tool in a folder, and keep its log there. Return the log."""
    if shutil.which(tool) is None:
        raise FlowError(f"{tool} is not installed; run make setup-all")
    log = folder / f"{tool.removeprefix('yowasp-')}.log"
    with log.open("w") as output:
        done = subprocess.run(
            [tool, *arguments], cwd=folder, stdout=output, stderr=output, check=False
        )
    text = log.read_text(errors="replace")
    if done.returncode:
        errors = [
            line for line in text.splitlines() if re.search("(?i)error:|failed|unreached", line)
        ]
        raise FlowError("\n".join([f"{tool} failed; see {log}", *errors[:5]]))
    return text
