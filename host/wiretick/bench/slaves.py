"""The bench file's `[slave]` table."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from wiretick.bench.table import Table
from wiretick.eeprom import sii
from wiretick.eeprom.generated import probe

MAX_SLAVES = 256
_DRIVE_PRODUCT_CODE = 0x57540402
"""As in rig/virtual/drive/description.cpp."""


class Slave(Table):
    """The segment. Only the virtual bench builds it; on a physical one `count` is checked."""

    count: Annotated[int, Field(ge=0, le=MAX_SLAVES)] = 1
    controller: Literal["et1100", "ax58100", "lan9252"] = "et1100"
    probe: Annotated[int, Field(ge=0)] = 0
    """Which probe, from 0, is wired to the timestamper."""
    topology: Literal["chain", "tree", "star"] = "chain"
    drives: Annotated[int, Field(ge=0, le=MAX_SLAVES)] = 0
    """CiA 402 servo drives, which come before the probes."""
    drives_last: bool = False
    """They come after the probes instead."""
    drive_eeprom: Path | None = None
    """The image that gives every drive its identity and its PDOs."""
    drive_sync_error_limit: Annotated[int, Field(ge=0, lt=2**16)] | None = None
    """Each drive's 0x10F1:02 until the master writes it. None: the drive's own default."""
    eeprom: tuple[Path, ...] = ()
    """Terminals that follow the probes and the drives."""

    @property
    def total(self) -> int:
        return self.count + self.drives + len(self.eeprom)

    def drive_identities(self, resolve: Callable[[Path], Path]) -> tuple[str, ...]:
        """Spell who the drives are, as `allow_slaves` does. `resolve` finds their image."""
        if not self.drives:
            return ()
        vendor_id: int | None = probe.VENDOR_ID
        product_code: int | None = _DRIVE_PRODUCT_CODE
        if self.drive_eeprom is not None:
            described = sii.describe(resolve(self.drive_eeprom).read_bytes())
            vendor_id, product_code = described.vendor_id, described.product_code
        return (f"0x{vendor_id or 0:08X}:0x{product_code or 0:08X}",)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        for key in ("drives_last", "drive_eeprom", "drive_sync_error_limit"):
            if not self.drives and getattr(self, key) is not Slave.model_fields[key].default:
                raise ValueError(f"{key} is for drives, and there are none; set drives")
        if not 1 <= self.total <= MAX_SLAVES:
            raise ValueError(
                f"has {self.total} slaves; set count and drives so that there are 1 to 256"
            )
        if self.probe >= max(self.count, 1):
            raise ValueError(f"probe is {self.probe}, but they count from 0 to {self.count - 1}")
        return self
