"""Puts the benchmarks' figures into the text of docs/benchmarks.md.

The page is the only record of the figures. Each benchmark has three things on it: its rows in the
table of headlines, its missed goals and its section. The first two link to the third, which is how
they are found again when only another benchmark is rerun.
"""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from benchmarks.results import Figure, Headline, Result

_NO_PEER = "no peer"
_RAN_ON = "This ran on "


@dataclass(frozen=True)
class _Part:
    """What one benchmark adds to the page."""

    headlines: list[str]
    missed: list[str]
    section: str
    machine: str


def updated(page: str, names: Iterable[str], results: Mapping[str, Result], machine: str) -> str:
    """Return the page with new results from `machine`. The others keep what it says of them.

    The opening names the machine of most benchmarks, and each other section names its own.
    """
    known = _parts_of(page)
    known |= {name: _part(name, result, machine) for name, result in results.items()}
    parts = [known[name] for name in names if name in known]
    machines = Counter(part.machine for part in parts)
    usual = max(machines, key=machines.__getitem__, default=machine)
    exception = " A section that ran on another machine says so." * (len(machines) > 1)
    opening = "<!-- Written by `make bench`. Do not edit. -->\n# Benchmarks\n\n" + _filled(
        f"These are the figures of `make bench` on {usual}. A peer is another way to do the same "
        f"job, measured in the same run.{exception} Nothing here ran on a real slave or "
        "timestamper. An emulated figure comes from a real kernel under QEMU, with one CPU and no "
        "caches, in time that is counted in instructions."
    )
    headlines = [row for part in parts for row in part.headlines]
    headlines.sort(key=lambda row: f"| {_NO_PEER} |" in row)
    blocks = [
        opening,
        _table(("Figure", "wiretick", "Peer", "The peer's figure", "Goal", "Basis"), headlines),
        _filled(
            "Each link leads to the method, the goal and the other figures. The method ends with "
            "the benchmark's name and date, and `make bench ONLY=name` reruns that one alone."
        ),
        "## Goals that are missed",
        "\n".join(item for part in parts for item in part.missed) or "None.",
    ]
    for part in parts:
        blocks.append(part.section)
        if part.machine != usual:
            blocks.append(_filled(f"{_RAN_ON}{part.machine}."))
    return "\n\n".join(blocks) + "\n"


def _filled(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, 100, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False
    )


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _table(columns: Sequence[str], rows: Iterable[str]) -> str:
    return "\n".join([_row(*columns), _row(*["---"] * len(columns)), *rows])


def _anchor(title: str) -> str:
    """Return the link to a heading, as GitHub spells it."""
    return "#" + re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def _headline_row(figure: Figure, anchor: str) -> str:
    headline = figure.headline or Headline(figure.name)
    return _row(
        f"[{headline.name}]({anchor})",
        headline.ours or figure.amount,
        headline.peer or _NO_PEER,
        headline.theirs,
        {None: "", True: "met", False: "**missed**"}[figure.met],
        figure.basis,
    )


def _missed_goals(result: Result) -> list[str]:
    """Return one item for each cause, with the goals that it spoils below it."""
    by_cause = defaultdict(list)
    for figure in result.figures:
        if figure.met is False:
            said = f"  - {figure.name}: {figure.amount}, where the goal is {figure.goal}."
            by_cause[figure.if_missed or "The cause is not known."].append(_filled(said, "    "))
    link = f"[{result.title}]({_anchor(result.title)})"
    return [
        "\n".join([_filled(f"- {link}. {cause}", "  "), *goals])
        for cause, goals in by_cause.items()
    ]


def _part(name: str, result: Result, machine: str) -> _Part:
    rows = []
    for figure in result.figures:
        if figure.met is False or not figure.only_if_missed:
            goal = f"**missed:** {figure.goal}" if figure.met is False else figure.goal
            rows.append(_row(figure.name, figure.amount, goal, figure.basis, figure.detail))
    method = _filled(f"{result.method} (`{name}`, {result.date})")
    table = _table(("Figure", "Value", "Goal", "Basis", "Detail"), rows)
    marked = [figure for figure in result.figures if figure.headline] or result.figures[:1]
    return _Part(
        [_headline_row(figure, _anchor(result.title)) for figure in marked],
        _missed_goals(result),
        f"## {result.title}\n\n{method}\n\n{table}",
        machine,
    )


def _parts_of(page: str) -> dict[str, _Part]:
    usual = re.search(r"`make bench` on (.*?)\. A peer", " ".join(page.split()))
    if usual is None:
        return {}
    opening, listing, *sections = re.split(r"\n\n(?=## )", page.rstrip())
    missed = re.findall(r"^- .*(?:\n  .*)*", listing, re.MULTILINE)
    parts = {}
    for whole in sections:
        section, _, own = whole.partition(f"\n\n{_RAN_ON}")
        link = "](" + _anchor(section.partition("\n")[0].removeprefix("## ")) + ")"
        if found := re.search(r"\(`(\w+)`,\s[\d-]+\)\n", section):
            parts[found[1]] = _Part(
                [row for row in opening.splitlines() if link in row],
                [item for item in missed if link in item],
                section,
                " ".join(own.split()).removesuffix(".") or usual[1],
            )
    return parts
