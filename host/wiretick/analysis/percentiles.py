"""Exact statistics of a long series of integers, in flat memory.

One pass fills a histogram that is exact near the median and keeps the first far values whole.
Where there are too many of those, another pass opens just the bins that hold a wanted rank, unless
the caller could say beforehand where those would be.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Generic

import numpy as np

from wiretick.analysis import kernels
from wiretick.analysis.pieces import Table
from wiretick.analysis.result import Distribution, Floats, Piece, Stream
from wiretick.data import Int64s
from wiretick.data.summary import Stats, Trimmed

PERCENTILES = ("50", "90", "99", "99.9")
TRIMS = ("99", "99.9", "99.99", "99.999", "100")
_EXACT = 1 << kernels.EXACT_BITS


def nearest_rank(percent: str, count: int) -> int:
    """Return the rank of a percentile, from one."""
    return math.ceil(Fraction(percent) * count / 100)


@dataclass(frozen=True)
class _Bins(Table):
    """Occupied bins in order. `mean` counts from `low`, and `squares` from the mean."""

    low: Int64s
    high: Int64s
    count: Int64s
    mean: Floats
    squares: Floats

    @classmethod
    def exact(cls, values: Int64s, counts: Int64s) -> "_Bins":
        return cls(values, values, counts, np.zeros(len(values)), np.zeros(len(values)))


class _Histogram:
    def __init__(self, centre: int) -> None:
        self._state = kernels.zeroed(kernels.Histogram)
        self._state.centre = min(max(centre, -(2**62)), 2**62)

    def add(self, values: Int64s) -> None:
        kernels.call("count", self._state, np.ascontiguousarray(values), len(values))

    def near(self, low: int, high: int) -> _Bins:
        """Return the exact bins from one value to another, both within `_EXACT` of the centre."""
        first = low - (self._state.centre - _EXACT)
        counts = np.ctypeslib.as_array(self._state.near)[first : first + high - low + 1]
        used = np.flatnonzero(counts)
        return _Bins.exact(used + low, counts[used])

    def bins(self) -> _Bins:
        state = self._state
        near = self.near(state.centre - _EXACT, state.centre + _EXACT - 1)
        if state.far_count > kernels.KEPT:
            return self._far(above=False)[::-1].then(near, self._far(above=True))
        kept = np.sort(np.ctypeslib.as_array(state.kept)[: state.far_count])
        firsts = np.flatnonzero(np.diff(kept, prepend=state.centre))
        far = _Bins.exact(kept[firsts], np.diff(firsts, append=len(kept)))
        return far[far.low < state.centre].then(near, far[far.low > state.centre])

    def _far(self, *, above: bool) -> _Bins:
        side = np.ctypeslib.as_array(self._state.far)[int(above)]
        used = np.flatnonzero(side[:, 0])
        count, total, squares = side[used].T
        octave, step = np.divmod(used, 1 << kernels.OCTAVE_BITS)
        shift = octave + (kernels.EXACT_BITS - kernels.OCTAVE_BITS)
        inner = (step + (1 << kernels.OCTAVE_BITS)) << shift
        span = (1 << shift) - 1
        mean = total / count
        squares = np.maximum(squares - total * mean, 0)
        low = self._state.centre + inner if above else self._state.centre - 1 - inner - span
        return _Bins(
            low, low + span, count.astype(np.int64), mean if above else span - mean, squares
        )


class Tally:
    """Counts integers that stand for `unit_ns` each. Read it once `settle` has run."""

    def __init__(self, unit_ns: Fraction = Fraction(1), *, trimmed: bool = False) -> None:
        self.count = 0
        self._unit_ns = unit_ns
        self._percents = PERCENTILES + (TRIMS if trimmed else ("100",))
        self._histogram: _Histogram | None = None
        self._bins = _Bins.exact(np.empty(0, np.int64), np.empty(0, np.int64))
        self._opened: dict[int, _Histogram] = {}
        self._expected: dict[int, _Histogram] = {}

    def expect(self, sample: Floats) -> None:
        """Count exactly around the percentiles of a likeness of the values, to save a pass."""
        ordered = np.sort(sample).clip(-(2.0**61), 2.0**61)
        if ordered[-1] - ordered[0] > _EXACT / 2:
            ranks = [1, *(nearest_rank(percent, len(ordered)) for percent in self._percents)]
            centres = {int(ordered[rank - 1]) for rank in ranks}
            self._expected = {centre: _Histogram(centre) for centre in centres}

    def add(self, values: Int64s) -> None:
        """Take values of the first pass."""
        if not len(values):
            return
        if self._histogram is None:
            sample = np.sort(values[:: len(values) // 1024 + 1])
            self._histogram = _Histogram(int(sample[len(sample) // 2]))
        self._histogram.add(values)
        self.count += len(values)
        if self._expected:
            least, most = values.min(), values.max()
            for centre, histogram in self._expected.items():
                if least < centre + _EXACT and most >= centre - _EXACT:
                    histogram.add(values)

    def end_pass(self) -> bool:
        """Return whether the values are needed again, in `add_again`."""
        if self._histogram is not None:
            self._bins, self._histogram = self._histogram.bins(), None
        for index in sorted(self._opened, reverse=True):
            finer = self._opened[index].bins()
            self._bins = self._bins[:index].then(finer, self._bins[index + 1 :])
        ranks = [1, *(nearest_rank(percent, self.count) for percent in self._percents)]
        low, high = self._bins.low, self._bins.high
        self._opened = {
            index: _Histogram((int(low[index]) + int(high[index])) // 2)
            for index in set(self._indices(ranks) if self.count else ())
            if low[index] != high[index]
        }
        for index in sorted(self._opened, reverse=True) if self._expected else ():
            for centre, histogram in self._expected.items():
                if centre - _EXACT <= low[index] and high[index] < centre + _EXACT:
                    finer = histogram.near(int(low[index]), int(high[index]))
                    self._bins = self._bins[:index].then(finer, self._bins[index + 1 :])
                    break
        if self._expected:
            self._expected, self._opened = {}, {}
            return self.end_pass()
        return bool(self._opened)

    def add_again(self, values: Int64s) -> None:
        """Take values of a later pass."""
        if not (self._opened and len(values)):
            return
        least, most = values.min(), values.max()
        for index, histogram in self._opened.items():
            low, high = self._bins.low[index], self._bins.high[index]
            if least <= high and most >= low:
                histogram.add(values[(values >= low) & (values <= high)])

    def percentile(self, percent: str) -> int:
        """Return one of `PERCENTILES`, or "100" or "0", in the series' own unit."""
        (index,) = self._indices([max(nearest_rank(percent, self.count), 1)])
        return int(self._bins.low[index])

    def stats(self, *, origin: int = 0) -> Stats | None:
        """Return the statistics in nanoseconds above `origin`, or None if there was no value."""
        if not self.count:
            return None
        mean, sd = self._moments(self.count)
        least, most, *percentiles = (
            self._to_ns(self.percentile(percent) - origin) for percent in ("0", "100", *PERCENTILES)
        )
        return Stats(
            self.count, least, most, self._to_ns(mean - origin), self._to_ns(sd), *percentiles
        )

    def trimmed(self) -> dict[str, Trimmed] | None:
        """Return the table of the smallest so many per cent, the count rounded up."""
        if not self.count:
            return None
        return {
            percent: Trimmed(
                self._to_ns(self.percentile(percent)),
                *map(self._to_ns, self._moments(nearest_rank(percent, self.count))),
            )
            for percent in TRIMS
        }

    def distribution(self, *, origin: int = 0) -> Distribution:
        """Return the histogram in nanoseconds above `origin`."""
        values = (self._bins.low - origin) + self._bins.mean
        unit = self._unit_ns
        return Distribution(values * float(unit.numerator) / unit.denominator, self._bins.count)

    def _to_ns(self, value: int | Fraction) -> float:
        return float(value * self._unit_ns)

    def _indices(self, ranks: list[int]) -> list[int]:
        indices: list[int] = np.searchsorted(np.cumsum(self._bins.count), ranks).tolist()
        return indices

    def _moments(self, count: int) -> tuple[Fraction, Fraction]:
        """Return the mean and sd of the smallest values. The last of them is in an exact bin."""
        middle, last = self._indices([(count + 1) // 2, count])
        bins = self._bins[: last + 1]
        weights = bins.count.astype(np.float64)
        weights[-1] -= bins.count.sum() - count
        origin = int(bins.low[middle])
        values = (bins.low - origin) + bins.mean
        mean = float((weights * values).sum()) / count
        squares = float((weights * (values - mean) ** 2).sum() + bins.squares.sum())
        return origin + Fraction(mean), Fraction(math.sqrt(squares / count))


Named = Mapping[str, Int64s]


def whole(values_ns: Floats) -> Int64s:
    """Return the values that are known, as whole nanoseconds."""
    known = np.empty(len(values_ns), np.int64)
    values_ns = np.ascontiguousarray(values_ns, np.float64)
    return known[: kernels.call("whole", values_ns, len(values_ns), known)]


def settle(series: Mapping[str, Tally], again: Stream[Named]) -> None:
    """End the first pass, and make what further passes exactness needs: mostly none."""
    while unsettled := {name: each for name, each in series.items() if each.end_pass()}:
        for piece in again():
            for name in unsettled.keys() & piece.keys():
                unsettled[name].add_again(piece[name])


def tally(
    stream: Stream[Named], names: Iterable[str], unit_ns: Fraction = Fraction(1)
) -> dict[str, Tally]:
    """Return a settled series for each name."""
    return Rider(stream, lambda piece: piece, names, unit_ns).settled()


class Rider(Generic[Piece]):
    """Counts series during the first pass that is made over a stream for another purpose."""

    def __init__(
        self,
        stream: Stream[Piece],
        values: Callable[[Piece], Named],
        names: Iterable[str],
        unit_ns: Fraction = Fraction(1),
    ) -> None:
        self._stream = stream
        self._values = values
        self._names = tuple(names)
        self._unit_ns = unit_ns
        self._series: dict[str, Tally] | None = None

    def __call__(self) -> Iterator[Piece]:
        """Start a pass."""
        return self._counted() if self._series is None else self._stream()

    def _counted(self) -> Iterator[Piece]:
        series = {name: Tally(self._unit_ns) for name in self._names}
        for piece in self._stream():
            values = self._values(piece)
            for name in series.keys() & values.keys():
                series[name].add(values[name])
            yield piece
        self._series = series

    def settled(self) -> dict[str, Tally]:
        """Return the series. It makes a pass of its own if no other has reached the end."""
        for _ in self() if self._series is None else ():
            pass
        assert self._series is not None
        settle(self._series, lambda: map(self._values, self._stream()))
        return self._series


def distributions(series: Mapping[str, Tally], prefix: str) -> dict[str, Distribution]:
    """Return those that have values, by their path in the summary."""
    return {f"{prefix}.{name}": each.distribution() for name, each in series.items() if each.count}
