"""What a stamp of wiretick_probe.h costs, beside clock_gettime."""

import subprocess

import numpy as np

from benchmarks import _master_programs as programs
from benchmarks.results import Figure, Headline, report


def main() -> None:
    with programs.scratch() as folder:
        output = subprocess.check_output([programs.program("probe_stamps"), folder / "log"])
    peer, deadline, *stamps = np.median(np.loadtxt(output.decode().splitlines()), axis=0)
    named = zip(("wake", "send", "receive", "done"), stamps, strict=True)
    figures = [
        Figure(
            "The slowest stamp",
            max(stamps),
            "ns",
            at_most=50,
            detail=", ".join(f"{name} {cost:.0f} ns" for name, cost in named)
            + f"; `clock_gettime` {peer:.0f} ns",
            headline=Headline("One stamp in your master", "", "`clock_gettime`", f"{peer:.0f} ns"),
        ),
        Figure(
            "Noting the deadline",
            deadline,
            "ns",
            detail="it is optional, comes before the sleep, and reads two clocks",
        ),
        Figure(
            "The mean of all five calls",
            float(np.mean([deadline, *stamps])),
            "ns",
            at_most=50,
            only_if_missed=True,
        ),
    ]
    method = """This is what `wiretick_probe.h` adds to your master's loop. Each of its calls is
        made 10,000 times in a row, with warm caches and while the log is being written. The figure
        is the CPU time of one call, in the median of 25 such batches. The peer, `clock_gettime`,
        reads a clock and logs nothing."""
    report("The probe header's stamps", method, figures)


if __name__ == "__main__":
    main()
