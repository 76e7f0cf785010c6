"""The compiled hot loops. Each structure mirrors its namesake in host/kernels/analysis."""

import ctypes
import mmap
from ctypes import POINTER, Structure, c_double, c_int64, c_size_t
from typing import Any, TypeVar

import numpy as np

from wiretick.native import ArrayOf, Library, members

EXACT_BITS = 16
OCTAVE_BITS = 12
FAR_BINS = (64 - EXACT_BITS) << OCTAVE_BITS
KEPT = 1 << 18
MTIE_LEVELS = 16
ADEV_TAUS = 21

State = TypeVar("State", bound=Structure)


class Grid(Structure):
    _fields_ = (
        *members(c_double, "period tolerance rate_error"),
        *members(c_int64, "walks doubts first_doubt_ticks"),
    )


class Scan(Structure):
    _fields_ = (
        *members(c_double, "period nominal"),
        *members(c_int64, "has_last last_ticks last_cycle absent empty repeats"),
        *members(c_double, "jitter jitter_max jitter_sum"),
        ("longest", c_int64),
        *members(c_double, "sum_x sum_y sum_xx sum_xy"),
    )


class Line(Structure):
    _fields_ = (
        *members(c_int64, "origin_ticks origin_cycle"),
        *members(c_double, "slope intercept tick_ns quanta_per_ns"),
        *members(c_double, "tie_min tie_max detrended_min detrended_max"),
    )


class Histogram(Structure):
    _fields_ = (
        *members(c_int64, "centre far_count"),
        ("near", c_int64 * (2 << EXACT_BITS)),
        ("kept", c_int64 * KEPT),
        ("far", c_double * 3 * FAR_BINS * 2),
    )


class Adev(Structure):
    _fields_ = (
        *members(c_int64, "step terms next_slot"),
        *members(c_double, "squares last before_last"),
    )


class _Pyramid(Structure):
    _fields_ = members(c_double * (2 << MTIE_LEVELS), "high low")


class Stability(Structure):
    _fields_ = (
        ("adev", Adev * ADEV_TAUS),
        ("mtie", c_double * MTIE_LEVELS),
        *members(c_int64, "block_slot filled current has_previous"),
        ("pyramids", _Pyramid * 2),
    )


_INTS, _REALS, _SIZE = ArrayOf(np.int64), ArrayOf(np.float64), c_size_t
_LIBRARY = Library(
    "wiretick_analysis",
    "analysis_",
    number=(_SIZE, POINTER(Grid), _INTS, _SIZE, c_int64, _INTS),
    slips=(_SIZE, POINTER(Grid), _INTS, _INTS, _SIZE, c_int64, _INTS),
    elapsed=(None, _INTS, _INTS, _SIZE, c_int64, _REALS),
    passed=(None, _INTS, _SIZE, _INTS, _SIZE, _INTS),
    scan=(None, POINTER(Scan), _INTS, _INTS, _SIZE, _INTS),
    tie=(None, POINTER(Line), _REALS, _REALS, _SIZE, _INTS, _INTS, _SIZE, _REALS, _INTS, _INTS),
    count=(None, POINTER(Histogram), _INTS, _SIZE),
    whole=(_SIZE, _REALS, _SIZE, _INTS),
    stability_add=(None, POINTER(Stability), _INTS, c_int64, _REALS, _SIZE),
    stability_end=(None, POINTER(Stability)),
)


def zeroed(kind: type[State]) -> State:
    """Return a large structure whose pages take no memory until they are written."""
    return kind.from_buffer(mmap.mmap(-1, ctypes.sizeof(kind), flags=mmap.MAP_PRIVATE))


def call(name: str, *arguments: Any) -> Any:
    """Call `analysis_<name>`."""
    return getattr(_LIBRARY, name)(*arguments)
