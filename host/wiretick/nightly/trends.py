"""Draws each scenario's figures over the nights, with its changes marked."""

import base64
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan, nan
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from wiretick.errors import UsageError
from wiretick.gate.baseline import LEAST_NIGHTS
from wiretick.gate.metrics import readings
from wiretick.gate.outputs import printable
from wiretick.gate.summary_paths import number_at
from wiretick.gate.verdict import Result
from wiretick.nightly.changes import Change, find_changes
from wiretick.nightly.store import Record, Store

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MARKS = {Result.FAIL: "#f6c6c0", Result.INVALID: "#dddddd"}
_MOST_TICKS = 10
_LABEL: dict[str, Any] = {
    "rotation": 90,
    "ha": "center",
    "va": "top",
    "fontsize": 8,
    "parse_math": False,
    "bbox": {"facecolor": "white", "linewidth": 0.5, "pad": 2},
}


@dataclass(frozen=True)
class Trend:
    """One scenario's history."""

    scenario: str
    records: Sequence[Record]
    changes: Sequence[Change]

    @property
    def without_change(self) -> str:
        """What it means that `changes` is empty."""
        if sum(record.measured for record in self.records) <= LEAST_NIGHTS:
            return f"Too little history to find a change; it takes {LEAST_NIGHTS + 1} valid nights."
        return "No change was found."

    def to_dict(self) -> dict[str, Any]:
        nights = [
            {
                "night": record.night.id,
                "started": record.night.started.isoformat(timespec="seconds"),
                "commit": record.night.commit,
                "run": record.run,
                "result": record.verdict.result,
                "problems": record.verdict.problems(),
                "pruned": record.pruned,
                "figures": _figures(record),
            }
            for record in self.records
        ]
        return {"nights": nights, "changes": [change.to_dict() for change in self.changes]}


def load_trends(store: Store, scenarios: Sequence[str] = (), last: int = 365) -> list[Trend]:
    """Read the last so many nights of the scenarios that are named, or else of all."""
    known, trends = store.scenarios(), []
    for name in scenarios or known:
        if name not in known:
            raise UsageError(f"{store.path} has no scenario {name!r}; it has {', '.join(known)}")
        records = store.records(name)[-last:]
        trends.append(Trend(name, records, find_changes(records)))
    if not trends:
        raise UsageError(f"{store.path} holds no night yet")
    return trends


def write_trends(trends: Sequence[Trend], path: Path, results: Path) -> None:
    """Write HTML, PNG or SVG, by the extension. The page links to the runs in `results`."""
    suffix = path.suffix.lower()
    if suffix not in (".html", ".png", ".svg"):
        raise UsageError(f"{path}: end the name in .html, .png or .svg")
    path.parent.mkdir(parents=True, exist_ok=True)
    if suffix == ".html":
        page = _page(trends, os.path.relpath(results, path.parent))
        path.write_text(page, encoding="utf-8", errors="replace")
    else:
        _draw(trends).savefig(path, dpi=120)


def _figures(record: Record) -> dict[str, float]:
    found = readings(record.summary) if record.measured else {}
    return {name: reading.value for name, reading in found.items()}


def _longest_excess_us(record: Record) -> float:
    """The longest period above the median. It is too erratic to test, but worth seeing."""
    for side in ("external", "internal") if record.measured else ():
        longest, usual = (number_at(record.summary, side, "period_ns", x) for x in ("max", "p50"))
        if longest is not None and usual is not None:
            return max(longest - usual, 1) / 1000
    return nan


def _page(trends: Sequence[Trend], results: str) -> str:
    import jinja2

    def picture(trend: Trend) -> str:
        image = io.BytesIO()
        _draw([trend]).savefig(image, format="svg")
        return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"

    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    return pages.get_template("history.html").render(
        trends=trends,
        picture=picture,
        report=lambda record: quote(os.fsencode(f"./{results}/{record.run}/report.html")),
    )


def _draw(trends: Sequence[Trend]) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4.6 * len(trends)), layout="constrained")
    grid = figure.add_gridspec(2 * len(trends), height_ratios=[3, 1] * len(trends))
    for row, trend in enumerate(trends):
        times = figure.add_subplot(grid[2 * row])
        _draw_trend(trend, times, figure.add_subplot(grid[2 * row + 1], sharex=times))
    return figure


def _draw_trend(trend: Trend, times: "Axes", misses: "Axes") -> None:
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    records = list(trend.records)
    nights = [readings(record.summary) if record.measured else {} for record in records]
    samples = {name: reading for night in nights for name, reading in night.items()}
    for name, sample in samples.items():
        values = [night[name].value if name in night else nan for night in nights]
        if name == "missed cycles" or (sample.is_rate and any(value > 0 for value in values)):
            misses.plot(values, ".-", clip_on=False, label=name)
        elif sample.unit == "ns" and any(value > sample.floor for value in values):
            style = ".-" if name.startswith("period") else ".--"
            times.plot([max(value, 1) / 1000 for value in values], style, label=name)
    longest = [_longest_excess_us(record) for record in records]
    if not all(map(isnan, longest)):
        times.plot(longest, "_", color="#555555", label="period jitter max")
    if times.lines:
        times.set_yscale("log")
        low, high = times.get_ylim()
        times.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,)))
        times.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
        times.yaxis.set_minor_formatter(NullFormatter())
    for axes in (times, misses):
        if axes.lines:
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
        axes.grid(axis="y", alpha=0.3)
        for x, record in enumerate(records):
            if colour := _MARKS.get(record.verdict.result):
                axes.axvspan(x - 0.5, x + 0.5, color=colour, alpha=0.6, linewidth=0)
    for change in trend.changes:
        edge = records.index(change.record) - 0.5
        for axes in (times, misses):
            axes.axvline(edge, color="black", linewidth=1)
        label = f"{change.direction} {printable(change.record.night.commit or '')[:12]}"
        times.text(edge, 0.97, label, transform=times.get_xaxis_transform(), **_LABEL)
    ticks = range(0, len(records), -(-len(records) // _MOST_TICKS))
    misses.set_xticks(
        ticks, [f"{records[x].night.started:%b %d}\n#{records[x].night.id}" for x in ticks]
    )
    misses.set(ylabel="per million", xlim=(-0.5, len(records) - 0.5), ylim=(0, None))
    times.set_ylabel("µs")
    times.tick_params(labelbottom=False)
    title = f"{printable(trend.scenario)} (red: failed; grey: invalid; line: a change began)"
    times.set_title(title, loc="left", parse_math=False)
