"""Half an hour of the real virtual bench, with 59 slaves under the heavy load."""

import sys
import tempfile
from pathlib import Path

from benchmarks.results import Figure, Headline, report
from wiretick import load_bench, run_bench


def main(duration: str) -> None:
    bench = load_bench(None, {"duration": duration, "slave.count": 59, "load": "heavy"})
    with tempfile.TemporaryDirectory() as folder:
        run = run_bench(bench, Path(folder) / "run")
        summary = run.summary()
    sent = summary["internal"]["lateness_ns"]["count"]
    astray = abs(sent - summary["crosscheck"]["matched_cycles"] - summary["merged_cycles"])
    reasons = summary["invalid_reasons"]
    skipped = f"the master sent {sent:,} frames and skipped {summary['missed_cycles']:,} deadlines"
    report(
        "Soak of the virtual bench",
        """Our master runs 59 virtual slaves at 1 kHz in real time, while the
        [load](reference/tunings-and-loads.md#loads) `heavy` stresses the machine. The master may be
        late or skip a deadline, but the bench must account for every frame that it sends.""",
        [
            Figure("Duration", round(summary["window"]["duration_ns"] / 60e9, 1), "min", 30),
            Figure("Lost events", summary["lost_events"], at_most=0),
            Figure(
                "Frames not accounted for",
                astray,
                at_most=0,
                detail=skipped,
                headline=Headline(
                    "Frames not accounted for, under heavy load", f"{astray:,} of {sent:,}"
                ),
            ),
            Figure(
                "Reasons why the measurement is invalid",
                len(reasons),
                at_most=0,
                detail="; ".join(reasons),
                only_if_missed=True,
            ),
        ],
    )


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "30min")
