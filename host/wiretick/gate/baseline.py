"""Asks whether a run is worse than earlier nights, by more than nights differ.

The unit of evidence is the night, not the cycle: a million cycles would make any two nights
differ significantly. Each figure's logarithm is held to a one-sided prediction bound from the
baseline's nights, and the figures share one budget of false alarms.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import exp, log, sqrt
from statistics import NormalDist, fmean, median, stdev

from wiretick.gate import student
from wiretick.gate.metrics import LEAST_GROWTH, Reading, Summary, readings
from wiretick.gate.verdict import Item, Result

LEAST_NIGHTS = 5
FALSE_ALARMS = 0.005
_USELESS_BOUND = 10
"""To stay within a bound that is this many times the worst earlier night is no pass."""
_EVERY_CYCLE = 10**6
"""Nor is it to stay within a rate that no run could exceed."""
_MAD_TO_SD = 1.4826


def compare(summary: Summary, baseline: Sequence[Summary], *, required: bool = False) -> list[Item]:
    """Judge each figure, or say why it cannot be judged.

    If `required`, being able to judge none is `INVALID`: a pass would claim what nobody checked.
    """
    items = _compare(summary, baseline)
    if required and all(item.result is Result.SKIPPED for item in items):
        items[0] = replace(items[0], result=Result.INVALID)
    return items


def _compare(summary: Summary, baseline: Sequence[Summary]) -> list[Item]:
    if len(baseline) < LEAST_NIGHTS:
        return [_skipped("baseline", _too_little(len(baseline)))]
    tonight, nights = readings(summary), [readings(night) for night in baseline]
    if not tonight:
        return [_skipped("baseline", "the run has too few cycles to compare")]
    items: dict[str, Item] = {}
    for name in dict.fromkeys(name for night in (tonight, *nights) for name in night):
        history = [night[name] for night in nights if name in night]
        if name not in tonight:
            items[name] = _skipped(name, "this run lacks it, or has too few samples of it")
        elif len(history) < LEAST_NIGHTS:
            items[name] = _skipped(name, _too_little(len(history)))
        else:
            whole = tonight[name].of
            counts = not whole or _grew(tonight[whole], [n[whole] for n in nights if whole in n])
            items[name] = _judge(name, tonight[name], history, FALSE_ALARMS / len(tonight), counts)
    return list(items.values())


def _judge(name: str, now: Reading, history: list[Reading], risk: float, counts: bool) -> Item:
    usual = _without_freaks(history)
    levels = [reading.level for reading in usual]
    scatter, counting = stdev(levels), median(reading.least_sd() for reading in usual)
    # A run that is shorter than the baseline's scatters more, by at most this factor.
    shorter = max(1.0, median(reading.samples for reading in usual) / now.samples)
    widening, t = sqrt(shorter + 1 / len(usual)), student.critical(risk, len(usual) - 1)
    margin = t * max(scatter, counting) * widening
    typical = median(reading.value for reading in usual)
    bound = _bound(now, fmean(levels), margin, typical)
    figures = f"{now.spell()}, against {now.spell(typical)} in {len(usual)} earlier runs"
    message = f"{figures}; the bound is {now.spell(bound)}"
    if len(usual) < len(history):
        message += f" ({len(history) - len(usual)} far worse than the rest left out)"
    # One stall may miss many cycles. Separate stalls scatter as counts do, which is known, and
    # needs no allowance for a short history.
    closer = max(t * scatter, -NormalDist().inv_cdf(risk) * counting) * widening
    most_stalls = _bound(now, fmean(levels), closer, typical) * now.samples / _EVERY_CYCLE
    if now.value <= bound and now.stalls > max(most_stalls, 0):
        message = f"{figures}; they came in at least {now.stalls} separate stalls"
        return Item(
            "baseline", name, Result.FAIL, f"{message}, and the bound is {int(most_stalls)}"
        )
    if now.value > bound and not counts:
        message += ", but the tail itself has not grown"
    if now.value > bound and counts:
        return Item("baseline", name, Result.FAIL, message)
    erratic = scatter >= counting and fmean(levels) + margin > max(levels) + log(_USELESS_BOUND)
    if erratic or (now.is_rate and bound >= _EVERY_CYCLE):
        return _skipped(name, f"{figures}, which differ too much to tell anything")
    return Item("baseline", name, Result.PASS, message)


def _bound(now: Reading, level: float, margin: float, typical: float) -> float:
    bound = exp(min(level + max(margin, log(LEAST_GROWTH)), 100))
    return max(bound - (now.floor if now.is_rate else 0), typical + now.floor)


def _without_freaks(history: list[Reading]) -> list[Reading]:
    """One very bad night in the baseline would widen the bound until nothing could fail.

    One night may be left out, or one in seven. If more are bad, that is how the bench behaves.
    """
    centre = median(reading.level for reading in history)
    spread = _MAD_TO_SD * median(abs(reading.level - centre) for reading in history)
    spread = max(spread, median(reading.least_sd() for reading in history))
    usual = [reading for reading in history if reading.level - centre <= max(5 * spread, log(1.3))]
    return usual if len(history) - len(usual) <= max(1, len(history) // 7) else history


def _grew(now: Reading, history: list[Reading]) -> bool:
    return now.value > LEAST_GROWTH * median(reading.value for reading in history)


def _too_little(nights: int) -> str:
    return f"too little history: {nights} usable earlier runs, and it takes {LEAST_NIGHTS}"


def _skipped(name: str, why: str) -> Item:
    return Item("baseline", name, Result.SKIPPED, why)
