"""The cross-check without tags: how it, the report and the exports grow from 10⁶ to 10⁷ cycles."""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks._long_runs import require_truth, wiretick, write_run
from benchmarks._timing import Timed, median
from benchmarks.results import Figure, Headline, report

SHORT, LONG = 10**6, 10**7
PERIOD_NS = 1_000_000
ROUNDS = 3


def measure(folder: Path, cycles: int, rounds: int) -> dict[str, Timed]:
    """Return the median time of each command."""
    times, log, run = folder / "times.npy", folder / "log.bin", folder / f"run-{cycles}"
    truth = write_run(times, log, cycles, PERIOD_NS)
    wiretick(folder, "analyze", times, "--host-log", log, "--out", run)
    export = ("export", run, "--force", "--out")
    commands: dict[str, tuple[str | Path, ...]] = {
        "edges": ("analyze", "--json", times),
        "analysis": ("analyze", "--json", times, "--host-log", log),
        "report": ("report", run),
        "export of the cycles": (*export, folder / "out.csv"),
        "export of the stages": (*export, folder / "out.csv", "--table", "stages"),
    }
    runs = [[wiretick(folder, *each) for each in commands.values()] for _ in range(rounds)]
    found = dict(zip(commands, map(median, zip(*runs, strict=True)), strict=True))
    require_truth(json.loads(found["analysis"].output), truth, "pattern")
    return found


def main(rounds: int = ROUNDS) -> None:
    with tempfile.TemporaryDirectory() as name:
        short, long = (measure(Path(name), cycles, rounds) for cycles in (SHORT, LONG))
    edges, checked = long.pop("edges"), long["analysis"]
    report(
        "The cross-check without tags",
        f"""Whole commands on a simulated 1 kHz run with lost and delayed frames: a `.npy` of times
        and a binary log with all stamps. The cross-check must find every fault. The report and the
        exports analyse the run first. Each time is the median of {rounds}.""",
        [
            Figure(
                "10⁷ cycles with the log, against the times alone",
                checked.wall_s / edges.wall_s,
                "×",
                at_most=8,
                detail=f"{checked} against {edges}",
                headline=Headline(
                    "Cross-checking 10⁷ cycles without tags",
                    f"{checked.wall_s:.1f} s",
                    "no cross-check",
                    f"{edges.wall_s:.1f} s",
                ),
            ),
            *(
                Figure(
                    f"The {what}, 10⁷ cycles against 10⁶",
                    each.wall_s / short[what].wall_s,
                    "×",
                    at_most=11,
                    detail=f"{each} against {short[what]}",
                )
                for what, each in long.items()
            ),
            Figure("Peak memory", max(each.peak_mb for each in long.values()), "MB", at_most=500),
        ],
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
