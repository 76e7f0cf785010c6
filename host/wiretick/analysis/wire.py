"""The recording's side of a measurement: its cycle events, numbered and cut to the window."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from wiretick.analysis import tags
from wiretick.analysis.counters import Counter
from wiretick.analysis.events import EventEdges, Events, Notes, choose_signal, read_events
from wiretick.analysis.grid import SAMPLE_EVENTS, Doubts, Grid, estimate_grid, number_by_grid
from wiretick.analysis.options import Options
from wiretick.analysis.pieces import head, remembered, within
from wiretick.analysis.renumbering import numbered_once
from wiretick.analysis.result import Bools, Stream
from wiretick.analysis.stride import Stride, find_stride
from wiretick.analysis.timing import FOREVER, Clock
from wiretick.analysis.warm_up import start_after_warm_up
from wiretick.data import Conditions, Gap, Int64s, Recording


class Wire:
    """Looks at the start of a recording, and then gives its events any number of times."""

    def __init__(
        self, recording: Recording, options: Options, conditions: Conditions, nominal_ns: int | None
    ) -> None:
        self.recording = recording
        self.source = source = recording.source
        self.signal: EventEdges = choose_signal(recording, options)
        self._notes: Notes | None = None
        self._raw = remembered(lambda: read_events(recording, self.signal, self._keep_notes))
        self.nominal_ticks = None if nominal_ns is None else float(nominal_ns / source.tick_ns)
        self.stride = find_stride(self._raw) if self.signal.has_cycles else Stride()
        self._raw = self.stride.divided(self._raw, self.nominal_ticks)
        first = head(self._raw(), 1)
        self.first_ticks = None if first is None else int(first.ticks[0])
        origin = self.first_ticks or 0 if source.origin_ticks is None else source.origin_ticks
        self.clock = Clock(source.tick_ns, origin)
        self.from_ticks, self.to_ticks = self.clock.span(options.from_ns, options.to_ns)
        self.tag_bits = self._counting_tag_bits()
        # Tags tell when the warm-up's cycles are over. Without them only the time does.
        self.whole_run = conditions.first_cycle is not None and self.tag_bits is not None
        """The recording began before the master did, so the tags' numbers are the master's."""
        self.warm_ticks: int | None = None
        """When the warm-up ended, if the time decides that."""
        by_time = conditions.warmup_ns and options.from_ns is None and not self.whole_run
        if by_time and self.first_ticks is not None:
            warm = self.first_ticks + int(conditions.warmup_ns / source.tick_ns)
            self.warm_ticks = min(warm, FOREVER)
            self.from_ticks = start_after_warm_up(self._cyclic(), self.warm_ticks)
        sample = head(self._windowed(self._cyclic()), SAMPLE_EVENTS)
        self.grid: Grid | None = None
        if sample is not None:
            given = sample.cycle if self.signal.has_cycles else None
            self.grid = estimate_grid(
                sample.ticks, given, self.nominal_ticks, float(source.tick_ns)
            )
            doubted = self.grid.several_tasks
            if doubted and self.tag_bits and tags.counts_every_event(sample, self.tag_bits):
                self.grid = replace(self.grid, several_tasks=False)
        self.doubts = Doubts()
        """Of the numbers that were inferred, once a whole pass has been made."""
        self.tag_doubts = tags.TagDoubts(self.from_ticks, self.to_ticks)
        once = numbered_once(self._numbered, self._raw)
        events = remembered(self._numbered if self.signal.has_cycles else once)
        self.counter = Counter(events, self.nominal_ticks) if self.numbered else None
        """The recording's own numbers without their jumps. They still pair with the log's."""
        self.events: Stream[Events] = self.counter or events

    @property
    def resolution_ns(self) -> float:
        """The tick, or the step of times that were rounded to more."""
        return float(self.source.tick_ns) * (self.grid.step if self.grid else 1)

    @property
    def starts_in_stall(self) -> bool:
        """Whether the window begins early, with a stall that outlasts the warm-up."""
        return self.warm_ticks is not None and self.from_ticks < self.warm_ticks

    @property
    def is_pin(self) -> bool:
        """Whether the events are edges, and not frames."""
        return self.source.kind not in ("pcap", "frames")

    @property
    def numbered(self) -> bool:
        """Whether the recording itself gives cycle numbers."""
        return self.signal.has_cycles or self.tag_bits is not None

    @property
    def notes(self) -> Notes:
        """What a whole pass finds."""
        if self._notes is None:
            for _ in self._raw():
                pass
        assert self._notes is not None
        return self._notes

    def gaps_within(self, from_ticks: int, to_ticks: int) -> list[Gap]:
        """Return the losses that touch a span."""
        return [g for g in self.notes.gaps if g.end_ticks > from_ticks and g.start_ticks < to_ticks]

    def watched_until(self, from_ticks: int) -> int:
        """Return how long the instrument watched on from a time, within the window."""
        end = min(self.notes.end_ticks or from_ticks, self.to_ticks)
        return min([end, *(gap.start_ticks for gap in self.gaps_within(from_ticks, end))])

    def unbroken(self, start: Int64s, end: Int64s) -> Bools:
        """Return for each span whether nothing was lost in it."""
        starts, ends = self._gap_ticks
        if not len(starts):
            return np.ones(len(start), np.bool_)
        whole: Bools = np.searchsorted(starts, end) <= np.searchsorted(ends, start, "right")
        return whole

    @cached_property
    def _gap_ticks(self) -> Int64s:
        spans = [(gap.start_ticks, gap.end_ticks) for gap in self.notes.gaps]
        return np.sort(np.array(spans, np.int64).reshape(-1, 2).T)

    def _keep_notes(self, notes: Notes) -> None:
        self._notes = notes

    def _counting_tag_bits(self) -> int | None:
        bits = self.signal.tag_bits
        if bits is None or self.signal.has_cycles:
            return None
        sample = head((piece[tags.is_tagged(piece)] for piece in self._raw()), 1024)
        if sample is None or not tags.counts_cycles(sample, bits):
            return None
        return tags.counter_bits(sample, bits)

    def _cyclic(self) -> Iterator[Events]:
        return within(self._raw(), "ticks", self._op_ticks, FOREVER)

    @cached_property
    def _op_ticks(self) -> int:
        return -FOREVER if self.tag_bits is None else tags.start_of_counting(self._raw())

    def _windowed(self, pieces: Iterable[Events]) -> Iterator[Events]:
        return within(pieces, "ticks", self.from_ticks, self.to_ticks)

    def _numbered(self) -> Iterator[Events]:
        if self.grid is None:
            return iter(())
        if self.signal.has_cycles:
            return self._windowed(self._raw())
        if self.tag_bits is None:
            return number_by_grid(self._windowed(self._raw()), self.grid, self.doubts)
        inferred = number_by_grid(self._cyclic(), self.grid)
        numbered = tags.number_by_tags(
            inferred,
            self.tag_bits,
            self.grid.period,
            self.tag_doubts,
            shared=self.grid.several_tasks,
        )
        return self._windowed(numbered)
