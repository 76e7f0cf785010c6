"""What a run counts instead of timing it: missed cycles, lost frames, and the like.

Such things come in bursts. One stall may miss thirty cycles, and is still only one piece of
evidence, so each count comes with the sizes of its separate episodes.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from wiretick.gate.summary_paths import number_at, numbers_at, value_at

_EPISODE_CYCLES = 100
_EPISODE_NS = 100_000_000
"""All that happens within so many cycles of an episode's start, or so long, belongs to it."""

_LISTED = {
    "frames missing on the wire": ("crosscheck", "missing_on_wire_count", "missing_on_wire"),
    "frames never received": ("crosscheck", "never_received_count", "never_received"),
    "delays unseen by the host": ("crosscheck", "unseen_by_host_count", "unseen_by_host"),
    "pulses without a frame": ("sync0", "pulses_without_frame", "empty_pulses"),
    "pulses with two frames": ("sync0", "pulses_with_two_frames", ""),
}
"""By its name in the baseline: the summary's group, its count, and its list of the first."""
_CHANCES = {
    "crosscheck": ("matched_cycles", "missing_on_wire_count"),
    "sync0": ("pulses",),
}
"""The counts of each group that add up to how often it could have gone wrong."""


@dataclass(frozen=True)
class Mishaps:
    """How often one thing went wrong in a run."""

    count: int
    chances: int
    episodes: tuple[int, ...]
    """The sizes of those that the summary shows, the largest first."""
    complete: bool
    """There are no others."""


def mishaps(summary: Mapping[str, Any]) -> Iterator[tuple[str, Mishaps]]:
    """Yield each count that the run has."""
    missed, events = number_at(summary, "missed_cycles"), number_at(summary, "events")
    if missed is not None and events is not None and missed >= 0 and events >= 1:
        deadlines = events + missed + max(number_at(summary, "merged_cycles") or 0, 0)
        yield "missed cycles", _missed(summary, int(missed), int(deadlines))
    for name, (group, counter, listing) in _LISTED.items():
        count = number_at(summary, group, counter)
        chances = sum(number_at(summary, group, key) or 0 for key in _CHANCES[group])
        if count is not None and count >= 0 and chances >= 1:
            listed = numbers_at(summary, group, listing)
            sizes = episodes(summary, ((cycle, 1) for cycle in listed))
            yield name, Mishaps(int(count), int(max(chances, count)), sizes, len(listed) >= count)
    served = number_at(summary, "sync0", "margin_ns", "count")
    if served is not None and events is not None and events >= max(served, 1):
        yield "frames without a pulse", Mishaps(int(events - served), int(events), (), False)


def episodes(summary: Mapping[str, Any], events: Iterable[tuple[float, int]]) -> tuple[int, ...]:
    """Add up events, each a cycle and a size, episode by episode. Returns the largest first."""
    period_ns = max(number_at(summary, "nominal_period_ns") or _EPISODE_NS, 1)
    length = max(_EPISODE_CYCLES, _EPISODE_NS / period_ns)
    sizes: list[int] = []
    start = -float("inf")
    for cycle, size in sorted(events):
        if cycle - start > length:
            start = cycle
            sizes.append(0)
        sizes[-1] += size
    return tuple(sorted(sizes, reverse=True))


def _missed(summary: Mapping[str, Any], missed: int, deadlines: int) -> Mishaps:
    """The summary lists no missed cycles, but its longest periods show where they were."""
    worst = value_at(summary, ("external", "worst_cycles"))
    usual_ns = max(number_at(summary, "nominal_period_ns") or 0, 1)
    gaps = []
    for each in worst if isinstance(worst, list) else ():
        cycle, period_ns = number_at(each, "cycle"), number_at(each, "period_ns")
        if cycle is not None and period_ns is not None and period_ns > 1.5 * usual_ns:
            gaps.append((cycle, min(round(period_ns / usual_ns) - 1, missed)))
    # A master that catches up has long periods, and misses nothing.
    sizes = episodes(summary, gaps)[:missed]
    complete = isinstance(worst, list) and len(gaps) < len(worst)
    return Mishaps(missed, deadlines, sizes, complete or not missed)
