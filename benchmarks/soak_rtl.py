"""The longest stretch that the slave model, the firmware and the RTL can do in ten minutes."""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from rig.scripted_master import Send, jittery_sends, play

from benchmarks._soak import MemoryWatch, peak_mb
from benchmarks.results import Figure, Headline, report
from wiretick import load_bench

PERIOD_NS = 125_000
DELAY_EVERY = 100_000


def main(wall_s: float) -> None:
    sent = 0
    memory = MemoryWatch()

    def sends() -> Iterator[Send]:
        nonlocal sent
        end_s = time.monotonic() + wall_s
        with memory:
            for send in jittery_sends(PERIOD_NS, 2**32 - 1):
                if time.monotonic() > end_s:
                    return
                sent += 1
                yield send

    faults = [f"delay by=20us every={DELAY_EVERY}"]
    bench = load_bench(None, {"period": PERIOD_NS, "warmup": 0, "faults": faults})
    with tempfile.TemporaryDirectory() as folder:
        summary = play(bench, Path(folder) / "run", sends()).summary()
    if not summary["valid"]:
        raise SystemExit(f"the soak is invalid: {summary['invalid_reasons']}")
    check = summary["crosscheck"]
    astray = abs(sent - check["matched_cycles"]) + summary["lost_events"] + summary["missed_cycles"]
    delayed = set(range(DELAY_EVERY, sent + 1, DELAY_EVERY))
    wrong = len(delayed ^ set(check["unseen_by_host"]))
    stretch = f"{sent * PERIOD_NS / 60e9:.1f} simulated minutes in {wall_s / 60:.3g}"
    report(
        "Soak of the RTL",
        """A scripted master sends at 8 kHz in simulated time. Its frames go through the slave
        model, the firmware, the timestamper's RTL, a pty and the recorder, as fast as those can
        run, while the timestamper's oscillator wanders. One frame in 100,000 is delayed by 20 µs
        after the master has stamped it. The cross-check must find just those frames.""",
        [
            Figure("Cycles", sent, detail=stretch, basis="simulated"),
            Figure("Cycles not accounted for", astray, at_most=0, basis="simulated"),
            Figure(
                "Delays missed or invented",
                wrong,
                at_most=0,
                detail=f"{len(delayed)} were injected",
                basis="simulated",
                headline=Headline(f"Hidden delays missed or invented, in {sent:,} cycles"),
            ),
            Figure("Memory gained while recording", memory.growth_mb, "MB", at_most=50),
            Figure("Peak memory", peak_mb(), "MB", at_most=500),
        ],
    )


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 600)
