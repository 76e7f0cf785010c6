"""The figures of a run that are compared from night to night. In each, larger is worse.

All come from the summary, so they outlive the raw data. The maximum is not among them: with a
heavy tail it differs severalfold between two nights that are alike.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, log, sqrt
from typing import Any

from wiretick.data.series import SERIES, Series
from wiretick.gate.summary_paths import number_at, value_at
from wiretick.units import format_ns

Summary = Mapping[str, Any]

LEAST_GROWTH = 1.1
"""A smaller change is never reported, however steady the bench."""
_LEAST_CHANGE_NS = 100
_HISTOGRAM_STEP_NS = 1000
"""cyclictest and rtla count in whole microseconds."""
_LEAST_BEYOND = 20
"""A percentile is used only if this many samples lie beyond it."""
_SHARE_BEYOND = {"p50": 0.5, "p90": 0.1, "p99": 0.01, "p99.9": 0.001}
_CRYSTAL_ERROR = 1e-3
"""Periods that differ by less than this share may differ only by their clocks."""
_COUNT_OFFSET = 3
_STALLS_APART = 100
"""In cycles."""
_MILLION = 10**6


@dataclass(frozen=True)
class Reading:
    """One figure of one run."""

    value: float
    unit: str
    samples: int
    floor: float
    """Below this the value is noise, and so is a change."""
    of: str | None = None
    """For a ratio, the figure above the line. The ratio counts only if that has changed too."""
    stalls: int = 0
    """For missed cycles, how many separate stalls they are known to have come in."""

    @property
    def level(self) -> float:
        """The value on the scale of the tests, where night-to-night factors become sums."""
        return log(self.value + self.floor if self.is_rate else max(self.value, self.floor))

    @property
    def is_rate(self) -> bool:
        return self.unit == "per million"

    def least_sd(self) -> float:
        """The scatter of `level` that counting alone causes."""
        if not self.is_rate:
            return 0.0
        count = self.value * self.samples / _MILLION
        return sqrt(count + 1) / (count + _COUNT_OFFSET)

    def spell(self, value: float | None = None) -> str:
        value = self.value if value is None else value
        if self.unit == "ns":
            return format_ns(value, 3)
        return f"{float(f'{value:.3g}'):,.12g} {self.unit}".strip()


def readings(summary: Summary) -> dict[str, Reading]:
    """Return each figure that the run has enough samples for."""
    resolution_ns = number_at(summary, "source", "resolution_ns") or 0
    found: dict[str, Reading] = {}
    # Without an external record, the master's own stamps are all that there is.
    side = "external" if number_at(summary, "external", "period_ns", "count") else "internal"
    floor_ns = max(_LEAST_CHANGE_NS, 2 * resolution_ns)
    found.update(_periods(summary, side, floor_ns))
    timed = number_at(summary, side, "period_ns", "count")
    for series in SERIES:
        least_ns: float = _LEAST_CHANGE_NS
        if series.centred:
            if series.keys[0] != side:
                continue
            least_ns = floor_ns
        elif series.path == "latency.wakeup_ns":
            if timed:  # the lateness holds it, and the master's spinning makes it no fault
                continue
            least_ns = _HISTOGRAM_STEP_NS
        found.update(_percentiles(summary, series, least_ns))
    missed, events = number_at(summary, "missed_cycles"), number_at(summary, "events")
    if found and missed is not None and events is not None and missed >= 0 and events >= 1:
        deadlines = int(events + missed + max(number_at(summary, "merged_cycles") or 0, 0))
        each = _MILLION / deadlines
        found["missed cycles"] = Reading(
            missed * each,
            "per million",
            deadlines,
            _COUNT_OFFSET * each,
            stalls=int(min(_stalls(summary), missed)),
        )
    return found


def _stalls(summary: Summary) -> int:
    """Count the longest periods that span a deadline. Those close together are one stall."""
    worst = value_at(summary, ("external", "worst_cycles"))
    spans = []
    for each in worst if isinstance(worst, list) else ():
        before = value_at(each, ("before",))
        start = number_at(before[-1], "cycle") if isinstance(before, list) and before else None
        end = number_at(each, "cycle")
        if start is not None and end is not None and end - start > 1:
            spans.append((start, end))
    spans.sort()
    return len(spans[:1]) + sum(b[0] - a[1] > _STALLS_APART for a, b in pairwise(spans))


def _periods(summary: Summary, side: str, floor_ns: float) -> Iterator[tuple[str, Reading]]:
    """A late cycle makes a long period, and periods know nothing of the clocks' wander."""
    path = (side, "period_ns")
    series = Series(".".join(path), "", "period jitter", ("p90", "p99", "p99.9"), centred=True)
    jitter = dict(_percentiles(summary, series, floor_ns))
    yield from jitter.items()
    count = int(number_at(summary, *path, "count") or 0)
    median_ns = number_at(summary, *path, "p50")
    if count < 2 * _LEAST_BEYOND or median_ns is None:
        return
    if nominal_ns := number_at(summary, "nominal_period_ns"):
        floor = max(floor_ns, nominal_ns * _CRYSTAL_ERROR)
        yield "period error", Reading(abs(median_ns - nominal_ns), "ns", count, floor)

    # The mean of the periods between two percentiles is far steadier than the higher percentile.
    inner, outer = ceil(count * 999 / 1000), ceil(count * 9999 / 10000)
    means = [number_at(summary, side, "trimmed", key, "mean") for key in ("99.9", "99.99")]
    if outer - inner < 4 * _LEAST_BEYOND or means[0] is None or means[1] is None:
        return
    sums = (means[0] - median_ns) * inner, (means[1] - median_ns) * outer
    name = "period jitter beyond p99.9"
    tail = Reading((sums[1] - sums[0]) / (outer - inner), "ns", count, floor_ns)
    yield name, tail
    # What makes a whole night calmer or rougher cancels in this ratio.
    base = jitter.get("period jitter p99.9")
    if base and base.value > 10 * floor_ns:
        yield "tail weight", Reading(tail.value / base.value, "× p99.9", count, 0.01, of=name)


def _percentiles(
    summary: Summary, series: Series, floor_ns: float
) -> Iterator[tuple[str, Reading]]:
    path, name = series.keys, series.baseline_name
    count = int(number_at(summary, *path, "count") or 0)
    origin_ns = number_at(summary, *path, "p50") if series.centred else 0
    for key in series.percentiles:
        value_ns = number_at(summary, *path, key)
        enough = count * _SHARE_BEYOND[key] >= _LEAST_BEYOND
        if enough and value_ns is not None and origin_ns is not None:
            yield f"{name} {key}", Reading(value_ns - origin_ns, "ns", count, floor_ns)
