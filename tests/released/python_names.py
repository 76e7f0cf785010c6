"""Describes the modules, classes and functions of the installed wiretick."""

import ast
import contextlib
import dataclasses
import enum
import importlib
import importlib.util
import inspect
import pkgutil
from collections.abc import Iterable, Iterator
from types import ModuleType

from interface_file import Interface, Section, parameters_of

import wiretick

_PROTOCOLS = {"__call__", "__enter__", "__exit__", "__getitem__", "__iter__", "__len__"}
_PYDANTIC = {"model_config", "model_post_init"}
_SCRIPT = "wiretick.__main__"  # importing it would run the command


def describe_modules() -> Interface:
    """Describe every module, and each public name that it defines or lists in `__all__`."""
    paths = ["wiretick", *(m.name for m in pkgutil.walk_packages(wiretick.__path__, "wiretick."))]
    return {f"module {path}": describe_names(m := _load(path), _offered(m)) for path in paths}


def look_up(wanted: Interface) -> Interface:
    """Describe what a program gets if it asks for these names, wherever they now are."""
    found = {}
    for title, section in wanted.items():
        with contextlib.suppress(ModuleNotFoundError):
            module = _load(title.removeprefix("module "))
            found[title] = describe_names(module, [name for owner, name in section if not owner])
    return found


def describe_names(module: ModuleType, names: Iterable[str]) -> Section:
    section = {}
    for name in names:
        if hasattr(module, name):
            value = getattr(module, name)
            section["", name] = _parameters(value)
            if inspect.isclass(value):
                section |= {(name, member): call for member, call in _members(value)}
    return section


def is_fixture(value) -> bool:
    return type(value).__module__ == "_pytest.fixtures"


def _load(path: str) -> ModuleType:
    if path == _SCRIPT and importlib.util.find_spec(path):
        return ModuleType(path)
    return importlib.import_module(path)


def _offered(module: ModuleType) -> set[str]:
    source = getattr(module, "__file__", None) and module.__loader__.get_source(module.__name__)
    imported = {
        node.asname or node.name
        for node in ast.walk(ast.parse(source or ""))
        if isinstance(node, ast.alias)
    }
    defined = {
        name
        for name, value in vars(module).items()
        if not (name.startswith("_") or name in imported or inspect.ismodule(value))
    }
    return defined | set(getattr(module, "__all__", ()))


def _parameters(value) -> str | None:
    if inspect.isclass(value):
        if issubclass(value, enum.Enum) or getattr(value, "_is_protocol", False):
            return None  # Python's own signature, which differs between its versions
    elif not inspect.isroutine(inspect.unwrap(value)) or is_fixture(value):
        return None
    try:
        return parameters_of(value)
    except ValueError:  # a built-in constructor, such as an exception's
        return None


def _members(kind: type) -> Iterator[tuple[str, str | None]]:
    ours = [base for base in kind.__mro__ if base.__module__.startswith("wiretick")]
    fields = set(getattr(kind, "model_fields", ()))
    if dataclasses.is_dataclass(kind):
        fields = {each.name for each in dataclasses.fields(kind)}
    for name in fields.union(*map(vars, ours)):
        if (name.startswith("_") and name not in _PROTOCOLS) or name in _PYDANTIC:
            continue
        member = None if name in fields else inspect.getattr_static(kind, name)
        if isinstance(member, classmethod | staticmethod):
            yield name, parameters_of(getattr(kind, name))
        else:
            is_method = inspect.isfunction(inspect.unwrap(member))
            yield name, parameters_of(member, skip=1) if is_method else None
