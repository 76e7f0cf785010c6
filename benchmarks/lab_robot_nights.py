"""The whole gate on measured nights that have rare stalls, beside a rule that allows no record."""

from concurrent.futures import ProcessPoolExecutor
from itertools import product, repeat

import numpy as np
from rig.synthetic.nights import Summary, alarms
from rig.synthetic.robot_nights import CYCLES, REGRESSIONS, false_alarms, night

from benchmarks.results import Figure, Headline, report

STALLS = (0, 0.15, 1, 4)
"""At 0.15 a night, a stall after a baseline without one is likeliest."""
NIGHTS = (6, 14)
SEEDS = range(1000, 1600)
"""The gate was written against seeds below 200."""
WORSE_SEEDS = range(2000, 2010)
TRIALS, WORSE_TRIALS = 2000, 50


def _new_record(tonight: Summary, baseline: list[Summary]) -> bool:
    def figures(each: Summary) -> tuple[float, float]:
        return each["missed_cycles"], each["external"]["period_ns"]["max"]

    return bool((np.array(figures(tonight)) > np.max(list(map(figures, baseline)), axis=0)).any())


def _measure(stalls: float) -> dict[str, float]:
    """Return the worst percentage over the baseline's lengths: of false alarms, and of catches."""
    pool, rng = list(map(night, SEEDS, repeat(stalls))), np.random.default_rng(0)
    found = {
        name: max(100 * false_alarms(pool, n, TRIALS, judge) / TRIALS for n in NIGHTS)
        for name, judge in (("ours", alarms), ("peer", _new_record))
    }
    for regression in REGRESSIONS:
        worse = [night(seed, stalls, regression) for seed in WORSE_SEEDS]
        caught = dict.fromkeys(NIGHTS, 0)
        for n, trial in product(NIGHTS, range(WORSE_TRIALS)):
            baseline = [pool[at] for at in rng.choice(len(pool), n, replace=False)]
            caught[n] += alarms(worse[trial % len(worse)], baseline)
        found[regression] = 100 * min(caught.values()) / WORSE_TRIALS
    return found


def main() -> None:
    with ProcessPoolExecutor() as workers:
        calm, *stalling = workers.map(_measure, STALLS)

    def listed(key: str) -> str:
        return ", ".join(f"{each[key]:.3g}" for each in stalling) + " %"

    peer = f"{min(x['peer'] for x in stalling):.0f} to {max(x['peer'] for x in stalling):.0f} %"
    headline = Headline("False alarms on nights with rare stalls", "", "alarm on a record", peer)
    figures = [
        Figure(
            "False alarms, nights without stalls",
            calm["ours"],
            "%",
            at_most=1,
            detail=f"the peer: {calm['peer']:.0f} %",
            basis="simulated",
        ),
        Figure(
            "False alarms, nights with rare stalls",
            max(each["ours"] for each in stalling),
            "%",
            at_most=1,
            detail=f"{listed('ours')}; the peer: {peer}",
            basis="simulated",
            headline=headline,
        ),
    ]
    figures += [
        Figure(
            f"Caught: {name}",
            calm[name],
            "%",
            at_least=95,
            detail=f"among stalls: {listed(name)}",
            basis="simulated",
        )
        for name in REGRESSIONS
    ]
    report(
        "The gate on nights with rare stalls",
        f"""Each night has {CYCLES:,} simulated cycles at 1 kHz, with a log and SYNC0, and is
        measured by the analysis, findings included. Three benches stall
        {", ".join(map(str, STALLS[1:]))} times a night on average, and a fourth never. A stall
        lasts 2 ms or more, with a heavy tail up to 0.4 s. About as often, a few frames in a row are
        lost or delayed. For each bench, {TRIALS:,} trials judge one of {len(SEEDS)} healthy nights
        against 6 of the others, and as many against 14; a row gives the worse of the two. Each
        fault is tried {WORSE_TRIALS} times likewise. The peer alarms when the missed cycles or the
        longest period set a record.""",
        figures,
    )


if __name__ == "__main__":
    main()
