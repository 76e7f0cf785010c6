"""Tunings of the whole machine, which are journalled, and restored even after a crash."""

from wiretick.system.apply import Applied, Outcome, applied, restore
from wiretick.system.cpus import Cpus, master_cpu, read_cpus
from wiretick.system.options import SystemOptions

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
