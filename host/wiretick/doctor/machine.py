"""Judges the facts about the master's machine.

A fix quotes what is to be typed, after "Run", "Boot with", "Boot without", "Install" or "Set". The
tests on real kernels follow just those words.
"""

import re
import shlex
from collections.abc import Iterator, Mapping, Set
from typing import Any

from wiretick.bench import Bench
from wiretick.doctor.checks import Check, judge
from wiretick.doctor.details import (
    CLOCKS,
    FAIR_SERVER,
    Details,
    master_cpus,
    online_and_isolated,
    takes_tunings,
)
from wiretick.doctor.nic import check_nic
from wiretick.doctor.placement import check_placement
from wiretick.doctor.tunings import or_for_a_run
from wiretick.system import master_cpu
from wiretick.system.kernel import format_cpus

_Facts = Mapping[str, Any]
_GOOD_CLOCKS = ("tsc", "arch_sys_counter", "riscv_clocksource", "timebase")
_SHALLOW_US = 5
"""A choice of ours: it lets C1 pass, which usually takes 1 or 2 µs to leave."""
_FAIR_SERVER_SINCE = (6, 12)
_DEBIAN_FLAVOURS = {"x86_64": "amd64", "aarch64": "arm64", "armv7l": "armmp"}
_NEEDS = {
    "priority": ("a real-time priority", "cap_sys_nice"),
    "locked_memory": ("locked memory", "cap_ipc_lock"),
    "raw_socket": ("a raw socket", "cap_net_raw"),
}


def check_machine(facts: _Facts, bench: Bench, details: Details | None = None) -> Iterator[Check]:
    """Yield one check for each thing that is known to cost a master its timing.

    Without `details`, as for the facts of a stored run, the checks are coarser.
    """
    details = details or Details(own_cpu=_likely_cpu(facts, bench))
    cpus = master_cpus(facts, bench, details.own_cpu)
    yield _kernel(facts)
    yield _clock(facts, details)
    check = _throttling(facts, details, cpus)
    yield or_for_a_run(check, bench, details, "unthrottle", True, is_set=bench.system.unthrottle)
    yield from _processor(facts, bench, details, cpus)
    yield from check_placement(facts, bench, details)
    if facts["nic"]:
        yield from check_nic(facts["nic"], details)
    if bench.master_driver.launched:
        yield _permissions(facts, bench, details)


def _likely_cpu(facts: _Facts, bench: Bench) -> int | None:
    online, isolated = online_and_isolated(facts)
    options = bench.master.options
    pinned = online and takes_tunings(bench) and "C" in options.tuning
    return master_cpu(online, isolated, online, options.cpu) if pinned else None


def _kernel(facts: _Facts) -> Check:
    kernel, flavour = facts["kernel"], _DEBIAN_FLAVOURS.get(facts["cpu"]["architecture"])
    return judge(
        "kernel",
        kernel["preempt_rt"],
        f"{kernel['release']}, {'with' if kernel['preempt_rt'] else 'without'} PREEMPT_RT",
        "Boot a PREEMPT_RT kernel."
        + f" Install `linux-image-rt-{flavour}` on Debian." * bool(flavour),
    )


def _clock(facts: _Facts, details: Details) -> Check:
    name, source = "clock source", facts["clock"]["source"]
    varies = facts["clock"]["invariant_tsc"] is False
    if source is None or source in _GOOD_CLOCKS:
        doubt = ", though the processor does not promise that its rate is constant" * varies
        return judge(name, source and True, f"{source}{doubt}", "")
    arguments = (facts["kernel"]["command_line"] or "").split()
    against = " ".join(
        word for word in arguments if word in ("notsc", "tsc=unstable", f"clocksource={source}")
    )
    if against:
        return Check(name, "advice", f"{source}, as the boot asked", f"Boot without `{against}`.")
    if better := next((clock for clock in details.clocks if clock in _GOOD_CLOCKS), None):
        fix = f"Run `echo {better} | sudo tee /{CLOCKS}/current_clocksource`."
        return Check(name, "advice", f"{source}, though {better} is on offer", fix)
    if not re.fullmatch(r"x86_64|i.86", facts["cpu"]["architecture"] or ""):
        return Check(name, "unknown", f"{source}; no counter of the processor's own is on offer")
    found = f"{source}, since the kernel does not trust the TSC"
    if "tsc=reliable" in arguments:  # it still gives up one that follows the CPU's frequency
        return Check(name, "advice", found, "Use a processor whose TSC is invariant.")
    # `clocksource=tsc` would not do: it only chooses among the clocks that the kernel trusts.
    fix = (
        "`dmesg` says why. Boot with `tsc=reliable` only if you know that to be a false alarm, "
        "since a TSC that drifts or stops would then go unnoticed."
    )
    return Check(name, "advice", found, fix)


def _throttling(facts: _Facts, details: Details, cpus: Set[int]) -> Check:
    name, scheduler = "RT throttling", facts["scheduler"]
    runtime_us, period_us = scheduler["rt_runtime_us"], scheduler["rt_period_us"]
    if None in (runtime_us, period_us):
        return judge(name, None, "", "")
    version = tuple(map(int, re.findall(r"\d+", facts["kernel"]["release"] or "")[:2]))
    has_server = bool(details.fair_server) or version >= _FAIR_SERVER_SINCE
    found = []
    # Beside the fair server, the older limit stops tasks only in a kernel built for RT groups.
    if 0 <= runtime_us < period_us and not (has_server and details.rt_groups is False):
        found.append(f"real-time tasks are stopped after {runtime_us} of each {period_us} µs")
    if serving := {cpu: times for cpu, times in details.fair_server.items() if times[0]}:
        taken_ms, every_ms = (time_ns / 1e6 for time_ns in max(serving.values()))
        found.append(
            f"the fair server may take {taken_ms:g} of each {every_ms:g} ms "
            f"of CPU {format_cpus(serving)}"
        )
    throttles, unread = bool(found), has_server and not details.fair_server
    if unread:
        found.append(
            "the fair server takes up to 50 ms a second unless it was switched off, "
            "which only root can read, in debugfs"
        )
    # While any limit is set, Linux may refuse a change of the fair server as "busy": it checks the
    # change against a sum of shares that it loses when it rebuilds its scheduling domains.
    commands = ["sudo sysctl kernel.sched_rt_runtime_us=-1"] if runtime_us >= 0 else []
    if paths := [f"/{FAIR_SERVER}/cpu{cpu}/runtime" for cpu in sorted(cpus if unread else serving)]:
        commands.append(f"echo 0 | sudo tee {' '.join(paths)}")
    if not found:
        return Check(name, "ok", "off")
    fix = (
        f"Run `{'; '.join(commands)}` if the master spins or is nearly always busy. "
        "It can then starve all else on its CPU."
    )
    return Check(name, "advice" if throttles else "unknown", ", and ".join(found), fix)


def _processor(facts: _Facts, bench: Bench, details: Details, cpus: Set[int]) -> Iterator[Check]:
    cpu, idle = facts["cpu"], facts["idle"]
    cpupower = "sudo cpupower" + f" --cpu {format_cpus(cpus)}" * bool(cpus)
    if cpu["hypervisor"]:
        fix = "Run the master on the bare machine: a hypervisor stalls its guest unseen."
        yield Check("hypervisor", "advice", "this is a virtual machine", fix)
    yield judge(
        "governor",
        cpu["governors"] and cpu["governors"] == ["performance"],
        ", ".join(cpu["governors"] or ()),
        f"Run `{cpupower} frequency-set --governor performance`.",
    )
    if idle["deepest_state"] is None:
        good, found = idle["driver"] and True, "none is enabled"
    else:
        good = idle["exit_latency_us"] <= _SHALLOW_US
        found = f"the deepest, {idle['deepest_state']}, takes {idle['exit_latency_us']} µs to leave"
    fix = f"Run `{cpupower} idle-set --disable-by-latency {_SHALLOW_US + 1}`."
    limit_ns = bench.system.cstate_limit
    yield or_for_a_run(
        judge("C-states", good, found, fix),
        bench,
        details,
        "cstate_limit",
        f"{_SHALLOW_US}us",
        is_set=limit_ns is not None and limit_ns // 1000 <= _SHALLOW_US,
    )


def _permissions(facts: _Facts, bench: Bench, details: Details) -> Check:
    may = facts["permissions"]
    needs = {key: need for key, need in _NEEDS.items() if facts["nic"] or key != "raw_socket"}
    missing = [
        need
        for key, (need, capability) in needs.items()
        if not may[key] and capability not in details.capabilities
    ]
    # Another's command may begin with an interpreter, which must not get them for all its scripts.
    program = shlex.quote(details.program) if details.program and takes_tunings(bench) else None
    fix = f"Run `sudo setcap cap_net_raw,cap_sys_nice,cap_ipc_lock=ep {program or 'PROGRAM'}`"
    return judge(
        "permissions",
        None if may["priority"] is None else not missing,
        f"the master {'is refused' if missing else 'may have'} "
        + ", ".join(missing or (need for need, _ in needs.values())),
        f"{fix}." if program else f"{fix} on the master's own program, or start it as root.",
    )
