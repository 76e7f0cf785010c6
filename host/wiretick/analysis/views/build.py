"""Goes through an analysis's streams, and keeps what the pictures need of them."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from wiretick.analysis.result import Analysis, Cycles, Floats, HostCycles, Pairs, Samples, Stream
from wiretick.analysis.views import series
from wiretick.analysis.views.heat import Heat
from wiretick.analysis.views.persistence import Overlay, Sweeps, within
from wiretick.analysis.views.waveforms import Cutter, Cutting
from wiretick.data import Chunk, Edges, Int64s, Source
from wiretick.data.passes import ahead, side_by_side
from wiretick.data.summary import Window, WorstCycle

STAGES = ("wakeup_ns", "compute_ns", "transmit_ns", "slave_ns", "receive_ns")
_MOST_WORST_CYCLES = 12
_HOST_SOURCE = Source("host log", Fraction(1), ("send",))

_Events = tuple[Int64s, Floats, Floats]
"""Ticks, time interval errors and periods."""
_NO_EVENTS: _Events = (np.empty(0, np.int64), np.empty(0), np.empty(0))


@dataclass
class CycleView:
    """One of the worst cycles, close up."""

    figures: WorstCycle
    cutting: Cutting | None = None
    stages_ns: dict[str, float] = field(default_factory=dict)
    """Those of `STAGES` that are known."""


@dataclass(frozen=True)
class Views:
    """What the pictures show beyond the summary. Its size does not grow with the run."""

    persistence: tuple[Sweeps, ...] = ()
    heat: Mapping[str, Heat] = field(default_factory=dict)
    """By `period` (minus the nominal one), `margin`, `delay` and `interrupt`."""
    worst: tuple[CycleView, ...] = ()


def build_views(analysis: Analysis) -> Views:
    """Compute the views, by the external clock or, without one, the master's."""
    summary = analysis.summary
    clock = series.best_clock(summary)
    stream = analysis.external if clock == "external" else analysis.internal
    if summary.window is None:
        return Views()
    if series.only_responses(summary):
        return _response_views(analysis, summary.window)
    if stream is None:
        return Views()
    found = {
        "period": series.period_error(analysis, clock),
        "margin": series.distribution(analysis, "sync0.margin_ns"),
        "delay": series.distribution(analysis, "crosscheck.delay_ns"),
    }
    tick_ns = series.tick_ns(summary)
    heat = {name: Heat(summary.window, each, tick_ns) for name, each in found.items() if each}
    figures = (series.best_timing(summary).worst_cycles or ())[:_MOST_WORST_CYCLES]
    worst = tuple(map(CycleView, figures))

    def count_periods(piece: Cycles) -> None:
        if "period" in heat and summary.nominal_period_ns:
            heat["period"].add(piece.time_ns, piece.period_ns - summary.nominal_period_ns)

    def count_margins(samples: Samples) -> None:
        heat["margin"].add(samples.time_ns, samples.value_ns)

    def count_pairs(pairs: Pairs) -> None:
        _note_stages(worst, pairs, pairs.time_ns, [view.figures.time_ns for view in worst])
        if "delay" in heat:
            heat["delay"].add(pairs.time_ns, pairs.transmit_ns)

    def note_host(host: HostCycles) -> None:
        _note_stages(worst, host, host.cycle, [view.figures.cycle for view in worst])

    readers: list[tuple[Stream[Any], Callable[[Any], None]]] = [(stream, count_periods)]
    if "margin" in heat:
        readers.append((analysis.samples["sync0.margin_ns"], count_margins))
    if analysis.pairs:
        readers.append((analysis.pairs, count_pairs))
    elif analysis.host and clock == "internal":
        readers.append((analysis.host, note_host))

    def pieces() -> Iterator[Cycles]:
        for number, piece in side_by_side(*(each() for each, _ in readers)):
            readers[number][1](piece)
            if number == 0:
                yield piece

    persistence = _overlay(analysis, cycles := ahead(pieces()), worst)
    for _ in cycles:
        pass
    return Views(persistence, heat, worst)


def _response_views(analysis: Analysis, window: Window) -> Views:
    """Overlay a responder's answers on the stimulus, as in Proctor's section 4."""
    path, recording = "latency.interrupt_ns", analysis.capture.recording
    assert recording is not None
    source = recording.source
    heat = Heat(window, analysis.distributions[path], float(source.tick_ns))
    start_ns = window.to_ns
    for samples in analysis.samples[path]():
        heat.add(samples.time_ns, samples.value_ns)
        start_ns = min(start_ns, int(samples.time_ns[0]))
    first, last = (
        (source.origin_ticks or 0) + round(ns / source.tick_ns) for ns in (start_ns, window.to_ns)
    )
    overlay = Overlay(source, "response", "both", None)
    for chunk in recording.chunks(overlay.channels):
        overlay.feed(within(chunk, first, last), *_NO_EVENTS)
    return Views(tuple(map(overlay.sweeps, overlay.triggers)), {"interrupt": heat})


def _note_stages(
    worst: tuple[CycleView, ...], piece: Pairs | HostCycles, keys: Int64s, wanted: list[int]
) -> None:
    for view, key, index in zip(worst, wanted, np.searchsorted(keys, wanted), strict=True):
        if index < len(keys) and keys[index] == key:
            known = {name: getattr(piece, name)[index] for name in STAGES if hasattr(piece, name)}
            view.stages_ns = {name: float(ns) for name, ns in known.items() if not np.isnan(ns)}


def _overlay(
    analysis: Analysis, pieces: Iterator[Cycles], worst: tuple[CycleView, ...]
) -> tuple[Sweeps, ...]:
    summary, recording = analysis.summary, analysis.capture.recording
    first = next(pieces, None)
    if first is None or summary.window is None:
        return ()
    pieces = itertools.chain([first], pieces)
    period_ns = summary.nominal_period_ns or 0
    channel = summary.source.channel
    if recording and channel and series.best_clock(summary) == "external":
        source = recording.source
        overlay = Overlay(source, channel, summary.source.edge, analysis.options.sync0 or "sync0")
        chunks = _with_events(recording.chunks(overlay.channels), pieces)
    else:
        source = _HOST_SOURCE
        overlay = Overlay(source, "send", None, None)
        chunks = (
            (Chunk({"send": Edges(each.ticks)}, int(each.ticks[-1])), _events(each))
            for each in pieces
        )

    def ticks_at(time_ns: float) -> int:
        since_ns = Fraction(time_ns) - int(first.time_ns[0])
        return int(first.ticks[0]) + round(since_ns / source.tick_ns)

    for view in worst:
        from_ns = -view.figures.period_ns - 1.5 * period_ns
        view.cutting = Cutting(ticks_at(view.figures.time_ns), from_ns, 2.5 * period_ns)
    cuttings = [view.cutting for view in worst if view.cutting]
    cutter = Cutter(cuttings, overlay.channels, float(source.tick_ns))
    # The window is in whole nanoseconds, which may hold several ticks.
    last_ticks = ticks_at(summary.window.to_ns) + math.ceil(1 / source.tick_ns) - 1
    for chunk, events in chunks:
        cutter.feed(chunk)
        overlay.feed(within(chunk, int(first.ticks[0]), last_ticks), *events)
        overlay.end_pulse(chunk, last_ticks)
        if chunk.end_ticks > ticks_at(summary.window.to_ns + round(3 * period_ns) + 1):
            break
    return tuple(overlay.sweeps(trigger) for trigger in overlay.triggers)


def _events(piece: Cycles) -> _Events:
    return piece.ticks, piece.tie_ns, piece.period_ns


def _with_events(
    chunks: Iterator[Chunk], pieces: Iterator[Cycles]
) -> Iterator[tuple[Chunk, _Events]]:
    """Give each chunk the cycle events that lie in it."""
    held = _NO_EVENTS
    for chunk in chunks:
        ends = [edges.ticks[-1] for edges in chunk.edges.values() if len(edges.ticks)]
        end = max(ends, default=-(2**63))
        while (not len(held[0]) or held[0][-1] <= end) and (piece := next(pieces, None)):
            held = (
                np.concatenate((held[0], piece.ticks)),
                np.concatenate((held[1], piece.tie_ns)),
                np.concatenate((held[2], piece.period_ns)),
            )
        count = np.searchsorted(held[0], end, "right")
        yield chunk, (held[0][:count], held[1][:count], held[2][:count])
        held = (held[0][count:], held[1][count:], held[2][count:])
