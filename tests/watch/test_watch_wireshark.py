"""The capture and its export, held against tshark."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from tests.support.input_files import tshark_fields
from tests.watch.watching import running, until

import wiretick
from wiretick import native
from wiretick.data.generated import frame_log as spec
from wiretick.inputs.file import InputFile
from wiretick.inputs.frame_log.records import read_records

STORED = Path(__file__).parents[1] / "stored/frames-1"
# Sends the frames of a pcap as fast as it can, each after one that is no EtherCAT frame.
REPLAY = """
import socket, struct, sys
data, at = open(sys.argv[2], "rb").read(), 24
link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
link.bind((sys.argv[1], 0))
while at < len(data):
    (size,) = struct.unpack_from("<I", data, at + 8)
    link.send(bytes(12) + b"\\x08\\x06" + bytes(46))
    link.send(data[at + 16 : at + 16 + size])
    at += 16 + size
"""


@pytest.mark.parametrize("name", ["replay-dc", "twincat-run-ek1100-el1004"])
def test_the_facts_of_real_frames_are_tsharks(name, network, shared_data, need, tmp_path):
    frames, log = tmp_path / "frames.pcap", tmp_path / "frames.bin"
    original = shared_data / f"ethercat/{name}.pcapng"
    subprocess.run([need("tshark"), "-r", original, "-Yecat", "-Fpcap", "-w", frames], check=True)
    capture = [*network.prefix, native.executable("wiretick-capture"), network.iface]
    with log.open("wb") as out, running(capture, stdin=subprocess.PIPE, stdout=out) as process:
        until(lambda: log.stat().st_size)
        subprocess.run([*network.prefix, sys.executable, "-c", REPLAY, "ecat0", frames], check=True)
        process.stdin.close()
        assert process.wait() == 0
    records = np.concatenate(list(read_records(InputFile(log))))
    ours = records[records["kind"] == spec.KIND_DATAGRAM]
    ours = np.split(ours, np.flatnonzero(ours["flags"] & spec.FIRST)[1:])

    fields = ("ecat.cmd", "ecat.idx", "ecat.cnt", "ecat.reg.dc.systime", "ecat.reg.dc.systimeL")
    theirs = tshark_fields(need, frames, "ecat", *fields)
    assert len(ours) == len(theirs) > 500
    clocks = 0
    for found, row in zip(ours, theirs, strict=True):
        *columns, long, short = ([int(n, 0) for n in cell.split(",") if n] for cell in row)
        datagrams = list(zip(*columns, strict=True))
        if (timed := found[found["flags"] & spec.CLOCK > 0]).size and timed["value"][0]:
            clocks += 1
            assert timed["value"][0] in long + short
        if timed.size and timed["command"][0] in (10, 11, 12):  # the clock's has no record
            datagrams = [each for each in datagrams if each[0] not in (13, 14)]
        assert found[["command", "index", "working_counter"]].tolist() == datagrams
    assert clocks > 100 or name != "replay-dc"


def test_tshark_finds_the_worst_cycle_in_the_export(need, cli, tmp_path):
    worst = wiretick.analyze(STORED).summary.external.worst_cycles[0]
    cli("export", STORED, "--out", tmp_path / "worst.pcapng", "--cycle", worst.cycle)
    fields = ("frame.comment", "frame.packet_flags_direction", "ecat.reg.dc.systime")
    rows = tshark_fields(need, tmp_path / "worst.pcapng", "ecat.cmd == 12", *fields)
    (at,) = (n for n, row in enumerate(rows) if row[0].startswith(f"cycle {worst.cycle},"))

    assert [int(row[1], 0) for row in rows[at : at + 2]] == [2, 1]  # out, and in
    assert int(rows[at + 1][2], 0) - int(rows[at - 1][2], 0) == worst.period_ns
    cli("export", STORED, "--out", tmp_path / "all.pcapng")
    assert not tshark_fields(
        need, tmp_path / "all.pcapng", "_ws.malformed || !ecat", "frame.number"
    )
    refusal = cli("export", STORED, "--out", tmp_path / "no.pcapng", "--cycle", 10**6, status=2)
    assert f"such as {worst.cycle}," in refusal.stderr
