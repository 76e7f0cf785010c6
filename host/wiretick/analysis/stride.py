"""Notices a counter that gains several numbers in each cycle, and divides it if the period says so.

0, 4, 8 at 0, 1 and 2 ms become 0, 1, 2 if the period is 1 ms. If it is 250 µs they are right, and
the loop misses three deadlines in four.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from wiretick.analysis.events import Events
from wiretick.analysis.grid import SAMPLE_EVENTS
from wiretick.analysis.pieces import head
from wiretick.analysis.records import Records
from wiretick.analysis.result import Stream

_Numbered = TypeVar("_Numbered", Events, Records)
_FEWEST_STEPS = 8
"""Fewer equal steps may well be as many stalls of one length."""
_FIRST_ROWS = 1024
"""They show most counters to be plain, which spares a longer look."""
_SAME_PERIOD = 0.25
"""Events within this share of a period of their deadlines' spacing keep it, even if they sleep."""


@dataclass(frozen=True)
class Stride:
    """How a counter mostly steps at the start of its stream."""

    step: int = 1
    interval: float = 0.0
    """The usual time of such a step, in ticks."""
    least: bool = True
    """No step is smaller, so the numbers nowhere show that they count shorter periods."""

    def per_period(self, nominal: float | None) -> int | None:
        """Return how many numbers pass in a period, or None if that period does not tell."""
        if not nominal:
            return None
        periods = max(round(self.interval / nominal), 1)
        fits = abs(self.interval / nominal - periods) < _SAME_PERIOD and self.step % periods == 0
        return self.step // periods if fits else None

    def divided(self, stream: Stream[_Numbered], nominal: float | None) -> Stream[_Numbered]:
        """Return the stream with one number to a period."""
        if (divisor := self.per_period(nominal) or 1) == 1:
            return stream

        def pieces() -> Iterator[_Numbered]:
            last = number = None
            for piece in stream():
                if last is None or number is None:
                    last, number = int(piece.cycle[0]), int(piece.cycle[0]) // divisor
                steps = np.diff(piece.cycle, prepend=last)
                steps = np.maximum((steps + divisor // 2) // divisor, steps > 0)
                cycle = number + np.cumsum(steps)
                last, number = int(piece.cycle[-1]), int(cycle[-1])
                yield piece.but(cycle=cycle)

        return pieces

    def warnings(self, whose: str, nominal: float | None) -> list[str]:
        """Return what is to be said of the stride. `whose` is such as `the log's`."""
        divisor = self.per_period(nominal)
        if divisor is None and self.step > 1 and self.least:
            return [
                f"missed cycles are uncertain: {whose} cycle numbers go in steps of {self.step:,}, "
                "and those between count as missed. If the counter gains that much in each cycle, "
                "none of them is; --period settles it"
            ]
        if divisor is not None and divisor > 1:
            return [
                f"{whose} cycle numbers gain {divisor:,} in each period, so they were divided by "
                "that, and missed cycles there were counted by the times. If the loop has "
                "deadlines between, and misses them, give their spacing as --period"
            ]
        return []


def find_stride(stream: Stream[_Numbered]) -> Stride:
    """Look at the first numbers of a stream."""
    stride = Stride()
    for rows in (_FIRST_ROWS, SAMPLE_EVENTS):
        if (sample := head(stream(), rows)) is None or len(sample) <= _FEWEST_STEPS:
            break
        steps = np.diff(sample.cycle)
        if (step := int(np.sort(steps)[(len(steps) - 1) // 2])) <= 1:
            return Stride()
        interval = float(np.median(np.diff(sample.ticks)[steps == step]))
        stride = Stride(step, interval, least=not ((steps > 0) & (steps < step)).any())
    return stride
