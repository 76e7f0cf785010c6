"""Gives each event the record that it can be for, once both are on one clock."""

import numpy as np

from wiretick.analysis.events import NONE
from wiretick.analysis.result import Floats
from wiretick.data import Int64s

_BURST_SHARE = 0.5
"""Frames that span less than this share of their records' time are nearer a burst than a rhythm."""


def assign(
    seen_ns: Floats, due_ns: Floats, near_ns: float, earliest_ns: float = 0, lead_ns: float = 0
) -> Int64s:
    """Return each event's row, or `NONE`. No frame is more than `near_ns` early, or overtakes.

    Only an event that would else have no record may be up to `earliest_ns` early. Where most frames
    are held up, the others are due `lead_ns` sooner.
    """
    due_ns = due_ns - lead_ns
    before = np.searchsorted(due_ns, seen_ns, "right") - 1
    after = np.minimum(before + 1, len(due_ns) - 1)
    early_ns = np.abs(due_ns[after] - seen_ns)
    nearer = (before < 0) | (early_ns < seen_ns - due_ns[before])
    rows = np.where(nearer & (early_ns <= near_ns), after, before)
    reach_ns = max(near_ns, earliest_ns)
    ended = int(np.searchsorted(seen_ns, due_ns[-1] + reach_ns, "right"))
    if 0 < ended < len(rows):
        ended += _last_burst(seen_ns[ended:], due_ns[rows[ended - 1] + 1 :])
    rows[ended:] = NONE  # the log has ended
    clashes = np.flatnonzero((rows[1:] == rows[:-1]) & (rows[1:] != NONE))
    if not len(clashes):
        return rows
    late_ns = seen_ns - due_ns[rows]
    off_ns = np.minimum(np.abs(late_ns), np.abs(late_ns - lead_ns))
    # In a burst of records, an event fits any of them.
    spacing_ns = np.diff(due_ns, prepend=-np.inf, append=np.inf)
    alone = np.minimum(spacing_ns[rows], spacing_ns[rows + 1]) > 2 * near_ns
    fits = np.append(True, (off_ns <= near_ns) & (rows != NONE) & alone)
    fits[clashes + 1] = fits[clashes + 2] = False
    settled = np.concatenate(([-1], np.flatnonzero(fits[:-1] & fits[1:]), [len(rows)]))
    for place in np.unique(np.searchsorted(settled, clashes)).tolist():
        start, end = int(settled[place - 1]) + 1, int(settled[place])
        latest = np.searchsorted(due_ns, seen_ns[start:end] + reach_ns, "right") - 1
        if end < len(rows):
            latest = np.minimum(latest, rows[end] - 1)
        floor = int(rows[start - 1]) if start else NONE
        bunch = rows[start:end]
        back = _untangle(bunch, latest, off_ns[start:end], floor)
        # A loop that catches up sends in quick succession. Its frames are then on time for the next
        # records, and none need be made late by the length of its stall.
        ahead = _moved_ahead(bunch)
        if bunch.min() != NONE and (ahead <= latest).all():
            late_back, late_ahead = (
                (np.abs(seen_ns[start:end] - due_ns[each])[each != bunch] > near_ns).any()
                for each in (back, ahead)
            )
            back = ahead if late_back and not late_ahead and back.min() != NONE else back
        rows[start:end] = back
    return rows


def _last_burst(seen_ns: Floats, due_ns: Floats) -> int:
    """Count the events after the log's end that are its last frames, held up and come together.

    `due_ns` is of the records that are left. Frames that the log lacks would keep their period.
    """
    count = len(due_ns)
    if not 1 < count <= len(seen_ns):
        return 0
    return count if np.ptp(seen_ns[:count]) < _BURST_SHARE * np.ptp(due_ns) else 0


def _untangle(rows: Int64s, latest: Int64s, off_ns: Floats, floor: int) -> Int64s:
    """Spread a bunch of events over the free records above `floor`. Extra ones get none."""
    kept = np.flatnonzero(rows != NONE)
    if _moved_back(rows[kept])[0] <= floor:  # there is no room behind, so try ahead
        rows = rows.copy()
        rows[kept] = np.minimum(_moved_ahead(rows[kept]), latest[kept])
    # Wherever the events so far outnumber the records, one of the last two is extra.
    excess = np.maximum.accumulate(np.maximum(floor + 1 + np.arange(len(kept)) - rows[kept], 0))
    extra = np.flatnonzero(np.diff(excess, prepend=0))
    rival = np.maximum(extra - 1, 0)
    worse = (off_ns[kept[rival]] > off_ns[kept[extra]]) & ~np.isin(rival, extra)
    kept = np.delete(kept, np.where(worse & (rows[kept[rival]] == rows[kept[extra]]), rival, extra))
    result = np.full(len(rows), NONE)
    result[kept] = _moved_back(rows[kept])
    return np.where(result > floor, result, NONE)


def _moved_back(rows: Int64s) -> Int64s:
    """Return the latest rows that increase and are not after these."""
    places = np.arange(len(rows))
    moved: Int64s = np.minimum.accumulate((rows - places)[::-1])[::-1] + places
    return moved


def _moved_ahead(rows: Int64s) -> Int64s:
    """Return the earliest rows that increase and are not before these."""
    places = np.arange(len(rows))
    moved: Int64s = np.maximum.accumulate(rows - places) + places
    return moved
