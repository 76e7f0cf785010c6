"""wiretick/released.py serves the paths and names that have moved, and only others use them."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from wiretick.released import MOVED_MODULES, MOVED_NAMES

ROOT = Path(__file__).parents[2]
OLD_NAMES = [(home, old, new) for home, names in MOVED_NAMES.items() for old, new in names.items()]
OLD = {*MOVED_MODULES, *(f"{home}.{old}" for home, old, _ in OLD_NAMES)}


def load(path):
    return importlib.import_module(f"wiretick.{path}")


def test_an_old_path_gives_the_very_same_module():
    for old, new in MOVED_MODULES.items():
        package, _, name = f"wiretick.{old}".rpartition(".")
        assert load(old) is load(new) is getattr(sys.modules[package], name)
        assert load(new).__spec__.name == f"wiretick.{new}"


def test_an_old_path_may_be_the_first_import():
    program = (
        "from wiretick.verdict import Verdict; from wiretick import limits; import wiretick.gate;"
        "print(Verdict is wiretick.gate.verdict.Verdict, limits is wiretick.gate.limits)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True True\n"


def test_an_old_name_gives_the_very_same_object():
    for home, old, new in OLD_NAMES:
        other, _, name = new.rpartition(".")
        assert getattr(load(home), old) is getattr(load(other or home), name)


def test_no_row_hides_or_is_hidden_by_something_of_today():
    source = ROOT / "host/wiretick"
    files = [source / f"{old.replace('.', '/')}.py" for old in MOVED_MODULES]
    assert [file for file in files if file.exists()] == []
    assert [(home, old) for home, old, _ in OLD_NAMES if old in vars(load(home))] == []


def test_what_never_existed_is_still_an_error():
    with pytest.raises(ModuleNotFoundError, match=r"wiretick\.nightly\.absent"):
        load("nightly.absent")
    with pytest.raises(AttributeError, match="has no attribute 'Absent'"):
        _ = load("data.summary").Absent


def old_paths_in(text):
    used = re.findall(r"\bwiretick((?:\.\w+)+)", text)
    for home, names in re.findall(r"from wiretick([\w.]*) import (\([^)]*\)|.*)", text):
        used += [f"{home}.{name}" for name in re.findall(r"(?<!as )\b\w+", names)]
    starts = {".".join(path.split(".")[1:end]) for path in used for end in range(2, 7)}
    return starts & OLD


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("from wiretick.limits import judge", {"limits"}),
        ("from wiretick.nightly import (\n    plan,\n    outputs,\n)", {"nightly.outputs"}),
        ("from wiretick.data.summary import Stats, Verdict", {"data.summary.Verdict"}),
        ('patch("wiretick.nightly.baseline.LEAST_NIGHTS")', {"nightly.baseline"}),
        ("from wiretick.gate import limits, verdict", set()),
    ],
)
def test_an_old_path_is_noticed_however_it_is_written(text, found):
    assert old_paths_in(text) == found


def test_our_own_code_uses_no_old_path():
    folders = ("benchmarks", "host", "rig", "tests", "tools")
    files = [file for folder in folders for file in (ROOT / folder).rglob("*.py")]
    used = {file: old_paths_in(file.read_text()) for file in files if file != Path(__file__)}
    assert {str(file.relative_to(ROOT)): old for file, old in used.items() if old} == {}
