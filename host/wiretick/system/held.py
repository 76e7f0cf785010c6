"""A tuning that is in force, and how to tell whether it still is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from wiretick.system.kernel import Kernel

Check = Callable[[], str | None]
"""Says how the tuning was lost, if it was."""


@dataclass(frozen=True)
class Held:
    detail: str
    checks: tuple[Check, ...] = ()
    """Run while the master cycles, so they must not hold it up."""
    last_checks: tuple[Check, ...] = ()
    """Run once, at the end."""


def unchanged(kernel: Kernel, values: Mapping[str, str]) -> Check:
    """Return a check that each of these files still reads as given."""

    def check() -> str | None:
        for path, wanted in values.items():
            if (now := kernel.read(path)) != wanted:
                return f"/{path} became {now!r}"
        return None

    return check
