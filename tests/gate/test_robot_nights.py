"""The gate on nights that the analysis measured: what must fail, and what is only chance."""

import functools
import json
import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from rig.synthetic.robot_nights import false_alarms, night
from rig.synthetic.runs import recording_of, simulate, times

from wiretick import open_run
from wiretick.analysis import analyze
from wiretick.data import Capture, Edges, Source
from wiretick.gate.baseline import compare
from wiretick.gate.limits import judge
from wiretick.runs.check import check

MS = 1_000_000
RELEASED_RUN = Path(__file__).parents[1] / "stored/run-1"
night = functools.cache(night)


def results(tonight, baseline):
    return {item.name: item.result for item in compare(tonight, baseline)}


def failures(tonight, baseline):
    return {name for name, result in results(tonight, baseline).items() if result == "fail"}


@functools.cache
def simulated(seed, **scenario):
    run = simulate(**{"seed": seed, "cycles": 3000, "sync0_margin_ns": 400_000} | scenario)
    return analyze(run.capture()).summary.to_dict()


def timed(seed, late=0, late_ns=900_000, cycles=50_000, period_ns=MS):
    rng = np.random.default_rng(seed)
    ticks = np.arange(cycles) * period_ns + rng.gamma(3, 1500, cycles)
    ticks[10 + 2 * rng.choice(cycles // 2 - 10, late, replace=False)] += late_ns
    return analyze(times(ticks)).summary.to_dict()


@pytest.mark.parametrize("stalls", [0, 1])
@pytest.mark.parametrize(
    ("regression", "figure"),
    [
        ("1 % of the frames never arrive", "frames missing on the wire"),
        ("1 % never return", "frames never received"),
        ("1 % are delayed by 20 µs", "delays unseen by the host"),
        ("the SYNC0 margin halves", "SYNC0 margin"),
        ("the frames cross SYNC0", "SYNC0 margin"),
        ("the lock to SYNC0 is lost", "finding phase-ramp"),
        ("50 cycles are 300 µs late", "outliers"),
        ("one outage of two seconds", "missed cycles"),
    ],
)
def test_each_regression_fails_on_its_own_figure(regression, figure, stalls):
    baseline = [night(seed, stalls) for seed in range(6)]
    assert figure in failures(night(50, stalls, regression), baseline)


@pytest.mark.parametrize("stalls", [0.2, 2])
def test_nights_with_rare_stalls_seldom_fail(stalls):
    pool = [night(seed, stalls) for seed in range(50)]
    assert sum(each["missed_cycles"] > 0 for each in pool) > 5
    assert false_alarms(pool, nights=14, trials=300) <= 3


@pytest.mark.parametrize(
    ("late", "late_ns", "period_ns", "fails"),
    [(8, 900_000, MS, True), (8, 60_000, MS // 8, True), (4, 900_000, MS, False)],
)
@pytest.mark.parametrize("nights", [5, 14])
def test_eight_outliers_after_nights_with_none_fail(late, late_ns, period_ns, fails, nights):
    baseline = [timed(seed, period_ns=period_ns) for seed in range(nights)]
    items = compare(timed(99, late, late_ns, period_ns=period_ns), baseline)
    (outliers,) = (item for item in items if item.name == "outliers")
    assert outliers.message.startswith(f"{late} periods longer than")
    assert (outliers.result == "fail") == any(item.result == "fail" for item in items) == fails


def test_a_stall_in_the_baseline_hides_no_crowd_of_lesser_ones():
    baseline = [timed(0, late=2, late_ns=950_000), *(timed(seed) for seed in range(1, 6))]
    assert "outliers" in failures(timed(99, 25, 200_000), baseline)
    assert "outliers" not in failures(timed(99, 10, 200_000), baseline)


def test_a_longer_night_may_have_more_outliers():
    baseline = [timed(seed, cycles=5000) for seed in range(6)]
    assert "outliers" not in failures(timed(99, 10, cycles=50_000), baseline)


@pytest.mark.parametrize(
    ("usual_us", "tonight_us", "result"),
    [
        (400, 350, "pass"),
        (400, 18, "fail"),
        (400, 985, "fail"),  # as close, but after the pulse
        (100, 500, "pass"),
        (100, 850, "fail"),  # more room, but the outputs now apply a cycle later
        (900, 600, "pass"),
    ],
)
def test_the_room_before_and_after_sync0_is_judged(usual_us, tonight_us, result):
    baseline = [simulated(n, sync0_margin_ns=1000 * (usual_us + n)) for n in range(6)]
    tonight = simulated(9, sync0_margin_ns=1000 * tonight_us)
    assert results(tonight, baseline)["SYNC0 margin"] == result


def test_a_bench_that_starts_at_any_phase_has_no_bound_on_its_margin():
    baseline = [simulated(0, sync0_margin_ns=us * 1000) for us in (80, 300, 480, 650, 900, 200)]
    assert results(simulated(9, sync0_margin_ns=60_000), baseline)["SYNC0 margin"] == "skipped"


def test_one_frame_that_misses_its_pulse_breaks_a_limit_but_not_the_baseline():
    run = simulate(cycles=3000, sync0_margin_ns=490_000, stall={1000: 600_000})
    tonight = analyze(run.capture()).summary.to_dict()
    assert judge(tonight, ["sync0.margin.min>=100us"]).result == "fail"
    assert not failures(tonight, [simulated(n, sync0_margin_ns=490_000) for n in range(6)])


def test_pulses_without_a_frame_fail_though_every_frame_came():
    late = dict.fromkeys([150, 410, 777, 1010, 1300, 1720, 2222, 2500, 2840], 450_000)
    tonight = analyze(simulate(cycles=3000, sync0_margin_ns=400_000, stall=late).capture())
    baseline = [simulated(seed) for seed in range(8)]
    assert tonight.summary.missed_cycles == 0
    assert "pulses without a frame" in failures(tonight.summary.to_dict(), baseline)


def test_a_finding_fails_only_while_it_is_new():
    ramp, baseline = simulated(9, sync0_ppm=40), [simulated(seed) for seed in range(6)]
    assert results(ramp, baseline)["finding phase-ramp"] == "fail"
    assert results(ramp, [*baseline, simulated(8, sync0_ppm=40)])["findings"] == "pass"


@pytest.fixture
def released_nights(tmp_path):
    for index in range(5):
        shutil.copytree(RELEASED_RUN, tmp_path / f"nights/{index}")
    return tmp_path / "nights"


def test_runs_of_the_first_release_are_measured_again_and_left_as_they_were(
    released_nights, tmp_path
):
    tonight = open_run(shutil.copytree(RELEASED_RUN, tmp_path / "tonight"))
    verdict = check(tonight, ["crosscheck.coverage>=0.9"], released_nights)
    assert verdict.result == "pass"
    assert {item.name: item.result for item in verdict.items}["outliers"] == "pass"
    for folder in (tonight.path, released_nights / "0"):
        stored = (folder / "summary.json").read_bytes()
        assert stored == (RELEASED_RUN / "summary.json").read_bytes()


@pytest.mark.parametrize(("pruned", "result"), [(False, "fail"), (True, "skipped")])
def test_a_finding_that_the_first_release_never_sought_needs_its_raw_files(
    released_nights, tmp_path, pruned, result
):
    tonight = open_run(shutil.copytree(RELEASED_RUN, tmp_path / "tonight"))
    summary = tonight.analyze().summary.to_dict()
    summary["findings"].append({"id": "sync0-stopped", "evidence": "it did", "next_step": ""})
    (tonight.path / "summary.json").write_text(json.dumps(summary))
    for raw in released_nights.glob("*/stream.bin") if pruned else ():
        raw.unlink()
    items = {item.name: item for item in check(tonight, baseline=released_nights).items}
    assert items["finding sync0-stopped"].result == result
    assert ("raw files are gone" in items["finding sync0-stopped"].message) == pruned
    assert ("earlier release" in items) == pruned
    assert items["frames never received"].result == "pass"


def test_a_long_stall_that_tilts_the_fitted_line_is_no_rougher_night():
    def stalled(seed, late_ns, **more):
        run = simulate(seed=seed, cycles=5000, stall={200: late_ns}, **more)
        return analyze(run.capture()).summary.to_dict()

    baseline = [stalled(seed, 0) for seed in range(14)]
    items = {item.name: item for item in compare(stalled(20, 20 * MS), baseline)}
    assert "a long stall can move it that far" in items["TIE p99"].message
    assert not failures(stalled(20, 20 * MS), baseline)
    assert "TIE p99" in failures(stalled(20, 0, wander_ppm=30, wander_period_s=2), baseline)


def pulsed(seed, kept=slice(None), dip_ns=0):
    rng, due = np.random.default_rng(seed), (1 + np.arange(4000)) * MS
    pulses = due + 500_000 - dip_ns * np.exp(-(((np.arange(4000) - 2000) / 400) ** 2))
    edges = {
        "irq": Edges((due + rng.gamma(3, 1500, 4000)).astype(np.int64)),
        "sync0": Edges(pulses[kept].astype(np.int64)),
    }
    recording = recording_of(Source("vcd", Fraction(1), tuple(edges)), edges)
    return analyze(Capture(recording)).summary.to_dict()


@pytest.mark.parametrize(
    ("fault", "figure"),
    [
        ({"kept": slice(0)}, "SYNC0 margin"),
        ({"kept": slice(3200, None)}, "frames without a pulse"),
        ({"kept": np.arange(4000) % 20 != 7}, "pulses with two frames"),
        ({"kept": slice(None, None, 2)}, "pulses with two frames"),
        ({"dip_ns": 460_000}, "SYNC0 margin p1"),
    ],
)
def test_faults_of_the_pulses_fail_though_the_frames_are_punctual(fault, figure):
    baseline = [pulsed(seed) for seed in range(6)]
    assert not failures(pulsed(8), baseline)
    assert figure in failures(pulsed(9, **fault), baseline)


def test_a_night_on_which_no_frame_returns_fails():
    tonight, baseline = simulated(9), [simulated(seed) for seed in range(6)]
    silent = tonight | {"crosscheck": tonight["crosscheck"] | {"never_received_count": None}}
    assert failures(silent, baseline) == {"frames never received"}


def test_a_slower_round_trip_fails():
    slow = simulate(cycles=3000, sync0_margin_ns=400_000, receive=lambda cycle, _: 0 * cycle + 5e4)
    tonight = analyze(slow.capture()).summary.to_dict()
    assert "round trip p50" in failures(tonight, [simulated(seed) for seed in range(6)])


def test_an_unlocked_master_may_slide_across_a_pulse_on_any_night():
    baseline = [simulated(n, sync0_ppm=-20, sync0_margin_ns=500_000 + n * 3000) for n in range(6)]
    tonight = simulated(9, sync0_ppm=-20, sync0_margin_ns=30_000)
    assert tonight["sync0"]["pulses_without_frame"] > 25
    assert not failures(tonight, baseline)
