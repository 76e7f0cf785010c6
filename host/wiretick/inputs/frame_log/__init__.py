"""The frame log that `wiretick watch` records."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Literal

import numpy as np

from wiretick.data import ABSENT, Capture, Conditions, HostChunk, HostLog, Int64s, Recording, Source
from wiretick.data.generated import frame_log as spec
from wiretick.errors import InputError
from wiretick.inputs.file import InputFile
from wiretick.inputs.frame_log import timing
from wiretick.inputs.frame_log.clocks import NOUNS, worth_of
from wiretick.inputs.frame_log.companions import Failures, companions
from wiretick.inputs.frame_log.frames import FrameLogReader
from wiretick.inputs.frame_log.phases import cyclic_phase
from wiretick.inputs.frame_log.records import read_header, read_records
from wiretick.inputs.frame_log.whole import whole_frames
from wiretick.inputs.options import ReadOptions
from wiretick.inputs.packets.cycles import CounterWatch, cycles_of
from wiretick.inputs.packets.tasks import MIN_FRAMES, Task, choose_task, find_tasks
from wiretick.inputs.spool import Spool
from wiretick.units import UNIT_NS, counted, format_ns

_LEAST_TIMED = 0.9
"""As in a packet capture, a clock must be in this share of the frames that came back."""
_SILENT_NS, _SILENT_CYCLES = UNIT_NS["s"], 10
"""After both of these without a frame, a master has stopped. The bench waits as long."""
_LONG_START_UP_NS = UNIT_NS["s"]
_WATCHDOG_NS = 100 * UNIT_NS["ms"]
"""The slaves' usual one."""


class NoCycleError(InputError):
    """The log is sound, but no master cycled in it."""


def read(file: InputFile, options: ReadOptions) -> Capture:
    """Open one task of a frame log, timed by the best clock that it holds."""
    return _Watched(file, options).capture()


def choose(file: InputFile, tasks: Sequence[Task], wanted: str | None) -> Task | None:
    """Find the process data to measure, or else the frame that reads the clock for them."""
    if not (process_data := [task for task in tasks if not task.reads_only_clock]):
        return None
    if wanted is not None:
        return choose_task(file, list(tasks), wanted)
    task = choose_task(file, process_data, None)
    for other in () if task.has_slave_time else companions(task, tasks):
        if other.reads_only_clock and other.has_slave_time:
            file.warn(
                "the master reads the slave's clock in a frame of its own, so that frame was "
                f"timed; --channel {task.name} times the process data, by the host's stamps"
            )
            return other
    return task


class _Watched:
    def __init__(self, file: InputFile, options: ReadOptions) -> None:
        self._file, self._options = file, options
        self._header = read_header(file)
        self._log = log = FrameLogReader(self._header)
        pieces = Spool(log.pieces(read_records(file)))
        self._tasks = find_tasks(file, pieces)
        if (task := choose(file, self._tasks, options.channel)) is None:
            raise NoCycleError(
                f"{file.name}: has no cyclic phase: its {counted(log.frames, 'EtherCAT frame')} "
                "hold no repeated LRD, LWR or LRW; watch while the master is in SAFE-OP or OP"
            )
        self._task = task
        self._period_ns = task.period_ns
        self._cycles = Spool(cycles_of(task, pieces))
        self._phase = cyclic_phase(self._cycles, log.requests, log.leaving)
        self._failures = Failures(companions(task, self._tasks), pieces)
        self._blackouts = sorted(log.blackouts, key=lambda each: each.from_ns)
        self._returns_only = task.sent_by == "nothing"
        self._tapped = bool(self._header.flags & spec.TAP)
        self._own = log.sees_sends and not (self._returns_only or self._tapped)
        """The frames were stamped as the master's own machine sent them."""
        self._counts = {
            column: sum(int((table[timing.TIME] != ABSENT).sum()) for table in self._tables(column))
            for column in ("capture_ns", "return_capture_ns", "slave_ns", "tap_ns", "return_tap_ns")
        }

    def capture(self) -> Capture:
        log, phase, columns = self._log, self._phase, self._columns()
        clock = self._choose_clock(columns)
        column, name = columns[clock], self._options.channel or self._task.name
        timer = timing.Timer(name, column, self._blackouts, self._period_ns, self._own)
        end_ns = phase.to_ns if phase.shut_down else log.end_ns
        chunks = Spool(timer.chunks(self._tables(column), end_ns))
        settled_ns = max([phase.from_ns, *(at for at, operational in log.requests if operational)])
        steered = log.time_set_ns > phase.from_ns or log.offset_set_ns > settled_ns
        worth = worth_of(
            clock,
            self._header,
            steered=steered and clock == "slave",
            has_slave="slave" in columns,
            by_nic=log.nic_stamps,
            timed_task=next(
                (t.name for t in self._tasks if t.has_slave_time and t is not self._task), None
            ),
        )
        self._remark(column, timer.placed)
        dropped = sum(each.frames for each in self._blackouts)
        source = Source(
            "frames",
            Fraction(1),
            (name,),
            default_channel=name,
            independent_clock=worth.kind == "independent",
            clock_kind=worth.kind,
            clock_note=worth.note,
            has_heartbeat=True,
            follows_send=not self._task.reads_only_clock,
            warnings=self._file.warnings,
            details={
                "clock": clock,
                "interface": self._header.interface or None,
                "driver": self._header.driver or None,
                "tasks": ", ".join(task.name for task in self._tasks),
                "frames": log.frames,
                "dropped_frames": dropped,
                "cycles_placed_by_host": timer.placed,
                "steered": steered if "slave" in columns else None,
            },
        )
        conditions = Conditions(
            master_outcome=self._outcome(),
            virtual=self._header.simulated,
            start_up_ns=phase.start_up_ns,
        )
        recording = Recording(source, lambda _channels: iter(chunks))
        kept = functools.partial(whole_frames, self._file, self._cycles, chunks)
        return Capture(recording, self._host_log(clock), conditions=conditions, whole_frames=kept)

    def _tables(self, column: str) -> Iterator[Int64s]:
        span_ns = self._phase.from_ns, self._phase.to_ns
        return timing.tables(self._cycles, column, span_ns, self._blackouts, self._period_ns)

    def _columns(self) -> dict[str, str]:
        """By the name of each clock that the log holds, where its times are."""
        counts, columns = self._counts, {}
        least = max(MIN_FRAMES, _LEAST_TIMED * counts["return_capture_ns"])
        if counts["slave_ns"] >= least:
            columns["slave"] = "slave_ns"
        if counts["tap_ns"] >= MIN_FRAMES:
            columns["tap"] = "tap_ns"
        elif counts["return_tap_ns"] >= MIN_FRAMES:  # a NIC stamps only what it receives
            columns["tap"] = "return_tap_ns"
        return columns | {"capture": "capture_ns"}

    def _choose_clock(self, columns: dict[str, str]) -> str:
        by_hardware = "tap" if self._header.flags & spec.HARDWARE_STAMPS else None
        clock = self._options.clock or by_hardware or next(iter(columns))
        if clock not in columns:
            problem = f"has no {clock} clock"
            if not self._options.clock:
                problem = "was to be timed by the NIC, but that stamped none of its frames"
            raise self._file.error(f"{problem}; give --clock {' or '.join(columns)}")
        return clock

    def _outcome(self) -> Literal["finished", "stopped", "unknown"]:
        if self._phase.shut_down:
            return "finished"
        silence_ns = self._log.end_ns - self._phase.to_ns
        if silence_ns < max(_SILENT_NS, _SILENT_CYCLES * self._period_ns):
            return "unknown"
        # Behind a tap, a cable may have come loose.
        in_sight = all(each.to_ns < self._phase.to_ns for each in self._blackouts)
        return "stopped" if self._own and in_sight else "unknown"

    def _remark(self, column: str, placed: int) -> None:
        log, phase, counts, warn = self._log, self._phase, self._counts, self._file.warn
        cycles, answered = counts["capture_ns"], counts["return_capture_ns"]
        if self._returns_only:
            warn(
                "only the returned frames were seen, so a frame that was lost on the bus cannot be "
                "told from a missed cycle"
            )
        elif not answered:
            warn("only the sent frames were seen, so there is no slave's clock and no round trip")
        elif placed:
            warn(
                f"{counted(placed, 'cycle')} brought back no time by {NOUNS[column]}. They were "
                "sent, so they are not missed, and the host's stamps place them between the others"
            )
        elif lost := sum(_unanswered(self._tables("capture_ns"))):
            warn(
                f"{counted(lost, 'frame')} never came back; those cycles were sent, and not missed"
            )
        if counts["slave_ns"] and "slave" not in self._columns():
            warn(f"only {counts['slave_ns']:,} of {cycles:,} cycles read a slave's clock: too few")
        if (size := self._task.rhythm()[0]) > 1:
            warn(f"each cycle shows the same datagram {size} times; the first was timed")
        if phase.start_up_ns > _LONG_START_UP_NS:
            warn(
                f"for {format_ns(phase.start_up_ns, 3)} after the master asked for OP its frames "
                "kept no pace; that was taken as start-up, and left out"
            )
        if phase.idle_ns > max(_WATCHDOG_NS, _SILENT_CYCLES * self._period_ns):
            warn(
                f"the master left the slaves without a frame for {format_ns(phase.idle_ns, 3)}, "
                "and then shut them down; no cycle in that time counts as missed"
            )
        sends = (table[timing.SEND] for table in self._tables("capture_ns"))
        if failed := sum(int(self._failures.in_cycles(ns, self._period_ns).sum()) for ns in sends):
            warn(
                f"in {counted(failed, 'cycle')}, process data beside the timed datagram never came "
                "back, or came with a lower working counter"
            )
        if any(phase.from_ns < at < phase.to_ns and not op for at, op in log.requests):
            warn(
                "the master asked slaves for a state below OP while it cycled, as after a fault "
                "or as IgH starts; that time is measured too"
            )
        if self._header.simulated and self._own and answered:
            warn("the round trips include the time that the simulated slaves took to answer")
        if log.steps_ns:
            warn(
                f"the host's clock was stepped {counted(len(log.steps_ns), 'time')}, first by "
                f"{format_ns(log.steps_ns[0], 3)}; the stamps have been corrected for that"
            )
        if not log.closed:
            warn("the log was not closed; what it holds was read")

    def _host_log(self, clock: str) -> HostLog | None:
        if not self._own:
            return None
        has_returns = self._counts["return_capture_ns"] > 0

        def chunks() -> Iterator[HostChunk]:
            counters, last = CounterWatch(), None
            for table in _without_those_in_flight(self._tables("capture_ns"), has_returns):
                last = table[:, 0] if last is None else last
                send_ns = table[timing.SEND]
                unseen = np.rint(np.diff(send_ns, prepend=last[timing.SEND]) / self._period_ns) - 1
                blacked_out = np.diff(table[timing.ERA], prepend=last[timing.ERA]) > 0
                yield HostChunk(
                    table[timing.NUMBER],
                    send_ns,
                    receive_ns=table[timing.RETURN] if has_returns else None,
                    bad_working_counter=counters.dropped(table[timing.COUNTER])
                    | self._failures.in_cycles(send_ns, self._period_ns),
                    dropped_before=np.where(blacked_out, unseen.clip(1), 0).astype(np.int64),
                )
                last = table[:, -1]

        hooked = bool(self._header.flags & spec.HOOKED)
        return HostLog(
            chunks,
            "capture",
            numbered=False,
            pipelined=hooked,
            is_recording=clock == "capture",
            takes_numbers=True,
        )


def _without_those_in_flight(tables: Iterable[Int64s], has_returns: bool) -> Iterator[Int64s]:
    """Leave out the last few frames if the recording ended before they could come back."""
    held = None
    for table in tables:
        if held is not None:
            yield held
        held = table
    if held is not None:
        back = np.flatnonzero(held[timing.RETURN] != ABSENT)
        end = int(back[-1]) + 1 if len(back) else 0
        in_flight = has_returns and held.shape[1] - end <= timing.MOST_PLACED
        if (held := held[:, :end] if in_flight else held).size:
            yield held


def _unanswered(tables: Iterable[Int64s]) -> Iterator[int]:
    for table in _without_those_in_flight(tables, True):
        yield int(np.count_nonzero(table[timing.RETURN] == ABSENT))
