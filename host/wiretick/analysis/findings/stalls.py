"""Long periods, told apart by their lengths and by when they come."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wiretick.analysis.findings.clues import Clues, Rank, Suspect, amount, figure
from wiretick.analysis.findings.recurrence import beyond_chance, follow, surprise_of, surprises_of
from wiretick.analysis.findings.trains import find_trains, members_of
from wiretick.analysis.result import Bools, Floats
from wiretick.data import Int64s
from wiretick.units import UNIT_NS, counted, format_ns

_USUAL_WATCHDOG_NS = 100 * UNIT_NS["ms"]
_KERNEL_HZ = (100, 250, 300, 1000)
_SHORTEST_TICK_STALL_NS = 1_800_000
_TIMEOUT_TICKS = 2
"""A socket's shortest timeout lasts one or two ticks, whatever longer stalls there are."""
_STALLS_IN_A_ROW = (16, 48)
"""A stretch of tick stalls shows in so many: the more, the nearer the tick is to the period."""
_LIKELY, _SURE = 6.5, 25
"""The surprise needed where most stalls last whole ticks, and where only some do (empirical)."""
_THROTTLE_SLACK = 0.02
"""The gaps keep their interval within this share of it."""
_WHERE = {
    "wakeup": "the master woke late",
    "compute": "the master woke on time and sent late",
    "work": "the cycle before it overran",
    "transmit": "it was delayed after the master's stamp",
}


@dataclass(frozen=True)
class _TickFit:
    """The stalls that last whole ticks, and those among which they were sought."""

    surprise: float
    tick_ns: float
    hit: Bools
    among: Bools
    noun: str
    ticks: Floats


def master_stopped(clues: Clues) -> Suspect | None:
    summary = clues.summary
    if not summary.master_stopped:
        return None
    evidence = "the master hung or died"
    if summary.window is not None:
        evidence += f" after cycle {summary.window.last_cycle}"
    if summary.trailing_silence_ns is not None:
        silence = amount(summary.trailing_silence_ns)
        evidence += f"; the instrument watched for another {silence} and saw no frame"
    next_step = (
        "Look for a crash in the master's output and the kernel's log. If it hangs, attach a "
        "debugger and take a backtrace of the cyclic thread."
    )
    last = (summary.window.last_cycle,) if summary.window else ()
    span = (last[0], last[0]) if last else None
    return Suspect("master-stopped", evidence, next_step, Rank.CERTAIN, cycles=last, span=span)


def rt_throttling(clues: Clues) -> Suspect | None:
    runtime_ns, every_ns = (
        1000 * clues.fact("scheduler", f"rt_{n}_us") for n in ("runtime", "period")
    )
    if not 0 <= runtime_ns < every_ns:
        runtime_ns, every_ns = 950e6, 1e9  # Linux's defaults, and its fair server's too
    gap_ns = every_ns - runtime_ns
    # A master that sleeps at all uses up its share later in the second, and is stopped for less.
    fits: Bools = np.abs(clues.spikes.excess_ns / gap_ns - 0.9) < 0.3
    fits[fits] = _throttled(clues.spikes.time_ns[fits], every_ns, clues.usual_ns)
    if not fits.any():
        return None
    evidence = (
        f"{clues.tally(fits, 'gap')} of about "
        f"{amount(float(np.median(clues.spikes.excess_ns[fits])))} come {amount(every_ns)} apart, "
        f"as when Linux keeps {amount(gap_ns)} of each {amount(every_ns)} from real-time tasks"
    )
    next_step = (
        "Let the loop sleep in each cycle, or set sysctl kernel.sched_rt_runtime_us=-1. From Linux "
        "6.12 on, the fair server does the same: see /sys/kernel/debug/sched/fair_server."
    )
    return Suspect("rt-throttling", evidence, next_step, Rank.DISTINCT, 0, fits)


def _throttled(time_ns: Int64s, every_ns: float, period_ns: float) -> Bools:
    """Mark the gaps that keep the scheduler's beat: most that there are, or a train among them."""
    turns = np.diff(time_ns) / every_ns
    kept = (np.abs(turns - np.rint(turns)) < _THROTTLE_SLACK) & (turns > 0.5)
    if len(time_ns) < 2:
        return np.zeros(len(time_ns), np.bool_)
    if (np.abs(turns - 1) < _THROTTLE_SLACK).any() and 3 * np.count_nonzero(kept) >= 2 * len(turns):
        mostly: Bools = np.append(kept, False) | np.append(False, kept)
        return mostly
    beat = every_ns, _THROTTLE_SLACK * every_ns, period_ns
    if follow(time_ns.astype(np.float64), *beat).max() < beyond_chance(len(time_ns)):
        return np.zeros(len(time_ns), np.bool_)
    return members_of(time_ns, *beat)


def watchdog_risk(clues: Clues) -> Suspect | None:
    stated_ns = clues.analysis.capture.conditions.watchdog_ns
    watchdog_ns = stated_ns or _USUAL_WATCHDOG_NS
    longest_ns = figure(clues.timing.period_ns, "max")
    if not (longest_ns >= watchdog_ns / 2 and clues.usual_ns <= watchdog_ns / 4):
        return None
    long: Bools = clues.spikes.excess_ns + clues.usual_ns >= watchdog_ns / 2
    evidence = (
        f"the longest gap between frames is {amount(longest_ns)}, {longest_ns / watchdog_ns:.0%} "
        f"of {'the' if stated_ns else 'the usual'} watchdog time of {amount(watchdog_ns)}"
    )
    next_step = (
        "Run the master under SCHED_FIFO above every other task, on a CPU of its own. If the gap "
        "stays, set period_above in [trace] to see what ran in it."
    )
    return Suspect(
        "watchdog-risk", evidence, next_step, Rank.EPISODIC, longest_ns - clues.usual_ns, long
    )


def _on_ticks(clues: Clues, long: Bools, length_ns: Floats, tick_ns: float) -> Iterator[_TickFit]:
    """Yield each group of the stalls in which more last whole ticks than chance gives."""
    rows, period_ns = np.flatnonzero(long), clues.usual_ns
    slack_ns = max(0.035 * tick_ns, 6 * clues.scatter_ns)
    ticks = np.rint(length_ns[rows] / tick_ns)
    hit = (ticks > 0) & (np.abs(length_ns[rows] - ticks * tick_ns) < slack_ns)
    on_grid = (
        np.abs(length_ns[rows] - period_ns * np.rint(length_ns[rows] / period_ns)) < period_ns / 20
    )

    def chance_in(group: Bools) -> float:
        """Where gaps are whole periods, some multiples come by themselves."""
        whole = min(2 * on_grid[group].mean(), 1) if group.any() else 1
        return min((2 * slack_ns + whole * max(period_ns - 2 * slack_ns, 0)) / tick_ns, 0.999)

    groups = [(np.ones(len(rows), np.bool_), "stalls")]
    if (short := ticks <= _TIMEOUT_TICKS).sum() >= _STALLS_IN_A_ROW[0] and not short.all():
        groups.append((short, f"stalls under {amount((_TIMEOUT_TICKS + 0.5) * tick_ns)}"))
    before = np.append(0, np.cumsum(hit))
    for count in _STALLS_IN_A_ROW:
        enough = surprises_of(np.arange(count + 1), count, chance_in(hit)) > _SURE + np.log(
            len(rows)
        )
        if len(starts := np.flatnonzero(enough[before[count:] - before[:-count]])):
            stretch = np.zeros(len(rows), np.bool_)
            stretch[starts[0] : starts[-1] + count] = True
            groups.append((stretch, "stalls"))
    for group, noun in groups:
        hits, count, chance = int(hit[group].sum()), int(group.sum()), chance_in(group)
        surprise = surprise_of(hits, count, chance)
        most = 3 * hits > 2 * count and group.all()
        # Among thousands, a slight excess is no chance, but any uneven spread of lengths gives it.
        if surprise > (_LIKELY if most else _SURE) and hits / count >= min(
            2 * chance, (1 + chance) / 2
        ):
            own = np.zeros(len(long), np.bool_)
            own[rows[group & hit]] = True
            first, last = rows[group & hit][[0, -1]]
            among = np.zeros(len(long), np.bool_)
            among[rows[group & (rows >= first) & (rows <= last)]] = True
            yield _TickFit(surprise, tick_ns, own, among, noun, ticks[group & hit])


def tick_stall(clues: Clues) -> Suspect | None:
    excess_ns = clues.spikes.excess_ns
    long = clues.open & clues.outliers & (excess_ns + clues.usual_ns > _SHORTEST_TICK_STALL_NS)
    if np.count_nonzero(long) < 3:
        return None
    known_hz = clues.fact("kernel", "hz")
    fits = (
        fit
        for hz in ((known_hz,) if known_hz > 0 else _KERNEL_HZ)
        # The tick may count from the deadline, or from the frame before it.
        for length_ns in (excess_ns, excess_ns + clues.usual_ns)
        for fit in _on_ticks(clues, long, length_ns, 1e9 / hz)
    )
    if (best := max(fits, key=lambda fit: fit.surprise, default=None)) is None:
        return None
    tick_ns, hit = best.tick_ns, best.hit
    multiples, counts = np.unique(best.ticks, return_counts=True)
    if counts.max() >= 0.8 * counts.sum():
        trains = find_trains(clues.spikes, hit, clues.usual_ns)
        if 2 * sum(np.count_nonzero(train.members) for train in trains) > counts.sum():
            return None  # one length at one interval is a timer's work
    commonest = np.sort(multiples[np.argsort(-counts, kind="stable")[:4]])
    lengths = ", ".join(amount(multiple * tick_ns) for multiple in commonest)
    own, among = (clues.tally(each, "stall").rpartition(" ")[0] for each in (hit, best.among))
    evidence = (
        f"{own} of {among} {best.noun} last a multiple of {amount(tick_ns)} "
        f"({lengths}), which is the kernel's tick at {1e9 / tick_ns:.0f} Hz"
    )
    next_step = (
        "Wait for the frame with ppoll, not with SO_RCVTIMEO, which is rounded up to ticks; SOEM "
        "2 does. Without a real-time priority, other tasks' time slices look the same."
    )
    return Suspect("tick-stall", evidence, next_step, Rank.EPISODIC, clues.harm_of(hit), hit)


def periodic_interference(clues: Clues) -> Suspect | None:
    """It may add to a rule that said where the spikes are, so it looks at closed ones too."""
    looked_at = clues.open | ("rt-throttling" not in clues.ranks)
    if not (trains := find_trains(clues.spikes, looked_at, clues.usual_ns)):
        return None
    evidence = "; ".join(
        f"{clues.tally(train.members, 'period')}, longer by about {amount(train.size_ns)}, "
        f"recur every {format_ns(train.interval_ns)} ({1e9 / train.interval_ns:.4g} Hz)"
        for train in trains
    )
    next_step = (
        "Find what has that interval: `rtla timerlat` names a timer or task, and `hwlatdetect` "
        "shows firmware's SMIs. Stop it for one run."
    )
    members = np.any([train.members for train in trains], axis=0)
    alike = np.any([train.alike for train in trains], axis=0)
    harm_ns, place = clues.harm_of(members & clues.open), clues.place_of(members)
    return Suspect(
        "periodic-interference", evidence, next_step, Rank.EPISODIC, harm_ns, alike, *place
    )


def unexplained(clues: Clues) -> Suspect | None:
    next_step = (
        "Set period_above in the bench's [trace], to freeze the kernel's trace on the next one. "
        "`wiretick doctor` lists what the machine leaves open."
    )
    left = clues.open & clues.outliers
    if not left.any():
        # Where many cycles are missed, the long periods are too usual to stand out.
        if (missed := clues.summary.missed_cycles) and not clues.ranks:
            evidence = (
                f"{counted(missed, 'deadline')} passed with no frame, which no signature fits"
            )
            return Suspect("unexplained", evidence, _log_first(clues, next_step), Rank.UNKNOWN)
        wakeup = clues.summary.latency.wakeup_ns
        longest_ns = figure(wakeup, "max")
        if clues.timing.period_ns or not longest_ns > max(20 * figure(wakeup, "p50"), 100_000):
            return None
        evidence = f"the longest wake-up took {amount(longest_ns)}, and a histogram cannot say why"
        next_step = (
            "Run `rtla timerlat top --auto` with half that threshold, to catch the next one."
        )
        return Suspect("unexplained", evidence, next_step, Rank.UNKNOWN)
    spikes = clues.spikes[left]
    worst = int(spikes.excess_ns.argmax())
    excess_ns = float(spikes.excess_ns[worst])
    evidence = (
        f"{clues.tally(left, 'period')} longer than usual by over {amount(clues.outlier_ns)} "
        f"fit{'s' * (len(spikes) == 1)} no signature; the worst, {amount(excess_ns)} too long, "
        f"ends at cycle {spikes.cycle[worst]}"
    )
    if where := _WHERE.get(spikes.stage[worst]):
        evidence += f", where {where}"
    next_step = _log_first(clues, next_step)
    return Suspect("unexplained", evidence, next_step, Rank.UNKNOWN, excess_ns, left)


def _log_first(clues: Clues, next_step: str) -> str:
    if clues.analysis.host is not None:
        return next_step
    return f"Log the master's stamps, to see on which side of them it is. {next_step}"
