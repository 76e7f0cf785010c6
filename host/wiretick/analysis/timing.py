"""The timing of a stream of numbered events, whichever clock stamped them."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from wiretick.analysis import kernels
from wiretick.analysis.events import Events
from wiretick.analysis.line import Errors, Line
from wiretick.analysis.percentiles import Named, Tally, distributions, settle
from wiretick.analysis.result import Cycles, Distribution, Floats, Spectrum, Stream
from wiretick.analysis.spectrum import FEWEST_CYCLES, Periodogram, find_tones
from wiretick.analysis.stability import Stability
from wiretick.analysis.worst import WorstCycles
from wiretick.data import Int64s
from wiretick.data.passes import ahead
from wiretick.data.summary import InterarrivalJitter, Stats, Timing

FOREVER = 2**63 - 1
SPARSEST = 16
"""With fewer events than one in so many cycles there is no ADEV, MTIE or spectrum."""


@dataclass(frozen=True)
class Clock:
    """How a stream's ticks become times."""

    tick_ns: Fraction
    origin_ticks: int

    def to_ns(self, ticks: Int64s) -> Floats:
        """Convert durations."""
        scaled: Floats = np.multiply(ticks, float(self.tick_ns.numerator))
        if self.tick_ns.denominator != 1:
            scaled /= float(self.tick_ns.denominator)
        return scaled

    def time_ns(self, ticks: Int64s) -> Int64s:
        """Convert times, to whole nanoseconds from the origin."""
        elapsed = ticks - self.origin_ticks
        if self.tick_ns == 1:
            return elapsed
        if self.tick_ns.denominator == 1 and len(ticks):
            furthest = max(-int(elapsed.min()), int(elapsed.max()), 1)
            if furthest * self.tick_ns < 2**62:
                elapsed *= self.tick_ns.numerator
                return elapsed
        return np.rint(np.clip(self.to_ns(elapsed), -(2.0**62), 2.0**62)).astype(np.int64)

    def span(self, from_ns: int | None, to_ns: int | None) -> tuple[int, int]:
        """Return the first and last tick between two times, of which either may be open."""
        start = (
            -FOREVER if from_ns is None else self.origin_ticks + math.ceil(from_ns / self.tick_ns)
        )
        end = FOREVER if to_ns is None else self.origin_ticks + math.floor(to_ns / self.tick_ns)
        return min(max(start, -FOREVER), FOREVER), min(max(end, -FOREVER), FOREVER)


@dataclass(frozen=True)
class Timed:
    """What `measure_timing` found."""

    timing: Timing
    cycles: Stream[Cycles]
    distributions: dict[str, Distribution]
    spectrum: Spectrum | None
    count: int
    first: Events
    last: Events
    """These two hold one event each."""
    empty_periods: int
    """Whole periods, rounded, in which no event came."""
    repeats: int
    """Events with the same number as the one before."""


def measure_timing(
    events: Stream[Events], clock: Clock, period_ticks: float, nominal_ns: float, name: str
) -> Timed | None:
    """Measure in two passes, and more only if a percentile needs it. None without events."""
    meter = _Meter(events, clock, period_ticks, nominal_ns)
    return meter.finish(name) if meter.scan() else None


class _Meter:
    def __init__(
        self, events: Stream[Events], clock: Clock, period_ticks: float, nominal_ns: float
    ) -> None:
        self._events = events
        self._clock = clock
        self._tick_ns = float(clock.tick_ns)
        self._quantum_ns = min(max(clock.tick_ns, Fraction(1, 1000)), Fraction(1))
        self._scan = kernels.Scan(period_ticks, nominal_ns / self._tick_ns)
        self._line = Line(period_ticks, self._tick_ns, float(self._quantum_ns))
        self._worst = WorstCycles()
        self._series = {
            "period_ns": Tally(clock.tick_ns, trimmed=True),
            "tie_ns": Tally(self._quantum_ns),
            "detrended_tie_ns": Tally(self._quantum_ns),
        }
        self._count = 0
        self._ends: list[Events] = []

    def scan(self) -> bool:
        """Make the first pass, and return whether there were events."""
        scan = self._scan
        for piece in ahead(self._events()):
            scan.has_last &= not piece.after_gap
            skipped = 1 - scan.has_last
            periods = np.empty(len(piece), np.int64)
            kernels.call("scan", scan, piece.ticks, piece.cycle, len(piece), periods)
            self._line.add(piece, scan)
            if len(piece) > skipped:
                self._series["period_ns"].add(periods[skipped:])
                self._worst.rank(self._count + skipped, periods[skipped:], scan.longest)
            self._count += len(piece)
            self._ends = [self._ends[0] if self._ends else piece[:1], piece]
        return bool(self._count)

    def finish(self, name: str) -> Timed:
        first, last = self._ends[0], self._ends[1][-1:]
        timing, spectrum, ranges = Timing(), None, None
        if (fitted_ns := self._line.period_ns) is not None:
            self._line.finish()
            self._series["tie_ns"].expect(self._line.wander_quanta)
            timing, spectrum, ranges = self._measure_errors(first, last, fitted_ns)
        settle(self._series, self._values)
        periods = self._series["period_ns"]
        if periods.count:
            spread = periods.percentile("100") - periods.percentile("0")
            jitter = self._scan.jitter, self._scan.jitter_max, self._scan.jitter_sum / periods.count
            timing = replace(
                timing,
                period_ns=periods.stats(),
                trimmed=periods.trimmed(),
                cycle_to_cycle_jmax_ns=float(spread * self._clock.tick_ns),
                rfc3550_jitter_ns=InterarrivalJitter(*(_fine(j * self._tick_ns) for j in jitter)),
                absent_cycles=self._scan.absent,
                longest_periods_ns=tuple(self._clock.to_ns(self._worst.longest_ticks).tolist()),
            )
        if ranges is not None:
            tie, detrended = ranges
            timing = replace(
                timing,
                tie_ns=_within(self._series["tie_ns"].stats(), *tie),
                period_jitter_jmax_ns=_fine(_fine(tie[1]) - _fine(tie[0])),
                detrended_tie_ns=_within(self._series["detrended_tie_ns"].stats(), *detrended),
                detrended_jmax_ns=_fine(_fine(detrended[1]) - _fine(detrended[0])),
            )
        found = distributions(self._series, name)
        self._series.clear()
        counts = self._scan.empty, self._scan.repeats
        return Timed(timing, self._cycles, found, spectrum, self._count, first, last, *counts)

    def _measure_errors(
        self, first: Events, last: Events, fitted_ns: float
    ) -> tuple[Timing, Spectrum | None, list[list[float]]]:
        first_cycle, last_cycle = int(first.cycle[0]), int(last.cycle[0])
        dense = last_cycle - first_cycle < SPARSEST * self._count and fitted_ns > 0
        stability = Stability() if dense else None
        long_enough = last_cycle - first_cycle >= FEWEST_CYCLES
        periodogram = Periodogram(first_cycle, last_cycle) if dense and long_enough else None
        ranges = [[np.inf, -np.inf], [np.inf, -np.inf]]
        row = 0
        for piece, before in ahead(self._pieces()):
            errors = self._line.errors(piece)
            self._series["tie_ns"].add(errors.tie_quanta)
            self._series["detrended_tie_ns"].add(errors.detrended_quanta)
            for ends, new in zip(
                ranges, (errors.tie_range_ns, errors.detrended_range_ns), strict=True
            ):
                ends[:] = min(ends[0], new[0]), max(ends[1], new[1])
            if stability:
                stability.add(piece, errors.tie_ns)
            if periodogram:
                periodogram.add(piece.cycle, errors.tie_ns)
            describe = functools.partial(self._describe, piece, before, errors)
            self._worst.collect(row, len(piece), describe)
            row += len(piece)
        adev, mtie = stability.finish(fitted_ns) if stability else (None, None)
        spectrum = periodogram.finish(fitted_ns) if periodogram else None
        timing = Timing(
            fitted_period_ns=fitted_ns,
            wander_window_ns=self._line.wander_window_ns,
            adev=adev,
            mtie_ns=mtie,
            tones=find_tones(spectrum, self._tick_ns / 2) if spectrum else None,
            worst_cycles=self._worst.finish(),
        )
        return timing, spectrum, ranges

    def _pieces(self) -> Iterator[tuple[Events, int | None]]:
        """Yield each piece with the time at which its first period starts, if it has one."""
        before = None
        for piece in self._events():
            yield piece, None if piece.after_gap else before
            before = int(piece.ticks[-1])

    def _values(self) -> Iterator[Named]:
        for piece, before in self._pieces():
            ticks = piece.ticks
            values = {"period_ns": np.diff(ticks if before is None else np.append(before, ticks))}
            if self._line.period_ns is not None:
                errors = self._line.errors(piece)
                values.update(tie_ns=errors.tie_quanta, detrended_tie_ns=errors.detrended_quanta)
            yield values

    def _cycles(self) -> Iterator[Cycles]:
        fitted = self._line.period_ns is not None
        for piece, before in self._pieces():
            yield self._describe(piece, before, self._line.errors(piece) if fitted else None)

    def _describe(self, piece: Events, before: int | None, errors: Errors | None) -> Cycles:
        ticks = piece.ticks
        period_ns = self._clock.to_ns(
            np.diff(ticks, prepend=ticks[0] if before is None else before)
        )
        if before is None:
            period_ns[0] = np.nan
        tie_ns = detrended_ns = np.full(len(piece), np.nan)
        if errors is not None:
            tie_ns, detrended_ns = errors.tie_ns, errors.detrended_quanta * float(self._quantum_ns)
        return Cycles(
            piece.cycle, ticks, self._clock.time_ns(ticks), period_ns, tie_ns, detrended_ns
        )


def _fine(value_ns: float) -> float:
    """Drop what lies below a picosecond, which is the arithmetic's own noise."""
    return round(value_ns, 3) + 0.0


def _within(stats: Stats | None, least: float, most: float) -> Stats:
    """Put the true extremes in place of those that were rounded for counting."""
    assert stats is not None
    least, most = _fine(least), _fine(most)
    middle = {name: getattr(stats, name) for name in ("mean", "p50", "p90", "p99", "p99_9")}
    clipped: dict[str, Any] = {name: min(max(value, least), most) for name, value in middle.items()}
    return replace(stats, min=least, max=most, **clipped)
