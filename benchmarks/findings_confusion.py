"""The confusion table of the findings, from seeded models of each fault."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from rig.synthetic import faulty_runs

from benchmarks.results import Figure, Headline, report

SEEDS = range(1000, 1200)
"""The rules were written against seeds below 200."""
HEALTHY_SEEDS = range(1000, 2000)


def _others(named: Counter[str], label: str) -> str:
    wrong = [(name, count) for name, count in named.most_common() if name != label]
    return ", ".join(f"{'none' if n == faulty_runs.HEALTHY else n} {count}" for n, count in wrong)


def main() -> None:
    seeds = dict.fromkeys(faulty_runs.MODELS, SEEDS) | {faulty_runs.HEALTHY: HEALTHY_SEEDS}
    with ProcessPoolExecutor() as pool:
        named_first = pool.map(faulty_runs.named_first, seeds, seeds.values())
        table = dict(zip(seeds, named_first, strict=True))
    healthy = table.pop(faulty_runs.HEALTHY)
    right = {label: 100 * named[label] / len(SEEDS) for label, named in table.items()}
    flawed = {label: share for label, share in right.items() if share < 100}
    alarms = 100 - 100 * healthy[faulty_runs.HEALTHY] / len(HEALTHY_SEEDS)
    rows = [
        Figure(
            "The right fault is named first",
            sum(right.values()) / len(right),
            "%",
            at_least=95,
            detail=f"100 % for {len(right) - len(flawed)} of {len(right)} faults",
            basis="simulated",
            headline=Headline("Simulated faults named first"),
        ),
        Figure(
            "Healthy runs with a finding",
            alarms,
            "%",
            at_most=2,
            detail=_others(healthy, faulty_runs.HEALTHY),
            basis="simulated",
        ),
        *(
            Figure(f"`{label}`", share, "%", detail=_others(table[label], label), basis="simulated")
            for label, share in flawed.items()
        ),
    ]
    report(
        "Confusion table of the findings",
        f"""Each fault is simulated in {len(SEEDS)} seeded runs, and {len(HEALTHY_SEEDS):,} more
        runs are healthy. The period, length, jitter, drift, instrument and size of the fault are
        random, and only some runs have the master's log. The runs are model-labelled, by
        `rig/synthetic/faulty_runs.py`, and the rules were not tuned on these seeds. A fault has a
        row only if it was not always named first. Its detail counts what came first instead:
        `none` is no finding, and `refused` is a run that the analysis would not measure.""",
        rows,
    )


if __name__ == "__main__":
    main()
