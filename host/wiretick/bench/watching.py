"""The bench that `wiretick watch` stands for."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from wiretick.bench.loading import load_bench
from wiretick.bench.runner import OnProgress, run_bench
from wiretick.runs import Run

DURATION = "30s"
"""With the start and the analysis, a report is there within a minute."""


def watch(
    interface: str,
    out: str | os.PathLike[str],
    *,
    command: Sequence[str] = (),
    hardware_stamps: bool = False,
    tap: bool = False,
    overrides: Mapping[str, Any] | None = None,
    progress: OnProgress | None = None,
    analyse: bool = True,
) -> Run:
    """Do what `wiretick watch` does. `overrides` are keys of a bench file, such as `duration`."""
    given = dict(overrides or {})
    usual = watch_settings(
        interface, command, timed="duration" in given, tap=tap, hardware_stamps=hardware_stamps
    )
    return run_bench(load_bench(None, usual | given), out, progress=progress, analyse=analyse)


def watch_settings(
    interface: str,
    command: Sequence[str] = (),
    *,
    timed: bool = False,
    tap: bool = False,
    hardware_stamps: bool = False,
) -> dict[str, Any]:
    """Return the overrides for `load_bench`. Unless `timed`, the run may end at any time."""
    settings: dict[str, Any] = {
        "duration": DURATION,
        "may_end_early": not timed,
        "timestamper.kind": "capture",
        "timestamper.hardware_stamps": hardware_stamps,
        "timestamper.interface" if tap or hardware_stamps else "master.interface": interface,
    }
    if command:
        return settings | {"master.kind": "command", "master.command": list(command)}
    return settings | {"master.kind": "watched", "master.start_timeout": DURATION}
