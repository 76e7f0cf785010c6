"""Says what a frame log's external clock is worth."""

from typing import NamedTuple

from wiretick.data.generated import frame_log as spec
from wiretick.data.recording import ClockKind
from wiretick.inputs.frame_log.records import Header

NOUNS = {
    "slave_ns": "the slave's clock",
    "tap_ns": "the hardware's stamps",
    "return_tap_ns": "the hardware's stamps",
    "capture_ns": "the host's stamps",
}
"""By the column of `Cycles` that holds each clock."""


class Worth(NamedTuple):
    """The fields of `Source`."""

    kind: ClockKind
    note: str


def worth_of(
    clock: str,
    header: Header,
    *,
    steered: bool,
    has_slave: bool,
    by_nic: bool,
    timed_task: str | None = None,
) -> Worth:
    """`clock` is `slave`, `tap` or `capture`. `timed_task` is another that reads the first."""
    if clock == "capture":
        cause = "No frame reads a distributed clock, so there is no external clock"
        if timed_task is not None:
            cause = f"Only another task reads a distributed clock (--channel {timed_task} times it)"
        cause = "The slave's clock is not used" if has_slave else cause
        if header.flags & spec.TAP:
            rest = "which add this machine's jitter to the master's. Use --hardware-stamps."
        else:
            rest = "which show neither a delay in the NIC nor the drift of the host's clock."
        return Worth("host", f"{cause}. The times are the kernel's own stamps, {rest}")
    if header.simulated:
        also = " The master also keeps setting it, and would steer a real one." if steered else ""
        return Worth(
            "simulated",
            f"The slave's clock is only simulated: {header.interface} is a {header.driver} device, "
            "so its slaves are taken to be a program on this machine. The master's jitter is real, "
            f"but that clock derives from the host's, and is not independent.{also}",
        )
    if steered:
        return Worth(
            "steered",
            "The master keeps setting the reference slave's clock, so that clock is steered and "
            "not independent. It still shows single late cycles, but hides drift and wander.",
        )
    if clock == "slave":
        return Worth(
            "independent",
            "The external clock is the crystal of the reference slave. The master does not set "
            "it, so it is independent.",
        )
    if by_nic and header.flags & spec.SHARED_CLOCK and not header.flags & spec.TAP:
        return Worth(
            "steered",
            "The external clock is that of the master's own NIC, which a PTP daemon also uses. It "
            "may be steered together with the host's, and so is not taken as independent.",
        )
    whose = f"the NIC {header.interface}" if by_nic else "the ET2000 tap"
    return Worth("independent", f"The external clock is that of {whose}, and is independent.")
