"""The round trip through 59 virtual slaves, beside a bare reflector on the same veth pair."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.results import Figure, Headline, report
from wiretick.bench.cable import MASTER_INTERFACE, SLAVE_INTERFACE, lay_cable

ROOT = Path(__file__).resolve().parent.parent
SLAVES = 59
FRAMES = 5000
GOAL = 1.3
PATIENCE_S = 100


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


def _medians_us(tool: Path, master_cpu: int, slave_cpu: int) -> tuple[float, float]:
    with lay_cable("veth", tool.parent) as cable:
        master = (*cable.prefix, "taskset", "-c", str(master_cpu))
        slave = (*cable.prefix, "taskset", "-c", str(slave_cpu))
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


def _figure(name: str, medians_us: tuple[float, float], *, leads: bool) -> Figure:
    model_us, reflector_us = medians_us
    ours, theirs = f"{model_us:.1f} µs", f"{reflector_us:.1f} µs"
    what = f"Round trip through {SLAVES} virtual slaves"
    return Figure(
        name,
        model_us / reflector_us,
        "×",
        at_most=GOAL if leads else None,
        detail=f"{ours} against {theirs}",
        if_missed="The model's own work is large beside the time to wake a CPU.",
        headline=Headline(what, ours, "a bare reflector", theirs) if leads else None,
    )


def main() -> None:
    first, last = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
    figures = []
    with tempfile.TemporaryDirectory() as scratch:
        tool = Path(scratch, "round_trip")
        _output("cc", "-O2", ROOT / "benchmarks/_round_trip.c", "-o", tool)
        if first != last:
            name = "Median round trip against the reflector's, each end on a CPU of its own"
            figures.append(_figure(name, _medians_us(tool, last, first), leads=True))
        name = "Median round trip against the reflector's, both ends on one CPU"
        figures.append(_figure(name, _medians_us(tool, first, first), leads=False))
    report(
        f"Round trip through {SLAVES} virtual slaves",
        f"""pysoem takes `wiretick slave --slaves {SLAVES} --no-pace` to OP. A C program then sends
        one frame each millisecond that writes and reads all their data, times its return and checks
        its working counter. The peer is a reflector: a `recv` and `send` loop that returns the same
        frame untouched, with the same priority and on the same veth pair. The two take turns in
        blocks of 100, for {FRAMES:,} frames each. Every process is pinned to a CPU, since the
        scheduler's choice of CPUs would otherwise decide the result.""",
        figures,
    )


if __name__ == "__main__":
    main()
