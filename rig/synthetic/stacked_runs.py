"""Simulates a `Plan`: what the analysis is given, and the truth, from the model alone."""

import math
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from rig.synthetic.runs import Flags, Floats, Run, recording_of, simulate
from rig.synthetic.stacked_faults import LEAST_DELAY_NS, Plan

from wiretick.analysis import Options
from wiretick.data import (
    ABSENT,
    Capture,
    Edges,
    HostChunk,
    HostLog,
    Int64s,
    Recording,
    Source,
    Tags,
)
from wiretick.inputs import open_host_log, open_input

_USUAL_DELAY_NS = 3_000
"""The model's own jitter stays below this, so a frame that took less was not held up."""
_ROUNDING = 0.1
"""A gap within so many periods of one and a half may be rounded either way."""


@dataclass(frozen=True)
class Count:
    """A true count. It is a range where its definition leaves room, as `Stacked` explains."""

    least: int
    most: int

    def __contains__(self, value: int) -> bool:
        return self.least <= value <= self.most

    def __add__(self, other: "Count") -> "Count":
        return Count(self.least + other.least, self.most + other.most)


def _between(surely: Flags, perhaps: Flags | None = None) -> Count:
    return Count(int(surely.sum()), int((surely if perhaps is None else surely | perhaps).sum()))


class Stacked:
    """One run. Its arrays have a row for each frame that the master sent."""

    def __init__(self, plan: Plan) -> None:
        self.plan = p = plan
        postponed = (p.period_share - 1) * p.period_ns
        for cycle, periods in p.outages.items():
            postponed[cycle] += periods * p.period_share[cycle] * p.period_ns
        self.run: Run = simulate(
            cycles=p.cycles,
            period_ns=p.period_ns,
            schedule=p.schedule,
            stall=p.stall,
            delay=p.delay,
            postponed=lambda _cycle, _rng: postponed[1:],
            clock_steps=p.clock_steps,
            lost_frames=p.lost_frames,
            lost_replies=p.lost_replies,
            **p.scenario,
        )
        run = self.run
        self.options = Options(period_ns=p.period_ns if p.stated else None)
        self._period_ticks = float(p.period_ns / run.scenario.tick_ns)
        self._losses = [self._loss(first, last) for first, last in p.losses]
        self.lost = ~run.seen & ~run.merged
        self.recorded = run.seen & self._watched(run.ticks) & p.on_wire
        unsent = p.placeholders.get("send_ns", ([], 0))[0]
        self._in_file = (run.cycle >= p.log_span[0]) & (run.cycle <= p.log_span[1]) & p.has_log
        self._in_file &= ~np.isin(run.cycle, list(p.dropped_records))
        self.logged = self._in_file & ~np.isin(run.cycle, unsent)
        self._extra_ticks = self._extras()

    # What the analysis is given.

    def capture(self, folder: Path) -> Capture:
        """Wrapped counters and placeholders are the readers' job, so those go through files."""
        return Capture(
            self._recording(folder) if self.plan.on_wire else None,
            self._log(folder) if self._in_file.any() else None,
        )

    def _loss(self, first: int, last: int) -> tuple[int, int, bool]:
        ticks = self.run.ticks
        rows = np.searchsorted(self.run.cycle, [first, last]).clip(max=len(ticks) - 1)
        start, end = np.sort(ticks[rows]) + np.array([-0.3, 0.3]) * self._period_ticks
        return int(start), int(end), False

    def _watched(self, ticks: Int64s) -> Flags:
        watched = np.ones(len(ticks), np.bool_)
        for start, end, _ in self._losses:
            watched &= (ticks <= start) | (ticks >= end)
        return watched

    def _extras(self) -> Int64s:
        """Return the times of the events that are not the master's frames."""
        p, own = self.plan, self.run.ticks[self.run.seen]
        ticks = p.rng.uniform(own[0], own[-1], p.glitches)
        if p.second_task is not None:
            first, period, offset = p.second_task
            start = own[0] + (first - 1 + offset) * self._period_ticks
            steps = np.arange(p.cycles - first) * period * self._period_ticks
            due = start + steps * (1 + self.run.scenario.drift_ppm * 1e-6)
            ticks = np.append(ticks, due + p.rng.gamma(4, 500, len(due)) / float(self._tick_ns))
        every = np.sort(np.append(own, ticks[ticks < own[-1]]).astype(np.int64))
        apart = np.diff(every, prepend=0, append=2 * every[-1]) > 2 * self._dead_ticks
        return every[apart[:-1] & apart[1:] & ~np.isin(every, own)]

    @property
    def _tick_ns(self) -> Fraction:
        return self.run.scenario.tick_ns

    @property
    def _dead_ticks(self) -> int:
        return int(self.run.scenario.dead_ns / self._tick_ns)

    def _counter(self, cycle: Int64s, *, in_log: bool) -> Int64s:
        """Return what the master's counter says in these cycles."""
        p = self.plan
        counter = np.searchsorted(self.run.cycle, cycle) + 1
        if not p.counts_iterations:
            counter = cycle + sum(round(size) * (cycle >= at) for at, size in p.outages.items())
        if p.jump is not None and (p.jump[2] or not in_log):
            counter = counter + p.jump[1] * (cycle >= p.jump[0])
        if p.counter_type is not None:  # it first wraps a third of the way through, or sooner
            most = int(np.iinfo(p.counter_type).max)
            counter = (counter + most - min(p.cycles // 3, 100)).astype(p.counter_type)
        return counter.astype(np.int64)

    def _recording(self, folder: Path) -> Recording:
        p, run = self.plan, self.run
        own = run.ticks[run.seen]
        ticks = np.sort(np.append(own, self._extra_ticks)) // p.step_ns * p.step_ns
        counter = self._counter(run.tag[run.seen], in_log=False)
        if p.kind == "numbered" and p.counter_type:
            path = _write(folder / "wire.csv", {"cycle": counter, "time_ns": ticks})
            recording = open_input(path).recording
            assert recording is not None
            return recording
        if p.kind in ("numbered", "times"):
            edges = Edges(ticks, cycle=counter if p.kind == "numbered" else None)
            return recording_of(Source("csv", self._tick_ns, ("time",), "time"), {"time": edges})
        pulses = np.add.outer(ticks, (0, self._dead_ticks)).ravel()
        tags = None
        if p.kind == "stream":
            values = np.full(len(own), 7) if p.constant_tags else counter % 65_536
            tags = Tags(own + self._dead_ticks * 9 // 10, values)
        source = Source("stream", self._tick_ns, ("irq",), "irq", True, 0, has_heartbeat=True)
        irq = Edges(pulses, np.arange(len(pulses)) % 2 == 1)
        return recording_of(source, {"irq": irq}, tags, self._losses, int(pulses[-1]) + 1)

    def _log(self, folder: Path) -> HostLog:
        p, rows = self.plan, np.flatnonzero(self._in_file)
        cycle = self.run.cycle[rows]
        columns: dict[str, Any] = {"cycle": self._counter(cycle, in_log=True)}
        for name in ("send_ns", *p.stamps):
            stamps = getattr(self.run, name)[rows]
            columns[name] = np.where(stamps == ABSENT, ABSENT, stamps - stamps % p.log_step_ns)
        columns["dropped_before"] = np.diff(rows, prepend=rows[0] - 1) - 1
        if not (p.placeholders or p.counter_type):
            return HostLog(lambda: iter([HostChunk(**columns)]))
        for name, (cycles, value) in p.placeholders.items():
            columns[name][np.isin(cycle, cycles) | (columns[name] == ABSENT)] = value
        return open_host_log(_write(folder / "log.csv", columns))

    # The truth.

    @property
    def events(self) -> Count:
        return _between(self.recorded) + _between(self._watched(self._extra_ticks))

    @property
    def lost_events(self) -> Count:
        """The edges and tags that the instrument dropped."""
        own = self.run.ticks[self.run.seen]
        ticks = np.append(own, self._extra_ticks)
        parts = [ticks, ticks + self._dead_ticks]
        parts += [own + self._dead_ticks * 9 // 10] if self.plan.kind == "stream" else []
        return _between(~self._watched(np.concatenate(parts)))

    def _unbroken(self) -> tuple[Int64s, Int64s]:
        """Return the rows of successive recorded frames with nothing lost between them."""
        rows = np.flatnonzero(self.recorded)
        whole = np.ones(len(rows) - 1, np.bool_)
        for start, end, _ in self._losses:
            whole &= (self.run.ticks[rows[1:]] <= start) | (self.run.ticks[rows[:-1]] >= end)
        return rows[:-1][whole], rows[1:][whole]

    def _within(self, starts: Int64s, ends: Int64s) -> Flags:
        """Return which frames lie between such a start and its end."""
        marks = np.zeros(len(self.lost) + 1, np.int64)
        np.add.at(marks, starts + 1, 1)
        np.add.at(marks, ends, -1)
        return np.cumsum(marks)[:-1] > 0

    def _deadlines_between(self, starts: Int64s, ends: Int64s) -> Count:
        """An outage of 7.3 periods has cost 7 or 8: which, depends on the grid that is asked."""
        first, last = self.run.cycle[starts], self.run.cycle[ends]
        total = Count(*[int((last - first - 1).sum())] * 2)
        for cycle, periods in self.plan.outages.items():
            if ((first < cycle) & (cycle <= last)).any():
                total += Count(math.floor(periods), math.ceil(periods))
        return total

    @property
    def merged(self) -> Count:
        """The log must have a frame's record to show that it merged."""
        merged = self.run.merged & self._within(*self._unbroken())
        return _between(merged & self.logged, self.run.merged)

    @property
    def without_edge(self) -> Count:
        """The deadlines that made no event: those missed, and those merged."""
        return self._deadlines_between(*self._unbroken())

    @property
    def missed(self) -> Count:
        """A merged frame of which the log has no record is missed by definition."""
        merged = self.run.merged & self._within(*self._unbroken())
        known = _between(merged & self.logged, merged)
        return Count(self.without_edge.least - known.most, self.without_edge.most - known.least)

    @property
    def empty_periods(self) -> Count:
        """Periods without a frame, by the gaps between frames, each rounded."""
        starts, ends = self._unbroken()
        ticks, p = self.run.ticks, self.plan
        usual = self._period_ticks * (1 + self.run.scenario.drift_ppm * 1e-6)
        if p.schedule == "relative":
            usual = float(np.median(np.diff(ticks) / p.period_share[self.run.cycle[1:]]))
        periods: Floats = (
            (ticks[ends] - ticks[starts]) / usual / p.period_share[self.run.cycle[ends]]
        )
        slack = _ROUNDING + p.step_ns / p.period_ns + periods * (p.schedule == "relative") / 100
        least, most = (np.maximum(np.rint(periods + way * slack) - 1, 0).sum() for way in (-1, 1))
        return Count(int(least), int(most))

    @property
    def skipped(self) -> Count:
        """The deadlines between successive records that the master did not serve."""
        rows = np.flatnonzero(self.logged[:-1] & self.logged[1:])
        return self._deadlines_between(rows, rows + 1)

    @property
    def _paired(self) -> Flags:
        return self.recorded & self.logged

    @property
    def coverage(self) -> float:
        """The share of the events that have a record."""
        return int(self._paired.sum()) / self.events.least

    @property
    def missing_on_wire(self) -> Count:
        """Beside a loss of the instrument, or an end of the log, a frame may have gone unseen."""
        pairs = np.flatnonzero(self._paired)
        starts, ends = pairs[:-1], pairs[1:]
        whole = np.ones(len(starts), np.bool_)
        for start, end, _ in self._losses:
            whole &= (self.run.ticks[ends] <= start) | (self.run.ticks[starts] >= end)
        lost = self.lost & self.logged
        return _between(lost & self._within(starts[whole], ends[whole]), lost)

    @property
    def _failed(self) -> Flags:
        blanked = self.plan.placeholders.get("receive_ns", ([], 0))[0]
        failed: Flags = (self.run.receive_ns == ABSENT) | np.isin(self.run.cycle, blanked)
        return failed

    @property
    def never_received(self) -> Count:
        failed = self._failed
        return _between(failed & self._paired, failed & self.logged & self.run.merged)

    @property
    def unseen(self) -> Count:
        """A delay between the model's jitter and the least that is promised may go either way."""
        held_ns, step_ns = self.run.held_ns, self.plan.step_ns + self.plan.log_step_ns
        surely = self._paired & (held_ns > LEAST_DELAY_NS + 3 * step_ns)
        return _between(surely, self._paired & (held_ns > _USUAL_DELAY_NS))

    # Twins: by how much another truth, which would give the same input, may differ.

    @property
    def stand_ins(self) -> int:
        """The extra events that came while a frame was absent. Untagged, they are as late ones."""
        p, rows = self.plan, np.flatnonzero(self.run.seen)
        if p.kind == "stream" and not p.constant_tags:
            return 0
        after = np.searchsorted(self.run.ticks[rows], self._extra_ticks)
        first, last = self.run.cycle[rows[after - 1]], self.run.cycle[rows[after]]
        absent = last - first > 1
        for cycle in p.outages:
            absent |= (first < cycle) & (cycle <= last)
        return int(absent.sum())

    @property
    def merged_unanswered(self) -> int:
        """The merged frames with no stamp of their return. Lost ones would leave the same."""
        failed = self._failed if "receive_ns" in self.plan.stamps else True
        return int((self.run.merged & failed).sum())

    @property
    def paused(self) -> int:
        """The periods for which the loop slept on, its clock set back. An outage is the same."""
        follows = self.run.scenario.loop_follows_clock
        back_ns = -sum(min(size, 0) for size in self.plan.clock_steps.values()) * follows
        return math.ceil(back_ns / self.plan.period_ns / float(self.plan.period_share.min()))


def _write(path: Path, columns: dict[str, Int64s]) -> Path:
    rows = (",".join(map(str, row)) for row in np.column_stack(list(columns.values())).tolist())
    path.write_text("\n".join([",".join(columns), *rows, ""]).replace(str(ABSENT), ""))
    return path
