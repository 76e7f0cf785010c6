"""Other people's masters: a command that we start, or a box that we only watch."""

from __future__ import annotations

import os
import re
import time
from typing import TYPE_CHECKING, ClassVar

from wiretick.bench.activity import Activity
from wiretick.bench.child import Child
from wiretick.bench.masters.base import HUNG_NS, Ending, MasterDriver
from wiretick.errors import BenchError, UsageError
from wiretick.runs import files
from wiretick.units import UNIT_NS, format_ns

if TYPE_CHECKING:
    from wiretick.bench.description import Bench

_PLACEHOLDER = re.compile(r"\{(interface|host_log|host_stats|period_ns|duration_s|bench_dir)\}")


class OtherMaster(MasterDriver):
    """Someone else's master, which a command starts. Only the wire says how far it is."""

    keys: ClassVar[tuple[str, ...]] = ("command", "host_log", "host_stats", "locked_to_dc")
    _gone_ns: int | None = None

    @classmethod
    def check(cls, bench: Bench) -> None:
        if not bench.master.command:
            raise ValueError(
                'master: needs its words; add command = ["./my-master", "{interface}"]'
            )

    def launch(self) -> None:
        self._earlier = {path: self._fingerprint(path) for path in self.outputs().values()}
        if self._bench.master.command:
            self._spawn(self._command())

    def _command(self) -> list[str]:
        bench, link = self._bench, self._setting.link
        if isinstance(link, int):
            raise BenchError(
                "a master given as a command needs the virtual bench's veth pair, "
                "and this system refuses a private network namespace"
            )
        values = {
            "interface": link,
            "host_log": self.outputs().get(files.HOST_LOG),
            "host_stats": self.outputs().get(files.HOST_STATS),
            "period_ns": bench.period,
            "duration_s": -(-(bench.warmup + bench.duration) // UNIT_NS["s"]) + 1,
            "bench_dir": bench.resolve(".").absolute(),
        }

        def fill(match: re.Match[str]) -> str:
            if values[match[1]] is None:
                key = "period" if match[1] == "period_ns" else "master.interface"
                raise UsageError(f"master.command uses {match[0]}, so the bench needs {key}")
            return str(values[match[1]])

        return [_PLACEHOLDER.sub(fill, word) for word in bench.master.command]

    def outputs(self) -> dict[str, str]:
        master = self._bench.master
        found = {}
        for key, name in (("host_log", files.HOST_LOG), ("host_stats", files.HOST_STATS)):
            if path := getattr(master, key):
                found[name] = path if master.ssh else os.fspath(self._bench.resolve(path))
            elif any(f"{{{key}}}" in word for word in master.command):
                found[name] = self._place(name)
        return found

    def look(self, seen: Activity) -> None:
        whole_ns = self._bench.warmup + self._bench.duration
        self.started = seen.since_first_ns is not None
        self.fraction = min((seen.since_first_ns or 0) / whole_ns, 1)
        child = self._child
        if self.fraction == 1:
            self.ending = self._judge_silence(seen)
        elif child is not None and child.status is not None:
            self._judge_end(child, seen)
        self._check_start("no cycle was seen on the wire", "`wiretick doctor` checks the wiring")

    def _judge_end(self, child: Child, seen: Activity) -> None:
        # The instrument lags, so its last events are still to come.
        self._gone_ns = self._gone_ns or time.monotonic_ns()
        if time.monotonic_ns() - self._gone_ns < HUNG_NS and seen.silence_ns < UNIT_NS["s"] // 2:
            return
        if not self.started:
            raise BenchError(f"no cycle was seen on the wire, and {child.fate()}")
        if child.status != 0:
            self.ending = self._ended_by_itself(child)
            return
        cycled_ns = (seen.since_first_ns or 0) - seen.silence_ns
        self.ending = Ending("finished")
        if cycled_ns < self._bench.warmup + self._bench.duration * 0.99:
            self.ending.invalid_reasons.append(
                f"the master's command ended after {format_ns(cycled_ns)}, before the warm-up and "
                "the duration were over"
            )

    def _judge_silence(self, seen: Activity) -> Ending:
        child = self._child
        if child is not None and child.status not in (None, 0):
            return self._ended_by_itself(child)
        if seen.silence_ns < self._patience_ns(UNIT_NS["s"]) or (child and child.status == 0):
            return Ending("finished")
        if self._bench.virtual:  # no wire can come loose there
            return Ending("stopped", "the master stopped sending")
        return Ending("unknown")


class WatchedMaster(OtherMaster):
    """One that has no command, since it is running already. It may be a closed box."""

    keys = ("host_log", "host_stats", "locked_to_dc")
    launched = False

    @classmethod
    def reaches_only_probes(cls, bench: Bench) -> bool:
        return True  # nothing is started

    @classmethod
    def check(cls, bench: Bench) -> None:
        if bench.system.shield:
            raise ValueError("system.shield: needs a master that the run starts")
