"""Remembers the numbers that a pass gave to events, so that later ones need not work them out."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from wiretick.analysis.events import Events
from wiretick.analysis.pieces import Cursor
from wiretick.analysis.result import Stream

_MOST_BYTES = 32 << 20
"""Numbers that take more are worked out in each pass. That is a night with 3 % of it missed."""


@dataclass(frozen=True)
class _Numbers:
    """Those of one piece: where they do not count on by one, and by how much instead."""

    count: int
    first_ticks: int
    skips: bytes
    after_gap: bool
    epoch: int

    @classmethod
    def of(cls, events: Events) -> "_Numbers":
        steps = np.diff(events.cycle, prepend=0)
        rows = np.flatnonzero(steps != 1)
        skips = zlib.compress(np.append(np.diff(rows, prepend=0), steps[rows]).tobytes(), 1)
        return cls(len(events), int(events.ticks[0]), skips, events.after_gap, events.epoch)

    def given_to(self, events: Events) -> Events:
        assert events.ticks[0] == self.first_ticks
        apart, skips = np.frombuffer(zlib.decompress(self.skips), np.int64).reshape(2, -1)
        cycle = np.ones(self.count, np.int64)
        cycle[np.cumsum(apart)] = skips
        np.cumsum(cycle, out=cycle)
        return events.but(cycle=cycle, after_gap=self.after_gap, epoch=self.epoch)


class Notebook:
    """The numbers of one whole pass."""

    def __init__(self) -> None:
        self._pieces: list[_Numbers] = []
        self._bytes = 0

    @property
    def usable(self) -> bool:
        """Whether it has numbers, and had room for them all."""
        return bool(self._pieces) and self._bytes <= _MOST_BYTES

    def add(self, events: Events) -> None:
        """Take the next piece."""
        if len(events) and self._bytes <= _MOST_BYTES:
            self._pieces.append(_Numbers.of(events))
            self._bytes += len(self._pieces[-1].skips)

    def given_to(self, plain: Iterable[Events]) -> Iterator[Events]:
        """Yield the pieces again, cut from a stream that holds them with other numbers."""
        source, first_ticks = Cursor(plain), self._pieces[0].first_ticks
        while early := int(np.searchsorted(source.fill(1).ticks, first_ticks)):
            source.take(early)
        for each in self._pieces:
            yield each.given_to(source.read(each.count))


def numbered_once(numbered: Stream[Events], plain: Stream[Events]) -> Stream[Events]:
    """After one whole pass of `numbered`, give its numbers to the events of `plain` instead."""
    kept = Notebook()

    def events() -> Iterator[Events]:
        nonlocal kept
        if kept.usable:
            yield from kept.given_to(plain())
            return
        notebook = Notebook()
        for piece in numbered():
            notebook.add(piece)
            yield piece
        kept = notebook

    return events
