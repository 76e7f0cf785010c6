"""Cycle counters that wrap, and numbers that stand in for a stamp."""

import numpy as np
import pytest

import wiretick
from wiretick.data import ABSENT
from wiretick.errors import InputError
from wiretick.inputs.table import rows

MS = 1_000_000
STAMPS = ("deadline_ns", "wake_ns", "receive_ns", "done_ns")


@pytest.fixture(params=[1 << 18, 600], ids=["whole", "cut"])
def measure(request, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "PIECE_CELLS", request.param)

    def measured(**columns):
        lines = (",".join(map(str, row)) for row in zip(*columns.values(), strict=True))
        (tmp_path / "t.csv").write_text("\n".join([",".join(columns), *lines, ""]))
        return wiretick.analyze(tmp_path / "t.csv")

    return measured


def log(cycle, start_ns=10**12):
    due = start_ns + cycle * MS
    wake = due + np.random.default_rng(1).integers(1_000, 9_000, len(cycle))
    after = {"receive_ns": wake + 30_000, "done_ns": wake + 50_000}
    return {"cycle": cycle, "deadline_ns": due, "wake_ns": wake, "send_ns": wake + 500} | after


def column(analysis, name):
    return np.concatenate([getattr(each, name) for each in analysis.capture.host_log.chunks()])


@pytest.mark.parametrize("kind", ["uint8", "int8", "uint16", "int16", "uint32", "int32"])
@pytest.mark.parametrize("gap", [3, 200, 700])
def test_a_counter_that_wraps_is_unwrapped(measure, kind, gap):
    cycle = np.delete(np.arange(2_000), [99, 100, 101, *range(600, 600 + gap)])
    wrapped = (cycle + np.iinfo(kind).max - 100).astype(kind)
    stamps = log(cycle)
    listed = measure(cycle=wrapped, time_ns=stamps["send_ns"]).summary
    logged = measure(**stamps | {"cycle": wrapped}).summary
    assert (listed.missed_cycles, logged.internal.absent_cycles) == (3 + gap, 3 + gap)
    assert listed.warnings == logged.warnings == ()


def test_a_counter_that_restarts_is_refused_or_pointed_out(measure):
    stamps = log(np.arange(1_500))["send_ns"]
    with pytest.raises(InputError, match="line 1002: the cycle number is 0 after 999"):
        measure(cycle=np.arange(1_500) % 1_000, time_ns=stamps)
    summary = measure(cycle=np.arange(1_500) % 250, time_ns=stamps).summary  # almost 8 bits
    assert summary.missed_cycles == 0
    assert "jump while the times do not, 5 times" in summary.warnings[0]


@pytest.mark.parametrize("start_ns", [10**18, 0, -500 * MS])
@pytest.mark.parametrize("placeholder", [0, -1])
@pytest.mark.parametrize("name", STAMPS)
def test_a_placeholder_is_no_stamp(measure, name, placeholder, start_ns):
    stamps = log(np.arange(1_000), start_ns)
    rows = [*range(1, 250), 800]
    stamps[name][rows] = placeholder
    analysis = measure(**stamps)
    assert np.flatnonzero(column(analysis, name) == ABSENT).tolist() == rows
    assert analysis.summary.warnings[0].endswith("250 placeholders such as 0, read as no stamp")


@pytest.mark.parametrize("start_ns", [10**18, 0])
@pytest.mark.parametrize("placeholder", [0, -1])
def test_a_record_without_a_send_stamp_is_lost_and_not_missed(measure, placeholder, start_ns):
    stamps = log(np.arange(1_000), start_ns)
    rows = [*([0, 1] if start_ns else []), *range(90, 310), 700]
    stamps["send_ns"][rows] = placeholder
    internal = measure(**stamps).summary.internal
    assert (internal.absent_cycles, internal.lateness_ns.count) == (0, 1_000 - len(rows))
    assert internal.period_ns.max < 1.01 * MS


@pytest.mark.parametrize("start_ns", [0, -100 * MS])
@pytest.mark.parametrize("zero_at", ["deadline_ns", "wake_ns", "send_ns"])
def test_an_honest_clock_may_start_at_zero_or_pass_it(measure, start_ns, zero_at):
    stamps = log(np.arange(300), 0)
    shift_ns = stamps[zero_at][-start_ns // MS]
    stamps |= {name: stamps[name] - shift_ns for name in ("send_ns", *STAMPS)}
    analysis = measure(**stamps)
    for name in ("send_ns", *STAMPS):
        assert np.array_equal(column(analysis, name), stamps[name])


def test_a_column_of_placeholders_was_never_taken(measure):
    summary = measure(**log(np.arange(300)) | {"receive_ns": np.zeros(300, int)}).summary
    assert summary.latency.round_trip_ns is None
    assert "'receive_ns' was not used: it has no stamp" in summary.warnings[-1]


@pytest.mark.parametrize(
    ("heading", "spelling", "warned"),
    [
        ("ns", "{:.5E}", True),
        ("s", "{:.3f}", True),
        ("s", "{:.6f}", False),
        ("ns", "{:.0f}", False),
    ],
)
def test_times_written_no_finer_than_their_period_are_warned_of(measure, heading, spelling, warned):
    times = (1.71e11 + np.arange(500) * MS) / (1e9 if heading == "s" else 1)
    summary = measure(**{f"time_{heading}": [spelling.format(each) for each in times]}).summary
    assert any("written in steps of 1 ms" in each for each in summary.warnings) == warned


@pytest.mark.parametrize("first", [[0], [-1], [0, 0, -1]])
@pytest.mark.parametrize("kind", ["numbered", "bare", "npy"])
def test_placeholders_that_begin_a_list_of_times_are_no_events(measure, tmp_path, kind, first):
    cycle = np.delete(np.arange(500), 70)
    time_ns = log(cycle)["send_ns"]
    time_ns[: len(first)] = first
    if kind == "npy":
        np.save(tmp_path / "t.npy", time_ns)
        summary = wiretick.analyze(tmp_path / "t.npy").summary
    else:
        summary = measure(time_ns=time_ns, **{"cycle": cycle} if kind == "numbered" else {}).summary
    assert (summary.missed_cycles, summary.events) == (1, 499 - len(first))
    assert ["placeholder" in warning for warning in summary.warnings] == [True]


@pytest.mark.parametrize("pause", [0, 50, 5_000])
def test_a_list_of_times_may_honestly_begin_at_zero(measure, pause):
    cycle = np.append(0, np.arange(1, 500) + pause)
    summary = measure(cycle=cycle, time_ns=cycle * MS).summary
    assert (summary.missed_cycles, summary.events, summary.warnings) == (pause, 500, ())
