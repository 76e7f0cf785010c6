"""10⁸ cycles through the recorder, the analysis and the report, in simulated time."""

import os
import select
import struct
import sys
import tempfile
import threading
import time
import tty
import zlib
from pathlib import Path

import numpy as np
from rig.timestamper_model import COMMAND_TICKS, TICK_HZ, TimestamperModel, bench_edges

from benchmarks._soak import MemoryWatch, peak_mb
from benchmarks.results import Figure, Headline, report
from wiretick import load_bench
from wiretick.bench.recording import derive, recording_into
from wiretick.data.generated import stream as spec
from wiretick.inputs.stream_frames import Frames, FrameScanner

PERIOD_TICKS = 1 << 16
LOOP_CYCLES = 1 << 16
"""The tag comes round after these, and they fill a whole number of the stream's epochs."""
LOOP_TICKS = PERIOD_TICKS * LOOP_CYCLES
EVENTS_PER_CYCLE = 4  # both edges of irq, and the tag's start and value


class LoopingBoard(threading.Thread):
    """The RTL behind a pty. One stretch of its frames is sent again and again, stamped later."""

    def __init__(self, loops: int) -> None:
        super().__init__(daemon=True)
        self.played, self.go = threading.Event(), threading.Event()
        self._port, terminal = os.openpty()
        tty.setraw(terminal)
        self.device = os.ttyname(terminal)
        self._loops, self._rtl, self._scanner = loops, TimestamperModel(), FrameScanner()
        self._more_frames = self._more_ticks = self._more_events = 0

    def run(self) -> None:
        while not self.go.is_set():
            self._answer()
        self._play()
        self.played.set()
        while True:
            self._answer()

    def _answer(self) -> None:
        if select.select([self._port], [], [], 0.05)[0]:
            self._rtl.write(os.read(self._port, 4096))
            self._send(self._run_until(self._rtl.now + COMMAND_TICKS))

    def _run_until(self, tick: int) -> Frames:
        return self._scanner.feed(self._rtl.run_until(tick))

    def _play(self) -> None:
        start = (self._rtl.now >> spec.EPOCH_BITS) + 2 << spec.EPOCH_BITS
        idle_ticks = PERIOD_TICKS // 4  # for an epoch's last frame to come out
        self._send(self._run_until(start + idle_ticks))
        edges = bench_edges(start + idle_ticks + 8, range(LOOP_CYCLES), PERIOD_TICKS)
        self._rtl.set_inputs(edges[np.isin(edges[:, 1], (0, spec.TAG_INPUT))])
        loop = self._run_until(start + LOOP_TICKS + idle_ticks)
        for count in range(self._loops):
            if count:
                self._more_frames += len(loop.headers)
                self._more_ticks += LOOP_TICKS
                self._more_events += len(loop.ticks)
            self._send(loop)

    def _send(self, frames: Frames) -> None:
        data, end = bytearray(frames.raw), 0
        for size, sequence, start, sent, last in frames.headers[
            ["size", "sequence", "start", "sent", "last"]
        ].tolist():
            at, end = end, end + size
            counts = (sequence + self._more_frames, start + self._more_ticks)
            sent = (sent + self._more_events) % 2**32
            struct.pack_into("<IQI", data, at + spec.HEADER_SEQUENCE_OFFSET, *counts, sent)
            struct.pack_into("<I", data, end - 8, (last + self._more_ticks) % 2**32)
            struct.pack_into("<I", data, end - 4, zlib.crc32(data[at : end - 4]))
        with open(self._port, "wb", closefd=False) as port:
            port.write(data)


def main(cycles: int) -> None:
    loops = -(-cycles // LOOP_CYCLES)
    cycles = loops * LOOP_CYCLES
    board = LoopingBoard(loops)
    board.start()
    settings = {
        "timestamper": {"kind": "serial", "device": board.device},
        "channels": {"irq": 0, "tag": 2},
        "master.kind": "watched",
        "period": PERIOD_TICKS * 10**9 // TICK_HZ,
        "warmup": 0,
    }
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "run"
        began_s = time.monotonic()
        with MemoryWatch() as memory, recording_into(load_bench(None, settings), out) as recording:
            instrument = recording.start_instrument()
            board.go.set()
            while not board.played.wait(0.1):
                instrument.activity()
            recording.stop()
            recording.finish()
        recorded_s = time.monotonic()
        run = derive(out)
        derived_s = time.monotonic()
        summary, events = run.summary(), run.manifest["instrument"]["events"]
        if not summary["valid"]:
            raise SystemExit(f"the soak is invalid: {summary['invalid_reasons']}")
        astray = abs(cycles * EVENTS_PER_CYCLE - events) + abs(cycles - summary["events"])
        astray += summary["missed_cycles"] + summary["lost_events"]
        times = f"recorded in {recorded_s - began_s:.0f} s, "
        times += f"analysed and reported in {derived_s - recorded_s:.0f} s"
        report_mb = (out / "report.html").stat().st_size / 1e6
        figures = [
            Figure("Cycles", summary["events"], at_least=1e8, detail=times, basis="simulated"),
            Figure(
                "Events not accounted for",
                astray,
                at_most=0,
                detail=f"of {events:,}",
                headline=Headline("Events that the recorder lost", f"{astray:,} of {events:,}"),
            ),
            Figure("Memory gained while recording", memory.growth_mb, "MB", at_most=50),
            Figure("Peak memory", peak_mb(), "MB", at_most=500),
            Figure("Report", report_mb, "MB", at_most=3, only_if_missed=True),
        ]
    report(
        "Soak of the recorder",
        """A very long run should lose nothing, and need no more memory as it goes. The simulated
        timestamper records 65,536 numbered cycles at 7.6 kHz. That recording is sent through a pty
        again and again with later stamps, as fast as the recorder takes it. The same process then
        analyses the run and writes its report.""",
        figures,
    )


if __name__ == "__main__":
    main(int(float(sys.argv[1])) if sys.argv[1:] else 10**8)
