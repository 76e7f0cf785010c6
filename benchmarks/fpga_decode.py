"""How fast the host decodes the timestamper's stream."""

import tempfile
import time
import zlib
from collections.abc import Callable
from pathlib import Path

from rig.timestamper_model import TICK_HZ, TimestamperModel, bench_edges

from benchmarks.results import Figure, Headline, report
from wiretick.inputs.stream import CHANNEL_NAMES, open_stream
from wiretick.timestamper import TimestamperConfig

SECONDS, RATE_HZ = 30, 8000
EVENTS_PER_CYCLE = 7  # irq twice, cycle, echo, sync0, and the tag's start and value


def _stream() -> bytes:
    board = TimestamperModel()
    pieces = [board.start(TimestamperConfig())]
    first = board.now
    for second in range(SECONDS):
        cycles = range(second * RATE_HZ, (second + 1) * RATE_HZ)
        board.set_inputs(bench_edges(first, cycles, TICK_HZ // RATE_HZ))
        pieces.append(board.run_until(first + (second + 1) * TICK_HZ))
    return b"".join(pieces) + board.stop()


def _decode(path: Path) -> int:
    events = 0
    for chunk in open_stream(path).chunks(CHANNEL_NAMES):
        events += sum(len(edges.ticks) for edges in chunk.edges.values())
        events += len(chunk.tags.ticks) if chunk.tags else 0
    return events


def _least_cpu_s(work: Callable[[], object]) -> float:
    times = []
    for _ in range(7):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def main() -> None:
    events = SECONDS * RATE_HZ * EVENTS_PER_CYCLE
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stream.bin")
        size = path.write_bytes(_stream())
        if _decode(path) != events:
            raise SystemExit("the decoder did not find every event")
        decode_s = _least_cpu_s(lambda: _decode(path))
        crc_s = _least_cpu_s(lambda: zlib.crc32(path.read_bytes()))
    ours, theirs = f"{decode_s * 1e3:.1f} ms", f"{crc_s * 1e3:.1f} ms"
    report(
        "Decoding the timestamper's stream",
        f"""The simulated timestamper records {SECONDS} s of a probe slave's five signals at 8 kHz,
        which is {events:,} events. `open_stream` reads that file, checks every frame and returns
        the edges and the tags. The peer shows the least that any reader must do: it reads the file
        and takes zlib's CRC-32 of it. Each time is the least CPU time of 7 runs.""",
        [
            Figure(
                "Events decoded",
                events / decode_s / 1e6,
                "M/s",
                at_least=20,
                headline=Headline(
                    f"Decoding {events:,} events", ours, "the checksum alone", theirs
                ),
            ),
            Figure(
                "Time, against the checksum alone",
                decode_s / crc_s,
                "×",
                detail=f"{ours} against {theirs}",
            ),
            Figure(
                "Share of the 300 kB/s link",
                size / SECONDS / 3000,
                "%",
                at_most=70,
                detail="a stimulus at its fastest adds 2 %",
                basis="simulated",
            ),
        ],
    )


if __name__ == "__main__":
    main()
