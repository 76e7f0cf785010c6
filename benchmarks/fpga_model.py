"""Whether the Verilated timestamper keeps up with a bench at 8 kHz, and times a silent day."""

import time

from rig.timestamper_model import TICK_HZ, TimestamperModel, bench_edges

from benchmarks.results import Figure, Headline, report
from wiretick.inputs.stream import StreamDecoder
from wiretick.timestamper import StimulusConfig, TimestamperConfig

RATE_HZ = 8000
DAY_S = 86400


def _speed(cycles: int, *, skip_idle: bool) -> float:
    """Return simulated seconds for each second of CPU."""
    board = TimestamperModel(skip_idle=skip_idle)
    board.start(TimestamperConfig(stimulus=StimulusConfig(minimum=10**6, spread=10**6)))
    edges = bench_edges(board.now, range(cycles), TICK_HZ // RATE_HZ)
    began = time.process_time()
    board.set_inputs(edges)
    board.run_until(int(edges[-1, 0]))
    return cycles / RATE_HZ / (time.process_time() - began)


def _silent_day_error_ticks() -> int:
    board, decoder = TimestamperModel(), StreamDecoder(wanted=["cycle"])
    decoder.feed(board.start(TimestamperConfig()))
    first, silence = board.now + 3, DAY_S * TICK_HZ + 2
    board.set_inputs([(first, 1, 1), (first + silence, 1, 0)])
    ticks: list[int] = []
    for second in range(100, DAY_S + 101, 100):
        for chunk in decoder.feed(board.run_until(second * TICK_HZ)):
            if chunk.gaps:
                raise SystemExit(f"the silent day has a gap: {chunk.gaps[0].reason}")
            ticks += chunk.edges["cycle"].ticks.tolist() if chunk.edges else []
    before, after = ticks
    return abs(after - before - silence)


def main() -> None:
    skipping, stepping = _speed(10 * RATE_HZ, skip_idle=True), _speed(400, skip_idle=False)
    report(
        "The timestamper's RTL under Verilator",
        """The virtual bench needs the simulated timestamper to keep up with real time. Here it
        records a probe slave's five signals at 8 kHz for 10 s, with the stimulus on, and its CPU
        time on one core is taken. It skips the clock cycles in which nothing happens; the peer is
        the same model, stepping through every one. Last, it must measure the time between two edges
        that are a day apart.""",
        [
            Figure(
                "Speed, against real time",
                skipping,
                "×",
                at_least=1,
                headline=Headline(
                    "Speed of the simulated timestamper, against real time",
                    peer="stepping every clock cycle",
                    theirs=f"{stepping:.3f} ×",
                ),
            ),
            Figure(
                "Speed, against stepping",
                skipping / stepping,
                "×",
                detail=f"{skipping:.2f} against {stepping:.3f} of real time",
            ),
            Figure(
                "Error over a silent day",
                _silent_day_error_ticks(),
                "ticks",
                at_most=0,
                basis="simulated",
            ),
        ],
    )


if __name__ == "__main__":
    main()
