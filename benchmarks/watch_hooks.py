"""What the preloaded hooks add to a master's cycle, beside the same loop without them."""

import subprocess
from pathlib import Path

import numpy as np

from benchmarks import _master_programs as programs
from benchmarks.results import Figure, Headline, report
from wiretick.bench.cable import lay_cable
from wiretick.bench.machine import Machine
from wiretick.bench.masters.hooks import Hooks

_CYCLES = 100
"""In a batch."""


def _measure(program: Path, period_ns: int, batches: int) -> tuple[float, float]:
    """Return the time without the hooks, and what they add."""
    with (
        programs.scratch() as folder,
        lay_cable("veth", folder) as cable,
        Hooks(Machine()) as hooks,
    ):
        hooks.start(str(folder / "host.log"))
        words = (program, cable.master_end, cable.slave_end, period_ns, _CYCLES, batches)
        command = [*cable.prefix, "taskset", "-c", str(programs.CPU), *map(str, words)]
        output = subprocess.check_output(hooks.around(command), text=True)
    if not batches * _CYCLES / 2 < hooks.account.frames <= batches * _CYCLES:
        raise RuntimeError(f"the hooks did not stamp just their half of the loop: {hooks.account}")
    plain_ns, hooked_ns = np.loadtxt(output.splitlines(), unpack=True)
    return float(np.median(plain_ns)), float(np.median(hooked_ns - plain_ns))


def main() -> None:
    with programs.scratch() as folder:
        source, program = Path(__file__).with_name("_hooked_loop.c"), folder / "loop"
        subprocess.run(["cc", "-O2", source, "-o", program, "-ldl"], check=True)
        plain_ns, added_ns = _measure(program, 0, 1000)
        paced_ns, paced_added_ns = _measure(program, 1_000_000, 60)
    figures = [
        Figure(
            "Added to a cycle",
            added_ns,
            "ns",
            at_most=300,
            detail=f"{plain_ns + added_ns:,.0f} ns against {plain_ns:,.0f} ns, with warm caches",
            headline=Headline(
                "A cycle's calls, through the hooks",
                f"{(plain_ns + added_ns) / 1000:.2f} µs",
                "without them",
                f"{plain_ns / 1000:.2f} µs",
            ),
        ),
        Figure(
            "Added from waking to the frame's return, at 1 kHz",
            paced_added_ns,
            "ns",
            detail=f"to {paced_ns:,.0f} ns; each sleep lets the caches go cold",
        ),
    ]
    method = f"""One loop makes the calls that SOEM's does: `clock_nanosleep`, `send`, `ppoll` and
        `recv`, over a veth pair. Batches of {_CYCLES} cycles go through the hooks and straight to
        the C library in turn, while the log is being written. Each figure is the median difference
        between such neighbours. For the first, every deadline has passed, so nothing sleeps."""
    report("The hooks", method, figures)


if __name__ == "__main__":
    main()
