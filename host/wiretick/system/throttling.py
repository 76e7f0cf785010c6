"""The share of each second that the kernel keeps from real-time threads."""

import re

from wiretick.system.held import Held, unchanged
from wiretick.system.journal import Journal
from wiretick.system.kernel import RefusedError, format_cpus

_RUNTIME = "proc/sys/kernel/sched_rt_runtime_us"
_FAIR_SERVER = "sys/kernel/debug/sched/fair_server"
_FAIR_SERVER_SINCE = (6, 12)
"""It runs ordinary tasks that have starved, above every priority, whatever `_RUNTIME` says."""


def unthrottle(journal: Journal, cpu: int | None) -> Held:
    """Let real-time threads have all of `cpu`, or of every CPU if the master has none."""
    kernel, values, detail = journal.kernel, {_RUNTIME: "-1"}, "sched_rt_runtime_us is -1"
    version = tuple(map(int, re.findall(r"\d+", kernel.read("proc/sys/kernel/osrelease"))[:2]))
    if kernel.exists(_FAIR_SERVER):
        cpus = kernel.cpus("online") if cpu is None else {cpu}
        values |= {f"{_FAIR_SERVER}/cpu{each}/runtime": "0" for each in sorted(cpus)}
        detail += f", and the fair server is off on CPU {format_cpus(cpus)}"
    elif version >= _FAIR_SERVER_SINCE:
        raise RefusedError(
            "this kernel's fair server would still take its share, and its setting is not shown; "
            "mount debugfs"
        )
    # In this order: while a limit is set, Linux may refuse a change of the fair server.
    for path, text in values.items():
        journal.write(path, text)
    return Held(detail, (unchanged(kernel, values),))
