"""Compares what each wire carries with what the bench file says that it carries."""

from collections.abc import Iterator, Mapping

from wiretick.bench import Bench
from wiretick.bench.survey import InputEdges, Survey
from wiretick.doctor.checks import Check
from wiretick.doctor.shapes import BOUNCE_NS, Shape, debounced, recognise

_SILENT_IF = {
    "tag": "the master sends no counter",
    "echo": "the master does not echo the stimulus",
    "sync0": "the master has not started the distributed clock",
}
"""With a master that is not ours, these can be silent on a sound wire."""
_START_IT = "Start the master first, or add --start-master if that is safe."
_RINGING_FIX = (
    "Shorten the wire, run a ground wire beside it, and put 33 to 100 Ω in series at its source."
)


def check_wiring(survey: Survey, bench: Bench) -> Iterator[Check]:
    """Yield one check for each signal of the bench, or one of the frames if it has no wires."""
    if not bench.instrument_driver.has_pins:
        yield _frames(survey, bench)
        return
    cleaned = {source: debounced(wire) for source, wire in survey.wires.items()}
    wires = {source: wire for source, (wire, _) in cleaned.items()}
    wiring = bench.wiring
    stimulus = wires.get(wiring.get("stimulus", ""))
    known = {wiring.get("stimulus"), wiring.get("reference")}
    if not any(len(wire.time_ns) for source, wire in wires.items() if source not in known):
        yield _all_silent(survey)
        return
    shapes = {}
    for source, wire in wires.items():
        shape = recognise(wire, [other for other in wires.values() if other is not wire], stimulus)
        answers = shape.signal == "echo" and bench.master_driver.responds
        shapes[source] = Shape("response", shape.inverted) if answers else shape
    shapes |= {wiring[name]: Shape(name) for name in ("stimulus", "reference") if name in wiring}

    for signal, source in wiring.items():
        wire, bounces = cleaned[source]
        check = _identify(signal, wire, shapes, bench)
        if check.state == "ok" and bounces:
            found = f"{_place(source)} rings: {bounces:,} edges bounce within {BOUNCE_NS} ns"
            filtered = signal in bench.timestamper.glitch_filter
            check = Check(signal, "advice" if filtered else "fault", found, _RINGING_FIX)
        yield check


def _frames(survey: Survey, bench: Bench) -> Check:
    if survey.cycling:
        return Check("frames", "ok", "process data are flowing")
    fix = bench.instrument_driver.when_idle
    if bench.master_driver.launched and not survey.started_master:
        return Check("frames", "fault", "no process data were seen", f"{_START_IT} Also {fix}.")
    return Check("frames", "fault", "no process data were seen", f"{fix[0].upper()}{fix[1:]}.")


def _all_silent(survey: Survey) -> Check:
    fix = "Check the ground wire, the probe's power and its firmware."
    if not survey.started_master:
        fix = f"{_START_IT} {fix}"
    return Check("wiring", "fault", "no input changes", fix)


def _place(source: int | str) -> str:
    return f"input {source}" if isinstance(source, int) else f"channel {source}"


def _identify(
    signal: str, wire: InputEdges, shapes: Mapping[int | str, Shape], bench: Bench
) -> Check:
    source = bench.wiring[signal]
    shape, place, edges = shapes[source], _place(source), len(wire.time_ns)
    if edges and shape.signal == signal:
        if not shape.inverted:
            return Check(signal, "ok", f"{place} has {edges:,} edges of the right shape")
        fix = "Take out any inverting buffer."
        if signal in ("irq", "sync0"):
            fix += " The EEPROM sets this pin's polarity, so write the probe's image again."
        return Check(signal, "fault", f"{place} is inverted", fix)

    found = f"{place} carries {shape.signal}" if shape.signal else f"{place} is dead"
    for other, its in shapes.items():
        if its.signal == signal and other != source:
            swapped = shape.signal is not None and bench.wiring.get(shape.signal) == other
            fix = f"Swap the wires of {place} and" if swapped else f"Move that wire to {place} from"
            found += f", and {signal} is on {_place(other)}"
            return Check(signal, "fault", found, f"{fix} {_place(other)}.")
    if edges and shape.signal is None:
        found = f"{place} has {edges:,} edges, which look like none of the probe's signals"
        return Check(signal, "unknown", found, "Look at it with an oscilloscope.")
    fix = f"Connect {signal} to {place}, as the wiring tables show."
    if signal in ("echo", "response"):
        fix += " It answers stimulus, so check that wire too."
    if not edges and signal in _SILENT_IF and not bench.master_driver.ours:
        return Check(signal, "advice", f"{found}, unless {_SILENT_IF[signal]}", fix)
    return Check(signal, "fault", found, fix)
