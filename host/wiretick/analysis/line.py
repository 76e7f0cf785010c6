"""The line that time interval error is measured from, and the slow wander about it."""

from dataclasses import dataclass, field

import numpy as np

from wiretick.analysis import kernels
from wiretick.analysis.events import Events
from wiretick.analysis.result import Floats
from wiretick.analysis.smoothing import smooth
from wiretick.data import Int64s

KNOT_NS = 500_000_000
KNOT_REACH = 4
KNOT_SAMPLES = 64
_STRIDES = (1, 3, 7, 13, 31, 61, 127, 251, 509, 1021, 2039, 4093, 8191)
"""Primes, so that the samples do not fall in step with a pattern in the cycles."""


@dataclass
class _Stretch:
    """The events of one run of the clock. x is the cycle and y is ticks - x * period."""

    origin_ticks: int
    origin_cycle: int
    count: int = 0
    mean_x: float = 0.0
    mean_y: float = 0.0
    samples: Floats = field(default_factory=lambda: np.empty((2, 0)))
    knots: list[Floats] = field(default_factory=list)


@dataclass(frozen=True)
class Errors:
    """The time interval errors of one piece, and the same without wander."""

    tie_ns: Floats
    tie_quanta: Int64s
    detrended_quanta: Int64s
    tie_range_ns: tuple[float, float]
    detrended_range_ns: tuple[float, float]


class Line:
    """A least-squares fit of time against cycle number.

    Where the instrument's clock restarted, each stretch has its own intercept.
    """

    def __init__(self, period_ticks: float, tick_ns: float, quantum_ns: float) -> None:
        self._period = period_ticks
        self._tick_ns = tick_ns
        self._quantum_ns = quantum_ns
        self._stretches: dict[int, _Stretch] = {}
        self._xx = self._xy = 0.0
        knot_events = max(KNOT_NS / (period_ticks * tick_ns), KNOT_SAMPLES)
        self._stride = max(s for s in _STRIDES if s * KNOT_SAMPLES <= knot_events)
        self._knot_samples = min(round(knot_events / self._stride), 4 * KNOT_SAMPLES)
        self._wander: dict[int, tuple[Floats, Floats]] = {}

    @property
    def period_ns(self) -> float | None:
        """The slope, unless all events have one number."""
        return (self._period + self._xy / self._xx) * self._tick_ns if self._xx > 0 else None

    @property
    def wander_window_ns(self) -> float:
        """The span over which the wander is smoothed."""
        events = (2 * KNOT_REACH + 1) * self._knot_samples * self._stride
        return round(events * self._period * self._tick_ns)

    @property
    def wander_quanta(self) -> Floats:
        """The wander's knots, which are spread much as the errors are. Known after `finish`."""
        return np.concatenate([y for _, y in self._wander.values()]) / self._quantum_ns

    def add(self, events: Events, sums: kernels.Scan) -> None:
        """Take a piece with the sums that the kernel made of it."""
        first_ticks, first_cycle = int(events.ticks[0]), int(events.cycle[0])
        stretch = self._stretches.setdefault(events.epoch, _Stretch(first_ticks, first_cycle))
        self._sample(stretch, events)
        count, total = len(events), stretch.count + len(events)
        x = first_cycle - stretch.origin_cycle
        y = first_ticks - stretch.origin_ticks - x * self._period
        dx = x + sums.sum_x / count - stretch.mean_x
        dy = y + sums.sum_y / count - stretch.mean_y
        weight = stretch.count * count / total
        self._xx += sums.sum_xx - sums.sum_x**2 / count + weight * dx * dx
        self._xy += sums.sum_xy - sums.sum_x * sums.sum_y / count + weight * dx * dy
        stretch.mean_x += dx * count / total
        stretch.mean_y += dy * count / total
        stretch.count = total

    def _sample(self, stretch: _Stretch, events: Events) -> None:
        rows = slice(-stretch.count % self._stride, None, self._stride)
        x = (events.cycle[rows] - stretch.origin_cycle).astype(np.float64)
        y = (events.ticks[rows] - stretch.origin_ticks) - x * self._period
        samples = np.hstack((stretch.samples, (x, y)))
        whole = samples.shape[1] - samples.shape[1] % self._knot_samples
        if whole:
            stretch.knots.append(_knots(samples[:, :whole].reshape(2, -1, self._knot_samples)))
        stretch.samples = samples[:, whole:].copy()

    def finish(self) -> None:
        """Draw the wander, once all events are in and `period_ns` is known."""
        slope = self._xy / self._xx
        for epoch, stretch in self._stretches.items():
            if 2 * stretch.samples.shape[1] >= self._knot_samples:
                stretch.knots.append(_knots(stretch.samples[:, None]))
            x, y = np.hstack([np.empty((2, 0)), *stretch.knots])
            x, y = (each[np.diff(x, prepend=-1) > 0] for each in (x, y))
            tie_ns = (y - stretch.mean_y - slope * (x - stretch.mean_x)) * self._tick_ns
            if len(x) < 3:
                self._wander[epoch] = np.array([0.0, 1.0]), np.zeros(2)
            else:
                self._wander[epoch] = x, smooth(x, tie_ns, KNOT_REACH)
            stretch.knots.clear()

    def errors(self, events: Events) -> Errors:
        """Return each event's distance from the line, and from the wander."""
        stretch, slope = self._stretches[events.epoch], self._xy / self._xx
        line = kernels.Line(
            stretch.origin_ticks,
            stretch.origin_cycle,
            self._period + slope,
            stretch.mean_y - slope * stretch.mean_x,
            self._tick_ns,
            1 / self._quantum_ns,
        )
        x, y = self._wander[events.epoch]
        count = len(events)
        outputs = np.empty(count), np.empty(count, np.int64), np.empty(count, np.int64)
        kernels.call("tie", line, x, y, len(x), events.ticks, events.cycle, count, *outputs)
        return Errors(
            *outputs, (line.tie_min, line.tie_max), (line.detrended_min, line.detrended_max)
        )


def _knots(blocks: Floats) -> Floats:
    """Return each block's mean cycle and median phase, which a stall does not move."""
    phases = np.sort(blocks[1])
    width = phases.shape[1]
    return np.stack(
        (blocks[0].mean(axis=1), (phases[:, (width - 1) // 2] + phases[:, width // 2]) / 2)
    )
