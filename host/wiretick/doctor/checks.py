"""What the doctor says."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

State = Literal["ok", "unknown", "advice", "fault"]


@dataclass(frozen=True)
class Check:
    """A `fault` spoils a measurement. `advice` would make the master's timing better."""

    name: str
    state: State
    found: str
    fix: str | None = None


def judge(name: str, good: bool | None, found: str, fix: str) -> Check:
    """Give the fix as advice, unless what was found is good, or nothing is known."""
    if good is None:
        return Check(name, "unknown", "the system does not say")
    return Check(name, "ok", found) if good else Check(name, "advice", found, fix)


@dataclass(frozen=True)
class Diagnosis:
    """Every check, and the facts about the master's machine that they rest on."""

    checks: tuple[Check, ...]
    environment: Mapping[str, Any]

    @property
    def healthy(self) -> bool:
        return all(check.state != "fault" for check in self.checks)

    def to_dict(self) -> dict[str, Any]:
        return {"healthy": self.healthy, **asdict(self)}
