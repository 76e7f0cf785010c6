"""Proctor's compensation against a plain sleep, on PREEMPT_RT in counted time."""

from rig.guest import find_kernel
from rig.guest.experiment import measure, plan_cell

from benchmarks._guest_runs import KERNEL, SETTING, folder, jmax_us
from benchmarks.results import Figure, Headline, report
from wiretick.matrix import Measured

GOAL = 37
PERIOD_US, CYCLES, SUBTASK_US = 500, 10_000, 50
"""As in the paper."""
JMAX_US = 20
"""His methods take Jmax as known. This is about twice what the plain sleep shows."""
_TOLD = {"master.options.jmax": f"{JMAX_US}us"}
RUNS = {
    "none": ("none", {}),
    "baseline": ("baseline", _TOLD),
    "subtasks": ("subtasks", _TOLD | {"master.options.subtask_period": f"{SUBTASK_US}us"}),
    "own baseline": ("baseline", {}),
    "own subtasks": ("subtasks", {}),
}
"""Each run's compensation, and what it is told."""
TOO_NARROW = (
    "The 200 dummy cycles miss the rare delays that make up Jmax, so the margin is too narrow for "
    "them. Set `jmax` from a run without compensation."
)


def fall(name: str, plain: Measured, compensated: Measured, *, leads: bool = False) -> Figure:
    pair = (compensated, plain)
    ours, theirs = (f"{jmax_us(run):,.3f} µs" for run in pair)
    inside = " against ".join(f"{jmax_us(run, 'internal'):,.3f} µs" for run in pair)
    after, before = (run.status["compensation"]["measured_load"] for run in pair)
    assumed_us = compensated.status["compensation"]["jmax_ns"] / 1000
    narrow = assumed_us < jmax_us(compensated, "internal")
    what = "Jmax with Proctor's subtasks, seen from outside"
    return Figure(
        f"{name}: fall in Jmax",
        jmax_us(plain) / jmax_us(compensated),
        "×",
        at_least=GOAL,
        detail=f"{ours} against {theirs}; by the master's clock {inside}; "
        f"{100 * (after - before):.1f} % more of the CPU",
        basis="emulated",
        if_missed=TOO_NARROW if narrow else "",
        headline=Headline(what, ours, "a plain sleep", theirs) if leads else None,
    )


def main() -> None:
    kernel = find_kernel(KERNEL)
    common = {
        "period": f"{PERIOD_US}us",
        "duration": f"{CYCLES * PERIOD_US}us",
        "master.options.tuning": "PM",
    }
    cells = [
        plan_cell(kernel, "none", name, common | {"master.options.compensation": form} | told)
        for name, (form, told) in RUNS.items()
    ]
    plain, baseline, subtasks, own_baseline, own_subtasks = measure(kernel, cells, folder())
    figures = [
        fall("Baseline cycle", plain, baseline),
        fall("Subtasks", plain, subtasks, leads=True),
        fall("Baseline cycle, told nothing", plain, own_baseline),
        fall("Subtasks, told nothing", plain, own_subtasks),
    ]
    method = f"""Each of Proctor's [compensations](reference/master.md#compensation) runs against a
        plain sleep, on Linux {kernel.release} with a real-time priority and locked memory.
        {SETTING} As in the paper, there is no load, a run has {CYCLES:,} cycles of {PERIOD_US} µs,
        and subtasks are {SUBTASK_US} µs apart; his Jmax fell from 3.60 µs to 0.098 µs, by his own
        clock. Jmax is the span from the earliest frame to the latest against a fitted schedule,
        here seen from outside. His methods take it as known, and are told {JMAX_US} µs. Told
        nothing, the master measures Jmax and chooses the subtasks itself. The plain
        sleep's Jmax comes from a few cycles that are held up inside `send()`, so it varies from run
        to run. What the compensation leaves is one reading of the clock."""
    report("Proctor's compensation", method, figures)


if __name__ == "__main__":
    main()
