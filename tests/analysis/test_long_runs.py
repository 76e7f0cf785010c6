"""What makes a long run quick must change no figure: shared passes, and what a pass remembers."""

import itertools
import threading
from dataclasses import replace

import numpy as np
import pytest
from rig.synthetic.long_runs import write_run
from rig.synthetic.runs import simulate

from wiretick.analysis import analyze, percentiles, pieces, renumbering, sync0_margin
from wiretick.analysis.crosscheck import pairing
from wiretick.analysis.events import Events
from wiretick.analysis.views import build_views
from wiretick.data import Capture, Conditions, passes
from wiretick.inputs import ReadOptions, open_host_log, open_input


class Counted:
    """A stream that knows how often it was started, and how many pieces it made."""

    def __init__(self, stream):
        self.stream, self.started, self.made = stream, 0, 0

    def __call__(self, *arguments):
        self.started += 1
        for piece in self.stream(*arguments):
            self.made += 1
            yield piece


def test_readers_side_by_side_share_one_pass():
    source = Counted(lambda: range(100))
    stream = passes.shared(source)
    assert list(zip(stream(), stream(), stream(), strict=True)) == [(n, n, n) for n in range(100)]
    assert (source.started, source.made) == (1, 100)
    assert (list(stream()), source.started) == (list(range(100)), 2)


@pytest.mark.parametrize("lead", [1, 6, 7, 16, 17, 99, 100])
def test_a_reader_that_starts_late_or_falls_behind_still_gets_every_piece(lead):
    stream = passes.shared(lambda: iter(range(100)))
    quick, slow = stream(), stream()
    got = [next(slow)], list(itertools.islice(quick, lead))
    assert list(stream()) == got[0] + list(slow) == got[1] + list(quick) == list(range(100))


def failing():
    yield from range(10)
    raise OSError("the disk is gone")


def test_an_error_reaches_every_reader():
    stream = passes.shared(lambda: passes.ahead(failing()))
    readers = stream(), stream()
    assert list(zip(range(10), *readers, strict=False)) == [(n, n, n) for n in range(10)]
    for reader in readers:
        with pytest.raises(OSError, match="disk"):
            next(reader)


def test_reading_ahead_keeps_the_order_and_leaves_no_thread():
    before = set(threading.enumerate())
    assert list(passes.ahead(iter(range(500)))) == list(range(500))
    endless = passes.ahead(itertools.count())
    assert list(itertools.islice(endless, 50)) == list(range(50))
    workers = set(threading.enumerate()) - before
    endless.close()
    for thread in workers:
        thread.join(30)
    assert workers
    assert not any(thread.is_alive() for thread in workers)


@pytest.mark.parametrize(("room", "passes_made"), [(1 << 20, 1), (0, 2)])
def test_numbers_are_worked_out_once_if_there_is_room(monkeypatch, room, passes_made):
    monkeypatch.setattr(renumbering, "_MOST_BYTES", room)
    ticks = np.arange(1_000) * 10
    cycle = 2**40 + np.cumsum(np.random.default_rng(0).choice([0, 1, 1, 1, 7], 1_000))
    numbered = Counted(lambda: (Events(ticks, cycle)[at : at + 170] for at in range(333, 843, 170)))
    stream = renumbering.numbered_once(
        numbered, lambda: (Events(ticks, ticks)[at : at + 100] for at in range(0, 1_000, 100))
    )
    for _ in range(2):
        whole = pieces.head(stream(), 1_000)
        assert np.array_equal((whole.ticks, whole.cycle), (ticks[333:843], cycle[333:843]))
    assert numbered.started == passes_made


@pytest.mark.parametrize(("off", "passes_again"), [(0, False), (300_000, True)])
def test_percentiles_are_exact_whether_or_not_they_lie_where_expected(off, passes_again):
    wander = 4e6 * np.sin(np.arange(600_000) / 50_000)
    values = (wander + np.random.default_rng(0).normal(0, 2_000, len(wander))).astype(np.int64)
    series, again = percentiles.Tally(), Counted(lambda: [{"": values}])
    series.expect(wander[::100] + off)
    for piece in np.split(values, 60):
        series.add(piece)
    percentiles.settle({"": series}, again)
    found = [series.percentile(percent) for percent in ("0", "50", "90", "99", "99.9", "100")]
    assert found == np.sort(values)[[0, 299_999, 539_999, 593_999, 599_399, -1]].tolist()
    assert series.stats().mean == pytest.approx(values.mean())
    assert bool(again.started) == passes_again


@pytest.mark.parametrize("kind", ["stream", "pins", "numbered"])
def test_a_run_too_long_to_keep_gives_the_figures_of_one_that_is_kept(monkeypatch, kind):
    run = simulate(
        cycles=150_000,
        stall={20_000: 3_300_000, 131_072: 2_500_000},
        delay={70_000: 20_000},
        lost_frames=(65_536, 65_537, 99_000),
        sync0_margin_ns=300_000,
    )
    conditions = Conditions(first_cycle=501, warmup_ns=499_500_000)
    capture = run.capture(kind=kind, gaps=[(90_000, 90_020)], conditions=conditions)
    kept = analyze(capture).summary
    monkeypatch.setattr(pieces, "REMEMBERED_ROWS", 0)
    monkeypatch.setattr(pairing, "_CLEAR_START", 20_000)
    assert analyze(capture).summary == kept
    assert kept.crosscheck.missing_on_wire == (65_536, 65_537, 99_000)


@pytest.mark.parametrize("kind", ["stream", "times"])
def test_a_log_that_fits_only_at_its_start_is_ambiguous(monkeypatch, kind):
    monkeypatch.setattr(pairing, "_CLEAR_START", 1_000)
    monkeypatch.setattr("wiretick.analysis.events.PIECE_EVENTS", 2_048)
    monkeypatch.setattr("wiretick.analysis.crosscheck.replay.PIECE_EVENTS", 2_048)
    run, other = simulate(cycles=9_000), simulate(cycles=9_000, seed=1)
    run.send_ns[3_000:] = other.send_ns[3_000:]
    capture = Capture(run.recording(kind=kind, chunk=1_024), run.host_log(stamps=()))
    found = analyze(capture).summary.crosscheck
    assert (found.verdict, found.matched_cycles) == ("ambiguous", None)


@pytest.mark.parametrize(("name", "tags"), [("a.bin", True), ("a.bin", False), ("a.npy", False)])
def test_a_benchs_own_files_give_the_truth_in_few_passes(tmp_path, monkeypatch, name, tags):
    monkeypatch.setattr(pieces, "REMEMBERED_ROWS", 0)
    monkeypatch.setattr(pairing, "_CLEAR_START", 20_000)
    truth = write_run(tmp_path / name, tmp_path / "log", 600_000, tags=tags)
    log = open_host_log(tmp_path / "log", ReadOptions())
    reads, chunks = Counted(log.chunks), sum(1 for _ in log.chunks())
    capture = open_input(tmp_path / name, ReadOptions())
    analysis = analyze(replace(capture, host_log=replace(log, chunks=reads)))
    summary, found = analysis.summary, analysis.summary.crosscheck
    assert min(vars(truth).values()) > 0
    assert (summary.valid, summary.warnings, summary.events) == (True, (), truth.events)
    assert (found.unseen_by_host_count, found.missing_on_wire_count) == (truth.delayed, truth.lost)
    assert summary.missed_cycles == truth.skipped + truth.lost
    before, heat = reads.made, build_views(analysis).heat
    assert heat["delay"].counts.sum() == heat["period"].counts.sum() + 1 == truth.events
    assert reads.made - before == chunks
    assert before < 10 * chunks


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (slice(5000), slice(5000, None)),
        (slice(5000), slice(5001, None)),
        (slice(5000), slice(5000, None, 2)),
        (slice(0, 10_000, 2), slice(5000, None)),
        (slice(5000, None), slice(5000)),
    ],
)
def test_parts_of_one_table_are_joined_rightly_whether_or_not_they_touch(first, second):
    events = Events(np.arange(12_000), np.arange(12_000) * 3)
    joined = events[first].then(events[second])
    assert joined.ticks.tolist() == [*range(12_000)[first], *range(12_000)[second]]
    assert (joined.cycle == joined.ticks * 3).all()


@pytest.mark.parametrize("seed", range(20))
def test_margins_are_the_same_if_every_frame_is_placed(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    ticks, kept = np.arange(20_000) * 1000 + 500, np.ones(20_000, np.bool_)
    for start, length in zip(rng.integers(0, 20_000, 8), rng.integers(1, 40, 8), strict=True):
        ticks[start : start + length] += rng.choice([200, 600, 1000])
        kept[rng.integers(0, 20_000)] = False
    ticks, cycle = np.maximum.accumulate(ticks[kept]), np.flatnonzero(kept)
    frames = sync0_margin.Served(ticks, cycle, 1000 - ticks % 1000, np.diff(cycle, prepend=-2) == 1)

    def margins():
        found = sync0_margin.signed_margins([frames[:9000], frames[9000:]], 500, 1000, 1)
        return np.concatenate([each for _, each in found]).tolist()

    quick = margins()
    monkeypatch.setattr(sync0_margin, "_near_trouble", lambda steps, _: np.arange(len(steps)))
    assert quick == margins()
