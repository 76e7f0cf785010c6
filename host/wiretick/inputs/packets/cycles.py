"""One task's cycles: each frame sent, paired with its return."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from wiretick.data import Int64s
from wiretick.inputs import kernel
from wiretick.inputs.packets.frames import Datagrams
from wiretick.inputs.packets.tasks import Task

Bools = NDArray[np.bool_]


@dataclass(frozen=True)
class Cycles:
    """Successive cycles. What a frame that never came back lacks is ABSENT."""

    clock_writes: int
    frame: Int64s
    capture_ns: Int64s
    tap_ns: Int64s
    return_capture_ns: Int64s
    return_tap_ns: Int64s
    slave_ns: Int64s
    working_counter: Int64s


def cycles_of(task: Task, pieces: Iterable[Datagrams]) -> Iterator[Cycles]:
    """Yield the task's cycles, whatever the pieces' sizes."""
    folder = _Folder(*task.rhythm())
    pairer = kernel.PacketPairer(returns_only=task.sent_by == "nothing")
    in_flight: Int64s = np.empty((len(fields(Cycles)) - 1, 0), np.int64)
    for piece in pieces:
        own = piece["task"] == task.key
        rows = piece if own.all() else piece.compress(own)
        sent = task.is_sent(rows)
        if folder.size > 1:
            keep = ~sent
            keep[sent] = folder.firsts(rows["capture_ns"][sent])
            rows, sent = rows.compress(keep), sent[keep]
        columns = _paired(pairer, in_flight, rows, sent)
        done = max(pairer.count - kernel.PACKET_MAX_IN_FLIGHT, 0)
        in_flight = columns[:, done:]
        if done:
            yield Cycles(pairer.clock_writes, *columns[:, :done])
    if in_flight.size:
        yield Cycles(pairer.clock_writes, *in_flight)


def _paired(pairer: kernel.PacketPairer, in_flight: Int64s, rows: Datagrams, sent: Bools) -> Int64s:
    """Return the cycles that are in flight, followed by those that the rows begin."""
    pairer.count = in_flight.shape[1]
    count = pairer.count + int(np.count_nonzero(sent))
    columns = np.empty((len(in_flight), count), np.int64)
    columns[:, : pairer.count] = in_flight
    kernel.functions().packet_pair(pairer, rows, sent, len(rows), columns, count)
    return columns


class _Folder:
    """Picks each cycle's first frame, where a cycle sends the same datagram `size` times."""

    def __init__(self, size: int, period_ns: float) -> None:
        self.size = size
        self._pause_ns = period_ns / 3
        self._last_ns: int | None = None
        self._place = -1

    def firsts(self, times_ns: Int64s) -> Bools:
        if not len(times_ns):
            return np.empty(0, np.bool_)
        before_ns = times_ns[0] if self._last_ns is None else self._last_ns
        pauses = np.diff(times_ns, prepend=before_ns) > self._pause_ns
        counted = np.arange(len(times_ns))
        places = counted - np.maximum.accumulate(np.where(pauses, counted, -1 - self._place))
        self._last_ns, self._place = int(times_ns[-1]), int(places[-1])
        firsts: Bools = places % self.size == 0
        return firsts
