"""Where interrupts are served, and at which priority."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from wiretick.system.held import Held
from wiretick.system.journal import Journal
from wiretick.system.kernel import Kernel, RefusedError, format_cpus, parse_cpus

_DEFAULT_AFFINITY = "proc/irq/default_smp_affinity"
_STRAGGLERS = 2
"""x86 moves an interrupt only as it next arrives, on the old CPU; another may be on its way."""


def bus_interrupts(kernel: Kernel, named: Sequence[int | str], interface: str | None) -> set[int]:
    """Return the interrupts that are named, or else those of the interface."""
    handlers = {
        irq: [
            name
            for name in kernel.names(f"proc/irq/{irq}")
            if (kernel.root / f"proc/irq/{irq}/{name}").is_dir()
        ]
        for irq in _interrupts(kernel)
    }

    def matching(pattern: int | str) -> set[int]:
        return {
            irq
            for irq, names in handlers.items()
            if any(fnmatchcase(name, str(pattern)) for name in [str(irq), *names])
        }

    for pattern in named:
        if not matching(pattern):
            raise RefusedError(f"no interrupt in /proc/interrupts matches {pattern!r}")
    if named or interface is None:
        return set().union(*map(matching, named))
    device = f"sys/class/net/{interface}/device"
    vectors = kernel.names(f"{device}/msi_irqs") or kernel.names(f"{device}/../msi_irqs")
    return set().union(*map(matching, [interface, f"{interface}-*", *vectors]))


def steer(journal: Journal, cpu: int, bus: set[int]) -> str:
    """`hold_affinity`, for a caller that wants only the description."""
    return hold_affinity(journal, cpu, bus, polling=False).detail


def prioritise(journal: Journal, priority: int, bus: set[int]) -> str:
    """`hold_priority`, for a caller that wants only the description."""
    return hold_priority(journal, priority, bus).detail


def hold_affinity(journal: Journal, cpu: int, bus: set[int], *, polling: bool) -> Held:
    """Send the bus's interrupts to `cpu`, and the others away from it.

    A master that is `polling` for its frame would starve the thread that has to deliver it, so the
    bus's interrupts are then sent away as well.
    """
    kernel = journal.kernel
    others, near = kernel.housekeeping_beside(cpu), set() if polling else bus
    default = kernel.read(_DEFAULT_AFFINITY).replace(",", "")
    mask = sum(1 << each for each in others)
    journal.write(_DEFAULT_AFFINITY, _mask(int(default, 16) & mask or mask))
    moved, fixed = {}, set()
    for irq, now in _affinities(kernel):
        # The bus's is written even if it is right: that fetches a thread that the shield moved.
        if irq not in near and cpu not in now:
            continue
        wanted = {cpu} if irq in near else now & others or now - {cpu} or others
        try:
            serving = format_cpus(_effective(kernel, irq))
            journal.write(f"proc/irq/{irq}/smp_affinity_list", format_cpus(wanted))
            moved[irq] = serving
        except OSError:  # the kernel itself places managed and per-CPU interrupts
            if irq in bus:
                raise
            fixed.add(irq)
    journal.note_serving({irq: cpus for irq, cpus in moved.items() if cpus})
    detail = f"moved {len(moved)} interrupts"
    if polling and bus:
        detail += f"; the bus's stay off CPU {cpu} too, where busy_poll would starve their threads"
    if staying := [irq for irq in fixed if cpu in _effective(kernel, irq)]:
        detail += f"; the kernel will not move {format_cpus(staying)}"
    if any(name == "irqbalance" for _, name in _processes(kernel)):
        detail += "; irqbalance is running, and may move them back"

    def moved_back() -> str | None:
        for irq, now in _affinities(kernel):
            if irq not in fixed and (now != {cpu} if irq in near else cpu in now):
                return f"interrupt {irq} was moved to CPU {format_cpus(now)}"
        return None

    strays_before = _strays(kernel, cpu, near)

    def strayed() -> str | None:
        """The counts also show a move that was taken back between two looks."""
        for irq, count in _strays(kernel, cpu, near).items():
            # Another may be a per-CPU one, which arrives everywhere whatever its affinity says.
            if irq in moved and (new := count - strays_before.get(irq, 0)) > _STRAGGLERS:
                place = "another CPU than" if irq in near else "CPU"
                return f"interrupt {irq} arrived {new} times on {place} {cpu}"
        return None

    # Reading the counts takes each interrupt's lock, so that waits until the end.
    return Held(detail, (moved_back,), (strayed,))


def hold_priority(journal: Journal, priority: int, bus: set[int]) -> Held:
    """Set the priority of the threads that serve the bus's interrupts."""
    if not bus:
        raise RefusedError("the bus has no interrupt of its own; name one in system.irqs")
    threads = {
        thread: name
        for thread, name in _processes(journal.kernel)
        if (match := re.match(r"irq/(\d+)-", name)) and int(match[1]) in bus
    }
    if not threads:
        raise RefusedError(
            f"the interrupts {format_cpus(bus)} have no threads; "
            "boot with threadirqs, or a PREEMPT_RT kernel"
        )
    for thread in threads:
        journal.prioritise(thread, priority)

    def changed() -> str | None:
        for thread, name in threads.items():
            try:
                if (now := journal.kernel.scheduling(thread)) != (os.SCHED_FIFO, priority):
                    return f"the priority of {name} became {now[1]}"
            except (FileNotFoundError, ProcessLookupError):
                return f"{name} ended, as it does when its interface is taken down"
        return None

    return Held(", ".join(threads.values()), (changed,))


def _affinities(kernel: Kernel) -> Iterator[tuple[int, set[int]]]:
    for irq in _interrupts(kernel):
        with suppress(FileNotFoundError):  # its device has just gone
            yield irq, parse_cpus(kernel.read(f"proc/irq/{irq}/smp_affinity_list"))


def _effective(kernel: Kernel, irq: int) -> set[int]:
    """Of the CPUs that an interrupt may use, those that the kernel has chosen."""
    chosen = f"proc/irq/{irq}/effective_affinity_list"
    path = chosen if kernel.exists(chosen) else f"proc/irq/{irq}/smp_affinity_list"
    return parse_cpus(kernel.read(path))


def _strays(kernel: Kernel, cpu: int, near: set[int]) -> dict[int, int]:
    """Count the arrivals of the interrupts `near` away from `cpu`, and of the others on it."""
    columns, *rows = (line.split() for line in kernel.read("proc/interrupts").splitlines())
    strays = {}
    for label, *counts in rows:
        if label.removesuffix(":").isdecimal():
            irq = int(label.removesuffix(":"))
            strays[irq] = sum(
                int(count)
                for column, count in zip(columns, counts, strict=False)
                if (column == f"CPU{cpu}") != (irq in near)
            )
    return strays


def _mask(bits: int) -> str:
    """The kernel reads a mask in groups of 32 bits."""
    groups = range((bits.bit_length() - 1) // 32, -1, -1)
    return ",".join(f"{bits >> 32 * group & 0xFFFFFFFF:x}" for group in groups)


def _interrupts(kernel: Kernel) -> list[int]:
    return sorted(int(name) for name in kernel.names("proc/irq") if name.isdecimal())


def _processes(kernel: Kernel) -> Iterator[tuple[int, str]]:
    for entry in filter(str.isdecimal, kernel.names("proc")):
        with suppress(OSError):  # it has just ended
            yield int(entry), kernel.read(f"proc/{entry}/comm")
