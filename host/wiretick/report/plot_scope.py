"""Draws the persistence view with Matplotlib, as the page first shows it."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from wiretick.analysis.result import Floats
from wiretick.analysis.views.bins import Bins
from wiretick.analysis.views.persistence import Sweeps, Trace
from wiretick.report import text
from wiretick.report.chart_model import round_step
from wiretick.report.plot import Box, add_axes, draw_colour_bar, write
from wiretick.report.scope import RAMP, TRIGGERS, trace_note

_PHOSPHOR = LinearSegmentedColormap.from_list("phosphor", np.array(RAMP) / 255)
_BACK, _GRID, _TEXT, _DIM = "#0a0e17", "#4a5a8066", "#dbe3f2", "#93a0b8"
_DIVISIONS = 10
_PIXELS_PER_POINT = 2
_LEAN = 8
_FINE_STEPS = (1, 1.5, 2, 3, 4, 5, 8)
_OVERVIEW_HEIGHT = 38

_Span = tuple[float, float]


def _fit(span_ns: _Span, tick_ns: float) -> _Span:
    """Return a time base's left edge and its division, as web/timebase.js does."""
    least_ns = max((span_ns[1] - span_ns[0]) / 8.5, tick_ns)
    division_ns = round_step(least_ns, _FINE_STEPS if least_ns > 10 * tick_ns else (1, 2, 5))
    return (round(sum(span_ns) / 2 / division_ns) - _DIVISIONS / 2) * division_ns, division_ns


def _autoset(sweeps: Sweeps, ends_ns: _Span) -> _Span:
    """Return the bulk of the edges if all of them would squeeze it, and else all."""
    low_ns = np.concatenate([bins.low_ns for bins in sweeps.measured])
    counts = np.concatenate([bins.count for bins in sweeps.measured])
    from_ns, to_ns = np.quantile(low_ns, [0.05, 0.95], weights=counts, method="inverted_cdf")
    bulk_ns = max(ends_ns[0], 2 * from_ns - to_ns), min(ends_ns[1], 2 * to_ns - from_ns)
    return bulk_ns if ends_ns[1] - ends_ns[0] > 2 * (bulk_ns[1] - bulk_ns[0]) else ends_ns


def _columns(bins: Bins, left_ns: float, span_ns: float, width: int) -> Floats:
    """Count the edges in each column. The first and the last hold those off the screen."""
    counts = np.zeros(width + 2)
    for end_ns in (bins.low_ns, bins.high_ns):
        column = np.floor((end_ns - left_ns) / span_ns * width).clip(-1, width) + 1
        counts += np.bincount(column.astype(np.intp), bins.count / 2, width + 2)
    return counts


def _lane(trace: Trace, sweeps: float, columns: tuple[Floats, Floats], height: int) -> Floats:
    """Return how many sweeps pass through each pixel of a lane."""
    rising, falling = columns
    width = len(rising) - 2
    level = np.linspace(1, -1, height)[:, None]
    lean = np.round(_LEAN * (0.35 * level + 0.65 * level**9)).astype(np.intp)
    picture = np.zeros((height, width))
    for counts, way in ((rising, -1), (falling, 1)):
        row = np.pad(counts[1:-1], _LEAN + 1)
        beam = np.maximum(row, np.maximum(np.roll(row, 1), np.roll(row, -1)))
        picture = np.maximum(picture, beam[np.arange(width) + _LEAN + 1 + way * lean])
    high = (trace.start_high + np.cumsum(rising - falling) * (not trace.impulses))[1:-1]
    picture[:3] = np.maximum(picture[:3], high)
    picture[-3:] = np.maximum(picture[-3:], sweeps - high)
    return picture


def _draw_lanes(figure: Figure, box: Box, sweeps: Sweeps, base: _Span) -> list[float]:
    """Draw a graticule with a lane for each trace, and return each lane's middle."""
    _, top, width, height = box
    axes = add_axes(figure, box)
    weights = np.array([2.5 if trace.measured else 1 for trace in sweeps.traces])
    bounds = 1 - np.append(0, np.cumsum(weights)) / weights.sum()
    lines: dict[str, Any] = {"colors": _GRID, "linewidth": 0.8, "zorder": 2, "clip_on": False}
    axes.vlines(np.linspace(0, 1, _DIVISIONS + 1), 0, 1, **lines)
    axes.hlines(bounds, 0, 1, **lines)
    screen = base[0], _DIVISIONS * base[1], round(width * _PIXELS_PER_POINT)
    for trace, upper, lower in zip(sweeps.traces, bounds, bounds[1:], strict=False):
        padding = min(24 / height, 0.15 * (upper - lower))
        rows = round((upper - lower - 2 * padding) * height * _PIXELS_PER_POINT)
        columns = _columns(trace.rising, *screen), _columns(trace.falling, *screen)
        counts = _lane(trace, sweeps.count, columns, rows)
        picture = _PHOSPHOR(np.log10(np.maximum(counts, 1)) / _decades(sweeps), bytes=True)
        picture[counts < 0.4] = 0
        extent = (0, 1, lower + padding, upper - padding)
        axes.imshow(picture, extent=extent, aspect="auto", interpolation="none", zorder=1)
    return list(top + height * (1 - (bounds[:-1] + bounds[1:]) / 2))


def _decades(sweeps: Sweeps) -> float:
    return float(np.log10(max(10, sweeps.count)))


def _measured_only(trace: Trace) -> Trace:
    """Leave out the edges that end a measured pulse, which would seem to lie beyond the maximum."""
    other = "falling" if "rising" in trace.measured else "rising"
    if other in trace.measured or not len(getattr(trace, other)):
        return trace
    none = Bins(np.empty(0), np.empty(0), np.empty(0))
    kept = {"rising": trace.rising, "falling": trace.falling, other: none}
    return Trace(trace.channel, kept["rising"], kept["falling"], trace.start_high, (), None)


def _draw_overview(
    figure: Figure, box: Box, sweeps: Sweeps, ends_ns: _Span, tick_ns: float, shown: _Span
) -> None:
    """Draw every measured edge, and where the lanes of the time base `shown` lie among them."""
    left, top, width, height = box
    base = _fit(ends_ns, tick_ns)

    def place(ns: float) -> float:
        return min(max((ns - base[0]) / (_DIVISIONS * base[1]), 0), 1)

    axes = add_axes(figure, box)
    start, end = place(shown[0]), place(shown[0] + _DIVISIONS * shown[1])
    funnel = [start, end, end, 1, 0, start], [1, 1, 0, -18 / height, -18 / height, 0]
    axes.fill(*funnel, color="#7083a838", linewidth=0, clip_on=False)
    subject = tuple(_measured_only(trace) for trace in sweeps.traces if trace.measured)
    _draw_lanes(figure, box, replace(sweeps, traces=subject), base)
    write(figure, left - 80, top + 12, "overview", color=_TEXT, size=12)
    write(figure, left - 80, top + 27, f"{text.time(base[1])}/div", color=_DIM, size=10)
    for ns, word, side, gap in ((ends_ns[0], "min", "right", -8), (ends_ns[1], "max", "left", 8)):
        axes.plot(place(ns), 1 + 5 / height, marker="v", color=_TEXT, markersize=6, clip_on=False)
        label = f"{word} {text.time(ns, 6)}"
        write(figure, left + place(ns) * width + gap, top - 9, label, color=_TEXT, ha=side)


def draw_scope(
    figure: Figure, box: Box, *, sweeps: Sweeps, tick_ns: float, clock: str, alarm: str
) -> None:
    """Draw one trigger's sweeps."""
    add_axes(figure, box).fill([0, 1, 1, 0], [0, 0, 1, 1], color=_BACK)
    left, top, width, height = box[0] + 92, box[1] + 108, box[2] - 152, box[3] - 158
    ends_ns = (
        min(bins.low_ns[0] for bins in sweeps.measured),
        max(bins.high_ns[-1] for bins in sweeps.measured),
    )
    left_ns, division_ns = base = _fit(_autoset(sweeps, ends_ns), tick_ns)
    overview = (left, top - 18 - _OVERVIEW_HEIGHT, width, _OVERVIEW_HEIGHT)
    _draw_overview(figure, overview, sweeps, ends_ns, tick_ns, base)
    middles = _draw_lanes(figure, (left, top, width, height), sweeps, base)
    for trace, middle in zip(sweeps.traces, middles, strict=True):
        name = text.printable(trace.channel, 9)
        write(figure, box[0] + 12, middle - 4, name, color=_TEXT, weight="bold", size=12)
        write(figure, box[0] + 12, middle + 10, trace_note(trace), color=_DIM, size=10)
    for step in range(_DIVISIONS + 1):
        ns, x = round(left_ns + step * division_ns, 6), left + width * step / _DIVISIONS
        write(
            figure, x, top + height + 13, text.time(ns, 10) if ns else "0", color=_DIM, ha="center"
        )
    bar = (left + width + 14, overview[1], 7, top + height - overview[1])
    draw_colour_bar(figure, bar, _PHOSPHOR, _decades(sweeps), _DIM)
    heading = (
        f"{text.time(division_ns)}/div     Trigger: {TRIGGERS[sweeps.trigger][0]}     "
        + text.counted(round(sweeps.count), "sweep")
    )
    right, bottom = box[0] + box[2] - 12, top + height + 36
    write(figure, box[0] + 12, box[1] + 18, heading, color=_TEXT, weight="bold", size=12)
    write(figure, box[0] + 12, bottom, clock, color=_DIM)
    write(figure, right, bottom, f"Tick {text.time(tick_ns)}", color=_DIM, ha="right")
    if alarm:
        plate = {"facecolor": "#b3261e", "linewidth": 0}
        write(
            figure, right, box[1] + 18, alarm, color="white", weight="bold", ha="right", bbox=plate
        )
