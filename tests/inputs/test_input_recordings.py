"""Other people's recordings, against their published figures, tshark and sigrok-cli."""

import csv
import gzip
import json
import subprocess
from fractions import Fraction

import numpy as np
import pytest
from tests.support.input_files import read, session, tshark_fields

import wiretick

SESSIONS = {  # the channel, and its rising edges and mean period by sigrok-cli's timing decoder
    "pwmtest": ("4", 520_844, "16001.807"),
    "1mhz_clock_1channels": ("1", 999_846, "1000.154"),
    "lidarlite_5mhz": ("PWM", 1_802, "11096517"),
    "dcf77_120s": ("DATA", 114, "885351796"),
    "smoothieware_snippet": ("3", 739, "118342.6"),
}


@pytest.mark.parametrize("name", SESSIONS)
def test_a_session_has_its_published_figures(shared_data, name):
    channel, edges, mean_ns = SESSIONS[name]
    summary = wiretick.analyze(shared_data / f"sigrok/{name}.sr", channel=channel).summary
    assert summary.events == edges
    assert f"{summary.external.period_ns.mean:.{len(mean_ns.partition('.')[2])}f}" == mean_ns


def sigrok(need, *arguments):
    command = [need("sigrok-cli"), *arguments]
    return subprocess.run(command, capture_output=True, check=True).stdout


@pytest.mark.parametrize("channel", ["3", "5"])
def test_each_edge_is_on_the_sample_where_sigrok_cli_finds_it(shared_data, need, channel):
    path = shared_data / "sigrok/smoothieware_snippet.sr"
    decoder = ["-P", f"timing:data={channel}", "-A", "timing=time", "--protocol-decoder-samplenum"]
    spans = [
        line.split()[0].split(b"-") for line in sigrok(need, "-i", path, *decoder).splitlines()
    ]
    assert read(path, channel=channel).ticks.tolist() == [
        int(spans[0][0]),
        *(int(b) for _, b in spans),
    ]


@pytest.mark.parametrize("output", ["vcd", "csv", "csv:label=channel"])
def test_sigrok_clis_own_exports_hold_the_same_edges(shared_data, need, save, output):
    path = shared_data / "sigrok/smoothieware_snippet.sr"
    exported = read(save(sigrok(need, "-i", path, "-O", output)), channel="3")
    original = read(path, channel="3")
    assert exported.rising.tolist() == original.rising.tolist()
    errors_ns = np.array(exported.ns) - original.ns
    assert abs(errors_ns).max() <= (exported.source.tick_ns if output == "vcd" else 0)


@pytest.mark.parametrize("label", ["units", "channel", "off"])
def test_sigrok_clis_times_are_freed_of_its_rounded_sample_period(need, save, label):
    path = save(session(np.repeat(np.arange(20) & 1, 240), rate="24 MHz", member_bytes=1 << 20))
    exported = sigrok(need, "-i", path, "-O", f"csv:time=true:dedup=true:label={label}")
    seen = read(save(exported))
    assert (seen.source.channels, seen.warnings) == (("D0",), "")
    assert np.diff(seen.ns).tolist() == [10_000] * 18
    untimed = sigrok(need, "-i", path, "-O", f"csv:label={label}")
    assert np.diff(read(save(untimed)).ns).tolist() == [10_000] * 18


def test_a_session_of_sigroks_demo_driver_has_logic_and_analogue_channels(need, tmp_path):
    path = tmp_path / "demo.sr"
    sigrok(need, "-d", "demo", "-c", "samplerate=1M", "--samples", "2000", "-o", path)
    assert {"D0", "D7", "A0", "A1"} <= set(read(path, channel="D0").source.channels)
    assert set(np.diff(read(path, channel="A0").rises_ns)) == {
        10_000
    }  # a square wave of 10 samples


def test_replay_dc_has_its_published_periods_by_both_clocks(shared_data, cli, save):
    path = shared_data / "ethercat/replay-dc.pcapng"
    summary = json.loads(cli("analyze", save(gzip.compress(path.read_bytes())), "--json").stdout)
    assert summary["events"] == 257
    for clock, expected in {
        "internal": (264_584, 10_091_577, 5_085_202.1),
        "external": (264_440, 10_091_400, 5_085_092.3),
    }.items():
        periods = summary[clock]["period_ns"]
        assert (periods["min"], periods["max"], round(periods["mean"], 1)) == expected


def stamps_ns(rows):
    return [int(Fraction(row[0]) * 10**9) for row in rows]


def test_each_stamp_of_replay_dc_is_tsharks(shared_data, need):
    path = shared_data / "ethercat/replay-dc.pcapng"
    fields = ("frame.time_epoch", "eth.src", "ecat.reg.dc.systime")
    rows = tshark_fields(need, path, "ecat.cmd == 12", *fields)
    returned = [row for row in rows if int(row[1][:2], 16) & 2]
    assert read(path, clock="capture").ns == stamps_ns(row for row in rows if row not in returned)
    assert read(path).ns == [int(row[2], 0) for row in returned]


def test_each_of_two_tasks_has_the_frames_that_tshark_finds(shared_data, need):
    path = shared_data / "ethercat/replay-ek1100-el2828-el2889.pcapng"
    shown = "ecat.cmd == 12 && !(eth.src[0] & 2)"
    rows = tshark_fields(need, path, shown, "frame.time_epoch", "ecat.lad")
    fast, slow = (stamps_ns(row for row in rows if int(row[1], 0) == task) for task in (0, 1))
    assert (len(fast), len(slow)) == (255, 8)
    assert read(path).ns == fast
    assert read(path, channel="1").ns == slow
    assert wiretick.analyze(path, channel="1").summary.events == 8


@pytest.mark.parametrize(
    "name",
    [
        "soem-sdinfo-ek1100-only",
        "soem-sdinfo-ek1100-el1004",
        "soem-single-lan9252",
        "twincat-scan-boxes",
        "twincat-run-ek1100-el1004",
    ],
)
def test_a_capture_of_start_up_alone_has_no_cyclic_phase(shared_data, name):
    with pytest.raises(wiretick.InputError, match="no cyclic phase"):
        wiretick.analyze(shared_data / f"ethercat/{name}.pcapng")


def test_saleaes_dates_give_the_edges_that_numpy_does(shared_data, cli):
    path = shared_data / "text/saleae-logic2-iso8601.csv"
    rows = list(csv.DictReader(path.read_text().splitlines()))
    times = np.array([row["Time [s]"].removesuffix("+00:00") for row in rows], "M8[ns]")
    for channel in ("SER", "CLK", "RCK"):
        rises = np.flatnonzero(np.diff([int(row[channel]) for row in rows]) > 0) + 1
        assert read(path, channel=channel).rises_ns == times[rises].astype(np.int64).tolist()
    assert "--channel one of 'SER', 'CLK', 'RCK'" in cli("analyze", path, status=2).stderr


@pytest.mark.parametrize("name", ["PHASE.DAT", "nbs_1000_freq.txt"])
def test_a_column_of_phases_or_frequencies_is_not_taken_for_times(shared_data, name):
    with pytest.raises(wiretick.InputError, match="give --time-unit"):
        read(shared_data / "stability" / name)
    with pytest.raises(wiretick.InputError, match="time runs backwards"):
        read(shared_data / "stability" / name, time_unit="s")
