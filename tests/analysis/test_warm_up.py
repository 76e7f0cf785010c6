"""A stall at the end of the warm-up is measured, and one within it is not."""

from dataclasses import replace

import numpy as np
import pytest
from rig.synthetic.runs import simulate, times

from wiretick.analysis import analyze
from wiretick.data import Capture, Conditions

MS = 1_000_000
WARM_UP = Conditions(warmup_ns=500 * MS)


def measure(kept_ms):
    return analyze(replace(times(kept_ms * MS), conditions=WARM_UP)).summary


@pytest.mark.parametrize(("first", "end"), [(300, 2100), (499, 505), (500, 900), (10, 503)])
def test_a_stall_that_outlasts_the_warm_up_counts_whole(first, end):
    summary = measure(np.delete(np.arange(5000), np.s_[first:end]))
    assert summary.missed_cycles == end - first
    assert summary.external.period_ns.max == (end - first + 1) * MS
    assert "the warm-up ended during a stall" in " ".join(summary.warnings)


def test_a_stall_that_ends_with_the_warm_up_does_not_count():
    summary = measure(np.delete(np.arange(5000), np.s_[300:500]))
    assert (summary.missed_cycles, summary.events, summary.warnings) == (0, 4500, ())


def test_the_wait_after_a_few_frames_of_start_up_is_told_but_not_counted():
    summary = measure(np.append([0, 1, 2], np.arange(2000, 5000)))
    assert (summary.missed_cycles, summary.events) == (0, 3000)
    assert "began to cycle only 1.5 s after the warm-up" in " ".join(summary.warnings)


def test_a_run_that_a_late_start_leaves_short_is_invalid_in_spite_of_the_hooks():
    run = simulate(cycles=5000, stall={4: 3000 * MS})
    conditions = replace(WARM_UP, duration_ns=4500 * MS, master_outcome="finished")
    capture = run.capture(kind="times", conditions=conditions, host={"hooked": True})
    assert "cover only 2 s of the 4.5 s" in " ".join(analyze(capture).summary.invalid_reasons)


@pytest.mark.parametrize("first_cycle", [None, 501])
@pytest.mark.parametrize("kind", ["pins", "numbered", "times", None])
def test_the_log_shows_the_same_stall(kind, first_cycle):
    run = simulate(stall={300: 800_300_000})
    conditions = replace(WARM_UP, first_cycle=first_cycle)
    capture = Capture(host_log=run.host_log(), conditions=conditions)
    summary = analyze(run.capture(kind=kind, conditions=conditions) if kind else capture).summary
    assert summary.internal.absent_cycles == 800
    assert len(summary.warnings) == 1
    if kind:
        assert (summary.missed_cycles, summary.crosscheck.verdict) == (800, "agree")


def test_our_own_masters_tags_count_the_deadlines_after_the_warm_up():
    run = simulate(stall={300: 800_300_000})
    summary = analyze(run.capture(conditions=replace(WARM_UP, first_cycle=501))).summary
    assert summary.missed_cycles == 600


def test_a_pause_that_the_tags_show_to_be_before_op_is_no_stall():
    run = simulate(stall={300: 800_300_000})
    run.tag = np.maximum(run.cycle - 1100, 0)
    summary = analyze(run.capture(log=False, conditions=WARM_UP)).summary
    assert (summary.missed_cycles, summary.events) == (0, 8900)
    assert "during a stall" not in " ".join(summary.warnings)
