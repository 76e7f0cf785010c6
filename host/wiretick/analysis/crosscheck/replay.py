"""Remembers a pairing, so that it is worked out only once however often it is read."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from wiretick.analysis.crosscheck.matches import Matches
from wiretick.analysis.events import NONE, PIECE_EVENTS, Events
from wiretick.analysis.pieces import Cursor
from wiretick.analysis.records import Records
from wiretick.analysis.result import Stream


@dataclass(frozen=True)
class _Outline:
    """A `Matches` without its columns. Pairs keep their order, so a bit for each row says all."""

    events: int
    records: int
    paired: bytes
    """Compressed, so that a stretch without faults takes a hundred bytes."""
    sure: bool
    after_gap: bool
    epoch: int

    @classmethod
    def of(cls, matches: Matches) -> "_Outline":
        events, has_record = matches.events, matches.record_of != NONE
        has_event = matches.has_event()
        paired = zlib.compress(np.packbits(np.append(has_record, has_event)).tobytes(), 1)
        counts = len(events), len(has_event)
        return cls(*counts, paired, matches.sure, events.after_gap, events.epoch)

    def filled(self, wire: Cursor[Events], log: Cursor[Records]) -> Matches:
        bits = np.unpackbits(np.frombuffer(zlib.decompress(self.paired), np.uint8)).view(np.bool_)
        record_of = rows = np.flatnonzero(bits[self.events :])
        if len(rows) < self.events:
            record_of = np.full(self.events, NONE)
            record_of[bits[: self.events]] = rows
        events = wire.read(self.events).but(after_gap=self.after_gap, epoch=self.epoch)
        return Matches(events, log.read(self.records), record_of, self.sure)


def paired_once(
    pairing: Stream[Matches], events: Stream[Events], records: Stream[Records]
) -> Stream[Matches]:
    """After one whole pass of `pairing`, put its two sides together again from memory."""
    kept: list[_Outline] | None = None

    def matches() -> Iterator[Matches]:
        nonlocal kept
        if kept is not None:
            wire, log = Cursor(events()), Cursor(records())
            yield from (outline.filled(wire, log) for outline in kept)
            return
        outlines = []
        for each in _joined(pairing()):
            outlines.append(_Outline.of(each))
            yield each
        kept = outlines

    return matches


def _joined(stream: Iterable[Matches]) -> Iterator[Matches]:
    """Join short stretches, each of which would cost as much in every pass as a long one."""
    held: list[Matches] = []
    rows = 0
    for each in stream:
        if held and not (
            rows < PIECE_EVENTS // 2
            and (each.sure, each.events.epoch) == (held[0].sure, held[0].events.epoch)
            and not each.events.after_gap
            and bool(len(each.events)) == bool(len(held[0].events))
        ):
            yield _as_one(held)
            held, rows = [], 0
        held.append(each)
        rows += len(each)
    if held:
        yield _as_one(held)


def _as_one(parts: list[Matches]) -> Matches:
    first, *rest = parts
    starts = np.cumsum([0, *(len(each.records) for each in parts[:-1])])
    rows = [
        np.where(each.record_of == NONE, NONE, each.record_of + start)
        for each, start in zip(parts, starts, strict=True)
    ]
    return Matches(
        first.events.then(*(each.events for each in rest)),
        first.records.then(*(each.records for each in rest)),
        np.concatenate(rows),
        first.sure,
    )
