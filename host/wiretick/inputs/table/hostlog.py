"""A host log as a table: `cycle`, `send_ns`, and whichever other stamps the master took."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from wiretick.data import ABSENT, HostChunk, HostLog, Int64s
from wiretick.inputs.file import InputFile, listed, quoted
from wiretick.inputs.options import ReadOptions
from wiretick.inputs.order import CycleOrder, TimeOrder
from wiretick.inputs.placeholders import PLACEHOLDERS, Placeholders
from wiretick.inputs.spool import Spool
from wiretick.inputs.table.columns import Column, Kind, decimal_mark, time_column
from wiretick.inputs.table.digits import DigitWatch, warn_if_rounded
from wiretick.inputs.table.layout import CYCLE_NAMES, SEND_NAMES, Layout
from wiretick.inputs.table.rows import RowReader

MAX_CLOCK_STEPS = 16
_MAX_APART_NS = 10 * 10**9
_DROPPED_BEFORE = re.compile("dropped before")
_OPTIONAL = {
    "deadline_ns": re.compile(r"deadline(?: time)?"),
    "wake_ns": re.compile(r"wake(?: ?up)?(?: time)?"),
    "receive_ns": re.compile(r"(?:received?|recv|rx)(?: time)?"),
    "done_ns": re.compile(r"done(?: time)?"),
}


def read(file: InputFile, options: ReadOptions, layout: Layout) -> HostLog:
    """Parse the whole log."""
    cycle_at, send_at = layout.column(CYCLE_NAMES), layout.column(SEND_NAMES)
    if cycle_at is None or send_at is None:
        raise file.error(
            f"a host log needs the columns cycle and send_ns; this has {listed(layout.headings)}"
        )
    found = {name: layout.column(pattern) for name, pattern in _OPTIONAL.items()}
    send = time_column(file, options, layout, send_at)
    columns = {"cycle": Column(cycle_at, Kind.WHOLE), "send_ns": send}
    for name, at in found.items():
        if at is not None:
            columns[name] = time_column(file, options, layout, at, optional=True)
    if (at := layout.column(_DROPPED_BEFORE)) is not None:
        columns["dropped_before"] = Column(at, Kind.WHOLE)
    marks = decimal_mark(file, options, layout, (column.at for column in columns.values()))
    for name in _OPTIONAL:
        if name in columns and not _share_clock(layout, send, columns[name], marks[0]):
            heading = quoted(layout.headings[columns.pop(name).at])
            file.warn(f"{heading} was not used: it is a duration, or not by the clock of send_ns")

    def chunks() -> Iterator[HostChunk]:
        cycles, steps, digits = CycleOrder(file), _ClockSteps(file), DigitWatch(file, send)
        placeholders = Placeholders()
        for rows in RowReader(file, layout, list(columns.values()), marks):
            fields: dict[str, Any] = {name: rows.values[c.at] for name, c in columns.items()}
            sent = placeholders.sent(fields["send_ns"])
            chunk = placeholders.clear(HostChunk(**fields), sent)
            if len(lines := rows.lines if sent is None else rows.lines[sent]):
                cycle = cycles.unwrapped(chunk.cycle, chunk.send_ns, lines)
                steps.check(chunk.send_ns, lines)
                digits.add(chunk.send_ns)
                empty.difference_update(
                    [name for name in empty if getattr(chunk, name).max() != ABSENT]
                )
                yield replace(chunk, cycle=cycle)
        steps.finish()
        digits.finish()
        placeholders.warn(file)

    warn_if_rounded(file, layout, send, marks[0])
    empty = set(columns) & set(_OPTIONAL)
    spool = Spool(chunks())
    for name in sorted(empty) if layout.sample else ():
        file.warn(f"{quoted(layout.headings[columns[name].at])} was not used: it has no stamp")
    unused: dict[str, Any] = dict.fromkeys(empty)
    return HostLog(lambda: (replace(each, **unused) for each in spool), warnings=file.warnings)


def _share_clock(layout: Layout, send: Column, other: Column, mark: str) -> bool:
    """Whether any of the first rows has the two stamps near each other, or none has both."""
    pairs = ([c.value(row[c.at], mark) for c in (send, other)] for row in layout.sample)
    apart_ns = (abs(a - b) for a, b in pairs if a and b and not {a, b} & {ABSENT, *PLACEHOLDERS})
    return next(apart_ns, 0) <= _MAX_APART_NS or any(each <= _MAX_APART_NS for each in apart_ns)


class _ClockSteps:
    """Lets time run backwards a few times while the cycle runs on: that is a clock being set."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._order = TimeOrder(file, "line", "send_ns")
        self._last_ns: int | None = None
        self._removed_ns = 0
        self._lines: list[int] = []

    def check(self, send_ns: Int64s, lines: Int64s) -> None:
        before_ns = np.append(send_ns[0] if self._last_ns is None else self._last_ns, send_ns[:-1])
        self._last_ns = int(send_ns[-1])
        backwards = send_ns < before_ns
        self._lines += lines[backwards][: MAX_CLOCK_STEPS + 1].tolist()
        if len(self._lines) > MAX_CLOCK_STEPS:
            raise self._file.error(
                f"line {self._lines[0]}: send_ns runs backwards, too often for a clock being set"
            )
        removed_ns = self._removed_ns + np.cumsum(np.where(backwards, before_ns - send_ns + 1, 0))
        self._removed_ns = int(removed_ns[-1])
        self._order.check(send_ns + removed_ns, lines)

    def finish(self) -> None:
        self._order.finish()
        for line in self._lines:
            self._file.warn(f"line {line}: send_ns runs backwards, as if the clock was set")
