"""How often a count or a verdict is silently wrong, on runs with random faults stacked."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from rig.synthetic.oracle import WORST_LAST, trial
from rig.synthetic.stacked_faults import FAULTS, MOST_FAULTS

from benchmarks.results import Figure, Headline, report

SEEDS = range(1_000_000, 1_010_000)
"""The analysis was mended against seeds below 40,000."""
_LISTED_SEEDS = 10
_NAMES = {
    "right": "right",
    "null": "null or ambiguous",
    "twin": "true of a twin",
    "warned": "off, with a warning about that figure",
}


def main() -> None:
    with ProcessPoolExecutor() as pool:
        trials = list(pool.map(trial, SEEDS, chunksize=50))
    runs = Counter(each.outcome for each in trials)
    figures = Counter(figure.outcome for each in trials for figure in each.judgements)
    wrong = [str(each.seed) for each in trials if each.outcome == "wrong"]
    healthy = [each for each in trials if not each.faults]
    doubted = sum(bool(each.warnings) or each.outcome != "right" for each in healthy)
    rows = [
        Figure(
            "Runs with a figure that is silently wrong",
            len(wrong),
            at_most=0,
            detail=f"seeds {', '.join(wrong[:_LISTED_SEEDS])}" if wrong else "",
            basis="simulated",
            if_missed="Rare mixtures of faults still put a count off. "
            "`rig.synthetic.oracle.trial(seed)` shows each.",
            headline=Headline(f"Silently wrong, of {len(trials):,} runs with stacked faults"),
        ),
        *(
            Figure(
                f"Figures that are {_NAMES[outcome]}",
                100 * figures[outcome] / figures.total(),
                "%",
                at_least=90 if outcome == "right" else None,
                detail=f"the worst outcome in {runs[outcome]:,} runs",
                basis="simulated",
            )
            for outcome in WORST_LAST[:-1]
        ),
        Figure(
            "Runs without a fault that have a warning or a null",
            100 * doubted / len(healthy),
            "%",
            at_most=1,
            detail=f"{doubted} of {len(healthy):,}",
            basis="simulated",
        ),
    ]
    report(
        "Counts and verdicts under stacked faults",
        f"""Each of {len(trials):,} seeded runs of 1,000 to 3,000 cycles has up to {MOST_FAULTS} of
        {len(FAULTS)} kinds of fault, with a random period, schedule and instrument. Its counts and
        its cross-check's verdict are held against the model's truth by `rig/synthetic/oracle.py`.
        A warning excuses only the figure that it is about. A twin is another run that would give
        the same input: a glitch in the place of a lost frame, for one, looks like a late frame.
        The analysis was not tuned on these seeds.""",
        rows,
    )


if __name__ == "__main__":
    main()
