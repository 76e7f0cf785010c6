"""The serial port by itself. A pty makes its sender wait where a board's bytes would be lost."""

import ctypes
import os
import random
import subprocess
import threading

import pytest

from wiretick.timestamper.link import LinkLostError, SerialLink


@pytest.fixture
def line():
    """The board's end of a port, and a link that has had a first byte from it."""
    board_end, host_end = os.openpty()
    with os.fdopen(board_end, "wb", buffering=0) as board, os.fdopen(host_end, "rb"):
        link = SerialLink(os.ttyname(host_end))
        board.write(b"?")
        assert link.read(60) == b"?"
        yield board, link
        link.close()


def test_the_port_is_emptied_while_python_stands_still(line, tmp_path):
    board, link = line
    sent = random.Random(1).randbytes(300_000)  # a second at the link's full rate
    (tmp_path / "sent").write_bytes(sent)
    with subprocess.Popen(["timeout", "20", "cat", tmp_path / "sent"], stdout=board) as sender:
        # A call through PyDLL keeps the interpreter's lock, as a long garbage collection does.
        ctypes.PyDLL(None).waitid(os.P_PID, sender.pid, None, os.WEXITED | os.WNOWAIT)
    assert sender.returncode == 0
    received = b""
    while len(received) < len(sent):
        received += link.read(60)
    assert received == sent


def test_a_port_that_went_away_is_an_error_for_the_reader_alone(line):
    board, link = line
    board.close()
    link.write(b"a command")
    with pytest.raises(LinkLostError, match="went away"):
        link.read(60)


def test_a_link_that_is_dropped_leaves_no_thread_and_frees_its_port(board):
    threads = threading.active_count()
    SerialLink(str(board.port))
    assert threading.active_count() <= threads
    SerialLink(str(board.port)).close()
