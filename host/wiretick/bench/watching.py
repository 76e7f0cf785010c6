"""The bench that `wiretick watch` stands for."""

from collections.abc import Sequence
from typing import Any

DURATION = "30s"
"""With the start and the analysis, a report is there within a minute."""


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
