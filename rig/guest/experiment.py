"""Measures wiretick's master on a kernel, in counted time: recorded inside, analysed outside."""

import hashlib
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rig.guest.kernels import Kernel
from rig.guest.machine import Guest, boot

from wiretick.bench import load_bench
from wiretick.errors import BenchError, UsageError
from wiretick.matrix import Cell, Measured
from wiretick.matrix.runner import judged, kept, set_aside
from wiretick.runs import files, open_run
from wiretick.runs.folder_lock import owning

_COMMON = {
    "simulation.transport": "veth",  # the sockets would leave out the kernel's network stack
    "simulation.priority": 2,  # above inside.py, or replies would pile up while that works
}
_NEEDS = {
    "veth pairs (CONFIG_VETH, CONFIG_NET_NS)": "unshare --net ip link add type veth",
    "control groups (CONFIG_CGROUPS)": "test -e /sys/fs/cgroup/cgroup.procs",
}
_JOB = """
import sys
from rig.guest.inside import record
from wiretick.errors import WiretickError
try:
    record({load!r}, {benches!r})
except WiretickError as error:
    sys.exit(str(error))
"""
_PATIENCE_S = 900
_SLOWEST = 500
"""The host's seconds for each of a run's. A busy guest needs 15, and a starved master 4 times as
many; only a guest that hangs needs this many."""


def plan_cell(kernel: Kernel, load: str, variant: str, settings: Mapping[str, Any]) -> Cell:
    """Return one run. `settings` are dotted keys of a bench file."""
    # With the image in the name, no run of another build passes for this one's.
    image = hashlib.sha256(kernel.image.read_bytes()).hexdigest()[:12]
    own = {"name": f"Linux {kernel.release} ({image}) in counted time", "load": load}
    return Cell(
        load, variant, load_bench(None, {**_COMMON, **settings, **own}, units_required=True)
    )


def measure(kernel: Kernel, cells: Sequence[Cell], out: Path) -> list[Measured]:
    """Record, in one boot, each cell that has no whole, valid run in `out`. Return all of them."""
    with owning(out, "experiment"):
        if waiting := [cell for cell in cells if not kept(cell, out)]:
            with boot(kernel.image, out, counted=True) as guest:
                _check(guest)
                for load in dict.fromkeys(cell.load for cell in waiting):
                    _record(guest, [cell for cell in waiting if cell.load == load])
        runs = [open_run(out / cell.name) for cell in cells]
        for run in runs:
            if not (run.path / files.REPORT).exists():
                run.derive()
        return [judged(cell, run) for cell, run in zip(cells, runs, strict=True)]


def _check(guest: Guest) -> None:
    if lacking := [name for name, job in _NEEDS.items() if guest.run(job, check=False).returncode]:
        raise UsageError(f"{guest.kernel.image}: the virtual bench needs {' and '.join(lacking)}")


def _record(guest: Guest, cells: Sequence[Cell]) -> None:
    names = ", ".join(cell.name for cell in cells)
    print(f"guest: recording {names} on {guest.kernel.release}", file=sys.stderr)
    for cell in cells:
        set_aside(guest.shared / cell.name)
    job = _JOB.format(
        load=cells[0].load, benches={cell.name: cell.bench.model_dump_json() for cell in cells}
    )
    timeout_s = _PATIENCE_S + _SLOWEST * sum(cell.bench.duration for cell in cells) / 1e9
    done = guest.python(job, check=False, timeout_s=timeout_s)
    if done.returncode:
        raise BenchError(f"on {guest.kernel.release}: {done.stderr.strip()}")
