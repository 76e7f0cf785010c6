"""Writes a scene as the timestamper and the recorder would, by docs/reference/stream-format.md."""

import itertools
import struct
import zlib

from wiretick.data.generated import stream as spec
from wiretick.inputs.stream import CHANNEL_NAMES
from wiretick.runs import RunWriter

EPOCH = 1 << spec.EPOCH_BITS


def _events(scene):
    for chunk in scene.chunks():
        values = iter(chunk.tags.value.tolist() if chunk.tags else ())
        merged = sorted(
            (ticks, CHANNEL_NAMES.index(name), level)
            for name, edges in chunk.edges.items()
            for ticks, level in zip(edges.ticks.tolist(), edges.rising.tolist(), strict=True)
        )
        for ticks, number, level in merged:
            yield ticks, number, level, next(values) if number == spec.TAG_INPUT else None


def frames_of(scene, silent_epochs=0):
    """Returns the frames of a capture: one for each 64 edges, and the heartbeats after them."""
    wired = sum(1 << CHANNEL_NAMES.index(pin) for pin in scene.pins) | 1
    settings = struct.pack(spec.SETTINGS_STRUCT, 7, wired, wired, 0, spec.OPTION_TAG, *[0] * 6)
    frames, sent = [], 0

    def add(state, start, last, events):
        nonlocal sent
        fields = (spec.BOARD_ULX3S, state, 1, 500_000_000, len(frames), start, sent, 0, 0)
        frame = struct.pack(spec.HEADER_STRUCT, spec.MAGIC, spec.VERSION, *fields) + settings
        window = start >> 19
        for ticks, number, level, tag in events:
            if ticks >> 19 != window:
                window = ticks >> 19
                frame += bytes([spec.RECORD_WINDOW | window & 63])
            frame += struct.pack("<BH", level << 6 | number << 3 | ticks >> 16 & 7, ticks & 0xFFFF)
            frame += b"" if tag is None else struct.pack("<BH", spec.RECORD_TAG, tag)
            sent += 1 if tag is None else 2
        frame += struct.pack("<BI", spec.RECORD_END, last & 0xFFFFFFFF)
        frames.append(frame + struct.pack("<I", zlib.crc32(frame)))

    for epoch, group in itertools.groupby(_events(scene), lambda event: event[0] // EPOCH):
        events, start = list(group), epoch * EPOCH
        if not frames:
            add(spec.STATE_STOPPED, start - EPOCH, start - 1, [])
        for first in range(0, len(events), 64):
            more = first + 64 < len(events)
            last = events[first + 64][0] - 1 if more else (epoch + 1) * EPOCH - 1
            add(spec.STATE_RUNNING, start, last, events[first : first + 64])
            start = last + 1
    for state in [spec.STATE_RUNNING] * silent_epochs + [spec.STATE_STOPPED]:
        add(state, start, start + EPOCH - 1, [])
        start += EPOCH
    return frames


def run_writer(folder, scene, **conditions):
    """Gives the writer of a run whose `stream.bin` is still to come."""
    return RunWriter(
        folder,
        bench={"name": "simulated"},
        files={"stream": "stream.bin"},
        channels={pin: CHANNEL_NAMES.index(pin) for pin in {"irq", *scene.pins}},
        conditions={"nominal_period_ns": scene.period_ns, **conditions},
    )
