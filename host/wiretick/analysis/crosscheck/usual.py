"""Finds the usual delay: that of a frame which nothing held up."""

from dataclasses import dataclass

import numpy as np

from wiretick.analysis.result import Distribution

FEWEST_QUICK, LEAST_QUICK_SHARE = 8, 0.005
"""Fewer quick frames are early ones, and do not make all the others late. The share lets delay in
99 % of the cycles show, with room for chance."""
_DIP = 8
"""A group of delays ends where they become this many times rarer than at its peak. No single hump
falls so far before its median (empirical)."""
_SMALL_SHARE, _SMALL_APART = 0.1, 3
"""A group with under a tenth of the frames must be three tolerances below the median. A frame that
is sent right after another finds warm caches, which can save it more than one (a guess)."""
_NOTABLE_SHARE = 0.001
"""A group that is too small or too near to set the level is still worth a warning from here on."""


@dataclass(frozen=True)
class Usual:
    """Delays count from wherever the distribution's do."""

    delay_ns: int
    early: int = 0
    """The frames of a group below it that was too slight to be taken for the usual one."""
    early_by_ns: int = 0


def usual_delay(delays: Distribution, tolerance_ns: float, step_ns: float) -> Usual:
    """Return the median, unless the quickest frames form a group of their own: then theirs.

    `step_ns` is that of the clocks, which leaves gaps between the delays that mean nothing.
    """
    values, through = delays.value_ns, np.cumsum(delays.counts)
    total, width_ns = int(through[-1]), tolerance_ns + step_ns

    def median_of(count: int) -> int:
        return round(float(values[np.searchsorted(through, (count + 1) // 2)]))

    def up_to(shift_ns: float) -> np.ndarray:
        return np.append(0, through)[np.searchsorted(values, values + shift_ns, "right")]

    peak = np.maximum.accumulate(through - up_to(-width_ns))
    group = up_to(width_ns)
    ends = (peak >= FEWEST_QUICK) & (_DIP * (group - through) <= peak) & (2 * group < total)
    median_ns, usual = median_of(total), Usual(median_of(total))
    # Each stretch of ends is one dip, and its first lies just above the group.
    for count in group[ends & np.diff(ends, prepend=False)].tolist():
        apart_ns = median_ns - median_of(count)
        clear = count >= _SMALL_SHARE * total or apart_ns > _SMALL_APART * tolerance_ns
        if clear and count >= LEAST_QUICK_SHARE * total:
            return Usual(median_of(count))
        if count >= _NOTABLE_SHARE * total:
            usual = Usual(median_ns, count, apart_ns)
    return usual
