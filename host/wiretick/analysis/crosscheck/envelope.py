"""Where many frames are held up, keeps the others, since only those show the clocks.

The fit goes by medians and quartiles, which a minority of late frames does not move. Where they are
no minority, it is given the lower envelope of the offsets instead. A pair is off the envelope if
there are lower ones on both its sides, so a step or a ramp stays as it is.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from wiretick.analysis.crosscheck import evidence
from wiretick.analysis.crosscheck.steps import Offsets
from wiretick.analysis.crosscheck.usual import FEWEST_QUICK, LEAST_QUICK_SHARE
from wiretick.analysis.result import Bools, Floats
from wiretick.analysis.smoothing import robust_slope

_BLOCK = 4096
"""So many pairs are judged together. With delay in 99 % of the cycles, 41 of them are quick."""
_WINDOWS = (32, 64, 128, 256, 512, 1024, 2048)
"""How far apart the lower pairs may be. A wide window also cuts off the corner of a slew, so the
narrowest that does the job is taken."""
_FEWEST_FALLS = 4
"""With fewer falls in a block, its delays are lasting ones, which the fit tells by itself."""
_CROWDED_SHARE = 0.2
"""From this share of late frames on, the median of 16 is often one of them."""
_LEVEL_PAIRS = 256
"""Late and quick frames are counted from the median of so many, over which wander is slight."""


def without_crowds(pieces: Iterable[Offsets], tolerance_ns: float) -> Iterator[Offsets]:
    """Yield the pairs, but of a crowded block only those on the envelope."""
    held: Offsets | None = None
    given, margin = 0, _WINDOWS[-1]  # `given` rows of `held` are only context
    rows = 0
    for piece in pieces:
        piece = piece.but(row=np.arange(rows, rows + len(piece)), step_cycle=piece.cycle)
        held, rows = piece if held is None else held.then(piece), rows + len(piece)
        if (blocks := (len(held) - given - _BLOCK) // _BLOCK) > 0:
            end = given + blocks * _BLOCK
            yield _thinned(held, given + _BLOCK * np.arange(blocks + 1), tolerance_ns)
            held, given = held[end - margin :], margin
    if held is not None:
        yield _thinned(held, np.array([given, len(held)]), tolerance_ns)


def _thinned(pairs: Offsets, bounds: np.ndarray, tolerance_ns: float) -> Offsets:
    """Return the pairs from the first bound to the last. The others are their context."""
    first, last = int(bounds[0]), int(bounds[-1])
    falls = np.flatnonzero(np.diff(pairs.offset_ns) < -tolerance_ns)
    kept = np.ones(len(pairs), np.bool_)
    for block in np.flatnonzero(np.diff(np.searchsorted(falls, bounds)) >= _FEWEST_FALLS).tolist():
        start, end = bounds[block : block + 2].tolist()
        if _is_crowded(pairs.offset_ns[start:end], tolerance_ns):
            around = slice(max(start - _WINDOWS[-1], 0), end + _WINDOWS[-1])
            time_ns, offset_ns = pairs.time_ns[around], pairs.offset_ns[around]
            level = offset_ns - (robust_slope(time_ns, offset_ns) or 0.0) * time_ns
            own = slice(start - around.start, end - around.start)
            kept[start:end] = _on_envelope(level, own, tolerance_ns)
    if kept.all() or not kept[first:last].any():
        return pairs[first:last]
    rows = np.flatnonzero(kept[:last])
    # A step between two pairs that are kept is where the master's stamps are least regular.
    steps = np.maximum(np.diff(pairs.cycle[:last]), 1).astype(np.float64)
    leaps_ns = np.append(
        0, evidence.deviations(np.diff((pairs.time_ns - pairs.offset_ns)[:last]), steps)
    )
    following = np.searchsorted(rows, np.arange(rows[-1] + 1))
    by_leap = np.lexsort((np.abs(leaps_ns[: rows[-1] + 1]), following))
    return pairs[rows].but(step_cycle=pairs.cycle[by_leap[rows]])[np.searchsorted(rows, first) :]


def _is_crowded(offset_ns: Floats, tolerance_ns: float) -> bool:
    """Whether many frames are later than the median, or more than a few are quicker."""
    changes_ns = np.diff(offset_ns, prepend=offset_ns[0])
    level = np.cumsum(np.where(np.abs(changes_ns) > tolerance_ns, changes_ns, 0))  # without slews
    width = min(_LEVEL_PAIRS, len(level) // 2)
    parts = level[: len(level) // width * width].reshape(-1, width)
    off_ns = parts - np.sort(parts)[:, width // 2, None]
    # One part may hold a step, so the worst is left out.
    quick, late = (
        np.sort(np.count_nonzero(way * off_ns > tolerance_ns, axis=1))[:-1].mean() / width
        for way in (-1, 1)
    )
    return bool(
        quick >= max(LEAST_QUICK_SHARE, FEWEST_QUICK / len(level)) or late >= _CROWDED_SHARE
    )


def _on_envelope(level: Floats, own: slice, tolerance_ns: float) -> Bools:
    """Tell the rows in `own` that are on the envelope, or all if that leaves out only a few."""
    for window in _WINDOWS:
        falls = np.diff(level[_lowest(level, window, tolerance_ns)]) < -2 * tolerance_ns
        if np.count_nonzero(falls) <= 1:  # which may be a step
            break
    kept = _lowest(level, 2 * window, tolerance_ns)[own]
    return kept if kept.mean() <= 1 - _CROWDED_SHARE else np.ones_like(kept)


def _lowest(level: Floats, window: int, tolerance_ns: float) -> Bools:
    """Tell the rows on the envelope for one window."""
    kept: Bools = level - _opened(level, window) <= tolerance_ns
    # Next to a step, late frames have lower ones on one side only. They are left as a short ledge.
    rows = np.flatnonzero(kept)
    changes_ns = np.diff(level[rows])
    cuts = np.flatnonzero(np.abs(changes_ns) > 2 * tolerance_ns)
    starts, ends = np.append(0, cuts + 1), np.append(cuts + 1, len(rows))
    above = np.append(False, changes_ns[cuts] > 0) | np.append(changes_ns[cuts] < 0, False)
    ledge = above & (rows[ends - 1] - rows[starts] < window // 2)
    kept[rows[ledge.repeat(ends - starts)]] = False
    return kept


def _opened(values: Floats, window: int) -> Floats:
    """Return at each row the highest minimum of any window that holds it.

    A window may overhang an end by three quarters, so that a step near that end is kept.
    """
    overhang = window * 3 // 4
    lowest, reach = np.pad(values, overhang, constant_values=np.inf), 1
    while reach < window:
        lowest, reach = np.minimum(lowest[:-reach], lowest[reach:]), 2 * reach
    highest, reach = np.pad(lowest, window - 1 - overhang, constant_values=-np.inf), 1
    while reach < window:
        highest, reach = np.maximum(highest[:-reach], highest[reach:]), 2 * reach
    return highest


def filled_in(pieces: Iterable[Offsets]) -> Iterator[tuple[Floats, Floats]]:
    """Yield times and offsets, with a straight line in place of the pairs that were left out."""
    last = np.empty((3, 0))
    for piece in pieces:
        assert piece.row is not None
        points = piece.row, piece.time_ns, piece.offset_ns
        start = int(last[0, 0]) + 1 if last.size else int(piece.row[0])
        if piece.row[-1] + 1 - start == len(piece):
            yield piece.time_ns, piece.offset_ns
        else:
            known, rows = np.hstack((last, points)), np.arange(start, piece.row[-1] + 1)
            yield np.interp(rows, known[0], known[1]), np.interp(rows, known[0], known[2])
        last = np.array([each[-1:] for each in points], np.float64)
