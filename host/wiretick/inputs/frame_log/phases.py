"""Tells a master's cycles from the frames of its start-up and of its shut-down."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from wiretick.data import Int64s
from wiretick.inputs.packets.cycles import Cycles

_STEADY_INTERVALS = 8
"""A master that waits for its slaves also sends process data, but in haste, or between other frames
and pauses. Its loop has begun once so many intervals in a row are not of that kind."""
_WAIT_NS = 40_000_000
"""A pause this long is a wait even without other frames. SOEM's samples wait 50 ms at a time."""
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
    sample = np.empty((2, 0), np.int64)
    first_ns = last_ns = before_leaving_ns = None
    earlier = later = 0
    for cycles in pieces:
        times_ns = cycles.capture_ns
        first_ns, last_ns = int(times_ns[0]) if first_ns is None else first_ns, int(times_ns[-1])
        if requests:
            earlier += int(np.count_nonzero(times_ns < requests[0][0]))
        if asked_ns is not None and sample.shape[1] < _SAMPLE:
            both = np.stack([times_ns, cycles.frame])
            sample = np.append(sample, both[:, times_ns >= asked_ns], axis=1)
        if left_ns is not None:
            later += int(np.count_nonzero(times_ns > left_ns))
            if len(before := times_ns[times_ns <= left_ns]):
                before_leaving_ns = int(before[-1])
    assert first_ns is not None
    assert last_ns is not None
    shut_down = before_leaving_ns is not None and later < _SHUT_DOWN_FRAMES
    to_ns = before_leaving_ns if shut_down and before_leaving_ns is not None else last_ns
    sample = sample[:, sample[0] <= to_ns]
    if not (starts and earlier < _STEADY_INTERVALS and sample.shape[1] > 1):
        return Phase(first_ns, to_ns, 0, shut_down)
    from_ns = _first_steady(*sample)
    return Phase(from_ns, to_ns, from_ns - int(sample[0, 0]), shut_down)


def _first_steady(times_ns: Int64s, frames: Int64s) -> int:
    """A master that is merely late in its first cycles keeps them: jitter alone cuts nothing."""
    intervals_ns, passed = np.diff(times_ns), np.diff(frames)
    later = times_ns[1:] >= times_ns[0] + (times_ns[-1] - times_ns[0]) // 2
    period_ns, usual = (np.sort(each[later])[later.sum() // 2] for each in (intervals_ns, passed))
    hasty, long = 2 * intervals_ns < period_ns, 2 * intervals_ns > 3 * period_ns
    waiting = ((hasty | long) & (passed > usual)) | (long & (intervals_ns > _WAIT_NS))
    waits, hastes = (
        np.convolve(each, np.ones(_STEADY_INTERVALS, np.int64))[_STEADY_INTERVALS - 1 : len(each)]
        for each in (waiting, hasty)
    )
    steady = np.flatnonzero((waits == 0) & (2 * hastes <= _STEADY_INTERVALS))
    return int(times_ns[steady[0] if len(steady) else 0])
