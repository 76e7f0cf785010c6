"""How a benchmark hands in its figures.

To add one, write `benchmarks/AREA_NAME.py`, whose `main` ends as below, and run
`make bench ONLY=AREA_NAME`. Nothing else has to list it.

    headline = Headline("Sorting 10⁶ stamps", f"{ours_s:.1f} s", "`sort`", f"{theirs_s:.1f} s")
    speed = Figure("Faster than `sort`", theirs_s / ours_s, "×", at_least=2, headline=headline)
    report("Sorting", "Both sort the same seeded stamps, in turn.", [speed])
"""

import dataclasses
import datetime
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

FOLDER = Path(__file__).resolve().parent.parent / "build/benchmarks"


@dataclass(frozen=True)
class Headline:
    """Puts a figure into the table that opens the page, beside its peer."""

    name: str
    """What was measured, for a reader who has not seen the benchmark's section."""
    ours: str = ""
    """With its unit. By default it is the figure's own value."""
    peer: str = ""
    theirs: str = ""


@dataclass(frozen=True)
class Figure:
    """One number, and its goal if it has one."""

    name: str
    value: float
    unit: str = ""
    """`×` for a ratio to the peer."""
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""
    """The measurements behind a ratio, such as `0.52 s against 6.9 s`."""
    basis: Literal["measured", "simulated", "emulated", "timing report"] = "measured"
    """`emulated` is real software under QEMU, in time that is counted in instructions."""
    if_missed: str = ""
    """The cause, where it is known. It is shown only when the goal is missed."""
    headline: Headline | None = None
    """If no figure of a benchmark has one, its first stands in that table."""
    only_if_missed: bool = False
    """For a check that interests a reader only when it fails. The terminal always shows it."""

    @property
    def met(self) -> bool | None:
        """None for a figure without a goal. A value that is not a number meets none."""
        if self.at_least is None and self.at_most is None:
            return None
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )

    @property
    def amount(self) -> str:
        """The value with its unit."""
        return self._spell(self.value)

    @property
    def goal(self) -> str:
        """The goal in words, or nothing."""
        bounds = (("at least", self.at_least), ("at most", self.at_most))
        return ", ".join(f"{word} {self._spell(x)}" for word, x in bounds if x is not None)

    def _spell(self, value: float) -> str:
        rounded = value if float(value).is_integer() else float(f"{value:.3g}")
        return f"{rounded:,.12g} {self.unit}".strip()


@dataclass(frozen=True)
class Result:
    """All that one benchmark found."""

    title: str
    method: str
    date: str
    figures: Sequence[Figure]


def report(title: str, method: str, figures: Sequence[Figure]) -> None:
    """Print the figures and keep them for docs/benchmarks.md. `method` is a sentence or three."""
    print(title)
    for figure in figures:
        verdict = {None: "", True: f"meets {figure.goal}", False: f"MISSES {figure.goal}"}
        notes = "; ".join(filter(None, (figure.detail, verdict[figure.met])))
        print(f"  {figure.name}: {figure.amount}" + (f" ({notes})" if notes else ""))
    result = Result(title, " ".join(method.split()), datetime.date.today().isoformat(), figures)
    FOLDER.mkdir(parents=True, exist_ok=True)
    text = json.dumps(dataclasses.asdict(result), default=float)
    (FOLDER / f"{Path(sys.argv[0]).stem}.json").write_text(text)


def last_result(name: str) -> Result:
    """Return what a benchmark last reported."""
    fields = json.loads((FOLDER / f"{name}.json").read_text())
    for figure in fields["figures"]:
        figure["headline"] = figure["headline"] and Headline(**figure["headline"])
    return Result(**fields | {"figures": [Figure(**figure) for figure in fields["figures"]]})
