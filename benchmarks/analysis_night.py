"""A whole night, eight hours at 8 kHz with tags and a log, analysed and reported.

It needs 18 GB in the temporary folder. `python -m benchmarks.analysis_night 20` tries 20 minutes.
"""

import json
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from rig.synthetic.long_runs import BYTES_PER_CYCLE

from benchmarks._long_runs import python, require_truth, wiretick, write_run
from benchmarks.results import Figure, Headline, report

NIGHT_MINUTES = 8 * 60
PERIOD_NS = 125_000
# `wiretick analyze --out` would also copy the inputs, which a recorded run has in place.
PROGRAM = """
import json, sys, wiretick
from wiretick.report import write_report
analysis = wiretick.analyze(sys.argv[1], host_log=sys.argv[2])
write_report(analysis, sys.argv[3])
print(json.dumps(analysis.summary.to_dict()))
"""


def main(minutes: int = NIGHT_MINUTES) -> None:
    cycles = minutes * 60 * 10**9 // PERIOD_NS
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the files are still removed
    with tempfile.TemporaryDirectory() as name:
        folder, needed = Path(name), cycles * BYTES_PER_CYCLE
        if shutil.disk_usage(folder).free < 1.1 * needed:
            raise SystemExit(f"this needs {needed / 1e9:.0f} GB in {folder.parent}; set TMPDIR")
        stream, log = folder / "stream.bin", folder / "log.bin"
        truth = write_run(stream, log, cycles, PERIOD_NS)
        wiretick(folder, "--help")
        took = python(folder, "-c", PROGRAM, stream, log, folder / "report.html")
    require_truth(json.loads(took.output), truth, "tag")
    length = "Eight hours" if minutes == NIGHT_MINUTES else f"{minutes} minutes"
    report(
        "A whole night",
        f"""{length} of a simulated 8 kHz master, {cycles:,} cycles in {needed / 1e9:.1f} GB: the
        timestamper's stream with tags and all of the probe's pins, and a binary log with all
        stamps. The analysis must find every skipped, lost and delayed cycle. The time is that of
        one run, from the files to the summary and the report. The goal is five minutes for eight
        hours, and in proportion for less.""",
        [
            Figure(
                "Analysed and reported in",
                took.wall_s,
                "s",
                at_most=300 * minutes / NIGHT_MINUTES,
                detail=f"{took.cpu_s:.0f} s of CPU",
                if_missed="Flat memory and exact percentiles take about nine passes over the "
                "stream and eight over the log, mostly on one core. The cross-check takes a third "
                "of the time, the report a quarter, and no single step stands out.",
                headline=Headline(f"Analysing and reporting {length.lower()} at 8 kHz"),
            ),
            Figure("Peak memory", took.peak_mb, "MB", at_most=500),
        ],
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
