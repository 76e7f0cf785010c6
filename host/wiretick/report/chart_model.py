"""What a chart shows, apart from how it is drawn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from wiretick.analysis.result import Distribution, Floats
from wiretick.analysis.views.scale import Scale
from wiretick.report import text

Unit = Literal["time", "count", "share", "hertz", "names"]

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#222222", "#e69f00", "#56b4e9")
"""Okabe and Ito's, which readers with any common colour blindness can tell apart."""

_HISTOGRAM_BINS = 160


@dataclass(frozen=True)
class Axis:
    """One axis of a chart."""

    scale: Scale
    label: str
    unit: Unit
    names: Sequence[str] = ()
    """For the unit `names`: one for each band, from the bottom."""

    @property
    def title(self) -> str:
        """The label, with a word on a scale that is neither linear nor plainly logarithmic."""
        if self.scale.kind != "asinh":
            return self.label
        return f"{self.label} (logarithmic beyond {text.time(self.scale.knee)})"

    def ticks(self, most: int) -> list[tuple[float, str]]:
        """Return about `most` round values or fewer, each with its label."""
        if self.unit == "names":
            return [(band + 0.3, name) for band, name in enumerate(self.names)]
        values = _round_values(self.scale, most)
        if self.scale.kind == "log" and self.unit in ("time", "hertz"):
            values = _with_steps_between(values, self.scale, most)
        return [(value, self._spell(value)) for value in values]

    def _spell(self, value: float) -> str:
        if self.unit == "time":
            return text.time(value, 10) if value else "0"
        if self.unit == "hertz":
            size, unit = next((s, u) for s, u in _HERTZ if value >= s or s == 1)
            return f"{value / size:g} {unit}"
        power = round(math.log10(value))
        if self.unit == "share" and power > -5:
            return f"{100 * value:g} %"
        return text.power_of_ten(power)


_HERTZ = ((1e6, "MHz"), (1e3, "kHz"), (1, "Hz"))


def round_step(value: float, steps: Sequence[float] = (1, 2, 5)) -> float:
    """Return the smallest of 1, 2, 5, 10, 20... that is at least `value`."""
    decade = 10.0 ** math.floor(math.log10(value))
    return next(step * decade for step in (*steps, 10) if step * decade >= value * (1 - 1e-9))


def _round_values(scale: Scale, most: int) -> list[float]:
    if scale.kind == "linear":
        step = round_step((scale.high - scale.low) / most)
        return [n * step for n in range(math.ceil(scale.low / step), int(scale.high // step) + 1)]
    smallest = scale.low if scale.kind == "log" else scale.knee
    largest = max(abs(scale.low), abs(scale.high))
    decade = float(np.diff(scale.place([largest, 10 * largest]))[0])
    stride = math.ceil(1 / (most * decade))
    first = math.ceil(math.log10(smallest) - 1e-9)
    powers = range(first, math.floor(math.log10(largest) + 1e-9) + 1)
    if scale.kind == "log":
        return [10.0**power for power in powers if power % stride == 0]
    values = [0.0] if scale.low <= 0 <= scale.high else []
    for step, every in ((1, stride), (3, 1), (5, 1), (2, 1)):
        for value in (
            sign * step * 10.0**p for p in powers[every - 1 :: every] for sign in (1, -1)
        ):
            room = np.abs(scale.place(values) - scale.place(value)).min(initial=1)
            if scale.low <= value <= scale.high and room > (0.6 if step == 1 else 0.8) / most:
                values.append(value)
    return sorted(values)


def _with_steps_between(powers: list[float], scale: Scale, most: int) -> list[float]:
    """Add 2 and 5, or 3, to each decade of a short logarithmic axis, which is hard to read bare."""
    decades = math.log10(scale.high / scale.low)
    steps = (2, 5) if 3 * decades <= most else (3,) if 2 * decades <= most else ()
    between = (step * power for step in steps for power in (powers[0] / 10, *powers))
    return sorted([*powers, *(value for value in between if scale.low <= value <= scale.high)])


@dataclass(frozen=True)
class Curve:
    """A line through points."""

    label: str
    x: Floats
    y: Floats
    style: int = 0
    """Picks the colour and, so that colour is never the only cue, the dashes."""
    fill_to: float | None = None
    dot: bool = False
    """Marks the last point, which is the worst value."""
    dashes: bool = True


@dataclass(frozen=True)
class Chart:
    """A titled picture."""

    name: str
    title: str
    caption: str
    x: Axis
    y: Axis
    series: Sequence[Curve] = ()
    marks: Sequence[tuple[float, str]] = ()
    """Vertical lines, each with its label."""
    heat: Floats | None = None
    """Counts that cover the whole chart, row 0 at the bottom."""


def log_axis(low: float, high: float, label: str, unit: Unit) -> Axis:
    """A logarithmic axis from `low` to `high`, or further, so that it holds two round values."""
    second_round = 10.0 ** (math.ceil(math.log10(low)) + 1)
    return Axis(Scale(low, max(high, 1.2 * second_round), "log"), label, unit)


def histogram(values: Distribution, scale: Scale) -> tuple[Floats, Floats]:
    """Return the outline of a histogram whose bins are equally wide on `scale`."""
    bins = (scale.place(values.value_ns) * _HISTOGRAM_BINS).clip(0, _HISTOGRAM_BINS - 1)
    counts = np.bincount(bins.astype(np.intp), values.counts, _HISTOGRAM_BINS)
    edges = scale.value(np.linspace(0, 1, _HISTOGRAM_BINS + 1))
    return np.repeat(edges, 2)[1:-1], np.repeat(counts, 2).astype(np.float64)


def exceedance(values: Distribution) -> tuple[Floats, Floats]:
    """Return the steps of the share of values whose size is x or more.

    Steps that are left out are bridged from above, so that the curve never flatters.
    """
    size = np.abs(values.value_ns)
    order = np.argsort(size)
    size, counts = size[order], values.counts[order]
    at_or_above = np.cumsum(counts[::-1])[::-1]
    share = at_or_above / at_or_above[0]
    cell = np.floor(60 * np.log10(np.maximum(size, 1e-3))) - np.floor(40 * np.log10(share))
    first = np.flatnonzero(np.diff(cell, prepend=-np.inf))
    ends = size[np.append(first[1:], len(size)) - 1]
    return np.repeat(np.append(0.0, ends), 2)[1:-1], np.repeat(share[first], 2)
