"""The CPUs on which other tasks may run.

A change to cpusets overwrites the affinity of every task that it touches. Linux 6.1 forgets each
task's pinning then. Later kernels remember that, but still hand `isolcpus` CPUs to every task that
was never pinned. So the affinities are noted before, and set again after.
"""

from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from typing import NamedTuple

from wiretick.system.kernel import Kernel

MARK = "WIRETICK_SHIELD_CPU"
"""In the environment of each process that belongs in the shield."""

Affinities = dict[tuple[int, int], frozenset[int]]
"""By `Task.identity`."""

# From include/linux/sched.h: PF_KTHREAD and PF_NO_SETAFFINITY.
_OF_THE_KERNEL, _BOUND = 0x00200000, 0x04000000


class Task(NamedTuple):
    """One thread."""

    number: int
    started: int
    """Tells it from a later thread of the same number."""
    parent: int
    name: str
    flags: int
    last_cpu: int
    cpus: frozenset[int]

    @property
    def identity(self) -> tuple[int, int]:
        return self.number, self.started

    @property
    def of_the_kernel(self) -> bool:
        return bool(self.flags & _OF_THE_KERNEL)


def movable_tasks(kernel: Kernel, numbers: Iterable[int] | None = None) -> Iterator[Task]:
    """Yield these threads, or all, but none that the kernel has bound to its CPUs."""
    for number in kernel.threads() if numbers is None else numbers:
        with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            head, _, tail = kernel.read(f"proc/{number}/task/{number}/stat").rpartition(")")
            field = dict(enumerate(tail.split(), 3))  # numbered as in proc(5)
            name, flags = head.partition("(")[2], int(field[9])
            if not flags & _BOUND:
                cpus = frozenset(kernel.affinity(number))
                started, parent, last_cpu = (int(field[each]) for each in (22, 4, 39))
                yield Task(number, started, parent, name, flags, last_cpu, cpus)


def pin(kernel: Kernel, task: Task, cpus: Set[int]) -> bool:
    """Set a thread's affinity. Its own cpuset, or SCHED_DEADLINE, may forbid that."""
    try:
        if task.cpus != cpus:
            kernel.set_affinity(task.number, cpus)
    except (FileNotFoundError, ProcessLookupError):
        pass
    except OSError:
        return False
    return True


def give_back(kernel: Kernel, before: Affinities, during: Iterable[Task]) -> None:
    """Give each thread the affinity that it had `before` the shield.

    A younger thread keeps the one that it had `during` the shield. But if that is its creator's,
    it was inherited, and follows the creator's back.
    """
    wanted, elders = dict(before), dict[int, Task]()
    for task in sorted(during, key=lambda task: (task.started, task.number)):
        if task.identity not in wanted:
            elder = elders.get(_creator(kernel, task))
            inherited = elder and elder.cpus == task.cpus and wanted[elder.identity]
            wanted[task.identity] = inherited or task.cpus
        elders[task.number] = task
    for task in movable_tasks(kernel):
        pin(kernel, task, wanted.get(task.identity, task.cpus))


def _creator(kernel: Kernel, task: Task) -> int:
    """A process's parent. A thread is taken to come from the first of its process."""
    with suppress(FileNotFoundError, ProcessLookupError):
        first = int(kernel.read(f"proc/{task.number}/status").partition("\nTgid:")[2].split()[0])
        if first != task.number:
            return first
    return task.parent


class Intruders:
    """Looks for programs other than the master on its CPU."""

    def __init__(self, kernel: Kernel, cpu: int) -> None:
        self._kernel, self._cpu = kernel, cpu
        self._harmless: set[int] = set()
        """Not read again, since reading a thread's files takes its locks."""

    def among(self, numbers: Iterable[int]) -> str | None:
        """Describe the first of these threads that has no business there."""
        present = set(numbers)
        self._harmless &= present
        suspects = filter(self._may_run_there, sorted(present - self._harmless))
        for task in movable_tasks(self._kernel, suspects):
            if task.of_the_kernel or (marked := self._is_marked(task)):
                self._harmless.add(task.number)
            elif marked is False and task.last_cpu == self._cpu:
                return f"{task.name} (thread {task.number}) ran on CPU {self._cpu}"
        return None

    def _may_run_there(self, number: int) -> bool:
        with suppress(FileNotFoundError, ProcessLookupError):
            return self._cpu in self._kernel.affinity(number)
        return False

    def _is_marked(self, task: Task) -> bool | None:
        """None while it has no environment to read: within `exec`, and as it ends."""
        with suppress(OSError):
            if environment := self._kernel.read(f"proc/{task.number}/environ"):
                return f"{MARK}={self._cpu}" in environment.split("\0")
        return None
