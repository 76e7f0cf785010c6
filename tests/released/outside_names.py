"""Describes what the installed wiretick offers outside Python: flags, routes and keys."""

import contextlib
import dataclasses
import http.client
import json
import re
import shutil
import socket
import threading
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from unittest import mock

import typer.main
from interface_file import Interface, Section
from python_names import is_fixture
from tests.timestamper.pty_board import PtyBoard
from typer.testing import CliRunner

from wiretick import Bench, live, open_run, pytest_plugin
from wiretick.cli.main import _build_app
from wiretick.data.summary import Summary
from wiretick.nightly import plan

STORED = Path(__file__).parents[1] / "stored"


def describe_outside(folder: Path) -> Interface:
    """Run each command that prints JSON, with `folder` for its files."""
    app, run = _build_app([]), shutil.copytree(STORED / "run-1", folder / "stored")
    keys = {
        "bench file": keys_of_type(Bench),
        "plan": keys_of_type(plan._File),
        "summary.json": keys_of_type(Summary),
        **dict(_printed(app, run, folder)),
    }
    return {
        "commands": dict(describe_command(typer.main.get_command(app), "wiretick")),
        "pytest": _plugin(),
        **dict(_routes(run)),
        **{f"keys of {title}": dict.fromkeys(found) for title, found in keys.items()},
    }


def describe_command(command, name: str, owner: str = "") -> Iterator[tuple[tuple[str, str], str]]:
    """Write a command as a call: `--flag`, `--option=X`, and `--option=X...` if it may repeat."""
    arguments, options, rest = [], [], "*"
    for each in command.params:
        mark = "" if each.required else "?"
        if each.param_type_name == "argument":
            arguments.append(each.name.upper() + mark)
            rest = "*MORE" if each.nargs < 0 else rest
            continue
        for flag in sorted([*each.opts, *each.secondary_opts], key=len, reverse=True):
            options.append(f"{flag}{'' if each.is_flag else '=X'}{mark}")
            options += [f"{flag}=X...?"] * each.multiple
            mark = "?"  # one spelling is enough
    yield (owner, name), ", ".join([*arguments, "/", rest, *options])
    for word, inner in getattr(command, "commands", {}).items():
        yield from describe_command(inner, word, f"{owner} {name}".strip())


def keys_of_json(value, path: str = "") -> set[tuple[str, str]]:
    """Return each key with the path of its object. `[]` stands for a list's items."""
    if isinstance(value, list):
        return set().union(*(keys_of_json(item, f"{path}[]") for item in value))
    if not isinstance(value, dict):
        return set()
    inner = (keys_of_json(item, f"{path}.{key}") for key, item in value.items())
    return {(path, key) for key in value}.union(*inner)


def keys_of_type(kind, path: str = "") -> set[tuple[str, str]]:
    """The same for every value of a type, so that parts which are often null are held too."""
    if origin := typing.get_origin(kind):
        if isinstance(origin, type) and issubclass(origin, Mapping | tuple | list):
            path += ".*" if issubclass(origin, Mapping) else "[]"
        return set().union(*(keys_of_type(each, path) for each in typing.get_args(kind)))
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = typing.get_type_hints(kind)
        parts = {f.metadata.get("key", f.name): hints[f.name] for f in dataclasses.fields(kind)}
    else:
        fields = getattr(kind, "model_fields", {})
        parts = {field.alias or name: field.annotation for name, field in fields.items()}
    inner = (keys_of_type(part, f"{path}.{key}") for key, part in parts.items())
    return {(path, key) for key in parts}.union(*inner)


def _printed(app: typer.Typer, run: Path, folder: Path) -> Iterator[tuple[str, set]]:
    def keys(*words):
        result = CliRunner().invoke(app, [*map(str, words), "--json"], catch_exceptions=False)
        assert result.stdout, result.stderr
        return keys_of_json(json.loads(result.stdout))

    def written(name):
        return keys_of_json(json.loads((folder / name).read_text()))

    # What a list holds depends on what is found. The summary's type speaks for those keys.
    analyzed = keys("analyze", run)
    yield "analyze --json", {(path, key) for path, key in analyzed if "[]" not in path}
    keys("analyze", run / "stream.bin", "--out", folder / "analyzed")
    yield "an analysis's manifest", written("analyzed/manifest.json")
    # On a busy machine a run this short may be invalid, and then its figures are null.
    brief = ["--duration=100ms", "--set=warmup=10ms", "--tuning=none"]
    printed = keys("run", "--out", folder / "run", *brief) & written("run/summary.json")
    yield "run --json, and its summary.json", {(path, key) for path, key in printed if not path}
    unsure = (".master.status.period", ".master.status.lateness")
    yield "a run's manifest", {key for key in written("run/manifest.json") if key[0] not in unsure}
    yield "check --json", keys("check", run, "--limit=period.max<=1s")
    yield "doctor --json", keys("doctor", "--no-wiring")
    yield "history --json", keys("history", STORED / "history-1.sqlite")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
        line.bind(str(folder / "line"))
        brief = ["--duration=1ms", "--tuning=none"]
        yield "respond --json", keys("respond", "--socket", folder / "line", *brief)
    with contextlib.closing(PtyBoard(folder / "port", loopback_delay_ps=[500] * 8)) as board:
        yield "timestamper identify --json", keys("timestamper", "identify", board.port)
        words = ["timestamper", "self-test", board.port, "--duration=10ms"]
        yield "timestamper self-test --json", keys(*words)


def _plugin() -> Section:
    parser = mock.Mock()
    pytest_plugin.pytest_addoption(parser)
    options = [
        ("options", flag + "..." * repeats)
        for call in parser.getgroup().addoption.call_args_list
        for flag in call.args
        for repeats in {False, call.kwargs.get("action") == "append"}
    ]
    fixtures = [("fixtures", name) for name, v in vars(pytest_plugin).items() if is_fixture(v)]
    return dict.fromkeys(options + fixtures)


def _routes(run: Path) -> Iterator[tuple[str, Section]]:
    """Ask a server for each path that its source spells out."""
    source = "".join(path.read_text() for path in Path(live.__file__).parent.glob("*.py"))
    follower = live.Follower(open_run(run))
    follower.follow(threading.Event())
    with live.LiveServer(follower, "stored") as server:
        for route in set(re.findall(r'"(/(?!/)[\w./-]*)"', source)):
            with contextlib.closing(http.client.HTTPConnection(*server.server_address)) as browser:
                browser.request("GET", route)
                server.handle_request()
                reply = browser.getresponse()
                kind, body = reply.headers.get_content_type(), reply.read()
            if reply.status == http.HTTPStatus.OK:
                keys = keys_of_json(json.loads(body)) if kind == "application/json" else ()
                yield f"route {route} gives {kind}", dict.fromkeys(keys)
