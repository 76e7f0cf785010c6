"""The other frames of a cycle whose process data do not fit in one."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from wiretick.data import ABSENT, Int64s
from wiretick.inputs.packets.cycles import CounterWatch, cycles_of
from wiretick.inputs.packets.frames import Datagrams
from wiretick.inputs.packets.tasks import Task

_SAME_RATE = 0.1


def companions(task: Task, tasks: Sequence[Task]) -> list[Task]:
    """Return the other datagrams that the master sends as often as this one."""
    size, period_ns = task.rhythm()
    return [
        other
        for other in tasks
        if other is not task
        and other.rhythm()[0] == 1
        and abs(other.rhythm()[1] - period_ns) < _SAME_RATE * period_ns
        and other.datagrams * size > (1 - _SAME_RATE) * task.datagrams
    ]


class Failures:
    """The spans in which process data never came back, or did with a lower working counter."""

    def __init__(self, tasks: Iterable[Task], pieces: Iterable[Datagrams]) -> None:
        spans = [np.empty((0, 2), np.int64)]
        for task in tasks:
            if not task.reads_only_clock:
                spans += _failed_spans(task, pieces)
        self._starts_ns, self._ends_ns = np.sort(np.concatenate(spans).T)

    def in_cycles(self, send_ns: Int64s, period_ns: int) -> NDArray[np.bool_]:
        """Tell which cycles had one. A frame belongs to the cycle that is nearest to it."""
        gaps_ns = np.diff(send_ns, prepend=send_ns[0] - period_ns, append=send_ns[-1] + period_ns)
        halves_ns = np.minimum(gaps_ns, period_ns) // 2
        begun = np.searchsorted(self._starts_ns, send_ns + halves_ns[1:])
        failed: NDArray[np.bool_] = begun > np.searchsorted(self._ends_ns, send_ns - halves_ns[:-1])
        return failed


def _failed_spans(task: Task, pieces: Iterable[Datagrams]) -> list[Int64s]:
    counters, spans, answered_ns = CounterWatch(), [], ABSENT
    for cycles in cycles_of(task, pieces):
        back = cycles.return_capture_ns != ABSENT
        answered_ns = int(cycles.capture_ns[back].max(initial=answered_ns))
        failed = ~back | counters.dropped(cycles.working_counter)
        edges = np.flatnonzero(np.diff(failed, prepend=False, append=False)).reshape(-1, 2)
        spans.append(cycles.capture_ns[edges - np.arange(2)])
    if answered_ns == ABSENT:  # the capture sees only the frames that are sent
        return []
    # The recording may have ended while the last frame was on its way.
    return [each[(each[:, 0] <= answered_ns) | (each[:, 0] < each[:, 1])] for each in spans]
