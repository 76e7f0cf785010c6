"""Finds the spikes that keep one interval, among any number of others."""

import math
from dataclasses import dataclass

import numpy as np

from wiretick.analysis.findings.clues import MOST_SPIKES
from wiretick.analysis.findings.dense import find_dense, may_be_dense
from wiretick.analysis.findings.recurrence import (
    Recurrence,
    find_chain,
    find_recurrence,
    finest_interval,
    follow,
    one_each_turn,
    slack_of,
)
from wiretick.analysis.findings.spikes import Spikes, bands
from wiretick.analysis.result import Bools
from wiretick.data import Int64s

_MOST_TRAINS = 3
"""A finding tells of so many, which also bounds the search."""
_WORTH_WIDENING = 1.1
"""Spikes of all sizes bring more strays, so they must make a train so much longer."""
_STRAY_CHANCE = 0.02
"""In so few runs does a train take in a spike that lies far from it."""
_CROWDED_PERIODS = 3.5
"""Spikes that are closer than this fill the places of any longer interval."""
_CROWDED_TURN = 1.5
"""With so many spikes of its size to each member, a train may be just a part of such a crowd."""


@dataclass(frozen=True)
class Train:
    """Spikes that recur."""

    interval_ns: float
    size_ns: float
    members: Bools
    """At most one in each turn."""
    alike: Bools
    """Also the others of their size that come meanwhile."""


def members_of(time_ns: Int64s, interval_ns: float, slack_ns: float, period_ns: float) -> Bools:
    """Mark the times that keep an interval with so many others that it is no chance."""
    surprise = follow(time_ns.astype(np.float64), interval_ns, slack_ns, period_ns)
    return surprise > math.log(len(time_ns) / _STRAY_CHANCE)


def find_trains(spikes: Spikes, chosen: Bools, period_ns: float) -> list[Train]:
    """Return the trains among the chosen spikes, those of the largest first."""
    trains: list[Train] = []
    left = chosen.copy()
    for search in (_dense, _chained):
        while len(trains) < _MOST_TRAINS and (train := search(spikes, left, period_ns)):
            trains.append(train)
            left &= ~train.alike
    if not trains and (train := _among_largest(spikes, left, period_ns)):
        trains.append(train)
    return [train for train in trains if not _picked_from_crowd(train, period_ns)]


def _picked_from_crowd(train: Train, period_ns: float) -> bool:
    each_turn = np.count_nonzero(train.alike) / np.count_nonzero(train.members)
    crowded = train.interval_ns < each_turn * _CROWDED_PERIODS * period_ns
    return bool(crowded and each_turn >= _CROWDED_TURN)


def _dense(spikes: Spikes, chosen: Bools, period_ns: float) -> Train | None:
    """Look in each size for spikes in every second to fourth cycle, and take the longest train."""
    if not may_be_dense(spikes.start_ns[chosen], period_ns):
        return None
    found = []
    everything = np.count_nonzero(chosen)
    for band in bands(spikes, chosen):
        if dense := find_dense(spikes.start_ns[band], spikes.excess_ns[band], period_ns):
            worth = dense[1].sum() / (_WORTH_WIDENING if len(band) == everything else 1)
            found.append((worth, dense[0], band[dense[1]]))
    if not found:
        return None
    _, interval_ns, rows = max(found, key=lambda each: each[0])
    members, alike = np.zeros((2, len(spikes)), np.bool_)
    alike[rows] = True
    # Strays must not leave more members than there are turns.
    start_ns = spikes.start_ns[rows]
    strays = max(len(rows) - round(float(np.ptp(start_ns)) / interval_ns) - 1, 0)
    members[np.delete(rows, 1 + np.argsort(np.diff(start_ns))[:strays])] = True
    return Train(interval_ns, float(np.median(spikes.excess_ns[members])), members, alike)


def _in_order(spikes: Spikes, rows: Int64s) -> tuple[Int64s, Int64s]:
    start_ns = np.rint(spikes.time_ns[rows] - spikes.excess_ns[rows]).astype(np.int64)
    order = np.argsort(start_ns, kind="stable")
    return rows[order], start_ns[order]


def _chained(spikes: Spikes, chosen: Bools, period_ns: float) -> Train | None:
    """Look for turn after turn in each size, which finds a train however short its stretch."""
    if not chosen.any():
        return None
    for band in bands(spikes, chosen):
        # Stalls that follow each other at once keep the interval of their own length.
        least_ns = 1.5 * (float(spikes.excess_ns[band].min()) + period_ns)
        start_ns = _in_order(spikes, band)[1].astype(np.float64)
        if not (interval_ns := find_chain(start_ns, period_ns, least_ns, len(spikes))):
            continue
        own = _keeping(spikes, band, interval_ns, period_ns)
        if not len(own):
            continue
        # The band may have cut the train's sizes in two.
        low_ns, high_ns = np.quantile(spikes.excess_ns[own], (0.1, 0.9))
        like = chosen & (spikes.excess_ns > low_ns / 2) & (spikes.excess_ns < 2 * high_ns)
        rows, like_ns = _in_order(spikes, np.flatnonzero(like))
        own_rows = np.isin(rows, own, kind="table")
        finer_ns = finest_interval(like_ns.astype(np.float64), own_rows, interval_ns, period_ns)
        if finer_ns != interval_ns or len(rows) != len(band):
            own = max(_keeping(spikes, rows, finer_ns, period_ns), own, key=len)
        if np.count_nonzero(chosen) > max(len(rows), _WORTH_WIDENING * len(own)):
            more = _keeping(spikes, np.flatnonzero(chosen), finer_ns, period_ns)
            own = more if len(more) > _WORTH_WIDENING * len(own) else own
        return _train(spikes, own, finer_ns, period_ns)
    return None


def _keeping(spikes: Spikes, rows: Int64s, interval_ns: float, period_ns: float) -> Int64s:
    rows, start_ns = _in_order(spikes, rows)
    return rows[members_of(start_ns, interval_ns, slack_of(interval_ns, period_ns), period_ns)]


def _among_largest(spikes: Spikes, chosen: Bools, period_ns: float) -> Train | None:
    """Compare the largest pair by pair, which finds a train that is short, or skips many turns."""
    by_size = np.flatnonzero(chosen)[np.argsort(-spikes.excess_ns[chosen], kind="stable")]
    best: tuple[Recurrence, Int64s] | None = None
    for count in sorted({min(len(by_size), n) for n in (6, 12, 30, 100, 300, 1000, MOST_SPIKES)}):
        rows, start_ns = _in_order(spikes, by_size[:count])
        found = find_recurrence(start_ns.astype(np.float64), period_ns)
        if found and (best is None or found.surprise > best[0].surprise):
            best = found, rows[found.members]
    return best and _train(spikes, best[1], best[0].interval_ns, period_ns)


def _train(spikes: Spikes, rows: Int64s, interval_ns: float, period_ns: float) -> Train:
    members, alike = np.zeros((2, len(spikes)), np.bool_)
    alike[rows] = True
    rows, start_ns = _in_order(spikes, rows)
    slack_ns = slack_of(interval_ns, period_ns)
    once = one_each_turn(start_ns.astype(np.float64), interval_ns, slack_ns)
    rows, start_ns = rows[once], start_ns[once]
    gaps_ns = np.diff(start_ns)
    if (steady := np.abs(gaps_ns - interval_ns) <= slack_ns).any():
        interval_ns = float(gaps_ns[steady].mean())
    # Strays that cut a turn short must not leave more members than there are turns.
    turns = round(float(start_ns[-1] - start_ns[0]) / interval_ns) + 1
    rows = np.delete(rows, 1 + np.argsort(gaps_ns)[: max(len(rows) - turns, 0)])
    members[rows] = True
    size_ns = float(np.median(spikes.excess_ns[rows]))
    meanwhile = (
        np.abs(spikes.time_ns - (start_ns[0] + start_ns[-1]) / 2) < (turns / 2 + 2) * interval_ns
    )
    alike |= meanwhile & (np.abs(spikes.excess_ns - size_ns) <= size_ns / 3)
    return Train(interval_ns, size_ns, members, alike)
