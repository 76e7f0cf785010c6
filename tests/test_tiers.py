"""The tiers lose no test, and those before `make test-all` refuse its tools."""

import subprocess
import sys

import pytest

from tests.support.tiers import ADVICE, ROOT, TIERS, names


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def collected(*arguments):
    result = run_pytest("--collect-only", *arguments)
    assert result.returncode == 0, result.stdout
    return {line.removeprefix("tests/") for line in result.stdout.splitlines() if "::" in line}


def test_each_test_is_in_one_tier_and_each_entry_names_a_test():
    every, test, slow = collected(), collected("--tier", "test"), collected("--tier", "slow")
    assert (test | slow, test & slow) == (every, set())
    entries = TIERS["check"] + TIERS["slow"]
    assert [entry for entry in entries if not any(names(entry, each) for each in every)] == []


TRESPASSERS = """
import os

def test_needs(need):
    need("cargo")

def test_runs():
    os.system("tshark --version")

def test_imports():
    import cocotb
"""


def test_make_test_refuses_a_tool_of_make_test_all(tmp_path):
    (tmp_path / "test_trespassers.py").write_text(TRESPASSERS)
    options = ("--tier", "test", "-c", "pyproject.toml", "-p", "tests.conftest")
    result = run_pytest(*options, tmp_path)
    assert result.returncode == pytest.ExitCode.TESTS_FAILED
    assert f"cargo {ADVICE}" in result.stdout
    assert f"tshark {ADVICE}" in result.stdout
    assert "import of cocotb halted" in result.stdout
