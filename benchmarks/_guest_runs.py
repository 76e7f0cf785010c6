"""What the benchmarks in counted time share.

Their runs stay in build/benchmarks/NAME/. With `RESUME=1` a benchmark keeps those that are there.
"""

import os
import shutil
import sys
from pathlib import Path

from benchmarks.results import FOLDER
from wiretick.gate.summary_paths import value_at
from wiretick.matrix import Measured

KERNEL = "6.12-rt"
SETTING = """The guest is [QEMU in counted time](reference/guest.md#counted-time): one CPU, no
    caches, and a nanosecond for each instruction. It shows a kernel's structure, and not a real
    machine's figures. Our master drives one slave on the virtual bench."""


def folder() -> Path:
    """Where this benchmark's runs go."""
    runs = FOLDER / Path(sys.argv[0]).stem
    if os.environ.get("RESUME") != "1":
        shutil.rmtree(runs, ignore_errors=True)
    return runs


def us(run: Measured, *path: str) -> float:
    """A time of the run's summary. A run that cannot be trusted ends the benchmark."""
    time_ns = value_at(run.summary or {}, path)
    if time_ns is None:
        sys.exit(f"{run.cell.name} has no {'.'.join(path)}: {run.problem}")
    return float(time_ns) / 1000


def jmax_us(run: Measured, clock: str = "external") -> float:
    """The span from the earliest cycle to the latest, against the fitted schedule."""
    return us(run, clock, "period_jitter_jmax_ns")
