"""The binary host log that wiretick's master and `wiretick_probe.h` write."""

import os
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wiretick.data.capture import Capture
from wiretick.data.hostlog import ABSENT, HostChunk, HostLog
from wiretick.inputs import hostlog_format as layout
from wiretick.inputs.file import InputFile
from wiretick.inputs.options import ReadOptions
from wiretick.inputs.order import CycleOrder
from wiretick.inputs.placeholders import Placeholders

MAGIC = layout.MAGIC.encode()

_RECORD = np.dtype(layout.RECORD_DTYPE)
_OPTIONAL = ("deadline_ns", "wake_ns", "receive_ns", "done_ns")
_LARGEST = 2**62  # keeps the difference of any two stamps inside 64 bits

_Records = NDArray[Any]


def open_host_log(path: str | os.PathLike[str]) -> HostLog:
    """Open a log, which may be cut short, damaged or still being written."""
    return read_host_log(InputFile(path))


def read(file: InputFile, _options: ReadOptions) -> Capture:
    """Read a log that is the only input."""
    return Capture(host_log=read_host_log(file))


def read_host_log(file: InputFile) -> HostLog:
    """Check the header and the order, and find which of the optional stamps the master takes."""
    header = file.head[: layout.HEADER_SIZE]
    if not MAGIC.startswith(header[: len(MAGIC)]):
        raise file.error("is not a binary host log")
    if len(header) < layout.HEADER_SIZE:
        raise file.error("ends inside its header")
    _, version, flags, _, period_ns, _, clock = struct.unpack(layout.HEADER_STRUCT, header)
    if version > layout.VERSION:
        raise file.error(f"is a host log of version {version}; a newer wiretick reads it")
    if not _intact(header, layout.HEADER_SIZE, layout.HEADER_CHECK_OFFSET)[0]:
        raise file.error("has a damaged header")

    taken: set[str] = set()
    for records, _lost in _sound_records(file):
        taken |= {name for name in _OPTIONAL if (records[name] > 0).any()}
        if len(taken) == len(_OPTIONAL):
            break
    if not _plainly_in_order(file):
        for _ in _chunks(file, set()):  # refused now, a run can still be measured without it
            pass
    return HostLog(
        chunks=lambda: _chunks(file, taken),
        clock=clock.rstrip(b"\0").decode("ascii", "replace"),
        nominal_period_ns=period_ns if period_ns > 0 else None,
        pipelined=bool(flags & layout.PIPELINED),
        warnings=file.warnings,
    )


def _intact(data: bytes, size: int, check_offset: int) -> NDArray[np.bool_]:
    words = np.frombuffer(data, "<u2").reshape(-1, size // 2)
    check = words[:, check_offset // 2]
    expected = words.sum(axis=1, dtype=np.uint16) - check + np.uint16(layout.CHECK_SEED)
    return np.asarray(expected == check)


def _whole_records(file: InputFile) -> Iterator[bytes]:
    rest, skip = b"", layout.HEADER_SIZE
    for block in file.blocks():
        data, skip = rest + block[skip:], 0
        whole = len(data) - len(data) % layout.RECORD_SIZE
        rest = data[whole:]
        if whole:
            yield data[:whole]


def _plainly_in_order(file: InputFile) -> bool:
    """Whether the cycle numbers increase. Damaged records count too, which makes this quick."""
    cycle = np.empty(0, np.int64)
    for data in _whole_records(file):
        records = np.frombuffer(data, _RECORD)
        cycle = np.append(cycle[-1:], records["cycle"][records["flags"] & layout.END == 0])
        if (cycle[1:] <= cycle[:-1]).any():
            return False
    return True


def _sound_records(file: InputFile) -> Iterator[tuple[_Records, NDArray[np.int64]]]:
    """Yield the records that can be trusted, and how many were lost before each."""
    lost = damaged = 0
    closed = False
    for data in _whole_records(file):
        records = np.frombuffer(data, _RECORD)
        sound = _intact(data, layout.RECORD_SIZE, layout.RECORD_CHECK_OFFSET)
        end = sound & (records["flags"] & layout.END != 0)
        for name in ("cycle", "send_ns", *_OPTIONAL):
            column = records[name]
            in_range = (column > -_LARGEST) & (column < _LARGEST)
            sound &= in_range | end | ((column == ABSENT) & (name in _OPTIONAL))
        closed = bool(end[-1])
        damaged += int(np.count_nonzero(~sound))
        losses = lost + np.cumsum(np.where(sound, records["dropped_before"], 1), dtype=np.int64)
        kept = np.flatnonzero(sound & ~end)
        lost = int(losses[-1] - (losses[kept[-1]] if kept.size else 0))
        if kept.size:
            yield records[kept], np.diff(losses[kept], prepend=0)
    if damaged:
        file.warn(f"damaged records were left out: {damaged:,}")
    if not closed:
        file.warn("the log was not closed, so its last second may be missing")
    elif lost:
        file.warn(f"records were lost at the end of the log: {lost:,}")


def _out_of_order(_place: int, cycle: int, before: int | None) -> str:
    return (
        f"cycle {cycle} follows cycle {before}; "
        "the number given to wiretick_probe_send has to increase"
    )


def _chunks(file: InputFile, taken: set[str]) -> Iterator[HostChunk]:
    cycles, placeholders = CycleOrder(file, _out_of_order), Placeholders()
    for records, lost in _sound_records(file):
        names = ("cycle", "send_ns", *taken)
        columns: dict[str, Any] = {name: np.ascontiguousarray(records[name]) for name in names}
        if "receive_ns" in taken:
            columns["bad_working_counter"] = records["flags"] & layout.BAD_WORKING_COUNTER != 0
        sent = placeholders.sent(columns["send_ns"])
        chunk = placeholders.clear(HostChunk(dropped_before=lost, **columns), sent)
        if len(chunk.cycle):
            yield replace(chunk, cycle=cycles.unwrapped(chunk.cycle, chunk.send_ns, chunk.cycle))
    placeholders.warn(file)
    if file.warnings:
        empty = np.empty(0, np.int64)
        yield HostChunk(cycle=empty, send_ns=empty, warnings=file.warnings)
