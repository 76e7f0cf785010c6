"""A pcap or pcapng capture of EtherCAT frames."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from wiretick.data import (
    ABSENT,
    Capture,
    Chunk,
    Edges,
    HostChunk,
    HostLog,
    Recording,
    Source,
)
from wiretick.inputs.file import InputFile
from wiretick.inputs.options import ReadOptions
from wiretick.inputs.order import TimeOrder
from wiretick.inputs.packets.cycles import LEAP_NS, CounterWatch, Unwrapper, cycles_of
from wiretick.inputs.packets.frames import FrameReader
from wiretick.inputs.packets.tasks import MIN_FRAMES, choose_task, find_tasks
from wiretick.inputs.spool import Spool
from wiretick.units import format_ns


def read(file: InputFile, options: ReadOptions) -> Capture:
    """Open one task of a capture, timed by the best clock that it holds."""
    task = _TaskCycles(file, options.channel)
    clocks = task.clocks()
    clock = options.clock or clocks[0]
    if clock not in clocks:
        raise file.error(f"has no {clock} clock; give --clock {' or '.join(clocks)}")
    name = options.channel or task.task.name
    chunks = Spool(task.chunks(name, clock))
    steered = clock == "slave" and task.steered()
    if steered:
        file.warn("the master sets the slave's clock as it runs, so that clock is not independent")
    host_log = task.host_log("tap" in clocks) if clock == "slave" else None
    source = Source(
        "pcap",
        Fraction(1),
        (name,),
        default_channel=name,
        independent_clock=clock != "capture" and not steered,
        warnings=file.warnings,
        details={"clock": clock, "tasks": ", ".join(task.names)},
    )
    return Capture(Recording(source, lambda _channels: iter(chunks)), host_log)


def read_sent_frames(file: InputFile) -> HostLog:
    """Take a capture on the master's own interface as its log."""
    return _TaskCycles(file, None).host_log(False, file.warnings)


class _TaskCycles:
    def __init__(self, file: InputFile, wanted: str | None) -> None:
        self._file = file
        frames = FrameReader(file)
        pieces = Spool(frames)
        if not (tasks := find_tasks(file, pieces)):
            raise file.error(frames.why_not_cyclic())
        self.names = [task.name for task in tasks]
        self.task = choose_task(file, tasks, wanted)
        self._dropped = frames.dropped
        self._cycles = Spool(cycles_of(self.task, pieces))
        self._returns_only = self.task.sent_by == "nothing"
        if self._returns_only:
            file.warn("the capture holds only returned frames, so those were timed")
        if (size := self.task.rhythm()[0]) > 1:
            file.warn(f"each cycle shows the same datagram {size} times; the first was timed")

    def clocks(self) -> list[str]:
        """Name the clocks that time this task, the default first."""
        count = tapped = answered = timed = 0
        for cycles in self._cycles:
            count += len(cycles.frame)
            tapped += int((cycles.tap_ns != ABSENT).sum())
            answered += int((cycles.return_capture_ns != ABSENT).sum())
            timed += int((cycles.slave_ns != ABSENT).sum())
        has_slave_time = timed >= max(MIN_FRAMES, 0.9 * answered)
        if timed and not has_slave_time:
            self._file.warn(f"only {timed:,} of {count:,} cycles read a slave's clock: too few")
        return ["slave"] * has_slave_time + ["tap"] * (tapped == count) + ["capture"]

    def steered(self) -> bool:
        """Whether the master wrote to a slave's clock while this task ran."""
        first = int(self.task.sample["clock_writes"][0])
        return any(cycles.clock_writes != first for cycles in self._cycles)

    def chunks(self, name: str, clock: str) -> Iterator[Chunk]:
        what = "the slave's clock (--clock capture avoids it)" if clock == "slave" else "time"
        order = TimeOrder(self._file, "frame", what)
        unwrapper = Unwrapper()
        doubts: tuple[str, ...] = ()
        if self._dropped:
            doubts = (f"the capture dropped {self._dropped:,} packets",)
        first = 0
        for cycles in self._cycles:
            frames, records = cycles.frame, None
            if clock == "slave":
                timed = cycles.slave_ns != ABSENT
                frames, records = frames[timed], first + np.flatnonzero(timed)
                first += len(timed)
                times_ns, gains_ns = unwrapper.unwrapped(
                    cycles.slave_ns[timed], cycles.capture_ns[timed]
                )
                doubts += tuple(
                    f"the slave's clock leaps by {format_ns(int(gains_ns[row]), 3)} at frame "
                    f"{frames[row]}; --clock capture avoids it"
                    for row in np.flatnonzero(gains_ns > LEAP_NS)[:1]
                )
            else:
                times_ns = cycles.tap_ns if clock == "tap" else cycles.capture_ns
            order.check(times_ns, frames)
            if len(times_ns):
                edges = Edges(times_ns, frame=records)
                yield Chunk({name: edges}, int(times_ns[-1]), invalid_reasons=doubts)
                doubts = ()
        order.finish()

    def host_log(self, tapped: bool, warnings: tuple[str, ...] = ()) -> HostLog:
        order = TimeOrder(self._file, "frame")
        for cycles in self._cycles:
            order.check(cycles.tap_ns if tapped else cycles.capture_ns, cycles.frame)
        counters = self.task.sample["working_counter"]
        has_returns = bool(counters.any()) and not self._returns_only

        def chunks() -> Iterator[HostChunk]:
            first, watch = 0, CounterWatch()
            for cycles in self._cycles:
                counter = cycles.working_counter
                receive_ns = cycles.return_tap_ns if tapped else cycles.return_capture_ns
                yield HostChunk(
                    np.arange(first, first + len(counter)),
                    cycles.tap_ns if tapped else cycles.capture_ns,
                    receive_ns=receive_ns if has_returns else None,
                    bad_working_counter=watch.dropped(counter),
                )
                first += len(counter)

        return HostLog(chunks, "tap" if tapped else "capture", numbered=False, warnings=warnings)
