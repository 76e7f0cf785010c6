"""Recordings of signals: sigrok, VCD, Saleae and oscilloscopes. And `.npy`."""

import gzip
import re
import struct
from fractions import Fraction

import numpy as np
import pytest
from tests.support.input_files import (
    EPOCH_NS,
    jittered,
    npy,
    read,
    saleae_digital,
    scope_csv,
    seen_in,
    session,
    trapezoid,
    vcd,
    zipped,
)

from wiretick.errors import InputError
from wiretick.inputs import ReadOptions, file, open_input, sigrok
from wiretick.inputs.table import rows

SQUARE = [1] * 3 + ([0] * 5 + [1] * 5) * 20


@pytest.mark.parametrize("member_bytes", [None, 997])
@pytest.mark.parametrize("unit_size", [1, 2, 3, 4, 5, 8])
def test_sigrok_samples_of_each_width_give_numpys_edges(save, monkeypatch, unit_size, member_bytes):
    monkeypatch.setattr(sigrok, "_STRETCH_CHANGES", 16)
    random = np.random.default_rng(unit_size)
    values = random.integers(0, 256**unit_size, 400, np.uint64)
    samples = np.repeat(values, random.integers(1, 70, 400))
    names = [f"D{n}" for n in range(8 * unit_size)]
    path = save(session(samples, names=names, unit_size=unit_size, member_bytes=member_bytes))
    for bit in (0, 8 * unit_size - 1):
        level = samples >> np.uint64(bit) & np.uint64(1)
        changes = np.flatnonzero(level[1:] != level[:-1]) + 1
        seen = read(path, channel=f"D{bit}")
        assert seen.ticks.tolist() == changes.tolist()
        assert seen.rising.tolist() == (level[changes] == 1).tolist()


@pytest.mark.parametrize(
    ("rate", "hertz"),
    [("24 MHz", 24e6), ("1.515151 MHz", 1515151), ("24MHz", 24e6), ("8 mHz", 8e6), ("500", 500)],
)
def test_sigrok_rates_are_exact_in_each_spelling(save, rate, hertz):
    assert read(save(session(SQUARE, rate=rate))).source.tick_ns == Fraction(10**9, int(hertz))


def test_a_session_with_no_rate_asks_for_one(save):
    path = save(session(SQUARE, rate=None))
    with pytest.raises(InputError, match="states no sample rate; give --sample-rate"):
        read(path)
    assert read(path, sample_rate="1kHz").rises_ns[:2] == [8 * 10**6, 18 * 10**6]


def test_the_only_signal_that_changes_is_the_default_and_else_none_is(save):
    names = ("idle", "Clock", "other")
    assert (
        read(save(session([2 * s for s in SQUARE], names=names))).source.default_channel == "Clock"
    )
    both = save(session([6 * s for s in SQUARE], names=names))
    assert open_input(both).recording.source.default_channel is None
    assert len(read(both, channel="CLOCK").ticks) == 40
    with pytest.raises(InputError, match="give --channel one of 'idle', 'Clock', 'other'"):
        read(both, channel="D7")
    with pytest.raises(InputError, match="none of its signals ever changes"):
        read(save(session([5] * 99, names=names)))


def test_a_session_of_analogue_channels_alone_is_interpolated(save):
    volts = trapezoid(np.arange(1000) * 5e-6).astype("<f4").tobytes()
    metadata = "[device 1]\nsamplerate=200 kHz\ntotal analog=1\nanalog1=CH1\n"
    members = {"metadata": metadata, "analog-1-1-1": volts[:1001], "analog-1-1-2": volts[1001:]}
    assert read(save(zipped(members))).rises_ns == [250_300 + n * 10**6 for n in range(5)]


def test_a_truncated_session_gives_what_it_holds(save):
    samples = np.random.default_rng(0).integers(0, 2, 40_000)
    whole = session(samples)
    seen = read(save(whole[: len(whole) // 2]))
    assert len(seen.ticks) > 5000
    assert seen.ticks.tolist() == read(save(whole)).ticks[: len(seen.ticks)].tolist()
    assert "truncated" in seen.warnings


def test_damaged_or_missing_samples_are_refused_and_not_measured(save):
    whole = bytearray(session(np.random.default_rng(0).integers(0, 2, 4000)))
    whole[len(whole) // 2] ^= 0x10
    with pytest.raises(InputError, match="'logic-1' is damaged"):
        read(save(bytes(whole)))
    with pytest.raises(InputError, match="lacks its samples 'logic-1-2'"):
        read(save(session(SQUARE, member_bytes=999, extra={"logic-1-3": b"\0"})))


@pytest.mark.parametrize(
    ("member", "message"),
    [("meta.json", "Saleae .sal"), ("[Content_Types].xml", "workbook"), ("a.csv", "unpack it")],
)
def test_other_zip_files_are_named(save, member, message):
    with pytest.raises(InputError, match=message):
        read(save(zipped({member: "x"})))


SIMULATED = """\
$date today $end
$timescale
  10 ps
$end
$scope module top $end
$var wire 1 ! clk $end
$var wire 8 " bus [7:0] $end
$var real 64 r volts $end
$scope module a $end $var reg 1 # q $end $var wire 1 ! clk $end $upscope $end
$scope module b $end $var reg 1 $! q $end $upscope $end
$upscope $end
$enddefinitions $end
$dumpvars x! b0 " 0# 1$! r0.5 r $end
#100 1! b1010 "
#200 0! 1# $comment #999 1! $end
#300 1! 0! 0$!
#400 b1 !
#500 z!
#700 0!
#800 1!
"""


@pytest.mark.parametrize("block_bytes", [80, 1 << 20])
def test_a_simulators_dump(save, monkeypatch, block_bytes):
    monkeypatch.setattr(file, "BLOCK_BYTES", block_bytes)
    path = save(SIMULATED)
    seen = read(path, channel="clk")
    assert seen.source.channels == ("clk", "top.a.q", "top.b.q")
    # Leaving x is no edge, nor is a pulse of no length; z is a gap.
    assert (seen.ns, seen.rising.tolist()) == ([2, 4, 8], [False, True, True])
    assert [(gap.start_ticks, gap.end_ticks) for gap in seen.gaps] == [(500, 700)]
    assert read(path, channel="top.b.q").ns == [3]


@pytest.mark.parametrize(
    "saved",
    [lambda t: t.replace("\n", "\r\n").encode("utf-16"), lambda t: gzip.compress(t.encode())],
)
def test_a_dump_reads_the_same_however_it_was_saved(save, saved):
    assert read(save(saved(SIMULATED)), channel="clk").ns == [2, 4, 8]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("#400", "#250", "line 17: time runs backwards, to '#250'"),
        ("z!", "1?", "line 18: '1?' changes a signal that the header does not declare"),
        ("10 ps", "", "has no $timescale; give --time-unit"),
        ("$enddefinitions", "", "ends within its VCD header"),
    ],
)
def test_a_wrong_dump_is_named(save, old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(save(SIMULATED.replace(old, new)), channel="clk")


def test_a_dump_cut_anywhere_invents_no_edge(save):
    times = jittered(30)
    text = vcd([(0, 0, 0), *((ns, 0, ~n & 1) for n, ns in enumerate(times))], ["clk"])
    for cut in range(2, 13):
        seen = read(save(text[:-cut]))
        assert seen.ns == times[:-1]
        # A dump may well end on a whole time.
        assert "truncated" in seen.warnings or text[:-cut].rstrip().endswith(str(times[-1]))


@pytest.mark.parametrize(
    "header", ["Time[s], Channel 0, Channel 1", "Time [s],Channel 0,Channel 1"]
)
def test_saleaes_csv_has_a_row_for_each_transition(save, header):
    text = f"{header}\n-0.002,1,0\n-0.001000002,0,0\n0.000000000,1,0\n0.0005,1,1\n0.001,0,1\n"
    seen = read(save(text), channel="Channel 0")
    assert (seen.ns, seen.rising.tolist()) == ([-1_000_002, 0, 10**6], [False, True, False])


SIDE_BY_SIDE = """\
 Time [s],Idle, Time [s],Volts-Analog, Time [s],Clock-Digital
0.000000, 1, 0.000000, 0.0, 0.000000, 0
, , 0.000008, 0.0, 0.001001, 1
, , 0.000016, 3.0, 0.001500, 0
, , 0.000024, 3.0, 0.002003, 1
, , 0.000032, 3.0, ,
, , 0.000040, 3.0
"""


def test_logic_1_gives_each_signal_its_own_column_of_times(save, monkeypatch):
    monkeypatch.setattr(rows, "PIECE_CELLS", 4)
    path = save(SIDE_BY_SIDE)
    assert read(path, channel="clock-digital").ns == [1_001_000, 1_500_000, 2_003_000]
    assert read(path, channel="Volts-Analog").ns == [pytest.approx(12_000, abs=2)]
    with pytest.raises(InputError, match="--channel one of 'Idle', 'Volts-Analog', 'Clock-Dig"):
        open_input(path)
    seen = read(save(SIDE_BY_SIDE.replace("Clock-Digital", "IRQ")))
    assert (seen.source.channels, seen.rises_ns) == (("irq",), [1_001_000, 2_003_000])
    assert "'Idle', 'Volts-Analog' were not read" in seen.warnings


def test_columns_of_the_same_times_are_one_table(save):
    text = "Time [s],irq,Time [s],sync0\n0,1,0,0\n1,0,1,0\n2,0,2,1\n"
    assert read(save(text)).source.channels == ("irq", "sync0")


@pytest.mark.parametrize("heading", ["nanoseconds", "Time (sample_rate)"])
def test_sigroks_csv_after_version_0_5_has_true_times(save, heading):
    above = "; CSV generated by libsigrok 0.6.0\n; Channels (1/8): D0\n; Samplerate: 24 MHz\n"
    text = f"{above}{heading},D0\n0,0\n41,1\n1000000,0\n1000083,1\n"
    assert read(save(text)).ns == [41, 1_000_000, 1_000_083]


@pytest.mark.parametrize("version", [0, 1])
def test_saleaes_binary_export(save, version):
    times = [ns - 5 * 10**6 for ns in jittered(20)]
    data = saleae_digital([(1, -0.005, 0.02, [ns / 1e9 for ns in times])], version)
    seen = read(save(data))
    assert (seen.ns, seen.rises_ns, seen.warnings) == (times, times[1::2], "")
    cut = read(save(data[:-11]))
    assert cut.ns == times[:-2]
    assert "truncated" in cut.warnings


def test_a_pause_in_saleaes_capture_is_a_gap(save):
    seen = read(save(saleae_digital([(0, 0, 3, [1, 2]), (1, 5, 8, [6, 7])])))
    assert seen.rises_ns == [10**9, 7 * 10**9]
    assert [(gap.start_ticks, gap.end_ticks) for gap in seen.gaps] == [(3 * 10**9, 5 * 10**9)]


def test_saleaes_analogue_export(save):
    volts = trapezoid(np.arange(1000) * 5e-6).astype("<f4")
    header = struct.pack("<8siidQQQ", b"<SALEAE>", 0, 1, 0.0, 400_000, 2, len(volts))
    assert read(save(header + volts.tobytes())).rises_ns == [250_300 + n * 10**6 for n in range(5)]


MAKERS = [
    "rigol",
    "rigol-dho",
    "rigol-ds1000b",
    "rigol-mso5000",
    "siglent",
    "siglent-cml",
    "tektronix",
    "tektronix-tds",
    "keysight",
]


@pytest.mark.parametrize("german", [False, True])
@pytest.mark.parametrize("maker", MAKERS)
def test_an_oscilloscopes_edges_lie_between_its_samples(save, maker, german):
    text = scope_csv(maker)
    seen = read(save(text.replace(",", ";").replace(".", ",") if german else text))
    assert seen.source.default_channel.startswith("CH1")
    assert seen.warnings == ""
    since_start = np.array(seen.rises_ns, float) % 10**6
    assert since_start == pytest.approx([250_300] * 5, abs=10)  # samples are 5,000 ns apart
    assert np.diff(seen.rises_ns).astype(float) == pytest.approx([10**6] * 4, abs=10)


def noisy_scope(noise_volts):
    times = np.arange(20_000) * 1e-6
    volts = trapezoid(times) + np.random.default_rng(0).normal(0, noise_volts, len(times))
    return "Time(s),CH1(V)\n" + "".join(
        f"{t:.6f},{v:.3f}\n" for t, v in zip(times, volts, strict=True)
    )


def test_hysteresis_keeps_noise_from_making_edges(save, monkeypatch):
    path = save(noisy_scope(0.12))
    whole = read(path)
    assert np.array(whole.rises_ns, float) == pytest.approx(250_300 + np.arange(20) * 1e6, abs=5000)
    monkeypatch.setattr(rows, "PIECE_CELLS", 34)
    assert read(path).ns == whole.ns


def test_a_threshold_moves_the_edges_along_the_ramp(save):
    path = save(noisy_scope(0))
    assert read(path, threshold=0.825).rises_ns[0] == pytest.approx(240_300, abs=10)
    with pytest.raises(InputError, match=r"stays from 0 to 3\.3, on one side of --threshold"):
        open_input(path, ReadOptions(threshold=5))


@pytest.mark.parametrize("piece_cells", [34, 1 << 18])
@pytest.mark.parametrize("mark", ["X", "", "9.9E+37"])
def test_a_stretch_without_readings_is_a_gap_and_no_missed_cycles(
    save, monkeypatch, mark, piece_cells
):
    monkeypatch.setattr(rows, "PIECE_CELLS", piece_cells)
    lines = scope_csv("rigol-mso5000").splitlines()
    for sample in (50, *range(200, 500)):
        lines[1 + sample] = lines[1 + sample].partition(",")[0] + f",{mark}"
    seen = read(save("\n".join(lines) + "\n"))
    assert seen.rises_ns == pytest.approx([250_300 + n * 10**6 for n in (-1, 2, 3)], abs=10)
    assert [(gap.start_ticks, gap.end_ticks) for gap in seen.gaps] == [(-5 * 10**6, 15 * 10**8)]
    assert "'CH1(V)' is missing or out of range in 301 samples" in seen.warnings


def test_a_threshold_that_only_spikes_pass_is_warned_of(save):
    lines = scope_csv("rigol-mso5000").splitlines()
    for sample in (54, 654):
        lines[1 + sample] = lines[1 + sample].partition(",")[0] + ",7.5"
    path = save("\n".join(lines) + "\n")
    assert "they may be spikes" in read(path).warnings
    seen = read(path, threshold=1.65)
    assert (len(seen.rises_ns), seen.warnings) == (5, "")
    pulses = "".join(f"{n},{3.3 * (n % 200 == 7)}\n" for n in range(1000))
    assert read(save("Time(us),CH1(V)\n" + pulses)).warnings == ""


def test_noise_alone_is_called_noise(save):
    assert "looks like noise" in read(save(noisy_scope(30))).warnings


def tag_changes(start, value, signal):
    line = 1 << 19 | (value >> 8) << 11 | 1 << 9 | (value & 0xFF) << 1
    return [(start + 1000 * bit, signal, line >> bit & 1) for bit in range(20)]


@pytest.mark.parametrize("block_bytes", [128, 1 << 20])
def test_the_probes_tags_are_read_from_its_pin(save, monkeypatch, block_bytes):
    monkeypatch.setattr(file, "BLOCK_BYTES", block_bytes)
    values = [0, 1, 0x00FF, 0xFF00, 0x5555, 0xFFFF]
    changes = [(0, 0, 1), (0, 1, 1)]
    for ns, value in zip(jittered(6), values, strict=True):
        changes += [(ns, 0, 0), (ns + 500, 0, 1), *tag_changes(ns + 900, value, 1)]
    seen = seen_in(open_input(save(vcd(changes, ["IRQ", "Tag"]))).recording)
    assert (seen.source.default_channel, seen.tags) == ("irq", values)


def test_a_channel_named_tag_that_is_no_uart_gives_no_tags(save):
    changes = [(n * 50_000, signal, n & 1) for n in range(40) for signal in (0, 1)]
    seen = read(save(vcd(changes, ["irq", "tag"])))
    assert seen.tags == []
    assert "tags were not used" in seen.warnings


TIMES = np.array(jittered(50))


@pytest.mark.parametrize(
    ("array", "options"),
    [
        (TIMES, {}),
        (TIMES.astype(">i8"), {}),
        (TIMES.astype("u8")[:, None], {}),
        (TIMES.astype("M8[ns]"), {}),
        (TIMES / 1e9, {"time_unit": "s"}),
    ],
)
def test_npy_of_each_type(save, array, options):
    for data in (npy(array), gzip.compress(npy(array))):
        seen = read(save(data), **options)
        assert (seen.ns, seen.warnings) == (TIMES.tolist(), "")


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="long double is a double here")
def test_an_npy_of_long_doubles_keeps_every_nanosecond(save):
    times = TIMES + EPOCH_NS
    assert read(save(npy(times.astype(np.longdouble))), time_unit="ns").ns == times.tolist()


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (TIMES / 1e9, "whose unit is unknown; give --time-unit"),
        (TIMES.reshape(2, -1), "shape (2, 25)"),
        (TIMES.astype(object), "holds object, not times"),
        (TIMES[:0], "holds no times"),
        (np.array([1, 5, 4, 9]), "index 2: time runs backwards"),
    ],
)
def test_a_wrong_npy_is_named(save, array, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(save(npy(array)))


def test_what_an_npy_lacks_is_warned_of(save):
    cut = read(save(npy(TIMES)[:-12]))
    assert cut.ns == TIMES[:-2].tolist()
    assert "holds 48 of its 50 times" in cut.warnings
    assert "too coarse" in read(save(npy((TIMES + EPOCH_NS) / 1e9)), time_unit="s").warnings
    assert "int32 was read as nanoseconds" in read(save(npy(TIMES.astype("i4")))).warnings
