"""Proctor's compensation against a plain sleep, by the master's clock and from outside."""

import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import _master_programs as programs
from benchmarks.results import Figure, Headline, report
from wiretick.analysis.result import Cycles
from wiretick.bench import load_bench, run_bench
from wiretick.master import MasterStatus

ROUNDS, PERIOD, DURATION = 9, "500us", "3s"
FORMS = {"baseline": "Baseline cycle", "subtasks": "Subtasks", "adaptive": "Adaptive margin"}
VIEWS = ("internal", "external")
STRETCH = 100
"""Cycles, as in Proctor's plots. Most stretches this short hold no stall of a virtual machine."""
GOAL = 10
LATE_BY_ITS_OWN_CLOCK = {
    "median": "The machine's stalls pull the fitted schedule away from the punctual cycles, "
    "so that those count as off too.",
    "short_median": "In most stretches, the machine wakes the loop so late that the deadline has "
    "passed before the spinning can begin.",
}
LATE_ON_THE_WIRE = "The time from the send call to the wire varies, and no spin reaches it."


@dataclass(frozen=True)
class Jitter:
    """The time interval error's median size and its range, in ns: whole, and in a stretch."""

    median: float
    jmax: float
    short_median: float
    short_jmax: float


def jitter_of(pieces: list[Cycles]) -> Jitter:
    cycle = np.concatenate([piece.cycle for piece in pieces])
    tie = np.concatenate([piece.tie_ns for piece in pieces])
    stretches = []
    for start in range(0, tie.size - STRETCH + 1, STRETCH):
        x, y = cycle[start : start + STRETCH] - cycle[start], tie[start : start + STRETCH]
        stretches.append(y - np.polyval(np.polyfit(x, y, 1), x))
    return Jitter(
        median=np.median(np.abs(tie)),
        jmax=np.ptp(tie),
        short_median=np.median(np.abs(stretches)),
        short_jmax=np.median(np.ptp(stretches, axis=1)),
    )


def measure(compensation: str) -> tuple[dict[str, Jitter], MasterStatus]:
    options = {"master.options.tuning": "PMC", "master.options.compensation": compensation}
    bench = load_bench(None, {"period": PERIOD, "duration": DURATION, **options})
    with programs.scratch() as folder:
        run = run_bench(bench, folder / "run")
        if not run.summary()["valid"]:
            sys.exit(f"the measurement is invalid: {run.summary()['invalid_reasons']}")
        analysis = run.analyze()
        seen = {view: jitter_of(list(getattr(analysis, view)())) for view in VIEWS}
        return seen, MasterStatus.model_validate(run.manifest["master"]["status"])


def cpu_ticks() -> list[int]:
    """The machine's CPU time so far, in its eight kinds. The last is what a hypervisor took."""
    return [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]


def main() -> None:
    rounds, before = defaultdict(list), cpu_ticks()
    for _ in range(ROUNDS):
        for compensation in ("none", *FORMS):
            rounds[compensation].append(measure(compensation))
    spent = np.subtract(cpu_ticks(), before)

    def usual(form: str, view: str, field: str) -> float:
        return float(np.median([getattr(seen[view], field) for seen, _ in rounds[form]]))

    def cause(form: str, field: str) -> str:
        inside = usual("none", "internal", field) / usual(form, "internal", field)
        return LATE_BY_ITS_OWN_CLOCK[field] if inside < GOAL else LATE_ON_THE_WIRE

    def fall(form: str, stretch: str, median: str, jmax: str) -> Figure:
        def both(field: str) -> list[str]:
            return [f"{usual(each, 'external', field):,.0f} ns" for each in (form, "none")]

        ours, plain = both(median)
        what = "Median jitter with the adaptive margin, seen from outside"
        leads = (form, median) == ("adaptive", "median")
        return Figure(
            f"{FORMS[form]}: fall in jitter {stretch}",
            usual("none", "external", median) / usual(form, "external", median),
            "×",
            at_least=GOAL,
            detail=f"{ours} against {plain}; Jmax {' against '.join(both(jmax))}",
            if_missed=cause(form, median),
            headline=Headline(what, ours, "a plain sleep", plain) if leads else None,
        )

    def percent(form: str, field: str) -> float:
        loads = [getattr(status.compensation, field) for _, status in rounds[form]]
        return 100 * float(np.median([np.nan if load is None else load for load in loads]))

    stolen = float(100 * spent[-1] / spent.sum())
    figures = [Figure("CPU time that the hypervisor took meanwhile", stolen, "%")]
    for form, name in FORMS.items():
        figures += [
            fall(form, "over the run", "median", "jmax"),
            fall(form, f"within {STRETCH} cycles", "short_median", "short_jmax"),
        ]
        added = percent(form, "measured_load") - percent("none", "measured_load")
        predicted = percent(form, "predicted_load")
        detail = "" if np.isnan(predicted) else f"predicted: {predicted:.1f} %"
        figures.append(Figure(f"{name}: load added", added, "% of a core", detail=detail))
    method = f"""Each form of [compensation](reference/master.md#compensation) takes turns with
        a plain sleep, which is the peer. A run lasts {DURATION} at Proctor's period of {PERIOD},
        with a real-time priority, locked memory and a CPU for the loop, and each figure is the
        median of {ROUNDS} runs. The frames are timed from outside, by the virtual bench, whose
        clock derives from the host's. An even schedule is fitted to their times by least squares.
        Jitter here is a frame's median distance from that schedule, and Jmax is the span from the
        earliest frame to the latest. Both are given for the whole run, and for the median stretch
        of {STRETCH} cycles with a schedule of its own. The results depend on how quiet the machine
        is: no compensation makes up for time that a hypervisor takes.
        {programs.refusals(rounds["none"][0][1])}"""
    report("Jitter compensation", method, figures)


if __name__ == "__main__":
    main()
