"""Starts `wiretick watch`, and a master for it to watch."""

import contextlib
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

from wiretick.data.generated import frame_log as spec

MASTER = (sys.executable, Path(__file__).with_name("steady_master.py"))
PATIENCE_S = 120
_WARM_CS = 70


def until(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.05)


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


def _cycled_cs(log):
    """By the log's last tick. None until there is one."""
    data = log.read_bytes()[spec.HEADER_SIZE :] if log.exists() else b""
    records = struct.iter_unpack(spec.TICK_STRUCT, data[: len(data) // 32 * 32])
    return max((tick[2] for tick in records if tick[5] == spec.KIND_TICK), default=None)


@contextlib.contextmanager
def watching(network, out, *options, cycling=True):
    """Waits until the warm-up is over; without `cycling`, until it records; with None, no time."""
    command = [*network.prefix, sys.executable, "-m", "wiretick", "watch", "--iface", network.iface]
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with running([*command, "--out", out, *options], **pipes) as watch:

        def ready():
            cycled_cs = _cycled_cs(out / "frames.bin")
            if cycled_cs is not None and cycled_cs >= _WARM_CS * cycling:
                return True
            assert watch.poll() is None, watch.stderr.read()
            return False

        if cycling is not None:
            until(ready)
        yield watch


def capture_of(watch):
    """The process id of a watch's `wiretick-capture`."""
    children = Path(f"/proc/{watch.pid}/task/{watch.pid}/children").read_text().split()
    (pid,) = (pid for pid in children if "wiretick-cap" in Path(f"/proc/{pid}/comm").read_text())
    return int(pid)
