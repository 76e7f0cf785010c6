"""The longest periods, each with its neighbours."""

from collections.abc import Callable

import numpy as np

from wiretick.analysis.result import Cycles
from wiretick.data import Int64s
from wiretick.data.summary import Neighbour, WorstCycle

COUNT = 10
RANKED = 100
"""So many lengths are kept, for the baseline test to count outliers among."""
NEIGHBOURS = 3


class WorstCycles:
    """Finds them in one pass over the events, and collects their neighbours in a second."""

    def __init__(self) -> None:
        self._rows = self._periods = np.empty(0, np.int64)
        self._found: dict[int, tuple[int, Neighbour]] = {}

    @property
    def longest_ticks(self) -> Int64s:
        """The `RANKED` longest periods, the longest first."""
        return self._periods

    def rank(self, first_row: int, periods: Int64s, longest: int) -> None:
        """Take the periods that end at successive rows. Of equal ones the earliest wins."""
        if len(self._rows) == RANKED:
            if longest <= self._periods[-1]:
                return
            least = self._periods[-1] + 1
        else:
            least = np.sort(periods)[-RANKED:][0]
        better = np.flatnonzero(periods >= least)
        rows = np.concatenate((self._rows, first_row + better))
        periods = np.concatenate((self._periods, periods[better]))
        order = np.argsort(-periods, kind="stable")[:RANKED]
        self._rows, self._periods = rows[order], periods[order]

    def collect(self, first_row: int, count: int, describe: Callable[[], Cycles]) -> None:
        """Take a piece of the second pass. It is described only if it is needed."""
        wanted = np.add.outer(
            self._rows[:COUNT] - first_row, np.arange(-NEIGHBOURS, NEIGHBOURS + 1)
        )
        wanted = wanted[(wanted >= 0) & (wanted < count)]
        if not len(wanted):
            return
        cycles = describe()
        for row in wanted.tolist():
            period_ns = float(cycles.period_ns[row])
            self._found[first_row + row] = (
                int(cycles.time_ns[row]),
                Neighbour(
                    int(cycles.cycle[row]),
                    None if np.isnan(period_ns) else period_ns,
                    round(float(cycles.tie_ns[row]), 3),
                ),
            )

    def finish(self) -> tuple[WorstCycle, ...]:
        """Return them, the longest first."""
        worst = []
        for row in self._rows[:COUNT].tolist():
            time_ns, event = self._found[row]
            assert event.period_ns is not None
            before, after = (
                tuple(self._found[near][1] for near in rows if near in self._found)
                for rows in (range(row - NEIGHBOURS, row), range(row + 1, row + 1 + NEIGHBOURS))
            )
            worst.append(
                WorstCycle(event.cycle, time_ns, event.period_ns, event.tie_ns, before, after)
            )
        return tuple(worst)
