"""Limits, their names in the summary, and what never passes."""

import random

import pytest
from tests.support.seeded_runs import damaged, summary

from wiretick.errors import UsageError
from wiretick.gate.limits import judge, parse_limit
from wiretick.gate.verdict import Result

SUMMARY = {
    "valid": True,
    "events": 100,
    "missed_cycles": 0,
    "source": {"independent_clock": True},
    "external": {
        "period_ns": {"count": 99, "max": 1_100_000, "p99": 1_001_000, "p99.9": 1_050_000},
        "trimmed": {"99.9": {"sd": 700.5}},
    },
    "internal": {"lateness_ns": {"max": 30_000}, "period_ns": {"count": 99}},
    "crosscheck": {"verdict": "agree", "drift_ppm": -23.5},
    "sync0": {"margin_ns": None},
}


@pytest.mark.parametrize(
    ("holds", "broken"),
    [
        ("period.max<=1100us", "period.max<1100us"),
        ("external.period_ns.max >= 1.1 ms", "external.period_ns.max>1.1ms"),
        ("period.p99.9 ≤ 1050µs", "period.p99.9<=1001us"),
        ("period.p99<=1001us", "period.p99<=1000999ns"),
        ("trimmed.99.9.sd<701ns", "trimmed.99.9.sd<700ns"),
        ("internal.lateness.max<=30us", "internal.lateness.max<=0"),
        ("period.count>=99", "period.count>=1e2"),
        ("missed_cycles=0", "missed_cycles!=0"),
        ("crosscheck.drift_ppm>-24ppm", "crosscheck.drift_ppm>-23"),
        ("crosscheck.verdict==agree", "crosscheck.verdict=='disagree'"),
        ("source.independent_clock==true", "source.independent_clock==false"),
    ],
)
def test_limit_holds_up_to_its_bound_and_no_further(holds, broken):
    assert judge(SUMMARY, [holds]).status == 0
    assert judge(SUMMARY, [holds, broken]).status == 1


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("peroid.max<=1ms", "did you mean period.max"),
        ("period<=1ms", "did you mean period.count or period.min"),
        ("sync0.margin.mxa>=1us", "did you mean sync0.margin.max"),
        ("period.max<=1100", "has no unit"),
        ("period.max", "in quotes"),
        ("period.max=<1ms", "is not a limit"),
        ("missed_cycles<=1ms", "not a plain number"),
        ("missed_cycles<=nan", "not a plain number"),
        ("crosscheck.verdict!=disagre", "not one of agree, disagree"),
        ("crosscheck.verdict<agree", "compare it with =="),
    ],
)
def test_wrong_limit_names_its_fix(text, advice):
    with pytest.raises(UsageError, match=advice):
        parse_limit(text)


def test_limit_on_a_null_is_invalid_which_outranks_a_failure():
    verdict = judge(SUMMARY, ["period.max<=1us", "sync0.margin.min>=0"])
    assert [item.result for item in verdict.items] == ["pass", "fail", "invalid"]
    assert verdict.status == 3


@pytest.mark.parametrize(
    ("keys", "status", "cause"),
    [
        ({"valid": False, "invalid_reasons": ["3 events were lost"]}, 3, "3 events were lost"),
        ({"valid": None}, 3, "does not say"),
        ({"events": 0, "external": None}, 3, "empty"),  # the master's log alone proves nothing
        ({"master_stopped": True}, 1, "master-stopped"),
        ({"findings": [{"id": "master-stopped", "evidence": "after 2 s"}]}, 1, "after 2 s"),
    ],
)
def test_doubtful_run_fails_although_its_limit_holds(keys, status, cause):
    verdict = judge(SUMMARY | keys, ["missed_cycles==0"])
    assert verdict.status == status
    assert cause in verdict.problems()[0]


@pytest.mark.parametrize("figure", ["wakeup_ns", "interrupt_ns"])
def test_latencies_need_no_cycle(figure):
    assert judge({"valid": True, "latency": {figure: {"count": 5}}}).result is Result.PASS


def test_fuzzed_limits_and_summaries_get_a_verdict_or_an_error():
    seeded, outcomes = random.Random(8), set()
    for _ in range(1500):
        text = list(seeded.choice(["period.max<=1100us", "missed_cycles==0", "valid==true"]))
        for _ in range(seeded.randrange(3)):
            text[seeded.randrange(len(text))] = seeded.choice(["", "9" * 5000, *"<=.e-9 \0µ²٣"])
        try:
            outcomes.add(judge(damaged(summary(), seeded), ["".join(text)]).status)
        except UsageError:
            outcomes.add(2)
    assert outcomes == {0, 1, 2, 3}


def test_a_figure_that_only_the_master_has_is_pointed_to():
    (problem,) = judge(SUMMARY, ["lateness.max<=1ms"]).problems()
    assert "by the master's own clock there is internal.lateness_ns.max" in problem
