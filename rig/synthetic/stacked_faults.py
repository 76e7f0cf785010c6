"""Draws a run with several random faults at once, and says what was drawn.

A `Plan` starts as a healthy run of random period, jitter, schedule and instrument. Each fault is a
function that changes it. `stacked_runs.py` simulates the plan, and works out its truth.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

PERIODS_NS = (125_000, 250_000, 500_000, 1_000_000, 1_000_000, 2_000_000, 4_000_000)
LEAST_DELAY_NS = 20_000
"""The smallest delay that the cross-check promises to find."""
MOST_FAULTS = 4


class Plan:
    """What is to be simulated, and how it is recorded. Cycles count from 1."""

    def __init__(self, seed: int) -> None:
        rng = self.rng = np.random.default_rng([seed, 14])
        self.period_ns = int(rng.choice(PERIODS_NS))
        self.cycles = int(rng.integers(1_000, 3_000))
        self.schedule = str(rng.choice(["skip", "catch up", "relative"], p=[0.55, 0.35, 0.1]))
        self.kind = str(
            rng.choice(
                ["stream", "pins", "numbered", "times", "none"], p=[0.3, 0.15, 0.2, 0.25, 0.1]
            )
        )
        """As for `Run.recording`. With `none` there is only the log."""
        self.has_log = self.kind == "none" or rng.random() < 0.65
        self.stamps = [
            name for name in ("deadline_ns", "wake_ns", "receive_ns") if rng.random() < 0.75
        ]
        self.stated = bool(rng.random() < 0.5)
        self.scenario: dict[str, Any] = {
            "seed": int(rng.integers(2**31)),
            "wakeup_jitter_ns": self.size(500, min(8_000, self.period_ns / 40)),
            "transmit_jitter_ns": self.size(50, 300),
            "drift_ppm": rng.uniform(-100, 100),
            "tick_ns": Fraction(125, 18) if self.kind in ("stream", "pins") else Fraction(1),
        }
        self.stall: dict[int, float] = {}
        self.delay: dict[int, float] = {}
        self.clock_steps: dict[int, int] = {}
        self.lost_frames: set[int] = set()
        self.lost_replies: set[int] = set()
        self.outages: dict[int, float] = {}
        """How many periods pass before a cycle, beyond its own."""
        self.period_share = np.ones(self.cycles + 1)
        """The period that ends at each cycle, as a share of the nominal one."""
        self.glitches = 0
        self.second_task: tuple[int, float, float] | None = None
        """Its first cycle, its period and its offset, in periods."""
        self.counts_iterations = False
        self.jump: tuple[int, int, bool] | None = None
        """The cycle, the size, and whether the log's numbers jump too."""
        self.counter_type: str | None = None
        self.constant_tags = False
        self.placeholders: dict[str, tuple[list[int], int]] = {}
        """By column: the cycles, and the value."""
        self.step_ns = self.log_step_ns = 1
        self.log_span = (1, self.cycles)
        self.dropped_records: set[int] = set()
        self.losses: list[tuple[int, int]] = []
        names = list(FAULTS)
        drawn = rng.choice(len(names), rng.integers(0, MOST_FAULTS + 1), replace=False)
        self.faults = [names[at] for at in sorted(drawn) if FAULTS[names[at]](self)]
        """Those that were drawn and apply to this instrument."""

    def size(self, low: float, high: float) -> float:
        """Draw a size, with each decade as likely as any other."""
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def cycle(self) -> int:
        """Draw any cycle but the very first and last."""
        return int(self.rng.integers(3, self.cycles - 2))

    def some_cycles(self, most: int) -> list[int]:
        return [self.cycle() for _ in range(round(self.size(1, most)))]

    def stretch(self, longest: int) -> range:
        first = self.cycle()
        return range(first, min(first + round(self.size(2, longest)), self.cycles - 2))

    @property
    def on_wire(self) -> bool:
        return self.kind != "none"

    @property
    def has_counter(self) -> bool:
        return self.has_log or self.kind in ("stream", "numbered")


Fault = Callable[[Plan], bool]
FAULTS: dict[str, Fault] = {}
"""Each returns whether it applies to the plan's instrument."""


def _fault(change: Fault) -> Fault:
    FAULTS[change.__name__.replace("_", " ")] = change
    return change


@_fault
def late_wakeups(p: Plan) -> bool:
    p.stall |= {cycle: p.size(0.02, 0.9) * p.period_ns for cycle in p.some_cycles(100)}
    return True


@_fault
def stalls(p: Plan) -> bool:
    """They skip deadlines, end in a burst or shift the phase, as the schedule has it."""
    p.stall |= {cycle: p.size(1, 60) * p.period_ns for cycle in p.some_cycles(10)}
    return True


@_fault
def outages(p: Plan) -> bool:
    """The loop resumes at a new phase, or for one in four on its old grid."""
    for cycle in p.some_cycles(4) if p.schedule != "relative" else ():
        periods = p.size(1, 5_000)
        p.outages[cycle] = round(periods) if p.rng.random() < 0.25 else periods
    return bool(p.outages)


@_fault
def lost_frames(p: Plan) -> bool:
    p.lost_frames |= {*p.some_cycles(30), *(p.stretch(300) if p.rng.random() < 0.3 else ())}
    return True


@_fault
def lost_replies(p: Plan) -> bool:
    p.lost_replies |= set(p.some_cycles(200))
    return p.has_log


@_fault
def bursts(p: Plan) -> bool:
    """Frames queue up on their way, and may then come so close that they make one edge."""
    p.delay |= {cycle: p.size(1, 12) * p.period_ns for cycle in p.some_cycles(4)}
    if p.kind in ("stream", "pins") and p.rng.random() < 0.5:
        p.scenario["dead_ns"] = 10_000
    return p.on_wire


@_fault
def delay_in_few_cycles(p: Plan) -> bool:
    longest_ns = 0.8 * p.period_ns
    p.delay |= {cycle: p.size(1.2 * LEAST_DELAY_NS, longest_ns) for cycle in p.some_cycles(30)}
    return p.on_wire


@_fault
def delay_in_many_cycles(p: Plan) -> bool:
    size_ns = p.size(1.2 * LEAST_DELAY_NS, 0.4 * p.period_ns)
    held = np.flatnonzero(p.rng.random(p.cycles) < p.rng.uniform(0.1, 0.9)) + 1
    p.delay |= dict.fromkeys(held.tolist(), size_ns)
    return p.on_wire


@_fault
def clock_step(p: Plan) -> bool:
    """Either the log's stamps step, or the loop sleeps on the clock and its frames do."""
    follows = p.scenario["loop_follows_clock"] = bool(p.rng.random() < 0.4)
    size_ns = p.rng.choice([-1, 1]) * p.size(0.1, 50) * p.period_ns
    # The model has no master that skips when its clock leaps ahead.
    p.clock_steps[p.cycle()] = round(min(size_ns, 0.4 * p.period_ns) if follows else size_ns)
    return True


@_fault
def clock_drift(p: Plan) -> bool:
    p.scenario["wander_ppm"] = p.rng.uniform(0, 5)
    p.scenario["slew_ppm"] = {p.cycle(): p.rng.uniform(-200, 200)}
    return True


@_fault
def period_change(p: Plan) -> bool:
    first = p.cycle()
    last = p.cycles if p.rng.random() < 0.7 else first + int(p.rng.integers(150, 1_000))
    p.period_share[first : last + 1] = p.rng.choice([0.5, 0.8, 1.1, 1.25, 2, 2, 4])
    return True


@_fault
def glitches(p: Plan) -> bool:
    p.glitches = round(p.size(1, 20)) if p.kind in ("stream", "pins", "times") else 0
    return bool(p.glitches)


@_fault
def second_task(p: Plan) -> bool:
    if p.kind in ("stream", "pins", "times"):
        first = 1 if p.rng.random() < 0.7 else p.cycle()
        p.second_task = first, float(p.rng.choice([1, 1, 2, 4, 10, 1.37])), p.rng.uniform(0.1, 0.9)
    return p.second_task is not None


@_fault
def counter_of_iterations(p: Plan) -> bool:
    if p.has_counter:
        p.counts_iterations = True
        p.stall |= {cycle: p.size(1, 20) * p.period_ns for cycle in p.some_cycles(30)}
    return p.has_counter


@_fault
def counter_jump(p: Plan) -> bool:
    """Tags alone may also go back, as when the counter starts again."""
    cycle, both = p.cycle(), p.kind not in ("stream", "numbered") or p.rng.random() < 0.5
    restarts = p.kind == "stream" and not both and p.rng.random() < 0.5
    p.jump = cycle, 1 - cycle if restarts else round(p.size(1, 4e9)), bool(both)
    return p.has_counter


@_fault
def counter_wrap(p: Plan) -> bool:
    p.counter_type = str(p.rng.choice(["uint8", "int8", "uint16", "int16", "uint32", "int32"]))
    return p.has_counter


@_fault
def constant_tags(p: Plan) -> bool:
    p.constant_tags = p.kind == "stream"
    return p.constant_tags


@_fault
def placeholders(p: Plan) -> bool:
    for name in ("send_ns", *p.stamps) if p.has_log else ():
        if name == "receive_ns" or p.rng.random() < 0.5:
            p.placeholders[name] = p.some_cycles(30), int(p.rng.choice([0, -1]))
    return bool(p.placeholders)


@_fault
def coarse_times(p: Plan) -> bool:
    if p.kind in ("numbered", "times"):
        p.step_ns = int(p.rng.choice([1_000, 4_000, 10_000, p.period_ns // 10, p.period_ns // 2]))
    if p.has_log and (p.step_ns == 1 or p.rng.random() < 0.3):
        p.log_step_ns = int(p.rng.choice([1_000, 1_000, 10_000]))
    return max(p.step_ns, p.log_step_ns) > 1


@_fault
def short_log(p: Plan) -> bool:
    length = round(p.size(0.03, 1) * p.cycles)
    first = 1 if p.rng.random() < 0.5 else int(p.rng.integers(1, p.cycles - length + 2))
    p.log_span = first, first + length - 1
    return p.has_log


@_fault
def dropped_records(p: Plan) -> bool:
    p.dropped_records = set(p.stretch(100))
    return p.has_log


@_fault
def instrument_losses(p: Plan) -> bool:
    if p.kind in ("stream", "pins") and len(stretch := p.stretch(200)):
        p.losses.append((stretch[0], stretch[-1]))
    return bool(p.losses)
