"""Turns tags, the low bits of the master's counter, into cycle numbers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from wiretick.analysis.events import NONE, Events
from wiretick.analysis.result import Bools
from wiretick.data import Int64s

CONTEXT_TAGS = 16
"""A tag is judged with this many before it and after it."""
LONGEST_WAIT_EVENTS = 1 << 16
_FASTEST = 4.4
"""The loop may have changed to a period so many times shorter. Lesser jumps are judged later."""
_COUNTED_SHARE = 0.995
"""Leaves room for a few damaged tags, but not for a task that is a hundred times slower."""
_OFF_GRID = 0.02
"""A frame whose tag was lost is as punctual as any, and mostly within this share of a period."""


@dataclass
class TagDoubts:
    """When, within a window, the tags first left a number in doubt."""

    from_ticks: int
    to_ticks: int
    first_ticks: dict[str, int] = field(default_factory=dict)
    """Of a `restart` of the counter, and of a `stray`: an untagged event amid absent numbers."""

    def note(self, kind: str, ticks: Int64s) -> None:
        """Take the times of some such places."""
        if len(ticks := ticks[(ticks > self.from_ticks) & (ticks <= self.to_ticks)]):
            self.first_ticks[kind] = min(int(ticks[0]), self.first_ticks.get(kind, self.to_ticks))


def counts_cycles(events: Events, bits: int) -> bool:
    """Whether the tags are a counter. A master may as well leave those bytes constant."""
    assert events.tag is not None
    values = events.tag[events.tag > 0]
    steps = np.diff(values) % (1 << bits)
    small = int(np.count_nonzero((steps > 0) & (steps < 256)))
    return 2 * small > len(steps) and bool((steps == 1).any())


def counter_bits(events: Events, bits: int) -> int:
    """Return the width of the counter in the tags, which may be a byte, signed or not."""
    assert events.tag is not None
    steps = np.diff(events.tag) % (1 << bits)
    wraps = np.count_nonzero((steps > 256) & (steps % 256 == 1))
    signed = (events.tag + 128) % (1 << bits)
    return 8 if wraps > 1 and min(events.tag.max(), signed.max()) < 256 else bits


def counts_every_event(events: Events, bits: int) -> bool:
    """Whether the counter keeps up with the events, so that none can be another task's."""
    assert events.tag is not None
    rows = np.flatnonzero(events.tag > 0)
    if len(rows) < 2:
        return False
    # A step may make up for a late tag before it, but missed cycles vouch for no event.
    steps = np.minimum(np.diff(events.tag[rows]) % (1 << bits), np.diff(rows) + 1)
    return bool(steps.sum() >= _COUNTED_SHARE * (rows[-1] - rows[0]))


def is_tagged(events: Events) -> Bools:
    """Return which events have a tag."""
    assert events.tag is not None
    tagged: Bools = events.tag != NONE
    return tagged


def start_of_counting(pieces: Iterable[Events]) -> int:
    """Return the time of the first cycle. Until OP the counter stays zero, and sends no tag."""
    first_ticks, idle = None, 0
    for piece in pieces:
        assert piece.tag is not None
        first_ticks = int(piece.ticks[0]) if first_ticks is None else first_ticks
        if len(counting := np.flatnonzero(piece.tag > 0)):
            idle, value = idle + int(counting[0]), int(piece.tag[counting[0]])
            # A counter that is already high has long been running, unheard.
            begins = value <= CONTEXT_TAGS and idle > value
            return int(piece.ticks[counting[0]]) if begins else first_ticks
        idle += len(piece)
    return first_ticks or 0


def number_by_tags(
    pieces: Iterable[Events],
    bits: int,
    period_ticks: float,
    doubts: TagDoubts | None = None,
    *,
    shared: bool = False,
) -> Iterator[Events]:
    """Renumber events that the grid has numbered. Its numbers bridge those without a tag.

    They also bridge a restart of the counter. On a pin that is `shared` with another task, the
    events without a tag are that task's.
    """
    numberer = _Numberer(1 << bits, period_ticks, doubts or TagDoubts(0, 0), shared)
    held: Events | None = None
    for piece in pieces:
        if held is not None and piece.after_gap:
            yield numberer.number(held, len(held))
            held = None
        held = piece if held is None else held.then(piece)
        assert held.tag is not None
        tagged = np.flatnonzero(held.tag != NONE)
        ready = int(tagged[-CONTEXT_TAGS]) if len(tagged) > CONTEXT_TAGS else 0
        ready = max(ready, len(held) - LONGEST_WAIT_EVENTS)
        if ready:
            yield numberer.number(held, ready)
            held = held.after(ready)
    if held is not None:
        assert held.tag is not None
        # A master that leaves OP clears its counter, and those frames are not cycles.
        counting = np.flatnonzero(held.tag > 0)
        end = int(counting[-1]) + 1 if len(counting) else 0
        cleared = np.flatnonzero(held.tag[end:] == 0)
        wraps = end and len(cleared) and held.tag[end - 1] + cleared[0] + 1 == 1 << bits
        end = end + int(cleared[0]) if len(cleared) and not wraps else len(held)
        if end:
            yield numberer.number(held[:end], end)


class _Numberer:
    def __init__(self, modulus: int, period_ticks: float, doubts: TagDoubts, shared: bool) -> None:
        self._doubts = doubts
        self._shared = shared
        self._modulus = modulus
        self._period_ticks = period_ticks
        self._rows_done = self._epoch = 0
        self._last_number: int | None = None
        # Of the latest good tags: row, ticks, the grid's number, value, and our number.
        self._recent = np.empty((5, 0), np.int64)

    def number(self, events: Events, ready: int) -> Events:
        """Return the first `ready` events renumbered. The others are their context."""
        assert events.tag is not None
        rows = self._rows_done + np.arange(len(events))
        table = np.stack((rows, events.ticks, events.cycle, events.tag, events.tag))
        known = self._recent.shape[1]
        tags = np.hstack((self._recent, _columns(table, events.tag != NONE)))
        tags = _columns(tags, self._in_order(tags[3], known))
        restarts = self._unwrap(tags, max(known, 1), events.epoch != self._epoch)
        restarts = restarts[tags[0, restarts] < self._rows_done + ready]
        self._doubts.note("restart", tags[1, restarts])
        self._epoch = events.epoch if tags.shape[1] > known else self._epoch
        if not self._shared:
            tags = _columns(tags, self._not_stale(tags, known))
        self._rows_done += ready
        done = int(np.searchsorted(tags[0], self._rows_done))
        self._recent = tags[:, max(done - CONTEXT_TAGS, 0) : done].copy()
        all_good = tags.shape[1] == known + len(events)
        numbers = tags[4, known:] if all_good else self._bridged(tags, rows, events, ready)
        numbers = numbers[:ready]
        if self._last_number is not None:
            numbers[0] = max(numbers[0], self._last_number)
        numbers = np.maximum.accumulate(numbers)
        self._last_number = int(numbers[-1])
        return events[:ready].but(cycle=numbers)

    def _bridged(self, tags: Int64s, rows: Int64s, events: Events, ready: int) -> Int64s:
        """Number the events between the good tags, and note those that may be no frames."""
        numbers = _bridge(tags, rows, events.cycle)
        tag_rows, tag_ticks, _, _, tag_numbers = tags
        bare = np.flatnonzero(~is_tagged(events)[:ready])
        after = np.searchsorted(tag_rows, rows[bare])
        between = (after > 0) & (after < len(tag_rows))
        bare, after = bare[between], after[between]
        steps = tag_numbers[after] - tag_numbers[after - 1]
        if self._shared:
            across = events.after_gap & (tag_rows[after - 1] < rows[0])
            numbers[bare] = np.where(across, tag_numbers[after] - 1, tag_numbers[after - 1])
            if len(tag_rows):
                numbers[rows > tag_rows[-1]] = tag_numbers[-1]
                numbers[rows < tag_rows[0]] = tag_numbers[0] - 1
            return numbers
        span = np.maximum(tag_ticks[after] - tag_ticks[after - 1], 1)
        places = (events.ticks[bare] - tag_ticks[after - 1]) / span * steps
        off = np.abs(places - np.rint(places)) > _OFF_GRID
        # In a bunch of frames the UART falls behind, so there a frame may well have no tag.
        bunched = tag_ticks[after] - events.ticks[bare] < _OFF_GRID * self._period_ticks
        self._doubts.note("stray", events.ticks[bare[off & ~bunched & (steps > 1)]])
        return numbers

    def _in_order(self, values: Int64s, known: int) -> Bools:
        """A damaged tag does not lie between its neighbours."""
        steps = np.diff(values) & (self._modulus - 1)
        good = np.ones(len(values), np.bool_)
        good[1:-1] = steps[:-1] + steps[1:] < self._modulus
        good[1:] &= steps > 0
        good[:known] = True
        return good

    def _unwrap(self, tags: Int64s, known: int, restarted: bool) -> Int64s:
        """Fill in the numbers, and return the tags at which the counter started again."""
        _, ticks, inferred, values, numbers = tags
        if len(ticks) <= known:
            return np.empty(0, np.int64)
        steps = np.diff(values) & (self._modulus - 1)
        passed = np.diff(ticks) / self._period_ticks
        wraps = np.maximum(np.rint((passed - steps) / self._modulus), 0).astype(np.int64)
        steps += wraps * self._modulus
        # A late event leaves its lateness to the next step, so allow for the time of several.
        at = np.flatnonzero(steps > CONTEXT_TAGS)
        since = ticks[at + 1] - ticks[np.maximum(at + 1 - CONTEXT_TAGS, 0)]
        at = at[steps[at] > _FASTEST * since / self._period_ticks + CONTEXT_TAGS]
        at = at[at >= known + CONTEXT_TAGS] if restarted else at  # the time passed is unknown
        steps[at] = inferred[at + 1] - inferred[at]  # the counter started again
        numbers[known:] = numbers[known - 1] + np.cumsum(steps[known - 1 :])
        restarts: Int64s = at[at + 1 >= known] + 1
        return restarts

    def _not_stale(self, tags: Int64s, known: int) -> Bools:
        """In a bunch of frames the UART falls behind, and a tag follows a later event."""
        rows, ticks, _, _, numbers = tags
        lead = numbers - rows
        good = np.ones(len(rows), np.bool_)
        drops = np.flatnonzero(np.diff(lead) < 0) + 1
        for first in drops[drops >= known].tolist():
            at = first
            while at < len(rows) and lead[at] < lead[first - 1]:
                if at > first and ticks[at] - ticks[at - 1] > self._period_ticks / 2:
                    break
                at += 1
            # Where the count never catches up, there really was an extra event.
            if at < len(rows) and lead[at] >= lead[first - 1] and at - first < CONTEXT_TAGS:
                good[first:at] = False
        return good


def _columns(table: Int64s, kept: Bools) -> Int64s:
    return table if kept.all() else table.compress(kept, axis=1)


def _bridge(tags: Int64s, rows: Int64s, inferred: Int64s) -> Int64s:
    """Count on from the tag before, as far as the tag after leaves room."""
    tag_rows, _, tag_inferred, _, tag_numbers = tags
    if not len(tag_rows):
        return inferred.copy()
    before = np.maximum(np.searchsorted(tag_rows, rows, "right") - 1, 0)
    numbers: Int64s = tag_numbers[before] + (inferred - tag_inferred[before])
    between = np.flatnonzero((rows > tag_rows[before]) & (before + 1 < len(tag_rows)))
    after = before[between] + 1
    room = tag_numbers[after] - (tag_rows[after] - rows[between])
    numbers[between] = np.minimum(numbers[between], room)
    return numbers
