"""The kernel's settings, as files below a root that a test or a container may move."""

import errno
import os
from collections.abc import Iterable, Iterator, Set
from pathlib import Path

ROOT_VARIABLE = "WIRETICK_SYSTEM_ROOT"


class RefusedError(Exception):
    """The system does not offer a tuning, or will not grant it."""


class Kernel:
    """Every change to the machine goes through here. Paths are relative to the root."""

    def __init__(self, root: Path | None = None) -> None:
        self.root = (root or Path(os.environ.get(ROOT_VARIABLE) or "/")).absolute()

    def exists(self, path: str) -> bool:
        return os.path.exists(self.root / path)  # noqa: PTH110 - Path.exists raises on EACCES

    # These two do without pathlib, which would double the cost of a look at every thread.

    def names(self, path: str) -> list[str]:
        """List a folder, which may be absent."""
        try:
            return sorted(os.listdir(os.path.join(self.root, path)))  # noqa: PTH118, PTH208
        except (FileNotFoundError, NotADirectoryError, ProcessLookupError):
            return []

    def read(self, path: str) -> str:
        with open(os.path.join(self.root, path), "rb", buffering=0) as file:  # noqa: PTH118, PTH123
            return file.read().decode(errors="replace").strip()

    def write(self, path: str, text: str) -> None:
        """Set a value, in the single write that the kernel wants, and never create a file."""
        descriptor = os.open(self.root / path, os.O_WRONLY | os.O_TRUNC)
        try:
            os.write(descriptor, f"{text}\n".encode())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.root / path)) from None
        finally:
            os.close(descriptor)

    def make_group(self, path: str) -> None:
        (self.root / path).mkdir()

    def remove_group(self, path: str) -> None:
        (self.root / path).rmdir()

    def scheduling(self, thread: int) -> tuple[int, int]:
        """Return a thread's policy and priority."""
        return os.sched_getscheduler(thread), os.sched_getparam(thread).sched_priority

    def schedule(self, thread: int, policy: int, priority: int) -> None:
        self._check_same(thread)
        os.sched_setscheduler(thread, policy, os.sched_param(priority))

    def threads(self) -> Iterator[int]:
        """Yield the number of every thread."""
        for process in filter(str.isdecimal, self.names("proc")):
            yield from map(int, self.names(f"proc/{process}/task"))

    def affinity(self, thread: int) -> set[int]:
        return os.sched_getaffinity(thread)

    def set_affinity(self, thread: int, cpus: Set[int]) -> None:
        self._check_same(thread)
        os.sched_setaffinity(thread, cpus)

    def _check_same(self, thread: int) -> None:
        """Below another root the same number may be another thread, which is not ours to touch."""
        name, real = f"proc/{thread}/comm", Kernel(Path("/"))
        if self.root != real.root and self.read(name) != real.read(name):
            raise ProcessLookupError(errno.ESRCH, f"/{name} is not the thread below {self.root}")

    def cpus(self, kind: str) -> set[int]:
        """Return the CPUs that are `online`, `isolated` or `nohz_full`."""
        path = f"sys/devices/system/cpu/{kind}"
        text = self.read(path) if kind == "online" or self.exists(path) else ""
        return parse_cpus(text.removeprefix("(null)"))  # nohz_full, if it was not asked for

    def other_cpus(self, cpu: int) -> set[int]:
        """Return the CPUs that remain for all but the master."""
        online = self.cpus("online")
        if cpu not in online:
            raise RefusedError(f"CPU {cpu} is not online")
        if len(online) < 2:
            raise RefusedError("the machine has only one CPU")
        return online - {cpu}

    def housekeeping_beside(self, cpu: int) -> set[int]:
        """Return those of the other CPUs that do the kernel's own work; refuse if there are none.

        Linux 6.1 and 6.12 both crash when a partition takes the last of them.
        """
        apart = self.other_cpus(cpu)
        if not (others := apart - self.cpus("isolated") - self.cpus("nohz_full")):
            raise RefusedError(
                f"CPU {cpu} is the only one that isolcpus and nohz_full leave for the kernel's "
                f"own work; set master.options.cpu to {max(apart)}"
            )
        return others


def parse_cpus(text: str) -> set[int]:
    """Read a list such as `0-2,5`."""
    cpus: set[int] = set()
    for span in filter(None, text.split(",")):
        first, _, last = span.partition("-")
        cpus.update(range(int(first), int(last or first) + 1))
    return cpus


def format_cpus(cpus: Iterable[int]) -> str:
    return ",".join(map(str, sorted(cpus)))


def describe(error: Exception) -> str:
    """Say why a change failed, in a user's words."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
