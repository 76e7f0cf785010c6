"""Produces each fault for real on the virtual bench, and sees whether it is named."""

import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.results import Figure, Headline, report
from wiretick import load_bench, run_bench

FAULTS: dict[str, dict[str, Any]] = {
    "phase-ramp": {"dc": "free"},
    "low-sync-margin": {"dc": "lock", "dc_shift": "3us"},
    "loop-hunting": {"dc": "lock", "dc_kp": 0.0, "dc_ki": 0.001},
    "relative-sleep": {"sleep": "relative", "tuning": "PM"},
    "overrun": {"work": "1500us", "tuning": "none"},
    "compute-before-send": {"work_before_send": True, "work": "250us", "work_variation": "200us"},
    "slow-receive": {"exchange": "wait", "faults": ["delay-reply by=240us every=1"]},
    "transmit-delay": {"faults": ["delay by=400us cycle=1000 every=777"]},
    "frame-loss": {"faults": ["lose cycle=1000 every=1777"]},
    "watchdog-risk": {"stall": "80ms", "stall_every": "4s"},
    "periodic-interference": {"stall": "700us", "stall_every": "250ms"},
    "rt-throttling": {"stall": "50ms", "stall_every": "1s"},
    "clock-step": {"clock_step": "300us", "clock_step_at": "3s"},
}


def findings_with(fault: dict[str, Any]) -> list[str]:
    options = {key: value for key, value in fault.items() if key != "faults"}
    settings = {"duration": "8s", "master.options": options, "faults": fault.get("faults", [])}
    with tempfile.TemporaryDirectory() as folder:
        summary = run_bench(load_bench(None, settings), Path(folder) / "run").summary()
    return [finding["id"] for finding in summary["findings"]]


def main(names: list[str]) -> None:
    found = {name: findings_with(FAULTS[name]) for name in names}
    unnamed = [name for name, ids in found.items() if name not in ids]
    not_first = [name for name, ids in found.items() if ids[:1] != [name]]
    others = Counter(other for name, ids in found.items() for other in ids if other != name)
    beside = ", ".join(f"`{other}` in {count}" for other, count in others.most_common())
    named = len(found) - len(unnamed)
    report(
        "Findings on the virtual bench",
        f"""Our master runs in real time for 8 s with one fault put in on purpose, and the findings
        should name that fault. The faults are {", ".join(f"`{name}`" for name in found)}. For
        `rt-throttling` the master imitates the kernel's pauses. The machine's own stalls and delays
        are real too, so other findings appear beside the fault.""",
        [
            Figure(
                "Faults named",
                named,
                at_least=len(found),
                detail=beside and f"runs with other findings too: {beside}",
                if_missed=f"No finding named {', '.join(unnamed)}.",
                headline=Headline("Faults named on the virtual bench", f"{named} of {len(found)}"),
            ),
            Figure(
                "Faults named first",
                len(found) - len(not_first),
                detail=f"all but {', '.join(not_first)}" if not_first else "",
            ),
        ],
    )


if __name__ == "__main__":
    main(sys.argv[1:] or list(FAULTS))
