"""Finds the step of times that are coarser than their unit, such as 10 µs written in ns."""

import numpy as np

from wiretick.data import Int64s

_MANY_LENGTHS = 16
"""So many different intervals share no divisor by chance, or because somebody typed them."""
_FEWEST_CROSSINGS = 8
"""Fewer intervals that are one step off may as well be frames that were late by just that."""
_CROSSING_SHARE = 0.02
"""Jitter that rounding turns into steps shows in more of the intervals than rare stalls do."""
_REPEATED_SHARE = 0.7
"""Rounding mixes its two lengths. If more of the rarer follow their like, it is another period."""
_ROUNDING_TICKS = 2
"""A step that is no whole number of ticks gives intervals this far apart, as both ends round."""
_FINEST_UNEVEN_TICKS = 16
"""A finer step of that kind cannot be told from jitter."""
_UNEVEN_SAMPLE = 2048


def coarse_step(ticks: Int64s, likely_up_to: float = 0) -> float:
    """Return the step in which the times count, in ticks. It is 1 unless rounding shows.

    Times that are all whole periods apart show none: they may as well be exact. For a step of
    `likely_up_to` ticks or less, one interval that is off by it is proof enough.
    """
    intervals = np.diff(ticks)
    if not intervals.any():
        return 1
    step = float(np.gcd.reduce(intervals))
    if step == 1 and (step := _uneven_step(intervals[:_UNEVEN_SAMPLE])) == 1:
        return 1
    counts = np.rint(intervals / step)
    usual = float(np.median(counts))
    if usual <= 1:  # a long interval may be a missed cycle, so only those of zero tell
        return step if np.count_nonzero(counts == 0) > 1 else 1
    off = counts - usual
    crossings = off[np.abs(off) == 1]
    repeated = np.count_nonzero((np.abs(off[1:]) == 1) & (off[1:] == off[:-1]))
    if repeated > _REPEATED_SHARE * len(crossings):
        crossings = crossings[:0]
    drifts = abs(crossings.sum()) > 1  # a late frame gives its step back
    often = len(crossings) >= _CROSSING_SHARE * len(off)
    shown = len(crossings) >= _FEWEST_CROSSINGS and (drifts or often)
    shown = shown or (len(crossings) > 0 and step <= likely_up_to)
    return step if shown or len(np.unique(off[2 * np.abs(off) < usual])) > _MANY_LENGTHS else 1


def _uneven_step(intervals: Int64s) -> float:
    """Return a step such as the 30,517.6 ns of a watch crystal, or 1."""
    lengths = np.unique(intervals)
    apart = np.diff(lengths)
    apart = apart[apart > _ROUNDING_TICKS]
    if not len(apart) or apart.min() < _FINEST_UNEVEN_TICKS:
        return 1
    usual = float(np.median(intervals))
    step = usual / max(round(usual / apart.min()), 1)
    if step < _FINEST_UNEVEN_TICKS:
        return 1
    counts = np.rint(intervals / step)
    step = float(intervals.sum() / counts.sum())
    fits = np.abs(intervals - counts * step) <= _ROUNDING_TICKS
    return step if fits.all() and len(lengths) > len(apart) + 1 else 1
