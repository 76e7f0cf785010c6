"""What the master says was granted is what the kernel shows, and how the process ends."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from master_harness import MS, eventually, running_master
from tests.support.host_logs import read_log

from wiretick.bench.machine import Machine
from wiretick.master import MasterOptions, command, read_status
from wiretick.system import read_cpus


def threads(master):
    folder = Path(f"/proc/{master.process.pid}/task")
    return {int(task.name): (task / "comm").read_text().strip() for task in folder.iterdir()}


def loop_thread(master):
    return next(tid for tid, name in threads(master).items() if name == "loop")


def running(master):
    return master.until(lambda status: status.state == "running")


@pytest.mark.parametrize("letters", ["none", "P", "M", "C", "S", "PMCS"])
def test_each_tuning_is_switched_alone_and_read_back(tmp_path, letters):
    allowed = os.sched_getaffinity(0)
    with running_master(tmp_path, bus=False, tuning=letters, priority=7) as master:
        status, loop = running(master), loop_thread(master)
        assert {name for name, t in status.tunings.items() if t.asked} == set(letters) - set("none")
        granted = {name for name, t in status.tunings.items() if t.granted}
        assert granted >= set(letters) & set("CS" if len(os.sched_getaffinity(0)) > 1 else "S")
        assert os.sched_getparam(loop).sched_priority == (7 if "P" in granted else 0)
        assert os.sched_getaffinity(loop) == ({max(allowed)} if "C" in granted else allowed)
        locked = re.search(r"VmLck:\s*(\d+)", Path(f"/proc/{loop}/status").read_text())
        assert (int(locked[1]) > 0) == ("M" in granted)
        assert status.compensation.margin_ns == (50_000 if "S" in granted else 0)
        for other in threads(master).keys() - {loop}:
            assert os.sched_getscheduler(other) == os.SCHED_OTHER
            if "C" in granted and len(allowed) > 1:
                assert max(allowed) not in os.sched_getaffinity(other)


@pytest.mark.parametrize(
    "isolated", ["", "{first}", "{last}", "{first}-{last}", "{first},1000-1023"]
)
@pytest.mark.parametrize("start", ["{first}", "{last}", "{first},{last}"])
def test_it_shares_out_the_cpus_as_python_does(tmp_path, monkeypatch, isolated, start):
    ends = {"first": min(os.sched_getaffinity(0)), "last": max(os.sched_getaffinity(0))}
    listed = tmp_path / "sys/devices/system/cpu/isolated"
    listed.parent.mkdir(parents=True)
    listed.write_text(isolated.format(**ends) + "\n")
    shutil.copyfile("/sys/devices/system/cpu/online", listed.with_name("online"))
    monkeypatch.setenv("WIRETICK_SYSTEM_ROOT", str(tmp_path))
    prefix = ["taskset", "-c", start.format(**ends)]
    cpus = read_cpus(lambda words: Machine().run([*prefix, *words]), str(tmp_path))
    own = cpus.for_master()
    with running_master(tmp_path, bus=False, tuning="C", prefix=prefix) as master:
        assert running(master).tunings["C"].granted == bool(cpus.beside(own))
        assert os.sched_getaffinity(loop_thread(master)) == {own}
        assert os.sched_getaffinity(master.process.pid) == (cpus.beside(own) or {own})


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="C needs two CPUs")
@pytest.mark.parametrize("moved", ["loop", "wiretick-master"])
def test_cpu_that_was_lost_for_a_while_stays_lost(tmp_path, moved):
    with running_master(tmp_path, bus=False, tuning="CS") as master:
        assert running(master).refused == {}
        thread = min(tid for tid, name in threads(master).items() if name == moved)
        had = os.sched_getaffinity(thread)
        os.sched_setaffinity(thread, os.sched_getaffinity(0))
        master.until(lambda status: status.refused)
        os.sched_setaffinity(thread, had)
        tunings = master.stop().tunings
    assert (tunings["C"].granted, tunings["C"].lost, tunings["S"].lost) == (False, True, False)


def test_refused_tunings_are_recorded_and_the_run_goes_on(tmp_path, need):
    prefix = [need("prlimit"), "--rtprio=0", "--memlock=0"]
    if os.geteuid() == 0:
        prefix += [need("setpriv"), "--bounding-set=-sys_nice,-ipc_lock"]
    with running_master(
        tmp_path, cycles=20, bus=False, tuning="PMC", cpu=1023, sched_deadline=True, prefix=prefix
    ) as master:
        status = master.finish()
    assert status.state == "finished"
    assert status.refused.keys() == {"P", "M", "C", "sched_deadline"}
    assert "rtprio" in status.refused["P"]
    assert "memlock" in status.refused["M"]


def test_sched_deadline_is_in_force_if_it_is_said_to_be(tmp_path):
    with running_master(
        tmp_path, bus=False, tuning="PC", sched_deadline=True, deadline_runtime=100_000
    ) as master:
        tunings, loop = running(master).tunings, loop_thread(master)
        assert (os.sched_getscheduler(loop) == 6) == tunings["sched_deadline"].granted
        assert (os.sched_getscheduler(loop) == os.SCHED_FIFO) == tunings["P"].granted
        if len(os.sched_getaffinity(0)) > 1:
            assert (len(os.sched_getaffinity(loop)) == 1) == tunings["C"].granted


@pytest.mark.parametrize("kind", ["baseline", "subtasks"])
def test_compensation_reports_its_load_beside_the_prediction(tmp_path, kind):
    with running_master(tmp_path, cycles=100, bus=False, compensation=kind) as master:
        plan = master.finish().compensation
    assert plan.kind == kind
    assert plan.predicted_load >= 0
    assert plan.measured_load > 0
    assert plan.margin_ns <= MS / 2


def test_clock_is_the_kernels_where_the_counter_is_not_trusted(tmp_path):
    environment = os.environ | {"WIRETICK_NO_COUNTER": "1"}
    with running_master(tmp_path, cycles=50, bus=False, environment=environment) as master:
        assert master.finish().clock == master.log().header.clock == "CLOCK_MONOTONIC_RAW"
        log = master.log()
    assert (np.diff(log.deadline_ns) == np.diff(log.cycle) * MS).all()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_ends_it_with_a_whole_log(tmp_path, number):
    with running_master(tmp_path, bus=False) as master:
        running(master)
        master.process.send_signal(number)
        status, log = master.finish(), master.log()
    assert (status.state, status.counts.cycles, log.warnings) == ("stopped", log.cycle.size, "")


def test_log_of_a_killed_master_can_be_read(tmp_path):
    with running_master(tmp_path, bus=False) as master:
        running(master)
        eventually(lambda: (tmp_path / "host.log").stat().st_size > 1000)
    log = read_log(tmp_path / "host.log")
    assert log.cycle[0] == 1
    assert "was not closed" in log.warnings


def test_it_ends_when_its_parent_is_killed(tmp_path):
    status = tmp_path / "status.json"
    words = command(
        MasterOptions(tuning="none", bus=False),
        period_ns=MS,
        cycles=200_000,
        link=None,
        log=tmp_path / "host.log",
        status=status,
    )
    run = "import subprocess, sys; subprocess.run(sys.argv[1:])"
    with subprocess.Popen([sys.executable, "-c", run, *words]) as parent:
        eventually(lambda: (seen := read_status(status)) and seen.state == "running")
        parent.kill()
    eventually(lambda: read_status(status).state == "stopped")


def test_log_that_cannot_grow_fails_the_run(tmp_path, need):
    with running_master(tmp_path, bus=False, prefix=[need("prlimit"), "--fsize=5000"]) as master:
        assert "cannot write the host log" in master.finish(3).error
        assert master.log().cycle.size == 5000 // 56 - 1
