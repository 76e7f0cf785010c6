"""The kinds of instrument. Each has a driver, which holds all that is particular to it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from wiretick.bench.instruments.base import Instrument
from wiretick.bench.instruments.capture import FrameCapture
from wiretick.bench.instruments.fpga import Fpga, SimulatedFpga
from wiretick.bench.instruments.sigrok import Analyser

if TYPE_CHECKING:
    from wiretick.bench.description import Bench
    from wiretick.runs import RunWriter

__all__ = ["INSTRUMENTS", "Instrument", "instrument_for"]

INSTRUMENTS: dict[str, type[Instrument]] = {
    "virtual": SimulatedFpga,
    "serial": Fpga,
    "sigrok": Analyser,
    "capture": FrameCapture,
}
"""By the bench file's `timestamper.kind`."""


@contextlib.contextmanager
def instrument_for(
    bench: Bench, writer: RunWriter, scratch: Path, simulated_port: Path | None, *, every_edge: bool
) -> Iterator[Instrument]:
    """Record into the run for the length of the block, and note in its manifest what with."""
    driver = bench.instrument_driver
    instrument = driver.create(bench, writer, scratch, simulated_port, every_edge=every_edge)
    try:
        instrument.start()
        yield instrument
    finally:
        instrument.stop()
