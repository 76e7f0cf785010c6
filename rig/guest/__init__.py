"""Boots a real kernel under QEMU, and runs jobs in it. docs/reference/guest.md has the rest."""

from rig.guest.kernels import DEBIAN, Kernel, find_kernel
from rig.guest.machine import Guest, GuestDiedError, boot

__all__ = ["DEBIAN", "Guest", "GuestDiedError", "Kernel", "boot", "find_kernel"]
