"""The streaming results equal a plain reference, however the input and the passes are cut."""

import json
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import accumulate, pairwise
from unittest import mock

import numpy as np
import plain_reference as plain
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rig.synthetic.runs import simulate, times

from wiretick.analysis import Options, analyze, events, kernels, pieces, records
from wiretick.analysis.percentiles import tally
from wiretick.data import Capture, HostChunk, HostLog
from wiretick.errors import WiretickError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
seeded = settings(max_examples=100, deadline=None, derandomize=True, database=None)
EPOCH_NS = 1_790_000_000_123_456_789
PERIOD_NS = 1_000_000
sizes = st.sampled_from([2, 3, 7, 64, 10**6])


@contextmanager
def cut_into(rows):
    """Make the passes work in pieces this short, and keep none between them."""
    with (
        mock.patch.object(pieces, "REMEMBERED_ROWS", 0),
        mock.patch.object(events, "PIECE_EVENTS", rows),
        mock.patch.object(records, "PIECE_EVENTS", rows),
    ):
        yield


def close(found, wanted):
    """Compare two summaries, allowing for the order in which floats were summed."""
    if isinstance(wanted, dict):
        return found.keys() == wanted.keys() and all(close(found[k], wanted[k]) for k in wanted)
    if isinstance(wanted, list):
        return len(found) == len(wanted) and all(map(close, found, wanted))
    return found == wanted or found == pytest.approx(wanted, rel=1e-7, abs=2e-3)


@st.composite
def numbered_events(draw):
    step = st.sampled_from([1] * 8 + [2, 5])
    lateness = st.integers(0, 3_000) | st.integers(0, 900_000)
    rows = draw(st.lists(st.tuples(step, lateness), min_size=3, max_size=80))
    cycles = list(accumulate(step for step, _ in rows))
    return [c * PERIOD_NS + late for c, (_, late) in zip(cycles, rows, strict=True)], cycles


@seeded
@given(numbered_events(), sizes, sizes, st.sampled_from([1, Fraction(125, 3)]))
def test_timing_equals_the_reference(drawn, chunk, piece, tick_ns):
    ticks, cycles = drawn
    nominal_ns = round(PERIOD_NS * tick_ns)
    capture = times([EPOCH_NS + t for t in ticks], cycles, tick_ns=tick_ns, chunk=chunk)
    with cut_into(piece):
        summary = analyze(capture, Options(period_ns=nominal_ns, edge="both")).summary.to_dict()
    found, times_ns = summary["external"], [t * Fraction(tick_ns) for t in ticks]

    periods = [b - a for a, b in pairwise(times_ns)]
    wanted = plain.stats(periods)
    for name in ("count", "min", "max", "p50", "p90", "p99", "p99.9"):
        assert found["period_ns"][name] == float(wanted[name])
    assert close(found["period_ns"], {name: float(value) for name, value in wanted.items()})
    assert close(found["trimmed"], json.loads(json.dumps(plain.trimmed(periods), default=float)))
    assert found["cycle_to_cycle_jmax_ns"] == float(max(periods) - min(periods))
    assert summary["missed_cycles"] == cycles[-1] - cycles[0] + 1 - len(cycles)
    assert [w["period_ns"] for w in found["worst_cycles"]] == pytest.approx(
        [float(period) for period in sorted(periods)[::-1][:10]]
    )
    assert close(found["rfc3550_jitter_ns"], plain.rfc3550(times_ns, cycles, nominal_ns))

    errors, slope = plain.time_interval_errors(times_ns, cycles)
    assert close(found["fitted_period_ns"], float(slope))
    assert close(found["period_jitter_jmax_ns"], max(errors) - min(errors))
    assert found["tie_ns"] == pytest.approx(plain.stats(list(map(Fraction, errors))), abs=0.501)
    phase = {cycle - cycles[0]: error for cycle, error in zip(cycles, errors, strict=True)}
    adev = {
        step: plain.adev(phase, step, step * float(slope)) for step in (1, 2, 5, 10, 20, 50, 100)
    }
    assert {point["cycles"]: point["value"] for point in found["adev"]} == pytest.approx(
        {step: value for step, value in adev.items() if value is not None}, abs=1e-10
    )
    for point in found["mtie_ns"]:
        assert close(point["value"], plain.mtie(phase, point["cycles"]))


@seeded
@given(st.lists(st.integers(-(2**60), 2**60) | st.integers(-99, 99), min_size=1), sizes)
def test_statistics_of_any_integers_are_exact(values, size):
    array = np.array(values)
    cut = [{"x": array[at : at + size]} for at in range(0, len(array), size)]
    series = tally(lambda: iter(cut), ["x"])["x"]
    for percent in ("50", "90", "99", "99.9", "100"):
        assert series.percentile(percent) == plain.nearest_rank(sorted(values), percent)
    assert series.percentile("0") == min(values)


def test_percentiles_stay_exact_when_far_values_are_too_many_to_keep():
    periods = np.random.default_rng(1).lognormal(14, 1.5, 2 * kernels.KEPT).astype(np.int64) + 1
    found = analyze(times(np.cumsum(periods), chunk=50_001)).summary.to_dict()["external"]
    assert close(found["period_ns"], plain.stats(periods[1:].tolist()))
    assert found["period_ns"]["p99.9"] == plain.nearest_rank(np.sort(periods[1:]), "99.9")
    assert close(found["trimmed"], plain.trimmed(periods[1:].tolist()))


def test_mtie_and_adev_are_right_across_the_kernels_blocks():
    count, rng = 150_000, np.random.default_rng(2)
    ticks = np.arange(count) * PERIOD_NS + np.cumsum(rng.integers(-50, 51, count))
    analysis = analyze(times(ticks))
    x = np.concatenate([piece.tie_ns for piece in analysis.external()])
    high = low = x
    for point in analysis.summary.external.mtie_ns:
        half = (point.cycles + 1) // 2
        high, low = np.maximum(high[half:], high[:-half]), np.minimum(low[half:], low[:-half])
        assert point.value == pytest.approx((high - low).max())
    assert point.cycles == 65_535
    for point in analysis.summary.external.adev:
        rms = np.sqrt(np.mean(np.diff(x[:: point.cycles], 2) ** 2) / 2)
        assert point.value == pytest.approx(rms / point.tau_ns)


@settings(seeded, max_examples=16)
@given(
    st.integers(0, 1_000),
    st.sampled_from(["stream", "pins", "numbered", "times"]),
    st.sampled_from(["skip", "catch up", "relative"]),
    st.sampled_from([2, 5, 64]),
    st.sampled_from([16, 50, 128]),
    st.booleans(),
)
def test_no_figure_of_a_whole_run_depends_on_the_cuts(seed, kind, schedule, chunk, piece, log):
    stall, delay, lost, gap = np.random.default_rng(seed).choice(range(20, 380, 20), 4, False)
    run = simulate(
        seed=seed,
        cycles=400,
        schedule=schedule,
        stall={stall: 3_400_000},
        delay={delay: 20_000},
        lost_frames=[lost],
        sync0_margin_ns=300_000,
        stimulus_every=8,
    )
    how = {"kind": kind, "log": log, "gaps": [(gap, gap + 3)]}
    whole = analyze(run.capture(**how)).summary.to_dict()
    with cut_into(piece):
        cut = analyze(run.capture(chunk=chunk, host={"chunk": chunk}, **how)).summary.to_dict()
    for key, wanted in whole.items():
        assert close(cut[key], wanted), (key, cut[key], wanted)


intervals = st.lists(
    st.sampled_from([0, 1, 1000, 10**6, 10**6, 10**6, 2 * 10**6, 10**12, 10**16])
    | st.integers(0, 3 * 10**6),
    min_size=1,
    max_size=150,
)


@settings(seeded, max_examples=300)
@given(intervals, st.none() | intervals, st.booleans(), st.none() | st.integers(1, 10**10))
def test_any_times_give_json_or_a_clear_error(wire, host, numbered, period_ns):
    ticks = np.cumsum(wire)
    capture = times(ticks, np.arange(len(ticks)) if numbered else None)
    send_ns = ticks + 5 if host is None else np.cumsum(host) * np.where(np.array(host) == 1, -1, 1)
    log = HostLog(lambda: iter([HostChunk(np.arange(len(send_ns)), send_ns)]))
    with suppress(WiretickError):
        summary = analyze(Capture(capture.recording, log), Options(period_ns=period_ns)).summary
        json.dumps(summary.to_dict(), allow_nan=False)
        assert summary.events == len(ticks)
        assert summary.external.period_ns.max == float(np.diff(ticks).max())
