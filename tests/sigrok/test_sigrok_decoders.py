"""Our decoders in the real sigrok-cli, against our own analysis and stream reader."""

import os
import re
import subprocess
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest
from rig.synthetic import runs as synthetic
from rig.timestamper_model import TimestamperModel, bench_edges
from tests.support.input_files import read, session

import wiretick
from wiretick.analysis import Options, analyze
from wiretick.data import Capture
from wiretick.data.generated import stream as spec
from wiretick.export import write_export
from wiretick.inputs.stream import StreamDecoder
from wiretick.timestamper import TimestamperConfig
from wiretick.timestamper.commands import encode_command
from wiretick.units import parse_duration


@pytest.fixture(scope="module")
def sigrok_cli(tmp_path_factory, cli, need):
    """Runs sigrok-cli as a user who has run the install command, and has set nothing else."""
    home = tmp_path_factory.mktemp("home")
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "SIGROKDECODE"))}
    environment = kept | {"HOME": str(home)}
    for _ in range(2):  # the second time is an upgrade
        assert str(home) in cli("decoders", "install", env=environment).stdout
    # sigrok-cli's Python must not take our virtual environment for its own.
    environment["PATH"] = os.defpath

    def run(*arguments):
        command = [need("sigrok-cli"), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False, env=environment)

    return run


@pytest.fixture
def decode(sigrok_cli):
    """Gives the annotations by their first word: each a start, an end and the text."""

    def run(path, stack):
        shown = stack.split(",")[-1].partition(":")[0]
        result = sigrok_cli("-i", path, "-P", stack, "-A", shown, "--protocol-decoder-samplenum")
        assert (result.returncode, result.stderr) == (0, "")
        found = defaultdict(list)
        for start, end, text in re.findall(r"(?m)^(\d+)-(\d+) \S+: (.*)", result.stdout):
            found["#" if text[0].isdigit() else text.split()[0]].append(
                (int(start), int(end), text)
            )
        return found

    return run


def test_sigrok_cli_lists_both_decoders(sigrok_cli):
    assert re.findall(r"wiretick_\w+", sigrok_cli("-L").stdout) == [
        "wiretick_cycle",
        "wiretick_stream",
    ]


PERIOD_NS, TICK_NS = 125_000, 100


def probe_pins(tmp_path, **scenario):
    """Return a session of a simulated master's `irq`, `cycle` and `tag`."""
    run = synthetic.simulate(
        cycles=250, period_ns=PERIOD_NS, tick_ns=Fraction(TICK_NS), wakeup_jitter_ns=700, **scenario
    )
    recording = run.recording()
    channels = (*recording.source.channels, "tag")
    source = vars(recording.source) | {"channels": channels, "recorded_edges": {"tag": "falling"}}
    capture = Capture(type(recording)(type(recording.source)(**source), recording.chunks))
    write_export(analyze(capture, Options(from_ns=250_100_000)), tmp_path / "pins.sr")
    return tmp_path / "pins.sr"


SCENARIOS = {
    "healthy": ({}, 0, 0),
    "late by more than half a period": ({"delay": {5: 30_000, 50: 20_000, 90: 80_000}}, 3, 0),
    "frames lost": ({"lost_frames": [6, 40, 41, 42, 100, 102]}, 0, 6),
    "a stall that skips deadlines": ({"stall": {70: 290_000}, "first_cycle": 1}, 1, 2),
    "the counter wraps": ({"first_cycle": 65_400, "lost_frames": [65_536]}, 0, 1),
    "a slow clock": ({"drift_ppm": 900, "lost_frames": range(100, 140)}, 0, 40),
}


@pytest.mark.parametrize("pins", ["irq=irq:tag=tag", "irq=irq", "cycle=cycle:period=125us"])
@pytest.mark.parametrize("name", SCENARIOS)
def test_the_cycle_decoder_agrees_with_the_analysis(tmp_path, decode, name, pins):
    scenario, late, missed = SCENARIOS[name]
    path = probe_pins(tmp_path, **scenario)
    found = decode(path, f"wiretick_cycle:{pins}")
    ours = wiretick.analyze(path, channel=pins.partition("=")[0])
    ticks, cycle, tie_ns = (
        np.concatenate([getattr(piece, column) for piece in ours.external()])
        for column in ("ticks", "cycle", "tie_ns")
    )
    assert [end for _, end, _ in found["#"]] == ticks[1:].tolist()
    assert [parse_duration(text) for *_, text in found["#"]] == (np.diff(ticks) * TICK_NS).tolist()
    assert [text for *_, text in found["Tag"]] == [
        f"Tag {n % 65536}" for n in cycle if "tag" in pins
    ]
    assert sum(int(text.split()[1]) for *_, text in found["Missed"]) == missed
    assert ours.summary.missed_cycles == missed
    assert len(found["Late"]) == late
    assert not found["Early"] + found["Unreadable"] + found["Keeps"]
    assert sorted(end for _, end, _ in found["On"] + found["Late"]) == ticks.tolist()
    lateness_ns = tie_ns - np.median(tie_ns)
    is_late = lateness_ns > PERIOD_NS / 10
    assert [end for _, end, _ in found["Late"]] == ticks[is_late].tolist()
    # Without tags, an event after a stall is given the latest deadline that it can have been for.
    marked_ns = [parse_duration(text.removeprefix("Late by")) for *_, text in found["Late"]]
    expected_ns = lateness_ns[is_late] if "tag" in pins else lateness_ns[is_late] % PERIOD_NS
    assert marked_ns == pytest.approx(expected_ns, abs=4000)


@pytest.mark.parametrize("pins", ["irq=irq:tag=tag", "irq=irq"])
def test_a_master_that_catches_up_misses_nothing(tmp_path, decode, pins):
    path = probe_pins(tmp_path, schedule="catch up", stall={70: 400_000}, work=lambda n, _: 24_000)
    found = decode(path, f"wiretick_cycle:{pins}")
    assert (len(found["Late"]), found["Missed"], found["Early"]) == (5, [], [])
    assert wiretick.analyze(path).summary.missed_cycles == 0


@pytest.mark.parametrize("pins", ["irq=irq:tag=tag", "irq=irq"])
def test_a_loop_that_sleeps_for_a_period_has_a_new_phase_after_a_stall(tmp_path, decode, pins):
    path = probe_pins(tmp_path, schedule="relative", stall={70: 60_000})
    found = decode(path, f"wiretick_cycle:{pins}:period=125us")
    assert (len(found["Late"]), found["Missed"]) == (3 if "tag" in pins else 1, [])


def test_a_tag_that_the_next_frame_overtakes_is_no_missed_cycle(save, decode):
    """The firmware releases `irq` some microseconds before it can send the tag."""
    falls = 100 + 1250 * np.arange(30)
    falls[20] += 1100
    tag_starts = falls + 200
    tag_starts[21] += 200
    irq, tag = np.ones((2, falls[-1] + 1000), int)
    for number, (fall, start) in enumerate(zip(falls, tag_starts, strict=True), 1):
        irq[fall : fall + 50] = 0
        tag[start : start + 200] = np.repeat(
            (1 << 19 | 1 << 9 | number << 1) >> np.arange(20) & 1, 10
        )
    path = save(session(irq | tag << 1, rate="10 MHz", names=["irq", "tag"]))
    found = decode(path, "wiretick_cycle:irq=irq:tag=tag")
    assert (len(found["Tag"]), found["Missed"], found["Early"]) == (30, [], [])
    assert ([end for _, end, _ in found["Late"]], len(found["On"])) == ([falls[20]], 29)


def test_the_tolerance_decides_what_is_late(tmp_path, decode):
    path = probe_pins(tmp_path, delay={50: 20_000, 90: 40_000})
    counts = [
        len(decode(path, f"wiretick_cycle:irq=irq:tolerance={x}")["Late"]) for x in ("8%", "30us")
    ]
    assert counts == [2, 1]


def test_a_pin_that_is_no_tag_is_said_to_be_unreadable(tmp_path, decode):
    found = decode(probe_pins(tmp_path), "wiretick_cycle:irq=irq:tag=cycle")
    assert (found["Tag"], found["Missed"], found["Late"]) == ([], [], [])
    assert len(found["Unreadable"]) > 100


def test_the_periods_of_a_real_recording(shared_data, decode):
    path = shared_data / "sigrok/smoothieware_snippet.sr"
    seen = read(path, channel="3")
    found = decode(path, "wiretick_cycle:irq=3")
    assert [end for _, end, _ in found["#"]] == seen.ticks[~seen.rising][1:].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [("tag=irq", "connect irq or cycle"), ("irq=irq:period=1", "needs a number and one of s, ms")],
)
def test_a_wrong_setting_is_named(sigrok_cli, save, options, message):
    path = save(session([0, 1] * 9, names=["irq"]))
    assert message in sigrok_cli("-i", path, "-P", f"wiretick_cycle:{options}").stderr


@pytest.fixture(scope="module")
def board_bytes():
    """What the RTL sends for 100 cycles that straddle the end of an epoch."""
    board = TimestamperModel()
    data = board.start(TimestamperConfig())
    board.set_inputs(bench_edges(2**25 - 3_000_000, range(100), 62_500))
    return data + board.run_until(2**25 + 4_000_000) + board.stop()


def link(save, rx, tx=b""):
    """Both directions at 3 Mbaud, sampled at 12 MHz."""
    levels = np.ones((2, 10 * max(len(rx), len(tx)) + 20), int)
    for line, data in zip(levels, (rx, tx), strict=True):
        bits = (np.frombuffer(data, np.uint8).astype(int)[:, None] << 1 | 1 << 9) >> np.arange(
            10
        ) & 1
        line[10 : 10 + bits.size] = bits.ravel()
    return save(
        session(np.repeat(levels[0] | levels[1] << 1, 4), rate="12 MHz", names=["rx", "tx"])
    )


STACK = "uart:rx=rx:tx=tx:baudrate=3000000,wiretick_stream"


def assert_same_events(found, data):
    reader = StreamDecoder()
    chunks = reader.feed(data) + reader.finish()
    for name in ("irq", "cycle", "tag", "echo", "sync0"):
        edges = [chunk.edges[name] for chunk in chunks if name in chunk.edges]
        expected = [
            f"{name} {'rises' if rises else 'falls'} at tick {tick}"
            for each in edges
            for tick, rises in zip(each.ticks, each.rising, strict=True)
        ]
        assert expected
        assert [text for *_, text in found[name]] == expected
    return chunks


def test_the_stream_decoder_agrees_with_the_reader(save, decode, board_bytes):
    commands = encode_command(spec.COMMAND_START, 2) + encode_command(spec.COMMAND_STOP, 3)
    found = decode(link(save, board_bytes, commands), STACK)
    assert_same_events(found, board_bytes)
    assert [text for *_, text in found["Tag"]] == [f"Tag {n}" for n in range(100)]
    assert [text for *_, text in found["Start,"] + found["Stop,"]] == [
        "Start, token 2",
        "Stop, token 3",
    ]
    assert len(found["Frame"]) == board_bytes.count(spec.MAGIC.to_bytes(4, "little"))
    assert not found["#"] + found["The"]


@pytest.mark.parametrize("seed", range(4))
def test_damage_costs_the_events_that_the_reader_counts_as_lost(save, decode, board_bytes, seed):
    random = np.random.default_rng(seed)
    at = int(random.integers(300, 1500))
    data = board_bytes[:at] + random.bytes(seed * 9) + board_bytes[at + 5 :]
    found = decode(link(save, b"", data), STACK)
    (gap,) = [gap for chunk in assert_same_events(found, data) for gap in chunk.gaps]
    assert [text for *_, text in found["The"]] == [f"The link lost {gap.lost_events} events"]
    assert "bytes in no good frame" in found["#"][0][2]


def test_frames_among_random_scraps_of_frames_are_all_found(save, decode, board_bytes):
    random = np.random.default_rng(5)
    scraps = []
    for at in [match.start() for match in re.finditer(b"\xf7WTS", board_bytes)] * 6:
        scrap = bytearray(board_bytes[at : at + random.integers(4, 120)])
        scrap[random.integers(min(len(scrap), 60))] ^= random.integers(1, 256)
        scraps.append(bytes(scrap[:67]) + random.bytes(random.integers(30)))
    assert_same_events(decode(link(save, b"".join(scraps) + board_bytes), STACK), board_bytes)


def test_noise_on_the_pins_gets_its_periods_and_no_crash(save, decode):
    random = np.random.default_rng(6)
    samples = np.repeat(random.integers(0, 4, 3000), random.geometric(0.02, 3000))
    path = save(session(samples, rate="8 MHz", names=["cycle", "tag"]))
    found = decode(path, "wiretick_cycle:cycle=cycle:tag=tag")
    assert [end for _, end, _ in found["#"]] == read(path).ticks[1:].tolist()
