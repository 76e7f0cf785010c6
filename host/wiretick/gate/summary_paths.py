"""The values of a summary that can be named, as in `period.p99.9`, and the unit of each.

The list does not depend on a run, so that a misspelt name is an error before anything is
measured, and cannot hide below a part of the summary that is null.
"""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from wiretick.data.summary import Summary
from wiretick.errors import UsageError
from wiretick.units import format_ns


@dataclass(frozen=True)
class Kind:
    """What sort of value a path leads to."""

    unit: str = ""
    ordered: bool = True
    choices: tuple[str, ...] = ()


TIME, NUMBER = Kind("ns"), Kind()
_MAPPING_KEYS = {
    "trimmed": ("99", "99.9", "99.99", "99.999", "100"),
    "by_stage": ("wakeup", "compute", "transmit", "slave", "receive"),
    "stages_ns": ("wakeup", "compute", "transmit", "slave", "receive"),
    "figures": ("count", "min_ns", "max_ns", "mean_ns", "sd_ns"),
}
_Leaves = Iterator[tuple[tuple[str, ...], Kind]]


def resolve(name: str) -> tuple[tuple[str, ...], Kind]:
    """Return the keys that `name` stands for. It may leave out `external.` and `_ns`."""
    names = _names()
    if name in names:
        return names[name]
    below = [known for known in names if known.startswith(f"{name}.")]
    near = below[:3] or difflib.get_close_matches(name, names, n=1)
    advice = f"did you mean {' or '.join(near)}?" if near else "see the keys of summary.json"
    raise UsageError(f"the summary has no single value named {name!r}; {advice}")


def value_at(summary: Mapping[str, Any], path: tuple[str, ...]) -> Any:
    """Return the value, or None if it or any part above it is null."""
    value: Any = summary
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def number_at(summary: Mapping[str, Any], *path: str) -> float | None:
    """Return the value if it is a number that a measurement can give, and else None."""
    value = value_at(summary, path)
    return value if _is_number(value) else None


def numbers_at(summary: Mapping[str, Any], *path: str) -> list[float]:
    """Return the numbers of a list, or none where there is no list."""
    values = value_at(summary, path)
    return list(filter(_is_number, values)) if isinstance(values, list) else []


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 2**64


def findings_of(summary: Mapping[str, Any]) -> dict[str, str]:
    """Return each finding's evidence by its id, likeliest first."""
    found = summary.get("findings")
    return {
        str(value_at(each, ("id",))): str(value_at(each, ("evidence",)))
        for each in (found if isinstance(found, list) else ())
    }


def show(value: Any, kind: Kind, digits: int = 4) -> str:
    """Spell a value with its unit."""
    if not kind.ordered:
        return str(value)
    if kind.unit == "ns":
        return format_ns(value, digits)
    return f"{float(f'{value:.{digits}g}') if value % 1 else value:,.15g} {kind.unit}".strip()


@cache
def _names() -> dict[str, tuple[tuple[str, ...], Kind]]:
    names: dict[str, tuple[tuple[str, ...], Kind]] = {}
    for path, kind in _leaves(Summary, ()):
        for keys in (path[1:], path) if path[0] == "external" else (path,):
            names.setdefault(".".join(key.removesuffix("_ns") for key in keys), (path, kind))
            names.setdefault(".".join(keys), (path, kind))
    return names


def _leaves(hint: Any, path: tuple[str, ...]) -> _Leaves:
    """Walk the summary's types. Lists have no single value, and so no path."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        yield from _leaves(arguments[0], path)
    elif is_dataclass(hint):
        hints = get_type_hints(hint)
        for field in fields(hint):
            yield from _leaves(hints[field.name], (*path, field.metadata.get("key", field.name)))
    elif origin is Mapping:
        for key in _MAPPING_KEYS.get(path[-1], ()):
            yield from _leaves(arguments[1], (*path, key))
    elif origin is Literal or hint in (bool, str):
        yield path, Kind(ordered=False, choices=("true", "false") if hint is bool else arguments)
    elif hint in (int, float):
        timed = any(key.endswith("_ns") or key == "trimmed" for key in path)
        if path[-1].endswith("_ppm"):
            yield path, Kind("ppm")
        else:
            yield path, TIME if timed and path[-1] != "count" else NUMBER
