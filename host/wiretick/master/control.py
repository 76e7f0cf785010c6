"""The master's control interface, through `libwiretick_control`. Slaves count from 1."""

import ctypes
import errno
import math
import os
import threading
import time
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint8, c_uint16, c_uint32, c_void_p
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

from wiretick.errors import WiretickError
from wiretick.native import Library, members

MAX_DATA = 1536
"""Bytes of one slave's outputs, or of one object."""

_AL_ERROR = 0x10
_EVENT_SLICE_S = 0.1


class ControlError(WiretickError):
    """A call failed. `errno` is as in wiretick_control.h; `abort_code` is a slave's, or None."""

    def __init__(self, text: str, number: int, abort_code: int | None = None) -> None:
        super().__init__(text)
        self.errno = number
        self.abort_code = abort_code


class AlState(IntEnum):
    """A slave's state. `NONE` is one that does not answer, or names no state."""

    NONE = 0
    INIT = 1
    PRE_OP = 2
    BOOT = 3
    SAFE_OP = 4
    OP = 8

    @classmethod
    def _missing_(cls, _value: object) -> "AlState":
        return cls.NONE


@dataclass(frozen=True)
class Slave:
    """One slave, as it was when asked for."""

    position: int
    name: str
    vendor: int
    product: int
    revision: int
    outputs: slice
    """Its place in the process image."""
    inputs: slice
    state: AlState
    error: bool
    al_code: int


@dataclass(frozen=True)
class Sample:
    """The whole process image of one cycle. A slave's inputs are `image[slave.inputs]`."""

    cycle: int
    complete: bool
    """False while frames are being lost or a working counter is wrong."""
    image: bytes


@dataclass(frozen=True)
class StateChange:
    """A slave is in another state than before."""

    slave: int
    state: AlState
    error: bool
    al_code: int
    missed_before: int
    """Changes that this client was too slow to take."""


class _CSlave(ctypes.Structure):
    _fields_ = (
        *members(c_uint32, "vendor product revision"),
        *members(c_uint16, "output_offset output_size input_offset input_size al_status al_code"),
        ("name", ctypes.c_char * 44),
    )


class _CSample(ctypes.Structure):
    _fields_ = (("cycle", ctypes.c_int64), ("complete", ctypes.c_int32))


class _CEvent(ctypes.Structure):
    _fields_ = (("missed_before", c_uint32), *members(c_uint16, "slave al_status al_code"))


_ENTRY = (c_void_p, c_int, c_uint16, c_uint8, c_char_p)
_LIBRARY = Library(
    "wiretick_control",
    "wiretick_control_",
    open=(c_int, c_char_p, POINTER(c_void_p)),
    close=(None, c_void_p),
    slave_count=(c_int, c_void_p),
    image_size=(c_size_t, c_void_p),
    slave=(c_int, c_void_p, c_int, POINTER(_CSlave)),
    read=(c_int, c_void_p, POINTER(_CSample), c_char_p, c_size_t),
    write=(c_int, c_void_p, c_int, c_char_p, c_size_t),
    release=(c_int, c_void_p, c_int),
    request_state=(c_int, c_void_p, c_int, c_uint16),
    sdo_read=(c_int, *_ENTRY, POINTER(c_size_t), POINTER(c_uint32)),
    sdo_write=(c_int, *_ENTRY, c_size_t, POINTER(c_uint32)),
    event=(c_int, c_void_p, POINTER(_CEvent), c_int),
)


def _failure(doing: str, number: int, abort_code: int = 0) -> ControlError:
    absent = "no master listens there; it does once its slaves are in OP, if `control` is set"
    causes = {
        errno.ENOENT: absent,
        errno.ECONNREFUSED: absent,
        errno.ECONNRESET: "the master has ended, or has too many clients",
        errno.EBADF: "this client is closed",
        errno.EBUSY: "another client commands it",
        errno.EPROTO: "the master is of another version",
        errno.EPROTONOSUPPORT: "it has no CoE mailbox",
        errno.EREMOTEIO: f"SDO abort 0x{abort_code:08X}" if abort_code else "it did not answer",
    }
    cause = causes.get(number) or os.strerror(number)
    return ControlError(f"cannot {doing}: {cause}", number, abort_code or None)


def _require(holds: bool, problem: str) -> None:
    """ctypes cuts a number down to its C type in silence, which could name another slave."""
    if not holds:
        raise ControlError(problem, errno.EINVAL)


class Control:
    """A connection to a running master. Any thread may use it.

    Closing it, or dying, releases the slaves that it commands: their outputs go to zero.
    """

    def __init__(self, path: str | os.PathLike[str], *, wait_s: float = 0) -> None:
        """Connect to the socket, and give a master that is starting `wait_s` to make it."""
        self._handle = c_void_p()
        self._calling, self._listening = threading.Lock(), threading.Lock()
        until = time.monotonic() + wait_s
        while number := _LIBRARY.open(os.fsencode(path), byref(self._handle)):
            if number not in (errno.ENOENT, errno.ECONNREFUSED) or time.monotonic() >= until:
                raise _failure(f"connect to {os.fspath(path)}", number)
            time.sleep(0.02)
        self.slave_count: int = _LIBRARY.slave_count(self._handle)
        self._image_size: int = _LIBRARY.image_size(self._handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Disconnect. It may be called again."""
        with self._calling:
            handle, self._handle = self._handle, c_void_p()
        with self._listening:
            _LIBRARY.close(handle)

    def slave(self, position: int) -> Slave:
        """Say who a slave is, where its data lie, and what state it is in."""
        about = _CSlave()
        self._call(f"look at slave {position}", "slave", self._known(position), byref(about))
        return Slave(
            position=position,
            name=about.name.decode(errors="replace"),
            vendor=about.vendor,
            product=about.product,
            revision=about.revision,
            outputs=slice(about.output_offset, about.output_offset + about.output_size),
            inputs=slice(about.input_offset, about.input_offset + about.input_size),
            state=AlState(about.al_status & 0x0F),
            error=bool(about.al_status & _AL_ERROR),
            al_code=about.al_code,
        )

    def slaves(self) -> list[Slave]:
        """Return every slave, in the order of the bus."""
        return [self.slave(position) for position in range(1, self.slave_count + 1)]

    def read(self) -> Sample:
        """Return the latest process image."""
        sample, image = _CSample(), ctypes.create_string_buffer(self._image_size)
        self._call("read the process image", "read", byref(sample), image, self._image_size)
        return Sample(sample.cycle, bool(sample.complete), image.raw)

    def write(self, slave: int, outputs: bytes) -> None:
        """Set all of a slave's outputs, until they are set again or released."""
        place, data = self.slave(slave).outputs, memoryview(outputs).tobytes()
        size = place.stop - place.start
        _require(len(data) == size, f"slave {slave} takes {size} bytes of outputs, not {len(data)}")
        self._call(f"command slave {slave}", "write", slave, data, size)

    def release(self, slave: int) -> None:
        """Set a slave's outputs to zero, and give a probe's echo back to the master."""
        self._call(f"release slave {slave}", "release", self._known(slave))

    def request_state(self, slave: int, state: AlState) -> None:
        """Ask for PRE-OP, SAFE-OP or OP. `next_change` tells when the slave is there."""
        allowed = (AlState.PRE_OP, AlState.SAFE_OP, AlState.OP)
        _require(state in allowed, "a client may ask for PRE_OP, SAFE_OP or OP, and no other state")
        self._call(f"move slave {slave}", "request_state", self._known(slave), state)

    def sdo_read(self, slave: int, index: int, subindex: int) -> bytes:
        """Read one entry of a slave's object dictionary."""
        data, size = ctypes.create_string_buffer(MAX_DATA), c_size_t(MAX_DATA)
        self._transfer("read", slave, index, subindex, data, byref(size))
        return data.raw[: size.value]

    def sdo_write(self, slave: int, index: int, subindex: int, value: bytes) -> None:
        """Write one entry of a slave's object dictionary."""
        data = memoryview(value).tobytes()
        _require(0 < len(data) <= MAX_DATA, f"a value has 1 to {MAX_DATA} bytes, not {len(data)}")
        self._transfer("write", slave, index, subindex, data, len(data))

    def next_change(self, timeout_s: float = math.inf) -> StateChange | None:
        """Take the next change of a slave's state. None: there was none in that time."""
        event, until = _CEvent(), time.monotonic() + timeout_s
        while True:  # in slices, so that Ctrl-C and `close` get their turn
            left_s = max(0.0, min(_EVENT_SLICE_S, until - time.monotonic()))
            with self._listening:
                number = self._invoke("event", byref(event), math.ceil(left_s * 1000))
            if number == 0:
                state, error = AlState(event.al_status & 0x0F), bool(event.al_status & _AL_ERROR)
                return StateChange(event.slave, state, error, event.al_code, event.missed_before)
            if number not in (errno.ETIMEDOUT, errno.EINTR):
                raise _failure("wait for a change of state", number)
            if left_s == 0:
                return None

    def _known(self, slave: int) -> int:
        problem = f"there is no slave {slave}; they are 1 to {self.slave_count}"
        _require(1 <= slave <= self.slave_count, problem)
        return slave

    def _transfer(self, verb: str, slave: int, index: int, subindex: int, *data: object) -> None:
        name = f"0x{index:04X}:{subindex:02X}"
        _require(0 <= index <= 0xFFFF and 0 <= subindex <= 0xFF, f"{name} names no entry")
        abort_code = c_uint32()
        arguments = (self._known(slave), index, subindex, *data, byref(abort_code))
        with self._calling:
            number = self._invoke(f"sdo_{verb}", *arguments)
        if number:
            raise _failure(f"{verb} {name} of slave {slave}", number, abort_code.value)

    def _call(self, doing: str, name: str, *arguments: object) -> None:
        with self._calling:
            number = self._invoke(name, *arguments)
        if number:
            raise _failure(doing, number)

    def _invoke(self, name: str, *arguments: object) -> int:
        if not (handle := self._handle):
            return errno.EBADF
        return int(getattr(_LIBRARY, name)(handle, *arguments))
