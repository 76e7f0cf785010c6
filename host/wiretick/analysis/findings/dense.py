"""Finds spikes that recur every two to four cycles.

A spike may come a period off its turn, so among these any longer interval finds its places filled.
They show by their gaps instead: a timer of 2.5 periods gives 2, 3, 2, 3, and never 2, 2, 3, 3.
"""

import numpy as np

from wiretick.analysis.result import Bools, Floats

_LONGEST_GAP = 4.25
"""In periods. From four on, other intervals leave places empty."""
_LEAST_REST = 1.25
"""A gap exceeds its spike by so many periods, or else the stalls merely follow each other."""
_FEWEST_GAPS = 24
"""Random spikes give an even gap about one time in three at best, so this many under 1 in 1e11."""
_LAGS = (1, 2, 4)
"""So many turns take as long as the next so many, within `_SLACK` periods."""
_SLACK = 1.25
"""A spike waits up to a period for a cycle to hit, and the cycles have their jitter."""
_MOST_TURNS_APART = 4.5
"""A train goes on after three turns without a spike."""


def may_be_dense(time_ns: Floats, period_ns: float) -> bool:
    """Whether enough of the times lie close together anywhere."""
    lengths_ns = time_ns[_FEWEST_GAPS:] - time_ns[:-_FEWEST_GAPS]
    return bool((lengths_ns < _FEWEST_GAPS * _LONGEST_GAP * period_ns).any())


def find_dense(time_ns: Floats, excess_ns: Floats, period_ns: float) -> tuple[float, Bools] | None:
    """Return the interval of the longest even stretch, and mark the times that keep it."""
    if not may_be_dense(time_ns, period_ns):
        return None
    gaps_ns, slack_ns = np.diff(time_ns), _SLACK * period_ns
    even = gaps_ns < _LONGEST_GAP * period_ns
    even &= gaps_ns > excess_ns[:-1] + _LEAST_REST * period_ns
    bent = np.zeros(len(gaps_ns), np.bool_)
    for lag in _LAGS:
        turns_ns = time_ns[lag:] - time_ns[:-lag]
        bent[lag : len(time_ns) - lag] |= np.abs(turns_ns[lag:] - turns_ns[:-lag]) > slack_ns
    runs = np.flatnonzero(np.diff(even & ~bent, prepend=False, append=False)).reshape(-1, 2)
    first, last = runs[runs[:, 1] - runs[:, 0] >= _FEWEST_GAPS].T
    if not len(first):
        return None
    turns, lengths_ns = last - first, time_ns[last] - time_ns[first]
    best = int(turns.argmax())
    own = np.abs(lengths_ns - turns * lengths_ns[best] / turns[best]) < 2 * slack_ns
    interval_ns = float(lengths_ns[own].sum() / turns[own].sum())
    # A stray or an empty turn ends an even stretch, but not the train.
    burst = np.append(0, np.cumsum(gaps_ns > _MOST_TURNS_APART * interval_ns))
    members = np.isin(burst, burst[first[own]])
    for start, end in zip(first[~own], last[~own], strict=True):
        members[start + 1 : end + 1] = False
    return interval_ns, members
