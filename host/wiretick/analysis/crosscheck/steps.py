"""Finds the places where the offset between the two clocks jumps and stays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from wiretick.analysis.crosscheck import evidence
from wiretick.analysis.pieces import Table
from wiretick.analysis.result import Floats
from wiretick.analysis.smoothing import median, robust_sd, robust_slope
from wiretick.data import Int64s

_SIDE = 16
"""A jump stays if the medians of so many pairs on its two sides differ. Seven late frames in a
row do not move such a median (empirical)."""
_CONTEXT = 128
"""So many pairs to each side show the jitter that a jump must stand out from (empirical)."""
_RATE_PAIRS = 2048
"""Jumps are looked for in no fewer pairs at a time, so that the drift among them is known."""
_CLEAR = 6
"""A step is this many times the scatter around it: four standard deviations of normal jitter."""
_WANDER = 5e-6
"""Across a gap, the offset may move by this much of it, as a crystal does that warms up."""
_EARLY_WEIGHT = 3
"""A frame can be late but hardly early, so a row below a level counts so many times as much
against it as one above (empirical)."""
_PERIOD_SIGMAS, _PHASE_SIGMAS = 3.5, 4.5
"""How far a jump of the stamps must stand out among the periods around it, or among the shifts of
their phase. Normal jitter passes the first once in 2,000. The shifts share their rows, so their
scatter is less well known and they need more (empirical)."""
_STRAIGHTER = 2
"""A side has a rate of its own, a slew's, if that leaves so many times less scatter (empirical)."""
_UNDOING_JUMPS = 8
"""A delay may come and go in stages, so a jump can undo so many before it (empirical)."""
_UNDONE_SHARE = 0.1
"""Jumps have cancelled if less than this share of the largest is left (empirical)."""


@dataclass(frozen=True)
class Offsets(Table):
    """One row for each pair. Times count from the first pair."""

    cycle: Int64s
    time_ns: Floats
    """By the external clock."""
    offset_ns: Floats
    """That time less the host's stamp."""
    round_trip_ns: Floats
    epoch: Int64s
    row: Int64s | None = None
    """The pair's place among all, of which some may be left out."""
    step_cycle: Int64s | None = None
    """Where a step since the row before would lie, if not at `cycle`."""


@dataclass(frozen=True)
class Jump:
    """From `cycle` on, the offset is larger by `size_ns`."""

    cycle: int
    time_ns: float
    size_ns: float
    kind: str
    """`host`: its stamps jump and the wire goes on. `wire`: the reverse, which a loop on a stepped
    clock shows, but a lasting delay too. `unseen`: no step of the host's clock."""
    assumed: bool = False
    """It is taken for a step by its size alone, with no round trip to confirm that."""


def without_jumps(
    pieces: Iterable[Offsets], period_ns: float, least_ns: float, jumps: list[Jump]
) -> Iterator[Offsets]:
    """Yield the offsets with the jumps taken out, and add those to `jumps`."""
    held: Offsets | None = None
    given, removed_ns = 0, 0.0  # `given` rows of `held` are only context
    for piece in pieces:
        piece = piece.but(offset_ns=piece.offset_ns - removed_ns)
        held = piece if held is None else held.then(piece)
        if (ready := len(held) - _CONTEXT) >= given + _RATE_PAIRS:
            removed_ns += _remove(held, range(given, ready), period_ns, least_ns, jumps)
            yield held[given:ready]
            held, given = held[ready - _CONTEXT :], _CONTEXT
    if held is not None:
        _remove(held, range(given, len(held)), period_ns, least_ns, jumps)
        yield held[given:]


def _remove(
    pairs: Offsets, rows: range, period_ns: float, least_ns: float, jumps: list[Jump]
) -> float:
    """Take the jumps at these rows out of `pairs`, and return their sum."""
    rate = robust_slope(pairs.time_ns, pairs.offset_ns) or 0.0
    level = pairs.offset_ns - rate * pairs.time_ns
    allowed = least_ns + _WANDER * np.diff(pairs.time_ns)
    restarts = np.flatnonzero(np.diff(pairs.epoch)) + 1
    places = np.flatnonzero(np.abs(np.diff(level)) > allowed) + 1
    if len(places):
        shift, scatter = _shifts(level, places)
        places = places[np.abs(shift) > np.maximum(least_ns, _CLEAR * scatter)]
    total_ns, done = 0.0, 0
    for near in sorted({*places.tolist(), *restarts.tolist()}):
        if near not in rows or (near <= done and near not in restarts):
            continue
        around = slice(max(near - _CONTEXT, 0), near + _CONTEXT)
        place, jump = _examine(
            pairs[around], near - around.start, rate, period_ns, least_ns, near in restarts
        )
        done = max(near, around.start + place)
        if jump is not None:
            jumps.append(jump)
            pairs.offset_ns[around.start + place :] -= jump.size_ns
            total_ns += jump.size_ns
    return total_ns


def _shifts(values: Floats, places: Int64s) -> tuple[Floats, Floats]:
    """Return how the median changes at each place, and the scatter on its rougher side."""
    steps, at = np.arange(_SIDE), places[:, None]
    # Near an end, the few rows that there are count several times.
    rows = np.stack((at - 1 - steps % at, at + steps % (len(values) - at)), axis=1)
    sides = np.sort(values[rows])
    middle = sides[:, :, _SIDE // 2]
    scatter = np.sort(np.abs(sides - middle[:, :, None]))[:, :, _SIDE // 2]
    return middle[:, 1] - middle[:, 0], scatter.max(axis=1)


def _examine(
    pairs: Offsets, near: int, rate: float, period_ns: float, least_ns: float, restart: bool
) -> tuple[int, Jump | None]:
    """Return where exactly the level changes, and the jump if it is one of a clock."""
    level = pairs.offset_ns - rate * pairs.time_ns
    (size_ns,), _ = _shifts(level, np.array([near]))
    if restart:
        return near, Jump(int(pairs.cycle[near]), pairs.time_ns[near], float(size_ns), "unseen")
    if abs(size_ns) <= least_ns:
        return near, None
    rows = slice(near, near + _SIDE + 1)
    before = median(level[max(near - _SIDE, 0) : near])
    old, new = (
        np.log1p(np.abs(off) / least_ns) * np.where(off < 0, _EARLY_WEIGHT, 1)
        for off in (level[rows] - before, level[rows] - before - size_ns)
    )
    place = near + int(np.append(0, np.cumsum(old - new))[:-1].argmin())
    at = np.array([place])

    (size_ns,), (scatter_ns,) = _shifts(level, at)
    (trip_ns,), (trip_scatter_ns,) = _shifts(pairs.round_trip_ns, at)
    # Half the jump is where a change is as near to the jump as to none.
    clear_ns, room = abs(size_ns) / 2, min(place, len(pairs) - place)
    if abs(size_ns) <= least_ns or abs(trip_ns - size_ns) < clear_ns:
        return place, None
    if room > 2 and _stamps_jump(pairs, place, -size_ns, period_ns):
        kind = "host"
    elif room >= _SIDE and (
        abs(size_ns) >= period_ns or abs(trip_ns) + _CLEAR * trip_scatter_ns < clear_ns
    ):
        kind = "wire"
    else:
        return place, None
    sides = slice(place - 1, None, -1), slice(place, None)
    rates, levels = zip(
        *(_straightened(pairs.time_ns[side], level[side]) for side in sides), strict=True
    )
    before, after = (_usual_level(side, 2 * scatter_ns, period_ns) for side in levels)
    # Between the two pairs, which a stall puts far apart, the offset moved at either side's rate.
    slewed_ns = np.array(rates) * (pairs.time_ns[place] - pairs.time_ns[place - 1])
    if any(rates) and slewed_ns.min() - least_ns <= after - before <= slewed_ns.max() + least_ns:
        return place, None
    size_ns = after - before - slewed_ns.mean()
    cycle = pairs.cycle if pairs.step_cycle is None or kind == "wire" else pairs.step_cycle
    assumed = kind == "wire" and not abs(trip_ns) < clear_ns
    return place, Jump(int(cycle[place]), pairs.time_ns[place], float(size_ns), kind, assumed)


def _straightened(time_ns: Floats, side: Floats) -> tuple[float, Floats]:
    """Return the slew beside a step, if one shows, and the rows that keep to it, without it."""
    time_ns, rate, kept = time_ns - time_ns[0], 0.0, len(side)
    for count in (len(side), 2 * _SIDE) if len(side) >= 2 * _SIDE else ():
        x, y = time_ns[:count], side[:count]
        own = robust_slope(np.abs(x), y) or 0.0
        own *= np.sign(x[-1])
        if _STRAIGHTER * robust_sd(y - own * x) < robust_sd(y - rate * x):
            rate, kept = own, count
    return rate, (side - rate * time_ns)[:kept]


def _usual_level(side: Floats, noise_ns: float, period_ns: float) -> float:
    """Return the level beside a step. Of a near and a wide view, the lower has less delay in it."""
    near, wide = median(side[:_SIDE]), median(side)
    return wide if -period_ns / 4 < wide - near < noise_ns else near


def _stamps_jump(pairs: Offsets, place: int, size_ns: float, period_ns: float) -> bool:
    """Whether the host's own stamps jump by so much, clear of their jitter.

    A loop that keeps its deadlines shows it best in its phase, and one that does not in a period.
    """
    cycles = (pairs.cycle - pairs.cycle[0]).astype(np.float64)
    send_ns = pairs.time_ns - pairs.offset_ns
    steps = np.diff(cycles)
    periods = evidence.deviations(np.diff(send_ns), steps)
    phases, _ = _shifts(
        send_ns - cycles * (robust_slope(cycles, send_ns) or period_ns), np.arange(1, len(pairs))
    )
    return any(
        abs(each[place - 1] - size_ns) < abs(size_ns) / 2
        and abs(each[place - 1]) > sigmas * robust_sd(each)
        for each, sigmas in ((periods, _PERIOD_SIGMAS), (phases, _PHASE_SIGMAS))
    )


def keep_clock_steps(jumps: list[Jump], least_ns: float) -> list[Jump]:
    """Drop the jumps on the wire that were undone: those were delays, which must stay visible."""
    kept: list[Jump] = []
    for jump in jumps:
        total_ns, largest_ns, undone = jump.size_ns, abs(jump.size_ns), None
        for index in range(len(kept) - 1, max(len(kept) - 1 - _UNDOING_JUMPS, -1), -1):
            if jump.kind == kept[index].kind == "wire":
                total_ns += kept[index].size_ns
                largest_ns = max(largest_ns, abs(kept[index].size_ns))
                if abs(total_ns) < max(least_ns, largest_ns * _UNDONE_SHARE):
                    undone = index
                    break
        if undone is None:
            kept.append(jump)
        else:
            kept[undone:] = [each for each in kept[undone:] if each.kind != "wire"]
            kept.append(Jump(jump.cycle, jump.time_ns, total_ns, "unseen"))
    return kept
