"""A value change dump, from sigrok, a simulator or an analyser."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from wiretick.data import Capture, Int64s, Source
from wiretick.inputs import kernel, text
from wiretick.inputs.channels import tidy_names
from wiretick.inputs.file import InputFile, quoted
from wiretick.inputs.levels import Levels, Stretch, without_repeats
from wiretick.inputs.options import UNIT_EXPONENT, ReadOptions
from wiretick.inputs.signals import Signals, capture_of

MAX_HEADER_BYTES = 32 << 20
MAX_SCOPE_DEPTH = 64

_END_OF_HEADER = re.compile(rb"\$enddefinitions\b")
_TIMESCALE = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?)([munpf]?s)")
_PROBLEMS = {
    1: "{} is not part of a VCD",
    2: "{} changes a signal that the header does not declare",
    3: "time runs backwards, to {}",
    4: "the time {} is too large for 64-bit integers; use a coarser timescale",
}


def read(file: InputFile, options: ReadOptions) -> Capture:
    """Open a dump. Its channels are its signals of one bit."""
    dump = _Dump(file, options)
    source = Source("vcd", dump.tick_ns, tuple(dump.identifiers), origin_ticks=0)
    return capture_of(file, options, Signals(source, dump.scan))


def _read_header(file: InputFile) -> bytes:
    header = bytearray()
    for block in text.blocks(file):
        if end := _END_OF_HEADER.search(block):
            return bytes(header + block[: end.end()])
        header += block
        if len(header) > MAX_HEADER_BYTES:
            raise file.error(f"has a VCD header of more than {MAX_HEADER_BYTES >> 20} MiB")
    raise file.error("ends within its VCD header, before $enddefinitions")


def _declarations(header: bytes) -> Iterator[list[bytes]]:
    words: list[bytes] = []
    for word in header.split():
        # An identifier is any run of printable characters, even this one.
        if word == b"$end" and not (len(words) == 3 and words[0] == b"$var"):
            if words:
                yield words
            words = []
        elif words or word.startswith(b"$"):
            words.append(word)


class _Dump:
    def __init__(self, file: InputFile, options: ReadOptions) -> None:
        self._file = file
        header = _read_header(file)
        self._header_size, self._first_line = len(header), header.count(b"\n") + 1
        self._declared: set[bytes] = set()
        timescale, scopes = "", list[str]()
        paths: dict[bytes, list[tuple[str, str]]] = {}
        for keyword, *words in _declarations(header):
            texts = [word.decode(errors="replace") for word in words]
            if keyword == b"$timescale":
                timescale = "".join(texts)
            elif keyword == b"$scope":
                scopes.append("".join(texts[1:])[:256])
                if len(scopes) > MAX_SCOPE_DEPTH:
                    raise file.error(f"has scopes nested more than {MAX_SCOPE_DEPTH} deep")
            elif keyword == b"$upscope":
                del scopes[-1:]
            elif keyword == b"$var" and len(words) >= 4:
                self._declared.add(words[2])
                if texts[1] == "1" and texts[0] not in ("event", "real", "realtime", "string"):
                    name = " ".join(texts[3:]).replace(" [", "[")
                    paths.setdefault(words[2], []).append((name, ".".join([*scopes, name])))
        if not paths:
            raise file.error("declares no signal of one bit")
        self.tick_ns = self._tick_ns(timescale, options)
        names = tidy_names(_shortest_names(list(paths.values()), options.channel), options.channel)
        self.identifiers = dict(zip(names, paths, strict=True))

    def _tick_ns(self, timescale: str, options: ReadOptions) -> Fraction:
        match = _TIMESCALE.fullmatch(timescale.lower())
        if match and Fraction(match[1]):
            return Fraction(match[1]) * Fraction(10) ** UNIT_EXPONENT[match[2]]
        if options.time_unit:
            return Fraction(10) ** UNIT_EXPONENT[options.time_unit]
        problem = f"has the timescale {quoted(timescale)}" if timescale else "has no $timescale"
        raise self._file.error(f"{problem}; give --time-unit")

    def scan(self, names: Collection[str]) -> Iterator[Stretch]:
        slot_of = {self.identifiers[name]: slot for slot, name in enumerate(names)}
        key_of = kernel.functions().vcd_key
        table = sorted((key_of(code, len(code)), slot_of.get(code, -1)) for code in self._declared)
        keys = np.array([key for key, _ in table], np.uint64)
        slots = np.array([slot for _, slot in table], np.int32)
        parser = kernel.VcdParser(keys.ctypes.data, slots.ctypes.data, len(keys))
        parser.line = self._first_line
        # A signal's last value at one time stands, so the newest time waits for the next block.
        waiting: dict[str, Levels] = {}
        for block in self._body():
            times, changed, values = self._parse(parser, block)
            levels: dict[str, Levels] = {}
            for slot, name in enumerate(names):
                own = changed == slot
                ticks, level = times[own], values[own]
                if name in waiting:
                    ticks = np.append(waiting[name][0], ticks)
                    level = np.append(waiting[name][1], level)
                stands = np.append(ticks[1:] != ticks[:-1], True)[: len(ticks)]
                ticks, level = ticks[stands], level[stands]
                done = np.searchsorted(ticks, parser.time)
                levels[name] = without_repeats(ticks[:done], level[:done])
                waiting[name] = ticks[done:].copy(), level[done:].copy()
            yield Stretch(levels, parser.time)
        yield Stretch(waiting, parser.time)

    def _body(self) -> Iterator[bytes]:
        skip = self._header_size
        for block in text.blocks(self._file):
            if skip < len(block):
                yield self._without_cut_word(block[skip:])
            skip = max(skip - len(block), 0)

    def _without_cut_word(self, block: bytes) -> bytes:
        """Drop a last word that may be the start of another signal's identifier."""
        if not block[-1:].isspace():
            word = block.rsplit(maxsplit=1)[-1]
            starts = (word, word[1:]) if len(word) > 1 and word[:1] != b"#" else ()
            if any(code.startswith(starts) and code not in starts for code in self._declared):
                self._warn_of_truncation()
                return block[: -len(word)]
        return block

    def _warn_of_truncation(self) -> None:
        self._file.warn("the file is truncated; what it holds was read")

    def _parse(
        self, parser: kernel.VcdParser, block: bytes
    ) -> tuple[Int64s, NDArray[np.int32], NDArray[np.uint8]]:
        room = len(block) // 2 + 1
        times, slots = np.empty(room, np.int64), np.empty(room, np.int32)
        levels = np.empty(room, np.uint8)
        if status := kernel.functions().vcd_parse(parser, block, len(block), times, slots, levels):
            word = block[parser.offset :].split(maxsplit=1)[0]
            if parser.offset + len(word) < len(block):
                problem = _PROBLEMS[status].format(quoted(word.decode(errors="replace")))
                raise self._file.error(f"line {parser.line}: {problem}")
            self._warn_of_truncation()
        return times[: parser.count], slots[: parser.count], levels[: parser.count]


def _shortest_names(signals: list[list[tuple[str, str]]], wanted: str | None) -> Iterator[str]:
    """Name each signal as the user does, else by its own name, else by its path."""
    owners = Counter(name for aliases in signals for name in {name for name, _ in aliases})
    for aliases in signals:
        usable = [name for name, _ in aliases if owners[name] == 1] + [path for _, path in aliases]
        yield wanted if wanted is not None and wanted in usable else usable[0]
