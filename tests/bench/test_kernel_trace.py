"""Freezing the kernel's trace, against a stand-in for tracefs: the machine's own is left alone."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from wiretick import load_bench, open_run
from wiretick.bench.instruments.fpga import Fpga
from wiretick.runs import RunWriter
from wiretick.timestamper import Recorder

SHORT = ("run", "--duration", "1s", "--set", "warmup=100ms")


@pytest.fixture
def tracefs(tmp_path, monkeypatch):
    """As in tracefs, a new instance has its files, and can be removed with them."""
    instances = tmp_path / "sys/kernel/tracing/instances"
    instances.mkdir(parents=True)
    programs = {
        "mkdir": '/bin/mkdir "$1" && ln -s trace_marker "$1/trace" && echo 1 >"$1/tracing_on"',
        "rmdir": f'mv "$1" "{tmp_path}/removed"',
    }
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("WIRETICK_SYSTEM_ROOT", str(tmp_path))
    yield tmp_path / "removed"
    assert list(instances.iterdir()) == []


def test_outlier_freezes_the_trace_and_the_run_keeps_it(cli, tmp_path, tracefs):
    settings = ("--set", "trace.period_above=30ms", "--fault", "delay by=40ms cycle=500")
    printed = cli(*SHORT, *settings, "--out", tmp_path / "run").stdout

    period_ns = json.loads((tmp_path / "run/manifest.json").read_text())["trace"]["period_ns"]
    assert period_ns > 30_000_000
    assert f"{period_ns} ns" in (tmp_path / "run/kernel-trace.txt").read_text()
    assert "kernel-trace.txt" in printed
    assert (tracefs / "tracing_on").read_text() == "0\n"
    assert "sched:sched_switch\n" in (tracefs / "set_event").read_text()


def test_without_an_outlier_nothing_is_frozen_or_kept(cli, tmp_path, tracefs):
    cli(*SHORT, "--set", "trace.period_above=1h", "--out", tmp_path / "run")

    assert not (tmp_path / "run/kernel-trace.txt").exists()
    assert (tracefs / "tracing_on").read_text() == "1\n"


def test_an_instance_that_a_killed_run_left_is_removed_and_a_live_one_is_not(
    cli, tmp_path, tracefs
):
    instances = tmp_path / "sys/kernel/tracing/instances"
    for pid in (2**22 + 1, os.getpid()):  # the first is beyond any that Linux gives
        (instances / f"wiretick-{pid}").mkdir()
    cli(*SHORT, "--set", "trace.period_above=1h", "--out", tmp_path / "run")

    assert [each.name for each in instances.iterdir()] == [f"wiretick-{os.getpid()}"]
    (instances / f"wiretick-{os.getpid()}").rmdir()


def test_only_measured_periods_count_and_not_the_silence_after_the_last(monkeypatch):
    run = open_run(Path(__file__).parents[1] / "stored/run-1")
    board = SimpleNamespace(board="simulated", tick_hz=run.manifest["instrument"]["tick_hz"])
    monkeypatch.setattr(Recorder, "start", lambda _: board)
    writer = RunWriter(run.path)  # never entered, so it writes nothing
    instrument = Fpga(load_bench(None, run.manifest["bench"]), writer, None, every_edge=False)
    instrument.start()
    seen = instrument.activity()

    assert seen.longest_period_ns == run.summary()["external"]["period_ns"]["max"]
    assert seen.silence_ns > seen.longest_period_ns


def test_refusal_is_reported_and_the_run_goes_on(cli, tmp_path):
    printed = cli(*SHORT, "--set", "trace.period_above=2ms", "--out", tmp_path).stdout
    assert "there is no kernel trace" in printed
