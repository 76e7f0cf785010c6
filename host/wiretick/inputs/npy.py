"""A NumPy `.npy` file of event times, read in pieces."""

import tokenize
import warnings
from collections.abc import Collection, Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from wiretick.data import Capture, Chunk, Edges, Int64s, Recording, Source
from wiretick.inputs.channels import LIST_CHANNEL
from wiretick.inputs.file import InputFile
from wiretick.inputs.options import UNIT_EXPONENT, ReadOptions
from wiretick.inputs.order import MAX_TICKS, TimeOrder
from wiretick.inputs.placeholders import untimed_events

CHUNK_EVENTS = 1 << 17


def read(file: InputFile, options: ReadOptions) -> Capture:
    """Open an array of int64 nanoseconds, or of other numbers whose unit is known."""
    array = _Array(file, options)
    name = options.channel or LIST_CHANNEL
    source = Source("npy", array.tick_ns, (name,), default_channel=name, warnings=file.warnings)

    def chunks(_channels: Collection[str]) -> Iterator[Chunk]:
        for ticks in array.pieces():
            yield Chunk({name: Edges(ticks)}, int(ticks[-1]))
        if late_warnings := file.warnings[len(source.warnings) :]:
            yield Chunk({}, int(ticks[-1]), warnings=late_warnings)

    return Capture(Recording(source, chunks))


class _Array:
    def __init__(self, file: InputFile, options: ReadOptions) -> None:
        self._file = file
        self._checked = False
        declared, self._dtype, self._offset = _read_header(file)
        with file.reading():
            held = (file.seekable().stat().st_size - self._offset) // self._dtype.itemsize
        self._count = min(declared, held)
        if not self._count:
            raise file.error("holds no times")
        if held < declared:
            file.warn(f"the file is truncated: it holds {held:,} of its {declared:,} times")
        exponent = UNIT_EXPONENT[self._unit(options)]
        self.tick_ns = Fraction(10) ** min(exponent, 0)
        self._ticks_per_unit = 10 ** max(exponent, 0)

    def _unit(self, options: ReadOptions) -> str:
        if self._dtype.kind in "mM":
            unit, multiple = np.datetime_data(self._dtype)
            if unit in UNIT_EXPONENT and multiple == 1:
                return unit
            raise self._file.error(f"holds {self._dtype}; convert it to nanoseconds")
        if self._dtype.kind == "f" and options.time_unit is None:
            raise self._file.error(
                f"holds {self._dtype}, whose unit is unknown; give --time-unit, "
                "or save int64 nanoseconds"
            )
        if self._dtype.itemsize < 8 and options.time_unit is None:
            self._file.warn(f"{self._dtype} was read as nanoseconds; else give --time-unit")
        return options.time_unit or "ns"

    def pieces(self) -> Iterator[Int64s]:
        """Yield the times as ticks. The first whole pass checks their order."""
        order = None if self._checked else TimeOrder(self._file, "index")
        with self._file.reading(), self._file.seekable().open("rb", buffering=0) as stored:
            stored.seek(self._offset)
            for first in range(0, self._count, CHUNK_EVENTS):
                values = np.empty(min(CHUNK_EVENTS, self._count - first), self._dtype)
                if stored.readinto(values.view(np.uint8).data) != values.nbytes:
                    raise self._file.error("became shorter while it was being read")
                ticks = self._to_ticks(values, first)
                untimed = 0 if first else untimed_events(self._file, ticks)
                if order:
                    order.check(ticks[untimed:], range(first + untimed, first + len(ticks)))
                yield ticks[untimed:]
        if order:
            order.finish()
        self._checked = True

    def _to_ticks(self, values: NDArray[Any], first: int) -> Int64s:
        if values.dtype.kind in "mM":
            values = values.view(values.dtype.byteorder + "i8")
        if values.dtype == np.int64 and self._ticks_per_unit == 1:
            return values
        with np.errstate(invalid="ignore"):
            in_range = np.abs(values.astype(np.float64)) < MAX_TICKS / self._ticks_per_unit
        if not in_range.all():
            index = int(in_range.argmin())
            raise self._file.error(f"index {first + index}: {values[index]} cannot be a time")
        if values.dtype.kind != "f":
            return np.asarray(values.astype(np.int64) * self._ticks_per_unit)
        return float_ticks(self._file, values, self._ticks_per_unit)


def float_ticks(file: InputFile, values: NDArray[Any], ticks_per_unit: int) -> Int64s:
    """Round floating-point times to ticks, losing nothing more than their type already has."""
    step = float(np.spacing(np.abs(values).max(initial=0))) * ticks_per_unit
    if step > 2:
        file.warn(f"{values.dtype} is too coarse to hold times this large to the nanosecond")
    fraction, whole = np.modf(values.astype(np.promote_types(values.dtype, np.float64)))
    ticks: Int64s = whole.astype(np.int64) * ticks_per_unit
    ticks += np.rint(fraction * ticks_per_unit).astype(np.int64)
    return ticks


def _read_header(file: InputFile) -> tuple[int, np.dtype[Any], int]:
    """Return the number of times, their type, and where they start."""
    with file.reading(), file.seekable().open("rb") as stored, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about Python 2's headers, and odd escapes
        try:
            if npy_format.read_magic(stored) == (1, 0):
                shape, _, dtype = npy_format.read_array_header_1_0(stored)
            elif int.from_bytes(file.head[8:12], "little") < len(file.head):
                shape, _, dtype = npy_format.read_array_header_2_0(stored)
            else:
                raise ValueError
        except (ValueError, TypeError, LookupError, SyntaxError, tokenize.TokenError):
            raise file.error("its .npy header is damaged or truncated") from None
        offset = stored.tell()
    if dtype.kind not in "iufmM":
        raise file.error(f"holds {dtype}, not times; save a plain array of int64 nanoseconds")
    lengths = [length for length in shape if length != 1]
    if len(lengths) > 1 or min(shape, default=0) < 0:
        raise file.error(f"holds an array of shape {shape}; save the one column of times")
    return (lengths[0] if lengths else 1), dtype, offset
