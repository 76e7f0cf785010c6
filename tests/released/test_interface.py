"""A program that was written against a release keeps working."""

import re
from dataclasses import dataclass
from types import ModuleType

import pytest
import typer
from interface_file import breaks, from_text, parameters_of, to_text
from outside_names import STORED, describe_command, describe_outside, keys_of_json, keys_of_type
from python_names import describe_names, look_up

RELEASES = {path.stem: from_text(path.read_text()) for path in STORED.glob("interface-*.txt")}
FIRST = RELEASES["interface-0.1.0"]


def part(interface, *, python):
    return {title: s for title, s in interface.items() if title.startswith("module ") == python}


@pytest.mark.parametrize("release", RELEASES)
def test_every_module_name_and_call_is_kept(release):
    old = part(RELEASES[release], python=True)
    problems = "\n".join(breaks(old, look_up(old)))
    assert not problems, f"restore these, or add rows to wiretick/released.py:\n{problems}"


def test_every_flag_route_and_key_is_kept(tmp_path_factory):
    now = describe_outside(tmp_path_factory.mktemp("now"))
    problems = [line for old in RELEASES.values() for line in breaks(part(old, python=False), now)]
    assert not problems, "\n".join(problems)


def test_the_keys_of_every_command_that_prints_json_are_held():
    printing = {
        f"{owner} {name}".removeprefix("wiretick ")
        for (owner, name), call in FIRST["commands"].items()
        if "--json" in call
    }
    assert printing == set(re.findall(r"keys of (.+) --json", "\n".join(FIRST)))


def test_the_stored_text_loses_nothing():
    assert to_text(FIRST) == (STORED / "interface-0.1.0.txt").read_text()
    assert FIRST["keys of summary.json"][".external.worst_cycles[].before[]", "tie_ns"] is None


def test_what_is_missing_from_the_package_is_named():
    old = from_text(
        "[module wiretick.absent]\n[module wiretick.units]\nABSENT\nparse_duration(text, unit?)\n"
        "[module wiretick]\nRun\nRun: absent, summary\n"
    )
    assert breaks(old, look_up(old)) == [
        "module wiretick.absent is gone",
        "module wiretick.units: ABSENT is gone",
        "module wiretick.units: parse_duration no longer takes unit in place 2",
        "module wiretick.units: parse_duration no longer takes unit",
        "module wiretick: Run.absent is gone",
        "module wiretick: Run.summary has become a method",
    ]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (lambda a, b=0: 0, lambda a=0, b=0, c=0, *, d=0: 0, None),
        (lambda a, *, b: 0, lambda a, b: 0, None),
        (lambda a, *, b=0: 0, lambda a, **options: 0, None),
        (lambda a, /: 0, lambda b: 0, None),
        (lambda a, b: 0, lambda *values, **options: 0, None),
        (lambda a, b: 0, lambda b, a: 0, "no longer takes a in place 1"),
        (lambda a, b=0: 0, lambda a, c=0, b=0: 0, "no longer takes b in place 2"),
        (lambda a, b=0: 0, lambda a, *, b=0: 0, "no longer takes b in place 2"),
        (lambda a: 0, lambda a, /, **options: 0, "no longer takes a"),
        (lambda *, a=0: 0, lambda *, b=0: 0, "no longer takes a"),
        (lambda a: 0, lambda a, *, b: 0, "now requires b"),
        (lambda a=0: 0, lambda a: 0, "now requires a"),
        (lambda *values: 0, lambda a=0, *values: 0, "no longer takes any number of arguments"),
        (lambda **options: 0, lambda a=0: 0, "no longer takes any keyword"),
    ],
)
def test_a_call_may_gain_what_is_optional_and_lose_nothing(old, new, problem):
    before, after = ({"m": {("", "f"): parameters_of(each)}} for each in (old, new))
    assert breaks(before, after)[:1] == ([f"m: f {problem}"] if problem else [])


@dataclass
class Small:
    __module__ = "wiretick.example"
    size: int


@dataclass
class Large(Small):
    __module__ = "wiretick.example"
    parts: tuple[Small, ...] | None = None

    def grow(self, by): ...


def as_class(kind):
    module = ModuleType("example")
    module.Thing = kind
    return describe_names(module, ["Thing"])


def as_command(function):
    app = typer.Typer(add_completion=False)
    app.command()(function)
    return dict(describe_command(typer.main.get_command(app), "go"))


def plain(run: str, limit: str = ""): ...
def richer(run: str, limit: list[str] | None = None, json: bool = False): ...


@pytest.mark.parametrize(
    ("less", "more", "lost"),
    [
        (as_class(Small), as_class(Large), {"Thing.parts is gone", "Thing.grow is gone"}),
        (
            as_command(plain),
            as_command(richer),
            {"go no longer takes --json", "go no longer takes --limit=X..."},
        ),
        (keys_of_type(Small), keys_of_type(Large), {"parts is gone", ".parts[].size is gone"}),
        (keys_of_json({"a": [{}]}), keys_of_json({"a": [{}, {"b": 1}]}), {".a[].b is gone"}),
    ],
)
def test_additions_pass_and_removals_fail(less, more, lost):
    less, more = ({"s": s if isinstance(s, dict) else dict.fromkeys(s)} for s in (less, more))
    assert breaks(less, more) == []
    assert {line.removeprefix("s: ") for line in breaks(more, less)} >= lost
