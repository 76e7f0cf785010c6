"""The frames against the distributed clock's pulse."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from wiretick.analysis.draft import Draft
from wiretick.analysis.events import EventEdges, Events, read_events
from wiretick.analysis.grid import SAMPLE_EVENTS, estimate_grid
from wiretick.analysis.latency import Delays, add_delays, measure_delays
from wiretick.analysis.pieces import Cursor, head, remembered
from wiretick.analysis.result import Distribution, Stream
from wiretick.analysis.wire import Wire
from wiretick.data import Edge, Int64s
from wiretick.data.summary import Sync0

_COVERAGES = (100, 99.999, 99.99, 99.9, 99, 90)


def add_sync0(draft: Draft, wire: Wire, channel: str, frames: Stream[Events]) -> None:
    """Add the figures, if the pulses run while the frames do."""
    figures, margins = _measure(wire, channel, frames)
    draft.set(sync0=figures)
    add_delays(draft, "sync0.margin_ns", margins)
    if margins is None and draft.options.sync0 is not None:
        draft.warn(f"no frame is followed by a pulse on {channel!r}")


def _measure(wire: Wire, channel: str, frames: Stream[Events]) -> tuple[Sync0, Delays | None]:
    """Measure each frame's margin, and count the frames between each two pulses."""
    edge: Edge = "falling" if wire.source.recorded_edges.get(channel) == "falling" else "rising"
    signal = EventEdges(channel, edge, has_directions=True, has_cycles=False, tag_bits=None)
    pulses = remembered(lambda: read_events(wire.recording, signal, lambda _: None))
    sample = head(pulses(), SAMPLE_EVENTS)
    if sample is None or len(sample) < 2:
        return Sync0(), None
    grid = estimate_grid(sample.ticks, None, None)
    tally = np.zeros(3, np.int64)

    def margins() -> Iterator[tuple[Int64s, Int64s]]:
        counter = _Counter(wire, Cursor(pulses()), grid.period)
        for piece in frames():
            yield from counter.add(piece.ticks)
        tally[:] = counter.tally

    if (delays := measure_delays(margins, wire.clock)) is None:
        return Sync0(), None
    period_ns = grid.period * float(wire.source.tick_ns)
    without, _, two = tally.tolist()
    summary = Sync0(delays.stats, without, two, int(tally.sum()), round(period_ns, 3))
    return _with_best_shift(summary, delays.distribution, period_ns), delays


class _Counter:
    """A pulse is judged once frames have come both before the pulse before it, and after it."""

    def __init__(self, wire: Wire, pulses: Cursor[Events], period_ticks: float) -> None:
        self._wire = wire
        self._pulses = pulses
        self._period_ticks = period_ticks
        self._first_frame: int | None = None
        self._last_pulse = np.iinfo(np.int64).min
        self._waiting = 0
        self.tally = np.zeros(3, np.int64)
        """Pulses with no frame, with one, and with more."""

    def add(self, frames: Int64s) -> Iterator[tuple[Int64s, Int64s]]:
        if self._first_frame is None:
            self._first_frame = int(frames[0])
        while len(frames) and len(pulses := self._pulses.fill(1).ticks):
            # A frame that comes with the pulse is too late for it.
            served = np.searchsorted(pulses, frames, "right")
            count = int(np.searchsorted(served, len(pulses)))
            margins = pulses[served[:count]] - frames[:count]
            running = margins <= 1.5 * self._period_ticks
            good = running & self._wire.unbroken(frames[:count], frames[:count] + margins)
            yield frames[:count][good], margins[good]

            passed = int(served[-1])
            counts = np.bincount(served[:count], minlength=passed + 1)
            counts[0] += self._waiting
            starts = np.append(self._last_pulse, pulses[:passed])
            judged = starts[:-1] >= self._first_frame
            judged &= self._wire.unbroken(starts[:-1], starts[1:])
            self.tally += np.bincount(counts[:passed][judged].clip(max=2), minlength=3)
            self._last_pulse, self._waiting = int(starts[-1]), int(counts[passed])
            self._pulses.take(passed)
            frames = frames[count:]


def _with_best_shift(summary: Sync0, margins: Distribution, period_ns: float) -> Sync0:
    """Put the pulse opposite the shortest arc of the cycle that holds the frames.

    Stragglers are given up, as few as will leave a quarter of the cycle free.
    """
    phases = margins.value_ns % period_ns
    order = np.argsort(phases)
    phases = np.append(phases[order], phases[order] + period_ns)
    below = np.append(0, np.cumsum(np.tile(margins.counts[order], 2)))
    total = int(margins.counts.sum())
    for percent in _COVERAGES:
        needed = math.ceil(total * percent / 100 - 1e-9)
        ends = np.searchsorted(below, below[: len(order)] + needed) - 1
        widths = phases[ends] - phases[: len(order)]
        start = int(widths.argmin())
        if widths[start] <= 0.75 * period_ns:
            centre_ns = float(phases[start] + widths[start] / 2)
            # Most frames stay with the pulse that they have now.
            centre_ns -= period_ns * round((centre_ns - margins.quantiles([0.5])[0]) / period_ns)
            return replace(
                summary,
                best_shift_ns=round(period_ns / 2 - centre_ns),
                best_margin_ns=round((period_ns - float(widths[start])) / 2),
                best_shift_covers_percent=percent,
            )
    return summary
