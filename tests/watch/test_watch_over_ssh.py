"""A master on another machine, which here is a namespace behind a real sshd."""

import shlex
import subprocess

import pytest
from tests.bench.test_other_benches import ssh  # noqa: F401
from tests.watch.watching import MASTER, running

import wiretick
from wiretick import native


def test_the_frames_come_through_ssh_and_are_analysed_here(ssh, virtual_slaves, tmp_path):  # noqa: F811
    network = virtual_slaves()
    program = tmp_path / "the capture"
    entered = shlex.join([*network.prefix, str(native.executable("wiretick-capture"))])
    program.write_text(f'#!/bin/sh\nexec {entered} "$@"\n')
    program.chmod(0o755)
    settings = ssh | {"duration": "1s", "timestamper.program": str(program)}
    with running([*network.prefix, *MASTER, network.iface], stdout=subprocess.DEVNULL) as master:
        summary = wiretick.watch(network.iface, tmp_path / "run", overrides=settings).summary()
        assert master.poll() is None

    assert summary["valid"], summary["invalid_reasons"]
    assert summary["crosscheck"]["matched_cycles"] == summary["events"] > 2
    with pytest.raises(wiretick.UsageError, match=r"give its path as timestamper\.program"):
        wiretick.watch("ecat0", tmp_path / "no", overrides=ssh | {"timestamper.program": "/absent"})
