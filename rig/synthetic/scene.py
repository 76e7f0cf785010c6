"""A simulated master and probe of any length, for the tests and benchmarks of the reports."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from wiretick.data import (
    Capture,
    Chunk,
    Conditions,
    Edges,
    Gap,
    HostChunk,
    HostLog,
    Int64s,
    Recording,
    Source,
    Tags,
)

TICK_NS = 2
PINS = ("irq", "cycle", "tag", "echo", "sync0", "stimulus")
_ORIGIN_TICKS = 10**12
_HOST_ORIGIN_NS = 17 * 10**17
_STIMULUS_EVERY = 8


@dataclass(frozen=True)
class Scene:
    """Cycles count from 1. All that a cycle causes must happen before the next deadline."""

    cycles: int = 4000
    period_ns: int = 1_000_000
    jitter_ns: int = 400
    stalls_ns: Mapping[int, int] = field(default_factory=dict)
    """Late wake-ups, which the master sees."""
    delays_ns: Mapping[int, int] = field(default_factory=dict)
    """Delays after the master's stamp."""
    skipped: Collection[int] = ()
    lost: range = range(0)
    """Cycles that the instrument drops. They lie within one block."""
    tail: float = 0
    """The share of wake-ups that are late by anything up to half a period."""
    pins: tuple[str, ...] = PINS
    logged: bool = True
    block: int = 1 << 16
    seed: int = 1

    def capture(self) -> Capture:
        """Return what the timestamper and the master's log would hold."""
        source = Source(
            "stream",
            Fraction(TICK_NS),
            self.pins,
            "irq",
            independent_clock=True,
            origin_ticks=_ORIGIN_TICKS,
            recorded_edges={"tag": "falling"},
        )
        log = HostLog(self.host_chunks, "tsc", self.period_ns) if self.logged else None
        conditions = Conditions(self.period_ns, master_outcome="finished")
        return Capture(Recording(source, self.chunks), log, conditions=conditions)

    def _blocks(self) -> Iterator[tuple[Int64s, HostChunk, Int64s, np.random.Generator]]:
        """Yield each block's deadlines by number, the master's stamps, and the frames' arrivals."""
        for first in range(1, self.cycles + 1, self.block):
            random = np.random.default_rng([self.seed, first])
            numbers = np.arange(first, min(first + self.block, self.cycles + 1))
            cycle = numbers[~np.isin(numbers, list(self.skipped))]
            noise = random.standard_exponential((3, len(cycle)), np.float32) * self.jitter_ns
            late = (noise[0] + noise[1]).astype(np.int64)
            rare = random.integers(len(cycle), size=random.binomial(len(cycle), self.tail))
            longer = 10 * self.jitter_ns * random.pareto(1.2, len(rare))
            late[rare] += (longer % (self.period_ns / 2)).astype(np.int64)
            deadline = cycle * self.period_ns
            wake = deadline + 2000 + late + _at(cycle, self.stalls_ns)
            send = wake + 900 + (noise[1] / 8).astype(np.int64)
            arrival = send + 6000 + (noise[2] / 4).astype(np.int64) + _at(cycle, self.delays_ns)
            stamps = (send, deadline, wake, arrival + 9000, arrival + 11000)
            yield numbers, HostChunk(cycle, *stamps), arrival, random

    def host_chunks(self) -> Iterator[HostChunk]:
        """Start a pass over the master's log."""
        for _, host, _, _ in self._blocks():
            stamps = (host.send_ns, host.deadline_ns, host.wake_ns, host.receive_ns, host.done_ns)
            yield HostChunk(host.cycle, *(np.add(ns, _HOST_ORIGIN_NS) for ns in stamps))  # type: ignore[arg-type]

    def chunks(self, wanted: Collection[str] = PINS) -> Iterator[Chunk]:
        """Start a pass over the pins."""
        for numbers, host, arrival, random in self._blocks():
            seen = (host.cycle < self.lost.start) | (host.cycle >= self.lost.stop)
            cycle, arrival = host.cycle[seen], arrival[seen]
            pulsed = (numbers < self.lost.start) | (numbers >= self.lost.stop)
            pulses = numbers[pulsed] * self.period_ns + self.period_ns * 7 // 10
            handler = arrival + 1400 + random.integers(120, size=len(cycle))
            asked, answered = cycle % _STIMULUS_EVERY == 1, cycle % _STIMULUS_EVERY == 5
            phase = random.integers(self.period_ns, size=np.count_nonzero(asked))
            level = cycle // _STIMULUS_EVERY % 2 == 0
            edges = {
                "irq": _pulses(arrival, handler + 3000, rising=False),
                "cycle": Edges(_ticks(handler), cycle % 2 == 1),
                "echo": Edges(_ticks(handler[answered] + 3600), level[answered]),
                "sync0": _pulses(pulses, pulses + self.period_ns // 10, rising=True),
                "stimulus": Edges(_ticks(cycle[asked] * self.period_ns + phase), level[asked]),
                "tag": Edges(_ticks(handler + 4200), np.zeros(len(cycle), np.bool_)),
            }
            gaps: tuple[Gap, ...] = ()
            if not seen.all():
                start, end = _ticks(np.array([self.lost.start, self.lost.stop]) * self.period_ns)
                gaps = (Gap(int(start), int(end), 2 * len(self.lost), "the link lost them"),)
            yield Chunk(
                {pin: edges[pin] for pin in self.pins if pin in wanted},
                int(_ticks((numbers[-1:] + 1) * self.period_ns)[0]),
                Tags(edges["tag"].ticks, cycle & 0xFFFF) if "tag" in self.pins else None,
                gaps,
            )


def _at(cycle: Int64s, values_ns: Mapping[int, int]) -> Int64s:
    spread = np.zeros(len(cycle), np.int64)
    for number, value_ns in values_ns.items():
        if cycle[0] <= number <= cycle[-1]:
            spread[cycle == number] = value_ns
    return spread


def _ticks(time_ns: Int64s) -> Int64s:
    return _ORIGIN_TICKS + time_ns // TICK_NS


def _pulses(start_ns: Int64s, end_ns: Int64s, *, rising: bool) -> Edges:
    ticks = _ticks(np.column_stack((start_ns, end_ns)).ravel())
    return Edges(ticks, np.tile([rising, not rising], len(start_ns)))
