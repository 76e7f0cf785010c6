"""The compiled loops of host/kernels/views, which views.h describes."""

from ctypes import c_bool, c_double, c_size_t
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wiretick.analysis.result import Bools, Floats
from wiretick.data import Int64s
from wiretick.native import ArrayOf, Library, members

HEAT_ROWS = 128

_BIN = np.dtype(members(np.float64, "count low high"))
_INTS, _REALS, _FLAGS = ArrayOf(np.int64), ArrayOf(np.float64), ArrayOf(np.bool_)
_SIZE = c_size_t
_LIBRARY = Library(
    "wiretick_views",
    "views_",
    bin_count=(_SIZE,),
    add=(_SIZE, ArrayOf(_BIN), c_double, c_double, _REALS, _REALS, _INTS, _SIZE, _INTS),
    group=(_SIZE, _REALS, _SIZE, c_double, _INTS),
    assign=(_SIZE, _INTS, _INTS, _SIZE, _INTS, _FLAGS, _SIZE, c_bool, c_double, _INTS, _REALS),
    heat=(None, _REALS, _SIZE, _REALS, c_double, c_double, _INTS, _REALS, _SIZE),
    levels=(None, _INTS, _SIZE, _INTS, _FLAGS, _SIZE, c_bool, _FLAGS),
)


def _typed(array: NDArray[Any] | None, kind: type) -> NDArray[Any] | None:
    return None if array is None else np.ascontiguousarray(array, kind)


def empty_bins() -> Floats:
    """Return a table with a row of count, lowest and highest value for each bin."""
    return np.zeros((_LIBRARY.bin_count(), 3))


def add(
    bins: Floats,
    centre: float,
    tick: float,
    values: Floats,
    shifts: Floats | None,
    owners: Int64s | None,
) -> Int64s:
    """Count `values + shifts[owners]` in `bins`, and return the rows that were empty before."""
    opened = np.empty(min(len(values), len(bins)), np.int64)
    terms = _typed(values, np.float64), _typed(shifts, np.float64), _typed(owners, np.int64)
    return opened[: _LIBRARY.add(bins.view(_BIN), centre, tick, *terms, len(values), opened)]


def group(values: Floats, knee: float) -> Int64s:
    """Return where each group of increasing values begins. Groups widen beyond `knee` of zero."""
    firsts = np.empty(len(values), np.int64)
    return firsts[: _LIBRARY.group(_typed(values, np.float64), len(values), knee, firsts)]


def assign(
    starts: Int64s, ends: Int64s, edges: Int64s, rising: Bools | None, direction: bool, tick: float
) -> tuple[Int64s, Floats]:
    """Return the sweep of each edge of one direction, and the time since that sweep's start."""
    owners, since = np.empty(len(edges), np.int64), np.empty(len(edges))
    sweeps = _typed(starts, np.int64), _typed(ends, np.int64), len(starts)
    moves = _typed(edges, np.int64), _typed(rising, np.bool_), len(edges)
    count = _LIBRARY.assign(*sweeps, *moves, direction, tick, owners, since)
    return owners[:count], since[:count]


def levels(starts: Int64s, edges: Int64s, rising: Bools, level: bool) -> Bools:
    """Return a channel's level just before each sweep's start."""
    result = np.empty(len(starts), np.bool_)
    moves = _typed(edges, np.int64), _typed(rising, np.bool_), len(edges)
    _LIBRARY.levels(_typed(starts, np.int64), len(starts), *moves, level, result)
    return result


def heat(
    cells: Floats, bounds: Floats, span: tuple[float, float], times: Int64s, values: Floats
) -> None:
    """Count values in a grid whose rows meet at `bounds`, and whose columns share out `span`."""
    rows, columns = cells.shape
    padded = np.full(HEAT_ROWS, np.nan)  # no value is at or above a NaN
    padded[:rows] = -np.inf, *bounds
    points = _typed(times, np.int64), _typed(values, np.float64), len(values)
    _LIBRARY.heat(cells, columns, padded, span[0], columns / (span[1] - span[0]), *points)
