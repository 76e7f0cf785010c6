"""The loads, for a moment each, at the lowest priority and in a network namespace if allowed."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from wiretick.errors import BenchError, UsageError
from wiretick.loads import LOADS, runner, running

SECOND = 10**9
GENTLY = ("nice", "-n", "19")
PROGRAMS = {
    "heavy": {"stress-ng-hdd", "stress-ng-udp", "hackbench", "du"},
    "cpu": {"stress-ng-cpu"},
    "memory": {"stress-ng-vm", "stress-ng-cache"},
    "disk": {"stress-ng-hdd", "du"},
    "network": {"stress-ng-udp", "stress-ng-sock"},
    "irq": {"stress-ng-timer"},
}


@pytest.fixture(autouse=True)
def _tools(need):
    need("stress-ng")
    need("hackbench")


def workers(scratch):
    """The live processes that work in our scratch folder, and so are ours."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(scratch):
                found[int(process.name)] = (process / "comm").read_text().strip()
    return found


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@pytest.mark.parametrize("name", [name for name in LOADS if name != "none"])
def test_load_runs_its_programs_and_leaves_nothing(tmp_path, name):
    seen = set()

    def all_seen():
        assert load.died() is None
        seen.update(workers(tmp_path).values())
        return PROGRAMS[name] <= seen

    with running(name, duration_ns=SECOND, prefix=GENTLY, scratch=tmp_path) as load:
        eventually(all_seen)
    assert load.died() is None
    assert workers(tmp_path) == {}
    assert list(tmp_path.iterdir()) == []


def test_memory_load_keeps_to_its_cpus(tmp_path):
    """The cache stressor of stress-ng 0.19 leaves them after seconds, unless it is told not to."""
    cpus, seen, words = {min(os.sched_getaffinity(0))}, set(), set()
    with running("memory", duration_ns=SECOND, prefix=GENTLY, scratch=tmp_path, cpus=cpus):
        eventually(lambda: "stress-ng-cache" in workers(tmp_path).values())
        for worker in workers(tmp_path):
            with suppress(OSError):
                seen |= os.sched_getaffinity(worker)
                words |= set(Path(f"/proc/{worker}/cmdline").read_text().split("\0"))
    assert seen == cpus
    assert "--cache-no-affinity" in words


@pytest.mark.parametrize("victim", ["stress-ng", "timeout"])
def test_death_is_noticed_and_remembered(tmp_path, victim):
    with running("cpu", duration_ns=SECOND, prefix=GENTLY, scratch=tmp_path) as load:
        eventually(lambda: "stress-ng-cpu" in workers(tmp_path).values())
        os.kill(min(pid for pid, name in workers(tmp_path).items() if name == victim), 9)
        assert "the load 'cpu' died" in eventually(load.died)
    assert load.died()
    assert workers(tmp_path) == {}


def test_load_ends_when_the_run_is_killed(tmp_path):
    code = f"""if True:
        from wiretick.loads import running
        with running("disk", duration_ns=10**12, prefix={GENTLY}, scratch={str(tmp_path)!r}):
            input()
    """
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE) as run:
        eventually(lambda: "stress-ng-hdd" in workers(tmp_path).values())
        run.send_signal(signal.SIGKILL)
        eventually(lambda: not workers(tmp_path) and not list(tmp_path.iterdir()))


def test_load_is_bounded_in_time(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "_GRACE_S", 1)
    with running("cpu", duration_ns=SECOND, prefix=GENTLY, scratch=tmp_path) as load:
        assert "ran out of time" in eventually(load.died)
        assert workers(tmp_path) == {}


def test_remote_shell_gets_the_scratch_folder_quoted(tmp_path):
    scratch = tmp_path / "a b; touch x $(touch y) '"
    scratch.mkdir()
    shell = (*GENTLY, "env", "-C", str(tmp_path), "sh", "-c")
    with running("cpu", duration_ns=SECOND, prefix=shell, remote=True, scratch=scratch):
        assert workers(scratch)
    assert list(tmp_path.rglob("*")) == [scratch]


def test_missing_program_names_its_package(tmp_path):
    for program in ("sh", "timeout"):
        (tmp_path / program).symlink_to(shutil.which(program))
    bare = ("env", f"PATH={tmp_path}")
    with (
        pytest.raises(BenchError, match="install the package stress-ng"),
        running("cpu", duration_ns=SECOND, prefix=bare),
    ):
        pass


def test_missing_scratch_folder_is_named(tmp_path):
    with (
        pytest.raises(BenchError, match="cannot make a folder"),
        running("disk", duration_ns=SECOND, scratch=tmp_path / "absent"),
    ):
        pass


def test_none_starts_nothing_and_a_wrong_name_lists_the_loads():
    with running("none", duration_ns=SECOND, prefix=["false"]) as load:
        assert load.died() is None
    with pytest.raises(UsageError, match="heavy, cpu"), running("hevy", duration_ns=SECOND):
        pass
