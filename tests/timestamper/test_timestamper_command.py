"""`wiretick timestamper`, and the arithmetic of its self-test."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from pty_board import wait_until

from wiretick.bench import description
from wiretick.data.generated import stream as spec
from wiretick.errors import BenchError
from wiretick.inputs.stream_frames import board_name
from wiretick.timestamper import Timestamper
from wiretick.timestamper.self_test import compare_inputs

DELAYS_PS = (500, 500, 800, 1500, 2500, 4700, 0, 10_250)


def test_identify(board, cli):
    assert "tick     2 ns (500 MHz)" in cli("timestamper", "identify", board.port).stdout
    facts = json.loads(cli("timestamper", "identify", board.port, "--json").stdout)
    assert (facts["board"], facts["version"], facts["running"]) == ("simulated", 1, False)
    assert [name for name, level in facts["levels"].items() if level] == ["irq", "tag"]


def test_a_bench_file_can_name_each_board_as_the_board_names_itself():
    for number in (spec.BOARD_ULX3S, spec.BOARD_ICEBREAKER):
        settings = {"kind": "serial", "device": "port", "board": board_name(number)}
        assert description.Timestamper(**settings).board == board_name(number)


def test_configure_start_and_stop(board, cli):
    assert "configure` first" in cli("timestamper", "start", board.port, status=2).stderr
    settings = [
        "trigger.input=cycle",
        "trigger.maximum=1100us",
        "filter=irq,echo",
        "stimulus.seed=9",
    ]
    cli("timestamper", "configure", board.port, *(f"--set={each}" for each in settings))
    cli("timestamper", "start", board.port)
    with Timestamper(board.port, timeout_s=60) as device:
        held = device.identify().settings
        assert (held["trigger_max"], held["filter"], held["stimulus_seed"]) == (550_000, 0x09, 9)
        board.play(20)
    assert board.model.trigger_count == 1
    cli("timestamper", "stop", board.port)
    assert not board.model.running


@pytest.mark.parametrize("harmed", [False, True])
def test_record_until_a_signal_and_analyze(board, cli, tmp_path, harmed):
    path = tmp_path / "stream.bin"
    command = [sys.executable, "-m", "wiretick", "timestamper", "record", board.port, "--out", path]
    with subprocess.Popen([*command, "--set", "edges.irq=off"]) as recording:
        wait_until(lambda: board.model.running)
        board.damage = lambda data: data[:900] + data[900 + harmed :]
        board.play(500)
        recording.send_signal(signal.SIGTERM)
    assert recording.returncode == 3 * harmed
    summary = json.loads(cli("analyze", path, "--json", status=3 * harmed).stdout)
    assert summary["events"] + summary["lost_events"] == 500
    assert summary["external"]["period_ns"]["max"] == 1_000_000


@pytest.mark.parametrize("board", [{"loopback_delay_ps": DELAYS_PS}], indirect=True)
def test_the_self_test_finds_each_inputs_skew_to_a_fraction_of_a_tick(board, cli):
    results = json.loads(cli("timestamper", "self-test", board.port, "--json").stdout)
    for result, delay_ps in zip(results, DELAYS_PS, strict=True):
        assert (result["edges"] > 2000, result["wrong_edges"]) == (True, 0)
        assert result["skew_ns"] == pytest.approx((delay_ps - 500) / 1000, abs=0.06)
        assert result["noise_ns"] == pytest.approx(2 / 12**0.5, abs=0.01)
    table = cli("timestamper", "self-test", board.port, "--duration", "100ms").stdout.splitlines()
    assert (len(table), sum("the base" in row for row in table)) == (9, 1)
    assert float(table[8].split()[3]) == pytest.approx(9.75, abs=0.25)


def stamps(chance, delay_ticks=0.0, jitter_ticks=0.0):
    ideal = np.arange(4000) * 211_406.118
    return np.floor(ideal + delay_ticks + chance.normal(0, jitter_ticks, 4000)).astype(np.int64)


def test_a_noisy_a_faulty_and_an_unwired_input_are_told_apart():
    chance = np.random.default_rng(1)
    ringing = np.sort(np.append(stamps(chance), stamps(chance, 3)[100:105]))
    ticks = {
        "irq": np.delete(stamps(chance), [7, 8]),
        "cycle": stamps(chance),
        "tag": stamps(chance, 0.3),
        "echo": stamps(chance, 1.5, jitter_ticks=2.0),
        "sync0": ringing,
        "stimulus": stamps(chance, 100_000),
    }
    results = compare_inputs(ticks, 2.0)
    assert [result.wrong_edges for result in results[:5]] == [2, 0, 0, 0, 5]
    assert results[3].noise_ns == pytest.approx(2 * (4 + 1 / 12) ** 0.5, rel=0.05)
    assert abs(results[3].skew_ns - 3.0) < 3 * results[3].skew_uncertainty_ns < 0.25
    assert results[1].noise_ns == pytest.approx(2 / 12**0.5)
    assert (results[5].skew_ns, results[5].wrong_edges > 3000) == (None, True)
    assert (results[6].edges, results[6].noise_ns) == (0, None)
    with pytest.raises(BenchError, match="wire the trigger pin to two or more"):
        compare_inputs({"irq": ticks["irq"]}, 2.0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("identify absent", "does not exist; is the board plugged in"),
        ("identify plain", "is not a serial port"),
        ("self-test absent --duration 1", "--duration: '1' has no unit"),
        ("self-test absent --duration 1d", "from 10ms to 10min"),
        ("configure absent --set trigger", "write KEY=VALUE"),
        ("configure absent --set triger.maximum=1ms", "no such key; write trigger"),
        ("configure absent --set trigger.maximum=1100", "has no unit"),
        ("configure absent --set trigger.maximum=5s", "at most 4s"),
        ("configure absent --set trigger.minimum=2ms --set trigger.maximum=1ms", "above its max"),
        ("record absent --out x --set edges.irq=up", "'rising', 'falling', 'both' or 'off'"),
    ],
)
def test_bad_input_names_its_cause(cli, tmp_path, arguments, cause):
    (tmp_path / "plain").touch()
    assert cause in cli("timestamper", *arguments.split(), status=2, cwd=tmp_path).stderr
