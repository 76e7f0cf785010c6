"""Weighs whether two series of stamps are of the same frames: do they share their jitter?"""

import math
from dataclasses import dataclass

import numpy as np

from wiretick.analysis.result import Floats
from wiretick.analysis.smoothing import median
from wiretick.data import Int64s

_NEIGHBOURS_SHARE = 1.5
"""Successive intervals share a stamp, which makes the variance of a sum this much larger."""
_SPIKE = 20
"""A spike is this many times the usual deviation, which ordinary jitter never is (empirical)."""
_CLEAR_SIGMAS = 3
"""A vote is clear by this margin, which chance gives once in 740."""
_STRONGEST_VOTE = 3
"""No interval counts for more than odds of 20 to 1, so that one outlier decides nothing."""
_CAUCHY_SPREADS = 2
"""The likelihood's width in usual deviations. Misses within it count about alike (empirical)."""
_TELLING_SHARE = 0.7
"""A log with this share of the wire's jitter has half of its variance. If it is of the same
frames, it must then beat a steady period."""
_SAMPLE = 4096
"""So many values give their median within 2 %."""
_QUARTILES = 4
"""Of jitter, the median size is twice the lower quartile. If it is over twice that, half of the
values are no jitter but delays."""
_FEWEST_TELLING = 16
"""Fewer intervals can lose that vote by chance (empirical)."""


@dataclass(frozen=True)
class Evidence:
    """Votes for the log's intervals as a better guess at the wire's than a steady period."""

    total: float = 0.0
    squares: float = 0.0
    shared_spikes: int = 0
    unshared_spikes: int = 0
    """Frames that the log has as very late, and that were on time on the wire."""
    telling: float = 0.0
    """The votes of stretches in which the log has so much jitter that they cannot be a tie."""

    def __add__(self, other: "Evidence") -> "Evidence":
        mine, theirs = vars(self).values(), vars(other).values()
        return Evidence(*(a + b for a, b in zip(mine, theirs, strict=True)))

    @property
    def sigmas(self) -> float:
        """How far the votes are from a tie, in standard deviations."""
        return self.total / math.sqrt(_NEIGHBOURS_SHARE * self.squares) if self.squares else 0.0

    @property
    def confirms(self) -> bool:
        """Whether the wire clearly shows the log's jitter."""
        return self.sigmas > _CLEAR_SIGMAS and not self.refutes

    @property
    def refutes(self) -> bool:
        """Whether the log has jitter that the wire clearly lacks."""
        return (
            self.sigmas < -_CLEAR_SIGMAS
            or self.telling < 0
            or self.unshared_spikes > self.shared_spikes
        )


def deviations(intervals_ns: Floats, steps: Floats) -> Floats:
    """Return how far each interval is from its number of usual periods."""
    usual = median(intervals_ns / steps) if len(steps) else 0.0
    return intervals_ns - steps * usual


def spread(values: Floats, least: float) -> float:
    """Return the usual size of values that centre on zero."""
    if not len(values):
        return least
    sizes = np.sort(np.abs(values[:: len(values) // _SAMPLE + 1]))
    half = float(sizes[(len(sizes) - 1) // 2] + sizes[len(sizes) // 2]) / 2
    quarter = float(sizes[len(sizes) // 4])
    return max(min(half, _QUARTILES * quarter) if quarter > least else half, least)


def compare(
    wire_ns: Floats, guess_ns: Floats, rival_ns: Floats | float, scale_ns: float
) -> Evidence:
    """Let each interval vote for the nearer guess, by Cauchy's likelihood, which bears outliers."""
    votes = np.log(
        (scale_ns**2 + (wire_ns - rival_ns) ** 2) / (scale_ns**2 + (wire_ns - guess_ns) ** 2)
    ).clip(-_STRONGEST_VOTE, _STRONGEST_VOTE)
    return Evidence(float(votes.sum()), float((votes * votes).sum()))


def weigh(wire_ns: Floats, host_ns: Floats, resolution_ns: float) -> Evidence:
    """Judge the deviations of the same successive intervals by the two clocks."""
    scale_ns = spread(wire_ns, resolution_ns)
    # Within a step of the coarser clock, a deviation may be mere rounding.
    host_ns = np.where(np.abs(host_ns) > resolution_ns, host_ns, 0)
    votes = compare(wire_ns, host_ns, 0, _CAUCHY_SPREADS * scale_ns)
    telling = len(host_ns) >= _FEWEST_TELLING and spread(host_ns, 0) > _TELLING_SHARE * scale_ns
    large = _SPIKE * scale_ns
    late = np.flatnonzero((host_ns[:-1] > large) & (host_ns[1:] < -large))
    shared = int(np.count_nonzero(np.abs(wire_ns[late]) > large / 2))
    return Evidence(votes.total, votes.squares, shared, len(late) - shared, votes.total * telling)


def weigh_pairs(
    wire_ticks: Int64s, host_ns: Int64s, cycle: Int64s, tick_ns: float, resolution_ns: float
) -> Evidence:
    """Judge the stamps of successive pairs."""
    steps = np.diff(cycle).astype(np.float64)
    wire_ns = deviations(np.diff(wire_ticks) * tick_ns, steps)
    return weigh(wire_ns, deviations(np.diff(host_ns).astype(np.float64), steps), resolution_ns)
