"""What runs on a robot's controller, cross-built for aarch64 as the manual says, under QEMU.

QEMU emulates the instructions and hands the system calls to this machine's kernel. So this shows
that the programs work there, and nothing of an Arm processor's timing or memory ordering.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from tests.support.host_logs import read_log

from wiretick import native
from wiretick.bench import load_bench, run_bench
from wiretick.inputs.hostlog_format import HEADER_DTYPE
from wiretick.master import MasterOptions, command

ROOT = Path(__file__).parents[2]
COMPILER = "aarch64-linux-gnu-gcc"
ARM64 = 183  # EM_AARCH64, of the ELF specification
RATE_TOLERANCE = 1e-3
"""QEMU derives the counter from this machine's clock, which NTP may slew by 500 ppm."""

NOMINAL_RATE = r"""
#include <stdio.h>
int main(void) {
    unsigned long hz;
    __asm__("mrs %0, cntfrq_el0" : "=r"(hz));
    printf("%lu\n", hz);
}
"""


def call(*words, **options):
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def qemu(need):
    return [need("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu"]


@pytest.fixture(scope="module")
def built(need, tmp_path_factory):
    """The installed folder. Warnings are errors, since `char` has no sign on Arm."""
    need(COMPILER)
    folder, cmake = tmp_path_factory.mktemp("arm"), need("cmake")
    options = ["--toolchain", "cmake/aarch64-linux-gnu.cmake", "-DCMAKE_C_FLAGS=-Werror"]
    options += ["-GNinja", f"-DPython_EXECUTABLE={sys.executable}"]
    call(cmake, "-B", folder, *options, cwd=ROOT)
    call(cmake, "--build", folder)
    call(cmake, "--install", folder, "--prefix", folder / "installed")
    return folder / "installed/wiretick/_native"


@pytest.fixture(scope="module")
def nominal_hz(need, qemu, tmp_path_factory):
    """The counter's rate as the processor states it, which our code never asks for."""
    program = tmp_path_factory.mktemp("rate") / "rate"
    call(need(COMPILER), "-xc", "-", "-o", program, input=NOMINAL_RATE)
    return int(call(*qemu, program))


@pytest.fixture
def measure(built, qemu, tmp_path, monkeypatch):
    """Makes a run on the virtual bench, with Arm's build of one program in place of ours."""

    def run(program, settings):
        emulated, ours = tmp_path / program, native.executable
        words = shlex.join([*qemu, str(built / program)])
        emulated.write_text(f'#!/bin/sh\ntouch "$0.ran"\nexec {words} "$@"\n')
        emulated.chmod(0o755)
        monkeypatch.setattr(
            native, "executable", lambda name: emulated if name == program else ours(name)
        )
        bench = load_bench(None, {"duration": "1s", "warmup": "300ms"} | settings)
        summary = run_bench(bench, tmp_path / "run").summary()
        assert emulated.with_suffix(".ran").exists()
        assert summary["valid"], summary["invalid_reasons"]
        return summary

    return run


def test_all_but_the_virtual_bench_is_built_for_arm(built):
    def programs(folder):
        heads = {file.name: file.read_bytes()[:20] for file in folder.iterdir() if file.is_file()}
        return {name: head[18] for name, head in heads.items() if head.startswith(b"\x7fELF")}

    ours = set(programs(native.executable("wiretick-master").parent))
    virtual_bench = {"wiretick-bench", "libwiretick_timestamper_sim.so"}
    assert programs(built) == dict.fromkeys(ours - virtual_bench, ARM64)


def test_master_takes_slaves_to_op_and_its_log_is_true_to_the_wire(measure, nominal_hz, tmp_path):
    settings = {"period": "2ms", "slave.count": 3, "master.options.dc": "free"}
    settings |= {"faults": ["delay by=1ms cycle=200"], "tolerance": "200us"}  # QEMU's send is slow
    summary = measure("wiretick-master", settings)

    (header,) = np.fromfile(tmp_path / "run/host.log", HEADER_DTYPE, count=1)
    assert header["clock"] == b"cntvct"
    assert int(header["counter_hz"]) == pytest.approx(nominal_hz, rel=RATE_TOLERANCE)
    check = summary["crosscheck"]
    assert check["paired_by"] == "tag"
    assert check["matched_cycles"] == summary["events"] > 2
    assert check["missing_on_wire_count"] == 0
    # A busy machine holds up some frames too, so the one that the fault struck need not be alone.
    cycles = read_log(tmp_path / "run/host.log").cycle
    assert cycles[cycles >= 200][0] in check["unseen_by_host"]
    assert check["unseen_by_host_count"] < check["matched_cycles"] / 2
    assert abs(check["drift_ppm"]) < RATE_TOLERANCE * 1e6
    assert summary["latency"]["reaction_ns"]["count"] > 0  # a probe drives `echo` only in OP
    assert summary["sync0"]["period_ns"] == pytest.approx(2e6, rel=RATE_TOLERANCE)


def test_responder_answers_the_stimulus(measure):
    latency = measure("wiretick-respond", {"master.kind": "respond"})["latency"]["interrupt_ns"]
    assert latency["count"] > 2
    assert latency["min"] > 0


def test_hooks_stamp_the_sends_that_the_master_logs_itself(measure, built, qemu, network, tmp_path):
    _, *arguments = command(
        MasterOptions(tuning="none"),
        period_ns=2_000_000,
        cycles=None,
        link="{interface}",
        log=tmp_path / "own.log",
        status=tmp_path / "status.json",
    )
    # The library is for the emulated program, and not for the emulator.
    handing_on = 'export QEMU_SET_ENV="LD_PRELOAD=$LD_PRELOAD"; unset LD_PRELOAD; exec "$@"'
    words = ["sh", "-c", handing_on, "sh", *qemu, str(built / "wiretick-master"), *arguments]
    measure("wiretick-hooks", {"period": "2ms", "master.kind": "command", "master.command": words})

    own, hooked = read_log(tmp_path / "own.log"), read_log(tmp_path / "run/host.log")
    assert hooked.header.clock == "cntvct"
    assert len(hooked.cycle) > len(own.cycle) / 2
    # Each side calibrates the counter for itself. Stamps that fell anywhere would be 500 µs off.
    nearest_ns = np.abs(hooked.send_ns[:, None] - own.send_ns).min(axis=1)
    assert np.median(nearest_ns) < 100_000
    assert np.median(np.diff(hooked.deadline_ns)) == pytest.approx(2e6, abs=10_000)


@pytest.mark.parametrize("counter", [True, False])
def test_probe_header_keeps_the_kernels_time(built, need, qemu, tmp_path, counter):
    flags = ["-std=c99", "-D_POSIX_C_SOURCE=200809L", "-O2", "-pthread", f"-I{built}"]
    flags += ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    call(need(COMPILER), *flags, ROOT / "tests/master/probe_user.c", "-o", tmp_path / "user")
    environment = os.environ | ({} if counter else {"WIRETICK_NO_COUNTER": "1"})
    tracing = [*qemu, "-strace", "-D", tmp_path / "calls"]
    said = call(*tracing, tmp_path / "user", tmp_path / "log", 200, 2000, env=environment)

    log = read_log(tmp_path / "log")
    assert log.header.clock == ("cntvct" if counter else "CLOCK_MONOTONIC_RAW")
    assert log.cycle.tolist() == list(range(1, 201))
    # This QEMU has no vDSO, so each reading of the kernel's clock would show as a system call.
    in_the_loop = (tmp_path / "calls").read_text().split("write(1,")[1]
    assert in_the_loop.count("nanosleep") >= 200
    assert not counter or in_the_loop.count("clock_gettime") <= 1
    first, last = (list(map(int, line.split())) for line in said.splitlines())
    for before_ns, raw_ns, after_ns in (first, last):
        slack_ns = 20_000 + (raw_ns - first[1]) * 100e-6
        assert before_ns - slack_ns <= raw_ns <= after_ns + slack_ns
    in_order = np.column_stack([log.wake_ns, log.send_ns, log.done_ns]).ravel()
    assert (np.diff([first[2], *in_order, last[0]]) >= 0).all()
