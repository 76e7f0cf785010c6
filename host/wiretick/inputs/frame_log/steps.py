"""Finds the frame at which the system's clock was stepped.

The kernel stamps frames by a clock that NTP or a user may step. Two ticks give the step's size
exactly, but its place only to a tenth of a second. Within that, the step shows as one odd interval.
If frames are sent 1,000, 1,002, 1,299 and 998 µs apart, a step of 300 µs lies in the third.
"""

import numpy as np
from numpy.typing import NDArray

from wiretick.data import Int64s


def first_after_step(
    times_ns: Int64s, cyclic: NDArray[np.bool_], step_ns: int, span_ns: tuple[int, int]
) -> int:
    """Return the row of the first stamp that holds the step, or the number of rows if none does.

    `times_ns` are by the clock as it was, and the true times lie in `span_ns`. `cyclic` picks one
    frame of each cycle.
    """
    if not len(times_ns):
        return 0
    rows = np.flatnonzero(cyclic)
    if abs(step_ns) > 2 * (span_ns[1] - span_ns[0]) or len(rows) < 3:
        apart_ns = times_ns - sum(span_ns) // 2
        return int(np.count_nonzero(np.abs(apart_ns) <= np.abs(apart_ns - step_ns)))
    best = _stepped_interval(np.diff(times_ns[rows]), step_ns, times_ns[rows[-1]] > span_ns[1])
    found = best is not None
    first, last = (rows[-1], len(times_ns) - 1) if best is None else rows[best : best + 2]
    gaps_ns = np.diff(times_ns[first : last + 1])
    if not len(gaps_ns):
        return len(times_ns)
    at = int(gaps_ns.argmin() if gaps_ns.min() < 0 else gaps_ns.argmax())
    if found or abs(gaps_ns[at] - step_ns) < abs(gaps_ns[at]):
        return int(first) + at + 1
    return len(times_ns)


def _stepped_interval(intervals_ns: Int64s, step_ns: int, certain: bool) -> int | None:
    """Return the interval that holds the step. Unless `certain`, it may come after them all."""
    period_ns = max(int(np.sort(intervals_ns)[(len(intervals_ns) - (step_ns > 0)) // 2]), 1)
    left_ns = np.abs(intervals_ns - step_ns - period_ns)
    if certain or 2 * left_ns.min() < abs(step_ns) or intervals_ns.min() < 0:
        return int(left_ns.argmin())
    # Within a stall, it shows only in that the stall is not of whole periods without it.
    with_ns, without_ns = (
        np.abs((each + period_ns // 2) % period_ns - period_ns // 2)
        for each in (intervals_ns, intervals_ns - step_ns)
    )
    fits = (4 * without_ns < with_ns) & (2 * (intervals_ns - max(step_ns, 0)) > 3 * period_ns)
    fits &= 2 * with_ns > min(abs(step_ns), period_ns // 8)
    return int(fits.argmax()) if fits.any() else None
