"""The status files that the master and the responder replace five times a second."""

import os
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from wiretick.errors import InputError


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Tuning(_Frozen):
    """One tuning, as asked for and as the system granted it."""

    asked: bool
    granted: bool
    """It was set, and has not been lost."""
    detail: str
    """What is in force, why it was refused, or how it was lost."""
    lost: bool = False
    """It was granted, but something else has changed the loop's thread, if only for a while."""


class Spread(_Frozen):
    """Running statistics of one time."""

    count: int
    min_ns: int
    max_ns: int
    mean_ns: float
    sd_ns: float


class Counts(_Frozen):
    """What happened after the warm-up."""

    cycles: int
    overruns: int
    """Cycles that ended after the next deadline."""
    skipped_cycles: int
    lost_frames: int
    """Cycles whose frames never came back, with those of `failed_sends`."""
    late_frames: int
    """Cycles whose frames came back only after the next had been sent."""
    failed_sends: int
    bad_working_counters: int
    slave_dropouts: int
    slave_recoveries: int
    dropped_records: int
    cache_timeouts: int
    page_faults: int | None
    """Of the loop's thread. None until the loop has ended."""


class Compensation(_Frozen):
    """How the loop waited. Loads are fractions of one CPU."""

    kind: Literal["none", "spin", "baseline", "subtasks", "adaptive"]
    margin_ns: int
    """How long before the deadline the sleep is set to end."""
    limited: bool
    """The margin or the subtask period was cut down, so that the loop still sleeps."""
    jmax_ns: int | None
    service_ns: int | None
    subtask_period_ns: int | None
    predicted_load: float | None
    polling_load: float | None
    measured_load: float | None
    """The loop's whole CPU time, the cycle's own work included. None until the loop has ended."""


class _Status(_Frozen):
    format: Literal[1]
    state: Literal["starting", "running", "finished", "stopped", "failed"]
    """`stopped` is a clean end on a signal. A process that was killed stays `running`."""
    error: str | None
    tunings: dict[str, Tuning]
    """By P, M, C, S, `sched_deadline` and `busy_poll`. Empty until they have been applied."""

    @property
    def refused(self) -> dict[str, str]:
        """Why each tuning that was asked for is not in force: it was refused, or lost."""
        return {name: t.detail for name, t in self.tunings.items() if t.asked and not t.granted}


class MasterStatus(_Status):
    """What the master says of itself."""

    clock: str
    slaves: int
    cycle: int
    """The last deadline that has been served or skipped."""
    warmup_cycles: int
    last_cycle: int | None
    counts: Counts
    period: Spread | None
    lateness: Spread | None
    cache_wait: Spread | None
    dc_error: Spread | None
    compensation: Compensation

    @property
    def progress(self) -> float | None:
        """From 0 to 1, or None for a master that runs until it is stopped."""
        return self.cycle / self.last_cycle if self.last_cycle else None


class RespondStatus(_Status):
    """What the responder says of itself."""

    edges: int
    lost_edges: int
    """Those that overflowed the kernel's queue."""


_AnyStatus = TypeVar("_AnyStatus", bound=_Status)


def read_status(path: str | os.PathLike[str]) -> MasterStatus | None:
    """Read the master's status file. None: it has not been written yet."""
    return _read(Path(path), MasterStatus)


def read_respond_status(path: str | os.PathLike[str]) -> RespondStatus | None:
    """Read the responder's status file. None: it has not been written yet."""
    return _read(Path(path), RespondStatus)


def _read(path: Path, model: type[_AnyStatus]) -> _AnyStatus | None:
    try:
        return model.model_validate_json(path.read_text(encoding="utf-8", errors="replace"))
    except FileNotFoundError:
        return None
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{part}: " for part in first["loc"])
        raise InputError(f"{path}: is not a status file ({place}{first['msg']})") from None
