"""The round trip through 59 virtual slaves, beside a bare reflector on the same veth pair."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.results import Figure, report
from wiretick.bench.cable import MASTER_INTERFACE, SLAVE_INTERFACE, lay_cable

ROOT = Path(__file__).resolve().parent.parent
SLAVES = 59
FRAMES = 5000
GOAL = 1.3
PATIENCE_S = 100
UNLIKE_PLACES = (
    "The scheduler can leave the reflector on the sender's CPU and the model on another, "
    "which must first wake up."
)


@contextlib.contextmanager
def _serving(command: Sequence[str | Path]) -> Iterator[None]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (server.stdout and server.stdout.readline().startswith("ready")):
                raise RuntimeError(f"did not start: {command}")
            yield
        finally:
            server.terminate()


def _output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, timeout=PATIENCE_S)


def _medians_us(tool: Path, master_cpus: list[str], slave_cpus: list[str]) -> tuple[float, float]:
    with lay_cable("veth", tool.parent) as cable:
        master = (*cable.prefix, "taskset", "-c", ",".join(master_cpus))
        slave = (*cable.prefix, "taskset", "-c", ",".join(slave_cpus))
        serve = ("-m", "wiretick", "slave", "--iface", SLAVE_INTERFACE, "--slaves", str(SLAVES))
        with (
            _serving([*slave, sys.executable, *serve, "--no-pace"]),
            _serving([*slave, tool, "reflect", SLAVE_INTERFACE]),
        ):
            to_op = ROOT / "rig/pysoem_master.py"
            _output(*master, sys.executable, to_op, MASTER_INTERFACE, "0")
            lines = _output(*master, tool, "ping", MASTER_INTERFACE, str(SLAVES), str(FRAMES))
    times_us = [int(word) / 1000 for word in lines.split()]
    return statistics.median(times_us[0::2]), statistics.median(times_us[1::2])


def _figure(
    name: str, medians_us: tuple[float, float], at_most: float | None, cause: str = ""
) -> Figure:
    model_us, reflector_us = medians_us
    return Figure(
        name,
        model_us / reflector_us,
        "×",
        at_most=at_most,
        detail=f"{model_us:.1f} µs against {reflector_us:.1f} µs",
        if_missed=cause,
    )


def main() -> None:
    cpus = [str(cpu) for cpu in sorted(os.sched_getaffinity(0))]
    placements = [("Median round trip, against the reflector's", cpus, cpus, UNLIKE_PLACES)]
    if len(cpus) > 1:
        cause = "The model's own work is large beside the time to wake a CPU."
        placements.append(("With each end held to a CPU of its own", cpus[-1:], cpus[:1], cause))
    with tempfile.TemporaryDirectory() as scratch:
        tool = Path(scratch, "round_trip")
        _output("cc", "-O2", ROOT / "benchmarks/_round_trip.c", "-o", tool)
        figures = [
            _figure(name, _medians_us(tool, master_cpus, slave_cpus), GOAL, cause)
            for name, master_cpus, slave_cpus, cause in placements
        ]
        together = _medians_us(tool, cpus[:1], cpus[:1])
        figures.append(_figure("With both ends held to one CPU", together, None))
    report(
        f"Round trip through {SLAVES} virtual slaves",
        f"""pysoem takes `wiretick slave --slaves {SLAVES} --no-pace` to OP. A C program then sends
        one LRW over all their data each millisecond, and checks its working counter. It sends the
        same frame to a blocking `recv` and `send` loop, with the same priority and on the same veth
        pair; the two take turns in blocks of 100, for {FRAMES:,} frames each. In the first row
        the scheduler places all three, which can favour either side severalfold. Only the other
        rows compare like with like.""",
        figures,
    )


if __name__ == "__main__":
    main()
