"""Splits each late cycle into the stages between its deadline and its frame's return."""

import functools
import math
from collections.abc import Mapping

import numpy as np

from wiretick.analysis.percentiles import Tally
from wiretick.analysis.result import Floats, Pairs
from wiretick.data.summary import LateCycle, LateCycles

STAGES = ("wakeup", "compute", "transmit", "slave", "receive")
WORST = 20
"""So many late cycles are kept whole: a table that fits on a screen."""


def stage_times(pairs: Pairs) -> dict[str, Floats]:
    """Return each stage's column."""
    return {stage: getattr(pairs, f"{stage}_ns") for stage in STAGES}


class LateCycleFinder:
    """Takes the pairs again, once each stage's median is known."""

    def __init__(
        self,
        series: Mapping[str, Tally],
        shortest_ns: int,
        tolerance_ns: int,
        usual_delay_ns: int | None = None,
    ) -> None:
        """`usual_delay_ns` takes the place of the delay's median."""
        # The series were counted before the shortest delay was known.
        origins = {"transmit": shortest_ns, "receive": -shortest_ns}
        self._stats = {name: series[name].stats(origin=origins.get(name, 0)) for name in STAGES}
        self._medians = {stage: s.p50 or 0 for stage, s in self._stats.items() if s is not None}
        if usual_delay_ns is not None:
            self._medians["transmit"] = usual_delay_ns
        self._tolerance_ns = tolerance_ns
        self._counts = np.zeros(len(self._medians), np.int64)
        self._worst: list[LateCycle] = []

    def add(self, pairs: Pairs) -> None:
        """Take one piece."""
        times, stages = stage_times(pairs), list(self._medians)
        over = (times[stage] > self._medians[stage] + self._tolerance_ns for stage in stages)
        late = np.flatnonzero(functools.reduce(np.logical_or, over))
        excess = np.stack(
            [np.fmax(times[stage][late] - self._medians[stage], 0) for stage in stages]
        )
        blamed, total = excess.argmax(axis=0), excess.sum(axis=0)
        self._counts += np.bincount(blamed, minlength=len(stages))
        for index in np.argsort(-total, kind="stable")[:WORST].tolist():
            row = late[index]
            spent = (float(times[stage][row]) for stage in STAGES)
            self._worst.append(
                LateCycle(
                    int(pairs.cycle[row]),
                    int(pairs.time_ns[row]),
                    float(total[index]),
                    stages[blamed[index]],
                    *(None if math.isnan(value) else value for value in spent),
                )
            )
        self._worst = sorted(self._worst, key=lambda cycle: -cycle.excess_ns)[:WORST]

    def finish(self) -> LateCycles:
        """Return what was found. A stage that the inputs do not show has no count."""
        counts = dict(zip(self._medians, self._counts.tolist(), strict=True))
        by_stage = {stage: counts.get(stage) for stage in STAGES}
        return LateCycles(sum(counts.values()), by_stage, self._stats, tuple(self._worst))
