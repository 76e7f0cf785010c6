"""Writes a run of any length as the files that a bench would: a stream and a binary host log.

All of the probe's pins are wired. It is seeded, simulated time.
"""

import io
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from wiretick.data import ABSENT, Int64s
from wiretick.data.generated import stream as spec
from wiretick.inputs import hostlog_format as layout
from wiretick.inputs.stream import CHANNEL_NAMES

BYTES_PER_CYCLE = 77
"""In both files together."""
_TICK_NS = 2
_BLOCK = 1 << 15
_STIMULUS_EVERY = 16
_FAULT_RATE = 1e-5
"""Of each: skipped deadlines, lost frames and delayed ones."""
_DELAY_NS = 20_000
_HOST_EPOCH_NS = 10**15
_RECORD_BITS = 24


@dataclass
class Truth:
    """What was put into the run."""

    events: int = 0
    skipped: int = 0
    lost: int = 0
    delayed: int = 0


def write_run(
    recording: Path, log: Path, cycles: int, period_ns: int = 125_000, *, tags: bool = True
) -> Truth:
    """Write both files, in flat memory. A recording named `.npy` gets only the frames' times."""
    rng, truth, board = np.random.default_rng(1), Truth(), _Board(tags)
    listed = recording.suffix == ".npy"
    with recording.open("wb") as pins, log.open("wb") as stamps:
        header = struct.pack(
            layout.HEADER_STRUCT, layout.MAGIC.encode(), 1, 0, 0, period_ns, 0, b""
        )
        stamps.write(_checked(bytearray(header), layout.HEADER_CHECK_OFFSET))
        pins.write(_npy_header(0) if listed else board.frame(spec.STATE_STOPPED, 0, 0))
        for first in range(1, cycles + 1, _BLOCK):
            cycle = np.arange(first, min(first + _BLOCK, cycles + 1))
            count, due_ns = len(cycle), cycle * period_ns
            inner = (cycle > 100) & (cycle < cycles - 100)
            fault = np.where(inner, rng.random(count) / _FAULT_RATE, np.inf)
            skipped, lost, delayed = ((fault >= kind) & (fault < kind + 1) for kind in range(3))
            wake_ns = due_ns + rng.gamma(4, 1_000, count).clip(max=30_000).astype(np.int64)
            wake_ns[rng.integers(0, count, count // 1_000)] += rng.integers(30_000)
            noise_ns = rng.integers(0, 512, (3, count), np.int16)
            send_ns = wake_ns + 500 + noise_ns[0]
            arrival_ns = send_ns + 8_000 + noise_ns[1] + _DELAY_NS * delayed
            receive_ns = arrival_ns + 12_000 + noise_ns[2]

            records = np.zeros(count, layout.RECORD_DTYPE)
            records["cycle"] = cycle
            for name, times_ns in zip(
                ("deadline_ns", "wake_ns", "send_ns", "receive_ns", "done_ns"),
                (due_ns, wake_ns, send_ns, receive_ns, receive_ns + 2_000),
                strict=True,
            ):
                records[name] = _HOST_EPOCH_NS + times_ns
            records["receive_ns"][lost] = ABSENT
            rows = records.view(np.int64).reshape(count, -1).compress(~skipped, axis=0)
            stamps.write(_checked(bytearray(rows.data), layout.RECORD_CHECK_OFFSET))

            seen = ~(skipped | lost)
            ticks = _ticks(arrival_ns[seen])
            if listed:
                pins.write((ticks * _TICK_NS).astype("<i8").tobytes())
            else:
                pins.write(board.record(cycle, _ticks(due_ns), seen, ticks))
            truth.events += int(seen.sum())
            truth.skipped += int(skipped.sum())
            truth.lost += int(lost.sum())
            truth.delayed += int(delayed.sum())
        end = np.zeros(1, layout.RECORD_DTYPE)
        end["flags"] = layout.END
        stamps.write(_checked(bytearray(end.tobytes()), layout.RECORD_CHECK_OFFSET))
        if listed:
            pins.seek(0)
            pins.write(_npy_header(truth.events))
        else:
            pins.write(board.frame(spec.STATE_STOPPED, board.last + 1, board.last + 1))
    return truth


def _npy_header(count: int) -> bytes:
    """It has the same length for any count."""
    header = io.BytesIO()
    facts = {"descr": "<i8", "fortran_order": False, "shape": (count,)}
    npy_format.write_array_header_1_0(header, facts)
    return header.getvalue()


def _checked(data: bytearray, offset: int) -> bytearray:
    """Fill in the check of a header, or of each record. Both have the same size."""
    words = np.frombuffer(data, "<u2").reshape(-1, layout.RECORD_SIZE // 2)
    words[:, offset // 2] = np.einsum("ij->i", words) + np.uint16(layout.CHECK_SEED)
    return data


def _ticks(true_ns: Int64s) -> Int64s:
    """Read a clock that is 37 ppm fast, and wanders by 1 ppm over an hour."""
    turn = 2 * np.pi / 3600e9
    ends_ns = true_ns[[0, -1]]
    gained_ns = np.interp(true_ns, ends_ns, 37e-6 * ends_ns + 1e-6 * np.sin(ends_ns * turn) / turn)
    ticks: Int64s = (true_ns + gained_ns.astype(np.int64)) // _TICK_NS
    return ticks


class _Board:
    """Encodes events as docs/reference/stream-format.md says."""

    def __init__(self, tags: bool) -> None:
        self._tags = tags
        pins = ["irq", "cycle", "echo", "stimulus"]
        both = sum(1 << CHANNEL_NAMES.index(name) for name in pins)
        rising = both | 1 << CHANNEL_NAMES.index("sync0")
        settings = 1, rising, both, 0, spec.OPTION_TAG * tags, 0, 0, 0, 0, 0, 0
        self._settings = struct.pack(spec.SETTINGS_STRUCT, *settings)
        self._frames = self._sent = self._cycles = 0
        self.last = 0

    def frame(self, state: int, start: int, last: int, body: bytes = b"", events: int = 0) -> bytes:
        """Return the next frame."""
        board = spec.MAGIC, spec.VERSION, spec.BOARD_ULX3S, state, 0, 10**9 // _TICK_NS
        place = self._frames, start, self._sent % 2**32, 0, 0
        header = struct.pack(spec.HEADER_STRUCT, *board, *place)
        data = header + self._settings + body + struct.pack("<BI", spec.RECORD_END, last % 2**32)
        self._frames, self._sent, self.last = self._frames + 1, self._sent + events, last
        return data + zlib.crc32(data).to_bytes(4, "little")

    def record(self, cycle: Int64s, due: Int64s, seen: NDArray[np.bool_], arrival: Int64s) -> bytes:
        """Return the frames of a block of cycles. All times are in ticks."""
        origin = int(due[0])

        def edges(name: str, ticks: Int64s, level: Int64s | int) -> Int64s:
            first = (ticks >> 16 & 7) | (level << 6 | CHANNEL_NAMES.index(name) << 3)
            return (ticks - origin) << _RECORD_BITS | (ticks & 0xFFFF) << 8 | first

        asked = np.arange(0, len(cycle) - 8, _STIMULUS_EVERY)
        level = ~asked // _STIMULUS_EVERY & 1
        answers = arrival[np.searchsorted(arrival, due[asked]) + 3]
        parts = [
            edges("irq", arrival, 0),
            edges("cycle", arrival + 450, ~(self._cycles + np.arange(len(arrival))) & 1),
            edges("irq", arrival + 2_000, 1),
            edges("sync0", due + 55_000, 1),
            edges("stimulus", due[asked] + 1_000, level),
            edges("echo", answers + 1_500, level),
        ]
        if self._tags:
            value = (cycle[seen] & 0xFFFF) << 8 | spec.RECORD_TAG
            parts.append(edges("tag", arrival + 2_200, 0))
            parts.append((arrival + 12_200 - origin) << _RECORD_BITS | value)
        self._cycles += len(arrival)
        events = np.sort(np.concatenate(parts))
        return self._framed((events >> _RECORD_BITS) + origin, events)

    def _framed(self, ticks: Int64s, events: Int64s) -> bytes:
        window = ticks >> spec.WINDOW_BITS
        moves = np.flatnonzero(np.diff(window)) + 1
        full = np.searchsorted(ticks, ticks[:: spec.FRAME_EVENTS])
        epochs = moves[ticks[moves] >> spec.EPOCH_BITS > ticks[moves - 1] >> spec.EPOCH_BITS]
        cuts = np.union1d(full, np.append(epochs, len(ticks)))
        records = np.ndarray(len(events), "V3", events, strides=(8,)).copy().view(np.uint8)
        body = np.insert(records, 3 * moves, spec.RECORD_WINDOW | window[moves] & 63).tobytes()
        places = 3 * cuts + np.searchsorted(moves, cuts)
        columns = ticks[cuts[:-1]], ticks[cuts[1:] - 1], places[:-1], places[1:], np.diff(cuts)
        return b"".join(
            self.frame(spec.STATE_RUNNING, start, last, body[begin:end], count)
            for start, last, begin, end, count in np.stack(columns, axis=1).tolist()
        )
