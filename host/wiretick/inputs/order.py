"""Checks that times run forwards, and says where they do not."""

from collections.abc import Callable, Sequence

import numpy as np

from wiretick.data import Int64s
from wiretick.inputs.file import InputFile

MAX_TICKS = 2**63 - 2**10
MAX_SPAN_TICKS = 2**62
"""Leaves the analysis room to add and subtract."""
_HOPELESS_REPEATS = 1 << 20
_COUNTER_BITS = (32, 16, 8)
_SLACK_CYCLES = 16
"""After a late cycle, the number may gain so many on the time."""
_PACES = 64
"""The median of so many of the first intervals is the period, to a part in a thousand or so."""
_ROUND_ERROR = 1 / 8
"""A pause that is this near to whole rounds of the counter, and its step, held those rounds."""


class TimeOrder:
    """Follows one column of times through its pieces."""

    def __init__(self, file: InputFile, place: str, what: str = "time") -> None:
        """`place` is what the file is counted in, such as `line`."""
        self._file = file
        self._place = place
        self._what = what
        self._first: int | None = None
        self._last: int | None = None
        self._count = 0
        self._first_repeat: int | None = None
        self.repeats = 0
        """How many times equal the one before."""

    def check(self, ticks: Int64s, places: Sequence[int] | Int64s) -> None:
        """Take the next times, each with its place in the file."""
        if not len(ticks):
            return
        if self._last is not None and ticks[0] <= self._last:
            self._stalled(np.array([ticks[0] < self._last]), np.array([0]), places)
        if (stalls := ticks[1:] <= ticks[:-1]).any():
            at = np.flatnonzero(stalls) + 1
            self._stalled(ticks[at] < ticks[at - 1], at, places)
        if self._first is None:
            self._first = int(ticks[0])
        self._last = int(ticks[-1])
        self._count += len(ticks)
        if self.repeats > _HOPELESS_REPEATS and self.repeats * 4 > self._count:
            self.finish()
        if self._last - self._first > MAX_SPAN_TICKS:
            raise self._file.error(
                f"by {self._place} {places[-1]} the times span too long for 64-bit integers; "
                "is their unit right?"
            )

    def _stalled(self, backwards: np.ndarray, at: Int64s, places: Sequence[int] | Int64s) -> None:
        if backwards.any():
            raise self._file.error(
                f"{self._place} {places[int(at[backwards.argmax()])]}: {self._what} runs "
                "backwards; sort the file if it is out of order, or split it there if its clock "
                "stepped or wrapped"
            )
        if self._first_repeat is None:
            self._first_repeat = int(places[int(at[0])])
        self.repeats += len(at)

    def finish(self) -> None:
        """Judge the repeated times, where each time stands for an event."""
        if not self.repeats:
            return
        problem = (
            f"{self.repeats:,} of {self._count:,} times repeat the one before, "
            f"first at {self._place} {self._first_repeat}"
        )
        if self.repeats * 4 > self._count:
            raise self._file.error(
                f"{problem}; they were saved with too few digits (a spreadsheet keeps 15), "
                "or the rows are doubled"
            )
        self._file.warn(f"{problem}; each counts as an event")


def _out_of_order(line: int, cycle: int, before: int | None) -> str:
    after = "" if before is None else f" after {before}"
    return (
        f"line {line}: the cycle number is {cycle}{after}; each must exceed the last, unless a "
        "counter of 8, 16 or 32 bits wraps, so split the file where the counter restarts"
    )


class CycleOrder:
    """Follows a column of cycle numbers, each of which must exceed the last unless it wraps."""

    def __init__(
        self, file: InputFile, problem: Callable[[int, int, int | None], str] = _out_of_order
    ) -> None:
        """`problem` words a refusal, from a place, the number there and the one before."""
        self._file = file
        self._problem = problem
        self._last = -MAX_SPAN_TICKS
        self._last_ticks = self._added = 0
        self._least, self._most = MAX_SPAN_TICKS, -MAX_SPAN_TICKS
        self._modulus: int | None = None
        self._first_paces: list[float] = []

    def check(self, cycles: Int64s, lines: Int64s) -> None:
        """Take the next numbers, each with its line."""
        before = np.append(self._last, cycles[:-1])
        if (wrong := (cycles <= before) | (cycles >= MAX_SPAN_TICKS)).any():
            at = int(wrong.argmax())
            last = int(before[at]) if before[at] > -MAX_SPAN_TICKS else None
            raise self._file.error(self._problem(int(lines[at]), int(cycles[at]), last))
        self._last = int(cycles[-1])

    def unwrapped(self, cycles: Int64s, ticks: Int64s, places: Int64s) -> Int64s:
        """Check the next numbers, and count on where a counter of 8, 16 or 32 bits wraps."""
        least, most = int(cycles.min()), int(cycles.max())
        if max(-least, most) >= MAX_SPAN_TICKS:
            self.check(cycles, places)
        if self._last == -MAX_SPAN_TICKS:
            self._last, self._last_ticks = int(cycles[0]) - 1, int(ticks[0])
        steps = np.diff(cycles, prepend=self._last)
        if len(self._first_paces) < _PACES:
            intervals = np.diff(ticks[: 2 * _PACES], prepend=self._last_ticks)
            early = np.flatnonzero((steps[: 2 * _PACES] > 0) & (intervals > 0))
            self._first_paces += (intervals[early] / steps[early]).tolist()
            del self._first_paces[_PACES:]
        if self._modulus or steps.min() <= 0:
            added = self._wraps(cycles, steps, np.diff(ticks, prepend=self._last_ticks), places)
            counted = cycles + (self._added + np.cumsum(added))
            self._added += int(added.sum())
        else:
            counted = cycles
        self._least, self._most = min(self._least, least), max(self._most, most)
        self._last, self._last_ticks = int(cycles[-1]), int(ticks[-1])
        return counted

    def _wraps(self, cycles: Int64s, steps: Int64s, intervals: Int64s, places: Int64s) -> Int64s:
        """Return what each step lacks."""
        passed = intervals / (np.median(self._first_paces) if self._first_paces else np.inf)
        least = np.minimum(np.minimum.accumulate(cycles), self._least)
        most = np.maximum(np.maximum.accumulate(cycles), self._most)
        moduli = np.zeros(len(cycles), np.int64)
        for modulus in (1 << bits for bits in _COUNTER_BITS):
            signed = (least >= -modulus // 2) & (most < modulus // 2)
            moduli[signed | ((least >= 0) & (most < modulus))] = modulus
        back = steps <= 0
        added = np.where(back, moduli, 0)
        # A pause may hide whole rounds, and only its length tells how many.
        rounds = (passed - steps) / np.maximum(moduli, 1)
        timed = (np.abs(rounds - np.rint(rounds)) < _ROUND_ERROR) & (rounds > 0.5) & (moduli > 0)
        plain = back & (2 * (steps + moduli) < moduli) & (moduli > 0)
        # A counter that starts again falls too, but by more than a wrap would in that time.
        plain &= steps + moduli <= 2 * np.maximum(passed, 0) + _SLACK_CYCLES
        # The counter has shown its width by wrapping, and has not outgrown it since.
        shown = np.where(plain | (back & timed), moduli, 0)
        known = np.maximum(np.maximum.accumulate(shown), self._modulus or 0) == moduli
        known &= moduli > 0
        if (wrong := back & ~(known & ((steps < 0) | timed))).any():
            at = int(wrong.argmax())
            cycle = int(cycles[at])
            raise self._file.error(self._problem(int(places[at]), cycle, cycle - int(steps[at])))
        hidden = np.flatnonzero(known & timed & (passed < MAX_SPAN_TICKS >> 20))
        added[hidden] = np.rint(rounds[hidden]).astype(np.int64) * moduli[hidden]
        self._modulus = int(shown.max(initial=self._modulus or 0)) or None
        return added
