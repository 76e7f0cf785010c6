"""Lets one run at a time use a bench."""

import contextlib
import hashlib
import os
import socket
import struct
import threading
from collections.abc import Iterator

from wiretick.bench.description import Bench
from wiretick.errors import UsageError

_held: set[tuple[int, str]] = set()


@contextlib.contextmanager
def locked(bench: Bench) -> Iterator[None]:
    """Hold the bench, or raise `UsageError` if another run does. A thread may hold it twice."""
    with contextlib.ExitStack() as stack:
        for part in _parts(bench):
            if (threading.get_ident(), part) not in _held:
                stack.enter_context(_claim(part))
        yield


def _parts(bench: Bench) -> Iterator[str]:
    """What two runs cannot share. A virtual bench with no file is built anew for each run."""
    if bench.path is not None:
        yield f"the bench {bench.path}"
    yield from bench.instrument_driver.locks(bench)
    if bench.master.interface is not None:
        yield f"the interface {bench.master.interface} of {bench.master.ssh or 'this machine'}"


@contextlib.contextmanager
def _claim(part: str) -> Iterator[None]:
    # A name in the abstract namespace is shared by all users, and freed however its holder ends.
    name = f"\0wiretick-{hashlib.sha256(os.fsencode(part)).hexdigest()}"
    with socket.socket(socket.AF_UNIX) as claim:
        try:
            claim.bind(name)
        except OSError:
            raise UsageError(f"{part} is in use by {_holder(name)}; wait for it to end") from None
        claim.listen()
        _held.add((threading.get_ident(), part))
        try:
            yield
        finally:
            _held.discard((threading.get_ident(), part))


def _holder(name: str) -> str:
    with socket.socket(socket.AF_UNIX) as asker:
        asker.setblocking(False)
        if asker.connect_ex(name) != 0:
            return "another run"
        (pid,) = struct.unpack("i", asker.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4))
    return f"another run (process {pid})"
