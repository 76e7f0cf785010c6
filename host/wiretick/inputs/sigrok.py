"""A sigrok session file: a zip of `metadata` and of samples."""

import re
from collections.abc import Collection, Iterator
from fractions import Fraction
from functools import partial

import numpy as np
from numpy.typing import NDArray

from wiretick.data import Capture, Int64s, Source
from wiretick.inputs import kernel
from wiretick.inputs.analog import TICKS_PER_SAMPLE
from wiretick.inputs.archive import Archive
from wiretick.inputs.channels import CYCLE_ROLES, tidy_names
from wiretick.inputs.file import BLOCK_BYTES, InputFile, quoted
from wiretick.inputs.levels import Stretch, without_repeats
from wiretick.inputs.options import ReadOptions, parse_rate
from wiretick.inputs.signals import Signals, capture_of

MAX_METADATA_BYTES = 1 << 20
MAX_UNIT_SIZE = 8
_STRETCH_CHANGES = 1 << 17
_FLOAT = np.dtype("<f4")


def read(file: InputFile, options: ReadOptions) -> Capture:
    """Open a session of format version 1 or 2."""
    session = _Session(file, options)
    rate_hz = _sample_rate(file, options, session.settings.get("samplerate"))
    source = Source(
        "sigrok",
        10**9 / rate_hz / session.ticks_per_sample,
        (*session.bits, *session.analog),
        origin_ticks=0,
        details={"sample_rate_hz": float(rate_hz)},
    )
    analog = {name: partial(session.samples, name) for name in session.analog}
    return capture_of(file, options, Signals(source, session.scan, analog))


def _sample_rate(file: InputFile, options: ReadOptions, stated: str | None) -> Fraction:
    stated_hz = parse_rate(stated or "")
    if rate_hz := options.sample_rate_hz or stated_hz:
        if stated and stated_hz and stated_hz != rate_hz:
            file.warn(f"--sample-rate was used in place of the file's own {quoted(stated)}")
        return rate_hz
    problem = f"has the sample rate {quoted(stated)}" if stated else "states no sample rate"
    raise file.error(f"{problem}; give --sample-rate, such as 24MHz")


def _read_settings(file: InputFile, archive: Archive) -> dict[str, str]:
    if "metadata" not in archive.members:
        if "meta.json" in archive.members:
            raise file.error("is a Saleae .sal capture; export its raw data as CSV or binary")
        if "[Content_Types].xml" in archive.members or "mimetype" in archive.members:
            raise file.error("is a workbook; save the sheet as CSV")
        if file.warnings:
            raise file.error(
                "is a truncated zip file, and sigrok's metadata is not in what is left"
            )
        raise file.error("is a zip file but no sigrok session; unpack it")
    data = b""
    for block in archive.blocks(["metadata"]):
        if len(data := data + block) > MAX_METADATA_BYTES:
            raise file.error(f"has more than {MAX_METADATA_BYTES >> 20} MiB of metadata")
    settings: dict[str, str] = {}
    for line in data.decode(errors="replace").splitlines():
        if line.strip().lower() == "[device 2]":
            file.warn("only the first of its devices was read")
            break
        key, _, value = line.partition("=")
        settings[key.strip().lower()] = re.sub(r"\\([s\\])", _unescaped, value.strip())
    return settings


def _unescaped(match: re.Match[str]) -> str:
    return " " if match[1] == "s" else match[1]


class _Session:
    def __init__(self, file: InputFile, options: ReadOptions) -> None:
        self._file = file
        self._archive = Archive(file)
        self.settings = _read_settings(file, self._archive)
        self._logic_members = self._members(self.settings.get("capturefile", "logic-1"))
        self._unit_size = self._read_unit_size() if self._logic_members else 0
        probes = {n: name for n, name in self._named("probe") if 1 <= n <= 8 * self._unit_size}
        if not probes:
            probes = {n + 1: str(n) for n in range(8 * self._unit_size)}
        analog = dict(self._named("analog"))
        names = tidy_names([*probes.values(), *analog.values()], options.channel)
        if not names:
            raise file.error("holds no samples")
        self.bits = {name: number - 1 for name, number in zip(names, probes, strict=False)}
        self.analog = dict(zip(names[len(probes) :], analog, strict=True))
        chosen = options.channel or next((name for name in CYCLE_ROLES if name in names), None)
        self.ticks_per_sample = TICKS_PER_SAMPLE if analog and chosen not in self.bits else 1

    def _named(self, prefix: str) -> list[tuple[int, str]]:
        matches = (re.fullmatch(prefix + "([0-9]{1,3})", key) for key in self.settings)
        return sorted((int(match[1]), self.settings[match[0]]) for match in matches if match)

    def _read_unit_size(self) -> int:
        stated = self.settings.get("unitsize", "")
        if stated not in map(str, range(1, MAX_UNIT_SIZE + 1)):
            raise self._file.error(
                f"has the unitsize {quoted(stated)}; 1 to {MAX_UNIT_SIZE} bytes can be read"
            )
        return int(stated)

    def _members(self, stem: str) -> list[str]:
        if stem in self._archive.members:
            return [stem]
        pattern = re.compile(re.escape(stem) + "-([0-9]{1,9})")
        matches = filter(None, map(pattern.fullmatch, self._archive.members))
        numbered = sorted((int(match[1]), match[0]) for match in matches)
        for expected, (number, _) in enumerate(numbered, 1):
            if number != expected:
                raise self._file.error(f"lacks its samples {quoted(f'{stem}-{expected}')}")
        return [name for _, name in numbered]

    def _whole_samples(self, members: list[str], size: int) -> Iterator[tuple[int, int, bytes]]:
        """Yield the first sample's number, how many there are, and bytes that start with them."""
        first, rest = 0, b""
        for block in self._archive.blocks(members):
            data = rest + block
            count = len(data) // size
            rest = data[count * size :]
            if count:
                yield first, count, data
                first += count

    def scan(self, names: Collection[str]) -> Iterator[Stretch]:
        mask = sum(1 << self.bits[name] for name in names)
        room = _STRETCH_CHANGES + BLOCK_BYTES + MAX_UNIT_SIZE
        index, state = np.empty(room, np.int64), np.empty(room, np.uint64)
        held = end = 0
        for first, count, data in self._whole_samples(self._logic_members, self._unit_size):
            outputs = index[held:], state[held:]
            found = kernel.functions().logic_changes(data, count, self._unit_size, mask, *outputs)
            index[held : held + found] += first
            held, end = held + found, first + count - 1
            if held >= _STRETCH_CHANGES:
                yield self._stretch(names, index[:held], state[:held], end)
                held = 0
        yield self._stretch(names, index[:held], state[:held], end)

    def _stretch(
        self, names: Collection[str], index: Int64s, state: NDArray[np.uint64], end: int
    ) -> Stretch:
        ticks = index * self.ticks_per_sample
        levels = {
            name: without_repeats(ticks, (state >> self.bits[name] & 1).astype(np.uint8))
            for name in names
        }
        return Stretch(levels, end * self.ticks_per_sample)

    def samples(self, name: str) -> Iterator[tuple[Int64s, NDArray[np.float32]]]:
        members = self._members(f"analog-1-{self.analog[name]}")
        for first, count, data in self._whole_samples(members, _FLOAT.itemsize):
            ticks = np.arange(first, first + count) * self.ticks_per_sample
            yield ticks, np.frombuffer(data, _FLOAT, count)
