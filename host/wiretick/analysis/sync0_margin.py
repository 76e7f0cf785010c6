"""Finds the pulse that each frame was meant for, where the frames keep a steady phase.

Say that frames come 490 µs before SYNC0, at 1 kHz, and that one is 600 µs late. The next pulse is
890 µs after it, but the one that it was meant for was 110 µs before it. Its cycle number shows
that: from the frame before, the number has gone up by one, and the pulses by two.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from wiretick.analysis.pieces import Table
from wiretick.analysis.result import Bools, Floats
from wiretick.data import Int64s

_ARC = 0.25
_LEAST_SHARE = 0.4
"""The phase is steady if this share of the frames lies within `_ARC` of a period. A phase that
slides right round puts only a quarter there, and a delay that lasts half the run leaves half."""
_PHASE_BINS = 64
_LEAST_PUNCTUAL_SHARE = 0.02
"""Fewer early frames than this are taken for early ones, as when a sleep is cut short."""
_MOST_BETWEEN = 0.02
_SETTLING_CYCLES = 16
"""Fewer frames than this in a row may all be late by whole periods."""


@dataclass(frozen=True)
class Served(Table):
    """Frames, each with the time to the next pulse."""

    ticks: Int64s
    cycle: Int64s
    margin_ticks: Int64s
    follows: Bools
    """Its cycle number is one above that of the frame before, and nothing was lost between."""


def usual_margin(margins: Floats, counts: Int64s, period: float) -> float | None:
    """Return the margin that the frames keep, or None if their phase is not steady."""
    bins = (margins % period * (_PHASE_BINS / period)).astype(np.int64) % _PHASE_BINS
    density = np.bincount(bins, counts, _PHASE_BINS)
    width = round(_ARC * _PHASE_BINS)
    arcs = np.convolve(np.append(density, density[: width - 1]), np.ones(width), "valid")
    start = int(arcs.argmax())
    if arcs[start] < _LEAST_SHARE * counts.sum():
        return None
    start_phase = start * period / _PHASE_BINS
    within = (bins - start) % _PHASE_BINS < width
    offsets = (margins[within] - start_phase) % period
    order = np.argsort(offsets)
    below = np.cumsum(counts[within][order])
    median = start_phase + offsets[order[np.searchsorted(below, below[-1] / 2)]]
    return float(median % period) or period


def earlier_phase(
    margins: Floats, counts: Int64s, usual: float, first: float | None, period: float
) -> float | None:
    """Return the phase of a separate group of frames that seem to come a pulse too early.

    A frame is far more often late than early. So if there is such a group, it is the punctual one,
    and the others, though more, have missed their pulses. The frames that open a run have none
    before them to be early against, so their phase, `first`, may be such a group too.
    """
    reach = _ARC * period / 2
    if first is not None and first + reach < usual - reach:
        margins = margins + period * (np.abs(margins - first) < reach)
    early = margins > period
    if counts[early].sum() < _LEAST_PUNCTUAL_SHARE * counts.sum():
        return None
    if (phase := usual_margin(margins[early], counts[early], period)) is None:
        return None
    # Jitter about the pulse, or a phase that is being pulled in, leaves frames between the two.
    middle, third = (usual + period + phase) / 2, (period + phase - usual) / 3
    between = counts[np.abs(margins - middle) < third / 2].sum()
    return phase if between < _MOST_BETWEEN * counts[early].sum() else None


def same_phase(one: float | None, other: float | None, period: float) -> bool:
    """Whether two usual margins would take the same frames for punctual ones."""
    if one is None or other is None:
        return one is other
    return abs(one - other) < _ARC * period / 8


def signed_margins(
    pieces: Iterable[Served], usual: float, period: float, pulses_per_cycle: int
) -> Iterator[tuple[Int64s, Int64s]]:
    """Yield each frame's time, and its margin to its own pulse. All is in ticks."""
    placer = _Placer(usual, period, pulses_per_cycle)
    held: Served | None = None
    for piece in pieces:
        held = piece if held is None else held.then(piece)
        if (ready := len(held) - _SETTLING_CYCLES - 1) > 0:
            yield placer.place(held, ready)
            held = held[ready:]
    if held is not None and len(held):
        yield placer.place(held, len(held))


class _Placer:
    """Counts by how many pulses each frame lags behind the latest that was settled.

    Frames are settled if many in a row come at the usual phase. They are then taken to have met
    their pulses, whatever their numbers say, so that a slip of the numbering does no lasting harm.
    Where the numbers skip, the loop may have started again at any phase. Its frames are then given
    the next pulse, until the first two come at the usual phase.
    """

    def __init__(self, usual: float, period: float, pulses_per_cycle: int) -> None:
        self._usual, self._period, self._pulses_per_cycle = usual, period, pulses_per_cycle
        self._last_pulse = self._steps = 0
        self._last_punctual = False
        self._last_lag: int | None = None

    def place(self, frames: Served, ready: int) -> tuple[Int64s, Int64s]:
        """Return the first `ready` frames. The others are their context."""
        margins, pulses = frames.margin_ticks, frames.ticks + frames.margin_ticks
        passed = np.rint(np.diff(pulses, prepend=self._last_pulse) / self._period)
        slips = np.where(frames.follows, passed - self._pulses_per_cycle, 0)
        punctual = np.abs(margins - self._usual) <= _ARC * self._period / 2
        in_step = punctual & np.append(self._last_punctual, punctual[:-1])
        in_step &= frames.follows & (slips == 0)
        self._last_pulse, self._last_punctual = int(pulses[ready - 1]), bool(punctual[ready - 1])
        if self._last_lag == 0 and in_step.all():
            self._steps += ready
            return frames.ticks[:ready], margins[:ready]

        rows = _near_trouble(in_step, ready)
        given = rows[: np.searchsorted(rows, ready)]
        lag = self._lags(slips[rows], in_step[rows], frames.follows[rows], len(given))
        signed = margins[:ready].copy()
        signed[given] -= np.rint(lag[: len(given)] * self._period).astype(np.int64)
        return frames.ticks[:ready], signed

    def _lags(self, slips: Floats, in_step: Bools, follows: Bools, ready: int) -> Floats:
        rows, behind = np.arange(len(slips)), np.cumsum(slips)
        settled = self._settled(in_step, follows, ready)
        anchor = np.maximum.accumulate(np.where(settled | ~follows, rows, -1))
        lag: Floats = behind - np.where(anchor < 0, -(self._last_lag or 0), behind[anchor])
        known = np.where(anchor < 0, self._last_lag is not None, settled[anchor])
        # The frame that ends a stall has a skip before it, but the next may have settled already.
        from_next = ~known & np.append((settled & follows)[1:], False)
        lag = np.where(known, lag, np.where(from_next, -np.append(slips[1:], 0), 0))
        self._last_lag = int(lag[ready - 1]) if known[ready - 1] else None
        return lag

    def _settled(self, in_step: Bools, follows: Bools, ready: int) -> Bools:
        """`in_step`: the frame and the one before it are at the usual phase, a cycle apart."""
        rows = np.arange(len(in_step))
        steps = rows - np.maximum.accumulate(np.where(in_step, -1 - self._steps, rows))
        self._steps = int(steps[ready - 1])
        ends = np.append(0, np.cumsum(steps >= _SETTLING_CYCLES))
        in_long_run = ends[np.minimum(rows + _SETTLING_CYCLES + 1, len(rows))] > ends[:-1]
        starts_pair = np.append(in_step[1:], False)
        last_pair = np.maximum.accumulate(np.where(starts_pair, rows, -2))
        last_skip = np.maximum.accumulate(np.where(follows, -2 + (self._last_lag is None), rows))
        settled: Bools = in_long_run | (starts_pair & (last_skip > np.append(-2, last_pair[:-1])))
        return settled


def _near_trouble(in_step: Bools, ready: int) -> Int64s:
    """Leave out the middle of each long run of frames in step. Those have no lag."""
    reach = 2 * _SETTLING_CYCLES
    centres = np.append(np.flatnonzero(~in_step), (0, ready - 1, len(in_step) - 1))
    if len(centres) * reach > len(in_step):
        return np.arange(len(in_step))
    near = np.zeros(len(in_step), np.bool_)
    near[np.add.outer(centres, np.arange(-reach, reach + 1)).clip(0, len(near) - 1)] = True
    return np.flatnonzero(near)
