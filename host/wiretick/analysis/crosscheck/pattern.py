"""Finds where two streams show the same pattern of intervals, or that no one place stands out.

Of two records that overlap, the later one's start lies within the other. So each one's start is
correlated with the whole of the other, and the best places are then compared interval by interval.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from wiretick.analysis.crosscheck import evidence
from wiretick.analysis.pieces import Cursor, Table, head
from wiretick.analysis.result import Floats, Stream
from wiretick.data import Int64s

FEWEST_INTERVALS = 16
"""Even a unanimous vote needs 14 intervals to stand three standard deviations from a tie."""
_CANDIDATES = 8
"""The correlation only nominates, and the vote decides among so many places (empirical)."""
_LONGEST_HOLE = 16
"""A longer silence takes only so many rows, so that an outage cannot fill the pattern or memory."""
_DECISIVE_SIGMAS = 3.0
"""The winner's margin over each rival, which chance gives once in 740."""
_LARGEST_JITTER = 4
"""Without spikes, a pattern has only the intervals within so many usual deviations (empirical)."""
_SPIKY_SHARE = 0.05
"""That is tried only if the wire has more than this share of others."""
_SMALLEST_FFT_BITS = 13
"""For speed only: with shorter blocks the time goes into Python and not the transform."""


@dataclass(frozen=True)
class Slots(Table):
    """One row for each period. Where no interval ends, the deviation is NaN."""

    ticks: Int64s
    cycle: Int64s
    deviation_ns: Floats


@dataclass(frozen=True)
class Alignment:
    """Rows of the two streams that are, for the most part, the same frames."""

    wire: Slots
    host: Slots


def slots(
    stamps: Iterable[tuple[Int64s, Int64s]], tick_ns: float, period_ns: float
) -> Iterator[Slots]:
    """Spread pieces of times and cycle numbers over whole periods, so that a loss shifts nothing.

    Only the times decide, since the two sides need not count a stall alike.
    """
    before: Int64s | None = None
    for ticks, cycle in stamps:
        intervals = np.diff(ticks, prepend=ticks[:1] if before is None else before) * tick_ns
        periods = np.maximum(np.rint(intervals / period_ns), 1)
        found = evidence.deviations(intervals, periods)
        found[0] = np.nan if before is None else found[0]
        steps = periods.clip(max=_LONGEST_HOLE).astype(np.int64)
        deviation_ns = np.full(int(steps.sum()), np.nan)
        deviation_ns[np.cumsum(steps) - 1] = found
        yield Slots(ticks.repeat(steps), cycle.repeat(steps), deviation_ns)
        before = ticks[-1:]


def align(
    wire: Stream[Slots],
    host: Stream[Slots],
    length: int,
    resolution_ns: float,
    *,
    spikes: bool = True,
) -> Alignment | None:
    """Try the first `length` cycles of each stream as the pattern.

    `spikes` are mostly its best part, but where many frames are held up they drown it.
    """
    starts = head(wire(), length), head(host(), length)
    if starts[0] is None or starts[1] is None:
        return None
    scale_ns = max(
        evidence.spread(each.deviation_ns[np.isfinite(each.deviation_ns)], resolution_ns)
        for each in starts
        if each is not None
    )
    most_ns = np.inf if spikes else _LARGEST_JITTER * scale_ns
    if not (spikes or (np.abs(starts[0].deviation_ns) > most_ns).mean() > _SPIKY_SHARE):
        return None
    places = _likeliest(starts[0], host(), scale_ns, most_ns)
    found = [Alignment(starts[0], each) for each in places]
    if (best := _winner(found, resolution_ns, same="wire")) is not None:
        return best
    places = _likeliest(starts[1], wire(), scale_ns, most_ns)
    found = [Alignment(each, starts[1]) for each in places]
    return _winner(found, resolution_ns, same="host")


def _likeliest(
    pattern: Slots, stream: Iterator[Slots], scale_ns: float, most_ns: float
) -> list[Slots]:
    """Return the stretches that correlate best with the pattern. They may overhang the ends."""

    def tamed(piece: Slots) -> Floats:
        # Linear for jitter and logarithmic for stalls, so that one stall does not drown the rest.
        known = np.abs(piece.deviation_ns) <= most_ns
        return np.arcsinh(np.where(known, piece.deviation_ns, 0) / scale_ns)

    def padded() -> Iterator[Slots]:
        yield blank
        yield from stream
        yield blank

    length = len(pattern)
    blank = pattern.but(deviation_ns=np.full(length, np.nan))
    size = 1 << max((4 * length - 1).bit_length(), _SMALLEST_FFT_BITS)
    transform = np.fft.rfft(tamed(pattern), size).conj()
    cursor = Cursor(padded())
    best: list[tuple[float, Slots]] = []
    while len(block := cursor.fill(size)[:size]) >= length:
        values, places = tamed(block), len(block) - length + 1
        products = np.fft.irfft(np.fft.rfft(values, size) * transform, size)[:places]
        energy = np.append(0, np.cumsum(values * values))
        scores = products / np.sqrt(energy[length:] - energy[:places] + FEWEST_INTERVALS)
        better = np.flatnonzero(scores > (best[-1][0] if len(best) == _CANDIDATES else -np.inf))
        for at in better[np.argsort(-scores[better])[:_CANDIDATES]].tolist():
            best.append((float(scores[at]), block[np.arange(at, at + length)]))
        best = sorted(best, key=lambda each: -each[0])[:_CANDIDATES]
        cursor.take(places)
    return [stretch for _, stretch in best]


def _winner(found: list[Alignment], resolution_ns: float, same: str) -> Alignment | None:
    """Return the alignment that explains the intervals clearly better than each other one."""

    def support(each: Alignment) -> evidence.Evidence:
        rows = np.isfinite(each.wire.deviation_ns + each.host.deviation_ns)
        if np.count_nonzero(rows) < FEWEST_INTERVALS:
            return evidence.Evidence()
        return evidence.weigh(
            each.wire.deviation_ns[rows], each.host.deviation_ns[rows], resolution_ns
        )

    def sides(each: Alignment) -> tuple[Floats, Floats]:
        pair = each.wire.deviation_ns, each.host.deviation_ns
        return pair if same == "wire" else pair[::-1]

    if not found:
        return None
    best = max(found, key=lambda each: support(each).total)
    if not support(best).confirms:
        return None
    pattern, guess = sides(best)
    rows = np.isfinite(pattern + guess)
    scale_ns = 2 * evidence.spread((pattern - guess)[rows], resolution_ns)
    for rival in (sides(each)[1] for each in found if each is not best):
        both = rows & np.isfinite(rival)
        # A rival that mostly overhangs an end has too few intervals to be beaten clearly.
        if 2 * np.count_nonzero(both) >= np.count_nonzero(rows):
            votes = evidence.compare(pattern[both], guess[both], rival[both], scale_ns)
            if votes.sigmas < _DECISIVE_SIGMAS:
                return None
    return Alignment(best.wire[rows], best.host[rows])
