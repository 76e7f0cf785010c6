"""Pairs events with records by their times, from a known start, following the clocks as they drift.

A frame arrives soon after it was sent, and frames keep their order. Where that stops explaining
the events, a clock has stepped, and the place is found again. `_State` names the cases.
"""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from wiretick.analysis.crosscheck import evidence, pattern
from wiretick.analysis.crosscheck.assign import assign
from wiretick.analysis.crosscheck.matches import Matches, only_records
from wiretick.analysis.events import NONE, Events
from wiretick.analysis.pieces import Cursor
from wiretick.analysis.records import Records
from wiretick.analysis.result import Bools, Floats
from wiretick.analysis.smoothing import robust_slope
from wiretick.data import Int64s

_STRETCH = 64
"""So many events are judged together: enough for a vote on their jitter, and few enough to say
where a step is (empirical)."""
_FEWEST_TO_JUDGE = _STRETCH // 4
"""A stretch with fewer pairs shows neither its jitter nor the offset (empirical)."""
_FEWEST_FOR_RATE = 2 * _STRETCH
"""Fewer pairs give a rate that is more jitter than drift, so the old one is kept (empirical)."""
_FIRST_STRIDE = 4 * _STRETCH
"""A new lock is trusted for so many events, which are enough to measure its rate."""
_LOOK_AHEAD = 4 * _STRETCH
"""So many events beyond the stride are matched too, so that a step near its end shows whole."""
_FAR_AHEAD = 2 * _STRETCH
"""Trouble so far ahead leaves a sound stretch to give out, and another as a margin."""
_BLOCK_NS = 2e9
"""The clocks are compared again this often: 20 ppm of wander moves them by 40 µs."""
_LONGEST_STRIDE = 1 << 15
"""While the clocks keep to the lock, the stride grows beyond a block, up to this. It saves time."""
_KEPT_SHARE = 0.25
"""They keep to it if they end within this share of what is on time. A stride of twice the length
then stays within all of it, since a bend grows with the square."""
_MOST_RECORDS = 1 << 17
"""The log is read no further ahead, to bound the memory. It is two minutes at 1 kHz."""
_EARLIEST_NS = 100_000
"""No frame is thought to beat the usual delay by more. It also covers the wander of a block."""
_EARLIEST_PERIODS = 0.25
"""Nor by more of a period, so that a frame half a period late still goes to its own record."""
_QUICKEST_PERIODS = 0.9
"""Where most frames are held up, the lock is on those, and the others come early. One that finds
the record before taken may be this early for the next."""
_FEWEST_QUICK, _AGREED_SHARE = 3, 0.05
"""If so many are early by the same time, within this share of what is on time, all events are
assigned again with that lead. The muddle after a step gives no such agreement (empirical)."""
_FEWEST_ASTRAY = 4
"""Up to so many events off their time are late frames, however few pairs there are (empirical)."""
_CALM_QUANTILE = 0.25
"""The calmest quarter of the stretches is taken as rightly paired, even if the rest is not."""
_CALM_GROWTH = 2
"""What counts as calm may only double in a step, or a wrong lock would set its own standard."""
_ROUGH_OVER_CALM = 3
"""A lock is suspect where it leaves this many times the usual jitter. The tercile of a stretch
does not scatter so far by chance (empirical)."""
_ROUGH_OVER_RAW = 0.5
"""Unless the log still explains half of the wire's jitter, which a wrong one cannot."""
_WORSE_THAN_NO_LOG = 1.2
"""Taking the wrong records' times from the events' adds two jitters, which gives 1.41 times one.
The right records give 1 at most. Half way between, a stretch is put to the vote."""
_REFUTING_SIGMAS = 2.5
"""That vote's margin: chance gives it once in 160. It is milder than the 3 that refuse a whole
run, since the stretch is suspect already and a false alarm mostly costs a search (empirical)."""
_LEAP_PERIODS = 0.5
"""Records further apart than their numbers say, by so much, leave room for a whole cycle."""
_SKIP_COST = 4.0
"""How unlikely a lost frame is, as a natural logarithm: one in 55 (empirical)."""
_FREE_SPREADS = 3
"""In placing a step, an event within so many times the jitter costs little (empirical)."""
_FEWEST_CARRIED_ON = 4
"""Without a pattern, a lock needs so many pairs, which leaves three if one frame is late."""
_CARRIED_ON_SHARE = 0.75
"""And this share of them must be on time under it."""


class _State(Enum):
    """What the tracker knows about the next events. Only `ADRIFT` outlasts a step."""

    LOCKED = auto()
    """The lock explains them all. A stride is given out, and the next is twice as long."""
    TROUBLE_AHEAD = auto()
    """It explains the first. Those are given out, up to a stretch before the trouble."""
    IN_TROUBLE = auto()
    """It fails here. Another lock is looked for, and one stretch at most is given out."""
    ADRIFT = auto()
    """The instrument's clock restarted. Events stay unpaired until their pattern is found."""

    @classmethod
    def facing(cls, trouble: int | None) -> "_State":
        """Return the state for trouble that starts so many events ahead."""
        if trouble is None:
            return cls.LOCKED
        return cls.TROUBLE_AHEAD if trouble >= _FAR_AHEAD else cls.IN_TROUBLE


@dataclass(frozen=True)
class Lock:
    """A time by the host's clock, when a frame sent then arrives, and the ratio of the rates."""

    host_ticks: int
    wire_ticks: int
    ticks_per_ns: float
    lead_ns: float = 0.0
    """How much sooner the quickest frames arrive, where most are held up."""

    @classmethod
    def fitted(
        cls, wire_ticks: Int64s, host_ticks: Int64s, ticks_per_ns: float, near: slice
    ) -> "Lock":
        """Fit to pairs, and pass through those in `near`. A few pairs keep the rate given."""
        wire, host = (
            (each - each[near][0]).astype(np.float64) for each in (wire_ticks, host_ticks)
        )
        if len(host) >= _FEWEST_FOR_RATE:
            ticks_per_ns = robust_slope(host, wire) or ticks_per_ns
        shift = round(float(np.median((wire - host * ticks_per_ns)[near])))
        return cls(int(host_ticks[near][0]), int(wire_ticks[near][0]) + shift, ticks_per_ns)

    @classmethod
    def along(cls, found: pattern.Alignment, ticks_per_ns: float) -> "Lock":
        """Fit to the first stretch of an alignment in which the two sides have not slipped."""
        wire, host = found.wire.ticks, found.host.ticks
        lag = min(_STRETCH // 4, len(wire) // 2)
        spans = wire[lag:] - wire[:-lag], np.maximum(host[lag:] - host[:-lag], 1)
        ticks_per_ns = float(np.median(spans[0] / spans[1])) or ticks_per_ns
        off_ns = np.abs(np.diff(wire) / ticks_per_ns - np.diff(host))
        width = min(_STRETCH // 2, len(off_ns))
        misfit = np.convolve(
            np.log1p(off_ns / (1 + np.quantile(off_ns, 0.25))), np.ones(width), "valid"
        )
        # A slip raises the misfit, so a window among the best quarter has none.
        start = int(np.argmax(misfit <= np.quantile(misfit, 0.25)))
        near = slice(start, start + width + 1)
        return cls.fitted(wire[near], host[near], ticks_per_ns, slice(None))


@dataclass(frozen=True)
class _Attempt:
    """Some events under one lock: the records at hand, each event's row, and how late it is."""

    events: Events
    records: Records
    rows: Int64s
    late_ns: Floats


class Tracker:
    """One pass over both streams."""

    def __init__(
        self,
        records: Iterable[Records],
        lock: Lock,
        tick_ns: float,
        period_ns: float,
        resolution_ns: float,
    ) -> None:
        self._log = Cursor(records)
        self._lock = lock
        self._tick_ns = tick_ns
        self._period_ns = period_ns
        self._resolution_ns = resolution_ns
        self._near_ns = max(min(period_ns * _EARLIEST_PERIODS, _EARLIEST_NS), resolution_ns)
        """An event this close to when a record is due is on time."""
        self._block = int(np.clip(_BLOCK_NS / period_ns, _FIRST_STRIDE, _LONGEST_STRIDE))
        self._stride = _FIRST_STRIDE
        """How many events are trusted to one lock. It grows as the rate becomes known."""
        self._calm_ns = np.inf
        """The jitter that has lately been left when the lock was right."""
        self._epoch: int | None = None
        self._has_paired = False
        self._state = _State.LOCKED

    def follow(self, pieces: Iterable[Events]) -> Iterator[Matches]:
        """Yield all events and all records."""
        held: Events | None = None
        for piece in pieces:
            while held is not None and piece.after_gap and len(held):
                held = yield from self._advance(held)
            held = held.then(piece) if held is not None and len(held) else piece
            while len(held) > max(self._block, self._stride) + _LOOK_AHEAD:
                held = yield from self._advance(held)
        while held is not None and len(held):
            held = yield from self._advance(held)
        while held is not None and len(self._log.fill(1)):
            sure = self._state is not _State.ADRIFT
            yield only_records(self._log.take(len(self._log.rows)), held, sure=sure)

    def _advance(self, held: Events) -> Generator[Matches, None, Events]:
        """Give out some of the first events, and return the rest."""
        events = held[: self._stride + _LOOK_AHEAD]
        if self._epoch not in (None, events.epoch):
            self._state = _State.ADRIFT
        self._epoch = events.epoch
        if self._state is _State.ADRIFT and (found := self._search(events)) is not None:
            self._lock, self._state = found, _State.LOCKED
        if self._state is _State.ADRIFT:
            count, self._stride = min(len(events), self._stride), self._block
            yield Matches(events[:count], self._log.take(0), np.full(count, NONE), sure=False)
            return held.after(count)
        yield from self._skip_to(events)
        tried = self._match(events)
        trouble = self._first_trouble(tried)
        count, sure = len(events) if len(events) == len(held) else self._stride, True
        self._state = _State.facing(trouble)
        if trouble is None:
            self._stride = self._next_stride(tried)
        elif self._state is _State.TROUBLE_AHEAD:
            count, self._stride = min(count, trouble - _STRETCH), _FIRST_STRIDE
        else:
            count, self._stride = min(count, _STRETCH), _FIRST_STRIDE
            if (lock := self._other_lock(tried, trouble)) is None:
                # The frames are only late, unless the jitter or a leap speaks against the lock.
                sure = bool(trouble) or not (
                    self._refuted(tried, 0) or self._leaps(tried)[:count].any()
                )
            else:
                self._lock, old = lock, _of_twins(tried, -1, self._near_ns)
                tried = self._match(events)
                if switch := self._switch(old, _of_twins(tried, 1, self._near_ns)):
                    yield self._take(old, switch)
                    return held.after(switch)
        good = np.flatnonzero(np.abs(tried.late_ns[:count]) <= self._near_ns)
        if count < len(held) and len(good) and good[-1] >= count // 2:
            count = int(good[-1]) + 1  # a bunch of late frames is not cut in two
        if sure and len(good) >= _FEWEST_TO_JUDGE:
            stamps = events.ticks[good], tried.records.ticks[tried.rows[good]]
            lock = Lock.fitted(*stamps, self._lock.ticks_per_ns, slice(-_STRETCH, None))
            lead_ns = self._lock.lead_ns
            if lead_ns and (np.abs(tried.late_ns + lead_ns) <= self._near_ns).any():
                lock = replace(lock, lead_ns=lead_ns)
            self._lock = lock
        yield self._take(tried, count, sure=sure)
        return held.after(count)

    def _next_stride(self, tried: _Attempt) -> int:
        kept = np.abs(tried.late_ns[-_STRETCH:]) <= _KEPT_SHARE * self._near_ns
        if 2 * self._stride <= self._block or kept.mean() > 0.5:
            return min(2 * self._stride, _LONGEST_STRIDE)
        return max(self._stride // 2, self._block)

    def _take(self, tried: _Attempt, count: int, *, sure: bool = True) -> Matches:
        rows = tried.rows[:count]
        records = self._log.take(int(rows.max()) + 1)
        self._has_paired |= len(records) > 0
        return Matches(tried.events[:count], records, rows if sure else np.full(count, NONE), sure)

    def _due_ns(self, records: Records) -> Floats:
        since_ns = (records.ticks - self._lock.host_ticks).astype(np.float64)
        return since_ns * (self._lock.ticks_per_ns * self._tick_ns)

    def _seen_ns(self, events: Events) -> Floats:
        return (events.ticks - self._lock.wire_ticks).astype(np.float64) * self._tick_ns

    def _skip_to(self, events: Events) -> Iterator[Matches]:
        """Give out the records that are far too early for these events."""
        first_ns = self._seen_ns(events[:1])[0]
        while True:
            records = self._log.fill(4 * self._block)
            early = int(np.searchsorted(self._due_ns(records), first_ns)) - self._block
            if early <= 0:
                return
            yield only_records(self._log.take(early), events)

    def _match(self, events: Events) -> _Attempt:
        seen_ns = self._seen_ns(events)
        wanted = len(events) + min(len(events), _LOOK_AHEAD + 2 * self._block)
        records = self._log.fill(wanted)[:wanted]
        while len(records) == wanted < _MOST_RECORDS and self._due_ns(records[-1:]) < seen_ns[-1]:
            wanted *= 2
            records = self._log.fill(wanted)[:wanted]
        if not len(records):
            return _Attempt(
                events, records, np.full(len(events), NONE), np.full(len(events), np.nan)
            )
        due_ns = self._due_ns(records)
        follows = self._has_paired and not events.after_gap

        def attempt() -> _Attempt:
            earliest_ns = _QUICKEST_PERIODS * self._period_ns
            rows = assign(seen_ns, due_ns, self._near_ns, earliest_ns, self._lock.lead_ns)
            rows = _by_returns(rows, records, follows=follows)
            late_ns = np.where(rows == NONE, np.nan, seen_ns - due_ns[rows])
            return _Attempt(events, records, rows, late_ns)

        tried = attempt()
        if not (lead_ns := self._new_lead_ns(tried.late_ns)):
            return tried
        self._lock = replace(self._lock, lead_ns=lead_ns)
        return attempt()

    def _new_lead_ns(self, late_ns: Floats) -> float | None:
        """Return by how much frames come early amid others on time, if several agree on that."""
        early = late_ns[1:] < -self._lock.lead_ns - self._near_ns
        rows = np.flatnonzero(early)
        leads_ns = np.sort(-late_ns[rows[np.abs(late_ns[rows]) <= self._near_ns] + 1])
        apart_ns = leads_ns[_FEWEST_QUICK - 1 :] - leads_ns[: 1 - _FEWEST_QUICK]
        agreed = np.flatnonzero(apart_ns <= _AGREED_SHARE * self._near_ns)
        if not len(agreed):
            return None
        return min(float(leads_ns[agreed[-1] + 1]), _QUICKEST_PERIODS * self._period_ns)

    def _first_trouble(self, tried: _Attempt) -> int | None:
        """Return the start of the first stretch that the lock does not explain."""
        if not len(tried.records):
            return None
        starts = np.arange(0, len(tried.events), _STRETCH)
        astray, paired, leaps = (
            np.add.reduceat(flags.astype(np.int64), starts)
            for flags in (
                np.abs(tried.late_ns) > self._near_ns,
                tried.rows != NONE,
                self._leaps(tried),
            )
        )
        # After a step no frame is on time any more. Amid delays, some still are.
        on_time = np.append(0, np.cumsum(np.abs(tried.late_ns) <= self._near_ns))
        ends = np.minimum(starts + _STRETCH, len(tried.events))
        holds = on_time[ends] - on_time[np.maximum(ends - _FEWEST_TO_JUDGE, 0)] > 1
        bad = ((astray > np.maximum(paired / 2, _FEWEST_ASTRAY)) & ~holds) | (leaps > 0)
        # One period off, the times still fit. But the log no longer explains the jitter.
        with_log, without = _roughness(tried.late_ns), _roughness(self._seen_ns(tried.events))
        if np.isfinite(with_log).any():
            least_ns = float(np.nanquantile(with_log, _CALM_QUANTILE, method="lower"))
            self._calm_ns = min(_CALM_GROWTH * self._calm_ns, max(least_ns, self._resolution_ns))
        bad |= (with_log > _ROUGH_OVER_CALM * self._calm_ns) & (
            with_log > _ROUGH_OVER_RAW * without
        )
        for index in np.flatnonzero(bad | (with_log > _WORSE_THAN_NO_LOG * without)).tolist():
            if bad[index] or self._refuted(tried, int(starts[index])):
                return int(starts[index])
        return None

    def _leaps(self, tried: _Attempt) -> Bools:
        """Tell the events without a record that came while the host's clock leapt."""
        records, leaps = tried.records, np.zeros(len(tried.rows), np.bool_)
        if not len(orphans := np.flatnonzero(tried.rows == NONE)):
            return leaps
        last = self._log.last_taken or records[:1]
        due_ns = self._due_ns(records)
        cycles = np.diff(records.cycle, prepend=last.cycle)
        longest_ns = (cycles + _LEAP_PERIODS) * self._period_ns
        leapt = np.diff(due_ns, prepend=self._due_ns(last)) > longest_ns
        following = np.searchsorted(due_ns, self._seen_ns(tried.events[orphans]))
        leaps[orphans] = np.append(leapt & ~records.lost_before, False)[following]
        return leaps

    def _refuted(self, tried: _Attempt, start: int) -> bool:
        paired = start + np.flatnonzero(tried.rows[start : start + 2 * _STRETCH] != NONE)
        ticks, records = tried.events.ticks[paired], tried.records[tried.rows[paired]]
        votes = evidence.weigh_pairs(
            ticks, records.ticks, records.cycle, self._tick_ns, self._resolution_ns
        )
        return votes.sigmas < -_REFUTING_SIGMAS

    def _other_lock(self, tried: _Attempt, trouble: int) -> Lock | None:
        """Look for a different lock after the trouble, and then before its end."""
        events = tried.events
        later = events.after(min(trouble + _STRETCH // 2, len(events) // 2))
        confirmed = False
        for part in (later, events[: trouble + _STRETCH], events[: _STRETCH // 2]):
            if (lock := self._search(part)) is not None:
                moved = lock.wire_ticks - self._lock.wire_ticks
                moved -= round((lock.host_ticks - self._lock.host_ticks) * self._lock.ticks_per_ns)
                if abs(moved) * self._tick_ns > self._near_ns / 2:
                    return lock
                confirmed |= part is later
        return None if confirmed else self._carried_on(tried)

    def _switch(self, old: _Attempt, new: _Attempt) -> int:
        """Return the event from which the new lock explains more than the old one."""
        count = min(len(old.rows), _LOOK_AHEAD)
        rough_ns = np.abs(np.diff(new.late_ns))
        scale_ns = _FREE_SPREADS * evidence.spread(
            rough_ns[np.isfinite(rough_ns)], self._resolution_ns
        )

        def costs(tried: _Attempt) -> tuple[Floats, Floats, Int64s]:
            off = np.nan_to_num(np.abs(tried.late_ns[:count]), nan=self._period_ns) / scale_ns
            before = np.maximum.accumulate(np.append(NONE, tried.rows[: count - 1]))
            skips = np.where(tried.rows[:count] > before + 1, _SKIP_COST, 0.0)
            return np.log1p(off) + skips, skips, before

        (stay, _, before), (move, skips, _) = costs(old), costs(new)
        total = np.cumsum(stay) - stay + np.cumsum(move[::-1])[::-1] - skips
        total += _SKIP_COST * (new.rows[:count] > before + 1)
        total[1:][new.rows[1:count] <= before[1:]] = np.inf
        return int(total.argmin())

    def _search(self, events: Events) -> Lock | None:
        """Search the next records for the pattern of these events."""
        reach = _MOST_RECORDS if self._state is _State.ADRIFT else 4 * self._stride
        records = self._log.fill(reach)[:reach]
        for length in sorted({min(2 * _STRETCH, len(events)), len(events)}) if len(records) else ():
            found = pattern.align(
                lambda: pattern.slots(
                    [(events.ticks, events.cycle)], self._tick_ns, self._period_ns
                ),
                lambda: pattern.slots([(records.ticks, records.cycle)], 1, self._period_ns),
                length,
                self._resolution_ns,
            )
            if found is not None:
                return Lock.along(found, self._lock.ticks_per_ns)
        return None

    def _carried_on(self, tried: _Attempt) -> Lock | None:
        """With no pattern to go by, take it that no frame was lost just as the clock stepped."""
        events, records, rows, late_ns = tried.events, tried.records, tried.rows, tried.late_ns
        wrong = np.flatnonzero(~(np.abs(late_ns[: 2 * _STRETCH]) <= self._near_ns))
        for first in wrong[:: max(len(wrong) // 4, 1)].tolist():
            row = int(rows[:first].max(initial=NONE)) + 1
            count = min(len(events) - first, len(records) - row, _FEWEST_TO_JUDGE)
            follows = row > 0 or (self._log.last_taken is not None and not events.after_gap)
            if count < _FEWEST_CARRIED_ON or records.lost_before[row] or not follows:
                continue
            wire, host = events.ticks[first : first + count], records.ticks[row : row + count]
            lock = Lock.fitted(wire, host, self._lock.ticks_per_ns, slice(None))
            off = (wire - lock.wire_ticks) - (host - lock.host_ticks) * lock.ticks_per_ns
            off_ns = np.abs(off) * self._tick_ns
            if max(off_ns[0], np.quantile(off_ns, _CARRIED_ON_SHARE)) <= self._near_ns:
                return lock
        return None


def _by_returns(rows: Int64s, records: Records, *, follows: bool) -> Int64s:
    """Give an event whose frame never came back to the free record before, if that one's did.

    Unless the first event `follows` others, the records before it are not free, but unobserved.
    """
    if not (failed := records.unanswered).any():
        return rows
    free = rows - 1 > np.maximum.accumulate(np.append(NONE, rows[:-1]))
    free[0] &= follows
    moved: Int64s = rows - (free & failed[rows] & records.answered[rows - 1])
    return moved


def _roughness(times_ns: Floats) -> Floats:
    """Return each stretch's usual jitter, as the lower tercile of the second differences.

    Those are free of the period and the drift. A late frame spoils three of them, so the median
    would give way to fewer late frames than the tercile does.
    """
    sizes = np.full(-(-len(times_ns) // _STRETCH) * _STRETCH, np.nan)
    sizes[2 : len(times_ns)] = np.abs(np.diff(times_ns, 2))
    sizes = np.sort(sizes.reshape(-1, _STRETCH))
    known = np.isfinite(sizes).sum(axis=1)
    return np.where(known >= _FEWEST_TO_JUDGE, sizes[np.arange(len(sizes)), known // 3], np.nan)


def _of_twins(tried: _Attempt, way: int, near_ns: float) -> _Attempt:
    """Where a free record beside an event's has nearly the same time, choose that one.

    A step back by one period leaves two such records, one for each side of it.
    """
    rows, ticks = tried.rows, tried.records.ticks
    beside = (rows + way).clip(0, len(ticks) - 1)
    twin = (np.abs(ticks[beside] - ticks[rows]) <= near_ns) & (rows != NONE)
    return replace(tried, rows=np.where(twin & ~np.isin(beside, rows), beside, rows))
