"""Reads the probe's pins, and annotates each cycle."""

import re
from typing import Any

import sigrokdecode as srd

from .grid import Event, Grid, Placement

IRQ, CYCLE, TAG = range(3)
PERIOD, TAG_VALUE, ON_TIME, LATE, EARLY, MISSED, WARNING = range(7)

TAG_BAUD = 1_000_000
_TAG_PAUSE_BITS = 20
_UNITS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "us": 1e-6, "ns": 1e-9}


class SettingError(Exception):
    """The decoder cannot work with its channels or options."""


def _quantity(option: str, text: str, units: dict[str, float]) -> tuple[float, str]:
    match = re.fullmatch(r"\s*([0-9]+\.?[0-9]*) ?(\S+)\s*", text)
    if not match or match[2] not in units or not float(match[1]):
        raise SettingError(f"{option} {text!r} needs a number and one of {', '.join(units)}")
    return float(match[1]) * units[match[2]], match[2]


class _TagReader:
    """Two bytes at 1 Mbaud, 8N1, the low one first."""

    def __init__(self, samplerate: int) -> None:
        self._bit_samples = samplerate / TAG_BAUD
        self._bits: list[int] = []
        self._byte_start = 0
        self.start = 0

    def next_sample(self) -> int | None:
        """Return the middle of the next bit, or None while a start bit is awaited."""
        if self._byte_start:
            return self._byte_start + int((len(self._bits) % 10 + 0.5) * self._bit_samples)
        return None

    def start_bit(self, sample: int) -> bool:
        """Begin a byte. Returns False if that leaves an earlier tag without its second byte."""
        abandoned = bool(self._bits) and (
            sample - self.start > (10 + _TAG_PAUSE_BITS) * self._bit_samples
        )
        if abandoned or not self._bits:
            self._bits, self.start = [], sample
        self._byte_start = sample
        return not abandoned

    def bit(self, level: int) -> int | None:
        """Take the next bit. Returns the tag if it is whole, and -1 if it is damaged."""
        place = len(self._bits) % 10
        self._bits.append(level)
        bits, damaged = self._bits, (place, level) in ((0, 1), (9, 0))
        if damaged or place == 9:
            self._byte_start = 0
        if not damaged and len(bits) < 20:
            return None
        self._bits = []
        return -1 if damaged else sum(bit << n for n, bit in enumerate(bits[1:9] + bits[11:19]))


class _Pairing:
    """Gives a tag to the latest event before its first start bit, and returns what is settled."""

    def __init__(self) -> None:
        self._open: Event | None = None
        self._is_tag_owed = False

    def event(self, sample: int) -> list[Event]:
        earlier, self._open = self._open, Event(sample, None)
        self._is_tag_owed = earlier is not None and earlier.tag is None
        return [earlier] if earlier else []

    def tag(self, start: int, value: int) -> list[Event]:
        is_owed, self._is_tag_owed = self._is_tag_owed, False
        if self._open is None or start < self._open.sample:
            return []
        tagged = self._open._replace(tag=value)
        # The event may have overtaken the tag of the one before. Its own then follows.
        self._open = tagged if is_owed else None
        return [] if is_owed else [tagged]


class Decoder(srd.Decoder):
    api_version = 3
    id = "wiretick_cycle"
    name = "wiretick cycle"
    longname = "EtherCAT cycles at wiretick's probe slave"
    desc = "Period, tag, and late or missed state of each cycle."
    license = "Apache-2.0"
    inputs = ["logic"]  # noqa: RUF012 (libsigrokdecode wants lists here, and tuples below)
    outputs: list[str] = []  # noqa: RUF012
    tags = ["Clock/timing", "Embedded/industrial"]  # noqa: RUF012
    optional_channels = (
        {"id": "irq", "name": "irq", "desc": "Falls when a frame has written the outputs"},
        {"id": "cycle", "name": "cycle", "desc": "Toggles in each cycle; used without irq"},
        {"id": "tag", "name": "tag", "desc": "The master's counter"},
    )
    options: Any = (
        {"id": "period", "desc": "Nominal period", "default": "auto"},
        {"id": "tolerance", "desc": "Late beyond", "default": "10%"},
    )
    annotations = (
        ("period", "Period"),
        ("tag", "Tag"),
        ("on-time", "On time"),
        ("late", "Late"),
        ("early", "Early"),
        ("missed", "Missed"),
        ("warning", "Warning"),
    )
    annotation_rows = (
        ("periods", "Period", (PERIOD,)),
        ("tags", "Tag", (TAG_VALUE,)),
        ("states", "State", (ON_TIME, LATE, EARLY)),
        ("misses", "Missed", (MISSED,)),
        ("warnings", "Warning", (WARNING,)),
    )

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._samplerate = 0

    def start(self) -> None:
        self._output = self.register(srd.OUTPUT_ANN)

    def metadata(self, key: int, value: int) -> None:
        if key == srd.SRD_CONF_SAMPLERATE:
            self._samplerate = value

    def decode(self) -> None:
        if not self._samplerate:
            raise SettingError("the capture has no sample rate")
        if not (self.has_channel(IRQ) or self.has_channel(CYCLE)):
            raise SettingError("connect irq or cycle")
        grid = self._new_grid()
        edge = {IRQ: "f"} if self.has_channel(IRQ) else {CYCLE: "e"}
        reader = _TagReader(self._samplerate) if self.has_channel(TAG) else None
        if reader and self._samplerate < 4 * TAG_BAUD:
            self._annotate(0, 1, WARNING, "Tags need 4 MHz or more", "No tags")
            reader = None
        previous, pairing = None, _Pairing()
        while True:
            conditions: list[dict[Any, Any]] = [edge]
            if reader:
                middle = reader.next_sample()
                conditions.append({"skip": middle - self.samplenum} if middle else {TAG: "f"})
            pins = self.wait(conditions)
            now, events = self.samplenum, []
            if self.matched[0]:
                if previous is not None:
                    self._annotate(previous, now, PERIOD, *self._durations(now - previous))
                events += pairing.event(now) if reader else [Event(now, None)]
                previous = now
            if reader and (tag := self._read_tag(reader, pins[TAG])) is not None:
                events += pairing.tag(reader.start, tag)
            for event in events:
                for placement in grid.add(event):
                    self._show(placement)

    def _new_grid(self) -> Grid:
        period = None
        if self.options["period"] != "auto":
            period = _quantity("period", self.options["period"], _UNITS)[0] * self._samplerate
        amount, unit = _quantity("tolerance", self.options["tolerance"], _UNITS | {"%": 0.01})

        def tolerance(period: float) -> float:
            asked = amount * (period if unit == "%" else self._samplerate)
            return min(max(asked, 1.5), 0.45 * period)

        return Grid(period, tolerance)

    def _read_tag(self, reader: _TagReader, level: int) -> int | None:
        now, start = self.samplenum, reader.start
        if (middle := reader.next_sample()) is None:
            if self.matched[1] and not reader.start_bit(now):
                self._annotate(start, start + 1, WARNING, "Unreadable tag", "Tag?")
            return None
        if now < middle or (tag := reader.bit(level)) is None:
            return None
        if tag < 0:
            self._annotate(start, now, WARNING, "Unreadable tag", "Tag?")
            return None
        self._annotate(start, now, TAG_VALUE, f"Tag {tag}", str(tag))
        return tag

    def _show(self, placement: Placement) -> None:
        """A state spans the period that its event ends."""
        end = placement.event.sample
        start = end if placement.previous is None else placement.previous
        if placement.missed:
            self._annotate(start, end, MISSED, f"Missed {placement.missed}", "M")
        if placement.lateness is None:
            self._annotate(start, end, WARNING, "Keeps no steady period", "?")
        elif placement.on_time:
            self._annotate(start, end, ON_TIME, "On time", "OK")
        else:
            kind, word = (LATE, "Late") if placement.lateness > 0 else (EARLY, "Early")
            amounts = self._durations(round(abs(placement.lateness)))
            self._annotate(start, end, kind, *(f"{word} by {x}" for x in amounts), word, word[0])

    def _durations(self, samples: int) -> tuple[str, str]:
        """Spell a time to the nanosecond, and in short."""
        time_ns = samples * 1e9 / self._samplerate
        places, unit = next(
            ((n, unit) for n, unit in ((9, "s"), (6, "ms"), (3, "us")) if time_ns >= 10**n),
            (0, "ns"),
        )
        value = time_ns / 10**places
        return f"{value:.{places}f} {unit}", f"{value:.4g} {unit}"

    def _annotate(self, start: int, end: int, kind: int, *texts: str) -> None:
        self.put(start, end, self._output, [kind, list(texts)])
