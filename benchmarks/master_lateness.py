"""The tuned loop's lateness, beside cyclictest's wake-up latency."""

import subprocess
import sys

import numpy as np

from benchmarks import _master_programs as programs
from benchmarks.results import Figure, Headline, report
from wiretick.master import MasterOptions

ROUNDS, CYCLES, SLAVES = 4, 3000, 59
LOOPS = {
    "the spinning sleep of 50 µs": MasterOptions(),
    "the adaptive margin": MasterOptions(compensation="adaptive"),
}


def cyclictest_ns() -> list[int]:
    words = f"cyclictest -m -N -v -q -t1 -p99 -i1000 -a{programs.CPU} -l{CYCLES} --default-system"
    result = subprocess.run(words.split(), capture_output=True, text=True, check=False)
    rows = [line.split(":") for line in result.stdout.splitlines()]
    samples = [int(row[2]) for row in rows if len(row) == 3 and row[0].strip() == "0"]
    if result.returncode or not samples:
        sys.exit(f"cyclictest needs a real-time priority: {result.stderr.strip()}")
    return samples


def main() -> None:
    peer: list[int] = []
    lateness: dict[str, list[int]] = {name: [] for name in LOOPS}
    loads: dict[str, list[float]] = {name: [] for name in LOOPS}
    with programs.slaves(SLAVES) as cable:
        for _ in range(ROUNDS):
            peer += cyclictest_ns()
            for name, options in LOOPS.items():
                with programs.master(options, CYCLES, cable) as master:
                    status = master.finish()
                    lateness[name] += master.between("deadline_ns", "send_ns").tolist()
                assert status.compensation.measured_load is not None
                loads[name].append(100 * status.compensation.measured_load)
    theirs, figures = float(np.median(peer)), []
    for name in LOOPS:
        ours = float(np.median(lateness[name]))
        what = "Median lateness of the loop, by its own clock"
        headline = Headline(what, f"{ours:,.0f} ns", "cyclictest", f"{theirs:,.0f} ns")
        figures += [
            Figure(
                f"Median lateness below cyclictest's, with {name}",
                theirs / ours,
                "×",
                at_least=200,
                detail=f"{headline.ours} against {headline.theirs}",
                headline=headline if LOOPS[name] == MasterOptions() else None,
            ),
            Figure(f"CPU load with {name}", float(np.mean(loads[name])), "% of a core", at_most=15),
        ]
    method = f"""Our master, with {SLAVES} virtual slaves, takes turns with cyclictest for {ROUNDS}
        runs of {CYCLES:,} cycles at 1 kHz. Both run at SCHED_FIFO 99 on one CPU, with locked memory
        and the idle states left as they are. cyclictest sleeps until its deadline; the master wakes
        early and spins for the rest, which is what its CPU load pays for. Its lateness is the time
        from its deadline to its send call, by its own clock, so the way to the wire is not in it.
        The load is the loop's whole CPU time. {programs.refusals(status)}"""
    report("The tuned loop against cyclictest", method, figures)


if __name__ == "__main__":
    main()
