"""The confusion table of the findings, from seeded models of each fault."""

from collections import Counter

from rig.synthetic import faulty_runs

from benchmarks.results import Figure, report

SEEDS = range(1000, 1200)
"""The rules were written against seeds below 200."""
HEALTHY_SEEDS = range(1000, 2000)


def _others(named: Counter[str], label: str) -> str:
    wrong = [(name, count) for name, count in named.most_common() if name != label]
    return ", ".join(f"{'none' if n == faulty_runs.HEALTHY else n} {count}" for n, count in wrong)


def main() -> None:
    healthy = faulty_runs.named_first(faulty_runs.HEALTHY, HEALTHY_SEEDS)
    table = {
        label: faulty_runs.named_first(label, SEEDS)
        for label in faulty_runs.MODELS
        if label != faulty_runs.HEALTHY
    }
    right = {label: 100 * named[label] / len(SEEDS) for label, named in table.items()}
    alarms = 100 - 100 * healthy[faulty_runs.HEALTHY] / len(HEALTHY_SEEDS)
    rows = [
        Figure("Named first, of all", sum(right.values()) / len(right), "%", 95, basis="simulated"),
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
            for label, share in right.items()
        ),
    ]
    report(
        "Confusion table of the findings",
        f"""{len(SEEDS)} seeded runs of each fault and {len(HEALTHY_SEEDS):,} healthy ones, with
        random period, length, jitter, drift, instrument and size of fault, and with or without the
        master's log. The runs are model-labelled, by `rig/synthetic/faulty_runs.py`, and the rules
        were not tuned on these seeds. Each row gives the share in which the fault is named
        first, and what was named first in the rest.""",
        rows,
    )


if __name__ == "__main__":
    main()
