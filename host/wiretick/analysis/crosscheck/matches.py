"""Events and records side by side, and pairing them by number."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wiretick.analysis.events import NONE, Events
from wiretick.analysis.pieces import Cursor
from wiretick.analysis.records import Records
from wiretick.analysis.result import Bools
from wiretick.data import Int64s


@dataclass(frozen=True)
class Matches:
    """A stretch of both streams. Either side may be empty, and each row comes exactly once."""

    events: Events
    records: Records
    record_of: Int64s
    """For each event a row of `records`, or `NONE`. The rows increase."""
    sure: bool = True
    """False where the pairing was lost: a record without an event proves nothing there."""

    def __len__(self) -> int:
        return max(len(self.events), len(self.records))

    def pairs(self) -> tuple[Events, Records]:
        """Return the events and records that have a partner."""
        return self._pairs

    @cached_property
    def _pairs(self) -> tuple[Events, Records]:
        paired = self.record_of != NONE
        if len(self.events) == len(self.records) and paired.all():
            return self.events, self.records
        return self.events[paired], self.records[self.has_event()]

    def has_event(self) -> Bools:
        """Return which records have a partner."""
        taken = np.zeros(len(self.records) + 1, np.bool_)  # the last is for `NONE`
        taken[self.record_of] = True
        return taken[:-1]


def only_records(records: Records, like: Events, *, sure: bool = True) -> Matches:
    """Return records that come before the events `like`, or after all, and have no event."""
    return Matches(like[:0], records, np.empty(0, np.int64), sure)


def match_by_number(
    events: Iterable[Events], records: Iterable[Records], lag: int = 0
) -> Iterator[Matches]:
    """Pair each event with the record whose number is its key, or else its cycle plus `lag`."""
    log = Cursor(records)
    piece = None
    for piece in events:
        while len(piece):
            wanted = piece.cycle + lag if piece.key is None else piece.key
            parts: list[Records] = []
            while not parts or not (
                len(log.rows) or log.ended or sum(map(len, parts)) >= len(piece)
            ):
                parts.append(log.take(int(np.searchsorted(log.fill(1).cycle, wanted[-1], "right"))))
            taken = parts[0].then(*parts[1:])
            count = len(piece)
            if not len(log.rows) and not log.ended:
                count = int(np.searchsorted(wanted, taken.cycle[-1], "right"))
            yield Matches(piece[:count], taken, _rows_of(wanted[:count], taken.cycle))
            piece = piece.after(count)
    while piece is not None and len(log.fill(1)):
        yield only_records(log.take(len(log.rows)), piece.but(after_gap=False))


def _rows_of(wanted: Int64s, numbers: Int64s) -> Int64s:
    """Find each number's row. One that is absent or repeats gets `NONE`."""
    if np.array_equal(wanted, numbers):
        return np.arange(len(wanted))
    if len(numbers) and (span := int(numbers[-1] - numbers[0]) + 1) <= 2 * len(numbers):
        table = np.full(span + 2, NONE)  # a table is far quicker than a search
        table[numbers - (numbers[0] - 1)] = np.arange(len(numbers))
        rows: Int64s = table.take(wanted - (numbers[0] - 1), mode="clip")
        rows[1:][wanted[1:] <= wanted[:-1]] = NONE
        return rows
    rows = np.searchsorted(numbers, wanted)
    found = rows < len(numbers)
    found[found] = numbers[rows[found]] == wanted[found]
    found[1:] &= np.diff(wanted) > 0
    return np.where(found, rows, NONE)


def with_host_numbers(stream: Iterable[Matches], first_lag: int) -> Iterator[Matches]:
    """Give each event its record's number. One without keeps its distance from the last."""
    lag, highest = first_lag, None
    for matches in stream:
        events = matches.events
        if not len(events):
            yield matches
            continue
        if matches.record_of.min() != NONE:
            cycle = matches.records.cycle.take(matches.record_of)
            if highest is None or cycle[0] >= highest:
                lag, highest = int(cycle[-1] - events.cycle[-1]), int(cycle[-1])
                yield replace(matches, events=events.but(cycle=cycle))
                continue
        paired = np.flatnonzero(matches.record_of != NONE)
        numbers = matches.records.cycle[matches.record_of[paired]]
        lags = np.append(lag, numbers - events.cycle[paired])
        passed = np.cumsum(matches.record_of != NONE)
        ceiling = np.append(numbers, np.iinfo(np.int64).max)[passed]
        cycle = np.minimum(events.cycle + lags[passed], ceiling)
        if highest is not None:
            cycle[0] = max(cycle[0], highest)
        cycle = np.maximum.accumulate(cycle)
        lag, highest = int(lags[-1]), int(cycle[-1])
        yield replace(matches, events=events.but(cycle=cycle))


def from_cycle(stream: Iterable[Matches], first: int) -> Iterator[Matches]:
    """Leave out the cycles before one, where both sides have the host's numbers."""
    for matches in stream:
        events = int(np.searchsorted(matches.events.cycle, first))
        records = int(np.searchsorted(matches.records.cycle, first))
        if len(matches) and not (events or records):
            yield matches
            continue
        record_of = np.maximum(matches.record_of[events:] - records, NONE)
        rest = Matches(matches.events.after(events), matches.records[records:], record_of)
        if len(rest):
            yield replace(rest, sure=matches.sure)
