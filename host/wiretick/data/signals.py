"""The signals of a bench: what each one means, and which of its edges are its events."""

from dataclasses import dataclass

from wiretick.data.recording import Edge


@dataclass(frozen=True)
class Signal:
    """One wire between the probe, the host and the instrument."""

    meaning: str
    edge: Edge = "rising"
    """The edges that are measured unless the user asks for others."""
    marks_cycle: bool = False
    """It has one event for each of the master's frames."""


SIGNALS = {
    "irq": Signal("the slave controller has a frame's outputs", "falling", marks_cycle=True),
    "cycle": Signal("the firmware has taken them", "both", marks_cycle=True),
    "tag": Signal("the master's cycle counter, as serial bytes"),
    "echo": Signal("the stimulus, back from its way through the master"),
    "sync0": Signal("the distributed clock's pulse"),
    "stimulus": Signal("a level that the instrument toggles at random"),
    "response": Signal("the host's answer to each edge of the stimulus", "both"),
    "reference": Signal("a better clock, which corrects the instrument's"),
}
"""In the order of the timestamper's inputs, as the wiring guide connects them."""

CYCLE_SIGNALS = tuple(name for name, signal in SIGNALS.items() if signal.marks_cycle)
"""The better one first: no firmware can delay `irq`."""


def default_edge(channel: str) -> Edge:
    """Return the edges that are a channel's events. Those of a channel of unknown name rise."""
    return SIGNALS[channel].edge if channel in SIGNALS else "rising"
