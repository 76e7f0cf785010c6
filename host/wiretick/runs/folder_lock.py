"""Lets one process at a time fill a run, or a folder of runs. A crash frees the folder."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wiretick.errors import UsageError


@contextmanager
def holding(folder: Path, what: str) -> Iterator[None]:
    """Hold the folder, until the block ends or the process does."""
    with _locking(folder, fcntl.LOCK_EX) as locked:
        if not locked:
            raise UsageError(f"another {what} is being written to {folder}")
        yield


@contextmanager
def owning(folder: Path, what: str) -> Iterator[None]:
    """Make a folder for runs, and hold it."""
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / "manifest.json").exists():
        raise UsageError(f"{folder} is a run; choose another folder for the {what}")
    with holding(folder, what):
        yield


def is_held(folder: Path) -> bool:
    """Whether some process is filling the folder."""
    with _locking(folder, fcntl.LOCK_SH) as locked:
        return not locked


@contextmanager
def _locking(folder: Path, kind: int) -> Iterator[bool]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            locked = True
        except BlockingIOError:
            locked = False
        yield locked
    finally:
        os.close(descriptor)
