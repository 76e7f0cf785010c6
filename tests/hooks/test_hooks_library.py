"""The preloaded library and its recorder, on small loops that also keep a log of their own."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from tests.support.hooked import compiled, records

from wiretick import native
from wiretick.bench.child import Child, tethered
from wiretick.bench.machine import Machine
from wiretick.bench.masters.hooks import Hooks
from wiretick.data import ABSENT
from wiretick.inputs import open_host_log

CYCLES = 48
RING_EVENTS = 1 << 15


@pytest.fixture(scope="module")
def loops(need, tmp_path_factory):
    return compiled(need("cc"), "loops.c", tmp_path_factory.mktemp("loops") / "loops")


@pytest.fixture(scope="module")
def hygiene(need, tmp_path_factory):
    return compiled(need("cc"), "hygiene.c", tmp_path_factory.mktemp("hygiene") / "hygiene")


@pytest.fixture
def bus(network, loops, monkeypatch):
    """A network that returns each frame. Both logs are on one clock, and need no calibration."""
    monkeypatch.setenv("WIRETICK_NO_COUNTER", "1")
    command = [*network.prefix, loops, network.slave_iface, "slave", "", "0", ""]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as slave:
        assert slave.stdout.readline() == b"ready\n"
        yield network
        slave.kill()


@pytest.fixture
def hooks(tmp_path):
    with Hooks(Machine()) as started:
        yield started


def hooked(hooks, network, folder, command, status=0, **options):
    hooks.start(str(folder / "hooked.log"), interface=network.iface, **options)
    words = [*network.prefix, *hooks.around(command)]
    result = subprocess.run(words, capture_output=True, text=True, check=False, timeout=120)
    hooks.stop()
    assert (result.returncode, result.stderr) == (status, "")
    return result.stdout


def loop(loops, network, folder, wait="monotonic", calls="send", cycles=CYCLES):
    return [loops, network.iface, wait, calls, str(cycles), str(folder / "own.log")]


def both_logs(folder, slack_ns=0):
    """The same cycles of each. The hooks' stamps lie between the master's own."""
    theirs, own = records(folder / "hooked.log"), records(folder / "own.log")
    assert len(own) // 2 <= len(theirs) <= len(own)
    own = own[-len(theirs) :]
    assert (own["send_ns"] - slack_ns <= theirs["send_ns"]).all()
    assert (theirs["send_ns"] < theirs["receive_ns"]).all()
    assert (theirs["receive_ns"] <= own["receive_ns"] + slack_ns).all()
    assert not theirs["flags"].any()
    return theirs, own


def assert_sleeps_agree(folder, within_ns, slack_ns=0):
    theirs, own = both_logs(folder, slack_ns)
    dated, woken = theirs["deadline_ns"] != ABSENT, theirs["wake_ns"] != ABSENT
    assert dated.mean() > 0.9
    assert abs(np.median((theirs["deadline_ns"] - own["deadline_ns"])[dated])) < within_ns
    assert woken.any()
    assert (theirs["wake_ns"] <= own["wake_ns"] + slack_ns)[woken].all()
    assert (theirs["wake_ns"] >= own["deadline_ns"] - within_ns)[woken].all()
    assert (theirs["done_ns"] >= own["done_ns"] - slack_ns)[:-1][dated[1:]].all()
    log = open_host_log(folder / "hooked.log")
    assert (log.hooked, log.pipelined) == (True, False)
    if log.numbered:
        assert np.array_equal(np.diff(theirs["cycle"]), np.diff(own["cycle"]))
    return log


@pytest.mark.parametrize(
    ("wait", "calls"),
    [
        ("realtime", "sendto"),
        ("tai", "sendmsg"),
        ("condition", "sendmmsg"),
        ("realtime-condition", "write"),
        ("clockwait", "writev"),
        ("semaphore", "fork"),
        ("realtime-semaphore", "send"),
        ("timerfd", "write"),
        ("polled-timerfd", "send"),
        ("stalled-timerfd", "send"),  # the timer is due again while it polls for its frame
    ],
)
def test_absolute_wait_gives_the_masters_own_deadlines(wait, calls, hooks, loops, bus, tmp_path):
    hooked(hooks, bus, tmp_path, loop(loops, bus, tmp_path, wait, calls))
    assert_sleeps_agree(tmp_path, 2_000)


@pytest.mark.parametrize(
    "wait", ["relative", "nanosleep", "usleep", "ppoll", "select", "pselect", "relative-timerfd"]
)
def test_relative_wait_gives_them_as_it_asked(wait, hooks, loops, bus, tmp_path):
    hooked(hooks, bus, tmp_path, loop(loops, bus, tmp_path, wait))
    # The master cannot tell when a relative timer began, so its own deadlines are in doubt.
    assert_sleeps_agree(tmp_path, 10**9 if wait == "relative-timerfd" else 50_000)
    theirs = records(tmp_path / "hooked.log")
    assert (theirs["wake_ns"] > theirs["deadline_ns"])[theirs["wake_ns"] != ABSENT].all()


@pytest.mark.parametrize("wait", ["poll", "epoll", "spin"])
def test_wait_without_a_true_deadline_gives_none(wait, hooks, loops, bus, tmp_path):
    hooked(hooks, bus, tmp_path, loop(loops, bus, tmp_path, wait))
    theirs, _ = both_logs(tmp_path)

    assert (theirs["deadline_ns"] == ABSENT).all()
    assert (theirs["wake_ns"] != ABSENT).any() == (wait != "spin")
    assert not open_host_log(tmp_path / "hooked.log").numbered
    assert "saw no sleep with a true deadline" in hooks.warnings()[0]


def test_counter_is_the_probe_headers_clock(hooks, loops, bus, tmp_path, monkeypatch):
    monkeypatch.delenv("WIRETICK_NO_COUNTER")
    hooked(hooks, bus, tmp_path, loop(loops, bus, tmp_path))
    log = assert_sleeps_agree(tmp_path, 20_000, slack_ns=20_000)  # each calibrates it for itself
    assert log.clock == open_host_log(tmp_path / "own.log").clock


def test_every_stamp_outlives_a_master_that_is_killed(hooks, loops, bus, tmp_path):
    hooked(hooks, bus, tmp_path, loop(loops, bus, tmp_path, calls="killed"), -signal.SIGKILL)
    assert not assert_sleeps_agree(tmp_path, 2_000).warnings


def test_wrappers_pass_it_on_and_keep_the_users_library(
    hooks, loops, bus, tmp_path, monkeypatch, need
):
    installed = tmp_path / "my programs: $HOME"
    installed.mkdir()
    for name in ("wiretick-hooks", "libwiretick_hooks.so"):
        shutil.copy(native.data_file(name), installed)
    theirs = compiled(need("cc"), "igh_library.c", tmp_path / "theirs.so", "-shared", "-fPIC")
    monkeypatch.setenv("LD_PRELOAD", theirs)
    # This launcher opens the socket itself, and hands it down.
    launcher = (
        "import os, socket, subprocess, sys\n"
        "bus = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)\n"
        "bus.bind((sys.argv[2], 0x88A4))\n"
        "print(os.environ['LD_PRELOAD'])\n"
        "sys.argv[2] = f'&{bus.fileno()}'\n"
        "subprocess.run(sys.argv[1:], pass_fds=[bus.fileno()], check=True)"
    )
    command = ["sh", "-c", '"$@"; true', "sh", sys.executable, "-c", launcher]
    command += loop(loops, bus, installed)
    printed = hooked(hooks, bus, installed, command, program=str(installed / "wiretick-hooks"))

    assert printed.startswith(f"{theirs}:")
    assert not Path(printed.strip().partition(":")[2]).parent.exists()
    assert_sleeps_agree(installed, 2_000)


def test_master_with_address_sanitizer_starts_and_is_logged(hooks, bus, tmp_path, need):
    program = compiled(need("cc"), "loops.c", tmp_path / "loops", "-O0", "-fsanitize=address")
    hooked(hooks, bus, tmp_path, loop(program, bus, tmp_path))
    assert_sleeps_agree(tmp_path, 2_000)


def test_loop_has_no_allocation_lock_or_page_fault(hooks, hygiene, network, tmp_path):
    printed = hooked(hooks, network, tmp_path, [hygiene, network.iface, str(RING_EVENTS)])
    unharmed = {"allocations": 0, "locks": 0, "page_faults": 0, "wrong_errno": 0, "cancelled": 2}

    assert json.loads(printed) == unharmed
    assert hooks.account.cycles > RING_EVENTS // 8


def test_loop_makes_only_its_own_system_calls(hooks, hygiene, network, tmp_path, need):
    trace = tmp_path / "trace"
    hooked(hooks, network, tmp_path, [need("strace"), "-o", trace, hygiene, network.iface, "100"])
    calls = re.findall(r"^(\w+)\(", trace.read_text().split("getppid()")[1], re.MULTILINE)

    # Without a counter and a vDSO, a stamp is a system call.
    own = ["getrusage", *["clock_nanosleep", "sendto", "recvfrom"] * 100, "getrusage"]
    assert [call for call in calls if call != "clock_gettime"] == own
    assert hooks.account.cycles >= 50


def recorder_of(folder):
    """Its process, by the log that it was told to write."""
    for line in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if f"wiretick-hooks\0{folder}/".encode() in line.read_bytes():
                return int(line.parent.name)
    raise AssertionError("no recorder runs")


def test_recorder_that_stands_still_loses_counted_cycles_and_holds_up_nothing(
    hooks, hygiene, network, tmp_path
):
    hooks.start(str(tmp_path / "hooked.log"))
    recorder = recorder_of(tmp_path)
    # It sends 300 frames, waits for a line, and then sends enough to go round the ring twice.
    script = (
        "import socket, sys, time\n"
        "bus = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)\n"
        "bus.bind((sys.argv[1], 0))\n"
        "frame = bytes(12) + bytes.fromhex('88a410100c00000000000400') + bytes(36)\n"
        "for _ in range(300): bus.send(frame); time.sleep(0.002)\n"
        "input()\n"
        f"for _ in range({2 * RING_EVENTS}): bus.send(frame)"
    )
    command = [*network.prefix, *hooks.around([sys.executable, "-c", script, network.iface])]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as master:
        while hooks.account.frames < 300 and master.poll() is None:
            time.sleep(0.05)
            hooks.look()
        os.kill(recorder, signal.SIGSTOP)
        master.communicate(b"\n", timeout=120)
    hooks.stop()
    log = records(tmp_path / "hooked.log")

    assert master.returncode == 0
    assert log["dropped_before"].sum() >= RING_EVENTS
    assert 2 * RING_EVENTS + 150 <= len(log) + log["dropped_before"].sum() <= 2 * RING_EVENTS + 300


def test_master_goes_on_after_the_recorder_is_killed(hooks, loops, bus, tmp_path):
    hooks.start(str(tmp_path / "hooked.log"))
    os.kill(recorder_of(tmp_path), signal.SIGKILL)
    command = hooks.around(loop(loops, bus, tmp_path))
    subprocess.run([*bus.prefix, *command], check=True, timeout=120)
    hooks.stop()

    assert len(records(tmp_path / "own.log")) == CYCLES
    assert "their recorder was killed by signal 9" in hooks.warnings()[0]
    assert not Path(command[4]).exists()


def test_full_disk_is_counted_and_the_master_goes_on(hooks, loops, bus, tmp_path, need):
    hooks.start(str(tmp_path / "hooked.log"))
    limit = [need("prlimit"), f"--pid={recorder_of(tmp_path)}", f"--fsize={56 * 11}"]
    subprocess.run(limit, check=True)
    subprocess.run(
        [*bus.prefix, *hooks.around(loop(loops, bus, tmp_path))], check=True, timeout=120
    )
    hooks.stop()

    assert len(records(tmp_path / "own.log")) == CYCLES
    assert len(records(tmp_path / "hooked.log")) == 10
    lost = hooks.account.cycles - 10
    assert hooks.warnings()[0] == f"the hooks' log lacks {lost} cycles: File too large"


def test_recorder_that_cannot_start_leaves_the_command_as_it_is(hooks, tmp_path):
    shutil.copy(native.executable("wiretick-hooks"), tmp_path)  # without its library
    hooks.start(str(tmp_path / "hooked.log"), program=str(tmp_path / "wiretick-hooks"))
    hooks.stop()

    assert hooks.around(["master"]) == ["master"]
    assert re.search("did not start.*libwiretick_hooks.so: cannot open", hooks.warnings()[0])


@pytest.mark.parametrize(
    ("how", "reason"),
    [
        ("static", "'master' is linked statically"),
        ("setuid", "'master' gains privileges"),
        ("cleared", "'master' was started without LD_PRELOAD"),
        ("reached", "it sent no process data through the C library"),
    ],
)
def test_master_that_is_out_of_reach_is_told_why(how, reason, hooks, network, tmp_path, need):
    master = compiled(need("cc"), "loops.c", tmp_path / "master", *["-static"] * (how == "static"))
    before = ["env", "-i"] if how == "cleared" else []
    if how == "setuid":  # to a group, since it needs root's right to the socket
        if os.geteuid() or os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
            pytest.skip("only root can give a program to another group, where the mount allows it")
        os.chown(master, 0, 1)
        Path(master).chmod(0o2755)
    hooks.start(str(tmp_path / "hooked.log"))
    words = ["sh", "-c", '"$@"; true', "sh", *before, master, network.iface, "slave", "", "0", ""]
    command = tethered([*network.prefix, *hooks.around(words)])
    with Child("the master", command, errors=tmp_path / "said", output=subprocess.PIPE) as child:
        assert child.read_line(60) == "ready"
        hooks.look(cycling=True)
    hooks.stop()

    [warning] = hooks.warnings()
    assert f"so there is less to report: {reason}" in warning
    assert warning.count("'") <= 2
    assert not (tmp_path / "hooked.log").exists()
