"""A write-ahead record of how to undo each change to the machine.

The file holds one JSON object a line: a header, then the steps. Whoever holds its lock owns the
changes, so steps in a file that is not locked were left by a crash.
"""

import errno
import fcntl
import json
import os
import time
from contextlib import suppress
from typing import Any

from wiretick.errors import BenchError, UsageError
from wiretick.system import pinning
from wiretick.system.kernel import Kernel, describe

FORMAT = 1
PATH = "run/wiretick/system.journal"
_BOOT_ID = "proc/sys/kernel/random/boot_id"
_EMPTYING_PASSES = 20
_ARRIVAL_S = 2.5
"""Intel's drivers raise the interrupts of an idle NIC every two seconds."""

Step = dict[str, Any]


class JournalBusyError(UsageError):
    """A live process owns the journal."""


class Journal:
    """Makes changes, each only after its undoing is on file."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self._path = kernel.root / PATH
        self._steps: list[Step] = []
        self._header = {
            "format": FORMAT,
            "boot": kernel.read(_BOOT_ID) if kernel.exists(_BOOT_ID) else None,
        }
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._file = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o644)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._load()
        except BlockingIOError:
            self.close()
            raise JournalBusyError(
                "another run holds this machine's system-wide tunings; wait for it to end"
            ) from None
        except BaseException:
            self.close()
            raise

    def __len__(self) -> int:
        return len(self._steps)

    def close(self) -> None:
        os.close(self._file)

    def write(self, path: str, text: str, *, undo: str | None = None) -> None:
        """Set a value. Writing `undo`, by default the present value, takes it back."""
        before = self.kernel.read(path) if undo is None else undo
        self._record({"undo": "write", "path": path, "text": before})
        try:
            self.kernel.write(path, text)
        except OSError:
            self._keep(len(self) - 1)
            raise

    def make_group(self, path: str, members: str) -> None:
        """Make a control group, which lists its tasks in the file `members`."""
        if self.kernel.exists(path):
            raise FileExistsError(errno.EEXIST, "exists already", str(self.kernel.root / path))
        self._record({"undo": "group", "path": path, "members": members})
        self.kernel.make_group(path)

    def enable_cpusets(self, mount: str) -> None:
        """Switch the cpuset controller on for the groups below the top one, under cgroup v2."""
        if "cpuset" not in self.kernel.read(f"{mount}/cgroup.subtree_control").split():
            self._record({"undo": "cpusets", "path": mount})
            self.kernel.write(f"{mount}/cgroup.subtree_control", "+cpuset")

    def note_pinning(self) -> pinning.Affinities:
        """Note every thread's affinity."""
        tasks = pinning.movable_tasks(self.kernel)
        noted = [[*task.identity, *sorted(task.cpus)] for task in tasks]
        self._record({"undo": "pinning", "threads": noted})
        return _affinities(noted)

    def note_serving(self, cpus: dict[int, str]) -> None:
        """Note which CPUs served these interrupts, before their affinities were written.

        The kernel leaves an interrupt where it is while its affinity allows that, so restoring the
        affinity alone would not bring it back.
        """
        self._record({"undo": "serving", "cpus": {str(irq): text for irq, text in cpus.items()}})

    def prioritise(self, thread: int, priority: int) -> None:
        """Give a thread a SCHED_FIFO priority."""
        name, before = self.kernel.read(f"proc/{thread}/comm"), self.kernel.scheduling(thread)
        self._record({"undo": "schedule", "thread": thread, "name": name, "to": before})
        try:
            self.kernel.schedule(thread, os.SCHED_FIFO, priority)
        except OSError:
            self._keep(len(self) - 1)
            raise

    def restore(self, keep: int = 0) -> None:
        """Undo all but the first `keep` steps, last first. Any that fails stays on file."""
        failed: list[Step] = []
        reasons = []
        shielded = any(step["undo"] == "pinning" for step in self._steps[keep:])
        tasks = list(pinning.movable_tasks(self.kernel)) if shielded else []
        for step in reversed(self._steps[keep:]):
            try:
                self._undo(step, tasks)
            except (FileNotFoundError, ProcessLookupError):
                continue  # it went away with its device, or the crash came before it was made
            except OSError as error:
                failed.insert(0, step)
                reasons.append(describe(error))
        self._keep(keep)
        for step in failed:
            self._record(step)
        if failed:
            raise BenchError(
                f"could not restore the machine's settings ({'; '.join(reasons)}); "
                f"the next run tries again, from {self._path}"
            )

    def _undo(self, step: Step, tasks: list[pinning.Task]) -> None:
        """`tasks` are the threads as they were before the first step was undone."""
        if step["undo"] == "write":
            self.kernel.write(step["path"], step["text"])
        elif step["undo"] == "group":
            self._remove_group(step["path"], step["members"])
        elif step["undo"] == "cpusets":
            self._disable_cpusets(step["path"])
        elif step["undo"] == "serving":
            self._send_back(step["cpus"])
        elif step["undo"] == "pinning":
            pinning.give_back(self.kernel, _affinities(step["threads"]), tasks)
        elif self.kernel.read(f"proc/{step['thread']}/comm") == step["name"]:
            self.kernel.schedule(step["thread"], *step["to"])

    def _send_back(self, cpus: dict[str, str]) -> None:
        """x86 may move an interrupt only as it next arrives, which is worth a short wait."""

        def is_away(irq: str) -> bool:
            with suppress(OSError):
                return self.kernel.read(f"proc/irq/{irq}/effective_affinity_list") != cpus[irq]
            return False

        sent = []
        for irq in filter(is_away, cpus):
            with suppress(OSError):  # that CPU may be offline now
                self.kernel.write(f"proc/irq/{irq}/smp_affinity_list", cpus[irq])
                sent.append(irq)
        deadline_s = time.monotonic() + _ARRIVAL_S
        while any(map(is_away, sent)) and time.monotonic() < deadline_s:
            time.sleep(0.05)

    def _disable_cpusets(self, mount: str) -> None:
        """Unless another group has begun to use them meanwhile, as systemd's `AllowedCPUs` does."""
        kernel = self.kernel
        for group in (f"{mount}/{name}" for name in kernel.names(mount)):
            if kernel.exists(f"{group}/cpuset.cpus") and (
                kernel.read(f"{group}/cpuset.cpus")
                or kernel.read(f"{group}/cpuset.mems")
                or "cpuset" in kernel.read(f"{group}/cgroup.subtree_control").split()
            ):
                return
        kernel.write(f"{mount}/cgroup.subtree_control", "-cpuset")

    def _remove_group(self, path: str, members: str) -> None:
        parent = path.rpartition("/")[0]
        for _ in range(_EMPTYING_PASSES):  # tasks may fork while they are being moved
            tasks = self.kernel.read(f"{path}/{members}").split()
            if not tasks:
                break
            for task in tasks:
                with suppress(ProcessLookupError):
                    self.kernel.write(f"{parent}/{members}", task)
        self.kernel.remove_group(path)

    def _load(self) -> None:
        # What follows the last newline was cut short, so its change was never made.
        lines = self._path.read_bytes().split(b"\n")[:-1]
        try:
            header, *steps = [json.loads(line) for line in lines] or [self._header]
            known = header["format"] == FORMAT and all(map(_is_step, steps))
        except (ValueError, TypeError, KeyError, RecursionError):
            known = False
        if not known:
            raise UsageError(
                f"{self._path} is damaged or comes from a later wiretick; "
                "restore the settings that it lists, then delete it"
            )
        if header == self._header:  # a reboot has restored everything
            self._steps = steps
        self._keep(len(self))

    def _record(self, step: Step) -> None:
        line = _lines([step] if self._steps else [self._header, step])
        if os.write(self._file, line) != len(line):
            self._keep(len(self))
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self._path))
        self._steps.append(step)

    def _keep(self, count: int) -> None:
        del self._steps[count:]
        os.ftruncate(self._file, len(_lines([self._header, *self._steps])) if count else 0)


def _lines(objects: list[Step]) -> bytes:
    return "".join(f"{json.dumps(each)}\n" for each in objects).encode()


def _affinities(noted: list[list[int]]) -> pinning.Affinities:
    return {(number, started): frozenset(cpus) for number, started, *cpus in noted}


def _is_step(step: Step) -> bool:
    fields: dict[str, dict[str, type]] = {
        "write": {"path": str, "text": str},
        "group": {"path": str, "members": str},
        "schedule": {"thread": int, "name": str, "to": list},
        "cpusets": {"path": str},
        "serving": {"cpus": dict},
        "pinning": {"threads": list},
    }
    return all(isinstance(step[key], kind) for key, kind in fields[step["undo"]].items()) and all(
        len(thread) > 2 and all(type(each) is int for each in thread)
        for thread in step.get("threads", ())
    )
