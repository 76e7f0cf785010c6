"""What a bench file may ask of the master. docs/reference/master.md describes each option."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from wiretick.units import UNIT_NS, Duration, SignedDuration

TUNINGS = "PMCS"
_IDENTITY = re.compile(r"\s*0x([0-9a-f]{1,8})\s*:\s*0x([0-9a-f]{1,8})\s*", re.IGNORECASE)
_MAX_ALLOWED = 200
_LONGEST_NS = UNIT_NS["h"]

_Gain = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]


class MasterOptions(BaseModel):
    """How the master runs. Durations are nanoseconds, or text with a unit."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    tuning: str = "PMCS"
    """Any of P (priority), M (locked memory), C (own CPU) and S (spinning sleep), or `none`."""
    priority: Annotated[int, Field(ge=1, le=99)] = 99
    cpu: Annotated[int, Field(ge=0, le=1023)] | None = None
    """The CPU for C. None: the last isolated one, or else the last that the master may use."""
    spin: Duration = 50_000
    sched_deadline: bool = False
    deadline_runtime: Duration | None = None
    """None: 70 % of the period."""
    busy_poll: bool = False
    sleep: Literal["absolute", "relative"] = "absolute"
    clock: Literal["counter", "monotonic", "realtime"] = "counter"
    overrun: Literal["skip", "catch-up"] = "skip"

    bus: bool = True
    """False: the loop runs and logs, but sends nothing."""
    exchange: Literal["pipelined", "wait"] = "pipelined"
    receive_timeout: Duration | None = None
    """How long `wait` waits for the frame. None: half of the period."""
    allow_slaves: Annotated[tuple[str, ...], Field(max_length=_MAX_ALLOWED)] = ()
    """Slaves other than the probe that may be taken to OP, each as `0xVENDOR:0xPRODUCT`."""

    work: Duration = 0
    work_variation: Duration = 0
    work_before_send: bool = False
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 1

    compensation: Literal["none", "baseline", "subtasks", "adaptive"] = "none"
    """Any but `none` takes the place of the fixed spin of S."""
    jmax: Duration | None = None
    """None: measured before the first cycle."""
    subtask_period: Duration | None = None
    """None: the optimum, from the service time measured before the first cycle."""

    dc: Literal["off", "free", "lock"] = "off"
    """`free` starts SYNC0; `lock` also steers the cycle to it."""
    dc_shift: Duration | None = None
    """How long before SYNC0 a punctual frame arrives. None: half of the period."""
    dc_kp: _Gain = 0.01
    dc_ki: _Gain = 0.000025

    control: Path | None = None
    """The socket of the control interface."""
    cache: Literal["lock-free", "mutex", "delayed"] = "lock-free"
    cache_guard: Duration = 100_000

    stall: Duration = 0
    """A fault: the loop oversleeps by this long, once in every `stall_every`."""
    stall_every: Duration = UNIT_NS["s"]
    clock_step: SignedDuration = 0
    """A fault: the loop's clock jumps by this much, `clock_step_at` after the warm-up."""
    clock_step_at: Duration = UNIT_NS["s"]

    @field_validator("tuning")
    @classmethod
    def _spell_tuning(cls, text: str) -> str:
        letters = text.strip().upper()
        if letters == "NONE":
            return "none"
        if not letters or set(letters) - set(TUNINGS):
            raise ValueError(f"{text!r} is not a tuning; write any of the letters PMCS, or none")
        return "".join(letter for letter in TUNINGS if letter in letters)

    @field_validator("allow_slaves")
    @classmethod
    def _spell_identities(cls, identities: tuple[str, ...]) -> tuple[str, ...]:
        spelled = []
        for text in identities:
            if not (match := _IDENTITY.fullmatch(text)):
                raise ValueError(
                    f"{text!r} is not a vendor id and a product code such as 0x2:0x044C2C52"
                )
            spelled.append(f"0x{int(match[1], 16):08X}:0x{int(match[2], 16):08X}")
        return tuple(spelled)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        for name, value in self:
            bounded = name not in ("seed", "clock_step_at", "stall_every")
            if bounded and isinstance(value, int) and abs(value) > _LONGEST_NS:
                raise ValueError(f"{name} is longer than an hour")
        for name in ("spin", "deadline_runtime", "subtask_period", "stall_every"):
            if getattr(self, name) == 0:
                raise ValueError(f"{name} must be longer than 0")
        if self.work_variation > self.work:
            raise ValueError("work_variation is more than work, which it is added to or taken from")
        if self.busy_poll and not (self.bus and self.exchange == "wait"):
            raise ValueError('busy_poll needs a bus and exchange = "wait"; no other cycle waits')
        if not self.bus and (self.dc != "off" or self.control):
            raise ValueError("dc and control need a bus")
        if self.sleep == "relative" and (self.dc == "lock" or self.compensation != "none"):
            raise ValueError('dc = "lock" and compensation need sleep = "absolute"')
        return self
