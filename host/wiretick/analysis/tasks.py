"""Tells the events of several tasks on one pin from those of one loop."""

import numpy as np

from wiretick.analysis.result import Floats
from wiretick.analysis.smoothing import median

_LONGEST_PATTERN = 8
"""Of tasks with like periods. A much slower task shows as extra events at even spaces."""
_FEWEST_ROUNDS = 8
_UNEVEN = 0.12
"""Successive intervals that differ by less of their mean still lie within a grid's tolerance."""
_CLOSER = 4
"""In a pattern, an interval is so many times closer to its like than to the next one."""
_ALIKE = 0.03
"""Two spans within this share of a period are the same, allowing for jitter."""
_COARSE_TIMER = 0.25
"""A timer with a coarse tick makes a pattern too, such as 5.6, 4.7, 4.7 ms, within this share."""
_ROUND = 1e-3
"""A period this near to one of two digits was meant, allowing for crystals and a short sample."""


def take_turns(intervals: Floats, nominal: float | None, step: float, tick_ns: float = 1) -> bool:
    """Whether long and short intervals follow a short pattern, as 300 and 700 µs in turn do."""
    if len(intervals) < 2 * _FEWEST_ROUNDS:
        return False
    uneven = median(np.abs(np.diff(intervals)))
    for length in range(2, min(_LONGEST_PATTERN, len(intervals) // _FEWEST_ROUNDS) + 1):
        if _CLOSER * median(np.abs(intervals[length:] - intervals[:-length])) < uneven:
            rounds = intervals[: len(intervals) // length * length].reshape(-1, length)
            pattern = np.median(np.sort(rounds), axis=0)
            plain = uneven > max(_UNEVEN * pattern.mean(), 1.5 * step)
            return bool(plain and not _of_one_loop(pattern, nominal, tick_ns))
    return False


def _of_one_loop(pattern: Floats, nominal: float | None, tick_ns: float) -> bool:
    """Whether frames that are late or missed in turn explain a pattern, which is sorted."""
    if nominal is None and len(pattern) == 2:
        # 1 and 2 ms in turn are a loop that misses every third cycle, but 333 and 667 µs are not.
        third_ns = pattern.sum() / 3 * tick_ns
        is_round = abs(third_ns - float(f"{third_ns:.2g}")) < _ROUND * third_ns
        return bool(is_round and abs(pattern[1] - 2 * pattern[0]) < _ALIKE * pattern[0])
    if len(pattern) > 2 and np.abs(pattern / pattern.mean() - 1).max() < _COARSE_TIMER:
        return True
    period = nominal or float(pattern[len(pattern) // 2])
    periods = pattern.sum() / period
    return bool(period and abs(periods - round(periods)) < _ALIKE and periods > len(pattern) - 0.5)


def has_slower_task(intervals: Floats, period: float) -> bool:
    """Whether extra events, each of which cuts a period in two, come at even spaces."""
    cuts = np.abs(intervals[:-1] + intervals[1:] - period) < _ALIKE * period
    cuts[1:] &= ~cuts[:-1]  # of two events close together, either may be the extra one
    spaces = np.diff(np.cumsum(intervals)[:-1][cuts])
    if len(spaces) < _FEWEST_ROUNDS:
        return False
    return median(np.abs(spaces - median(spaces))) < _ALIKE * period
