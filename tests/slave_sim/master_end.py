"""The master's end of a test's veth pair, for use from outside the pair's namespace."""

import json
import select
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ecat_wire import ETHERCAT, Datagram, build_frame, datagrams_of

PATIENCE_S = 120
PYSOEM = (sys.executable, Path(__file__).parents[2] / "rig/pysoem_master.py")
INDEX = 17  # of a frame's first datagram
LAST_INDEX = 255

# A socket stays in the namespace in which it was made.
_HAND_OVER = f"""
import socket, sys
link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
link.bind((sys.argv[1], {int.from_bytes(ETHERCAT)}))
socket.send_fds(socket.socket(fileno=0), [b"link"], [link.fileno()])
"""


def open_link(network):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        command = [*network.prefix, sys.executable, "-c", _HAND_OVER, network.iface]
        subprocess.run(command, stdin=theirs, check=True)
        link = socket.socket(fileno=socket.recv_fds(ours, 4, 1)[1][0])
    link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 24)
    link.settimeout(PATIENCE_S)
    return link


def run_master(network, master, cycles):
    """Gives what one of the test masters saw."""
    command = [*network.prefix, *master, network.iface, str(cycles)]
    return json.loads(subprocess.check_output(command, timeout=5 * PATIENCE_S))


def run_tapped_master(network, master, cycles):
    """Gives that, and the frames that came back to it."""
    return tapped(network, lambda: run_master(network, master, cycles))


def tapped(network, work):
    """Gives what `work` returns, and the frames that came to the master meanwhile."""
    frames = []
    with open_link(network) as tap, ThreadPoolExecutor() as pool:
        output = pool.submit(work)
        while not output.done():
            while select.select([tap], [], [], 0.1)[0]:
                frames.append(tap.recv(2048))
    return output.result(), frames


def exchange(link, *datagrams):
    """The datagrams as they came back, or None for a lost frame.

    Frames keep their order, so a second frame shows a loss without a timeout. That one is repeated
    until it returns, because a fault may strike it too.
    """
    link.send(build_frame(*datagrams))
    reply = None
    for index in range(1, LAST_INDEX):
        follower = bytearray(build_frame(Datagram("NOP", 0, 0, b"")))
        follower[INDEX] = index
        link.send(follower)
        while select.select([link], [], [], 1)[0]:
            frame = link.recv(2048)
            if frame[INDEX] == index:
                return reply
            if frame[INDEX] == 0:
                reply = datagrams_of(frame)
    raise TimeoutError("no frame comes back")


def read_each(link, count, address, size):
    """A register of the first `count` slaves on the ring; None for one that does not answer."""
    values = []
    for first in range(0, count, 64):
        positions = range(first, min(first + 64, count))
        reads = [Datagram("APRD", -at & 0xFFFF, address, bytes(size)) for at in positions]
        values += [
            int.from_bytes(read.data, "little") if read.working_counter else None
            for read in exchange(link, *reads)
        ]
    return values
