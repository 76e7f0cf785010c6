"""Seeded nights with a log and SYNC0, each measured by the analysis itself, findings included.

A healthy one now and then stalls, loses a few frames or delays a few, as a real bench does.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from rig.synthetic.nights import SPREAD, Summary, alarms
from rig.synthetic.runs import simulate

from wiretick.analysis import analyze

CYCLES = 20_000
_MS = 1_000_000
_MARGIN_NS = 400_000

Scenario = dict[str, Any]


def _cycles(rng: Generator, count: int) -> list[int]:
    return [100 + int(at) for at in rng.choice(CYCLES - 200, count, replace=False)]


def _bursts(rng: Generator, count: int) -> list[int]:
    return [at + n for at in _cycles(rng, count) for n in range(min(rng.geometric(0.4), 50))]


def healthy(rng: Generator, stalls: float) -> Scenario:
    """`stalls` is their mean number. They last 2 ms or more, with a Pareto tail of index 1.5."""
    stalled = _cycles(rng, rng.poisson(stalls))
    return {
        "cycles": CYCLES,
        "wakeup_jitter_ns": 2000 * rng.lognormal(0, SPREAD),
        "sync0_margin_ns": rng.normal(_MARGIN_NS, 5000),
        "stall": {at: 2 * _MS * (1 + min(rng.pareto(1.5), 200)) for at in stalled},
        "lost_frames": _bursts(rng, rng.poisson(stalls / 4)),
        "lost_replies": _bursts(rng, rng.poisson(stalls / 4)),
        "delay": dict.fromkeys(_bursts(rng, rng.poisson(stalls / 2)), 30_000),
    }


def _more_stalls(count: int, length_ns: float) -> Callable[[Generator, Scenario], Scenario]:
    return lambda rng, s: {"stall": s["stall"] | dict.fromkeys(_cycles(rng, count), length_ns)}


REGRESSIONS: dict[str, Callable[[Generator, Scenario], Scenario]] = {
    "1 % of the frames never arrive": lambda rng, _: {"lost_frames": _cycles(rng, CYCLES // 100)},
    "1 % never return": lambda rng, _: {"lost_replies": _cycles(rng, CYCLES // 100)},
    "1 % are delayed by 20 µs": lambda rng, _: {
        "delay": dict.fromkeys(_cycles(rng, CYCLES // 100), 20_000)
    },
    "the SYNC0 margin halves": lambda *_: {"sync0_margin_ns": _MARGIN_NS / 2},
    "the frames cross SYNC0": lambda *_: {"sync0_margin_ns": -_MARGIN_NS / 8},
    "the lock to SYNC0 is lost": lambda *_: {"sync0_ppm": 5},
    "50 cycles are 300 µs late": _more_stalls(50, 300_000),
    "one outage of two seconds": _more_stalls(1, 2000 * _MS),
}


def night(seed: int, stalls: float, regression: str | None = None) -> Summary:
    """Return the summary of a healthy night, or of one with a fault of `REGRESSIONS` as well."""
    rng = np.random.default_rng([seed, round(1000 * stalls)])
    scenario = healthy(rng, stalls)
    scenario |= REGRESSIONS[regression](rng, scenario) if regression else {}
    return analyze(simulate(seed=seed, **scenario).capture()).summary.to_dict()


def false_alarms(
    pool: Sequence[Summary],
    nights: int,
    trials: int,
    judge: Callable[[Summary, list[Summary]], bool] = alarms,
) -> int:
    """How often one of these healthy nights fails against so many of the others."""
    rng = np.random.default_rng(nights)
    draws = (rng.choice(len(pool), nights + 1, replace=False) for _ in range(trials))
    return sum(judge(pool[last], [pool[at] for at in earlier]) for *earlier, last in draws)
