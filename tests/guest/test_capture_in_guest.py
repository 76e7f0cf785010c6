"""What the capture does about a kernel's clock, its isolated CPUs and a real NIC driver."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from rig.guest import boot

import wiretick
from wiretick import native

# Two emulated Intel 82574s, joined to each other within QEMU and to nothing else.
NICS = [
    word
    for n in range(2)
    for word in ("-netdev", f"hubport,id=n{n},hubid=0", "-device", f"e1000e,netdev=n{n},romfile=")
]
WIRING = """set -e
modprobe e1000e
ip link add ecat0 type veth peer name ecat1
for each in ecat0 ecat1 eth0 eth1; do ip link set $each addrgenmode none up; done
until ip link show eth0 | grep -q 'state UP' && ip link show eth1 | grep -q 'state UP'; do
  sleep 0.5
done"""
TX_ON, FILTER_ALL = 1, 1


@pytest.fixture(scope="module")
def seen(need, tmp_path_factory):
    need("qemu-system-x86_64")
    folder = tmp_path_factory.mktemp("capture")
    with boot("6.12-rt", folder, cpus=2, arguments=["isolcpus=1"], qemu_options=NICS) as guest:
        guest.run(WIRING)
        script = Path(__file__).with_name("capture_in_guest.py")
        job = [sys.executable, "-S", script, native.executable("wiretick-capture")]
        return json.loads(guest.run(job).stdout) | {"folder": folder}


def test_it_gives_up_an_isolated_cpu_and_a_real_time_priority(seen):
    assert (seen["cpus"], seen["policy"]) == ([0], os.SCHED_OTHER)


def test_its_stamps_follow_the_steady_clock_through_steps_of_the_systems(seen):
    analysis = wiretick.analyze(seen["folder"] / "stepped.bin")
    ticks = np.concatenate([piece.ticks for piece in analysis.external()])
    before_ns, after_ns = np.array(seen["spans"]).T
    reading_ns = 200_000  # the emulator takes long to read the two clocks
    assert ((before_ns - reading_ns < ticks) & (ticks < after_ns + reading_ns)).all()
    assert "stepped 2 times" in " ".join(analysis.summary.warnings)


def test_the_nic_keeps_stamping_for_ptp_and_is_put_back(seen):
    assert seen["during"] == [TX_ON, FILTER_ALL] != seen["before"]
    assert seen["after"] == seen["before"]
    assert seen["left"] == seen["set_meanwhile"] != seen["before"]


def test_a_nic_that_agrees_but_stamps_nothing_is_not_passed_off(seen):
    """QEMU's model takes the setting, and has no stamps to give."""
    with pytest.raises(wiretick.InputError, match="stamped none of its frames"):
        wiretick.analyze(seen["folder"] / "tapped.bin")
    summary = wiretick.analyze(seen["folder"] / "tapped.bin", clock="capture").summary
    assert (summary.events, summary.source.clock_kind) == (30, "host")
