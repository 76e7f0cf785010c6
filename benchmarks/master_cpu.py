"""The CPU time of the 59-slave cycle, beside a bare SOEM loop's."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks import _master_programs as programs
from benchmarks.results import Figure, Headline, report
from wiretick.bench.cable import Cable
from wiretick.master import MasterOptions

ROUNDS, CYCLES, SLAVES = 9, 3000, 59


def cycle_cost_ns(pid: int) -> tuple[float, float]:
    """Per cycle, in the steady state: the busiest thread's CPU time, and all threads'."""

    def look() -> np.ndarray[tuple[int, ...], np.dtype[np.int64]]:
        tasks = sorted(Path(f"/proc/{pid}/task").iterdir())
        return np.array([(task / "schedstat").read_text().split() for task in tasks], np.int64)

    time.sleep(0.3)
    before = look()
    time.sleep(CYCLES / 1000 - 1)
    cpu_ns, _, wake_ups = (look() - before).T
    cycles = wake_ups[cpu_ns.argmax()]
    return cpu_ns.max() / cycles, cpu_ns.sum() / cycles


def bare_soem(path: Path, cable: Cable) -> float:
    words = [*cable.prefix, *map(str, (path, cable.master_end, SLAVES, programs.CPU, CYCLES))]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        if not process.stdout.readline():
            sys.exit("the bare SOEM loop did not reach OP")
        cost_ns = cycle_cost_ns(process.pid)[1]
        if int(process.stdout.readline()) < CYCLES / 2:
            sys.exit("the bare SOEM loop lost most of its frames")
    return cost_ns


def main() -> None:
    peer, rounds = programs.program("bare_soem"), []
    with programs.slaves(SLAVES) as cable:
        for _ in range(ROUNDS):
            theirs = bare_soem(peer, cable)
            with programs.master(MasterOptions(tuning="PMC"), CYCLES, cable) as master:
                rounds.append((*cycle_cost_ns(master.process.pid), theirs))
                status = master.finish()
    loop, whole, theirs = np.median(rounds, axis=0) / 1000
    theirs_us = f"{theirs:.1f} µs"
    what = f"CPU time of a cycle with {SLAVES} slaves"
    headline = Headline(what, f"{loop:.1f} µs", "a bare SOEM loop", theirs_us)
    figures = [
        Figure(
            name,
            ours / theirs,
            "×",
            at_most=1.1,
            detail=f"{ours:.1f} µs against {theirs_us}",
            headline=mark,
        )
        for name, ours, mark in (
            ("CPU time of a cycle", loop, headline),
            ("With the threads that write the log and the status", whole, None),
        )
    ]
    method = f"""Our master and the peer take turns to run {SLAVES} virtual slaves at 1 kHz, over
        a veth pair. The peer only calls SOEM's receive and send, and sleeps; it takes no stamps.
        Both have a real-time priority, locked memory and a CPU for the loop, and neither spins. The
        CPU time is the kernel's account of each thread, and the median of {ROUNDS} runs.
        {programs.refusals(status)}"""
    report("The 59-slave cycle against a bare SOEM loop", method, figures)


if __name__ == "__main__":
    main()
