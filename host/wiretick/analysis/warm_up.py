"""Finds where the measurement begins, so that no stall is lost at the end of the warm-up."""

from collections.abc import Iterable

import numpy as np

from wiretick.analysis.events import Events

STALLED_AT_START = (
    "the warm-up ended during a stall, which is measured from its start; if that pause is part of "
    "the master's start-up, give a longer warmup"
)
_LOOP_EVENTS = 8
"""A master that waits for its slaves sends a frame or two, and then pauses. So many are a loop."""
_STALL_PERIODS = 2.5
"""A gap shorter than this is let go: at most one deadline in it had no frame."""


def start_after_warm_up(pieces: Iterable[Events], warm_ticks: int) -> int:
    """Return `warm_ticks`, or the time of the last event before a stall that lasts beyond it."""
    before = np.empty(0, np.int64)
    for piece in pieces:
        row = int(np.searchsorted(piece.ticks, warm_ticks))
        before = np.append(before[:0] if piece.after_gap else before, piece.ticks[:row])
        before = before[-_LOOP_EVENTS:]
        if row < len(piece):
            if len(before) < _LOOP_EVENTS:
                break
            usual, next_ticks = np.median(np.diff(before)), int(piece.ticks[row])
            if next_ticks - before[-1] > _STALL_PERIODS * usual and next_ticks - warm_ticks > usual:
                return int(before[-1])
            break
    return warm_ticks
