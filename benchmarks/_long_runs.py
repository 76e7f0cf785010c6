"""What the benchmarks of long runs share."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from rig.synthetic import long_runs

from benchmarks._timing import Timed, timed


def write_run(recording: Path, log: Path, cycles: int, period_ns: int) -> long_runs.Truth:
    """Write it in another process, since a child starts with the peak memory of this one."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(long_runs.write_run, recording, log, cycles, period_ns).result()


def python(folder: Path, *arguments: str | Path) -> Timed:
    """Time a program that keeps its bytecode between runs, as an installed package does."""
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(folder), "PYTHONDONTWRITEBYTECODE": ""}
    return timed(sys.executable, *arguments, env=environment)


def wiretick(folder: Path, *arguments: str | Path) -> Timed:
    """Time a command."""
    return python(folder, "-m", "wiretick", *arguments)


def require_truth(summary: dict[str, Any], truth: long_runs.Truth, paired_by: str) -> None:
    """A quick answer counts only if it is right."""
    check = summary["crosscheck"]
    faults = check["unseen_by_host_count"], check["missing_on_wire_count"]
    found = check["paired_by"], summary["events"], summary["missed_cycles"], *faults
    wanted = paired_by, truth.events, truth.skipped + truth.lost, truth.delayed, truth.lost
    if found != wanted:
        raise SystemExit(f"pairing, events, missed, unseen and missing are {found}, not {wanted}")
