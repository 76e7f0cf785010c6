"""Each preset's tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wiretick.gate.summary_paths import value_at
from wiretick.matrix import yoon
from wiretick.matrix.runner import Measured

_CLOCKS = ("external", "internal")
_ABSENT = "-"


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int
    """How many columns on the left are names, and not figures."""
    notes: list[str]

    def text(self) -> str:
        """Lay it out in full: folding a line would split its figures."""
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        lines = [
            "  ".join(
                word.ljust(width) if column < self.labels else word.rjust(width)
                for column, (word, width) in enumerate(zip(row, widths, strict=True))
            ).rstrip()
            for row in (self.header, ["-" * width for width in widths], *self.rows)
        ]
        return "\n".join([self.title, "", *lines, *self.notes, ""])


def tabulate(preset: str, cells: Sequence[Measured]) -> list[Table]:
    """Return a table for each load."""
    by_load = defaultdict(list)
    for measured in cells:
        by_load[measured.cell.load].append(measured)
    build = {"yoon": _yoon, "proctor": _proctor, "shield": _shield}[preset]
    return [
        build(load, row) if any(each.summary for each in row) else _unmeasured(load, row)
        for load, row in by_load.items()
    ]


def _unmeasured(load: str, cells: list[Measured]) -> Table:
    rows = [[each.cell.variant, "; ".join(each.notes())] for each in cells]
    return Table(f"No figures, load: {load}", ["cell", "why"], rows, 2, [])


def _yoon(load: str, cells: list[Measured]) -> Table:
    paper = yoon.PERIODS_US.get(load)
    rows = [["refused", "", *(",".join(each.refused) or _ABSENT for each in cells)]]
    missed = (value_at(each.summary or {}, ("missed_cycles",)) for each in cells)
    rows.append(
        ["missed cycles", "external", *(_ABSENT if n is None else f"{n:,}" for n in missed)]
    )
    for share, statistic in yoon.PERIODS_US["none"]:
        path = ("period_ns", "min") if statistic == "min" else ("trimmed", share, statistic)
        name = statistic if statistic == "min" else f"{share} % {statistic}"
        for clock in _CLOCKS:
            label = name if clock == _CLOCKS[0] else ""
            rows.append([label, clock, *(_us(each, clock, *path) for each in cells)])
        if paper:
            column = paper[share, statistic]
            rows.append(["", "paper", *(f"{column[each.cell.variant]:,.2f}" for each in cells)])
    notes = [
        "P: priority, M: locked memory, C: own CPU, S: spinning sleep.",
        "N %: the shortest N % of the periods.",
    ]
    if paper:
        notes.append("paper: Yoon, Song and Lee (2009), by the internal clock of their machine.")
    header = ["", "", *(each.cell.variant for each in cells)]
    return Table(f"Periods in µs, load: {load}", header, rows, 2, [*notes, *_notes(cells)])


def _proctor(load: str, cells: list[Measured]) -> Table:
    header = ["period", "compensation", "refused", "clock", "cycle Jmax", "period Jmax", "TIE sd"]
    header += ["lateness p50", "Jmax gain", "predicted", "polling", "CPU"]
    plain = {each.cell.bench.period: each for each in cells if each.cell.variant.endswith("none")}
    rows = []
    for each in cells:
        names = [*each.cell.variant.split(), ",".join(each.refused) or _ABSENT]
        loads = [
            value_at(each.status, ("compensation", f"{key}_load")) if each.summary else None
            for key in ("predicted", "polling", "measured")
        ]
        for clock in _CLOCKS if each.cell.bench.master.options.bus else _CLOCKS[1:]:
            before, after = (
                value_at(run.summary or {}, (clock, "period_jitter_jmax_ns"))
                for run in (plain[each.cell.bench.period], each)
            )
            rows.append(
                [
                    *names,
                    clock,
                    _us(each, clock, "cycle_to_cycle_jmax_ns"),
                    _us(each, clock, "period_jitter_jmax_ns"),
                    _us(each, clock, "tie_ns", "sd"),
                    _us(each, clock, "lateness_ns", "p50", digits=3),
                    f"{before / after:.3g}×" if before and after else _ABSENT,
                    *(_ABSENT if share is None else f"{100 * share:.1f} %" for share in loads),
                ]
            )
            names, loads = [""] * len(names), []
            rows[-1] += [""] * (len(header) - len(rows[-1]))
    notes = [
        "Jmax gain: the period Jmax without compensation, over this one.",
        "predicted, polling: the load of compensating, by Proctor's formula and as measured.",
        "CPU: the whole loop's load. Periods without an external row ran without the bus.",
        "Proctor measured, at 500 µs on real-time Linux: cycle Jmax 5.66, period Jmax 3.60, "
        "and with subtasks 0.098 (37×).",
    ]
    return Table(f"Jitter in µs, load: {load}", header, rows, 4, [*notes, *_notes(cells)])


def _shield(load: str, cells: list[Measured]) -> Table:
    statistics = ("min", "max", "mean", "sd")
    rows = []
    for each in cells:
        names = [each.cell.variant, ",".join(each.refused) or _ABSENT]
        for name, path in (
            ("external period", ("external", "period_ns")),
            ("internal period", ("internal", "period_ns")),
            ("lateness", ("internal", "lateness_ns")),
        ):
            rows.append([*names, name, *(_us(each, *path, key) for key in statistics)])
            names = ["", ""]
    header = ["system", "refused", "", *statistics]
    return Table(f"A 64 Hz task in µs, load: {load}", header, rows, 3, list(_notes(cells)))


def _us(measured: Measured, *path: str, digits: int = 2) -> str:
    value_ns = value_at(measured.summary or {}, path)
    return _ABSENT if value_ns is None else f"{value_ns / 1000:,.{digits}f}"


def _notes(cells: list[Measured]) -> Iterator[str]:
    variants = defaultdict(list)
    for each in cells:
        for note in each.notes():
            variants[note].append(each.cell.variant)
    yield from (f"{', '.join(names)}: {note}" for note, names in variants.items())
    if any(value_at(each.summary or {}, ("source", "virtual")) for each in cells):
        yield "On the virtual bench the external clock derives from the host's."
