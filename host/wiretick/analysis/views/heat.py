"""A quantity over the whole run, as a grid of counts."""

import numpy as np

from wiretick.analysis.result import Distribution, Floats
from wiretick.analysis.views import kernel
from wiretick.analysis.views.scale import Scale
from wiretick.data import Int64s
from wiretick.data.summary import Window

_ROWS = 72
_MOST_COLUMNS = 240
_VALUES_PER_COLUMN = 80


class Heat:
    """Counts a series' values by the time at which they occurred. Row 0 holds the lowest."""

    def __init__(self, window: Window, series: Distribution, tick_ns: float) -> None:
        self.time = Scale(window.from_ns, max(window.to_ns, window.from_ns + 1))
        self.scale = Scale.holding([series], tick_ns)
        columns = np.clip(series.counts.sum() // _VALUES_PER_COLUMN, 60, _MOST_COLUMNS)
        self.counts = np.zeros((_ROWS, columns))
        self._bounds = self.scale.value(np.arange(1, _ROWS) / _ROWS)

    def add(self, time_ns: Int64s, value_ns: Floats) -> None:
        """Count each value. A NaN is left out."""
        kernel.heat(self.counts, self._bounds, (self.time.low, self.time.high), time_ns, value_ns)
