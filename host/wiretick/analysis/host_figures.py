"""Checks the master's statistics of its period against the external ones."""

import math
from dataclasses import dataclass

import numpy as np

from wiretick.analysis.draft import Draft
from wiretick.analysis.grid import CRYSTAL_ERROR
from wiretick.analysis.result import Floats
from wiretick.data import HostStats
from wiretick.data.summary import Agreement, FigureCheck, StatisticsCheck, Timing


@dataclass
class Moments:
    """Running statistics of periods."""

    count: int = 0
    least: float = math.inf
    most: float = -math.inf
    mean: float = 0.0
    squares: float = 0.0

    def add(self, values: Floats) -> None:
        """Take one piece."""
        if not len(values):
            return
        mean, total = float(values.mean()), self.count + len(values)
        self.squares += float(np.square(values - mean).sum())
        self.squares += (mean - self.mean) ** 2 * self.count * len(values) / total
        self.mean += (mean - self.mean) * len(values) / total
        self.least, self.most = min(self.least, values.min()), max(self.most, values.max())
        self.count = total

    def stats(self) -> HostStats | None:
        """Return the five figures, or None without a period."""
        if not self.count:
            return None
        sd = math.sqrt(self.squares / self.count)
        return HostStats(self.count, float(self.least), float(self.most), self.mean, sd)


def add_host_statistics(draft: Draft, timing: Timing, tick_ns: float) -> None:
    """Check the statistics that the master gave. Without a log, they decide the verdict."""
    host, periods = draft.capture.host_stats, timing.period_ns
    if host is None or periods is None:
        return
    figures = (periods.min, periods.max, periods.mean, periods.sd)
    wire = HostStats(periods.count, *(figure or 0.0 for figure in figures))
    check = check_statistics(host, wire, draft.options.tolerance_ns, tick_ns)
    draft.set("crosscheck", statistics=check)
    if draft.summary.crosscheck.verdict == "unavailable":
        spans = "the master's statistics are of another span than the recording"
        reason = spans if check.verdict == "ambiguous" else None
        # Statistics do not tell how many cycles disagree.
        severity = "none" if check.verdict == "agree" else None
        draft.set("crosscheck", verdict=check.verdict, reason=reason, severity=severity)


def check_statistics(
    host: HostStats, wire: HostStats, tolerance_ns: int, tick_ns: float
) -> StatisticsCheck:
    """Compare each figure within its budget. The counts are compared if the spans are alike."""
    stamp_ns = tolerance_ns + tick_ns
    host_span_ns, wire_span_ns = host.count * host.mean_ns, wire.count * wire.mean_ns
    same_span = abs(host_span_ns - wire_span_ns) <= 2 * wire.mean_ns + CRYSTAL_ERROR * wire_span_ns
    # Over different spans, each mean has the jitter of its own two ends.
    ends_ns = stamp_ns if same_span else stamp_ns + 2 * (wire.max_ns - wire.min_ns)
    budgets = {
        "min_ns": stamp_ns,
        "max_ns": stamp_ns,
        "mean_ns": ends_ns / max(min(host.count, wire.count), 1),
        "sd_ns": tolerance_ns / 2 + tick_ns,
    }
    figures = {"count": _figure(host.count, wire.count, 1)} if same_span else {}
    for name, budget in budgets.items():
        external = getattr(wire, name)
        figures[name] = _figure(getattr(host, name), external, budget + CRYSTAL_ERROR * external)
    verdict: Agreement = "agree" if all(each.agrees for each in figures.values()) else "disagree"
    if verdict == "disagree" and not same_span:
        # A part of a run can have milder extremes than the whole, but never worse ones.
        worse = (wire.max_ns > host.max_ns and not figures["max_ns"].agrees) or (
            wire.min_ns < host.min_ns and not figures["min_ns"].agrees
        )
        if not (worse and wire_span_ns < host_span_ns):
            verdict = "ambiguous"
    return StatisticsCheck(verdict, figures)


def _figure(host: float, external: float, budget: float) -> FigureCheck:
    return FigureCheck(host, external, round(budget, 3), abs(host - external) <= budget)
