"""Picks the series that pictures are drawn from out of an analysis."""

from typing import Literal

from wiretick.analysis.result import Analysis, Distribution
from wiretick.data.summary import Summary, Timing

Clock = Literal["external", "internal"]


def best_clock(summary: Summary) -> Clock:
    """The external clock, unless only the master's own measured a period."""
    outside = summary.external and summary.external.period_ns
    return "internal" if summary.internal and not outside else "external"


def clock_name(summary: Summary) -> str:
    """Whose clock the main figures are by."""
    return "host's" if summary.source.clock_kind == "host" else best_clock(summary)


def only_responses(summary: Summary) -> bool:
    """Whether it is a responder's run: an interrupt latency, and no cycle."""
    return summary.latency.interrupt_ns is not None and not (summary.external or summary.internal)


def best_timing(summary: Summary) -> Timing:
    """The figures by `best_clock`, all None where there are none."""
    return getattr(summary, best_clock(summary)) or Timing()


def tick_ns(summary: Summary) -> float:
    """The resolution of the times by `best_clock`."""
    return (best_clock(summary) == "external" and summary.source.resolution_ns) or 1.0


def distribution(analysis: Analysis, path: str) -> Distribution | None:
    """The series at a path of the summary, or None where it has no values."""
    found = analysis.distributions.get(path)
    return found if found is not None and len(found.counts) else None


def period_error(analysis: Analysis, clock: Clock) -> Distribution | None:
    """Each period minus the nominal one."""
    periods = distribution(analysis, f"{clock}.period_ns")
    nominal_ns = analysis.summary.nominal_period_ns
    if periods is None or nominal_ns is None:
        return None
    return Distribution(periods.value_ns - nominal_ns, periods.counts)
