"""Streams from the Verilated board, and what the package's reader makes of them."""

from itertools import pairwise

import numpy as np
from rig.timestamper_model import TICK_HZ, TimestamperModel

from tests.support import stream_page as page
from wiretick.inputs.stream import CHANNEL_NAMES, StreamDecoder
from wiretick.timestamper import TimestamperConfig

EVERY_EDGE = TimestamperConfig(edges=dict.fromkeys(CHANNEL_NAMES, "both"), decode_tags=False)
FIRST_TICK = TICK_HZ // 500  # by then the board has started


def capture(rows, config=EVERY_EDGE, **options):
    board = TimestamperModel(**options)
    data = board.start(config)
    board.set_inputs(rows)
    data += board.run_until(int(rows[-1][0]) + 20_000) + board.stop()
    # A paced link takes a while to empty the queue.
    return data + (board.run_until(board.now + TICK_HZ // 5) if "pace_link" in options else b"")


def decode(data, piece=None):
    decoder, piece = StreamDecoder(), piece or max(len(data), 1)
    chunks = [c for at in range(0, len(data), piece) for c in decoder.feed(data[at : at + piece])]
    return chunks + decoder.finish()


def edges_in(chunks):
    return sorted(
        page.Edge(tick, CHANNEL_NAMES.index(name), int(level))
        for chunk in chunks
        for name, edges in chunk.edges.items()
        for tick, level in zip(edges.ticks.tolist(), edges.rising, strict=True)
    )


def tags_in(chunks):
    tags = [np.stack((c.tags.ticks, c.tags.value), axis=1) for c in chunks if c.tags]
    return [tuple(row) for rows in tags for row in rows.tolist()]


def gaps_in(chunks):
    return [gap for chunk in chunks for gap in chunk.gaps]


def pieces_of(data):
    """Cuts undamaged bytes between their frames."""
    ends = np.cumsum([0, *(frame.size for frame in page.read_frames(data))])
    return [data[begin:end] for begin, end in pairwise(ends)]
