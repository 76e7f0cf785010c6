"""Judges the facts about the master's machine."""

from collections.abc import Iterator, Mapping
from typing import Any

from wiretick.bench import Bench
from wiretick.doctor.checks import Check, State
from wiretick.system.kernel import format_cpus, parse_cpus

_Facts = Mapping[str, Any]
_GOOD_CLOCKS = ("tsc", "arch_sys_counter", "riscv_clocksource", "timebase")
_SHALLOW_US = 5
"""A choice of ours: it lets C1 pass, which usually takes 1 or 2 µs to leave."""


def _judge(name: str, good: bool | None, found: str, fix: str, bad: State = "advice") -> Check:
    if good is None:
        return Check(name, "unknown", "the system does not say")
    return Check(name, "ok", found) if good else Check(name, bad, found, fix)


def check_machine(facts: _Facts, bench: Bench) -> Iterator[Check]:
    """Yield one check for each thing that is known to cost a master its timing."""
    yield from _kernel(facts)
    yield from _processor(facts)
    yield from _isolation(facts)
    if facts["nic"]:
        yield from _nic(facts["nic"])
    if bench.master_driver.launched:
        yield from _permissions(facts["permissions"], on_a_bus=bool(facts["nic"]))


def _kernel(facts: _Facts) -> Iterator[Check]:
    kernel, clock, scheduler = facts["kernel"], facts["clock"], facts["scheduler"]
    yield _judge(
        "kernel",
        kernel["preempt_rt"],
        f"{kernel['release']}, {'with' if kernel['preempt_rt'] else 'without'} PREEMPT_RT",
        "Boot a PREEMPT_RT kernel; on Debian, install linux-image-rt-amd64.",
    )
    varies = clock["invariant_tsc"] is False
    yield _judge(
        "clock source",
        clock["source"] and clock["source"] in _GOOD_CLOCKS and not varies,
        f"{clock['source']}" + (", and the TSC is not invariant" if varies else ""),
        "Look in `dmesg` for why the TSC was passed over; if it is sound, boot with "
        "clocksource=tsc.",
    )
    runtime_us, period_us = scheduler["rt_runtime_us"], scheduler["rt_period_us"]
    throttles = None if None in (runtime_us, period_us) else 0 <= runtime_us < period_us
    yield _judge(
        "RT throttling",
        None if throttles is None else not throttles,
        f"real-time tasks are stopped after {runtime_us} of each {period_us} µs"
        if throttles
        else "off",
        "If the master spins or is nearly always busy: sysctl kernel.sched_rt_runtime_us=-1",
    )


def _processor(facts: _Facts) -> Iterator[Check]:
    cpu, idle = facts["cpu"], facts["idle"]
    if cpu["hypervisor"]:
        fix = "Run the master on the bare machine: a hypervisor stalls its guest unseen."
        yield Check("hypervisor", "advice", "this is a virtual machine", fix)
    yield _judge(
        "governor",
        cpu["governors"] and cpu["governors"] == ["performance"],
        ", ".join(cpu["governors"] or ()),
        "cpupower frequency-set --governor performance",
    )
    if idle["deepest_state"] is None:
        good, found = idle["driver"] and True, "none is enabled"
    else:
        good = idle["exit_latency_us"] <= _SHALLOW_US
        found = f"the deepest, {idle['deepest_state']}, takes {idle['exit_latency_us']} µs to leave"
    yield _judge(
        "C-states",
        good,
        found,
        f"cpupower idle-set --disable-by-latency {_SHALLOW_US + 1}, or cstate_limit in [system].",
    )


def _isolation(facts: _Facts) -> Iterator[Check]:
    cpu, irq = facts["cpu"], facts["irq"]
    isolated = parse_cpus(cpu["isolated"] or "")
    online = parse_cpus(cpu["online"] or "")
    last = max(online, default=0)
    yield _judge(
        "isolation",
        bool(isolated) if online else None,
        f"CPU {cpu['isolated']} is isolated" if isolated else "no CPU is isolated",
        f"Boot with isolcpus={last} nohz_full={last} rcu_nocbs={last}, or set shield in [system].",
    )
    kept_free = isolated or {last}
    shared = kept_free & parse_cpus(irq["cpus"] or "")
    causes = [f"other devices may interrupt CPU {format_cpus(shared)}"] * bool(shared)
    causes += ["irqbalance is running"] * irq["irqbalance"]
    yield _judge(
        "IRQ affinity",
        irq["cpus"] and not causes,
        ", and ".join(causes) or f"no other device interrupts CPU {format_cpus(kept_free)}",
        f"Stop irqbalance and boot with irqaffinity={format_cpus(online - kept_free) or 0}, "
        "or set irq_affinity in [system].",
    )


def _nic(nic: _Facts) -> Iterator[Check]:
    name = nic["interface"]
    if not nic["present"]:
        fix = "Set master.interface to a name that `ip link` shows."
        yield Check("NIC", "fault", f"there is no interface {name}", fix)
        return
    yield _judge(
        "NIC",
        nic["driver"] and nic["bus"] not in ("usb", "virtio", "vmbus"),
        f"{name} has the driver {nic['driver']}" + (f", on {nic['bus']}" if nic["bus"] else ""),
        "Use a NIC on PCI Express or in the processor, such as Intel's I210.",
    )
    delays = {"rx-usecs": nic["rx_usecs"], "tx-usecs": nic["tx_usecs"]}
    changes = [f"{key} 0" for key, value in delays.items() if value]
    changes += ["adaptive-rx off"] * bool(nic["adaptive_rx"])
    if nic["rx_usecs"] is None:
        yield Check("coalescing", "unknown", "ethtool is absent, or the driver does not say")
    else:
        found = [f"{key} {value}" for key, value in delays.items() if value is not None]
        found += ["adaptive"] * bool(nic["adaptive_rx"])
        fix = f"ethtool -C {name} {' '.join(changes)}"
        yield _judge("coalescing", not changes, ", ".join(found), fix)


def _permissions(may: _Facts, *, on_a_bus: bool) -> Iterator[Check]:
    needs = {"priority": "a real-time priority", "locked_memory": "locked memory"}
    needs |= {"raw_socket": "a raw socket"} if on_a_bus else {}
    missing = [need for key, need in needs.items() if not may[key]]
    yield _judge(
        "permissions",
        None if may["priority"] is None else not missing,
        f"this user {'is refused' if missing else 'may have'} "
        + ", ".join(missing or needs.values()),
        "Give them to the master's program, if it lacks them: "
        "sudo setcap cap_net_raw,cap_sys_nice,cap_ipc_lock=ep PROGRAM",
    )
