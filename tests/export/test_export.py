"""`wiretick export`: what it writes gives the same figures, to us and to other programs."""

import csv
import dataclasses
import subprocess
from fractions import Fraction

import numpy as np
import pytest
from rig.synthetic import runs as synthetic
from tests.support.input_files import CYCLICTEST, read, vcd

import wiretick
from wiretick.analysis import Options, analyze
from wiretick.data import Capture, HostChunk, HostLog
from wiretick.errors import UsageError
from wiretick.export import dumps, waveform, write_export

RUN = synthetic.simulate(
    cycles=300,
    period_ns=125_000,
    dead_ns=12_000,
    tick_ns=Fraction(2),
    stall={100: 270_000},
    delay={200: 20_000},
    sync0_margin_ns=60_000,
    stimulus_every=20,
)
FORMS = [("a.csv", None), ("a.csv", "edges"), ("a.npy", None), ("a.vcd", None), ("a.sr", None)]


def stream(run=RUN, **options):
    """As the timestamper records: of the tag only its start, and of SYNC0 only the rise."""
    capture = run.capture(**options)
    source = capture.recording.source
    one_way = {"tag": "falling", "sync0": "rising"}
    source = dataclasses.replace(source, channels=(*source.channels, "tag"), recorded_edges=one_way)

    def chunks(channels):
        for chunk in capture.recording.chunks(channels):
            pulses = chunk.edges["sync0"]
            rises = type(pulses)(pulses.ticks[pulses.rising], pulses.rising[pulses.rising])
            yield dataclasses.replace(chunk, edges={**chunk.edges, "sync0": rises})

    return dataclasses.replace(capture, recording=type(capture.recording)(source, chunks))


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("chunk", [7, 4096])
@pytest.mark.parametrize(("name", "table"), FORMS)
def test_an_export_measures_as_its_source_did(tmp_path, monkeypatch, name, table, chunk):
    monkeypatch.setattr(waveform, "_PIECE_CHANGES", chunk)
    source = analyze(stream(chunk=chunk), Options(from_ns=252_000_000, to_ns=285_000_000))
    assert write_export(source, tmp_path / name, table=table) == ()
    before, after = source.summary, wiretick.analyze(tmp_path / name).summary
    assert 200 < before.events < 290
    assert (after.events, after.missed_cycles, after.warnings) == (before.events, 2, ())
    assert after.external.period_ns == before.external.period_ns
    if table or name in ("a.vcd", "a.sr"):
        assert after.source.numbering == "given"  # by the tags, drawn again as bytes
        assert after.window.first_cycle == before.window.first_cycle
        assert after.sync0.margin_ns.p50 == before.sync0.margin_ns.p50
        assert after.latency.slave_isr_ns == before.latency.slave_isr_ns


@pytest.mark.parametrize(("name", "table"), FORMS)
def test_lost_events_stay_lost_or_the_user_is_told(tmp_path, name, table):
    source = analyze(stream(gaps=[(30, 34), (250, 250)], chunk=16))
    warnings = write_export(source, tmp_path / name, table=table)
    assert "the measurement is invalid" in warnings[0]
    if name in ("a.npy", "a.sr"):
        assert "cannot mark lost events" in warnings[-1]
    else:
        after = wiretick.analyze(tmp_path / name).summary
        assert (after.valid, after.missed_cycles) == (False, 2)
        assert after.external.period_ns == source.summary.external.period_ns


@pytest.mark.parametrize("name", ["a.vcd", "a.sr"])
@pytest.mark.parametrize("channel", ["events", "irq", "cycle"])
def test_events_with_no_direction_become_the_edges_that_are_measured(save, tmp_path, name, channel):
    source = wiretick.analyze(save("time_us\n-5\n5\n16\n25\n"), channel=channel)
    write_export(source, tmp_path / name)
    after = wiretick.analyze(tmp_path / name).summary
    assert (after.events, after.external.period_ns) == (4, source.summary.external.period_ns)


@pytest.mark.parametrize("name", ["a.vcd", "a.sr"])
def test_sigrok_cli_finds_the_same_edges_and_tags(tmp_path, need, name):
    run = synthetic.simulate(
        cycles=40, period_ns=125_000, tick_ns=Fraction(100), first_cycle=0x1FE0, sync0_margin_ns=5e4
    )
    write_export(analyze(stream(run), Options(from_ns=250_100_000)), tmp_path / name)

    def decoded(*arguments):
        command = [need("sigrok-cli"), "-i", tmp_path / name, "--protocol-decoder-samplenum"]
        command += ["-I", "vcd"] * name.endswith("vcd")
        output = subprocess.run([*command, *arguments], capture_output=True, text=True, check=True)
        return [line.split() for line in output.stdout.splitlines()]

    periods = decoded("-P", "timing:data=irq:edge=falling", "-A", "timing=time")
    spans = np.array([line[0].split("-") for line in periods], int)
    assert np.diff(spans).ravel().tolist() == np.diff(run.ticks[1:]).tolist()
    data = decoded("-P", "uart:rx=tag:baudrate=1000000", "-A", "uart=rx-data")
    tags = np.frombuffer(bytes.fromhex("".join(line[-1] for line in data)), "<u2")
    assert tags.tolist() == run.cycle[1:].tolist()


def test_a_real_session_keeps_its_rate_and_every_edge(shared_data, tmp_path):
    path = shared_data / "sigrok/smoothieware_snippet.sr"
    source = wiretick.analyze(path, channel="3")
    for name, error_ns in (("a.sr", 0), ("a.vcd", Fraction(1, 2000))):
        assert write_export(source, tmp_path / name) == ()
        for channel in read(tmp_path / name, channel="3").source.channels:
            errors_ns = np.array(read(tmp_path / name, channel=channel).ns)
            assert abs(errors_ns - read(path, channel=channel).ns).max() <= error_ns


def test_a_long_span_gets_a_lower_rate_but_loses_no_cycle(tmp_path, monkeypatch):
    monkeypatch.setattr(dumps, "USUAL_SAMPLES", 3_000_000)
    source = analyze(stream())
    (warning,) = write_export(source, tmp_path / "a.sr")
    assert "times were rounded to 100 ns" in warning
    after = wiretick.analyze(tmp_path / "a.sr").summary
    assert after.events == source.summary.events
    assert after.external.period_ns.max == pytest.approx(
        source.summary.external.period_ns.max, abs=100
    )
    for rate, message in (("20kHz", "edges of 'irq' would vanish"), ("900GHz", "more than 68,7")):
        with pytest.raises(UsageError, match=message):
            write_export(source, tmp_path / "b.sr", rate=rate)
    assert [path.name for path in tmp_path.iterdir()] == ["a.sr"]


def test_the_tables_hold_each_cycle_its_stamps_and_its_stages(tmp_path):
    source = analyze(stream())
    for table in ("cycles", "host", "stages"):
        write_export(source, tmp_path / f"{table}.csv", table=table)
    cycles = rows_of(tmp_path / "cycles.csv")
    assert [int(row["cycle"]) for row in cycles] == RUN.cycle.tolist()
    assert [row["period_ns"] for row in cycles] == ["", *map(str, np.diff(RUN.ticks) * 2)]
    assert [row["cycle"] for row in rows_of(tmp_path / "stages.csv") if row["unseen"] == "1"] == [
        "200"
    ]
    assert max(len(cell) for row in rows_of(tmp_path / "host.csv") for cell in row.values()) < 15
    again = wiretick.analyze(tmp_path / "cycles.csv", host_log=tmp_path / "host.csv").summary
    assert again.internal.lateness_ns == source.summary.internal.lateness_ns
    assert list(again.crosscheck.unseen_by_host) == [200]


def test_records_that_the_host_log_lost_do_not_become_missed_cycles(tmp_path):
    cycle = np.array([1, 2, 3, 7, 8, 10, 11])
    chunk = HostChunk(cycle, cycle * 1000, dropped_before=np.array([0, 0, 0, 3, 0, 0, 0]))
    source = analyze(Capture(host_log=HostLog(lambda: iter([chunk]))))
    write_export(source, tmp_path / "host.csv", table="host")
    before, after = source.summary, wiretick.analyze(tmp_path / "host.csv").summary
    assert after.internal.period_ns.max == 2000
    assert (after.internal, after.warnings) == (before.internal, before.warnings)


NAMES = ['=HYPERLINK("x")', "+1", "-1", "@SUM(A1)", "a;=1+1", 'a,"=1', "Ω\\s$end"]


def test_a_channels_name_stays_text(save, tmp_path):
    changes = [(100 * n, signal, n & 1) for n in range(9) for signal in range(len(NAMES))]
    source = wiretick.analyze(save(vcd(changes, NAMES)), channel="+1")
    write_export(source, tmp_path / "a.csv", table="edges")
    header = (tmp_path / "a.csv").read_text("utf-8-sig").splitlines()[0]
    assert [cell.replace("'", "") for cell in next(csv.reader([header]))] == ["time_ns", *NAMES]
    for separator in ",;\t":
        cells = next(csv.reader([header], delimiter=separator))
        assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    write_export(source, tmp_path / "a.sr")
    assert read(tmp_path / "a.sr", channel="+1").source.channels == tuple(NAMES)
    write_export(source, tmp_path / "a.vcd")
    assert len(read(tmp_path / "a.vcd", channel="+1").source.channels) == len(NAMES)


def test_a_histogram_has_bins_but_no_events(save, tmp_path):
    source = wiretick.analyze(save(CYCLICTEST))
    assert "2 worst samples" in write_export(source, tmp_path / "a.csv")[0]
    assert (tmp_path / "a.csv").read_text() == "latency_ns,count\n1000,100\n2000,97\n3000,1\n"
    for name, message in (("a.npy", "no cycle events"), ("a.vcd", "no recorded signals")):
        with pytest.raises(UsageError, match=message):
            write_export(source, tmp_path / name)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.xlsx", {}, r"use \.csv, \.npy, \.vcd, \.sr"),
        ("a.csv", {"table": "all"}, "is not one of cycles"),
        ("a.npy", {"table": "host"}, "--table applies only"),
        ("a.vcd", {"rate": "1MHz"}, "--rate applies only"),
        ("a.sr", {"rate": "fast"}, "such as 24MHz"),
        ("a.csv", {"table": "host"}, "needs a host log"),
        ("a.csv", {"table": "stages"}, "needs the cross-check"),
        ("nowhere/a.csv", {}, "is not a folder"),
    ],
)
def test_a_wrong_request_is_refused_and_leaves_nothing(tmp_path, name, options, message):
    with pytest.raises(UsageError, match=message):
        write_export(analyze(synthetic.times([1, 2, 3])), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_the_command_exports_a_run_and_replaces_nothing_unasked(cli, save, tmp_path):
    wiretick.analyze(save("time_ms\n1\n2\n3.5\n4\n"), out=tmp_path / "run")
    out = tmp_path / "times.NPY"
    cli("export", tmp_path / "run", "--out", out)
    assert "exists" in cli("export", tmp_path / "run", "--out", out, status=2).stderr
    assert np.load(out).tolist() == [0, 1_000_000, 2_500_000, 3_000_000]
    cli("export", tmp_path / "run", "--out", out, "--force", "--from", "500us")
    assert np.load(out).tolist() == [1_000_000, 2_500_000, 3_000_000]
