"""How often the baseline test alarms, beside a rule that holds the maximum to earlier maxima."""

from collections import Counter

from rig.synthetic.nights import LATENESS_NS, Summary, alarms, trials

from benchmarks.results import Figure, Headline, report

POOL = 120
TRIALS = 1000
CASES = {
    "alike": "False alarms on an unchanged night",
    "throughout": "Caught, when every cycle is 1.5 times as late",
    "tail": "Caught, when only the latest 0.1 % of cycles are",
}


def _longest(night: Summary) -> float:
    return float(night["external"]["period_ns"]["max"])


def _figure(case: str, ours: Counter[str], peer: Counter[str]) -> Figure:
    """Give the worst of the shapes. The two counters hold the alarms for each shape."""
    unchanged = case == "alike"
    percent = [100 * ours[shape] / TRIALS for shape in LATENESS_NS]
    least, *_, most = sorted(100 * peer[shape] / TRIALS for shape in LATENESS_NS)
    theirs = f"{least:.1f} to {most:.1f} %"
    name = "False alarms of the baseline test" if unchanged else "Worse nights that it catches"
    return Figure(
        CASES[case],
        max(percent) if unchanged else min(percent),
        "%",
        at_most=1 if unchanged else None,
        at_least=None if unchanged else 95,
        detail=f"the peer: {theirs}",
        basis="simulated",
        headline=None if case == "tail" else Headline(name, "", "alarm on a new maximum", theirs),
    )


def main() -> None:
    ours: dict[str, Counter[str]] = {case: Counter() for case in CASES}
    peer: dict[str, Counter[str]] = {case: Counter() for case in CASES}
    for shape in LATENESS_NS:
        for baseline, nights in trials(shape, pool=POOL, count=TRIALS):
            for case, night in nights.items():
                ours[case][shape] += alarms(night, baseline)
                peer[case][shape] += _longest(night) > max(map(_longest, baseline))
    report(
        "The baseline test",
        f"""The baseline test should pass a night that is like the earlier ones, and fail one that
        is worse. A trial draws 14 earlier nights and a new one from {POOL} simulated nights of a
        million cycles. Each night is scaled by a random factor, with a standard deviation of 5 %.
        The new night is judged as it is, and again with its lateness grown. The peer alarms when
        the night's longest period beats that of all 14. There are {TRIALS:,} trials for each of
        these distributions of lateness: {"; ".join(LATENESS_NS)}. A row gives our worst result
        among them, and the peer's range.""",
        [_figure(case, ours[case], peer[case]) for case in CASES],
    )


if __name__ == "__main__":
    main()
