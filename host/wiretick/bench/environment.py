"""Reads the facts about the master's machine that bear on its timing. It changes nothing.

docs/guides/doctor.md lists them. A fact that cannot be read is None. None of them is a counter, so
two runs on an unchanged machine have the same facts. A key that is added, or whose meaning changes,
would make a stored run and a new one differ: what only the doctor needs is in doctor/details.py.
"""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from fnmatch import fnmatchcase
from typing import Any

from wiretick.bench.machine import Machine
from wiretick.system.kernel import format_cpus, parse_cpus

_CPU = "sys/devices/system/cpu"
_DAEMONS = ("irqbalance", "chronyd", "ntpd", "systemd-timesyn", "ptp4l", "phc2sys")
_CAPABILITIES = {"net_raw": 13, "ipc_lock": 14, "sys_nice": 23}

# One command, so one ssh connection, and nothing to install there. Each line is `path:content`.
_SCRIPT = f"""cd "$1" || exit
export LC_ALL=C PATH="$PATH:/usr/sbin:/sbin"
nic=sys/class/net/$2
echo "architecture:$(uname -m)"
grep -aHs '' proc/cmdline proc/self/limits sys/kernel/realtime \\
  proc/sys/kernel/osrelease proc/sys/kernel/version proc/sys/kernel/sched_rt_*_us \\
  sys/devices/system/clocksource/clocksource0/current_clocksource \\
  {_CPU}/online {_CPU}/isolated {_CPU}/nohz_full {_CPU}/smt/active {_CPU}/cpuidle/current_driver \\
  {_CPU}/cpu*/cpufreq/scaling_governor {_CPU}/cpu*/cpuidle/state*/name \\
  {_CPU}/cpu*/cpuidle/state*/latency {_CPU}/cpu*/cpuidle/state*/disable \\
  proc/irq/*/smp_affinity_list "$nic/type" "$nic/device/irq" "$nic/device/uevent"
grep -Hs -m2 -E '^(model name|flags)' proc/cpuinfo
grep -Hs '^CapEff' proc/self/status
grep -Hsx {" ".join(f"-e {name}" for name in _DAEMONS)} proc/[0-9]*/comm
{{ cat "boot/config-$(cat proc/sys/kernel/osrelease)" || zcat proc/config.gz; }} 2>/dev/null |
  sed -n 's/^CONFIG_HZ=/hz:/p; s/^CONFIG_RT_GROUP_SCHED=/rt_groups:/p'
if [ -n "$2" ]; then
  ls "$nic/device/msi_irqs" 2>/dev/null | sed 's/^/msi:/'
  ethtool -c "$2" 2>/dev/null | sed 's/^/coalescing:/'
fi"""


class Files:
    """What the script printed, by path."""

    def __init__(self, printed: str) -> None:
        self._printed = printed
        self._lines: dict[str, list[str]] = defaultdict(list)
        for line in printed.splitlines():
            path, _, content = line.partition(":")
            self._lines[path].append(content.strip())

    def of_cpus(self, cpus: Set[int]) -> "Files":
        """Leave out the folders of all other CPUs."""
        return Files(
            "\n".join(
                line
                for line in self._printed.splitlines()
                if not (match := re.match(r"[^:]*/cpu(\d+)/", line)) or int(match[1]) in cpus
            )
        )

    def text(self, path: str) -> str | None:
        return "\n".join(self._lines[path]) if path in self._lines else None

    def find(self, path: str, pattern: str) -> str | None:
        match = re.search(pattern, self.text(path) or "", re.MULTILINE)
        return match[1] if match else None

    def number(self, path: str, pattern: str = r"^(-?\d+)$") -> int | None:
        found = self.find(path, pattern)
        return None if found is None else int(found)

    def cpus(self, path: str) -> str | None:
        text = self.text(path)
        return "" if text == "(null)" else text

    def all(self, pattern: str) -> dict[str, str]:
        return {p: lines[0] for p, lines in self._lines.items() if fnmatchcase(p, pattern)}


def read_environment(machine: Machine, interface: str | None) -> dict[str, Any]:
    """Return the facts as JSON values. Raises `BenchError` if the machine cannot be reached."""
    return facts_in(read_files(machine, interface), interface)


def read_files(
    machine: Machine, interface: str | None, more: str = "", arguments: Sequence[str] = ()
) -> Files:
    """Run the script, and after it `more`, whose `arguments` begin at $3."""
    script = f"{_SCRIPT}\n{more}\ntrue"
    return Files(
        machine.run(["sh", "-c", script, "wiretick", machine.root, interface or "", *arguments])
    )


def facts_in(files: Files, interface: str | None) -> dict[str, Any]:
    """Return the facts as JSON values."""
    flags = files.find("proc/cpuinfo", r"^flags\s*:(.*)")
    daemons = set(files.all("proc/*/comm").values())
    return {
        "kernel": _kernel(files),
        "cpu": {
            "architecture": files.text("architecture"),
            "model": files.find("proc/cpuinfo", r"^model name\s*:\s*(.*)"),
            "online": files.cpus(f"{_CPU}/online"),
            "isolated": files.cpus(f"{_CPU}/isolated"),
            "nohz_full": files.cpus(f"{_CPU}/nohz_full"),
            "smt": _flag(files.number(f"{_CPU}/smt/active")),
            "hypervisor": _has(flags, ["hypervisor"]),
            "governors": sorted(set(files.all(f"{_CPU}/*/scaling_governor").values())) or None,
        },
        "clock": {
            "source": files.text("sys/devices/system/clocksource/clocksource0/current_clocksource"),
            "invariant_tsc": _has(flags, ["constant_tsc", "nonstop_tsc"]),
            "daemons": sorted(daemons - {"irqbalance"}),
        },
        "idle": _idle(files),
        "scheduler": {
            "rt_runtime_us": files.number("proc/sys/kernel/sched_rt_runtime_us"),
            "rt_period_us": files.number("proc/sys/kernel/sched_rt_period_us"),
        },
        "irq": _interrupts(files) | {"irqbalance": "irqbalance" in daemons},
        "nic": interface and _nic(files, interface),
        "permissions": _permissions(files),
    }


def _flag(number: int | None) -> bool | None:
    return None if number is None else bool(number)


def _has(flags: str | None, wanted: Iterable[str]) -> bool | None:
    return None if flags is None else set(wanted) <= set(flags.split())


def _kernel(files: Files) -> dict[str, Any]:
    version = files.text("proc/sys/kernel/version")
    realtime = version and ("PREEMPT_RT" in version or files.number("sys/kernel/realtime") == 1)
    return {
        "release": files.text("proc/sys/kernel/osrelease"),
        "version": version,
        "preempt_rt": realtime,
        "hz": files.number("hz"),
        "command_line": files.text("proc/cmdline"),
    }


def _idle(files: Files) -> dict[str, Any]:
    driver = files.text(f"{_CPU}/cpuidle/current_driver")
    enabled = {
        name: files.number(f"{state}/latency") or 0
        for path, name in files.all(f"{_CPU}/*/cpuidle/state*/name").items()
        if not files.number(f"{(state := path.removesuffix('/name'))}/disable")
    }
    deepest = max(enabled, key=enabled.__getitem__, default=None)
    return {
        "driver": driver,
        "deepest_state": deepest,
        "exit_latency_us": enabled[deepest] if deepest else None,
    }


def _interrupts(files: Files) -> dict[str, Any]:
    """The CPUs that any interrupt but the NIC's may be served on."""
    own = {f"proc/irq/{irq}/smp_affinity_list" for irq in nic_interrupts(files)}
    lists = files.all("proc/irq/*/smp_affinity_list")
    return {"cpus": _union(text for path, text in lists.items() if path not in own)}


def _union(lists: Iterable[str | None]) -> str | None:
    cpus: set[int] = set()
    for text in filter(None, lists):
        with contextlib.suppress(ValueError):
            cpus |= parse_cpus(text)
    return format_cpus(cpus) or None


def nic_interrupts(files: Files) -> list[int]:
    """Those that the NIC's device names as its own."""
    named = (files.text("msi") or "").split() or files.all("sys/class/net/*/device/irq").values()
    return sorted(int(irq) for irq in named if irq.isdecimal() and irq != "0")


def _nic(files: Files, interface: str) -> dict[str, Any]:
    folder = f"sys/class/net/{interface}"
    interrupts = nic_interrupts(files)
    adaptive = files.find("coalescing", r"^Adaptive RX: (on|off)")
    return {
        "interface": interface,
        "present": files.text(f"{folder}/type") is not None,
        "driver": files.find(f"{folder}/device/uevent", r"^DRIVER=(.*)"),
        "bus": files.find(f"{folder}/device/uevent", r"^MODALIAS=(\w+):"),
        "irq_cpus": _union(files.text(f"proc/irq/{irq}/smp_affinity_list") for irq in interrupts),
        "rx_usecs": files.number("coalescing", r"^rx-usecs:\s*(\d+)"),
        "tx_usecs": files.number("coalescing", r"^tx-usecs:\s*(\d+)"),
        "adaptive_rx": adaptive and adaptive == "on",
    }


def _permissions(files: Files) -> dict[str, bool | None]:
    """What a process that this user starts may do, without capabilities of its own file."""
    mask = files.find("proc/self/status", r"^CapEff:\s*([0-9a-f]+)")
    if mask is None:
        return dict.fromkeys(("raw_socket", "priority", "locked_memory"))
    may = {name: bool(int(mask, 16) >> bit & 1) for name, bit in _CAPABILITIES.items()}
    priority = files.find("proc/self/limits", r"^Max realtime priority\s+(\S+)")
    memory = files.find("proc/self/limits", r"^Max locked memory\s+(\S+)")
    return {
        "raw_socket": may["net_raw"],
        "priority": may["sys_nice"] or priority not in (None, "0"),
        "locked_memory": may["ipc_lock"] or memory == "unlimited",
    }
