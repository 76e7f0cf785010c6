"""The frame log, read into figures. Each log is made from numbers, so its truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from tests.support.frame_logs import (
    BWR,
    FPWR,
    FRMW,
    INIT,
    LRW,
    OP,
    PERIOD_NS,
    PRE_OP,
    SAFE_OP,
    START_NS,
    TRIP_NS,
    Log,
    sends,
    slave_times,
)

import wiretick
from wiretick.analysis import analyze
from wiretick.data.generated import frame_log as spec
from wiretick.errors import InputError
from wiretick.export import write_export
from wiretick.inputs import file
from wiretick.inputs.frame_log.growing import FrameLogDecoder
from wiretick.report.run import write_report
from wiretick.runs import RunWriter

SEND = sends()
SLAVE = slave_times(SEND)
MS, S = 10**6, 10**9


@pytest.fixture
def measure(save, monkeypatch):
    monkeypatch.setattr(file, "BLOCK_BYTES", 22_008)  # so that each log comes in several pieces
    return lambda log, silence_ns=0, **options: wiretick.analyze(
        save(log if isinstance(log, bytes) else log.bytes(silence_ns)), **options
    )


def ticks(analysis, side="external"):
    return np.concatenate([piece.ticks for piece in getattr(analysis, side)()]).tolist()


def said(summary):
    return " ".join(summary.warnings + summary.invalid_reasons)


def test_the_slaves_clock_is_the_external_side_and_the_stamps_the_internal(measure):
    slave_ns = SLAVE.copy()
    slave_ns[700] += 50_000
    analysis = measure(Log().cycles(SEND, slave_ns))
    summary, check = analysis.summary, analysis.summary.crosscheck

    assert (ticks(analysis), ticks(analysis, "internal")) == (slave_ns.tolist(), SEND.tolist())
    assert (summary.valid, summary.warnings, summary.missed_cycles) == (True, (), 0)
    assert (summary.source.clock_kind, summary.source.independent_clock) == ("independent", True)
    assert (check.paired_by, check.unseen_by_host) == ("frame", (700,))
    assert check.drift_ppm == pytest.approx(40, abs=0.01)
    assert summary.latency.round_trip_ns.max == TRIP_NS


def test_a_cycle_has_one_number_in_all_of_the_summary_and_the_tables(measure, tmp_path):
    slave_ns = SLAVE.copy()
    slave_ns[1500] += 300_000
    kept = np.delete(np.arange(2000), [900, 901, 902])
    analysis = measure(Log().cycles(SEND[kept], slave_ns[kept]), from_ns=499_500_000)
    summary = analysis.summary
    write_export(analysis, tmp_path / "host.csv", table="host")
    numbers = np.loadtxt(tmp_path / "host.csv", delimiter=",", skiprows=1, usecols=0)

    assert numbers.tolist() == (kept - 500).tolist()
    assert summary.missed_cycles == 3
    assert [each.cycle for each in summary.external.worst_cycles[:2]] == [403, 1000]
    assert summary.crosscheck.unseen_by_host == (1000,)
    assert summary.internal.worst_cycles[0].cycle == 403


@pytest.mark.parametrize(
    ("driver", "writes", "kind"),
    [
        ("igb", [(START_NS - S, 0x910), (START_NS - S, 0x920)], "independent"),
        ("igb", [(at + 99, 0x910) for at in SEND[::10]], "steered"),
        ("igb", [(SEND[900] + 99, 0x920)], "steered"),
        ("veth", [], "simulated"),
    ],
)
def test_it_says_what_the_clock_is_worth(measure, driver, writes, kind):
    log = Log(driver=driver).cycles(SEND, SLAVE)
    for write in writes:
        log.write(*write)
    source = measure(log).summary.source
    assert (source.clock_kind, source.independent_clock) == (kind, kind == "independent")
    assert kind in source.clock_note
    assert source.virtual == (kind == "simulated")


def test_without_a_distributed_clock_nothing_is_checked_against_itself(measure):
    summary = measure(Log().cycles(np.delete(SEND, 70), lost={300})).summary

    assert (summary.valid, summary.missed_cycles, summary.source.clock_kind) == (True, 1, "host")
    assert "No frame reads a distributed clock" in summary.source.clock_note
    assert summary.crosscheck.verdict == "unavailable"
    assert summary.latency.round_trip_ns.count == 1998
    assert "1 frame never came back" in said(summary)


def test_without_a_distributed_clock_the_pages_claim_none(measure, tmp_path):
    analysis = measure(Log().cycles(SEND))
    write_report(analysis, tmp_path / "report.html", title="robot")
    page = (tmp_path / "report.html").read_text()
    assert "only the kernel" in page
    assert "by the external clock" not in page


@pytest.mark.parametrize("slave_ns", [SLAVE, None], ids=["slave", "host"])
def test_the_hooks_give_a_drift_only_against_another_clock(measure, slave_ns):
    capture = measure(Log().cycles(SEND, slave_ns)).capture
    hooks = replace(capture.host_log, hooked=True, is_recording=False, takes_numbers=False)
    check = analyze(replace(capture, host_log=hooks)).summary.crosscheck
    assert check.matched_cycles == 2000
    assert check.drift_ppm == (None if slave_ns is None else pytest.approx(40, abs=0.01))


@pytest.mark.parametrize("steered", [False, True])
def test_a_step_of_a_steered_clock_is_not_put_down_to_the_time_daemon(measure, steered):
    log = Log().cycles(SEND, SLAVE + 200_000 * (np.arange(2000) > 1000))
    if steered:
        log.write(SEND[1000] + 99, 0x910)
    (step,) = (each for each in measure(log).summary.findings if each.id == "clock-step")
    assert ("time daemon" in step.next_step) != steered


def test_no_pin_is_blamed_for_frames_that_seem_missed(measure):
    warnings = said(measure(Log().cycles(np.delete(SEND, np.s_[500:1400]))).summary)
    assert "seem missed" in warnings
    assert "the pin" not in warnings


@pytest.mark.parametrize(("start_up_s", "valid"), [(1, True), (3, False)])
def test_a_start_up_may_take_under_half_of_the_duration(tmp_path, start_up_s, valid):
    log = Log().cycles(SEND, SLAVE).write(START_NS - 4 * S, 0x120, PRE_OP)
    log.write(START_NS - start_up_s * S, 0x120, OP)
    conditions = {"duration_ns": (2 + start_up_s) * S, "master_outcome": "finished"}
    files = {"frames": "frames.bin"}
    with RunWriter(tmp_path / "run", bench={}, files=files, conditions=conditions) as writer:
        (writer.path / "frames.bin").write_bytes(log.bytes())
        writer.finish()
    assert wiretick.open_run(writer.path).summary()["valid"] == valid


def test_a_clock_that_only_a_slower_task_reads_is_pointed_to(measure):
    log = Log().cycles(SEND).cycles(SEND[::5] + 300_000, SLAVE[::5] + 300_000, address=0x100)

    assert "(--channel 0x00000100 times it)" in measure(log).summary.source.clock_note
    assert measure(log, channel="0x00000100").summary.source.clock_kind == "independent"


def test_a_lost_return_is_no_missed_cycle_and_hides_none(measure):
    kept = np.delete(np.arange(2000), [801, 802])  # the master waited for the lost frame
    summary = measure(Log().cycles(SEND[kept], SLAVE[kept], lost={300, 301, 800, 1997})).summary

    assert (summary.valid, summary.missed_cycles) == (True, 2)
    assert summary.crosscheck.never_received == (300, 301, 800)  # the last may yet have come
    assert summary.crosscheck.verdict == "agree"
    assert "3 cycles brought back no time" in said(summary)


@pytest.mark.parametrize("lost", [range(500, 900), range(1500, 2000)])
def test_a_long_stretch_without_returns_is_not_made_up(measure, lost):
    summary = measure(Log().cycles(SEND, SLAVE, lost=set(lost))).summary
    assert (summary.valid, summary.missed_cycles, summary.lost_events) == (False, 0, len(lost))
    assert summary.external.period_ns.max < 1.01 * PERIOD_NS


def test_a_reply_so_late_that_its_index_is_in_use_again_times_no_other_frame(measure):
    log = Log().cycles(SEND, SLAVE, lost=set(range(400, 423)))
    for n in range(400, 423):
        fields = {"index": n, "value": int(SLAVE[n]), "flags": spec.CLOCK}
        log.frame(SEND[422] + 50_000 + n, LRW, 0, back=True, **fields)
    summary = measure(log).summary
    assert (summary.valid, summary.missed_cycles) == (True, 0)
    assert summary.external.period_ns.max < 1.01 * PERIOD_NS


def test_a_clock_of_32_bits_is_unwrapped_even_across_a_long_stall(measure):
    send_ns = sends(1000, 10 * MS)
    send_ns[600:] += 9 * S
    analysis = measure(Log().cycles(send_ns, slave_times(send_ns) % 2**32))
    assert np.diff(ticks(analysis)).tolist() == np.diff(slave_times(send_ns)).tolist()
    assert analysis.summary.missed_cycles == 900


@pytest.mark.parametrize("leap_ns", [-100 * S, 100 * S])
def test_a_slaves_clock_that_starts_anew_makes_the_run_invalid(measure, leap_ns):
    log = Log().cycles(SEND, SLAVE + leap_ns * (SEND[900] < SEND))
    assert "leaps by" in " ".join(measure(log).summary.invalid_reasons)
    assert measure(log, clock="capture").summary.valid


def test_of_several_frames_in_a_cycle_the_one_with_the_clock_is_timed(measure):
    log = Log().cycles(SEND - 9000, address=0).cycles(SEND, SLAVE, address=0x5CE)
    analysis = measure(log.cycles(SEND[::10] + 9000, address=0x10000))
    assert ticks(analysis) == SLAVE.tolist()


def test_a_clock_that_is_read_in_a_frame_of_its_own_times_that_frame(measure):
    settling_ns = START_NS - 10 * MS + np.arange(200) * 40_000
    log = Log().cycles(settling_ns, slave_times(settling_ns), command=FRMW, address=0x09101000)
    log.cycles(SEND - 90_000).cycles(SEND, SLAVE, command=FRMW, address=0x09101000)
    analysis = measure(log)

    assert (ticks(analysis), ticks(analysis, "internal")) == (SLAVE.tolist(), SEND.tolist())
    assert "in a frame of its own" in said(analysis.summary)
    assert ticks(measure(log, channel="0")) == (SEND - 90_000).tolist()


def test_a_clock_that_is_read_now_and_then_is_not_taken_for_the_cycle(measure):
    log = Log().cycles(SEND).cycles(SEND[::9] + 9999, SLAVE[::9], command=FRMW, address=0x09101000)
    assert ticks(measure(log)) == SEND.tolist()


def test_one_direction_alone_is_measured_and_not_cross_checked(measure):
    returns = measure(Log().cycles(SEND, SLAVE, ways=[True]))
    assert (ticks(returns), returns.summary.internal) == (SLAVE.tolist(), None)
    assert "only the returned frames" in said(returns.summary)

    sent = measure(Log().cycles(SEND, SLAVE, ways=[False]))
    assert (ticks(sent), sent.summary.crosscheck.verdict) == (SEND.tolist(), "unavailable")
    assert "only the sent frames" in said(sent.summary)


def test_start_up_and_shut_down_are_no_cycles(measure):
    waiting_ns = START_NS - np.array([900, 800, 799, 750, 700, 650, 300]) * MS
    leaving_ns = SEND[-1] + np.array([200, 201, 400]) * MS
    send_ns = np.concatenate([waiting_ns, SEND, leaving_ns])
    log = Log().cycles(send_ns, slave_times(send_ns))
    log.write(START_NS - 2 * S, 0x120, PRE_OP).write(START_NS - 850 * MS, 0x120, OP)
    analysis = measure(log.write(SEND[-1] + 150 * MS, 0x120, INIT), 5 * S)
    summary = analysis.summary

    assert ticks(analysis) == SLAVE.tolist()
    assert (summary.valid, summary.missed_cycles, summary.master_stopped) == (True, 0, False)


def test_a_master_that_is_late_from_its_first_cycle_keeps_those_cycles(measure):
    hasty_ns = START_NS - 20 * MS + np.arange(300) * 60_000
    late_ns = np.delete(SEND, np.arange(300).reshape(-1, 6)[:, 3:].ravel())
    log = Log().cycles(np.append(hasty_ns, late_ns))
    log.write(START_NS - S, 0x120, PRE_OP).write(START_NS - 30 * MS, 0x120, OP)
    measured = ticks(measure(log))
    assert measured[-len(late_ns) :] == late_ns.tolist()
    assert len(measured) <= len(late_ns) + 5  # the warm-up takes these


def test_bringing_a_slave_back_to_op_cuts_nothing(measure):
    kept = np.delete(np.arange(2000), [3, 4])
    log = Log().cycles(SEND[kept], SLAVE[kept]).write(SEND[900] + 99, 0x120, 0x14)
    summary = measure(log.write(SEND[950] + 99, 0x120, OP)).summary
    assert (summary.events, summary.missed_cycles) == (1998, 2)


@pytest.mark.parametrize("command", [FPWR, BWR])
@pytest.mark.parametrize("state", [SAFE_OP, PRE_OP, INIT])
@pytest.mark.parametrize("at", [1700, 1899])
def test_a_request_below_op_hides_no_stall_of_a_loop_that_goes_on(measure, command, state, at):
    kept = np.delete(np.arange(2000), np.s_[1800:1900])
    log = Log().cycles(SEND[kept], SLAVE[kept]).write(SEND[at] + 99, 0x120, state, command)
    summary = measure(log, 2 * S).summary

    assert (summary.events, summary.external.absent_cycles) == (1900, 100)
    assert summary.master_stopped == (command == FPWR or state == SAFE_OP)


def test_one_slave_in_safe_op_is_no_shut_down_and_does_not_hide_one(measure):
    log = Log().cycles(SEND, SLAVE).write(SEND[-1] + MS, 0x120, SAFE_OP, FPWR)
    assert measure(log, 2 * S).summary.master_stopped

    log = Log().cycles(SEND, SLAVE).write(SEND[100] + 99, 0x120, SAFE_OP, FPWR)
    summary = measure(log.write(SEND[-1] + MS, 0x120, INIT, FPWR), 2 * S).summary
    assert (summary.events, summary.master_stopped, summary.missed_cycles) == (2000, False, 0)


@pytest.mark.parametrize("pause_ms", [50, 2000])
def test_a_long_silence_before_the_shut_down_is_told(measure, pause_ms):
    summary = measure(
        Log().cycles(SEND, SLAVE).write(SEND[-1] + pause_ms * MS, 0x120, INIT)
    ).summary
    assert ("without a frame for 2 s" in said(summary)) == (pause_ms > 100)


@pytest.mark.parametrize("offset_ns", [-40_000, 40_000])
def test_the_loss_of_a_cycles_other_frame_counts(measure, offset_ns):
    log = Log().cycles(SEND, SLAVE, lost={300})
    log.cycles(SEND + offset_ns, address=0x5CC, lost={300, 700, 701, 702, 1500, 1999})
    summary = measure(log).summary

    assert summary.crosscheck.never_received == (300, 700, 701, 702, 1500)
    assert "in 5 cycles, process data beside the timed datagram" in said(summary)


def test_a_lower_working_counter_in_a_cycles_other_frame_counts(measure):
    log = Log().cycles(SEND, SLAVE)
    for n, time_ns in enumerate((SEND + 40_000).tolist()):
        log.frame(time_ns, LRW, 0x5CC, index=n)
        log.frame(time_ns + TRIP_NS, LRW, 0x5CC, back=True, index=n, counter=3 - (n in (800, 801)))
    assert measure(log).summary.crosscheck.never_received == (800, 801)


@pytest.mark.parametrize("ways", [[False], [True], [False, True]])
def test_a_cycles_other_frame_is_not_lost_where_one_direction_is_unseen(measure, ways):
    log = Log().cycles(SEND, SLAVE, ways=ways).cycles(SEND + 40_000, address=0x5CC, ways=ways)
    assert "beside the timed" not in said(measure(log).summary)


def test_a_master_that_falls_silent_has_stopped_unless_a_tap_is_between(measure):
    summary = measure(Log().cycles(SEND, SLAVE), 2 * S).summary
    assert (summary.valid, summary.master_stopped) == (True, True)
    assert summary.missed_cycles == pytest.approx(2000, abs=1)

    tapped = measure(Log(spec.TAP).cycles(SEND, SLAVE), 2 * S).summary
    assert (tapped.valid, tapped.master_stopped, tapped.missed_cycles) == (False, None, 0)


@pytest.mark.parametrize("slave_ns", [SLAVE, None], ids=["slave", "host"])
@pytest.mark.parametrize("fault", ["dropped", "NIC", "was down", "had no link", "damaged"])
def test_what_the_capture_missed_is_invalid_and_not_the_masters(measure, fault, slave_ns):
    # Sixteen times five frames are gone, so the first return after them has a known index.
    log = Log().cycles(SEND[:721], slave_ns, lost={720})
    log.frame(SEND[800] + TRIP_NS, LRW, 0, back=True, value=int(SLAVE[800]), flags=spec.CLOCK)
    log.cycles(SEND[801:], None if slave_ns is None else slave_ns[801:])
    if fault in ("dropped", "NIC"):
        log.loss(SEND[799], 160, spec.BY_NIC * (fault == "NIC"))
    elif fault != "damaged":
        log.faults.append((SEND[750], SEND[850], spec.DOWN if "down" in fault else spec.NO_CARRIER))
    data = log.bytes()
    if fault == "damaged":
        at = spec.HEADER_SIZE + 32 * (2 * 720 + 1 + 8)
        data = data[:at] + b"\x55" * 320 + data[at:]
    summary = measure(data).summary

    assert fault in " ".join(summary.invalid_reasons)
    assert (summary.missed_cycles, summary.internal.absent_cycles) == (0, 0)
    assert max(summary.external.period_ns.max, summary.internal.period_ns.max) < 1.01 * PERIOD_NS
    assert not summary.crosscheck.never_received_count


def test_frames_dropped_at_the_very_end_make_it_invalid_too(measure):
    summary = measure(Log().cycles(SEND, SLAVE).loss(SEND[-1] + 2 * S, 4000)).summary
    assert (summary.valid, summary.master_stopped, summary.missed_cycles) == (False, None, 0)
    assert summary.source.details["dropped_frames"] == 4000


@pytest.mark.parametrize("step_ns", [20_000, -20_000, 700_000, -5 * MS, 30 * MS, 3600 * S])
@pytest.mark.parametrize("cycle", [1000, 1020, 1099])
def test_a_step_of_the_systems_clock_is_taken_out(measure, step_ns, cycle):
    send_ns = np.delete(SEND, [1020, 1021])  # a real stall, between the same two ticks
    log = Log().cycles(send_ns)
    log.steps.append((SEND[cycle] + 400_000, step_ns))
    analysis = measure(log)

    assert ticks(analysis) == send_ns.tolist()
    assert analysis.summary.latency.round_trip_ns.max == TRIP_NS
    assert "was stepped" in said(analysis.summary)


def nic_time(time_ns, _back=False):
    return 77 * S + time_ns // 8 * 8 + 8


def test_a_nics_stamps_are_the_clock_behind_a_tap(measure):
    log = Log(spec.TAP | spec.HARDWARE_STAMPS).cycles(SEND, SLAVE, nic_ns=nic_time)
    analysis = measure(log)
    assert ticks(analysis) == nic_time(SEND).tolist()
    assert (analysis.summary.source.clock_kind, analysis.summary.internal) == ("independent", None)
    assert ticks(measure(log, clock="slave")) == SLAVE.tolist()


def test_the_masters_own_nic_times_the_returns(measure):
    log = Log(spec.HARDWARE_STAMPS | spec.SHARED_CLOCK)
    analysis = measure(log.cycles(SEND, nic_ns=lambda at, back: nic_time(at) * back))
    assert ticks(analysis) == nic_time(SEND + TRIP_NS).tolist()
    assert analysis.summary.source.clock_kind == "steered"


def test_a_software_stamp_never_stands_in_for_the_nics(measure):
    flags = spec.TAP | spec.HARDWARE_STAMPS
    with pytest.raises(InputError, match="stamped none of its frames; give --clock slave or"):
        measure(Log(flags).cycles(SEND, SLAVE))

    analysis = measure(Log(flags).cycles(SEND, nic_ns=lambda at, _: nic_time(at) * (at != SEND[9])))
    assert ticks(analysis) == nic_time(np.delete(SEND, 9)).tolist()
    assert (analysis.summary.valid, analysis.summary.missed_cycles) == (False, 0)


def test_a_log_that_was_cut_short_is_read_up_to_the_cut(measure):
    analysis = measure(Log().cycles(SEND, SLAVE).bytes()[:64_007])
    assert 980 < len(ticks(analysis)) < 1000
    assert ticks(analysis) == SLAVE[: len(ticks(analysis))].tolist()
    assert "was not closed" in said(analysis.summary)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data[:8] + b"\2" + data[9:], "needs a later wiretick"),
        (lambda data: data[:20] + b"\2" + data[21:], "header is damaged"),
        (lambda data: data[:30], "ends within its header"),
        (lambda data: data[:160], "has no cyclic phase"),
    ],
)
def test_a_log_that_cannot_be_measured_says_why(measure, change, cause):
    with pytest.raises(InputError, match=cause):
        measure(change(Log().cycles(SEND[:9], SLAVE).bytes()))


def test_a_growing_log_gives_the_same_events_in_pieces_of_any_size(save):
    data = Log().cycles(SEND, SLAVE % 2**32).bytes(3 * S)
    decoder = FrameLogDecoder(file.InputFile(save(data)))
    chunks = [each for at in range(0, len(data), 999) for each in decoder.feed(data[at : at + 999])]
    found = np.concatenate([edges.ticks for chunk in chunks for edges in chunk.edges.values()])

    assert len(found) > 1990
    assert np.diff(found).tolist() == np.diff(SLAVE[: len(found)]).tolist()
    assert chunks[-1].end_ticks - found[-1] > 2.9 * S
    assert decoder.source.clock_kind == "independent"
