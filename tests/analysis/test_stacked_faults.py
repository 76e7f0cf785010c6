"""With random faults stacked on a run, every count and verdict is right, or null, or warned of."""

from dataclasses import replace

import pytest
from rig.synthetic.oracle import judge, trial
from rig.synthetic.stacked_faults import FAULTS, Plan
from rig.synthetic.stacked_runs import Stacked

from wiretick.analysis import analyze

SEEDS = range(160)


@pytest.fixture(scope="module")
def trials():
    return [trial(seed) for seed in SEEDS]


def test_no_figure_is_silently_wrong(trials):
    assert [each for each in trials if each.outcome == "wrong"] == []


def test_most_figures_are_right_and_a_healthy_run_has_no_doubts(trials):
    outcomes = [figure.outcome for each in trials for figure in each.judgements]
    assert outcomes.count("right") > 0.9 * len(outcomes)
    assert outcomes.count("warned") + outcomes.count("twin") < 0.02 * len(outcomes)
    assert {(each.outcome, each.warnings) for each in trials if not each.faults} == {("right", ())}


def test_each_fault_is_drawn(trials):
    assert {fault for each in trials for fault in each.faults} == set(FAULTS)


def test_the_oracle_takes_no_wrong_figure_and_no_warning_that_is_beside_the_point(tmp_path):
    plan = next(p for p in map(Plan, SEEDS) if p.on_wire and p.has_log and not p.faults)
    run = Stacked(plan)
    right = analyze(run.capture(tmp_path), run.options).summary
    check = replace(right.crosscheck, verdict="disagree", missing_on_wire_count=1)
    wrong = replace(right, missed_cycles=1, crosscheck=check)

    def outcomes(*warnings):
        judged = judge(run, replace(wrong, warnings=warnings))
        return {each.figure: each.outcome for each in judged if each.outcome != "right"}

    silent = {"missed": "wrong", "missing on the wire": "wrong", "verdict": "wrong"}
    assert outcomes() == outcomes("the log was not closed", "may hide a missed cycle") == silent
    assert outcomes("missed cycles are uncertain at 1 gap") == silent | {"missed": "warned"}
