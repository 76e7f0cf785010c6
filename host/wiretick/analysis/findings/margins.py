"""Follows the frames' phase against SYNC0 through all of a run, and notes where it moves.

The margins count on a circle of one pulse period, so it does not matter to which pulse each is.
A few dozen frames give one point of the phase's track. The track is judged in windows of 256
points, and so is every fourth point of it, every sixteenth, and so on: at 1 kHz, windows of 8 s,
33 s, 131 s. Whatever its pace, a ramp or a swing fills a window of one of these lengths.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from wiretick.analysis.findings.outline import Peaks, Span, worst_cycles
from wiretick.analysis.pieces import Table
from wiretick.analysis.result import Cycles, Floats, Samples
from wiretick.data import Int64s

_POINTS = 200
"""A short run's track has so many."""
_FEWEST_IN_POINT, _MOST_IN_POINT = 5, 32
"""Their median ignores two late frames, and still follows a swing of 150 cycles."""
_POINT_NS = 32e6
"""A slow loop has fewer frames in a point, so that a minute still fills several windows."""
_WINDOW = 256
_COARSER = 4
_KEPT_POINTS = 1 << 14
"""So many describe the whole run, as many as an outline has blocks."""
_LEAST_RAMP_PPM = 0.2
"""Two free crystals are hardly ever closer."""
_RAMP_IN_PART = 4
"""In a part of the run a ramp must go so many times as far, since a change of load moves a
locked phase too."""
_TURNS, _TURNS_IN_PART = 3, 6
"""A swing needs so many. Among thousands of windows, fewer would be even by chance."""


@dataclass(frozen=True)
class Track(Table):
    """The phase, unwrapped."""

    time_ns: Floats
    margin_ns: Floats
    jitter_ns: Floats
    """The median distance of a point's frames from it."""
    cycle: Int64s


@dataclass(frozen=True)
class Motion:
    """A ramp, with its slope as `size`; or a swing, with how far it goes either way."""

    span: Span
    size: float
    cycles: tuple[int, ...]
    """Where a swing is furthest out."""
    swing_period_ns: float = 0


def wrapped(values_ns: Any, period_ns: float) -> Floats:
    off_ns: Floats = values_ns - period_ns * np.rint(values_ns / period_ns)
    return off_ns


class MarginFollower:
    """Reads the margins in step with the cycles, which give each its number."""

    def __init__(
        self, margins: Iterator[Samples], count: int, period_ns: float, tolerance_ns: float
    ) -> None:
        self._margins, self._period_ns, self._tolerance_ns = margins, period_ns, tolerance_ns
        size = min(count // _POINTS, _MOST_IN_POINT, round(_POINT_NS / period_ns))
        self._size = max(size, _FEWEST_IN_POINT)
        self._stride = math.ceil(count / self._size / _KEPT_POINTS)
        self._ahead: Samples | None = next(margins, None)
        self._held: tuple[Any, ...] = (np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64))
        self._span: Span | None = None
        self._last_ns: float | None = None
        self._count = 0
        self._kept: list[Track] = []
        self._scales: list[tuple[Track, int]] = []
        """The last points of each, and how many of those have been judged."""
        self._jitters_ns: list[Floats] = []
        self._ramps: list[list[Motion]] = []
        self._swings: list[list[Motion]] = []
        self.closest = Peaks()
        """The frames that came nearest to a pulse."""

    def add(self, piece: Cycles) -> None:
        while (ahead := self._ahead) is not None:
            count = int(np.searchsorted(ahead.time_ns, piece.time_ns[-1], "right"))
            if count:
                time_ns = ahead.time_ns[:count]
                start = int(np.searchsorted(piece.time_ns, time_ns[0]))
                rows: Any = slice(start, start + count)
                if not np.array_equal(piece.time_ns[rows], time_ns):
                    rows = np.searchsorted(piece.time_ns, time_ns)
                self._add(time_ns, ahead.value_ns[:count], piece.cycle[rows])
            if count < len(ahead.time_ns):
                self._ahead = Samples(ahead.time_ns[count:], ahead.value_ns[count:])
                return
            self._ahead = next(self._margins, None)

    def _add(self, time_ns: Int64s, margin_ns: Floats, cycle: Int64s) -> None:
        period_ns, size = self._period_ns, self._size
        self._span = self._span[0] if self._span else int(cycle[0]), int(cycle[-1])
        self.closest.add(cycle, -np.abs(wrapped(margin_ns, period_ns)))
        columns: list[Any] = list(map(np.append, self._held, (time_ns, margin_ns, cycle)))
        whole = len(columns[0]) // size * size
        self._held = tuple(column[whole:] for column in columns)
        if not whole:
            return
        time_ns, margin_ns, cycle = (column[:whole].reshape(-1, size) for column in columns)
        some_ns = margin_ns[:, :: max(size // 7, 1)]
        turns = (wrapped(some_ns, period_ns) * (2 * np.pi / period_ns)).astype(np.float32)
        rough_ns = np.arctan2(np.sin(turns).sum(1), np.cos(turns).sum(1)) * (period_ns / 2 / np.pi)
        off_ns = np.sort(wrapped(some_ns - rough_ns[:, None], period_ns))
        half = off_ns.shape[1] // 2
        centres_ns = rough_ns + off_ns[:, half]
        jitter_ns = np.sort(np.abs(off_ns - off_ns[:, half, None]))[:, half + 1]
        last_ns = centres_ns[0] if self._last_ns is None else self._last_ns
        centres_ns = last_ns + np.cumsum(wrapped(np.diff(centres_ns, prepend=last_ns), period_ns))
        self._last_ns = float(centres_ns[-1])
        mid = size // 2
        track = Track(
            time_ns[:, mid].astype(np.float64), centres_ns, jitter_ns, cycle[:, mid].copy()
        )
        kept = np.arange(-self._count % self._stride, len(track), self._stride)
        self._count += len(track)
        self._kept.append(track[kept])
        self._jitters_ns.append(
            np.abs(wrapped(margin_ns[kept] - centres_ns[kept, None], period_ns))
        )
        self._feed(0, track)

    def _feed(self, scale: int, track: Track) -> None:
        if scale == len(self._scales):
            self._scales.append((track[:0], 0))
            self._ramps.append([])
            self._swings.append([])
        held, judged = self._scales[scale]
        held = held.then(track)
        done = judged + (len(held) - judged) // _WINDOW * _WINDOW
        for start in range(judged, done, _WINDOW):
            self._judge(scale, held[start : start + _WINDOW])
        self._scales[scale] = held[max(done - _WINDOW, 0) :], min(done, _WINDOW)
        if done > judged:
            self._feed(scale + 1, _coarser(held[judged:done]))

    def _judge(self, scale: int, window: Track) -> None:
        if np.ptp(window.margin_ns) < 4 * self._tolerance_ns:
            return
        least_ns = self._least_ns(window)
        if ramp := _ramp(window, _RAMP_IN_PART * least_ns):
            self._ramps[scale].append(ramp)
        elif swing := _swing(window, least_ns, _TURNS_IN_PART):
            self._swings[scale].append(swing)

    def _least_ns(self, track: Track) -> float:
        return max(2 * self._tolerance_ns, 4 * float(np.sort(track.jitter_ns)[len(track) // 2]))

    def finish(self) -> "Margins | None":
        if not self._kept or self._span is None:
            return None
        for scale, (held, judged) in enumerate(self._scales):  # which may grow meanwhile
            if len(held) > judged and self._count > _WINDOW * _COARSER**scale:
                self._judge(scale, held[-_WINDOW:])
                if rest := (len(held) - judged) // _COARSER * _COARSER:
                    self._feed(scale + 1, _coarser(held[-rest:]))
        track = self._kept[0].then(*self._kept[1:])
        ramps, swings = _finest(self._ramps), _finest(self._swings)
        least_ns = self._least_ns(track)
        if ramp := _ramp(track, least_ns):
            ramps = ramps if _share(ramps, ramp.span) > 0.5 else [ramp]
        elif not swings and (swing := _swing(track, least_ns, _TURNS)):
            swings = [swing]
        ramps = _without_flanks(ramps, swings, track)
        reach_ns = float(np.quantile(np.concatenate(self._jitters_ns), 0.999))
        return Margins(self._span, track, ramps, swings, reach_ns, self.closest)


@dataclass(frozen=True)
class Margins:
    """What the phase did."""

    span: Span
    """Of the cycles that have a margin."""
    track: Track
    """Thinned, in a long run."""
    ramps: list[Motion]
    swings: list[Motion]
    reach_ns: float
    """All but a thousandth of the frames are this near to the track."""
    closest: Peaks


def _coarser(track: Track) -> Track:
    """Average, so that a quick swing does not come out as a slow one."""
    means = {n: getattr(track, n).reshape(-1, _COARSER).mean(1) for n in ("time_ns", "margin_ns")}
    return track[_COARSER // 2 :: _COARSER].but(**means)


def _share(motions: list[Motion], span: Span) -> float:
    """Return about how much of a span the motions cover."""
    covered = sum(max(min(m.span[1], span[1]) - max(m.span[0], span[0]), 0) for m in motions)
    return covered / max(span[1] - span[0], 1)


def _without_flanks(ramps: list[Motion], swings: list[Motion], track: Track) -> list[Motion]:
    """Return the ramps that are not part of a slow swing, or of the one before or after it."""
    if not swings:
        return ramps
    cycle_ns = float(np.ptp(track.time_ns)) / max(int(np.ptp(track.cycle)), 1)
    reach = np.array([swing.swing_period_ns for swing in swings]) / cycle_ns
    starts, ends = np.array([swing.span for swing in swings]).T + np.outer((-1, 1), reach)
    return [r for r in ramps if not ((starts < r.span[1]) & (ends > r.span[0])).any()]


def _finest(scales: list[list[Motion]]) -> list[Motion]:
    """Return the motions in order. A long window counts only where short ones saw nothing."""
    found: list[Motion] = []
    for motions in scales:
        starts, ends = np.array([each.span for each in found]).reshape(-1, 2).T
        found += [m for m in motions if not ((starts < m.span[1]) & (ends > m.span[0])).any()]
    return sorted(found, key=lambda each: each.span)


def _slopes(x: Floats, y: Floats) -> Any:
    x = x - x.mean(axis=-1, keepdims=True)
    return (x * y).sum(axis=-1) / np.maximum((x * x).sum(axis=-1), 1)


def _ramp(track: Track, least_ns: float) -> Motion | None:
    x, y = track.time_ns, track.margin_ns
    slope = float(_slopes(x, y))
    if abs(slope) <= max(_LEAST_RAMP_PPM * 1e-6, least_ns / max(x[-1] - x[0], 1)):
        return None
    thirds = _slopes(*(each[: len(each) // 3 * 3].reshape(3, -1) for each in (x, y)))
    if np.std(y - slope * x) >= np.std(y) / 2 or (np.abs(thirds - slope) >= abs(slope) / 2).any():
        return None
    return Motion((int(track.cycle[0]), int(track.cycle[-1])), slope, ())


def _swing(track: Track, least_ns: float, fewest_turns: int) -> Motion | None:
    low_ns, high_ns = np.sort(track.margin_ns)[[len(track) // 10, -1 - len(track) // 10]]
    swing_ns = float(high_ns - low_ns) / 2
    if swing_ns < least_ns:
        return None
    level = (track.margin_ns - (high_ns + low_ns) / 2) / swing_ns
    outside = np.flatnonzero(np.abs(level) > 0.5)
    turns = outside[1:][np.diff(level[outside] > 0)]
    if len(turns) < fewest_turns:
        return None
    halves_ns = np.diff(track.time_ns[turns])
    half_ns = float(np.median(halves_ns))
    uneven = np.abs(halves_ns / half_ns - 1)
    if np.quantile(uneven, 0.5 if fewest_turns == _TURNS else 0.8) > 0.3:
        return None
    # It began up to a swing before its first turn, and went on as long after its last.
    half = round(float(np.median(np.diff(turns))))
    first = turns[0] - half if turns[0] > 2 * half else 0
    last = turns[-1] + half if turns[-1] + 2 * half < len(track) else len(track) - 1
    inside = slice(first, last + 1)
    period_ns = float(np.ptp(track.time_ns)) / max(int(np.ptp(track.cycle)), 1)
    return Motion(
        (int(track.cycle[first]), int(track.cycle[last])),
        swing_ns,
        worst_cycles(track.cycle[inside], np.abs(level[inside]), period_ns=period_ns),
        2 * float(halves_ns[uneven <= max(0.5, uneven.min())].mean()),
    )
