"""Gathers the jumps of the frames' phase that stayed, from all of a run."""

import numpy as np

from wiretick.analysis.result import Cycles, Floats
from wiretick.data import Int64s

_SIDE = 32
"""The phase on each side of a jump is the median of so many cycles."""
_MOST_TRIED = 200
"""Of one piece's jumps, so many of the largest are looked at, to bound the time."""
_MOST_KEPT = 2000
"""A time daemon steps the clock less often than this in a night."""


class JumpCollector:
    """`cycle` and `shift_ns` describe each jump, and `complete` says that none was left out."""

    def __init__(self, usual_ns: float, outlier_ns: float) -> None:
        self._usual_ns, self._outlier_ns = usual_ns, outlier_ns
        self._held: list[Floats] | None = None
        self.cycle: Int64s = np.empty(0, np.int64)
        self.shift_ns: Floats = np.empty(0)
        self.complete = True

    def add(self, piece: Cycles) -> None:
        columns: list[Floats] = [piece.period_ns, piece.tie_ns, piece.cycle]  # type: ignore[list-item]
        if self._held is not None:
            seam = [np.append(a, b[: 2 * _SIDE]) for a, b in zip(self._held, columns, strict=True)]
            self._search(*seam)
            if len(piece.cycle) < 2 * _SIDE:
                columns = seam
        if len(piece.cycle) > 2 * _SIDE:
            self._search(*columns)
        self._held = [column[-2 * _SIDE :] for column in columns]

    def _search(self, period_ns: Floats, tie_ns: Floats, cycle: Floats) -> None:
        """Look at the rows that have both their sides at hand."""
        jumps_ns = np.abs(period_ns - self._usual_ns)
        rows = np.flatnonzero(jumps_ns[_SIDE:-_SIDE] > self._outlier_ns) + _SIDE
        # After a period too long to keep, many loops start their deadlines afresh.
        rows = rows[jumps_ns[rows] < 0.9 * self._usual_ns]
        # A late frame is followed by an early one, and must not crowd out the jumps.
        rows = rows[np.fmax(jumps_ns[rows - 1], jumps_ns[rows + 1]) < jumps_ns[rows] / 2]
        if not len(rows):
            return
        self.complete &= len(rows) <= _MOST_TRIED
        rows = rows[np.argsort(-jumps_ns[rows])[:_MOST_TRIED]]
        around = np.add.outer(rows, np.arange(-_SIDE, _SIDE))
        before_ns, after_ns = np.median(tie_ns[around].reshape(-1, 2, _SIDE), axis=2).T
        shift_ns = after_ns - before_ns
        alone = np.count_nonzero(jumps_ns[around] > jumps_ns[rows, None] / 2, axis=1) == 1
        stayed = alone & (np.abs(np.abs(shift_ns) / jumps_ns[rows] - 1) < 0.3)
        cycles = np.append(self.cycle, cycle[rows[stayed]]).astype(np.int64)
        shift_ns = np.append(self.shift_ns, shift_ns[stayed])
        self.complete &= len(cycles) <= _MOST_KEPT
        kept = np.argsort(-np.abs(shift_ns))[:_MOST_KEPT]
        self.cycle, self.shift_ns = cycles[kept], shift_ns[kept]
