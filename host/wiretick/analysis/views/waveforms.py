"""Cuts the signals around a few chosen cycles out of a recording."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from wiretick.data import Chunk

MOST_EDGES = 200


@dataclass
class Excerpt:
    """One channel within a cutting."""

    level: bool | None = None
    """Before the cutting's first edge, if the channel has moved by then."""
    count: int = 0
    time_ns: list[float] = field(default_factory=list)
    """From the cycle's event. Only the first `MOST_EDGES` of `count` are kept."""
    rising: list[bool] = field(default_factory=list)
    """Empty for events without a direction."""


@dataclass
class Cutting:
    """A span of the recording around one cycle event."""

    event_ticks: int
    from_ns: float
    to_ns: float
    signals: dict[str, Excerpt] = field(default_factory=dict)
    gaps_ns: list[tuple[float, float]] = field(default_factory=list)
    """Where the instrument lost events."""


class Cutter:
    """Fills cuttings from a pass over a recording."""

    def __init__(
        self, cuttings: Sequence[Cutting], channels: Sequence[str], tick_ns: float
    ) -> None:
        self._cuttings, self._channels, self._tick_ns = cuttings, channels, tick_ns
        spans = [
            [each.event_ticks + round(ns / tick_ns) for ns in (each.from_ns, each.to_ns)]
            for each in cuttings
        ]
        self._spans = np.array(spans, object).clip(-(2**63), 2**63 - 1).astype(np.int64)

    def feed(self, chunk: Chunk) -> None:
        """Take the next chunk."""
        for name in self._channels:
            if (edges := chunk.edges.get(name)) is None:
                continue
            places = np.searchsorted(edges.ticks, self._spans).tolist()
            for cutting, (first, end) in zip(self._cuttings, places, strict=True):
                signal = cutting.signals.setdefault(name, Excerpt())
                if first and edges.rising is not None:
                    signal.level = bool(edges.rising[first - 1])
                if first == end:
                    continue
                kept = slice(first, min(end, first + MOST_EDGES - len(signal.time_ns)))
                signal.count += end - first
                since_ticks = edges.ticks[kept] - cutting.event_ticks
                signal.time_ns += (since_ticks * self._tick_ns).tolist()
                if edges.rising is not None:
                    signal.rising += edges.rising[kept].tolist()
        for gap in chunk.gaps:
            for cutting in self._cuttings:
                start_ns = (gap.start_ticks - cutting.event_ticks) * self._tick_ns
                end_ns = (gap.end_ticks - cutting.event_ticks) * self._tick_ns
                overlaps = start_ns < cutting.to_ns and end_ns > cutting.from_ns
                if overlaps and len(cutting.gaps_ns) < MOST_EDGES:
                    cutting.gaps_ns.append((start_ns, end_ns))
