"""The header and the records of a frame log, as docs/reference/frame-log.md describes them."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wiretick.data.generated import frame_log as spec
from wiretick.inputs.file import InputFile

Records = NDArray[np.void]
"""Of the type `RECORD`, whatever their kind. `of_kind` gives them their own fields."""

RECORD = np.dtype(spec.DATAGRAM_DTYPE)
DAMAGED = 0
"""The kind that reading gives a record whose checksum is wrong."""
_SOFTWARE_DRIVERS = ("veth", "tun")
_LATEST_NS = 1 << 62
_TYPES = {
    spec.KIND_DATAGRAM: RECORD,
    spec.KIND_TICK: np.dtype(spec.TICK_DTYPE),
    spec.KIND_LOSS: np.dtype(spec.LOSS_DTYPE),
    spec.KIND_WHOLE: np.dtype(spec.WHOLE_DTYPE),
}


@dataclass(frozen=True)
class Header:
    """Where the frames were seen."""

    interface: str
    driver: str
    flags: int

    @property
    def simulated(self) -> bool:
        """Whether the interface leads to a program, and not to a cable."""
        return self.driver in _SOFTWARE_DRIVERS


def read_header(file: InputFile) -> Header:
    """Check the start of the file."""
    if len(file.head) < spec.HEADER_SIZE:
        raise file.error("is a frame log that ends within its header")
    _, version, interface, driver, flags, check = struct.unpack_from(spec.HEADER_STRUCT, file.head)
    if version > spec.VERSION:
        raise file.error(f"is a frame log of version {version}; it needs a later wiretick")
    words = np.frombuffer(file.head, "<u2", spec.HEADER_SIZE // 2 - 1)
    if (int(words.sum()) + spec.CHECK_SEED) & 0xFFFF != check:
        raise file.error("is a frame log whose header is damaged")
    names = (name.rstrip(b"\0").decode(errors="replace") for name in (interface, driver))
    return Header(next(names), next(names), flags)


def parse_records(data: bytes) -> Records:
    """Return the whole records at the start of `data`."""
    count = len(data) // RECORD.itemsize
    records = np.frombuffer(data, RECORD, count)
    words = records.view("<u2").reshape(count, RECORD.itemsize // 2)
    wrong = np.einsum("ij->i", words[:, :-1]) + np.uint16(spec.CHECK_SEED) != records["check"]
    timed = (records["kind"] != spec.KIND_BYTES) & (records["kind"] <= spec.KIND_WHOLE)
    wrong |= timed & (records["time_ns"].view(np.uint64) >= _LATEST_NS)
    if wrong.any():
        records = records.copy()
        records["kind"][wrong] = DAMAGED
    return records


def read_records(file: InputFile) -> Iterator[Records]:
    """Yield all that follow the header."""
    rest, start = b"", spec.HEADER_SIZE
    for block in file.blocks():
        data = rest + block[start:]
        records = parse_records(data)
        rest, start = data[records.nbytes :], 0
        if len(records):
            yield records


def of_kind(records: Records, kind: int) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Return the places of one kind's records, and those records."""
    rows = np.flatnonzero(records["kind"] == kind)
    return rows, records.take(rows).view(_TYPES[kind])
