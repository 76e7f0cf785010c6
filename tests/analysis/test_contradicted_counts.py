"""Counts that a plain reading gets wrong: outages, false numbers, changed periods, coarse times."""

from dataclasses import replace

import numpy as np
import pytest
from rig.synthetic.runs import simulate, times
from test_streaming_properties import close, cut_into

from wiretick.analysis import Options, analyze
from wiretick.data import Capture, HostChunk, HostLog
from wiretick.errors import UsageError

MS = 1_000_000
LATE = 70_000
"""Beyond the events from which the period is taken."""


class Loop:
    """A healthy master with these deadlines, in periods, which counts its iterations."""

    def __init__(self, periods, period_ns=MS):
        rng = np.random.default_rng(len(periods))
        self.cycle = np.arange(len(periods))
        self.deadline = np.rint(10**9 + np.asarray(periods) * period_ns).astype(np.int64)
        self.send = self.deadline + rng.gamma(3, 1500, len(periods)).astype(np.int64)
        self.wire = (self.send * 1.000037 + rng.gamma(2, 150, len(periods))).astype(np.int64)

    def log(self, *, deadlines=True, chunk=4096):
        def chunks():
            for at in range(0, len(self.send), chunk):
                rows = slice(at, at + chunk)
                due = self.deadline[rows] if deadlines else None
                yield HostChunk(self.cycle[rows], self.send[rows], due)

        return HostLog(chunks)

    def summary(self, inputs, chunk=4096, **options):
        """`inputs` names `times` or `numbers`, and `log` or `sends`, or one of each."""
        capture = Capture()
        if "times" in inputs or "numbers" in inputs:
            capture = times(self.wire, self.cycle if "numbers" in inputs else None, chunk=chunk)
        if "log" in inputs or "sends" in inputs:
            capture = replace(capture, host_log=self.log(deadlines="log" in inputs, chunk=chunk))
        return analyze(capture, Options(**options)).summary


NUMBERED = ["numbers", "log", "sends", "times log", "numbers log", "numbers sends"]


def missed(summary):
    return summary.missed_cycles if summary.external else summary.internal.absent_cycles


def timing(summary):
    return summary.external or summary.internal


def warned(summary, words):
    return any(words in warning for warning in summary.warnings)


@pytest.mark.parametrize("inputs", ["times", *NUMBERED])
@pytest.mark.parametrize(("period_ns", "pause"), [(MS, 2345.6), (125_000, 7.3), (4 * MS, 1.4)])
def test_a_loop_that_resumes_at_a_new_phase_has_missed_the_periods_between(
    inputs, period_ns, pause
):
    cycle = np.arange(3_000)
    summary = Loop(cycle + pause * (cycle >= 1_500), period_ns).summary(inputs)
    assert missed(summary) == round(pause)
    assert warned(summary, "missed")


def test_many_outages_at_new_phases_all_count_wherever_they_are():
    cycle, starts = np.arange(LATE + 5_000), [300, 900, 2_000, 9_000, LATE]
    pauses = np.array([3.3, 20.7, 100.4, 5.6, 1234.3])
    summary = Loop(cycle + (cycle[:, None] >= starts) @ pauses).summary("times")
    assert summary.missed_cycles == np.rint(pauses).sum()
    assert warned(summary, "uncertain at 5 gaps")


@pytest.mark.parametrize("row", [1_000, 1_999])
def test_one_late_frame_has_missed_nothing(row):
    loop = Loop(np.arange(2_000))
    loop.wire[row:] = np.maximum(loop.wire[row:], loop.wire[row] + 3_400_000)
    assert [loop.summary(inputs).missed_cycles for inputs in ("times", "numbers")] == [0, 0]


@pytest.mark.parametrize("inputs", NUMBERED)
@pytest.mark.parametrize(("count", "every", "first"), [(3_000, 10, 5), (LATE + 3_000, 300, LATE)])
def test_a_counter_of_iterations_does_not_hide_skipped_deadlines(inputs, count, every, first):
    skipped = np.arange(first, count - 100, every)
    summary = Loop(np.delete(np.arange(count), skipped)).summary(inputs)
    assert missed(summary) == len(skipped)
    assert warned(summary, f"leave out {len(skipped)} deadlines")
    assert timing(summary).period_jitter_jmax_ns < 50_000
    assert summary.crosscheck.verdict == ("agree" if " " in inputs else "unavailable")


@pytest.mark.parametrize("log", [False, True])
def test_tags_that_count_iterations_do_not_hide_skipped_deadlines(log):
    run = simulate(cycles=3_000, stall={500: 3.4 * MS, 1_500: 7.6 * MS}, lost_frames=[2_000])
    run.cycle = run.tag = np.arange(1, len(run.cycle) + 1)
    assert analyze(run.capture(log=log)).summary.missed_cycles == 3 + 7 + 1


@pytest.mark.parametrize("inputs", NUMBERED)
@pytest.mark.parametrize("jump", [1, 40, 4 * 10**9])
def test_a_counter_that_jumps_while_the_times_do_not_has_missed_nothing(inputs, jump):
    loop = Loop(np.delete(np.arange(3_000), [700, 701]))
    loop.cycle = np.delete(np.arange(3_000), [700, 701]) + jump * (loop.cycle > 1_500)
    summary = loop.summary(inputs)
    assert missed(summary) == 2
    assert warned(summary, "jump while the times do not, 1 time, first after cycle 1502")


def test_tags_that_start_again_are_bridged_with_a_warning():
    run = simulate(cycles=3_000, lost_frames=[2_500])
    run.tag = np.where(run.tag > 2_000, run.tag - 2_000, run.tag)
    summary = analyze(run.capture(log=False)).summary
    assert summary.missed_cycles == 1
    assert warned(summary, "the tags jump or start again at 2.25 s")


@pytest.mark.parametrize("kind", ["stream", "times"])
def test_a_step_of_the_logs_clock_is_no_skipped_deadline(kind):
    summary = analyze(simulate(clock_steps={5_000: 20 * MS}).capture(kind=kind)).summary
    assert (summary.missed_cycles, summary.internal.absent_cycles, summary.warnings) == (0, 0, ())


def changing(count, at, ratio):
    cycle = np.arange(count)
    return Loop(cycle + (ratio - 1) * np.maximum(cycle - at, 0))


@pytest.mark.parametrize("inputs", ["times", *NUMBERED])
@pytest.mark.parametrize("ratio", [2, 0.5, 1.25, 0.9, 10])
@pytest.mark.parametrize("at", [400, 2_000, 3_700])
def test_a_change_of_period_is_no_missed_cycle(inputs, ratio, at):
    summary = changing(4_000, at, ratio).summary(inputs, period_ns=MS)
    unpaired = inputs == "times log" and summary.crosscheck.verdict == "ambiguous"
    assert missed(summary) == (None if inputs == "times" or unpaired else 0)
    assert warned(summary, "the period changes")
    assert (timing(summary).period_jitter_jmax_ns, summary.miss_rate) == (None, None)


def test_a_change_of_period_is_found_late_in_a_run_and_each_part_can_be_measured():
    loop = changing(LATE + 1_000, LATE, 2)
    assert warned(loop.summary("times"), "mostly 1 ms, but 2 ms at about 70")
    later = loop.summary("times", from_ns=(LATE + 10) * MS)
    assert (later.missed_cycles, later.nominal_period_ns, later.warnings) == (0, 2 * MS, ())


@pytest.mark.parametrize("inputs", NUMBERED)
@pytest.mark.parametrize("ratio", [2, 0.5, 1.25])
def test_a_counter_of_iterations_is_checked_on_both_sides_of_a_change(inputs, ratio):
    cycle = np.delete(np.arange(3_000), [500, 2_300, 2_301, 2_600])
    loop = Loop(cycle + (ratio - 1) * np.maximum(cycle - 2_000, 0))
    assert missed(loop.summary(inputs)) == 4


@pytest.mark.parametrize("kind", ["uint8", "int8"])
def test_tags_of_one_byte_are_unwrapped(kind):
    run = simulate(cycles=3_000, lost_frames=[255, 256, 1_152, *range(2_000, 2_300)])
    run.tag = run.tag.astype(kind).astype(np.int64)
    summary = analyze(run.capture(log=False)).summary
    assert (summary.missed_cycles, summary.warnings) == (303, ())


def test_an_overrun_that_the_numbers_show_or_that_is_made_up_for_is_no_change_of_period():
    work = dict.fromkeys(range(1_000, 1_300), 1.3 * MS)
    for schedule, kind, wanted in (("skip", "stream", 150), ("catch up", "times", 0)):
        run = simulate(cycles=3_000, work=work, schedule=schedule)
        summary = analyze(run.capture(kind=kind, log=False)).summary
        assert (summary.missed_cycles, summary.warnings) == (wanted, ())


@pytest.mark.parametrize("period_ns", [None, MS])
@pytest.mark.parametrize(
    ("start", "every", "offset"),
    [
        (0, 1, 0.3),
        (0, 1, 1 / 3),
        (0, 1, 0.25),
        (0, 1, 0.02),
        (0, 2, 0.4),
        (0, 3, 0.5),
        (0, 10, 0.3),
        (LATE, 1, 0.3),
    ],
)
def test_two_tasks_on_one_pin_are_said_to_be_two(period_ns, start, every, offset):
    first, second = np.arange(start + 3_000), np.arange(start, start + 2_999, every) + offset
    ticks = np.sort(np.append(Loop(first).wire, Loop(second).wire))
    summary = analyze(times(ticks), Options(period_ns=period_ns)).summary
    assert summary.missed_cycles is None
    assert warned(summary, "two or more tasks")


@pytest.mark.parametrize("step_ns", [1_000, 10_000, 100_000, 10**9 / 32_768])
def test_coarse_times_set_the_resolution(step_ns):
    loop = Loop(np.delete(np.arange(20_000), [300, 9_000]))
    loop.wire = np.rint(loop.wire // step_ns * step_ns).astype(np.int64)
    summary = loop.summary("times")
    assert summary.source.resolution_ns == pytest.approx(step_ns, rel=1e-6)
    assert summary.missed_cycles == 2


def test_a_coarse_log_sets_the_resolution():
    loop = Loop(np.arange(3_000))
    loop.send = loop.send // 4_000 * 4_000
    assert loop.summary("log").source.resolution_ns == 4_000


def test_exact_times_are_not_coarse():
    ticks = np.delete(np.arange(5_000), [70, 900]) * MS
    ticks[::500] += 50_000
    for each in (ticks, ticks // MS * MS):
        summary = analyze(times(each)).summary
        assert (summary.source.resolution_ns, summary.warnings) == (1, ())
    assert analyze(times(changing(3_000, 2_000, 1.25).deadline)).summary.source.resolution_ns == 1


@pytest.mark.parametrize("step_ns", [MS, 400_000])
def test_times_rounded_to_about_the_period_give_no_count(step_ns):
    summary = analyze(times((Loop(np.arange(5_000)).wire - 100_000) // step_ns * step_ns)).summary
    assert (summary.missed_cycles, summary.source.resolution_ns) == (None, step_ns)
    assert warned(summary, "too coarse")


def test_events_at_twice_the_period_may_be_a_toggling_pin_or_an_overrun():
    loop = Loop(2 * np.arange(500))
    with pytest.raises(UsageError, match=r"if the pin toggles.*if the loop overruns.*--edge both"):
        loop.summary("times", period_ns=MS)
    assert loop.summary("times", period_ns=MS, edge="both").missed_cycles == 499


@pytest.mark.parametrize("inputs", ["times", "numbers", "log", "numbers log"])
@pytest.mark.parametrize("ratio", [1, 2])
def test_no_mended_count_depends_on_the_cuts(inputs, ratio):
    cycle = np.delete(np.arange(900), [100, 101, 330])
    loop = Loop(cycle + 12.4 * (cycle > 200) + (ratio - 1) * np.maximum(cycle - 650, 0))
    loop.cycle += 1_000 * (loop.cycle > 450)
    whole = loop.summary(inputs).to_dict()
    with cut_into(23):
        cut = loop.summary(inputs, chunk=7).to_dict()
    for key, wanted in whole.items():
        assert close(cut[key], wanted), (key, cut[key], wanted)


@pytest.mark.parametrize("inputs", NUMBERED)
@pytest.mark.parametrize("stride", [2, 4, 1_000])
def test_a_counter_with_a_stride_is_divided_where_the_period_contradicts_it(inputs, stride):
    cycle = np.delete(np.arange(1_500), [700, 701])
    loop = Loop(cycle)
    loop.cycle = 7 + stride * cycle
    summary = loop.summary(inputs, chunk=400, period_ns=None if "log" in inputs else MS)
    assert (missed(summary), summary.nominal_period_ns) == (2, MS)
    assert warned(summary, f"gain {stride:,} in each period")
    assert "overrun" not in [finding.id for finding in summary.findings]
    assert summary.crosscheck.verdict == ("agree" if " " in inputs else "unavailable")


@pytest.mark.parametrize("inputs", ["numbers", "sends", "log"])
def test_a_stride_is_an_overrun_if_the_period_says_so_and_else_in_doubt(inputs):
    loop = Loop(np.arange(500))
    loop.cycle *= 2
    stated = loop.summary(inputs, period_ns=MS // 2)
    assert (missed(stated), stated.warnings) == (499, ())
    assert warned(loop.summary(inputs), "--period")


def test_a_log_that_begins_with_an_overrun_has_no_stride():
    cycle = np.append(np.arange(0, 6_000, 2), np.arange(6_000, 6_500))
    loop = Loop(cycle)
    loop.cycle = cycle
    summary = loop.summary("log")
    assert (missed(summary), summary.nominal_period_ns, summary.warnings) == (3_000, MS, ())


def every_other(count, start, end):
    cycle = np.arange(count)
    return Loop(cycle[(cycle < start) | (cycle >= end) | (cycle % 2 == 0)])


def test_deadlines_skipped_for_a_while_on_the_stated_grid_are_counted():
    loop = every_other(3_000, 1_000, 1_400)
    summary = loop.summary("times", period_ns=MS)
    assert summary.missed_cycles == 200
    assert summary.external.period_jitter_jmax_ns < 50_000
    assert warned(summary, "doubled, or more, would look the same")
    assert loop.summary("times").missed_cycles is None


@pytest.mark.parametrize("chunk", [5, 4096])
@pytest.mark.parametrize(("start", "end"), [(500, 516), (500, 560), (992, 999)])
def test_a_brief_stretch_of_even_gaps_may_be_a_longer_period(start, end, chunk):
    with cut_into(chunk):
        summary = every_other(999, start, end).summary("times", chunk=chunk)
    assert summary.missed_cycles == (end - start) // 2
    assert warned(summary, "would look the same")


def test_a_few_even_gaps_are_just_missed():
    summary = every_other(999, 500, 514).summary("times")
    assert (summary.missed_cycles, summary.warnings) == (7, ())


@pytest.mark.parametrize("late", [0.1, 0.15, 0.25, 0.35])
@pytest.mark.parametrize("lost", [[], [700], [700, 901, 902]])
def test_frames_that_are_late_in_turn_are_settled_by_the_period(late, lost):
    loop = Loop(np.delete(np.arange(1_000) + late * (np.arange(1_000) % 2), lost))
    assert warned(loop.summary("times"), "early and late in turn. If it is one loop, --period")
    stated = loop.summary("times", period_ns=MS)
    assert (stated.missed_cycles, stated.warnings) == (len(lost), ())


@pytest.mark.parametrize("inputs", NUMBERED)
def test_a_jump_soon_after_skipped_deadlines_does_not_hide_them(inputs):
    loop = Loop(np.delete(np.arange(1_500), range(700, 705)))
    loop.cycle += 10_000 * (loop.cycle > 720)
    assert missed(loop.summary(inputs)) == 5


def test_a_very_late_last_frame_does_not_stretch_the_period_of_an_uneven_loop():
    cycle = np.delete(np.arange(2_000), range(900, 940))
    loop = Loop(cycle + np.random.default_rng(3).uniform(0, 0.4, len(cycle)))
    loop.wire[1::2] += MS // 4
    loop.wire[-1] += 60 * MS
    loop.cycle = cycle
    summary = loop.summary("numbers")
    assert summary.nominal_period_ns == pytest.approx(MS, rel=1e-3)
    assert summary.missed_cycles == 40


def sleeping(count, longer=()):
    """A loop that sleeps for a period after its work, and for four in the `longer` cycles."""
    periods = 1.02 + np.random.default_rng(5).gamma(2, 0.002, count)
    periods[list(longer)] += 3
    return Loop(np.cumsum(periods))


def test_a_brief_change_of_period_in_a_loop_that_sleeps_may_pass_for_late_cycles():
    summary = sleeping(2_000, range(900, 920)).summary("numbers", period_ns=MS)
    assert summary.missed_cycles == 0
    assert warned(summary, "passes for late cycles")
    assert sleeping(2_000, [900]).summary("numbers", period_ns=MS).warnings == ()


def test_a_jump_in_a_loop_that_sleeps_puts_the_pairs_in_doubt():
    loop = sleeping(2_000)
    assert loop.summary("numbers sends", period_ns=MS).warnings == ()
    loop.cycle += 5_000 * (loop.cycle > 900)
    assert warned(loop.summary("numbers sends", period_ns=MS), "the pairs there may be wrong")


def test_short_periods_that_end_a_run_do_not_hide_a_skip_in_silence():
    cycle = np.delete(np.arange(1_000), [975, 976])
    summary = Loop(cycle - 0.2 * np.maximum(cycle - 989, 0)).summary("log")
    assert warned(summary, "would hide skipped deadlines")
