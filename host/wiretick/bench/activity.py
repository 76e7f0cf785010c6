"""What the instrument has seen so far, and what a run tells its caller meanwhile."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Activity:
    """The cycle's channel, in the instrument's own time, which may lag behind the wall clock."""

    events: int | None = None
    """None where the instrument cannot count them while it records."""
    since_first_ns: int | None = None
    """None until there has been an event."""
    silence_ns: int = 0
    """Since the last event."""
    longest_period_ns: int = 0
    """Of those measured. The silence counts, since the period that it begins is longer still."""
    sees_sends: bool = False
    """It sees the frames within the master's machine, so no loose wire explains a silence."""


@dataclass(frozen=True)
class Progress:
    """How far a run is."""

    phase: Literal["starting", "recording", "analysing"]
    fraction: float
    """From 0 to 1."""
    duration_ns: int
    events: int | None = None
