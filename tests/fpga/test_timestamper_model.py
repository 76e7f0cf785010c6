"""The Verilated board that the virtual bench uses, over spans that cocotb would never finish."""

import random
from itertools import accumulate

import pytest
from rig.timestamper_model import TICK_HZ, TimestamperModel, bench_edges
from tests.support import stream_page as page
from tests.support.board_streams import (
    EVERY_EDGE,
    FIRST_TICK,
    capture,
    decode,
    edges_in,
    gaps_in,
    tags_in,
)

from wiretick.timestamper import StimulusConfig, TimestamperConfig, TriggerConfig

PERIOD_8KHZ = TICK_HZ // 8000
BUSY = TimestamperConfig(
    filter=("irq", "sync0"),
    stimulus=StimulusConfig(minimum="100us", spread="100us"),
    trigger=TriggerConfig(minimum="122us", maximum="128us"),
)


@pytest.mark.parametrize("paced", [False, True])
def test_skipping_idle_cycles_gives_the_same_bytes_as_stepping(paced):
    rows = bench_edges(FIRST_TICK, range(40), PERIOD_8KHZ).tolist()
    rows += page.random_changes(random.Random(1), rows[-1][0] + 1, 3000, gaps=(0, 20, 900))
    outcomes, stepped = [], []
    for skip_idle in (True, False):
        board = TimestamperModel(
            first_stamp=page.EPOCH - 2_000_000, skip_idle=skip_idle, pace_link=paced
        )
        data = board.start(BUSY)
        board.set_inputs(rows)
        data += board.run_until(12_000_000) + board.stop()
        outcomes.append((data, board.trigger_count))
        stepped.append(board.stepped_cycles)
    assert outcomes[0] == outcomes[1]
    assert outcomes[0][1] > 5
    assert bool(page.read_frames(outcomes[0][0])[-1].dropped) == paced
    assert stepped[0] < stepped[1] / 20


def test_the_stimulus_is_known_ahead_and_falls_at_every_phase_of_a_cycle():
    board = TimestamperModel()
    data = board.start(TimestamperConfig(stimulus=StimulusConfig()))
    foretold = board.stimulus(400)
    frames = page.read_frames(data + board.run_until(foretold[-1] + 1000) + board.stop())
    assert [edge.tick for edge in page.edges_of(frames)] == foretold

    began = next(frame.start for frame in frames if frame.state == page.RUNNING)
    cycles = accumulate(page.stimulus_intervals(frames[-1].settings, 400))
    assert {tick - began - 8 * n for tick, n in zip(foretold, cycles, strict=True)} == {32}
    tenths = [tick % 500_000 // 50_000 for tick in foretold]
    assert all(20 < tenths.count(tenth) < 60 for tenth in range(10))  # 40 ± 3.3 sd


def test_all_signals_at_8_khz_take_under_70_percent_of_the_link_and_none_is_lost():
    cycles = 8000
    rows = bench_edges(FIRST_TICK, range(cycles), PERIOD_8KHZ)
    # One stimulus is out at a time, and its answer takes up to four cycles.
    config = TimestamperConfig(stimulus=StimulusConfig(minimum="500us", spread="0"))
    data = capture(rows, config, pace_link=True)
    assert len(data) <= 0.7 * 300_000
    chunks = decode(data)
    assert gaps_in(chunks) == []
    assert [value for _, value in tags_in(chunks)] == list(range(cycles))
    plain = [tuple(r) for r in rows.tolist() if r[1] != 2 and (r[1] != 4 or r[2])]
    assert [edge for edge in edges_in(chunks) if edge.input not in (2, 5)] == sorted(plain)


def test_an_overflow_is_counted_exactly_and_lies_within_its_gap():
    changes = page.random_changes(random.Random(2), FIRST_TICK, 12_000, gaps=(0, 5000))
    data = capture(changes, initial_levels=0, pace_link=True)
    page.check_accounts(page.read_frames(data), sorted(changes))
    chunks = decode(data)
    gaps, lost = gaps_in(chunks), set(changes) - set(edges_in(chunks))
    assert len(gaps) > 2
    assert {gap.reason for gap in gaps} == {"the timestamper's queue overflowed"}
    assert sum(gap.lost_events for gap in gaps) == len(lost)
    for gap in gaps:
        assert gap.lost_events == sum(gap.start_ticks < e.tick < gap.end_ticks for e in changes)


def test_a_silent_hour_after_a_year_is_timed_to_the_tick():
    year, hour = 366 * 86400 * TICK_HZ, 3600 * TICK_HZ
    changes = [(FIRST_TICK + 3, 1, 1), (FIRST_TICK + hour + 4, 1, 0)]
    chunks = decode(capture(changes, first_stamp=year))
    assert edges_in(chunks) == [(year + tick, number, level) for tick, number, level in changes]
    assert gaps_in(chunks) == []


def test_a_10_mhz_reference_is_divided_to_100_hz():
    edges = [(FIRST_TICK + 25 * n, 7, ~n & 1) for n in range(410_000)]
    config = EVERY_EDGE.model_copy(update={"reference": "10mhz"})
    owed = [(FIRST_TICK + n * TICK_HZ // 100, 7, 1) for n in range(3)]
    assert edges_in(decode(capture(edges, config))) == owed


@pytest.mark.parametrize(("period_ticks", "fired"), [(499_499, 1), (499_500, 0), (500_501, 1)])
def test_the_trigger_keeps_the_window_that_a_user_gave(period_ticks, fired):
    board = TimestamperModel()
    board.start(TimestamperConfig(trigger=TriggerConfig(minimum="999us", maximum="1001us")))
    falls = list(accumulate((FIRST_TICK + 3, 500_500, period_ticks)))
    board.set_inputs([(tick + 900 * level, 0, level) for tick in falls for level in (0, 1)])
    board.run_until(falls[-1] + 500_000)
    assert board.trigger_count == fired
    board.run_until(TICK_HZ)
    assert board.trigger_count == fired + 1  # for the edge that never came


def test_misuse_of_the_model_is_refused():
    with pytest.raises(ValueError, match="56 bits"):
        TimestamperModel(first_stamp=2**56)
    for rows in ([(5, 8, 1)], [(9, 0, 0), (8, 0, 1)]):
        with pytest.raises(ValueError, match="in order of time"):
            TimestamperModel().set_inputs(rows)
