"""What `wiretick watch` loses, and what it costs beside dumpcap and to the master.

A number as its argument shortens the long run to so many seconds, for a trial.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks import _master_programs as programs
from benchmarks.results import Figure, Headline, report
from wiretick.bench.cable import Cable
from wiretick.data.generated import frame_log as spec
from wiretick.inputs.file import InputFile
from wiretick.inputs.frame_log.records import read_records
from wiretick.master import MasterOptions, command

SLAVES, PERIOD_NS = 59, 125_000
SECONDS = int(sys.argv[1]) if sys.argv[1:] else 600
ROUNDS, CYCLES = (6, 5000) if SECONDS >= 60 else (1, 500)
OTHER_CPUS = ",".join(map(str, os.sched_getaffinity(0) - {programs.CPU} or {programs.CPU}))


@contextlib.contextmanager
def listening(words: Sequence[object], cable: Cable, begun: Path) -> Iterator[list[int]]:
    """Run a capture away from the master's CPU, from when it has a file that starts like `begun`.

    Yields its process id. Its CPU time in microseconds follows once it has ended.
    """
    whole = [*cable.prefix, "taskset", "-c", OTHER_CPUS, *map(str, words)]
    with subprocess.Popen(whole, stdout=subprocess.DEVNULL) as process:
        facts = [process.pid]
        try:
            while not any(each.stat().st_size for each in begun.parent.glob(f"{begun.name}*")):
                if process.poll() is not None:
                    sys.exit(f"{words[0]} did not start")
                time.sleep(0.1)
            yield facts
            time.sleep(1)
        finally:
            if process.returncode is None:
                os.kill(process.pid, signal.SIGINT)
                usage = os.wait4(process.pid, 0)[2]  # with that of the children it waited for
                facts.append(round((usage.ru_utime + usage.ru_stime) * 1e6))


def watch(cable: Cable, out: Path) -> contextlib.AbstractContextManager[list[int]]:
    words = [sys.executable, "-m", "wiretick", "watch", "--iface", cable.master_end, "--out", out]
    words += ["--record-only", "--duration", "1h", "--set", "may_end_early=true"]
    return listening(words, cable, out / "frames.bin")


def resident_mb(pid: int) -> float:
    """Of a process and all below it."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return pages * os.sysconf("SC_PAGESIZE") / 1e6 + sum(resident_mb(int(n)) for n in children)


def frames_passed(cable: Cable) -> int:
    """By the kernel's counters of the interface, in both directions."""
    words = [*cable.prefix, "ip", "-j", "-s", "link", "show", str(cable.master_end)]
    counts = json.loads(subprocess.check_output(words))[0]["stats64"]
    return int(counts["tx"]["packets"] + counts["rx"]["packets"])


def long_run(cable: Cable, folder: Path) -> list[Figure]:
    peer: list[object] = ["dumpcap", "-q", "-p", "-i", cable.master_end, "-B", 64]
    peer += ["-f", "ether proto 0x88a4"]
    peer += ["-b", "filesize:200000", "-b", "files:2", "-w", folder / "peer.pcapng"]
    cycles = SECONDS * 10**9 // PERIOD_NS
    master = command(
        MasterOptions(),
        period_ns=PERIOD_NS,
        cycles=cycles,
        warmup_cycles=0,
        link=cable.master_end,
        log=folder / "log",
        status=folder / "status",
    )
    before, sizes_mb = frames_passed(cable), []
    with (
        listening(peer, cable, folder / "peer") as theirs,
        watch(cable, folder / "run") as ours,
        subprocess.Popen([*cable.prefix, *master]) as running,
    ):
        while running.poll() is None:
            sizes_mb.append(resident_mb(ours[0]))
            time.sleep(SECONDS / 20)
    if running.returncode:
        sys.exit(f"the master ended with status {running.returncode}")
    passed, log = frames_passed(cable) - before, folder / "run/frames.bin"
    logged = sum(
        int(((each["kind"] == spec.KIND_DATAGRAM) & (each["flags"] & spec.FIRST > 0)).sum())
        for each in read_records(InputFile(log))
    )
    ours_s, theirs_s = ours[1] / 1e6, theirs[1] / 1e6
    settled_mb = sizes_mb[min(2, len(sizes_mb) - 1)]
    return [
        Figure(
            "CPU time against dumpcap's",
            ours_s / theirs_s,
            "×",
            at_most=1,
            detail=f"{ours_s:.1f} s against {theirs_s:.1f} s",
            headline=Headline(
                f"CPU time to watch {SECONDS} s at 8 kHz",
                f"{ours_s:.1f} s",
                "dumpcap",
                f"{theirs_s:.1f} s",
            ),
        ),
        Figure(
            "Frames lost",
            abs(passed - logged),
            at_most=0,
            detail=f"of {passed:,}; the master had {cycles:,} deadlines",
        ),
        Figure(
            "Growth of memory after the first tenth",
            max(sizes_mb) - settled_mb,
            "MB",
            at_most=2,
            detail=f"from {settled_mb:.0f} MB, with the kernel's buffer",
        ),
        Figure("Size of the log", log.stat().st_size / logged, "bytes a frame"),
    ]


def disturbance(cable: Cable, folder: Path) -> list[Figure]:
    stages = {"lateness": ("deadline_ns", "send_ns"), "round trip": ("send_ns", "receive_ns")}
    times_ns: dict[tuple[str, bool], list[int]] = {}
    for turn in range(2 * ROUNDS):
        watched = turn % 4 in (1, 2)
        with (
            watch(cable, folder / str(turn)) if watched else contextlib.nullcontext(),
            programs.master(MasterOptions(exchange="wait"), CYCLES, cable) as master,
        ):
            master.finish()
            for name, stamps in stages.items():
                spans_ns = master.between(*stamps)
                answered = spans_ns[(spans_ns >= 0) & (spans_ns < 10**10)]
                times_ns.setdefault((name, watched), []).extend(answered.tolist())
    return [
        Figure(
            f"The master's {word} {name}, {'watched' if watched else 'unwatched'}",
            float(np.percentile(times_ns[name, watched], rank)) / 1000,
            "µs",
        )
        for name in stages
        for word, rank in (("median", 50), ("p99", 99))
        for watched in (False, True)
    ]


def main() -> None:
    with programs.slaves(SLAVES) as cable, programs.scratch() as folder:
        figures = [*long_run(cable, folder), *disturbance(cable, folder)]
    method = f"""Our master runs at 8 kHz with {SLAVES} virtual slaves for {SECONDS} s, while
        `wiretick watch --record-only` and dumpcap both capture its veth device, with 64 MB of
        buffer each. dumpcap writes whole frames to a ring of two files. wiretick's CPU time
        includes its Python and that one's start. Neither includes the kernel's copy of each frame,
        which the sender pays for. The frames in the log are counted against the device's own
        counters. Then the master runs {2 * ROUNDS} times for {CYCLES:,} cycles at 1 kHz, watched
        and unwatched in turns, and waits for each frame. Its lateness ends before its send call, so
        the kernel's copies show in the round trip. On a virtual machine, the p99 is mostly
        the hypervisor's."""
    report("Watching a master", method, figures)


if __name__ == "__main__":
    main()
