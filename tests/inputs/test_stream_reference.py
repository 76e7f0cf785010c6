"""An oscillator that is off by a known amount, corrected by the reference on input 7."""

import json

import numpy as np
import pytest
from rig.timestamper_model import TICK_HZ
from tests.support import stream_page as page
from tests.support.board_streams import FIRST_TICK, capture, edges_in, pieces_of

from wiretick.data.recording import Chunk, Edges
from wiretick.inputs.stream import open_stream
from wiretick.inputs.stream_reference import fit_reference
from wiretick.timestamper import TimestamperConfig

PPM = 37.5


def counted(seconds, ppm_per_s=0.0):
    """What the oscillator has counted at these true times."""
    seconds = np.asarray(seconds, float)
    gained_s = (PPM * seconds + ppm_per_s * seconds**2 / 2) * 1e-6
    return FIRST_TICK + np.floor((seconds + gained_s) * TICK_HZ).astype(np.int64)


def record(path, marks_s, seconds, ppm_per_s=0.0):
    """`cycle` toggles at 10 Hz of true time."""
    rows = [(t, 1, ~n & 1) for n, t in enumerate(counted(np.arange(10 * seconds) / 10, ppm_per_s))]
    rows += [(t + 999 * (1 - up), 7, up) for t in counted(marks_s, ppm_per_s) for up in (1, 0)]
    config = TimestamperConfig(edges={"irq": "off"}, reference="1pps")
    path.write_bytes(capture(sorted(rows), config))
    return open_stream(path)


def errors_ns(recording):
    ticks = np.array([e.tick for e in edges_in(recording.chunks(["cycle"])) if e.input == 1])
    return 2 * (ticks - ticks[0] - np.arange(len(ticks)) * TICK_HZ // 10)


def test_a_1_pps_takes_out_the_offset(tmp_path, cli):
    recording = record(tmp_path / "stream.bin", np.arange(30) + 0.37, 30)
    assert recording.source.details["oscillator_ppm"] == pytest.approx(PPM, abs=0.001)
    assert np.abs(errors_ns(recording)).max() <= 4  # 1.1 ms without it
    summary = json.loads(cli("analyze", tmp_path / "stream.bin", "--json").stdout)
    assert summary["external"]["period_ns"]["mean"] == pytest.approx(1e8, abs=0.1)


def test_a_warming_crystal_is_followed(tmp_path):
    recording = record(tmp_path / "stream.bin", np.arange(120) + 0.37, 120, ppm_per_s=0.002)
    # A drift d strays from a straight piece of T = 11 s by d·T²/8 = 30 ns.
    assert np.ptp(errors_ns(recording)) < 45


def test_missing_and_false_pulses_are_passed_over(tmp_path):
    marks_s = np.arange(60) + 0.37
    marks_s[40] += 30e-6
    marks_s = np.sort(np.append(np.delete(marks_s, [10, 11, 12]), [20.5, 30.370_01]))
    recording = record(tmp_path / "stream.bin", marks_s, 60)
    assert recording.source.details["oscillator_ppm"] == pytest.approx(PPM, abs=0.001)
    assert np.abs(errors_ns(recording)).max() <= 10


def test_a_reference_that_is_absent_or_ends_gets_a_warning(tmp_path):
    absent = record(tmp_path / "absent.bin", [], 5)
    assert "times are not corrected" in absent.source.warnings[0]
    assert errors_ns(absent)[-1] == pytest.approx(4.9 * PPM * 1000, abs=2)
    ended = record(tmp_path / "ended.bin", np.arange(9) + 0.37, 20)
    assert "good for only 50%" in ended.source.warnings[0]


def test_a_wrong_signal_on_the_input_corrects_nothing(tmp_path):
    recording = record(tmp_path / "stream.bin", np.arange(1, 50) * 0.21, 11)
    assert "times are not corrected" in recording.source.warnings[0]


def test_the_100_hz_of_a_10_mhz_reference_survives_lost_edges():
    ticks = np.delete(counted(np.arange(2000) / 100), np.s_[555:612])
    chunks = [
        Chunk({"reference": Edges(part, np.ones(len(part), bool))}, int(part[-1]))
        for part in np.array_split(ticks, 37)
    ]
    fit = fit_reference(chunks, "reference", edge_hz=100, tick_hz=TICK_HZ, origin_ticks=FIRST_TICK)
    assert fit.mean_ppm == pytest.approx(PPM, abs=0.001)
    assert abs(fit.ticks(counted([19.5]))[0] - FIRST_TICK - 19.5 * TICK_HZ) <= 2


def test_a_stream_that_names_a_10_mhz_reference_is_corrected_by_it(tmp_path):
    """Seconds of 10 MHz are too many edges, so the board is given what its divider would pass."""
    path = tmp_path / "stream.bin"
    record(path, np.arange(500) / 100 + 0.003, 5)
    pieces = [
        page.with_crc(piece[:40] + b"\x09" + piece[41:-4]) for piece in pieces_of(path.read_bytes())
    ]
    path.write_bytes(b"".join(pieces))
    recording = open_stream(path)
    assert (recording.source.details["reference"], recording.source.warnings) == ("10 MHz", ())
    assert np.abs(errors_ns(recording)).max() <= 4
