"""Writes the wiring page from wiring.toml, and has WireViz draw its diagrams."""

import hashlib
import json
import subprocess
import tempfile
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

DOCS = Path(__file__).resolve().parents[2] / "docs"
PAGE = DOCS / "reference/wiring.md"
WIRES: dict[str, dict[str, Any]] = tomllib.loads(
    Path(__file__).with_name("wiring.toml").read_text()
)
CONTROLLERS = ("et1100", "ax58100", "lan9252")
BOARDS = ("ulx3s", "icebreaker")
DIAGRAMS = (("et1100", "ulx3s"), ("lan9252", "icebreaker"))
_TITLES = {"nucleo": "Nucleo-F446RE", "icebreaker": "iCEBreaker"}


def _title(part: str) -> str:
    return _TITLES.get(part, part.upper())


def _signal(name: str) -> str:
    return name.partition("_")[0]


def _cell(pin: str | Sequence[str] | None) -> str:
    if pin is None or isinstance(pin, str):
        return pin or ""
    return f"{pin[0]} ({pin[1]})" if pin[1] else pin[0]


def _table(names: Iterable[str], parts: Sequence[str], *, inputs: bool) -> Iterator[str]:
    rows = [["Signal", "Driven by", *["Input"] * inputs, *map(_title, parts)]]
    rows.append(["---"] * len(rows[0]))
    for name in names:
        wire = WIRES[name]
        source = wire.get("source", "").replace("nucleo", "Nucleo")
        number = [str(wire.get("input", ""))] * inputs
        rows.append([f"`{_signal(name)}`", source, *number, *(_cell(wire.get(p)) for p in parts)])
    return (f"| {' | '.join(row)} |" for row in rows)


def diagram_path(controller: str, board: str) -> Path:
    return DOCS / f"images/wiring-{controller}-{board}.svg"


def page() -> str:
    """Return the page's text."""
    to_controller = [name for name, wire in WIRES.items() if wire.keys() & CONTROLLERS]
    to_board = [name for name, wire in WIRES.items() if wire.keys() & BOARDS]
    lines = [
        "<!-- Generated from rig/wiring/wiring.toml by `make wiring`. Do not edit. -->",
        "# Wiring\n",
        "Read about [voltages and ground](../guides/bench.md#voltages-and-ground) first.",
        "No bench has been built from these tables yet.\n",
        "Each row is one wire. A pin is given by its name on the board, with the chip's own pin in",
        "brackets: `D13 (PA5)` is the Nucleo's D13, which is the STM32's PA5. The bench file's",
        "page says [what each signal means](bench-file.md#channels).\n",
        "## The slave controller to the Nucleo\n",
        "For the slave controllers, the table has the chip's name for each signal. Your board's",
        "manual says where that is. Wire only the `select` row that names your controller.\n",
        *_table(to_controller, ("nucleo", *CONTROLLERS), inputs=False),
        "\n## The Nucleo to the timestamper\n",
        "`response`, `reference` and `trigger` are optional. `irq` and `sync0` go from the slave",
        "controller to both boards. Their Arduino pins on the Nucleo are taken already, so take",
        "them from its Morpho header, which repeats each Arduino pin.\n",
        *_table(to_board, ("nucleo", *BOARDS), inputs=True),
        "\n## Diagrams\n",
        "Either controller goes with either timestamper.",
    ]
    for controller, board in DIAGRAMS:
        name = diagram_path(controller, board).name
        lines.append(f"\n![{_title(controller)}, Nucleo and {_title(board)}](../images/{name})")
    return "\n".join(lines) + "\n"


def harness(controller: str, board: str) -> str:
    """Return WireViz's input for one bench. JSON is YAML."""
    connectors: dict[str, dict[str, Any]] = {}
    cables, connections = {}, []
    for left, cable, right in ((controller, "SPI", "nucleo"), ("nucleo", "signals", board)):
        wires = {name: wire for name, wire in WIRES.items() if {left, right} <= wire.keys()}
        ends = []
        for part in (left, right):
            pins = [wire[part] if part in CONTROLLERS else wire[part][0] for wire in wires.values()]
            known = connectors.setdefault(_title(part), {"pins": [], "show_pincount": False})[
                "pins"
            ]
            known += [pin for pin in pins if pin not in known]
            ends.append({_title(part): pins})
        cables[cable] = {
            "category": "bundle",
            "colors": [wire["colour"] for wire in wires.values()],
            "wirelabels": list(map(_signal, wires)),
            "length": "15 cm",
        }
        connections.append([ends[0], {cable: list(range(1, len(wires) + 1))}, ends[1]])
    return json.dumps({"connectors": connectors, "cables": cables, "connections": connections})


def stamp(controller: str, board: str) -> str:
    """Ends a diagram, to show what it was drawn from. Its layout varies with Graphviz's version."""
    return f"<!-- harness {hashlib.sha256(harness(controller, board).encode()).hexdigest()} -->\n"


def main() -> None:
    PAGE.write_text(page())
    for parts in DIAGRAMS:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder) / "harness.yml"
            source.write_text(harness(*parts))
            subprocess.run(["wireviz", "--format", "s", source], check=True, stdout=subprocess.PIPE)
            diagram_path(*parts).write_text(source.with_suffix(".svg").read_text() + stamp(*parts))


if __name__ == "__main__":
    main()
