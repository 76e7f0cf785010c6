"""A pytest plugin: `--tier NAME` picks the tests that tests/tiers.toml gives to a target of make.

`make test` has to pass on a machine with only what `make setup` installs. So the tiers `check` and
`test` refuse the tools that `make setup-all` adds, even on a machine that has them.
"""

import os
import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TIERS = tomllib.loads((ROOT / "tests/tiers.toml").read_text())
ADVICE = "is only for `make test-all`; add this test to `slow` in tests/tiers.toml"


def names(entry, test_id):
    """Whether an entry is the test itself, or its function, its file or a folder above it."""
    return test_id == entry or test_id.startswith((f"{entry}/", f"{entry}::", f"{entry}["))


def listed(tier, test_id):
    return any(names(entry, test_id.removeprefix("tests/")) for entry in TIERS[tier])


def belongs(tier, test_id):
    if listed("slow", test_id):
        return tier == "slow"
    return tier == "test" or (tier == "check" and listed("check", test_id))


def require_installed_by_setup(config, program):
    if _before_setup_all(config) and program not in TIERS["programs"]:
        pytest.fail(f"{program} {ADVICE}")


def _before_setup_all(config):
    return config.getoption("tier") in ("check", "test")


def pytest_addoption(parser):
    parser.addoption("--tier", choices=("check", "test", "slow"), help="see tests/tiers.toml")


def pytest_configure(config):
    """Makes it an error to import a later stage's package."""
    if _before_setup_all(config):
        for stage in ("check", "test-all"):
            text = (ROOT / f"tools/requirements-{stage}.txt").read_text()
            for package in re.findall(r"^[\w-]+", text, re.MULTILINE):
                sys.modules[package.replace("-", "_")] = None


def pytest_ignore_collect(collection_path, config):
    """A slow file is not even imported, so it may import such a package."""
    if _before_setup_all(config) and listed("slow", os.path.relpath(collection_path, ROOT)):
        return True
    return None


def pytest_collection_modifyitems(config, items):
    if tier := config.getoption("tier"):
        others = [item for item in items if not belongs(tier, item.nodeid)]
        items[:] = [item for item in items if belongs(tier, item.nodeid)]
        config.hook.pytest_deselected(items=others)


@pytest.fixture(scope="session")
def _calls_of_hidden_programs(pytestconfig, tmp_path_factory):
    """Hides each of test-all's Debian programs behind a script that notes its name in this file."""
    folder = tmp_path_factory.mktemp("hidden")
    calls = folder / "calls"
    with pytest.MonkeyPatch.context() as patch:
        if _before_setup_all(pytestconfig):
            probes = (ROOT / "tools/debian-test-all.txt").read_text()
            for program in re.findall(r"command -v (\S+)", probes):
                script = f"#!/bin/sh\necho {program} >{shlex.quote(str(calls))}\nexit 127\n"
                (folder / program).write_text(script)
                (folder / program).chmod(0o755)
            patch.setenv("PATH", str(folder), prepend=os.pathsep)
        yield calls


@pytest.fixture(autouse=True)
def _runs_no_hidden_program(_calls_of_hidden_programs):
    """Catches the test that runs one without `need`, such as through wiretick or a shell."""
    yield
    if _calls_of_hidden_programs.exists():
        program = _calls_of_hidden_programs.read_text().strip()
        _calls_of_hidden_programs.unlink()
        pytest.fail(f"{program} {ADVICE}")
