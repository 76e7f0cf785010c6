"""Gives the master a CPU to itself: with a cpuset, unless `isolcpus` has done most of that."""

import errno
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from wiretick.system import pinning
from wiretick.system.held import Held, unchanged
from wiretick.system.journal import Journal
from wiretick.system.kernel import Kernel, RefusedError, format_cpus, parse_cpus

_SHIELD = "wiretick-shield"
_REST = "wiretick-rest"
_MOVING_PASSES = 5


@dataclass(frozen=True)
class Shield:
    """A shield that stands."""

    held: Held
    prefix: tuple[str, ...]
    """Goes before the master's command."""
    entrance: str | None = None
    """The file through which its process then enters the cpuset, if there is one."""


def raise_shield(journal: Journal, cpu: int) -> tuple[str, str]:
    """Make a cpuset. Return the file through which a process enters it, and a description."""
    shield = hold_shield(journal, cpu, always_cpuset=True)
    assert shield.entrance is not None
    return shield.entrance, shield.held.detail


def hold_shield(journal: Journal, cpu: int, *, always_cpuset: bool = False) -> Shield:
    """Move all other tasks off `cpu`, and leave the rest of their pinning as it is."""
    kernel = journal.kernel
    others = kernel.housekeeping_beside(cpu)
    isolated = cpu in kernel.cpus("isolated") and not always_cpuset
    before = journal.note_pinning()
    shield = _around_isolated(kernel, cpu) if isolated else _with_cpuset(journal, cpu, others)
    for _ in range(_MOVING_PASSES):  # tasks may fork while they are being moved
        settled = True
        for task in pinning.movable_tasks(kernel):
            if isolated and task.of_the_kernel:
                continue  # it is there to serve an interrupt, or is never sent there
            # The cpuset may have widened the affinity that a newcomer inherited.
            had = before.get(task.identity, task.cpus & others)
            wanted = had - {cpu} or others
            if pinning.pin(kernel, task, wanted):
                settled &= cpu not in task.cpus
            elif cpu in task.cpus and task.last_cpu == cpu and not task.of_the_kernel:
                raise RefusedError(f"{task.name} (thread {task.number}) will not leave CPU {cpu}")
        if settled:
            break
    return shield


def _around_isolated(kernel: Kernel, cpu: int) -> Shield:
    """The scheduler sends nothing there, and Linux 6.12 would refuse a partition of it."""
    intruders = pinning.Intruders(kernel, cpu)
    held = Held(
        f"CPU {cpu}, which isolcpus isolates, so it needs no cpuset",
        (lambda: intruders.among(kernel.threads()),),
    )
    return Shield(held, ("env", f"{pinning.MARK}={cpu}", "taskset", "-c", str(cpu)))


def _with_cpuset(journal: Journal, cpu: int, others: set[int]) -> Shield:
    kernel = journal.kernel
    mount, version, prefix = _find_cpusets(kernel)
    group = f"{mount}/{_SHIELD}"
    if version == 2:
        _partition(journal, mount, cpu, others)
        detail = f"CPU {cpu}, as a cgroup v2 partition"
        inside, outside = f"{group}/cgroup.threads", f"{mount}/cgroup.threads"
        values = {f"{group}/cpuset.cpus.partition": "root"}
    else:
        stayed = _divide(journal, mount, prefix, cpu)
        detail = f"CPU {cpu}, as a cgroup v1 cpuset; {stayed} kernel threads cannot be moved"
        inside, outside = f"{group}/tasks", f"{mount}/{_REST}/tasks"
        values = {f"{group}/{prefix}cpu_exclusive": "1"}
    values[f"{group}/{prefix}cpus"] = str(cpu)
    intruders = pinning.Intruders(kernel, cpu)
    # Under v1, nothing keeps a task from returning to the top group, which has every CPU.
    threads: Callable[[], Iterable[int]] = (
        kernel.threads if version == 1 else lambda: map(int, kernel.read(inside).split())
    )
    held = Held(detail, (unchanged(kernel, values), lambda: intruders.among(threads())))
    # Through these two files our programs take all but their real-time thread out again.
    variables = (
        f"{pinning.MARK}={cpu}",
        f"WIRETICK_SHIELD_INSIDE={kernel.root / inside}",
        f"WIRETICK_SHIELD_OUTSIDE={kernel.root / outside}",
    )
    return Shield(held, ("env", *variables), f"{group}/cgroup.procs")


def _find_cpusets(kernel: Kernel) -> tuple[str, int, str]:
    """Return the mount point, the version, and what the controller's files begin with."""
    for line in kernel.read("proc/mounts").splitlines():
        _, place, kind, option_text, *_ = line.split()
        mount, options = place.lstrip("/"), option_text.split(",")
        if kind in ("cgroup", "cpuset") and "cpuset" in options:
            return mount, 1, "" if "noprefix" in options else "cpuset."
        if kind == "cgroup2" and "cpuset" in kernel.read(f"{mount}/cgroup.controllers").split():
            return mount, 2, "cpuset."
    raise RefusedError("no cpuset controller is mounted")


def _partition(journal: Journal, mount: str, cpu: int, others: set[int]) -> None:
    """A partition root takes its CPUs from every other group, so no task need be moved."""
    kernel, group = journal.kernel, f"{mount}/{_SHIELD}"
    if not others & parse_cpus(kernel.read(f"{mount}/cpuset.cpus.effective")):
        raise RefusedError(f"other partitions have left the kernel no CPU but {cpu} for its work")
    journal.enable_cpusets(mount)
    journal.make_group(group, "cgroup.threads")
    # Only a threaded group can hold one thread of a process.
    kernel.write(f"{group}/cgroup.type", "threaded")
    # At each reload systemd switches off the controllers that no unit of its own needs. The kernel
    # refuses that while a group below has the controller switched on as well.
    kernel.write(f"{group}/cgroup.subtree_control", "+cpuset")
    kernel.write(f"{group}/cpuset.cpus", str(cpu))
    journal.write(f"{group}/cpuset.cpus.partition", "root")
    # Since Linux 6.1 the write succeeds even if the partition cannot be made.
    state = kernel.read(f"{group}/cpuset.cpus.partition")
    if state != "root":
        raise RefusedError(f"the kernel reports the partition as {state!r}")


def _divide(journal: Journal, mount: str, prefix: str, cpu: int) -> int:
    """Move the top group's tasks to the other CPUs, and return how many stayed."""
    kernel = journal.kernel
    memory_nodes = kernel.read(f"{mount}/{prefix}mems")
    for name, cpus in ((_SHIELD, {cpu}), (_REST, kernel.other_cpus(cpu))):
        journal.make_group(f"{mount}/{name}", "tasks")
        kernel.write(f"{mount}/{name}/{prefix}cpus", format_cpus(cpus))
        kernel.write(f"{mount}/{name}/{prefix}mems", memory_nodes)
    try:
        kernel.write(f"{mount}/{_SHIELD}/{prefix}cpu_exclusive", "1")
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        raise RefusedError(f"another cpuset in /{mount} also has CPU {cpu}") from None

    stayed: set[str] = set()
    for _ in range(_MOVING_PASSES):  # tasks may fork while they are being moved
        for task in set(kernel.read(f"{mount}/tasks").split()) - stayed:
            try:
                kernel.write(f"{mount}/{_REST}/tasks", task)
            except OSError as error:
                if error.errno == errno.EINVAL:  # a kernel thread that is bound to its CPU
                    stayed.add(task)
                elif error.errno != errno.ESRCH:
                    raise
    return len(stayed)
