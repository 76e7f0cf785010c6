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
    intervals_ns = np.diff(times_ns[rows])
    usual_ns = intervals_ns - np.sort(intervals_ns)[(len(intervals_ns) - (step_ns > 0)) // 2]
    gains_ns = np.abs(usual_ns) - np.abs(usual_ns - step_ns)
    # Any stall gains as much from a shorter step, so the nearest to the step's own size is taken.
    best = int(np.where(gains_ns > 0, np.abs(usual_ns - step_ns), np.iinfo(np.int64).max).argmin())
    found = gains_ns[best] > 0
    first, last = (rows[best], rows[best + 1]) if found else (rows[-1], len(times_ns) - 1)
    gaps_ns = np.diff(times_ns[first : last + 1])
    if not len(gaps_ns):
        return len(times_ns)
    at = int(gaps_ns.argmin() if gaps_ns.min() < 0 else gaps_ns.argmax())
    if found or abs(gaps_ns[at] - step_ns) < abs(gaps_ns[at]):
        return int(first) + at + 1
    return len(times_ns)
