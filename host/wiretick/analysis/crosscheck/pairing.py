"""Decides which event belongs to which record, and refuses to guess."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from wiretick.analysis.crosscheck import evidence, pattern
from wiretick.analysis.crosscheck.matches import Matches, match_by_number, with_host_numbers
from wiretick.analysis.crosscheck.replay import paired_once
from wiretick.analysis.crosscheck.tracker import Lock, Tracker
from wiretick.analysis.events import NONE
from wiretick.analysis.pieces import head
from wiretick.analysis.records import Records
from wiretick.analysis.resolution import coarse_step
from wiretick.analysis.result import Stream
from wiretick.analysis.wire import Wire

Method = Literal["tag", "cycle", "frame", "pattern"]

FEWEST_PAIRS = 4
"""Two pairs fit any offset and rate, so it takes a few more to check anything."""
_PATTERN_LENGTHS = (1024, 128, 32768)
"""A short pattern is found between two slips of the numbering, and a long one under much noise.
The usual one comes first (empirical)."""
_CLEAR_START = 1 << 18
"""So many pairs that confirm it, with under an eighth as many rows left over, are a clear start."""
_VOTERS = 4096
"""After it, so many pairs of each piece vote. A whole piece would say the same at more cost."""
_STEP_SAMPLE, _FEWEST_FOR_STEP = 1 << 16, 64
"""The step of the log's clock is the common divisor of its first intervals. More than 64 share
none by chance."""
_COARSEST_STEP_NS = 1000
"""Logs mostly count in microseconds at worst. A larger divisor may be the period of one without
jitter, so it needs proof."""
_LIKELY_STEP_NS = 10_000
"""Up to this, a single interval that is one step off is proof enough."""


class AmbiguousError(Exception):
    """The log and the recording cannot be paired. The text says why."""


class HasteError(Exception):
    """The rest of the run does not bear out a pairing that was chosen by its start."""


@dataclass(frozen=True)
class Pairing:
    """Both streams side by side. The events have the host's numbers, if those count deadlines."""

    method: Method
    matches: Stream[Matches]
    renumbers: bool = False
    """Whether those numbers differ from the recording's own."""


@dataclass(frozen=True)
class _Trial:
    pairs: int
    unpaired: int
    lost: int
    """Events amid which the pairing could not be kept."""
    votes: evidence.Evidence
    first_lag: int
    epoch: int | None = None
    """That of the latest pair."""
    whole: bool = True


def pair(
    wire: Wire,
    records: Stream[Records],
    *,
    numbered: bool,
    hasty: bool = False,
    hooked: bool = False,
) -> Pairing:
    """Pair by number where the jitter does not refute it, and else by the pattern of intervals.

    If `hasty`, a long run with a clear start is not read to its end. The first whole pass over the
    matches then checks the rest, and may raise `HasteError`. A `hooked` log has numbers that the
    wire does not know.
    """
    return _Pairer(wire, records, numbered, hasty).pair(hooked=hooked)


def step_of_log(records: Stream[Records]) -> int:
    """Return the step in which the log's clock counts, in nanoseconds."""
    sample = head(records(), _STEP_SAMPLE)
    assert sample is not None
    step_ns = int(np.gcd.reduce(np.diff(sample.send_ns)))
    if len(sample) > _FEWEST_FOR_STEP and 1 < step_ns <= _COARSEST_STEP_NS:
        return step_ns
    return math.ceil(coarse_step(sample.ticks, likely_up_to=_LIKELY_STEP_NS))


class _Pairer:
    def __init__(self, wire: Wire, records: Stream[Records], numbered: bool, hasty: bool) -> None:
        self._hasty = hasty
        self._wire = wire
        self._records = records
        self._numbered = numbered
        self._tick_ns = float(wire.source.tick_ns)
        assert wire.grid is not None
        self._period_ns = wire.grid.period * self._tick_ns
        self._resolution_ns = max(wire.resolution_ns, step_of_log(records))

    def pair(self, *, hooked: bool) -> Pairing:
        wire, method = self._wire, None if hooked else self._method()
        trial = None
        if method is not None:
            by_number = self._by_number(0)
            trial = self._try(by_number)
            if trial.pairs >= FEWEST_PAIRS and trial.votes.confirms and not self._may_wrap(trial):
                return Pairing(method, self._verified(by_number, trial))
            if method == "frame" and trial.pairs >= FEWEST_PAIRS and not trial.votes.refutes:
                return Pairing(method, by_number)
        if (found := self._align()) is not None:
            lag = int(np.median(found.host.cycle - found.wire.cycle))
            if method in ("tag", "cycle") and lag % (1 << (wire.tag_bits or 63)) == 0:
                return replace(self._checked(method, self._by_number(lag)), renumbers=bool(lag))
            return self._checked("pattern", self._by_time(found))
        if method is None or trial is None:
            raise AmbiguousError(
                "no one place in the log shows the wire's pattern of intervals: the log is of "
                "another run, or the master is too steady to be paired without tags"
            )
        if trial.pairs < FEWEST_PAIRS:
            raise AmbiguousError("the log and the recording have too few cycles in common")
        if self._may_wrap(trial):
            raise AmbiguousError(
                f"the tags repeat every {1 << (wire.tag_bits or 0):,} cycles, and the jitter does "
                "not tell which round this is; start the log and the recording together"
            )
        return self._checked(method, by_number)

    def _method(self) -> Method | None:
        first = head(self._wire.events(), 1)
        if first is not None and first.key is not None and not self._numbered:
            return "frame"
        if not (self._numbered and self._wire.numbered):
            return None
        return "cycle" if self._wire.tag_bits is None else "tag"

    def _may_wrap(self, trial: _Trial) -> bool:
        """Whether the tags would fit as many records a whole round earlier or later."""
        bits = self._wire.tag_bits
        return bits is not None and not self._wire.whole_run and trial.unpaired >= 1 << bits - 1

    def _by_number(self, lag: int) -> Stream[Matches]:
        def matches() -> Iterator[Matches]:
            events = self._wire.events()
            if self._numbered:
                events = (piece.but(cycle=piece.cycle + lag, key=None) for piece in events)
            return match_by_number(events, self._records())

        return matches

    def _align(self) -> pattern.Alignment | None:
        def wire() -> Iterator[pattern.Slots]:
            stamps = ((each.ticks, each.cycle) for each in self._wire.events())
            return pattern.slots(stamps, self._tick_ns, self._period_ns)

        def host() -> Iterator[pattern.Slots]:
            stamps = ((each.ticks, each.cycle) for each in self._records())
            return pattern.slots(stamps, 1, self._period_ns)

        def start(stream: Stream[pattern.Slots]) -> Stream[pattern.Slots]:
            return lambda: iter(filter(None, [head(stream(), _CLEAR_START)]))

        # Mostly the two begin together, and then neither need be read to its end.
        near = start(wire), start(host), _PATTERN_LENGTHS[0], self._resolution_ns
        if self._hasty and (found := pattern.align(*near)):
            return found
        tries = (
            pattern.align(wire, host, length, self._resolution_ns, spikes=spikes)
            for length in _PATTERN_LENGTHS
            for spikes in (True, False)
        )
        return next(filter(None, tries), None)

    def _by_time(self, found: pattern.Alignment) -> Stream[Matches]:
        lock = Lock.along(found, 1 / self._tick_ns)

        def matches() -> Iterator[Matches]:
            tracker = Tracker(
                self._records(), lock, self._tick_ns, self._period_ns, self._resolution_ns
            )
            return tracker.follow(self._wire.events())

        return paired_once(matches, self._wire.events, self._records)

    def _checked(self, method: Method, matches: Stream[Matches]) -> Pairing:
        trial = self._try(matches)
        if trial.votes.refutes or trial.pairs < FEWEST_PAIRS:
            raise AmbiguousError(
                "the wire does not show the jitter that the log has for the same cycles: "
                "the log is of another run, or the signal does not follow the frames"
            )
        if trial.lost:
            raise AmbiguousError(
                f"the log matches only a part of the recording: {trial.lost:,} events fit no "
                "record; measure that part with --from and --to"
            )
        matches = self._verified(matches, trial)
        if method != "pattern" or not self._numbered:
            return Pairing(method, matches)
        return Pairing(method, lambda: with_host_numbers(matches(), trial.first_lag), True)

    def _try(self, stream: Stream[Matches]) -> _Trial:
        trial = _Trial(0, 0, 0, evidence.Evidence(), 0)
        for matches in stream():
            trial = self._with(trial, matches, slice(None))
            clear = trial.votes.confirms and not trial.lost and not self._may_wrap(trial)
            if self._hasty and clear and trial.pairs >= max(_CLEAR_START, 8 * trial.unpaired):
                return replace(trial, whole=False)
        return trial

    def _verified(self, stream: Stream[Matches], start: _Trial) -> Stream[Matches]:
        """Finish a trial that was cut short, on the way of the first whole pass."""
        done = start.whole

        def matches() -> Iterator[Matches]:
            nonlocal done
            trial = _Trial(0, 0, 0, evidence.Evidence(), 0)
            for each in stream():
                trial = trial if done else self._with(trial, each, slice(_VOTERS))
                yield each
            if not done and (trial.lost or not trial.votes.confirms):
                raise HasteError
            done = True

        return matches

    def _with(self, trial: _Trial, matches: Matches, voters: slice) -> _Trial:
        events, records = matches.pairs()
        first_lag, lost = trial.first_lag, trial.lost
        if len(events) and not trial.pairs:
            first_lag = int(records.cycle[0] - events.cycle[0])
        unpaired = len(matches.events) + len(matches.records) - 2 * len(events)
        # After a reset of the instrument, the measurement is invalid as it is.
        epoch = matches.events.epoch if trial.epoch is None or len(events) else trial.epoch
        if not matches.sure and matches.events.epoch == epoch:
            lost += int(np.count_nonzero(matches.record_of == NONE))
        stamps = events.ticks[voters], records.ticks[voters], records.cycle[voters]
        votes = trial.votes + evidence.weigh_pairs(*stamps, self._tick_ns, self._resolution_ns)
        pairs = trial.pairs + len(events)
        return _Trial(pairs, trial.unpaired + unpaired, lost, votes, first_lag, epoch)
