"""The bench file's `[slave]` table."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from wiretick.bench.table import Table

MAX_SLAVES = 256


class Slave(Table):
    """The segment. Only the virtual bench builds it; on a physical one `count` is checked."""

    count: Annotated[int, Field(ge=0, le=MAX_SLAVES)] = 1
    controller: Literal["et1100", "ax58100", "lan9252"] = "et1100"
    probe: Annotated[int, Field(ge=0)] = 0
    """Which probe, from 0, is wired to the timestamper."""
    topology: Literal["chain", "tree", "star"] = "chain"
    eeprom: tuple[Path, ...] = ()
    """Terminals that follow the probes."""

    @property
    def total(self) -> int:
        return self.count + len(self.eeprom)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if not 1 <= self.total <= MAX_SLAVES:
            raise ValueError(f"has {self.total} slaves; set count so that there are 1 to 256")
        if self.probe >= max(self.count, 1):
            raise ValueError(f"probe is {self.probe}, but they count from 0 to {self.count - 1}")
        return self
