"""Follows the deadlines that cycle events keep, and judges each by them. Time is in samples."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

TAG_MODULUS = 1 << 16
_FIRST_EVENTS = 12
"""The first grid comes from the median of so many."""
_SAME_RATE = 0.01
"""A master that is further than this from the given period is followed at its own."""
_STEADY_INTERVALS = 2
_MAX_WAITING = 4096
_MEMORY_EVENTS = 64
"""The grid is a least-squares line with about this memory, so it follows a clock's drift."""


class Event(NamedTuple):
    sample: int
    tag: int | None


class Placement(NamedTuple):
    event: Event
    previous: int | None
    """The sample of the event before."""
    missed: int
    """How many deadlines between the two had no event."""
    lateness: float | None
    """Behind the grid. None where the events keep no grid."""
    on_time: bool


class Grid:
    """Takes events in order. One that is off the grid and has no tag waits for later ones."""

    def __init__(self, period: float | None, tolerance: Callable[[float], float]) -> None:
        self._given_period = period
        self._tolerance = tolerance
        self._period = 0.0
        self._due = 0.0  # the deadline of the last event that was judged
        self._fitted = 0
        self._last: Event | None = None
        self._waiting: list[Event] = []
        self._strays: list[float] = []  # the lateness of the latest events, while off the grid

    def add(self, event: Event) -> Iterator[Placement]:
        """Yield the placements that this event allows."""
        self._waiting.append(event)
        if self._period:
            yield from self._decide()
        elif len(self._waiting) >= _FIRST_EVENTS:
            first, *others = self._waiting
            self._lay_out(self._waiting)
            self._waiting = []
            yield self._judge(first, 0)
            for other in others:
                yield from self.add(other)

    def _lay_out(self, events: list[Event]) -> None:
        samples = [event.sample for event in events]
        intervals = [later - earlier for earlier, later in pairwise(samples)]
        given = self._given_period or math.inf
        period = median_low(interval / max(round(interval / given), 1) for interval in intervals)
        if abs(period / given - 1) < _SAME_RATE:
            period = given
        tolerance = self._tolerance(period)

        def agreeing(phase: int) -> int:
            return sum(abs(math.remainder(at - phase, period)) <= tolerance for at in samples)

        on_grid = max(samples, key=agreeing)
        self._due = on_grid + (math.floor((samples[0] + tolerance - on_grid) / period) - 1) * period
        self._period, self._fitted = period, 3

    def _decide(self) -> Iterator[Placement]:
        waiting = self._waiting
        count = len(waiting)
        if (steps := self._tag_steps(waiting[-1])) >= count:
            yield from self._settle(count, steps - count)
        elif self._whole_periods(waiting[-1].sample - self._due) == count:
            yield from self._settle(count, 0)
        elif count > _STEADY_INTERVALS and all(
            self._whole_periods(later.sample - earlier.sample)
            for earlier, later in pairwise(waiting[-1 - _STEADY_INTERVALS :])
        ):
            count -= _STEADY_INTERVALS
            steady, *others = waiting[count - 1 :]
            steps = self._whole_periods(steady.sample - self._due)
            yield from self._settle(count, max(steps - count, 0))
            if steps < count:  # the phase has stepped, or there was an extra event
                self._due, self._strays = steady.sample, []
            for other in others:
                yield from self.add(other)
        elif count == _MAX_WAITING:
            for event in waiting:
                yield Placement(event, self._last.sample if self._last else None, 0, None, False)
                self._last = event
            self._period, self._waiting = 0.0, []

    def _tag_steps(self, event: Event) -> int:
        """Return how far the counter went on, or 0 if it does not count these cycles."""
        if event.tag is None or self._last is None or self._last.tag is None:
            return 0
        steps = (event.tag - self._last.tag) % TAG_MODULUS
        passed = (event.sample - self._due) / self._period
        if steps:
            steps += max(math.floor((passed + 0.5 - steps) / TAG_MODULUS), 0) * TAG_MODULUS
        # No frame comes long before its deadline.
        return steps if steps <= 1.1 * passed + 2 else 0

    def _whole_periods(self, span: float) -> int:
        """Return how many periods the span is, or 0 if that is no whole number."""
        periods = round(span / self._period)
        fits = abs(span - periods * self._period) <= self._tolerance(self._period)
        return max(periods, 0) if fits else 0

    def _settle(self, count: int, missed: int) -> Iterator[Placement]:
        """Give each of the first events the latest deadline that it can have been for."""
        events, self._waiting = self._waiting[:count], []
        tolerance = self._tolerance(self._period)
        behind = [missed]
        for place in range(count - 1, 0, -1):
            passed = (events[place - 1].sample + tolerance - self._due) // self._period
            behind.append(min(behind[-1], max(int(passed) - place, 0)))
        for event, (before, now) in zip(events, pairwise([0, *behind[::-1]]), strict=True):
            yield self._judge(event, now - before)

    def _judge(self, event: Event, missed: int) -> Placement:
        self._due += (1 + missed) * self._period
        lateness = event.sample - self._due
        tolerance = self._tolerance(self._period)
        on_time = abs(lateness) <= tolerance
        placement = Placement(
            event, self._last.sample if self._last else None, missed, lateness, on_time
        )
        self._last = event
        self._strays = [] if on_time else [*self._strays[-_STEADY_INTERVALS:], lateness]
        if on_time:
            n = self._fitted = min(self._fitted + 1, _MEMORY_EVENTS)
            self._due += lateness * 2 * (2 * n - 1) / (n * (n + 1))
            self._period += lateness * 6 / (n * (n + 1) * (1 + missed))
        elif len(self._strays) > _STEADY_INTERVALS and (
            max(self._strays) - min(self._strays) <= tolerance
        ):
            self._due, self._strays = event.sample, []  # the master has a new phase
        return placement
