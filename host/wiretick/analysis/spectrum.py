"""The spectrum of the time interval error by Welch's method, and the tones in it."""

import math

import numpy as np

from wiretick.analysis.result import Floats, Spectrum
from wiretick.analysis.smoothing import median
from wiretick.data import Int64s
from wiretick.data.summary import Tone

LONGEST_SEGMENT = 1 << 16
MOST_SEGMENTS = 15
FEWEST_CYCLES = 128
TONES = 5
_FLOOR_BINS = 16
_LOBE_BINS = 2
_STANDS_OUT = 10


class Periodogram:
    """Averages segments spread evenly over the cycles. They overlap until the run outgrows them."""

    def __init__(self, first_cycle: int, last_cycle: int) -> None:
        cycles = last_cycle - first_cycle + 1
        self._length = min(1 << (cycles // 4).bit_length() - 1, LONGEST_SEGMENT)
        count = min(math.ceil(2 * cycles / self._length) - 1, MOST_SEGMENTS)
        self._open: dict[int, list[Floats]] = {
            first_cycle + index * (cycles - self._length) // (count - 1): []
            for index in range(count)
        }
        self._window = np.hanning(self._length + 1)[:-1]
        self._centred = np.arange(self._length) - (self._length - 1) / 2
        self._power = np.zeros(self._length // 2 + 1)
        self._averaged = 0

    def add(self, cycle: Int64s, tie_ns: Floats) -> None:
        """Take one piece."""
        last = int(cycle[-1])
        for start in [start for start in self._open if start <= last]:
            end = start + self._length
            rows = slice(np.searchsorted(cycle, start), np.searchsorted(cycle, end - 1, "right"))
            self._open[start].append(np.stack((cycle[rows] - start, tie_ns[rows])))
            if last >= end - 1:
                self._take(*np.hstack(self._open.pop(start)))

    def _take(self, slots: Floats, tie_ns: Floats) -> None:
        if 2 * len(slots) < self._length:
            return
        x = self._centred
        values = tie_ns
        if len(slots) != self._length or not (np.diff(slots) == 1).all():
            values = np.interp(x - x[0], slots, tie_ns)
        # Not `@`, for which BLAS starts threads that spin for longer than the whole sum takes.
        values = values - (values.mean() + x * ((x * values).sum() / (x * x).sum()))
        transform = np.fft.rfft(values * self._window)
        self._power += transform.real**2 + transform.imag**2
        self._averaged += 1

    def finish(self, period_ns: float) -> Spectrum | None:
        """Return the density without its line at zero, or None if every segment is half empty."""
        if not self._averaged:
            return None
        period_s = period_ns * 1e-9
        density = self._power * (2 * period_s / self._averaged / (self._window**2).sum())
        density[-1] /= 2
        frequency_hz = np.arange(len(density)) / (self._length * period_s)
        return Spectrum(frequency_hz[1:], density[1:])


def find_tones(spectrum: Spectrum, least_ns: float) -> tuple[Tone, ...]:
    """Return the strongest lines that stand ten times above the floor on both their sides."""
    density, frequency_hz = spectrum.density_ns2_per_hz, spectrum.frequency_hz
    padded = np.pad(density, 1)
    floors = np.sort(density.reshape(-1, _FLOOR_BINS))[:, _FLOOR_BINS // 2].repeat(_FLOOR_BINS)
    peaks = np.flatnonzero(
        (density > padded[:-2]) & (density >= padded[2:]) & (density > _STANDS_OUT / 2 * floors)
    )
    peaks = peaks[peaks > _LOBE_BINS]
    tones = []
    for peak in peaks[np.argsort(-density[peaks])][: 20 * TONES].tolist():
        start, end = peak - _LOBE_BINS, peak + _LOBE_BINS + 1
        sides = density[max(start - _FLOOR_BINS, 0) : start], density[end : end + _FLOOR_BINS]
        floor = max(median(side) for side in sides if len(side))
        power = np.maximum(density[start:end] - floor, 0) * frequency_hz[0]
        amplitude_ns = math.sqrt(2 * power.sum())
        if density[peak] > _STANDS_OUT * floor and amplitude_ns >= least_ns:
            centre_hz = float(np.average(frequency_hz[start:end], weights=power))
            tones.append(Tone(centre_hz, amplitude_ns))
    return tuple(sorted(tones, key=lambda tone: -tone.amplitude_ns)[:TONES])
