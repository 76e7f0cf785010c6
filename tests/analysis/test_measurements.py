"""Known jitter, latencies and margins are recovered, in simulated time."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from rig.synthetic.runs import recording_of, simulate, times

from wiretick.analysis import analyze
from wiretick.data import (
    Capture,
    Conditions,
    Edges,
    HostStats,
    LatencyHistogram,
    LateReplies,
    Source,
)

MS = 1_000_000


def test_wander_is_in_proctors_figure_and_not_in_the_detrended_one():
    steady, wandering = (
        analyze(simulate(cycles=60_000, wander_ppm=ppm, wander_period_s=40).capture(log=False))
        for ppm in (0, 10)
    )
    steady, wandering = steady.summary.external, wandering.summary.external
    assert wandering.period_jitter_jmax_ns > 100_000
    assert wandering.detrended_tie_ns.sd == pytest.approx(steady.tie_ns.sd, rel=0.03)
    assert wandering.detrended_jmax_ns == pytest.approx(steady.period_jitter_jmax_ns, rel=0.1)


def test_the_spectrum_holds_the_variance_and_shows_a_tone():
    run = simulate(cycles=50_000, stall=lambda c, _: 800 * (1 + np.sin(2 * np.pi * 0.0497 * c)))
    analysis = analyze(run.capture(log=False))
    (tone,), spectrum = analysis.summary.external.tones, analysis.spectra["external"]
    assert tone.frequency_hz == pytest.approx(49.7, abs=0.05)
    assert tone.amplitude_ns == pytest.approx(800, rel=0.05)
    power = spectrum.density_ns2_per_hz.sum() * spectrum.frequency_hz[0]
    assert np.sqrt(power) == pytest.approx(analysis.summary.external.tie_ns.sd, rel=0.02)
    assert analyze(simulate().capture(log=False)).summary.external.tones == ()


def test_the_worst_cycle_comes_with_its_neighbours():
    ticks = np.arange(100) * MS
    ticks[40] += 250_000
    worst = analyze(times(ticks)).summary.external.worst_cycles[0]
    assert (worst.cycle, worst.time_ns, worst.period_ns) == (40, 40_250_000, 1_250_000)
    assert [each.cycle for each in worst.before + worst.after] == [37, 38, 39, 41, 42, 43]
    assert worst.after[0].period_ns == 750_000


def test_a_log_alone_gives_the_masters_view():
    run = simulate(stall={70: 2_500_000})
    summary = analyze(Capture(host_log=run.host_log())).summary
    assert (summary.external, summary.events, summary.missed_cycles) == (None, None, None)
    assert (summary.crosscheck.verdict, summary.internal.absent_cycles) == ("unavailable", 2)
    assert summary.internal.lateness_ns.max == (run.send_ns - run.deadline_ns).max()
    assert summary.latency.wakeup_ns.min == (run.wake_ns - run.deadline_ns).min()
    assert summary.latency.round_trip_ns.max == (run.receive_ns - run.send_ns).max()


def test_the_virtual_benchs_late_replies_are_not_the_masters():
    run = simulate(receive={100: 400_000}, lost_replies=(200, 300))
    late = [
        LateReplies(np.array([100]), np.array([400_000])),
        LateReplies(np.array([200]), np.array([9 * MS])),
    ]
    conditions = Conditions(virtual=True, late_replies=lambda: iter(late))
    summary = analyze(run.capture(conditions=conditions, host={"chunk": 150})).summary
    assert summary.latency.round_trip_ns.max < 25_000
    assert (summary.latency.bench_late_ns.max, summary.crosscheck.never_received) == (
        9 * MS,
        (300,),
    )
    assert summary.source.independent_clock is False

    untagged = analyze(run.capture(conditions=conditions, kind="pins")).summary
    assert untagged.latency.bench_late_ns is None
    assert "own late replies remain in the round trip" in untagged.warnings[0]


def test_the_slaves_interrupt_and_the_reaction_are_timed():
    latency = analyze(simulate(stimulus_every=8, slave={5: 2_000}).capture()).summary.latency
    assert latency.slave_isr_ns.p50 == pytest.approx(937, abs=3)
    assert latency.slave_isr_ns.max == pytest.approx(2_940, abs=60)
    assert 2.99 * MS < latency.reaction_ns.min < 3.02 * MS
    assert 3.98 * MS < latency.reaction_ns.max < 4.02 * MS
    assert latency.unanswered_stimuli == 0


@pytest.mark.parametrize("chunk", [3, 4096])
@pytest.mark.parametrize("inverted", [False, True])
def test_an_echo_of_the_other_level_is_no_answer(chunk, inverted):
    stimuli = np.arange(1, 61) * 10 * MS
    echoes = stimuli + 3 * MS
    # After a stall, the pipeline still holds the last levels, and lets them out one by one.
    echoes[20:24] = np.array([225, 233, 240.1, 243]) * MS
    odd = np.arange(60) % 2 == 0
    edges = {
        "cycle": Edges(np.arange(1, 700) * MS),
        "stimulus": Edges(stimuli, odd),
        "echo": Edges(echoes, odd ^ inverted),
    }
    source = Source("vcd", Fraction(1), tuple(edges), default_channel="cycle")
    found = analyze(Capture(recording_of(source, edges, chunk=chunk))).summary.latency.reaction_ns
    assert (found.min, found.max, found.count) == (3 * MS, 15 * MS, 57)


def responder(stimuli, responses, chunk=4096, **conditions):
    edges = {"stimulus": Edges(np.array(stimuli)), "response": Edges(np.array(responses, np.int64))}
    source = Source("stream", Fraction(1), tuple(edges), origin_ticks=0, has_heartbeat=True)
    recording = recording_of(source, edges, chunk=chunk)
    return analyze(Capture(recording, conditions=Conditions(**conditions))).summary


@pytest.mark.parametrize("chunk", [1, 2, 100])
def test_a_stimulus_stays_outstanding_until_it_is_answered(chunk):
    stimuli = np.arange(1, 12) * 1_000
    # The responder stalls from 4,000 to 6,990, and then answers twice more in haste.
    responses = [500, 1_010, 2_020, 3_030, 6_990, 7_001, 8_040, 9_050]
    summary = responder(stimuli, responses, chunk)
    found = summary.latency.interrupt_ns
    assert (found.count, found.min, found.max) == (6, 10, 2_990)
    assert (summary.valid, summary.latency.unanswered_stimuli, summary.external) == (True, 2, None)


def test_a_responder_is_measured_after_its_warm_up_and_must_answer():
    stimuli = np.arange(1, 100) * MS
    summary = responder(stimuli, stimuli + np.where(stimuli < 10 * MS, 900, 20), warmup_ns=10 * MS)
    assert (summary.latency.interrupt_ns.max, summary.latency.interrupt_ns.count) == (20, 88)
    assert "no response" in responder(stimuli, []).invalid_reasons[0]


@pytest.mark.parametrize("margin_ns", [3_000, 100_000, 800_000])
def test_the_best_shift_puts_sync0_opposite_the_frames(margin_ns):
    def measure(margin_ns):
        return analyze(simulate(sync0_margin_ns=margin_ns).capture(log=False)).summary.sync0

    before = measure(margin_ns)
    assert before.best_shift_ns == pytest.approx(MS / 2 - margin_ns, abs=8_000)
    assert (before.pulses_without_frame > 100) == (margin_ns == 3_000)
    after = measure(margin_ns + before.best_shift_ns)
    assert after.margin_ns.min == pytest.approx(before.best_margin_ns, abs=50)
    assert (after.pulses_without_frame, after.pulses_with_two_frames) == (0, 0)
    assert (after.pulses, before.best_shift_covers_percent) == (9_998, 100)


def test_pulses_without_a_frame_or_with_two_are_counted_but_not_across_a_gap():
    run = simulate(sync0_margin_ns=300_000, lost_frames=(10,), delay={20: 500_000})
    sync0 = analyze(run.capture(gaps=[(500, 600)], chunk=33)).summary.sync0
    assert (sync0.pulses_without_frame, sync0.pulses_with_two_frames) == (2, 1)
    assert sync0.margin_ns.p50 == pytest.approx(300_000, abs=1_000)


def test_no_shift_helps_a_master_that_is_not_locked():
    sync0 = analyze(simulate(sync0_margin_ns=0, sync0_ppm=300).capture()).summary.sync0
    assert sync0.best_shift_ns is None
    assert sync0.pulses_with_two_frames - sync0.pulses_without_frame in (2, 3, 4)


def against_statistics(run, span=(None, None), **changes):
    periods = np.diff(run.send_ns)
    stats = HostStats(len(periods), periods.min(), periods.max(), periods.mean(), periods.std())
    capture = Capture(run.recording(span=span), host_stats=replace(stats, **changes))
    check = analyze(capture).summary.crosscheck
    return check.verdict, {name for name, f in check.statistics.figures.items() if not f.agrees}


def test_the_masters_own_statistics_are_checked_within_a_budget():
    healthy = simulate(drift_ppm=100)
    assert against_statistics(healthy) == ("agree", set())
    assert against_statistics(healthy, sd_ns=9_000) == ("disagree", {"sd_ns"})
    assert against_statistics(simulate(delay={99: 30_000})) == ("disagree", {"min_ns", "max_ns"})
    verdict, names = against_statistics(simulate(lost_frames=range(100, 200, 10)))
    assert (verdict, names) == ("disagree", {"count", "max_ns", "mean_ns", "sd_ns"})


def test_statistics_of_a_longer_span_can_only_show_what_the_master_missed():
    span = (5_000, 8_000)
    assert against_statistics(simulate(stall={99: 80_000}), span)[0] == "ambiguous"
    assert against_statistics(simulate(delay={6_000: 80_000}), span)[0] == "disagree"


def test_what_a_histograms_overflows_hide_is_unknown():
    histogram = LatencyHistogram("cyclictest", np.array([1, 2, 3]) * 1_000, np.array([500, 490, 5]))
    whole = analyze(Capture(wakeup=histogram)).summary.latency.wakeup_ns
    assert (whole.count, whole.p50, whole.p99_9, whole.max) == (995, 1_000, 3_000, 3_000)
    cut = analyze(Capture(wakeup=replace(histogram, overflows=5, max_ns=750e6))).summary
    found = cut.latency.wakeup_ns
    assert (found.count, found.p99, found.max) == (1_000, 2_000, 750e6)
    assert (found.p99_9, found.mean, found.sd, cut.source.kind) == (None, None, None, "cyclictest")
