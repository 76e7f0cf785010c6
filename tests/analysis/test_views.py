"""The persistence view's counts, against sums done edge by edge."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

from wiretick.analysis.views.bins import BinCounter
from wiretick.analysis.views.persistence import Overlay
from wiretick.analysis.views.waveforms import MOST_EDGES, Cutter, Cutting
from wiretick.data import Chunk, Edges, Gap, Source


def counted(values, tick_ns=2):
    counter = BinCounter(tick_ns)
    counter.add(np.asarray(values, float))
    return counter.bins()


def values_of(bins):
    assert np.array_equal(bins.low_ns, bins.high_ns)
    return np.repeat(bins.low_ns, bins.count.astype(int)).tolist()


def test_bins_are_exact_to_the_tick_near_the_median():
    values = 1e6 + 2.0 * np.random.default_rng(1).integers(-900, 900, 50_000)
    assert values_of(counted([*values, np.nan])) == sorted(values)


def test_one_outlier_in_a_hundred_million_keeps_its_count_and_its_time():
    counter, bulk = BinCounter(2), np.random.default_rng(2).normal(1e6, 3000, 10**6).round()
    for _ in range(100):
        counter.add(bulk)
    counter.add(np.array([1_234_567.0]))
    bins = counter.bins().pooled(1500, 2)
    assert len(bins) <= 1500
    assert bins.total == 10**8 + 1
    assert (bins.low_ns[-1], bins.high_ns[-1], bins.count[-1]) == (1_234_567, 1_234_567, 1)
    assert bins.low_ns[0] == bulk.min()


@pytest.mark.parametrize("limit", [50, 450, 6000])
def test_every_pooled_bin_holds_exactly_the_values_between_its_ends(limit):
    values = np.sort(np.random.default_rng(3).standard_cauchy(100_000).round(3) * 1e4)
    values = np.r_[-1e17, values, 1e17]
    bins = counted(values).pooled(limit, 2)
    inside = np.searchsorted(values, bins.high_ns, "right") - np.searchsorted(values, bins.low_ns)
    assert len(bins) <= limit
    assert np.array_equal(inside, bins.count)
    assert np.isin(np.r_[bins.low_ns, bins.high_ns], values).all()


def test_fading_forgets_an_old_outlier():
    counter = BinCounter(1)
    counter.add(np.r_[np.zeros(1000), 5000.0])
    counter.fade(0.5)
    assert counter.bins().count.tolist() == [500, 0.5]
    counter.fade(0.01)
    assert counter.bins().high_ns.tolist() == [0]


def toggles(ticks, first_rises):
    return Edges(np.asarray(ticks, np.int64), (np.arange(len(ticks)) % 2 == 0) == first_rises)


def overlaid(edges, cuts, tie_ns, gaps=()):
    """Feeds edges in chunks that end at `cuts`. The cycle events are the falls of `irq`."""
    overlay = Overlay(Source("test", Fraction(2), tuple(edges)), "irq", "falling", "sync0")
    events = edges["irq"].ticks[~edges["irq"].rising]
    period_ns = np.diff(events, prepend=np.nan) * 2

    def part(ticks, start, end):
        return (ticks >= start) & (ticks < end)

    for start, end in zip([0, *cuts], [*cuts, 10**15], strict=True):
        kept = {name: part(each.ticks, start, end) for name, each in edges.items()}
        chunk = Chunk(
            {n: Edges(e.ticks[kept[n]], e.rising[kept[n]]) for n, e in edges.items()},
            end,
            gaps=tuple(gap for gap in gaps if start <= gap.start_ticks < end),
        )
        here = part(events, start, end)
        overlay.feed(chunk, events[here], tie_ns[here], period_ns[here])
    return overlay


@pytest.mark.parametrize("chunks", [1, 7, 400])
@pytest.mark.parametrize("trigger", ["grid", "previous", "sync0", "stimulus"])
def test_each_edge_is_drawn_once_at_its_time_after_the_trigger(trigger, chunks):
    random = np.random.default_rng(4)
    edges = {
        name: toggles(np.sort(random.choice(10_000, count, replace=False)), rises)
        for name, count, rises in [
            ("irq", 400, False),
            ("sync0", 300, True),
            ("stimulus", 200, False),
            ("echo", 150, False),
        ]
    }
    edges["echo"].ticks[0] = edges["irq"].ticks[0] = 0
    stimuli, echoes = edges["stimulus"].ticks, edges["echo"].ticks
    armed = [b for a, b in pairwise([-1, *stimuli]) if ((a <= echoes) & (echoes < b)).any()]
    falls, tie_ns = edges["irq"].ticks[::2], random.integers(-20, 20, 200) * 2.0
    starts, shifts_ns = {
        "grid": (falls, tie_ns),
        "previous": (falls[1:], np.diff(falls) * 2),
        "sync0": (edges["sync0"].ticks[::2], np.zeros(150)),
        "stimulus": (armed, np.zeros(len(armed))),
    }[trigger]
    cuts = np.sort(random.choice(10_000, chunks - 1, replace=False))
    sweeps = overlaid(edges, cuts, tie_ns).sweeps(trigger)

    assert sweeps.count == len(starts)
    assert [t.channel for t in sweeps.traces if t.measured] == [
        "echo" if trigger == "stimulus" else "irq"
    ]
    for trace in sweeps.traces:
        each, expected = edges[trace.channel], {True: [], False: []}
        for ticks, rising in zip(each.ticks, each.rising, strict=True):
            if earlier := [n for n, start in enumerate(starts) if start <= ticks]:
                expected[rising].append((ticks - starts[earlier[-1]]) * 2 + shifts_ns[earlier[-1]])
        assert values_of(trace.rising) == sorted(expected[True])
        assert values_of(trace.falling) == sorted(expected[False])
        levels = [(not each.rising[0]) ^ (np.sum(each.ticks < start) % 2 == 1) for start in starts]
        assert trace.start_high == sum(levels)


def test_an_edge_after_lost_events_is_not_put_on_a_trigger_before_them():
    edges = {
        "irq": toggles([110, 120, 910, 920, 1110, 1120], False),
        "sync0": toggles([100, 105, 1100, 1105], True),
    }
    sweeps = overlaid(edges, [], np.zeros(3), [Gap(200, 900, 9, "lost")]).sweeps("sync0")
    assert values_of(sweeps.traces[0].falling) == [20, 20]


def test_a_cutting_joins_chunks_and_counts_the_edges_that_it_cannot_keep():
    cutting = Cutting(1000, -200, 2000)
    cutter = Cutter([cutting], ["slow", "fast"], 2)
    cutter.feed(Chunk({"slow": toggles([10, 950], True)}, 1000))
    later = {"slow": toggles([1005, 5000], True), "fast": toggles(range(1000, 3000), True)}
    cutter.feed(Chunk(later, 6000, gaps=(Gap(1500, 1600, 1, "lost"), Gap(4000, 4100, 1, "lost"))))
    slow, fast = cutting.signals.values()
    assert (slow.level, slow.time_ns, slow.rising) == (True, [-100, 10], [False, True])
    assert (fast.count, len(fast.time_ns)) == (1000, MOST_EDGES)
    assert cutting.gaps_ns == [(1000, 1200)]
