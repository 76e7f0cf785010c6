"""The `[system]` table of a bench file."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt

from wiretick.units import Duration


class SystemOptions(BaseModel):
    """Each tuning is off unless it is named."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    shield: StrictBool = False
    """Keep every other task off the master's CPU, with a cpuset."""
    irq_affinity: StrictBool = False
    """Send the bus's interrupts to the master's CPU, and all others away from it."""
    irq_priority: Annotated[StrictInt, Field(ge=1, le=99)] | None = None
    """The SCHED_FIFO priority of the threads that serve the bus's interrupts."""
    irqs: tuple[StrictInt | str, ...] = ()
    """The bus's interrupts, as numbers or patterns of names. By default, its interface's."""
    cstate_limit: Duration | None = None
    """The longest exit latency that an idle state may have."""
    nr_migrate: Annotated[StrictInt, Field(ge=0, lt=2**31)] | None = None
    """How many tasks the scheduler moves at once, with interrupts off."""
    oom_score: Annotated[StrictInt, Field(ge=-1000, le=1000)] | None = None
    """The master's `oom_score_adj`."""
    unthrottle: StrictBool = False
    """Switch off the throttling of real-time threads, and since Linux 6.12 the fair server."""

    def asked(self) -> dict[str, bool | int | str]:
        """Return the tunings that are switched on, as JSON values."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude={"irqs"})
