"""Finds the numbers, such as 0 and -1, that a master logs in place of a stamp that it lacks."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wiretick.data import ABSENT, HostChunk, Int64s
from wiretick.inputs.file import InputFile
from wiretick.units import counted

_OPTIONAL = ("deadline_ns", "wake_ns", "receive_ns", "done_ns")
_AFTER_SEND = ("receive_ns", "done_ns")
PLACEHOLDERS = (0, *(-(1000**power) for power in range(4)))
"""Zero, and -1 in each unit from nanoseconds to seconds."""
_FURTHEST_NS = 100_000_000
"""A stamp of just such a value is no chance if the cycle's send stamp is further from it."""
_LONGEST_FIRST_INTERVAL = 100
"""Nor is a first time of that value, if the next is so many times the following interval away."""
_FIRST_ROWS = 16
_SLOWEST_FIRST_PACE = 2
"""A first pause is honest if its cycle numbers took under so many times their usual time each."""


def leading_placeholders(times: Int64s) -> int:
    """Return how many of a column's first values are no times. An honest clock may start at 0."""
    count = int(np.argmin(np.append(np.isin(times, PLACEHOLDERS), False)))
    if not count or len(times) < count + 2:
        return 0
    longest = _LONGEST_FIRST_INTERVAL * np.diff(times[count : count + _FIRST_ROWS]).mean()
    while count and 0 < times[count] - times[count - 1] <= longest:
        count -= 1
    return count


def untimed_events(file: InputFile, times: Int64s, cycles: Int64s | None = None) -> int:
    """Return how many of a list's first events have a placeholder for a time, and warn of them."""
    count = leading_placeholders(times)
    if count and cycles is not None:  # the numbers may bear out a pause after the first event
        intervals = np.diff(times[count - 1 : count + _FIRST_ROWS].astype(np.float64))
        steps = np.diff(cycles[count - 1 : count + _FIRST_ROWS].astype(np.float64))
        paces = intervals / np.maximum(steps, 1)
        count -= bool(paces[0] < _SLOWEST_FIRST_PACE * np.median(paces[1:]))
    if count:
        file.warn(
            f"the times begin with {counted(count, 'placeholder')} such as 0, far from the rest; "
            "no such row was read as an event, and the pause after it counts as no missed cycle"
        )
    return count


class Placeholders:
    """One pass over a log. A clock that is honestly at or below zero keeps its stamps."""

    def __init__(self) -> None:
        self._last_ns: int | None = None
        self._dropped = 0
        self._unsent = 0
        self._by_column: dict[str, int] = {}

    def sent(self, send_ns: Int64s) -> NDArray[np.bool_] | None:
        """Return which of the next records have a send stamp, or None if all have."""
        if send_ns.min() > 0:
            return None
        kept = ~np.isin(send_ns, PLACEHOLDERS)
        start = 0 if self._last_ns is not None else leading_placeholders(send_ns)
        # Such a value is honest where it lies between its neighbours.
        others = np.flatnonzero(kept)
        last_ns = self._last_ns
        for row in (start + np.flatnonzero(~kept[start:])).tolist():
            at = int(np.searchsorted(others, row))
            before = [] if last_ns is None else [last_ns]
            before += send_ns[others[max(at - 1, 0) : at]].tolist()
            after = send_ns[others[at : at + 1]].tolist()
            value = int(send_ns[row])
            if all(each < value for each in before) and all(value < each for each in after):
                kept[row], last_ns = True, value
        return None if kept.all() else kept

    def clear(self, chunk: HostChunk, sent: NDArray[np.bool_] | None) -> HostChunk:
        """Return the records that have a send stamp, with their other placeholders `ABSENT`."""
        if sent is not None or self._dropped:
            chunk = self._without_unsent(chunk, sent)
        if not len(send_ns := chunk.send_ns):
            return chunk
        cleared: dict[str, Any] = {}
        for name in _OPTIONAL:
            stamps = getattr(chunk, name)
            if stamps is not None and stamps.min() <= 0:
                cleared[name] = self._cleared(name, stamps, send_ns)
        self._last_ns = int(send_ns[-1])
        return replace(chunk, **cleared)

    def warn(self, file: InputFile) -> None:
        """Say what the whole pass found."""
        if self._unsent:
            file.warn(
                f"send_ns has a placeholder such as 0 in {counted(self._unsent, 'record')}; those "
                "count as lost records, and not as missed cycles"
            )
        for name, count in self._by_column.items():
            file.warn(f"{name} has {counted(count, 'placeholder')} such as 0, read as no stamp")

    def _without_unsent(self, chunk: HostChunk, sent: NDArray[np.bool_] | None) -> HostChunk:
        sent = np.ones(len(chunk.cycle), np.bool_) if sent is None else sent
        self._unsent += int(np.count_nonzero(~sent))
        losses = (0 if chunk.dropped_before is None else chunk.dropped_before) + ~sent
        total = np.cumsum(np.append(self._dropped, losses))[1:]
        self._dropped = int(total[-1] - total[sent].max(initial=0))
        arrays: dict[str, Any] = {
            k: v[sent] for k, v in vars(chunk).items() if isinstance(v, np.ndarray)
        }
        arrays["dropped_before"] = np.diff(total[sent], prepend=0)
        return replace(chunk, **arrays)

    def _cleared(self, name: str, stamps: Int64s, send_ns: Int64s) -> Int64s:
        rows = np.flatnonzero((stamps <= 0) & (stamps != ABSENT))
        values, sent_ns = stamps[rows], send_ns[rows]
        if name in _AFTER_SEND:
            impossible = values <= sent_ns
        else:  # the clock had passed zero when the cycle before was sent
            before_ns = np.append(-1 if self._last_ns is None else self._last_ns, send_ns)[rows]
            impossible = before_ns >= 0
            impossible |= (values == -1) & (sent_ns >= 0)
        far = np.abs(values - sent_ns) > _FURTHEST_NS
        usual = np.isin(values, PLACEHOLDERS)
        rows = rows[(impossible | far) & (usual | (sent_ns > 0))]
        if len(rows):
            self._by_column[name] = self._by_column.get(name, 0) + len(rows)
            stamps = stamps.copy()
            stamps[rows] = ABSENT
        return stamps
