"""How long readers hold the loop up, with each of the control interface's three caches."""

import contextlib
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks import _master_programs as programs
from benchmarks.results import Figure, Headline, report
from wiretick.bench.cable import Cable
from wiretick.master import Control, MasterOptions, MasterStatus

CYCLES, SLAVES, READERS = 8000, 59, 4
CACHES = {"lock-free": "Lock-free", "delayed": "Delayed locking"}
PEER = "mutex"


@dataclass(frozen=True)
class Trial:
    status: MasterStatus
    reads: int

    @property
    def mean_ns(self) -> float:
        assert self.status.cache_wait is not None
        return self.status.cache_wait.mean_ns

    @property
    def mean(self) -> str:
        return f"{self.mean_ns / 1000:,.2f} µs"

    def __str__(self) -> str:
        assert self.status.cache_wait is not None
        return (
            f"mean {self.mean}, "
            f"longest {self.status.cache_wait.max_ns / 1000:,.0f} µs, "
            f"{self.reads / CYCLES:,.0f} reads in each cycle"
        )


def trial(cache: str, reader: Path, cable: Cable, *, stopping: bool) -> Trial:
    with contextlib.ExitStack() as parts:
        path = parts.enter_context(programs.scratch()) / "control"
        options = MasterOptions.model_validate({"control": path, "cache": cache})
        master = parts.enter_context(programs.master(options, CYCLES, cable))
        Control(path, wait_s=10).close()
        readers = []
        for _ in range(READERS):
            process = parts.enter_context(subprocess.Popen([reader, path], stdout=subprocess.PIPE))
            parts.callback(process.kill)
            readers.append(process)
        while stopping and master.process.poll() is None:
            for number in (signal.SIGSTOP, signal.SIGCONT):
                time.sleep(0.01)
                for process in readers:
                    process.send_signal(number)
        return Trial(master.finish(), sum(int(each.communicate()[0]) for each in readers))


def main() -> None:
    reader, figures = programs.program("cache_reader"), []
    with programs.slaves(SLAVES) as cable:
        for stopping, readers in ((False, "busy readers"), (True, "readers that get stopped")):
            mutex = trial(PEER, reader, cable, stopping=stopping)
            for cache, name in CACHES.items():
                ours = trial(cache, reader, cable, stopping=stopping)
                what = "The loop's mean wait for processes that read its data"
                headline = Headline(what, ours.mean, "a mutex", mutex.mean)
                figures.append(
                    Figure(
                        f"{name}, {readers}: the loop's mean wait, against the mutex",
                        ours.mean_ns / mutex.mean_ns,
                        "×",
                        detail=f"{ours}; the mutex: {mutex}",
                        headline=headline if cache == "lock-free" and not stopping else None,
                    )
                )
    method = f"""Other processes read the master's process data through a
        [cache](reference/control.md#options), and should not hold its loop up. The master runs
        {CYCLES:,} cycles at 1 kHz with {SLAVES} virtual slaves and its default tunings, while
        {READERS} processes read without a pause. Then the same is done with the readers stopped for
        10 ms in every 20, as a debugger or a CPU quota would stop them. The peer is the cache that
        uses a plain mutex. {programs.refusals(mutex.status)}"""
    report("The control interface's caches", method, figures)


if __name__ == "__main__":
    main()
