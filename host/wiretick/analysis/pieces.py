"""Tools for streams that come in pieces, each a dataclass whose arrays are its columns."""

from collections.abc import Iterable, Iterator, Sized
from itertools import pairwise
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from wiretick.analysis.result import Bools, Stream
from wiretick.data.passes import shared

REMEMBERED_ROWS = 1 << 20
_SHORTEST_RUN = 4096


class Table:
    """A dataclass that starts with a column. A field that is no array describes the first row."""

    def _columns(self) -> dict[str, Any]:
        return {name: item for name, item in vars(self).items() if isinstance(item, np.ndarray)}

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, np.ndarray) and rows.dtype == np.bool_:
            return self._where(rows)
        return self.but(**{name: column[rows] for name, column in self._columns().items()})

    def _where(self, kept: Bools) -> Self:
        """Mostly all rows are kept, or all but a few, and copying whole runs is then quickest."""
        if len(kept) - np.count_nonzero(kept) > len(kept) // _SHORTEST_RUN:
            return self[np.flatnonzero(kept)]
        cuts = [-1, *np.flatnonzero(~kept).tolist(), len(kept)]
        first, *rest = (self[start + 1 : end] for start, end in pairwise(cuts))
        return first.then(*rest)

    def after(self, rows: int) -> Self:
        """Return all but the first rows."""
        return self[rows:]

    def but(self, **changes: Any) -> Self:
        """Return a copy with other values in some fields."""
        copy = object.__new__(type(self))  # ten times quicker than dataclasses.replace
        vars(copy).update(vars(self), **changes)
        return copy

    def then(self, *others: Self) -> Self:
        """Return these rows followed by those of the others."""
        if not others:
            return self
        tables = (self, *others)
        return self.but(
            **{
                name: _joined([getattr(table, name) for table in tables])
                for name in self._columns()
            }
        )


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    """Join columns. Two that were cut from one long array, next to each other, are not copied."""
    first, last = parts[0], parts[-1]
    if (
        len(parts) == 2
        and len(first) >= _SHORTEST_RUN
        and first.base is not None
        and first.base is last.base
        and first.dtype == last.dtype
        and first.strides == last.strides == (first.itemsize,)
        and first.ctypes.data + first.nbytes == last.ctypes.data
    ):
        return as_strided(first, (len(first) + len(last),))
    return np.concatenate(parts)


Rows = TypeVar("Rows", bound=Table)
Counted = TypeVar("Counted", bound=Sized)


def head(pieces: Iterable[Rows], rows: int) -> Rows | None:
    """Return the first rows as one table, or None if there are none."""
    taken: list[Rows] = []
    for piece in pieces:
        taken.append(piece[:rows])
        rows -= len(piece)
        if rows <= 0:
            break
    return taken[0].then(*taken[1:]) if taken else None


def within(pieces: Iterable[Rows], column: str, low: int, high: int) -> Iterator[Rows]:
    """Yield the rows from `low` to `high` in a column that never decreases."""
    for piece in pieces:
        values = getattr(piece, column)
        if low <= values[0] and values[-1] <= high:
            yield piece
            continue
        start, end = int(np.searchsorted(values, low)), int(np.searchsorted(values, high, "right"))
        if start < end:
            yield piece[:end].after(start)
        if end < len(values):
            return


def remembered(stream: Stream[Counted]) -> Stream[Counted]:
    """Keep a short stream after its first whole pass. A long one is computed again each time."""
    kept: list[Counted] | None = None
    too_long = False
    stream = shared(stream)

    def again() -> Iterator[Counted]:
        nonlocal kept, too_long
        if kept is not None:
            yield from kept
            return
        seen: list[Counted] = []
        rows = 0
        for piece in stream():
            rows += len(piece) + 64
            too_long = too_long or rows > REMEMBERED_ROWS
            if too_long:
                seen.clear()
            else:
                seen.append(piece)
            yield piece
        if not too_long:
            kept = seen

    return again


class Cursor(Generic[Rows]):
    """Reads ahead in a stream that is not empty."""

    def __init__(self, pieces: Iterable[Rows]) -> None:
        self._pieces = iter(pieces)
        self.rows = next(self._pieces)
        self.ended = False
        self.last_taken: Rows | None = None

    def fill(self, rows: int) -> Rows:
        """Read until `rows` are at hand, or the stream ends."""
        more: list[Rows] = []
        held = len(self.rows)
        while held < rows and not self.ended:
            piece = next(self._pieces, None)
            if piece is None:
                self.ended = True
            else:
                more.append(piece)
                held += len(piece)
        if more and not len(self.rows):
            self.rows, *more = more
        self.rows = self.rows.then(*more)
        return self.rows

    def read(self, rows: int) -> Rows:
        """Remove the next rows and return them, copying no others."""
        parts = [self.take(rows)]
        while (rows := rows - len(parts[-1])) and len(self.fill(1)):
            parts.append(self.take(rows))
        first, *rest = [each for each in parts if len(each)] or parts
        return first.then(*rest)

    def take(self, rows: int) -> Rows:
        """Remove the first rows from those at hand, and return them."""
        taken, self.rows = self.rows[:rows], self.rows[rows:]
        if len(taken):
            self.last_taken = taken[-1:]
        return taken
