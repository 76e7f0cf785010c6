"""Durations as people write them (`125us`, `1ms`, `10min`) and as integers of nanoseconds."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Any, SupportsInt

from wiretick.errors import UsageError

UNIT_NS = {
    "ns": 1,
    "us": 10**3,
    "µs": 10**3,  # the micro sign
    "μs": 10**3,  # the Greek letter
    "ms": 10**6,
    "s": 10**9,
    "min": 60 * 10**9,
    "h": 3600 * 10**9,
    "d": 86400 * 10**9,
}
_DURATION = re.compile(r"\s*([+-]?(?:\d{1,20}\.?\d{0,20}|\.\d{1,20}))\s*([^\d\s.]*)\s*", re.ASCII)


def parse_duration(text: str, *, signed: bool = False) -> int:
    """Return the nanoseconds in `text`, which needs a unit unless it is zero."""
    match = _DURATION.fullmatch(text)
    if not match:
        raise UsageError(f"{text!r} is not a duration; write one such as 125us, 1ms or 10min")
    number, unit = Fraction(match[1]), match[2]
    if number == 0 and not unit:
        return 0
    if unit not in UNIT_NS:
        problem = f"has the unknown unit {unit!r}" if unit else "has no unit"
        raise UsageError(f"{text!r} {problem}; use ns, us, ms, s, min, h or d")
    value_ns = number * UNIT_NS[unit]
    if value_ns < 0 and not signed:
        raise UsageError(f"{text!r} is negative")
    if value_ns.denominator != 1:
        raise UsageError(f"{text!r} is not a whole number of nanoseconds")
    if abs(value_ns) >= 2**63:
        raise UsageError(f"{text!r} is longer than 292 years")
    return int(value_ns)


def format_duration(value_ns: int) -> str:
    """Spell a duration exactly, so that `parse_duration` gives it back."""
    for unit in ("h", "min", "s", "ms", "us"):
        if value_ns and value_ns % UNIT_NS[unit] == 0:
            return f"{value_ns // UNIT_NS[unit]}{unit}"
    return f"{value_ns}ns"


def format_ns(value_ns: float, digits: int = 4) -> str:
    """Round a time to `digits` significant digits, in the unit that reads best."""
    rounded_ns = float(f"{float(value_ns):.{digits}g}")
    unit = next((unit for unit in ("s", "ms", "µs") if abs(rounded_ns) >= UNIT_NS[unit]), "ns")
    return f"{rounded_ns / UNIT_NS[unit]:,.12g} {unit}"


class _DurationSchema:
    """Lets a pydantic field take `"1ms"`, without this module importing pydantic until then."""

    def __init__(self, *, signed: bool) -> None:
        self._signed = signed

    def __get_pydantic_core_schema__(self, _source: Any, _handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.with_info_plain_validator_function(
            self._validate,
            serialization=core_schema.plain_serializer_function_ser_schema(
                format_duration, when_used="json"
            ),
        )

    def _validate(self, value: object, info: Any) -> int:
        # A bare number is nanoseconds to a program, but in a file it is a forgotten unit.
        from_text = bool(info.context and info.context.get("units_required"))
        text = f"{value}ns" if type(value) is int and not from_text else str(value)
        try:
            return parse_duration(text, signed=self._signed)
        except UsageError as error:
            raise ValueError(str(error)) from None


Duration = Annotated[int, _DurationSchema(signed=False)]
"""A pydantic field of nanoseconds that also takes text with a unit, and is stored as such."""

SignedDuration = Annotated[int, _DurationSchema(signed=True)]


def counted(count: SupportsInt, noun: str) -> str:
    """Such as `1 cycle` and `2,000 cycles`."""
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def format_share(share: float) -> str:
    """Spell a share in per cent, rounded down so that only the whole is 100 %."""
    digits = 1 if share >= 0.01 or not share else 1 - math.floor(math.log10(100 * share))
    return f"{math.floor(round(share * 10 ** (digits + 2), 6)) / 10**digits:g} %"


def format_place(span: Sequence[int], worst: Sequence[int] | None) -> str:
    """Say where in a run a finding holds, and name its first few worst cycles."""
    first, last = span
    if first == last:
        return f"Where: cycle {first}"
    listed = ", ".join(map(str, (worst or ())[:5]))
    return f"Where: cycles {first} to {last}" + (f"; worst: {listed}" if listed else "")
