"""Judges the master's network interface."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from wiretick.doctor.checks import Check, judge
from wiretick.doctor.details import Details

_COUNTS_FRAMES = ("st_gmac", "st_xgmac", "st_mac100", "tg3", "bcmgenet")
"""With a limit of one frame, these drivers interrupt at once, whatever the delay. The first three
are stmmac; it and tg3 refuse a delay of 0. Read in each one's `set_coalesce`, in Linux 6.12."""


def check_nic(nic: Mapping[str, Any], details: Details) -> Iterator[Check]:
    """Yield the checks of its kind, and of how long it holds back an interrupt."""
    name = nic["interface"]
    if not nic["present"]:
        fix = "Set master.interface to a name that `ip link` shows."
        yield Check("NIC", "fault", f"there is no interface {name}", fix)
        return
    yield judge(
        "NIC",
        nic["driver"] and nic["bus"] not in ("usb", "virtio", "vmbus"),
        f"{name} has the driver {nic['driver']}" + (f", on {nic['bus']}" if nic["bus"] else ""),
        "Use a NIC on PCI Express or in the processor, such as Intel's I210.",
    )
    if nic["rx_usecs"] is None:
        yield Check("coalescing", "unknown", "ethtool is absent, or the driver does not say")
        return
    found = ["adaptive"] * bool(nic["adaptive_rx"])
    changes = ["adaptive-rx off"] * bool(nic["adaptive_rx"])
    for way in ("rx", "tx"):
        delay_us, frames = nic[f"{way}_usecs"], details.frames.get(way)
        found += [f"{way}-usecs {delay_us}"] * (delay_us is not None)
        found += [f"{way}-frames {frames}"] * bool(frames)
        if delay_us and details.nic_family in _COUNTS_FRAMES:
            changes += [f"{way}-frames 1"] * (frames != 1)
        elif delay_us:  # r8169 refuses to wait for more than one frame without a delay
            changes.append(f"{way}-usecs 0" + f" {way}-frames 1" * ((frames or 0) > 1))
    # One command for each: where igc pairs its queues, rx-usecs sets both, and a command that also
    # changes tx-usecs is refused whole.
    commands = "; ".join(f"sudo ethtool -C {shlex.quote(name)} {change}" for change in changes)
    yield judge("coalescing", not changes, ", ".join(found), f"Run `{commands}`.")
