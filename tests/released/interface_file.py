"""The description of an interface, its text, and what counts as breaking it.

[module wiretick.units]             a section
Duration, UNIT_NS                   names that exist
parse_duration(text, *, signed?)    a call; `?` marks what may be left out
Stats: count, max                   the same for what belongs to a class or a JSON object
"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from inspect import Parameter

Section = dict[tuple[str, str], str | None]
"""For each owner and name, its parameters if it is called. The section itself is the owner ""."""
Interface = dict[str, Section]

_LINE = re.compile(r"(?:([^(]+?): )?(?:([\w-]+)\((.*)\)|(.+))")
_WIDTH = 100
_NO_BREAK = "\0"


def parameters_of(function, skip: int = 0) -> str:
    """Write a function's parameters as Python does, with `?` for a default."""
    shown = [
        Parameter(each.name, each.kind, default=each.empty if each.default is each.empty else ...)
        for each in list(inspect.signature(function).parameters.values())[skip:]
    ]
    return str(inspect.Signature(shown))[1:-1].replace("=Ellipsis", "?")


def to_text(interface: Interface) -> str:
    lines = []
    for title, section in sorted(interface.items()):
        lines.append(f"[{title}]")
        for owner in sorted({owner for owner, _ in section}):
            prefix = f"{owner}: " if owner else ""
            own = sorted((name, call) for (of, name), call in section.items() if of == owner)
            names = (name.replace(" ", _NO_BREAK) for name, call in own if call is None)
            rows = textwrap.wrap(
                ", ".join(names), _WIDTH, break_long_words=False, break_on_hyphens=False
            )
            lines += [prefix + row.rstrip(",").replace(_NO_BREAK, " ") for row in rows]
            lines += [f"{prefix}{name}({call})" for name, call in own if call is not None]
    return "\n".join(lines) + "\n"


def from_text(text: str) -> Interface:
    interface: Interface = {}
    for line in text.splitlines():
        if title := re.fullmatch(r"\[(\w.*)\]", line):
            section = interface[title[1]] = {}
        else:
            owner, called, call, names = _LINE.fullmatch(line).groups()
            for name in [called] if called else names.split(", "):
                section[owner or "", name] = call
    return interface


def breaks(old: Interface, new: Interface) -> list[str]:
    """Say what a program that was written against `old` would miss in `new`."""
    problems = []
    for title, section in old.items():
        if title not in new:
            problems.append(f"{title} is gone")
            continue
        for (owner, name), call in section.items():
            place = f"{title}: {owner}.{name}" if owner else f"{title}: {name}"
            now = new[title].get((owner, name))
            if (owner, name) not in new[title]:
                problems.append(f"{place} is gone")
            elif call is not None and now is not None:
                problems += [f"{place} {why}" for why in _unbound(_Call.of(call), _Call.of(now))]
            elif call is not None:
                problems.append(f"{place} can no longer be called")
            elif now is not None and owner:
                problems.append(f"{place} has become a method")
    return problems


@dataclass
class _Call:
    positional: list[str] = field(default_factory=list)
    keywords: list[str] = field(default_factory=list)
    required: list[str] = field(default_factory=list)
    any_positional: bool = False
    any_keyword: bool = False

    @classmethod
    def of(cls, text: str) -> "_Call":
        call, after_star = cls(), False
        for word in filter(None, text.split(", ")):
            if word == "/":
                call.keywords.clear()
            elif word.startswith("**"):
                call.any_keyword = True
            elif word.startswith("*"):
                call.any_positional, after_star = word != "*", True
            else:
                name = word.removesuffix("?")
                call.keywords.append(name)
                call.positional += [] if after_star else [name]
                call.required += [name] if name == word else []
        return call


def _unbound(old: _Call, new: _Call) -> Iterator[str]:
    """Give the reasons why some call that fitted `old` does not fit `new`."""
    old_name = dict(zip(new.positional, old.positional, strict=False))
    for at, name in enumerate(old.positional):
        if at >= len(new.positional):
            kept = new.any_positional
        else:  # a name that no caller could write may change
            kept = new.positional[at] == name or name not in old.keywords
        if not kept:
            yield f"no longer takes {name} in place {at + 1}"
    for name in old.keywords:
        if name not in new.keywords and (name in new.positional or not new.any_keyword):
            yield f"no longer takes {name}"
    for name in new.required:
        if old_name.get(name, name) not in old.required:
            yield f"now requires {name}"
    if old.any_positional and (not new.any_positional or new.positional[len(old.positional) :]):
        yield "no longer takes any number of arguments"
    if old.any_keyword and not new.any_keyword:
        yield "no longer takes any keyword"
