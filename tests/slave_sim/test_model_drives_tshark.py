"""Wireshark's dissector reads what pysoem and the virtual drives say to each other."""

import subprocess
import sys
from pathlib import Path

import pytest
from ecat_wire import malformed_by_tshark
from master_end import PATIENCE_S, tapped

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    ("script", "field", "value"),
    [
        (HERE.parents[1] / "rig/examples/six_drives.py", "sdoidx", "0x10f1"),
        (HERE / "probe_a_drive.py", "abortcode", "0x06040041"),
    ],
    ids=["example", "coe"],
)
def test_tshark_finds_nothing_malformed(script, field, value, models, need, tmp_path):
    network = models({"slave.drives": 6})
    command = [*network.prefix, sys.executable, script, network.iface]
    _, frames = tapped(network, lambda: subprocess.check_output(command, timeout=PATIENCE_S))
    assert malformed_by_tshark(need("tshark"), frames, tmp_path) == []
    decode = [need("tshark"), "-r", tmp_path / "frames.pcap", "-Tfields"]
    decoded = subprocess.check_output([*decode, "-e", f"ecat_mailbox.coe.{field}"], text=True)
    assert value in decoded.split()
