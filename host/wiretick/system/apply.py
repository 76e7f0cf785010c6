"""Applies the tunings that were asked for, says what was granted, and restores the machine."""

from __future__ import annotations

import os
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from wiretick.system import interrupts, throttling
from wiretick.system.held import Held, unchanged
from wiretick.system.journal import PATH, Journal, JournalBusyError
from wiretick.system.kernel import Kernel, RefusedError, describe
from wiretick.system.shield import hold_shield

if TYPE_CHECKING:
    from wiretick.system.options import SystemOptions

# Linux 5.13 moved the setting into debugfs.
_NR_MIGRATE = ("proc/sys/kernel/sched_nr_migrate", "sys/kernel/debug/sched/nr_migrate")
_IDLE_DRIVER = "sys/devices/system/cpu/cpuidle/current_driver"
_WRITE_THEN_RUN = ("/bin/sh", "-c", 'echo "$1" >"$2" && shift 2 && exec "$@"', "wiretick")
# Its input ends with a line if the run has restored the machine, and without one if it was killed.
_RESTORE_IF_KILLED = ("/bin/sh", "-c", 'read -r _ || exec "$0" -P -m wiretick.system')
_LOOK_S = 1.0
"""A look reads a file for each interrupt, and may list every thread: some milliseconds of work."""


@dataclass(frozen=True)
class Outcome:
    """What became of one tuning."""

    asked: bool | int | str
    granted: bool
    """It was set, and has not been lost."""
    detail: str
    """What was done, why it was refused, or how it was lost."""
    lost: bool = False
    """It was granted, but something else has undone it, if only for a while."""


class _Watch:
    """Notices when a tuning is undone by something else."""

    def __init__(self, held: dict[str, Held] | None = None) -> None:
        self._held = held or {}
        self._began_s = self._looked_s = time.monotonic()

    def losses(self, *, last: bool) -> Iterator[tuple[str, str]]:
        now_s = time.monotonic()
        if not last and now_s - self._looked_s < _LOOK_S:
            return
        self._looked_s = now_s
        for name, held in list(self._held.items()):
            checks = held.checks + (held.last_checks if last else ())
            try:
                how = next(filter(None, (check() for check in checks)), None)
            except OSError as error:
                how = describe(error)
            if how:
                del self._held[name]
                yield name, f"{how} (seen {now_s - self._began_s:.0f} s after it was set)"


@dataclass(frozen=True)
class Applied:
    """The state of the machine while the tunings hold."""

    outcomes: dict[str, Outcome]
    prefix: tuple[str, ...]
    """Goes before the master's command, to put it in the shield and give it its OOM score."""
    recovered: int
    """How many changes of an earlier run, which crashed, were undone first."""
    _watch: _Watch = field(default_factory=_Watch, repr=False, compare=False)

    def look(self, *, last: bool = False) -> None:
        """Mark in `outcomes` each tuning that no longer holds.

        Call it as often as you like, for it looks only once a second, and with `last` at the end.
        """
        for name, how in self._watch.losses(last=last):
            self.outcomes[name] = replace(self.outcomes[name], granted=False, lost=True, detail=how)

    def to_dict(self) -> dict[str, Any]:
        """Return `{name: {asked, granted, detail}}` for a manifest, and `lost` where it is true."""
        return {
            name: {key: value for key, value in asdict(each).items() if key != "lost" or value}
            for name, each in self.outcomes.items()
        }


@contextmanager
def applied(
    options: SystemOptions,
    *,
    cpu: int | None = None,
    interface: str | None = None,
    polling: bool = False,
    kernel: Kernel | None = None,
) -> Iterator[Applied]:
    """Hold the tunings for a master that runs on `cpu`, sends on `interface`, and may be `polling`.

    A tuning that the system refuses is undone and reported, and raises nothing. What a crashed
    run left behind is restored first, even if `options` asks for nothing.
    """
    with ExitStack() as cleanup:
        recovered = restore(kernel)
        tuner = _Tuner(options, cpu, interface, polling, kernel, cleanup)
        outcomes = {name: tuner.attempt(name, value) for name, value in options.asked().items()}
        yield Applied(outcomes, tuple(tuner.prefix), recovered, _Watch(tuner.held))


def restore(kernel: Kernel | None = None) -> int:
    """Undo what a run that crashed has left, and return how many changes that were."""
    kernel = kernel or Kernel()
    path = kernel.root / PATH
    if not os.access(path, os.W_OK) or not path.stat().st_size:
        return 0
    try:
        journal = Journal(kernel)
    except JournalBusyError:
        return 0
    try:
        left = len(journal)
        journal.restore()
    finally:
        journal.close()
    return left


@contextmanager
def _restored_if_killed() -> Iterator[None]:
    with subprocess.Popen(
        [*_RESTORE_IF_KILLED, sys.executable],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,  # it outlives a signal to the run's process group
    ) as keeper:
        try:
            yield
        finally:
            keeper.communicate(b"\n")


class _Tuner:
    """Each tuning is a method of its option's name, which returns `Held` or raises."""

    def __init__(
        self,
        options: SystemOptions,
        cpu: int | None,
        interface: str | None,
        polling: bool,
        kernel: Kernel | None,
        cleanup: ExitStack,
    ) -> None:
        self.prefix: list[str] = []
        self.held: dict[str, Held] = {}
        self._options, self._cpu, self._interface, self._polling = options, cpu, interface, polling
        self._kernel, self._cleanup = kernel or Kernel(), cleanup
        self._kept = kernel is None  # another process cannot stand in for the caller's own object
        self._opened: Journal | None = None

    def attempt(self, name: str, asked: bool | int | str) -> Outcome:
        steps_before = len(self._opened or ())
        try:
            self.held[name] = getattr(self, name)()
            return Outcome(asked, True, self.held[name].detail)
        except (OSError, RefusedError) as error:
            if self._opened is not None:
                self._opened.restore(keep=steps_before)
            advice = "; it needs root" if isinstance(error, PermissionError) else ""
            return Outcome(asked, False, describe(error) + (advice if os.geteuid() else ""))

    def shield(self) -> Held:
        shield = hold_shield(self._journal(), self._own_cpu())
        if shield.entrance is not None:
            self._write_at_start(shield.entrance, "0")  # 0 stands for the process that writes
        self.prefix[:0] = shield.prefix
        return shield.held

    def irq_affinity(self) -> Held:
        journal, cpu = self._journal(), self._own_cpu()
        return interrupts.hold_affinity(journal, cpu, self._bus(), polling=self._polling)

    def irq_priority(self) -> Held:
        assert self._options.irq_priority is not None
        return interrupts.hold_priority(self._journal(), self._options.irq_priority, self._bus())

    def cstate_limit(self) -> Held:
        # The kernel honours the request while the file is open, so a crash restores it too.
        limit_us = min((self._options.cstate_limit or 0) // 1000, 2**31 - 1)
        device = os.open(self._kernel.root / "dev/cpu_dma_latency", os.O_WRONLY)
        self._cleanup.callback(os.close, device)
        os.write(device, struct.pack("i", limit_us))
        detail = f"idle states that take over {limit_us} µs to leave are forbidden"
        if not self._kernel.exists(_IDLE_DRIVER) or self._kernel.read(_IDLE_DRIVER) == "none":
            detail += "; but the kernel has no cpuidle driver, so this changes nothing"
        return Held(detail)

    def nr_migrate(self) -> Held:
        journal = self._journal()
        for path in filter(self._kernel.exists, _NR_MIGRATE):
            before, wanted = self._kernel.read(path), str(self._options.nr_migrate)
            journal.write(path, wanted)
            return Held(f"it was {before}", (unchanged(self._kernel, {path: wanted}),))
        raise RefusedError("the kernel does not show the setting; mount debugfs")

    def oom_score(self) -> Held:
        self._write_at_start("proc/self/oom_score_adj", str(self._options.oom_score))
        return Held("for the master's process")

    def unthrottle(self) -> Held:
        return throttling.unthrottle(self._journal(), self._cpu)

    def _write_at_start(self, path: str, text: str) -> None:
        """Have the master's process write a setting of its own, if a trial process can."""
        if not self._kernel.exists(path):
            raise RefusedError(f"{self._kernel.root / path} does not exist")
        words = [*_WRITE_THEN_RUN, text, str(self._kernel.root / path)]
        if subprocess.run([*words, "true"], capture_output=True, check=False).returncode:
            raise RefusedError(f"the system will not let {text} be written to /{path}")
        self.prefix += words

    def _journal(self) -> Journal:
        if self._opened is None:
            self._opened = Journal(self._kernel)
            self._cleanup.callback(self._opened.close)
            if self._kept:
                self._cleanup.enter_context(_restored_if_killed())
            self._cleanup.callback(self._opened.restore)
        return self._opened

    def _own_cpu(self) -> int:
        if self._cpu is None:
            raise RefusedError(
                "the master has no CPU of its own; only wiretick's gets one, by its tuning C"
            )
        return self._cpu

    def _bus(self) -> set[int]:
        return interrupts.bus_interrupts(self._kernel, self._options.irqs, self._interface)
