"""Yoon's tunings, unloaded and loaded, on PREEMPT_RT in counted time, beside the paper's table."""

from rig.guest import Kernel, find_kernel
from rig.guest.experiment import measure, plan_cell

from benchmarks._guest_runs import KERNEL, SETTING, folder, us
from benchmarks.results import Figure, Headline, report
from wiretick.matrix import Cell, tabulate, yoon

TUNINGS = ("none", "M", "P", "PM", "PMCS")
"""One CPU cannot give C, so the paper's other four would only repeat these."""
LOADS = {"none": "Unloaded", "heavy": "Loaded"}
PERIOD_US = 1000
CYCLES, STARVED_CYCLES = 1000, 500
"""Under load and without P, a cycle takes four times as long."""
ORDER = (
    ("Loaded: P against no tuning", "max", ("heavy", "none"), ("heavy", "P")),
    ("Loaded: PMCS against PM", "max", ("heavy", "PM"), ("heavy", "PMCS")),
    ("Loaded: PMCS against PM", "mean", ("heavy", "PM"), ("heavy", "PMCS")),
    ("Unloaded: P against no tuning", "max", ("none", "none"), ("none", "P")),
    ("Unloaded: PMCS against PM", "max", ("none", "PM"), ("none", "PMCS")),
    ("Unloaded: PMCS against PM", "mean", ("none", "PM"), ("none", "PMCS")),
    ("No tuning: unloaded against loaded", "max", ("heavy", "none"), ("none", "none")),
    ("PM: unloaded against loaded", "max", ("heavy", "PM"), ("none", "PM")),
)
"""The paper's findings: a statistic of the period, a worse cell, and a better one."""
WORDS = {"max": "longest", "mean": "mean"}


def cycles(load: str, tuning: str) -> int:
    return STARVED_CYCLES if load == "heavy" and "P" not in tuning else CYCLES


def paper(load: str, tuning: str, statistic: str, share: str = "100") -> float:
    return yoon.PERIODS_US[load][share, statistic][tuning]


def plan(kernel: Kernel) -> list[Cell]:
    return [
        plan_cell(
            kernel,
            load,
            tuning,
            {
                "period": f"{PERIOD_US}us",
                "duration": f"{cycles(load, tuning) * PERIOD_US}us",
                "master.options.tuning": tuning,
                "master.options.sleep": "relative",
            },
        )
        for load in LOADS
        for tuning in TUNINGS
    ]


def main() -> None:
    kernel = find_kernel(KERNEL)
    measured = measure(kernel, plan(kernel), folder())
    print(*(table.text() for table in tabulate("yoon", measured)), sep="\n")
    runs = {(run.cell.load, run.cell.variant): run for run in measured}

    def ours(load: str, tuning: str, statistic: str, share: str = "100") -> float:
        # By the master's clock, as in the paper. The timestamper's is 23 ppm off, on purpose.
        return us(runs[load, tuning], "internal", "trimmed", share, statistic)

    figures: list[Figure] = []
    for name, statistic, worse, better in ORDER:
        (our_worse, our_better), (their_worse, their_better) = (
            [source(*cell, statistic) for cell in (worse, better)] for source in (ours, paper)
        )
        theirs = (their_worse - PERIOD_US) / (their_better - PERIOD_US)
        headline = Headline(
            "Longest 1 ms period under Yoon's load with a real-time priority, by its own clock",
            f"{our_better:,.0f} µs",
            "no tuning",
            f"{our_worse:,.0f} µs",
        )
        figures.append(
            Figure(
                f"{name}, fall in the {WORDS[statistic]} period's excess",
                (our_worse - PERIOD_US) / (our_better - PERIOD_US),
                "×",
                at_least=1,
                detail=f"the paper: {float(f'{theirs:.3g}'):,g} ×",
                basis="emulated",
                headline=None if figures else headline,
            )
        )
    for cell, run in runs.items():
        others = (("99 %", "max", "99"), ("mean", "mean", "100"), ("sd", "sd", "100"))
        details = [
            f"longest {ours(*cell, 'max'):,.2f} ({paper(*cell, 'max'):,.0f})",
            *(
                f"{word} {ours(*cell, *row):,.2f} ({paper(*cell, *row):,.6g})"
                for word, *row in others
            ),
        ]
        figures.append(
            Figure(
                f"{LOADS[cell[0]]}, {cell[1]}: the longest period's excess, from outside",
                us(run, "external", "period_ns", "max") - PERIOD_US,
                "µs",
                detail="; ".join(details),
                basis="emulated",
            )
        )
    method = f"""The [experiment](guides/experiments.md) of Yoon, Song and Lee, on Linux
        {kernel.release}. {SETTING} Each period counts from the last wake-up, as the paper's means
        suggest. Its excess is what it has over {PERIOD_US:,} µs, and the goal is the paper's order.
        The falls are by the master's clock, as the paper's are. So are the periods in the details,
        in µs, with the paper's in brackets. From outside, spinning gains less under load: a trace
        shows `send()` waiting for a lock that the load holds. A run
        has {CYCLES:,} cycles, or {STARVED_CYCLES:,} under load without P, where the paper had ten
        minutes and 59 slaves; it had time to meet rarer delays. Without P, the master shares one
        CPU with the load, where the paper's had four. One CPU cannot give the tuning
        C, so PMCS ran as PMS, and the other columns with C are left out."""
    report("Yoon's tunings", method, figures)


if __name__ == "__main__":
    main()
