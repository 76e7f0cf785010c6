"""The figures of a run that are compared from night to night. In each, larger is worse.

All come from the summary, so they outlive the raw data. The maximum is not among them: with a
heavy tail it differs severalfold between two nights that are alike.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import ceil, log, sqrt
from typing import Any

from wiretick.data.series import SERIES, Series
from wiretick.gate.mishaps import mishaps
from wiretick.gate.summary_paths import number_at
from wiretick.units import format_ns

Summary = Mapping[str, Any]

LEAST_NIGHTS = 5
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
    """For a rate, how many separate episodes its events are known to have come in."""
    most_stalls: int = 0
    """How many they may have come in."""
    bursts: tuple[int, ...] = ()
    """The sizes of the known ones, the largest first."""
    slack: float = 0
    """So much of the value may come from a stall or two, and not from the other cycles."""

    @property
    def level(self) -> float:
        """The value on the scale of the tests, where night-to-night factors become sums."""
        return log(self.value + self.floor if self.is_rate else max(self.value, self.floor))

    @property
    def is_rate(self) -> bool:
        return self.unit == "per million"

    @property
    def count(self) -> int:
        """For a rate, how many events there were."""
        return round(self.value * self.samples / _MILLION)

    def with_count(self, count: float) -> "Reading":
        """The same rate, had there been so many events."""
        return replace(self, value=max(count, 0) * _MILLION / self.samples)

    def least_sd(self) -> float:
        """The scatter of `level` that counting alone causes."""
        if not self.is_rate:
            return 0.0
        return sqrt(self.count + 1) / (self.count + _COUNT_OFFSET)

    def spell(self, value: float | None = None) -> str:
        value = self.value if value is None else value
        if self.unit == "ns":
            return format_ns(value, 3)
        return f"{float(f'{value:.3g}'):,.12g} {self.unit}".strip()


def is_current(summary: Summary) -> bool:
    """Whether it has all that is judged. One of the first release has not."""
    sync0 = summary.get("sync0")
    return isinstance(sync0, Mapping) and "steady_phase" in sync0


def periods_side(summary: Summary) -> str:
    """Without an external record, the master's own stamps are all that there is."""
    return "external" if number_at(summary, "external", "period_ns", "count") else "internal"


def time_floor_ns(summary: Summary) -> float:
    """A change of the periods that is smaller than this is noise."""
    return max(_LEAST_CHANGE_NS, 2 * (number_at(summary, "source", "resolution_ns") or 0))


def readings(summary: Summary) -> dict[str, Reading]:
    """Return each figure that the run has enough samples for."""
    found: dict[str, Reading] = {}
    side, floor_ns = periods_side(summary), time_floor_ns(summary)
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
    for name, each in mishaps(summary) if found else ():
        one, known = _MILLION / each.chances, len(each.episodes)
        found[name] = Reading(
            each.count * one,
            "per million",
            each.chances,
            _COUNT_OFFSET * one,
            stalls=known,
            most_stalls=known if each.complete else each.count,
            bursts=each.episodes,
        )
    return found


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
    # A long stall tilts the line that the TIE is measured from, at its ends by up to three times
    # what it adds to the mean.
    mean_ns = number_at(summary, *path, "mean") if path[-1] == "tie_ns" else None
    slack_ns = 0 if mean_ns is None or origin_ns is None else 3 * abs(mean_ns - origin_ns)
    for key in series.percentiles:
        value_ns = number_at(summary, *path, key)
        enough = count * _SHARE_BEYOND[key] >= _LEAST_BEYOND
        if enough and value_ns is not None and origin_ns is not None:
            reading = Reading(value_ns - origin_ns, "ns", count, floor_ns, slack=slack_ns)
            yield f"{name} {key}", reading
