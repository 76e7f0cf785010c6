"""Reads what the doctor needs to know of the master's machine beyond the facts that a run keeps."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from typing import Any

from wiretick import native
from wiretick.bench import Bench
from wiretick.bench.environment import Files, facts_in, nic_interrupts, read_files
from wiretick.bench.machine import Machine
from wiretick.errors import UsageError
from wiretick.system.kernel import parse_cpus

CLOCKS = "sys/devices/system/clocksource/clocksource0"
FAIR_SERVER = "sys/kernel/debug/sched/fair_server"

# A disk's interrupts are listed by the nearest device above it that has any.
_SCRIPT = f"""grep -Hs '' {CLOCKS}/available_clocksource {FAIR_SERVER}/cpu*/* \\
  proc/irq/default_smp_affinity proc/irq/*/effective_affinity_list sys/block/*/mq/*/cpu_list
grep -Hs '^Uid' proc/self/status
printf 'handler:%s\\n' proc/irq/*/*/
for queue in sys/block/*/mq/1; do (
  cd -P "./$queue" 2>/dev/null || exit
  until [ -d msi_irqs ] || [ "$PWD" = / ]; do cd .. || exit; done
  printf 'disk:%s\\n' msi_irqs/*
) done
[ -z "$2" ] || ethtool -i "$2" 2>/dev/null | sed -n 's/^driver: /driver:/p'
cd "$OLDPWD"
program=$(command -v -- "$3") && program=$(readlink -f -- "$program") &&
  printf 'program:%s\\ncapabilities:%s\\n' "$program" "$(getcap "$program" 2>/dev/null)"
"""


@dataclass(frozen=True)
class Interrupt:
    """One that a device other than the NIC has asked for."""

    number: int
    name: str
    allowed: Set[int]
    served_on: Set[int]
    """Of the allowed CPUs, those that the kernel has chosen."""
    disk_queue: bool
    """It answers only requests that its allowed CPUs made, and only the kernel can move it."""


@dataclass(frozen=True)
class Details:
    """Each default stands for what is not known."""

    own_cpu: int | None = None
    """The CPU that a run gives our master."""
    interrupts: tuple[Interrupt, ...] | None = None
    default_irq_cpus: Set[int] | None = None
    clocks: tuple[str, ...] = ()
    """The clock sources on offer."""
    rt_groups: bool | None = None
    """Whether the kernel was built with CONFIG_RT_GROUP_SCHED."""
    fair_server: Mapping[int, tuple[int, int]] = field(default_factory=dict)
    """Its runtime and period in nanoseconds, for each CPU that the master may run on."""
    nic_family: str | None = None
    """The driver as ethtool names it, which is the same for all boards' variants of stmmac."""
    frames: Mapping[str, int | None] = field(default_factory=dict)
    """How many frames the NIC waits for before it interrupts, for `rx` and `tx`."""
    program: str | None = None
    capabilities: Set[str] = frozenset()
    """Those that the master's program has from its own file."""
    root: bool = False


def takes_tunings(bench: Bench) -> bool:
    """Whether the master is a program of ours, which is pinned only as the bench file says."""
    return "options" in bench.master_driver.keys


def online_and_isolated(facts: Mapping[str, Any]) -> tuple[set[int], set[int]]:
    """Both are empty if the system does not say."""
    online = parse_cpus(facts["cpu"]["online"] or "")
    return online, parse_cpus(facts["cpu"]["isolated"] or "") & online


def master_cpus(facts: Mapping[str, Any], bench: Bench, own_cpu: int | None) -> set[int]:
    """Where the master may run. Another's master is taken to be on the isolated CPUs, if any."""
    online, isolated = online_and_isolated(facts)
    if own_cpu in online:
        return online & {own_cpu}
    return online - isolated if takes_tunings(bench) else isolated or online


def examine(bench: Bench) -> tuple[dict[str, Any], dict[str, Any], Details]:
    """Return the facts of the whole machine, those of only the master's CPUs, and the details."""
    machine, interface = Machine(bench.master.ssh, bench.master.ssh_options), bench.master.interface
    files = read_files(machine, interface, _SCRIPT, [_program(bench)])
    facts, own_cpu = facts_in(files, interface), bench.master_driver.own_cpu(bench)
    if cpus := master_cpus(facts, bench, own_cpu):
        files = files.of_cpus(cpus)
    default = files.text("proc/irq/default_smp_affinity")
    mask = int(default.replace(",", ""), 16) if default else 0
    granted = files.find("capabilities", r" ((?:cap_\w+,?)+)[=+]ei?p$")
    details = Details(
        own_cpu=own_cpu,
        interrupts=tuple(_interrupts(files, facts, interface)) if facts["irq"]["cpus"] else None,
        default_irq_cpus={cpu for cpu in range(mask.bit_length()) if mask >> cpu & 1} or None,
        clocks=tuple((files.text(f"{CLOCKS}/available_clocksource") or "").split()),
        rt_groups=None if files.text("hz") is None else files.text("rt_groups") == "y",
        fair_server={
            cpu: (runtime_ns, files.number(f"{FAIR_SERVER}/cpu{cpu}/period") or 0)
            for cpu in sorted(cpus)
            if (runtime_ns := files.number(f"{FAIR_SERVER}/cpu{cpu}/runtime")) is not None
        },
        nic_family=files.text("driver"),
        frames={
            way: files.number("coalescing", rf"^{way}-frames:\s*(\d+)") for way in ("rx", "tx")
        },
        program=files.text("program"),
        capabilities=set(granted.split(",") if granted else ()),
        root=files.number("proc/self/status", r"^Uid:\s*\d+\s+(\d+)") == 0,
    )
    return facts, facts_in(files, interface), details


def _program(bench: Bench) -> str:
    if not takes_tunings(bench):
        return next(iter(bench.master.command), "")
    name = "wiretick-respond" if bench.master_driver.responds else "wiretick-master"
    if bench.master.ssh is None:
        with contextlib.suppress(UsageError):  # a light installation has neither
            return str(native.executable(name))
    return bench.master.program or name


def _interrupts(
    files: Files, facts: Mapping[str, Any], interface: str | None
) -> Iterator[Interrupt]:
    """An interrupt that has no handler never arrives, whatever its affinity."""
    names: dict[int, list[str]] = {}
    for number, name in re.findall(r"proc/irq/(\d+)/(.+)/", files.text("handler") or ""):
        names.setdefault(int(number), []).append(name)
    disks = set(map(int, re.findall(r"\d+", files.text("disk") or "")))
    online, isolated = online_and_isolated(facts)
    # Linux 6.12 leaves the isolated CPUs out of a queue's list, though they still use that queue.
    queues = [
        parse_cpus(cpus.replace(" ", "")) - isolated
        for path, cpus in files.all("sys/block/*/mq/*/cpu_list").items()
        if files.text(re.sub(r"\d+/cpu_list", "1/cpu_list", path)) is not None
    ]
    for number, handlers in sorted(names.items()):
        # A NIC in the processor lists no interrupts, but names its handlers after the interface.
        named = all(f"{name}-".startswith(f"{interface}-") for name in handlers)
        if named or number in nic_interrupts(files):
            continue
        allowed = parse_cpus(files.text(f"proc/irq/{number}/smp_affinity_list") or "")
        chosen = files.text(f"proc/irq/{number}/effective_affinity_list")
        # x86 shows the old choice until a moved interrupt next arrives.
        served_on = allowed if chosen is None else allowed & parse_cpus(chosen)
        queue = number in disks and allowed - isolated in queues and not allowed >= online
        yield Interrupt(number, ", ".join(handlers), allowed, served_on, queue)
