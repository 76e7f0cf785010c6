"""The SYNC0 margin is to the pulse that a frame was meant for, and pulses that stop are counted."""

from fractions import Fraction

import numpy as np
import pytest
from rig.synthetic.runs import recording_of, simulate

from wiretick.analysis import Options, analyze
from wiretick.data import Capture, Edges, Source

MS = 1_000_000


def measure(frames, pulses, cycle=None, chunk=4096):
    edges = {
        "frame": Edges(np.asarray(frames, np.int64), cycle=cycle),
        "sync0": Edges(np.asarray(pulses, np.int64)),
    }
    recording = recording_of(Source("vcd", Fraction(1), tuple(edges)), edges, chunk=chunk)
    analysis = analyze(Capture(recording), Options(channel="frame"))
    margins = np.concatenate([each.value_ns for each in analysis.samples["sync0.margin_ns"]()])
    return analysis.summary.sync0, margins


def steady(count, period_ns, margin_ns):
    """Frames with a little jitter, and the pulse that each is meant for."""
    due = (10 + np.arange(count)) * period_ns
    return due + np.random.default_rng(0).integers(0, period_ns // 500, count), due + margin_ns


@pytest.mark.parametrize("chunk", [7, 4096])
@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize(("period_ns", "share"), [(MS, 0.49), (125_000, 0.1), (4 * MS, 0.8)])
def test_each_frame_has_the_margin_to_its_own_pulse(period_ns, share, numbered, chunk):
    frames, pulses = steady(1500, period_ns, round(share * period_ns))
    frames[[100, 101, 700]] += round((share + 0.11) * period_ns)
    frames[300] -= round((1.05 - share) * period_ns)  # so early that the pulse before takes it
    frames[900:906] = frames[905] + np.arange(6) * (period_ns // 100)  # a stall, and catching up
    sync0, margins = measure(frames, pulses, np.arange(1500) if numbered else None, chunk)
    assert sync0.steady_phase
    assert margins == pytest.approx(pulses - frames, abs=1)
    assert sync0.margin_ns.min == pytest.approx((share - 5) * period_ns, abs=period_ns / 100)


def test_a_lasting_delay_misses_its_pulses_for_as_long_as_it_lasts():
    frames, pulses = steady(5000, MS, 100_000)
    frames[1000:3000] += 300_000
    _, margins = measure(frames, pulses, np.arange(5000), chunk=300)
    assert margins == pytest.approx(pulses - frames, abs=1)


@pytest.mark.parametrize("log", [True, False])
def test_the_frame_that_ends_a_stall_has_missed_its_pulse(log):
    run = simulate(cycles=2000, sync0_margin_ns=300_000, stall={500: 3_700_000})
    least_ns = analyze(run.capture(log=log)).summary.sync0.margin_ns.min
    assert least_ns == pytest.approx(-3_400_000, abs=15_000)


def test_a_loop_that_starts_again_at_a_new_phase_is_not_late_for_ever():
    frames, pulses = steady(5000, MS, 300_000)
    cycle = np.delete(np.arange(5000), slice(3500, 3600))
    _, margins = measure(frames[cycle] + 400_000 * (cycle > 3500), pulses, cycle)
    assert margins.min() > 290_000


def test_numbers_that_slip_by_a_whole_cycle_make_no_frame_late():
    frames, pulses = steady(2000, MS, 300_000)
    _, margins = measure(np.delete(frames, 700), pulses, np.arange(1999), chunk=50)
    assert margins.min() > 290_000


def test_a_phase_that_slides_keeps_the_margin_to_the_next_pulse():
    frames, pulses = steady(5000, MS, 300_000)
    sync0, margins = measure(frames, pulses + 700 * np.arange(5000))
    assert sync0.steady_phase is False
    assert 0 < margins.min() < margins.max() <= MS + 700


def test_a_phase_that_settles_only_after_the_start_is_steady(monkeypatch):
    monkeypatch.setattr("wiretick.analysis.sync0.SAMPLE_EVENTS", 1000)
    frames, pulses = steady(6000, MS, 300_000)
    frames[:1000] -= 1000 * np.arange(1000)[::-1]
    frames[4000] += 400_000
    _, margins = measure(frames, pulses, np.arange(6000))
    assert margins[4000] == pulses[4000] - frames[4000] < 0


def test_with_two_pulses_in_a_cycle_a_late_frame_misses_the_first():
    frames, pulses = steady(1000, MS, 200_000)
    frames[400] += 300_000
    sync0, _ = measure(frames, np.sort(np.r_[pulses, pulses + MS // 2]))
    assert sync0.margin_ns.min == pulses[400] - frames[400] < 0


@pytest.mark.parametrize("chunk", [7, 4096])
@pytest.mark.parametrize(
    ("absent", "count", "longest"),
    [
        (np.r_[:0], 0, None),
        (np.r_[:300], 0, None),  # it had not started
        (np.r_[100:110, 400:600], 208, (400, 598)),
        (np.r_[500:1000], 498, (500, 997)),
    ],
)
def test_frames_that_no_pulse_follows_are_counted(absent, count, longest, chunk):
    """The frame just before a pulse that resumes has one, and the last two may have had."""
    frames, pulses = steady(1000, MS, 300_000)
    sync0, _ = measure(frames, np.delete(pulses, absent), chunk=chunk)
    assert (sync0.frames_without_pulse, sync0.longest_silence) == (count, longest)


def test_pulses_without_a_frame_are_listed():
    frames, pulses = steady(1000, MS, 300_000)
    sync0, _ = measure(np.delete(frames, [50, 51, 700]), pulses, chunk=64)
    assert (sync0.pulses_without_frame, sync0.empty_pulses) == (3, (49, 50, 699))


@pytest.mark.parametrize(("margin_ns", "late_ns"), [(490_000, 600_000), (100_000, 200_000)])
@pytest.mark.parametrize("late", [np.r_[1500:5000], np.flatnonzero(np.arange(5000) % 100 > 29)])
def test_most_frames_can_miss_their_pulses(late, margin_ns, late_ns):
    frames, pulses = steady(5000, MS, margin_ns)
    frames[late] += late_ns
    _, margins = measure(frames, pulses, np.arange(5000))
    assert margins == pytest.approx((pulses - frames)[: len(margins)], abs=1)


def test_frames_that_move_earlier_within_the_cycle_miss_no_pulse():
    frames, pulses = steady(5000, MS, 100_000)
    frames[1000:] -= 400_000
    _, margins = measure(frames, pulses, np.arange(5000))
    assert margins == pytest.approx(pulses - frames, abs=1)


def test_a_phase_that_is_pulled_in_across_a_pulse_makes_no_frame_late():
    frames, pulses = steady(5000, MS, 500_000)
    frames[:700] -= 1000 * np.arange(700)[::-1]
    sync0, _ = measure(frames, pulses, np.arange(5000))
    assert sync0.margin_ns.min > 0
