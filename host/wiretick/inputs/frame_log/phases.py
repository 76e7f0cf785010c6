"""Tells a master's cycles from the frames of its start-up and of its shut-down."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from wiretick.data import Int64s
from wiretick.inputs.packets.cycles import Cycles

_STEADY_INTERVALS = 8
"""A master that waits for its slaves also sends process data, but not so many in a row at the pace
of its loop, give or take a half."""
_SAMPLE = 1 << 16
_SHUT_DOWN_FRAMES = 1024
"""A master that sends more after it has taken a slave out of OP is still at work."""


@dataclass(frozen=True)
class Phase:
    """The first and the last cycle's stamps."""

    from_ns: int
    to_ns: int
    start_up_ns: int
    """How long process data flowed before the first, once the master had asked for OP."""
    shut_down: bool


def cyclic_phase(pieces: Iterable[Cycles], requests: Sequence[tuple[int, bool]]) -> Phase:
    """Cut only where the log shows the master asking for states: all else is its loop."""
    asked_ns = next((time_ns for time_ns, operational in requests if operational), None)
    # Without a lower state before it, a request for OP brings back a slave that had dropped out.
    starts = len(requests) > 1 and not requests[0][1]
    left_ns = requests[-1][0] if requests and not requests[-1][1] else None
    sample = np.empty(0, np.int64)
    first_ns = last_ns = before_leaving_ns = None
    earlier = later = 0
    for cycles in pieces:
        times_ns = cycles.capture_ns
        first_ns, last_ns = int(times_ns[0]) if first_ns is None else first_ns, int(times_ns[-1])
        if requests:
            earlier += int(np.count_nonzero(times_ns < requests[0][0]))
        if asked_ns is not None and len(sample) < _SAMPLE:
            sample = np.append(sample, times_ns[times_ns >= asked_ns])
        if left_ns is not None:
            later += int(np.count_nonzero(times_ns > left_ns))
            if len(before := times_ns[times_ns <= left_ns]):
                before_leaving_ns = int(before[-1])
    assert first_ns is not None
    assert last_ns is not None
    shut_down = before_leaving_ns is not None and later < _SHUT_DOWN_FRAMES
    to_ns = before_leaving_ns if shut_down and before_leaving_ns is not None else last_ns
    sample = sample[sample <= to_ns]
    if not (starts and earlier < _STEADY_INTERVALS and len(sample) > 1):
        return Phase(first_ns, to_ns, 0, shut_down)
    from_ns = _first_steady(sample)
    return Phase(from_ns, to_ns, from_ns - int(sample[0]), shut_down)


def _first_steady(times_ns: Int64s) -> int:
    intervals_ns = np.diff(times_ns)
    late = intervals_ns[times_ns[1:] >= times_ns[0] + (times_ns[-1] - times_ns[0]) // 2]
    period_ns = np.sort(late)[len(late) // 2]
    odd = np.append(0, np.cumsum(2 * np.abs(intervals_ns - period_ns) > period_ns))
    steady = np.flatnonzero(odd[_STEADY_INTERVALS:] == odd[:-_STEADY_INTERVALS])
    return int(times_ns[steady[0] if len(steady) else 0])
