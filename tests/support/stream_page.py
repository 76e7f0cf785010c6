"""A plain reader and model of the timestamper, written from docs/reference/stream-format.md.

It takes nothing from the package or the generator, so that it can judge both.
"""

import struct
import zlib
from collections import namedtuple

MAGIC = bytes.fromhex("F7575453")
EPOCH = 2**25
IDENTIFY, CONFIGURE, START, STOP, SELF_TEST = range(1, 6)
STOPPED, RUNNING, TESTING = range(3)

Edge = namedtuple("Edge", "tick input level")
Settings = namedtuple(
    "Settings",
    "session rising falling filter options seed wait bits trigger_input trigger_min trigger_max",
    defaults=(1, 0xFF, 0xFF, 0, 0, 0, 0, 0, 0, 0, 0),
)
Frame = namedtuple(
    "Frame",
    "version board state token tick_hz sequence start sent dropped levels "
    "settings edges tags last size",
)
_HEADER = struct.Struct("<4xBBBBIIQIIB")
_SETTINGS = struct.Struct("<IBBBBIIBBII")


def with_crc(data):
    return bytes(data) + struct.pack("<I", zlib.crc32(bytes(data)))


def command(code, token, settings=None, *, version=1, padding=34):
    body = bytes([0xC5, version, code, token]) + _SETTINGS.pack(*(settings or Settings()))
    return bytes(padding) + with_crc(body)


def read_frames(data):
    """Reads undamaged bytes, and leaves out a last frame that is not whole."""
    frames, at = [], 0
    try:
        while at < len(data):
            frames.append(_read_frame(data[at : at + 1100]))
            at += frames[-1].size
    except (IndexError, struct.error):
        assert len(data) - at < 1100, "a frame is too long"
    return frames


def _read_frame(data):
    header = _HEADER.unpack_from(data)
    assert data[:4] == MAGIC
    settings = Settings(*_SETTINGS.unpack_from(data, 33))
    start = header[6]
    window, edges, tags, at = start >> 19, [], [], 59
    while (first := data[at]) != 0xC1:
        if first >> 6 == 0b10:
            window = start >> 25 << 6 | first & 63
            at += 1
            continue
        (operand,) = struct.unpack_from("<H", data, at + 1)
        at += 3
        if first == 0xC0:
            tags.append(operand)
        else:
            assert first < 0x80
            tick = window << 19 | (first & 7) << 16 | operand
            edges.append(Edge(tick, first >> 3 & 7, first >> 6))
    last, crc = struct.unpack_from("<II", data, at + 1)
    assert crc == zlib.crc32(data[: at + 5])
    return Frame(*header, settings, edges, tags, start >> 32 << 32 | last, at + 9)


def edges_of(frames):
    return [edge for frame in frames for edge in frame.edges]


def count_events(frames):
    return sum(len(frame.edges) + len(frame.tags) for frame in frames)


def kept_edges(changes, settings, levels=0):
    """The events that a board owes for these changes of its pins. Tags are not decoded."""
    kept = []
    for number in range(8):
        own = [Edge(*change) for change in changes if change[1] == number]
        level = levels >> number & 1
        for edge, following in zip(own, [*own[1:], None], strict=False):
            brief = following is not None and following.tick - edge.tick < 16
            if edge.level == level or (brief and settings.filter >> number & 1):
                continue
            level = edge.level
            if (settings.rising if level else settings.falling) >> number & 1:
                kept.append(edge)
    return sorted(kept)


def check_accounts(frames, owed):
    """Each frame holds just the edges of its span, and its counts tell of all that came before."""
    at = sent = 0
    for number, frame in enumerate(frames):
        assert frame.sequence == frames[0].sequence + number
        assert frame.start // EPOCH == frame.last // EPOCH
        assert number == 0 or frame.start > frames[number - 1].last
        while at < len(owed) and owed[at].tick < frame.start:
            at += 1
        assert (frame.sent, frame.dropped) == (sent, at - sent)
        began = at
        while at < len(owed) and owed[at].tick <= frame.last:
            at += 1
        assert frame.edges == owed[began:at]
        sent += at - began
    assert at == len(owed)


def random_changes(random, first_tick, count, gaps, levels=0):
    """Toggles random inputs, each gap drawn up to one of `gaps`. A gap may be 0."""
    changes, tick, latest = [], first_tick, {}
    while len(changes) < count:
        tick += random.randint(0, random.choice(gaps))
        number = random.randrange(8)
        if latest.get(number) != tick:
            latest[number] = tick
            levels ^= 1 << number
            changes.append(Edge(tick, number, levels >> number & 1))
    return changes


def uart_changes(data, first_tick, bit_ticks, number=2):
    """The changes of an idle line that sends these bytes back to back."""
    bits = [bit for byte in data for bit in (0, *(byte >> n & 1 for n in range(8)), 1)]
    return [
        Edge(first_tick + round(place * bit_ticks), number, bit)
        for place, (before, bit) in enumerate(zip([1, *bits], bits, strict=False))
        if bit != before
    ]


def stimulus_intervals(settings, count):
    """In clock cycles, from the start of the capture."""
    intervals, state = [settings.wait + 1], settings.seed
    while len(intervals) < count:
        intervals.append(settings.wait + 1 + state % 2**settings.bits)
        state ^= state << 13 & 0xFFFFFFFF
        state ^= state >> 17
        state ^= state << 5 & 0xFFFFFFFF
    return intervals
