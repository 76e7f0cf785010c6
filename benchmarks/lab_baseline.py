"""How often the baseline test alarms, beside a rule that holds the maximum to earlier maxima."""

from collections import Counter

from rig.synthetic.nights import LATENESS_NS, Summary, alarms, trials

from benchmarks.results import Figure, report

POOL = 120
TRIALS = 1000
CASES = {
    "alike": "false alarms",
    "throughout": "caught, grown throughout",
    "tail": "caught, grown beyond p99.9",
}


def _longest(night: Summary) -> float:
    return float(night["external"]["period_ns"]["max"])


def main() -> None:
    figures = []
    for shape in LATENESS_NS:
        ours: Counter[str] = Counter()
        peer: Counter[str] = Counter()
        for baseline, nights in trials(shape, pool=POOL, count=TRIALS):
            for case, night in nights.items():
                ours[case] += alarms(night, baseline)
                peer[case] += _longest(night) > max(map(_longest, baseline))
        figures += [
            Figure(
                f"{shape}: {name}",
                100 * ours[case] / TRIALS,
                "%",
                at_most=1 if case == "alike" else None,
                at_least=None if case == "alike" else 95,
                detail=f"the rule of the maximum: {100 * peer[case] / TRIALS:.1f} %",
                basis="simulated",
            )
            for case, name in CASES.items()
        ]
    report(
        "The baseline test",
        f"""For each shape of lateness, {TRIALS:,} trials draw a baseline of 14 nights and one more
        from {POOL} seeded nights of a million cycles, and scale each by a factor with a standard
        deviation of 5 %. The last night is judged as it is, and with its lateness grown 1.5-fold.
        The peer alarms when the longest period exceeds that of every night in the baseline.""",
        figures,
    )


if __name__ == "__main__":
    main()
