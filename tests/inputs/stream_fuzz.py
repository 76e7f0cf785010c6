"""Feeds the reader mangled streams, most with their CRCs put right: stream_fuzz.py COUNT."""

import random
import resource
import sys
import warnings
from pathlib import Path

from rig.timestamper_model import TICK_HZ, bench_edges
from tests.support import stream_page as page
from tests.support.board_streams import FIRST_TICK, capture, edges_in, pieces_of

from wiretick.errors import InputError
from wiretick.inputs.stream import CHANNEL_NAMES, open_stream
from wiretick.timestamper import TimestamperConfig


def mangle(chance, pieces):
    pieces = list(pieces)
    for _ in range(chance.randint(1, 6)):
        number, other = chance.randrange(len(pieces)), chance.choice(pieces)
        body = bytearray(pieces[number][:-4])
        at = chance.randrange(4, chance.choice((41, 41, max(len(body), 5))))
        size = chance.choice((1, 1, 4))
        body[at : at + size] = chance.choice([chance.randbytes(size), bytes(size), b"\xff" * size])
        choices = [page.with_crc(body)] * 5 + [other, b"", bytes(body), page.MAGIC * 300]
        pieces[number] = chance.choice(choices)
    return b"".join(pieces)


def check(path):
    """Whatever is read keeps the promises that the analysis relies on."""
    watched = 0
    for chunk in open_stream(path).chunks(CHANNEL_NAMES):
        assert chunk.end_ticks >= watched
        assert all(watched <= edge.tick <= chunk.end_ticks for edge in edges_in([chunk]))
        assert all(gap.start_ticks <= gap.end_ticks for gap in chunk.gaps)
        watched = chunk.end_ticks


def main(count):
    warnings.simplefilter("error")
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (30 + count // 20,) * 2)
    cycles = bench_edges(FIRST_TICK, range(12), TICK_HZ // 20).tolist()
    marks = [(FIRST_TICK + n * (TICK_HZ // 2 + 4000), 7, ~n & 1) for n in range(8)]
    originals = [
        pieces_of(capture(cycles, TimestamperConfig())),
        pieces_of(capture(marks, TimestamperConfig(reference="1pps"))),
    ]
    path, read = Path("fuzzed.bin"), 0
    for seed in range(count):
        chance = random.Random(seed)
        path.write_bytes(mangle(chance, chance.choice(originals)))
        try:
            check(path)
            read += 1
        except InputError:
            pass
        except Exception as error:
            error.add_note(f"with seed {seed}")
            raise
    assert read > count / 2


if __name__ == "__main__":
    main(int(sys.argv[1]))
