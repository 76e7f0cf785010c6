"""Our own master and responder."""

import time
from pathlib import Path

from wiretick import master as ours
from wiretick.bench.activity import Activity
from wiretick.bench.child import Child
from wiretick.bench.description import Bench
from wiretick.bench.masters.base import HUNG_NS, Ending, MasterDriver
from wiretick.errors import BenchError, ExitStatus, UsageError
from wiretick.runs import files
from wiretick.units import UNIT_NS

_STATUS = "master-status.json"
_HUNG_UNWATCHED_NS = 60 * UNIT_NS["s"]
"""Without an instrument to confirm it, a master may only be starved."""


def warmup_cycles(bench: Bench) -> int:
    """How many cycles our master runs before the first that is measured."""
    assert bench.period is not None
    return -(-bench.warmup // bench.period)


class OurMaster(MasterDriver):
    """`wiretick-master` or `wiretick-respond`, which keep a status file and end by themselves."""

    _changed: tuple[object, int] = (None, 0)
    _asked_ns = 0
    _status: ours.MasterStatus | ours.RespondStatus | None = None

    def launch(self) -> None:
        bench, link = self._bench, self._setting.link
        options = bench.master.options
        if bench.master.kind == "respond":
            gpio = bench.master.gpio
            line = ours.GpioLines(Path(gpio.chip), gpio.input, gpio.output) if gpio else link
            assert isinstance(line, ours.GpioLines | int)
            command = ours.respond_command(
                options,
                link=line,
                duration_ns=bench.warmup + bench.duration,
                status=self._place(_STATUS),
            )
        else:
            assert bench.period is not None
            counted = bench.virtual or "count" in bench.slave.model_fields_set
            command = ours.command(
                options,
                period_ns=bench.period,
                cycles=bench.duration // bench.period,
                warmup_cycles=warmup_cycles(bench),
                expected_slaves=bench.slave.total if counted else None,
                link=link,
                log=self._place(files.HOST_LOG),
                status=self._place(_STATUS),
            )
        if self._machine.ssh is not None:
            command[0] = bench.master.program or Path(command[0]).name
        self._spawn(command)

    def outputs(self) -> dict[str, str]:
        logs = self.started and self._bench.master.kind == "builtin"
        return {files.HOST_LOG: self._place(files.HOST_LOG)} if logs else {}

    def look(self, seen: Activity) -> None:
        assert self._child is not None
        gone = self._child.status is not None
        quiet = seen.since_first_ns is None or seen.silence_ns > self._patience_ns(HUNG_NS)
        # Asking over ssh disturbs the master, so that is done only when the wire says nothing.
        if gone or self._machine.ssh is None or (quiet and self._is_time_to_ask()):
            self._read_status()
        status, now_ns = self._status, time.monotonic_ns()
        place = getattr(status, "cycle", None) or getattr(status, "edges", None)
        if place != self._changed[0] or not self.started:
            self._changed = (place, now_ns)
        self.started |= bool(place) or (self._machine.ssh is not None and not quiet)
        whole_ns = self._bench.warmup + self._bench.duration
        self.fraction = max(
            getattr(status, "progress", None) or 0, min((seen.since_first_ns or 0) / whole_ns, 1)
        )
        if gone:
            self.ending = self._judge_end(self._child)
            return
        self._check_start("the master did not begin to cycle")
        least_ns = HUNG_NS if self._setting.watched_from_outside else _HUNG_UNWATCHED_NS
        stalled = now_ns - self._changed[1] > self._patience_ns(least_ns)
        if not (quiet and stalled and status and status.state != "finished"):
            return
        if isinstance(status, ours.MasterStatus):
            if status.progress != 1:
                self.ending = Ending("stopped", f"the master hung at cycle {place}")
        elif (seen.since_first_ns or 0) > whole_ns + HUNG_NS:
            # Until it outstays its time, a loose stimulus wire looks the same.
            self.ending = Ending("stopped", f"the responder hung after {place} edges")

    def collect(self) -> Ending:
        ending = super().collect()
        self._read_status()
        (self._setting.folder / _STATUS).unlink(missing_ok=True)
        ending.status = self._status.model_dump(mode="json") if self._status else None
        return ending

    def _judge_end(self, child: Child) -> Ending:
        state = self._status.state if self._status else None
        error = (self._status and self._status.error) or child.last_words()
        if not self.started:
            if child.status == ExitStatus.USAGE and error:
                raise UsageError(f"the master did not start: {error}")
            raise BenchError(f"the master did not start: {error}" if state else child.fate())
        if state == "finished" or (child.status == 0 and self.fraction == 1):
            return Ending("finished")
        if state == "failed" or child.status == ExitStatus.INVALID:
            return Ending("interrupted", error, [f"the master gave up: {error}"])
        return self._ended_by_itself(child)

    def _is_time_to_ask(self) -> bool:
        return time.monotonic_ns() - self._asked_ns > UNIT_NS["s"]

    def _read_status(self) -> None:
        path = self._setting.folder / _STATUS
        if self._machine.ssh is not None:
            self._asked_ns = time.monotonic_ns()
            try:
                path.write_text(self._machine.run(["cat", "--", self._place(_STATUS)]))
            except (BenchError, OSError):
                return
        read = (
            ours.read_respond_status if self._bench.master.kind == "respond" else ours.read_status
        )
        self._status = read(path) or self._status
