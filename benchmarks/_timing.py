"""Times a whole command."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Timed:
    wall_s: float
    cpu_s: float
    peak_mb: float
    output: bytes

    def __str__(self) -> str:
        return f"{self.wall} ({self.cpu_s:.2f} s of CPU)"

    @property
    def wall(self) -> str:
        return f"{self.wall_s:.2f} s"


def timed(*command: str | Path, env: Mapping[str, str] | None = None) -> Timed:
    """Its output goes to a file, so that no reader holds it up."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started_s = time.perf_counter()
        child = subprocess.Popen(command, stdout=output, stderr=errors, env=env)
        _, status, usage = os.wait4(child.pid, 0)
        wall_s = time.perf_counter() - started_s
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            errors.seek(0)
            raise SystemExit(f"{command} failed: {errors.read().decode(errors='replace')}")
        output.seek(0)
        cpu_s = usage.ru_utime + usage.ru_stime
        return Timed(wall_s, cpu_s, usage.ru_maxrss * 1024 / 1e6, output.read())


def median(runs: Iterable[Timed]) -> Timed:
    """By wall time."""
    ordered = sorted(runs, key=lambda run: run.wall_s)
    return ordered[len(ordered) // 2]
