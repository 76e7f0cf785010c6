"""`wiretick check`, through the real command."""

import json
import shutil

import numpy as np
import pytest
from junitparser import Error, Failure, JUnitXml
from markdown_it import MarkdownIt
from tests.support.seeded_runs import summary, write_run

from wiretick.errors import UsageError
from wiretick.gate import outputs
from wiretick.gate.verdict import Item, Result, Verdict
from wiretick.runs.check import check

BENCH = {"name": "arm", "load": "none", "master": {"kind": "command", "ssh": "arm-1"}}


@pytest.fixture
def baseline(tmp_path):
    for seed in range(14):
        write_run(tmp_path / f"nights/{seed:02}", summary(seed), bench=BENCH)
    return tmp_path / "nights"


@pytest.fixture
def tonight(tmp_path):
    return write_run(tmp_path / "tonight", summary(20), bench=BENCH)


def test_recording_is_judged_by_its_limits(cli, tmp_path):
    times_ns = np.arange(2000) * 1_000_000
    times_ns[700] += 150_000
    np.save(tmp_path / "times.npy", times_ns)
    run = tmp_path / "run"
    cli("analyze", tmp_path / "times.npy", "--out", run)
    assert "run: PASS" in cli("check", run, "--limit", "period.max<=1150us").stdout
    assert "is 1.15 ms" in cli("check", run, "--limit", "period.max<=1100us", status=1).stdout
    assert "not measured" in cli("check", run, "--limit", "sync0.margin.min>0", status=3).stdout
    assert "period.max?" in cli("check", run, "--limit", "period.mx<=1s", status=2).stderr
    assert "nothing to check" in cli("check", run, status=2).stderr


def test_regression_reaches_json_junit_and_markdown(cli, tmp_path, baseline):
    write_run(tmp_path / "worse", summary(20, scale=1.6), bench=BENCH)
    junit, markdown = tmp_path / "new/junit.xml", tmp_path / "check.md"
    options = ["--baseline", baseline, "--junit", junit, "--markdown", markdown, "--json"]
    verdict = json.loads(cli("check", tmp_path / "worse", *options, status=1).stdout)
    failed = [item["name"] for item in verdict["items"] if item["result"] == "fail"]
    assert "lateness p99" in failed
    (suite,) = JUnitXml.fromfile(str(junit))
    assert [case.name for case in suite if case.is_failure] == failed
    assert (suite.tests, suite.failures) == (len(verdict["items"]), len(failed))
    assert "| **fail** | lateness p99 |" in markdown.read_text()


def test_run_is_no_part_of_its_own_baseline(baseline, tonight):
    inside = write_run(baseline / "tonight", tonight.summary(), bench=BENCH)
    verdict = check(inside, baseline=baseline)
    assert verdict.result is Result.PASS
    assert "in 14 earlier runs" in verdict.items[1].message


@pytest.mark.parametrize(
    ("keys", "bench", "cause"),
    [
        ({"nominal_period_ns": 500_000}, BENCH, "its period is 500 µs, not 1 ms"),
        ({}, BENCH | {"name": "leg"}, "name is 'leg', not 'arm'"),
        ({}, BENCH | {"load": "heavy"}, "load is 'heavy'"),
        ({}, BENCH | {"master": {"kind": "command", "ssh": "arm-2"}}, "ssh is 'arm-2'"),
        ({}, None, "name is None"),
    ],
)
def test_baseline_of_another_period_or_bench_is_refused(baseline, tonight, keys, bench, cause):
    write_run(baseline / "other", summary(30, **keys), bench=bench)
    with pytest.raises(UsageError, match=f"other cannot be a baseline.*{cause}"):
        check(tonight, baseline=baseline)


def test_invalid_and_damaged_nights_are_left_out_by_name(baseline, tonight):
    write_run(baseline / "unplugged", summary(valid=False), bench=BENCH)
    (baseline / "00/summary.json").write_text("{")
    verdict = check(tonight, baseline=baseline)
    assert verdict.result is Result.PASS
    assert [item.name for item in verdict.items if "left out:" in item.message] == [
        "00",
        "unplugged",
    ]


def test_too_little_history_passes_only_on_a_limit(tmp_path, tonight):
    (tmp_path / "none").mkdir()
    assert check(tonight, baseline=tmp_path / "none").status == 3
    verdict = check(tonight, ["missed_cycles==0"], tmp_path / "none")
    assert verdict.status == 0
    assert "too little history" in verdict.items[-1].message


def test_baseline_must_be_a_folder_of_runs(baseline, tonight):
    with pytest.raises(UsageError, match="is one run"):
        check(tonight, baseline=baseline / "00")
    shutil.rmtree(baseline)
    with pytest.raises(UsageError, match="must be a folder"):
        check(tonight, baseline=baseline)


def test_unplugged_timestamper_never_passes(cli, tmp_path, baseline):
    run = tmp_path / "run"
    cli("run", "--duration=1s", "--fault", "unplug cycle=600 by=100ms", "--out", run, status=3)
    junit = tmp_path / "junit.xml"
    options = ["--limit", "period.min>=0", "--baseline", baseline, "--junit", junit]
    assert "INVALID" in cli("check", run, *options, status=3).stdout
    (suite,) = JUnitXml.fromfile(str(junit))
    assert isinstance(next(iter(suite)).result[0], Error)


def test_users_text_stays_text():
    text = "<b>a|b</b> [x](y) ![i](j) `c` *d* \\ &amp; ]]> \x1b[2J\n# e"
    verdicts = {text: Verdict((Item("limit", text, Result.FAIL, text),))}
    plain = text.replace("\x1b", " ").replace("\n", " ")
    assert outputs.text(verdicts).count(plain) == 3
    (suite,) = JUnitXml.fromstring(outputs.junit(verdicts).encode())
    (case,) = suite
    assert isinstance(case.result[0], Failure)
    assert (suite.name, case.name, case.result[0].message) == (plain,) * 3
    tokens = MarkdownIt("js-default", {"html": True}).parse(outputs.markdown(verdicts))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert [[child.content for child in cell] for cell in cells[-2:]] == [[plain]] * 2
