"""Runs `wiretick-capture` in the guest, and prints what it saw as JSON. It imports little."""

import contextlib
import ctypes
import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import time

SIOCSHWTSTAMP, SIOCGHWTSTAMP = 0x89B0, 0x89B1
CAPTURE = sys.argv[1]


def stamping(interface, *wanted):
    """The NIC's `tx_type` and `rx_filter`, after setting them if they are given."""
    config = (ctypes.c_int * 3)(0, *wanted)
    request = struct.pack("16sP16x", interface.encode(), ctypes.addressof(config))
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSHWTSTAMP if wanted else SIOCGHWTSTAMP, request)
    return config[1:]


@contextlib.contextmanager
def capturing(name, *words, prefix=()):
    command = [*prefix, CAPTURE, "--buffer-mb=2", *words]
    with open(name, "wb") as out, subprocess.Popen(command, stdin=-1, stdout=out) as capture:  # noqa: PTH123
        while not os.fstat(out.fileno()).st_size:
            assert capture.poll() is None
            time.sleep(0.05)
        yield capture
        time.sleep(0.5)
    assert capture.returncode == 0


def cycle(interface, count, before=lambda _: None):
    """Sends process data, and gives the steady clock's time before and after each frame."""
    link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    link.bind((interface, 0))
    spans = []
    for n in range(count):
        time.sleep(0.02 - time.monotonic() % 0.02)
        before(n)
        body = struct.pack("<HBBIHH6x", 0x1010, 12, n, 0, 4, 0)
        start_ns = time.monotonic_ns()
        link.send((b"\xff" * 6 + b"\x10" * 6 + b"\x88\xa4" + body).ljust(60, b"\0"))
        spans.append((start_ns, time.monotonic_ns()))
    return spans


def step(n):
    if step_ns := {20: 3600 * 10**9, 45: -7200 * 10**9}.get(n):
        time.clock_settime_ns(time.CLOCK_REALTIME, time.time_ns() + step_ns)


seen = {}
with capturing("stepped.bin", "ecat0", prefix=["taskset", "-c", "1", "chrt", "-f", "50"]) as child:
    seen["cpus"] = sorted(os.sched_getaffinity(child.pid))
    seen["policy"] = os.sched_getscheduler(child.pid)
    seen["spans"] = cycle("ecat0", 70, step)

seen["before"] = stamping("eth0", 1, 12)  # as ptp4l sets it: HWTSTAMP_TX_ON, and PTP's events
with capturing("tapped.bin", "--tap", "--hardware-stamps", "eth0"):
    seen["during"] = stamping("eth0")
    cycle("eth1", 30)
seen["after"] = stamping("eth0")
with capturing("overruled.bin", "--tap", "--hardware-stamps", "eth0"):
    seen["set_meanwhile"] = stamping("eth0", 0, 0)
seen["left"] = stamping("eth0")
print(json.dumps(seen))
