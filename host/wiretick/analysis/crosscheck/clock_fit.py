"""Fits the host's clock to the external one: its steps, its rate and its slow wander.

A block of pairs gives one knot, at the lower quartile of its offsets, which neither late nor early
frames move. An oscillator bends the row of knots but never breaks it. A break is a change in the
delay, and is kept out of the fit so that it stays in what remains.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wiretick.analysis.crosscheck.envelope import filled_in, without_crowds
from wiretick.analysis.crosscheck.steps import Jump, Offsets, keep_clock_steps, without_jumps
from wiretick.analysis.result import Bools, Floats
from wiretick.analysis.smoothing import follow, median, robust_sd, running_median, smooth
from wiretick.data import Int64s

KNOT_NS = 100_000_000
"""A knot's span. In a tenth of a second, 10 ppm of wander moves the offset by only 1 µs."""
_FEWEST_PAIRS_IN_KNOT = 16
"""A slow loop has longer knots, so that three early frames still do not reach the quartile."""
_MOST_PAIRS_IN_KNOT = 4096
"""A very fast loop has shorter ones, to bound the memory."""
_FEWEST_KNOTS = 48
"""A short run is cut finer, to have about three windows of the smoothing."""
_FEWEST_FOR_RATE = 8
"""A smaller block is not levelled by its rate, which would be mostly jitter."""
_REACH = 8
"""The curve is smoothed over so many knots to each side. It then follows wander with a period of
two seconds or more (empirical)."""
_BRIDGE_REACHES = (9, 15, 24, 39, 63)
"""Knots to each side of a hump, each 1.6 times the last. The outer third is a pier, so the widest
bridge spans eight seconds. Over more, wander is no parabola (empirical)."""
_BREAK_SIGMAS = 6
"""A break is so many times the knots' scatter. Normal jitter gives none in a night's 300,000."""
_CLOSE_SIGMAS, _CLOSE_TOLERANCES = 4, 1 / 8
"""A knot lies on a curve within so many times that scatter, or within a share of the tolerance
too small to change a verdict (empirical)."""
_CORNER_TURNS = 8
"""A corner bends so many times as much as the usual knot: over five standard deviations."""
_FEWEST_IN_PART = 4
"""Corners are so many knots apart, and from the ends, since those next to one are left out."""
_HINGE_GAIN, _HINGE_KNOTS = 3, 2 * _FEWEST_KNOTS
"""A run of no more knots gets two lines if they leave so many times less error than its curve.
Chance gains a few per cent (empirical)."""
_LEFT_OVER_SHARE = 0.25
"""Two changes of the level cancel if less than this share is left (empirical)."""
_MOST_LEFT_OVER = 4
"""And no more than so many of the smallest break, however large they were (empirical)."""
_BATCHES = 10
"""The drift's error comes from so many batches: few, so that each is longer than the wander, and
enough to know the error within a quarter."""
_ENDS = 9
"""So many knots give the level at either end of a stretch. Four odd ones do not move it."""


@dataclass(frozen=True)
class ClockFit:
    """The offset of a frame with the usual delay."""

    knot_time_ns: Floats
    knot_offset_ns: Floats
    jumps: list[Jump]
    drift_ppm: float | None
    drift_uncertainty_ppm: float | None
    lasting_shift_ns: float
    """How far the delay's last level is from its first."""
    swell_ns: float = 0.0
    """How far the knots leave the fit little by little: a delay, or a bend that it missed."""
    corner_times_ns: tuple[float, ...] = ()
    """Where a slew begins or ends."""

    def offset_ns(self, time_ns: Floats, cycle: Int64s) -> Floats:
        """Return the offset at times by the external clock, with the steps up to these cycles."""
        offset_ns = follow(time_ns, self.knot_time_ns, self.knot_offset_ns)
        if self.jumps:
            passed = np.searchsorted([jump.cycle for jump in self.jumps], cycle, "right")
            offset_ns += np.cumsum([0, *(jump.size_ns for jump in self.jumps)])[passed]
        return offset_ns


def fit_clock(pieces: Iterable[Offsets], period_ns: float, tolerance_ns: float) -> ClockFit:
    """Fit in one pass, which must bring at least one pair.

    What is under half the tolerance is ignored throughout, which leaves the other half to jitter.
    """
    jumps: list[Jump] = []
    size = int(np.clip(KNOT_NS / period_ns, _FEWEST_PAIRS_IN_KNOT, _MOST_PAIRS_IN_KNOT)) // 8 * 8
    quick = without_crowds(pieces, tolerance_ns)
    x, y = _knots(filled_in(without_jumps(quick, period_ns, tolerance_ns / 2, jumps)), size)
    for jump in _ends_of_delays(x, y, jumps, tolerance_ns):
        jumps.remove(jump)
        y = y + np.where(x >= jump.time_ns, jump.size_ns, 0)
    knots = x, y
    y = _bridged(x, y, tolerance_ns)
    levels = _levels(x, y, tolerance_ns)
    y = y - (levels - median(levels))
    drift = uncertainty = None
    corner_times_ns: tuple[float, ...] = ()
    if len(x) > 2:
        slope, intercept = np.polyfit(x - x.mean(), y, 1)
        line = intercept + slope * (x - x.mean())
        drift, uncertainty = (
            1e6 * float(slope / max(1 - slope, 1e-12)),
            1e6 * _slope_error(x, y - line),
        )
        reach = round(_REACH * max(KNOT_NS / median(np.diff(x)), 1))
        corners = _corners(x, y, tolerance_ns)
        corner_times_ns = tuple(x[corners].tolist())
        # A run shorter than about one window of the smoothing gets a straight line.
        curve = _curve(x, y, reach, corners) if corners or len(x) > 1.5 * reach else (x, line)
        if not corners and (hinge := _hinge(x, y, y - curve[1], tolerance_ns)):
            curve, corner_times_ns = (x, hinge[1]), (hinge[0],)
        x, y = curve
    steps = keep_clock_steps(jumps, tolerance_ns / 2)
    shift_ns = median(levels[-_ENDS:]) - median(levels[:_ENDS])
    swell_ns = _swell(knots[1] - follow(knots[0], x, y), tolerance_ns)
    return ClockFit(x, y, steps, drift, uncertainty, shift_ns, swell_ns, corner_times_ns)


def _swell(off_ns: Floats, tolerance_ns: float) -> float:
    """Return the height of the highest hump in what is left, of those without a sudden edge."""
    off_ns = np.abs(off_ns - median(off_ns))
    edges = np.flatnonzero(np.diff(off_ns > tolerance_ns / 4, prepend=False, append=False))
    # A block that straddles a sudden change has a part of it, so two changes may make one edge.
    rises_ns = np.abs(np.diff(off_ns, prepend=off_ns[0], append=off_ns[-1]))
    return max(
        (
            height_ns
            for start, end in edges.reshape(-1, 2).tolist()
            if (height_ns := float(off_ns[start:end].max())) > tolerance_ns / 2
            and rises_ns[start : end + 1].max() < height_ns / 2
        ),
        default=0.0,
    )


def _ends_of_delays(x: Floats, y: Floats, jumps: list[Jump], tolerance_ns: float) -> list[Jump]:
    """Return the jumps that only cancel a break nearby, so that taking them out leaves it for good.

    Such a jump is one end of a lasting delay, where the master's own timing changed as well.
    """
    if not jumps:
        return []
    levels = _levels(x, y, tolerance_ns)
    sides = np.split(levels, np.searchsorted(x, [jump.time_ns for jump in jumps]))
    return [
        jump
        for jump, (before, after) in zip(jumps, pairwise(sides), strict=True)
        if jump.kind != "unseen"
        and min(len(before), len(after))
        and abs(median(after[-_ENDS:]) - median(before[:_ENDS]) + jump.size_ns)
        < abs(jump.size_ns) * _LEFT_OVER_SHARE
    ]


def _knots(pieces: Iterable[tuple[Floats, Floats]], size: int) -> tuple[Floats, Floats]:
    found: list[Floats] = []
    held = np.empty((2, 0))
    for piece in pieces:
        held = np.hstack((held, piece))
        if (ready := (held.shape[1] // size - _FEWEST_KNOTS) * size) > 0:
            found.append(_quartiles(held[:, :ready].reshape(2, -1, size)))
            held = held[:, ready:]
    count = held.shape[1]
    if not found:  # a short run has smaller blocks
        size = max(min(size, count // _FEWEST_KNOTS), min(count // _REACH, _FEWEST_FOR_RATE), 1)
    whole = count - count % size
    found.append(_quartiles(held[:, :whole].reshape(2, -1, size)))
    if 2 * (count - whole) >= size:
        found.append(_quartiles(held[:, None, -size:]))
    x, y = np.hstack(found)
    distinct = np.diff(x, prepend=-np.inf) > 0
    return x[distinct], y[distinct]


def _quartiles(blocks: Floats) -> Floats:
    x, y = blocks
    size, centre = x.shape[1], x.mean(axis=1)
    if size >= _FEWEST_FOR_RATE:
        lag = size // 8 * 2
        slopes = (y[:, lag:] - y[:, :-lag]) / np.maximum(x[:, lag:] - x[:, :-lag], 1)
        rate = running_median(np.sort(slopes)[:, (size - lag) // 2], 1)
        y = y - rate[:, None] * (x - centre[:, None])
    # Where the delay has a few levels, one rank would flip between two. A mean around it glides.
    ranks = slice(size // 4 - size // 8, size // 4 + size // 8 + 1)
    return np.stack((centre, np.sort(y)[:, ranks].mean(axis=1)))


def _breaks(x: Floats, y: Floats, tolerance_ns: float) -> tuple[Floats, Bools, float]:
    """Return what the rate does not explain of each rise, where that is too much, and how much."""
    spans = np.diff(x)
    surprise = np.diff(y) - spans * running_median(np.diff(y) / spans, _REACH // 2)
    least = max(tolerance_ns / 2, _BREAK_SIGMAS * robust_sd(surprise))
    # Over a long gap the rate is not known well enough to tell a break.
    return surprise, np.abs(surprise) > least * np.maximum(spans / (2 * median(spans)), 1), least


def _bridged(x: Floats, y: Floats, tolerance_ns: float) -> Floats:
    """Cut off each hump that rises from a curve on which the knots to both its sides lie."""
    if len(x) <= 2 * _REACH:
        return y
    y = y.copy()
    surprise, broken, least = _breaks(x, y, tolerance_ns)
    close_ns = max(tolerance_ns * _CLOSE_TOLERANCES, _CLOSE_SIGMAS * robust_sd(surprise))
    rough = np.abs(y - smooth(x, y, _REACH)) > max(least / 4, close_ns)
    rough[1:] |= broken
    done = 0
    for place in np.flatnonzero(rough).tolist():
        for reach in _BRIDGE_REACHES if place >= done else ():
            start, end = max(place - reach, 0), min(place + reach, len(x))
            side = reach // 3
            if min(place - start, end - place) <= side:
                break
            rates = np.diff(y[start:end]) / np.diff(x[start:end])
            fall = median(rates[:side]) - median(rates[-side:])
            if (rates - np.minimum.accumulate(rates)).max() < _LEFT_OVER_SHARE * fall:
                break  # the rate only falls, so it is the corner of a slew
            piers = np.r_[start : start + side, end - side : end]
            curve = np.polynomial.Polynomial.fit(x[piers], y[piers], 2)(x[start:end])
            above = y[start:end] - curve
            if np.abs(above[piers - start]).max() < close_ns and above.min() > -2 * close_ns:
                y[start:end] -= np.where(above > close_ns, above, 0)
                done = end - side
                break
    return y


def _corners(x: Floats, y: Floats, tolerance_ns: float) -> list[int]:
    """Return the knots at which a time daemon begins or ends a slew."""
    if len(x) <= 2 * _FEWEST_IN_PART:
        return []
    rate = running_median(np.diff(y) / np.diff(x), 2)
    # How far the offset is bent at each knot but the first two and the last two.
    turn = np.abs(rate[3:] - rate[:-3]) * max(median(np.diff(x)), KNOT_NS)
    sharp = turn > max(tolerance_ns / 2, _CORNER_TURNS * median(turn))
    corners: list[int] = []
    for stretch in np.split(np.arange(len(turn)), np.flatnonzero(np.diff(sharp)) + 1):
        knot = int(stretch.mean()) + 2
        earliest = (corners or [0])[-1] + _FEWEST_IN_PART
        if sharp[stretch[0]] and earliest <= knot < len(x) - _FEWEST_IN_PART:
            corners.append(knot)
    return corners


def _hinge(
    x: Floats, y: Floats, off_ns: Floats, tolerance_ns: float
) -> tuple[float, Floats] | None:
    """Return the corner and the values of two lines, if they fit far better than `off_ns` says.

    A short run's knots are so close that their scatter hides a corner from `_corners`.
    """
    if not 2 * _FEWEST_IN_PART < len(x) <= _HINGE_KNOTS:
        return None
    if np.ptp(off_ns) < tolerance_ns * _CLOSE_TOLERANCES:
        return None
    along = (x - x[0]) / (x[-1] - x[0])
    fits = {}
    for knot in range(_FEWEST_IN_PART, len(x) - _FEWEST_IN_PART):
        terms = np.column_stack((np.ones(len(x)), along, (along - along[knot]).clip(0)))
        fits[float(x[knot])] = terms @ np.linalg.lstsq(terms, y, rcond=None)[0]
    best = min(fits.items(), key=lambda fit: float(np.std(y - fit[1])))
    return best if _HINGE_GAIN * np.std(y - best[1]) < np.std(off_ns) else None


def _curve(x: Floats, y: Floats, reach: int, corners: list[int]) -> tuple[Floats, Floats]:
    """Smooth the knots between the corners."""
    parts: list[Floats] = []
    for start, end in pairwise([-2, *corners, len(x) + 1]):
        rows = slice(start + 2, end - 1)
        part = np.stack((x[rows], smooth(x[rows], y[rows], reach)))
        if parts and min(part.shape[1], parts[-1].shape[1]) > 1:
            parts.append(_crossing(parts[-1][:, -2:], part[:, :2]))
        parts.append(part)
    x, y = np.hstack(parts)
    return x, y


def _crossing(before: Floats, after: Floats) -> Floats:
    """Return the point at which two lines meet, if it lies between their pairs of points."""
    (x0, y0), (x1, y1) = before[:, 1], after[:, 0]
    old, new = (float(np.diff(y)[0] / np.diff(x)[0]) for x, y in (before, after))
    reach = (y1 - y0 - new * (x1 - x0)) / (old - new) if old != new else 0
    return np.array([[x0 + reach], [y0 + old * reach]]) if 0 < reach < x1 - x0 else np.empty((2, 0))


def _levels(x: Floats, y: Floats, tolerance_ns: float) -> Floats:
    """Return how far each knot is lifted by the breaks before it."""
    levels = np.zeros(len(x))
    if len(x) < 4:
        return levels
    surprise, broken, least = _breaks(x, y, tolerance_ns)
    # A block that straddles a break has a part of it.
    touched = np.convolve(broken, np.ones(3), "same") > 0
    level = peak = 0.0
    changes = np.zeros(len(surprise))
    for index in np.flatnonzero(touched).tolist():
        new = level + surprise[index]
        peak = max(peak, abs(new))
        ends = index + 1 == len(surprise) or not touched[index + 1]
        if ends and abs(new) < max(least, min(peak * _LEFT_OVER_SHARE, _MOST_LEFT_OVER * least)):
            new = peak = 0.0
        changes[index], level = new - level, new
    levels[1:] = np.cumsum(changes)
    return levels


def _slope_error(x: Floats, residuals: Floats) -> float:
    """Return the slope's standard error from a few long batches, so that wander counts too."""
    batches = min(_BATCHES, len(x))
    x, residuals = (
        np.array([part.mean() for part in np.array_split(each, batches)]) for each in (x, residuals)
    )
    return math.sqrt((residuals**2).sum() / (batches - 2) / ((x - x.mean()) ** 2).sum())
