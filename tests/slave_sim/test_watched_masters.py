"""Masters that others wrote, watched while the virtual bench records the first probe's pins."""

import signal

import numpy as np
import pytest
from master_end import run_master
from test_model_masters import ethercrab, pysoem, soem  # noqa: F401
from tests.watch.watching import watching

import wiretick

CYCLES = 100
# The simulated slave's clock counts in steps of 10 ns, and the timestamper's in steps of 2 ns.
RESOLUTION_NS = 10 + 2


@pytest.mark.parametrize("master", ["soem", "pysoem", "ethercrab"])
def test_the_slaves_clock_and_its_pin_agree_in_every_cycle(
    master, request, virtual_slaves, tmp_path
):
    command = request.getfixturevalue(master)
    network = virtual_slaves("--slaves", 3, "--out", tmp_path / "pins")
    options = ("--set", "warmup=0s", "--set", "master.start_timeout=10min", "--record-only")
    with watching(network, tmp_path / "frames", *options, cycling=False) as watch:
        run_master(network, command, CYCLES)
        watch.send_signal(signal.SIGINT)
        assert watch.wait() == 0, watch.stderr.read()
    network.slave.terminate()
    network.slave.wait()

    watched = wiretick.open_run(tmp_path / "frames").analyze()
    clock_ns = np.concatenate([piece.ticks for piece in watched.external()])[-CYCLES:]
    pins = wiretick.open_run(tmp_path / "pins").capture().recording
    edges = [chunk.edges["irq"] for chunk in pins.chunks(["irq"]) if "irq" in chunk.edges]
    falls = np.concatenate([each.ticks[~each.rising] for each in edges])[-len(clock_ns) :]
    clock_ns, pin_ns = clock_ns - clock_ns[0], (falls - falls[0]) * float(pins.source.tick_ns)
    rate, offset_ns = np.polyfit(clock_ns, pin_ns, 1)  # each has an oscillator of its own

    assert watched.summary.source.details["clock"] == "slave"
    assert watched.summary.crosscheck.matched_cycles >= len(clock_ns) > CYCLES // 2
    assert abs(rate - 1) < 200e-6
    assert np.abs(pin_ns - offset_ns - rate * clock_ns).max() <= RESOLUTION_NS
    assert np.diff(clock_ns).std() > 10 * RESOLUTION_NS  # there was jitter to agree on
