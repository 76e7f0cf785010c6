"""wiretick_probe.h as other people's masters use it, and its two worked examples."""

import errno
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from master_harness import MS
from tests.support.host_logs import read_log

from wiretick.data.hostlog import ABSENT

HERE = Path(__file__).parent
PROBE = HERE.parents[1] / "host/probe"
STRICT = ["-O2", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-pthread", f"-I{PROBE}"]


def run(*words, **options):
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)


def build(compiler, source, output, *flags):
    result = run(compiler, *STRICT, *flags, source, "-o", output)
    assert result.returncode == 0, result.stderr
    return output


@pytest.fixture(scope="module")
def user(tmp_path_factory, need):
    output = tmp_path_factory.mktemp("probe") / "user"
    flags = ["-std=c99", "-D_POSIX_C_SOURCE=200809L"]
    return build(need("cc"), HERE / "probe_user.c", output, *flags)


def test_header_is_also_cpp(tmp_path, need):
    program = build(need("c++"), HERE / "probe_user.c", tmp_path / "user", "-std=c++11", "-xc++")
    run(program, tmp_path / "log", 5, 0, check=True)
    assert read_log(tmp_path / "log").cycle.tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("environment", [{}, {"WIRETICK_NO_COUNTER": "1"}])
def test_stamps_come_back_on_the_kernels_time_scale(user, tmp_path, environment):
    result = run(user, tmp_path / "log", 100, 2000, env=os.environ | environment, check=True)
    log = read_log(tmp_path / "log")
    first, last = (list(map(int, line.split())) for line in result.stdout.splitlines())
    for before, raw, after in (first, last):
        slack = 5000 + (raw - first[1]) * 50e-6
        assert before - slack <= raw <= after + slack
    assert log.cycle.tolist() == list(range(1, 101))
    assert (log.deadline_ns, log.warnings, log.header.nominal_period_ns) == (None, "", MS)
    assert log.cycle[log.receive_ns == ABSENT].tolist() == list(range(10, 101, 10))
    assert log.cycle[log.bad_working_counter].tolist() == [n for n in range(7, 101, 7) if n != 70]
    in_order = np.column_stack([log.wake_ns, log.send_ns, log.done_ns]).ravel()
    assert (np.diff([first[2], *in_order, last[0]]) >= 0).all()
    assert not environment or log.header.clock == "CLOCK_MONOTONIC_RAW"


def test_stamps_make_no_system_call(user, tmp_path, need):
    run(need("strace"), "-o", tmp_path / "trace", user, tmp_path / "log", 10000, 0, check=True)
    between = (tmp_path / "trace").read_text().split("write(1,")[1].splitlines()[1:]
    counter = read_log(tmp_path / "log").header.clock != "CLOCK_MONOTONIC_RAW"
    assert len([line for line in between if "clock_gettime" not in line]) == 0
    assert not counter or len(between) <= 1  # the program's own look at the kernel's clock


def test_records_that_find_the_ring_full_are_all_counted(user, tmp_path):
    run(user, tmp_path / "log", 2_000_000, 0, check=True)
    log = read_log(tmp_path / "log")
    assert (np.diff(log.cycle, prepend=0) - 1 == log.dropped_before).all()
    at_the_end = re.search(r"lost at the end of the log: ([\d,]+)|$", log.warnings)[1] or "0"
    assert log.cycle[-1] + int(at_the_end.replace(",", "")) == 2_000_000


def test_log_that_cannot_be_made_is_reported_and_harms_nothing(user, tmp_path):
    assert run(user, tmp_path / "absent/log", 100, 0).returncode == errno.ENOENT


@pytest.fixture(scope="module")
def soem_loop(tmp_path_factory, need):
    folder = tmp_path_factory.mktemp("examples")
    python = f"-DPython_EXECUTABLE={sys.executable}"
    run(need("cmake"), "-S", PROBE / "examples", "-B", folder, "-GNinja", python, check=True)
    run(need("cmake"), "--build", folder, "--target", "soem_loop", check=True)
    return folder / "soem_loop"


def test_soem_example_is_paired_with_the_wire(soem_loop, virtual_slaves, cli, tmp_path):
    network = virtual_slaves("--out", tmp_path / "run")
    result = run(*network.prefix, soem_loop, network.iface, tmp_path / "log", MS, 1)
    assert result.returncode == 0, result.stderr
    network.slave.terminate()
    network.slave.wait()
    log = read_log(tmp_path / "log")
    assert log.cycle.tolist() == list(range(1, 1001))
    assert (log.receive_ns != ABSENT).any()
    assert not log.bad_working_counter.any()
    assert np.median(np.abs(np.diff(log.deadline_ns) - MS)) < 1000
    analysed = cli(
        "analyze", tmp_path / "run", "--host-log", tmp_path / "log", "--json", status=None
    )
    crosscheck = json.loads(analysed.stdout)["crosscheck"]
    assert crosscheck["verdict"] in ("agree", "disagree")
    assert crosscheck["matched_cycles"] > 0


def test_soem_example_takes_no_stranger_to_op(soem_loop, virtual_slaves, shared_data, tmp_path):
    network = virtual_slaves("--eeprom", shared_data / "eeprom/el2004.bin")
    result = run(*network.prefix, soem_loop, network.iface, tmp_path / "log", MS, 1)
    assert "no slave but the probe" in result.stderr


def test_igh_example_gives_each_answer_to_the_cycle_that_sent_it(tmp_path, need):
    source, stand_in = PROBE / "examples/igh_loop.c", f"-I{HERE / 'igh_stand_in'}"
    program = build(need("cc"), source, tmp_path / "igh", stand_in)
    # The frame of cycle 100 brings the stimulus, 101 collects it, and 102 takes the echo out.
    assert run(program, tmp_path / "log", MS, 1, check=True).stdout == "echo in cycle 102\n"
    log = read_log(tmp_path / "log")
    assert log.header.pipelined
    assert log.cycle.tolist() == list(range(1, 1001))
    assert log.cycle[log.receive_ns == ABSENT].tolist() == [20, 1000]
    assert log.cycle[log.bad_working_counter].tolist() == [30]
