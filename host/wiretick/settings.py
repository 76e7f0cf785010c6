"""Sorts the keywords of `wiretick.analyze` into those for reading and those for measuring."""

import dataclasses
from collections.abc import Mapping
from typing import Any, get_type_hints

from wiretick.analysis.options import Options
from wiretick.inputs.options import ReadOptions

SETTINGS = get_type_hints(Options) | get_type_hints(ReadOptions)
"""The type of each, by its name."""


def split_settings(settings: Mapping[str, Any]) -> tuple[ReadOptions, Options]:
    """A keyword that is None is left at its default. `channel` goes to both."""
    reading, measuring = (
        {field.name for field in dataclasses.fields(kind)} for kind in (ReadOptions, Options)
    )
    if unknown := settings.keys() - SETTINGS.keys():
        raise TypeError(f"unknown settings: {', '.join(sorted(unknown))}")
    given = {name: value for name, value in settings.items() if value is not None}
    return (
        ReadOptions(**{name: given[name] for name in reading & given.keys()}),
        Options(**{name: given[name] for name in measuring & given.keys()}),
    )
