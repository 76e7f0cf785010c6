"""Tunings of the whole machine, which are journalled, and restored even after a crash."""

from typing import TYPE_CHECKING, Any

from wiretick.system.apply import Applied, Outcome, applied, restore
from wiretick.system.cpus import Cpus, master_cpu, read_cpus

__all__ = [
    "Applied",
    "Cpus",
    "Outcome",
    "SystemOptions",
    "applied",
    "master_cpu",
    "read_cpus",
    "restore",
]

if TYPE_CHECKING:
    from wiretick.system.options import SystemOptions
else:

    def __getattr__(name: str) -> Any:
        """Restoring a killed run's tunings would spend most of its time importing pydantic."""
        if name != "SystemOptions":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from wiretick.system.options import SystemOptions

        return SystemOptions
