"""The doctor, on miswired benches and on machines that exist only as files."""

import dataclasses
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from wiretick import load_bench
from wiretick.bench.simulator import simulate
from wiretick.bench.survey import InputEdges, survey
from wiretick.doctor import diagnose
from wiretick.doctor.wiring import check_wiring

BENCH = load_bench()
DRIVEN_BY_THE_PROBE = ["irq", "cycle", "tag", "echo", "sync0"]
CPU = "sys/devices/system/cpu"
TUNED = {
    "proc/sys/kernel/osrelease": "6.12.9-rt-amd64",
    "proc/sys/kernel/version": "#1 SMP PREEMPT_RT Debian 6.12.9-1",
    "proc/sys/kernel/sched_rt_runtime_us": "-1",
    "proc/sys/kernel/sched_rt_period_us": "1000000",
    "boot/config-6.12.9-rt-amd64": "CONFIG_HZ_250=y\nCONFIG_HZ=250",
    "proc/cpuinfo": "model name\t: Some CPU: fast\nflags\t\t: fpu constant_tsc nonstop_tsc",
    "proc/self/status": "CapEff:\t0000000000002000",
    "proc/self/limits": "Max locked memory   unlimited unlimited\nMax realtime priority  99  99",
    "proc/1/comm": "systemd",
    "proc/irq/9/smp_affinity_list": "0-2",
    "proc/irq/40/smp_affinity_list": "3",
    "sys/devices/system/clocksource/clocksource0/current_clocksource": "tsc",
    f"{CPU}/online": "0-3",
    f"{CPU}/isolated": "3",
    f"{CPU}/cpuidle/current_driver": "intel_idle",
    f"{CPU}/cpu0/cpufreq/scaling_governor": "performance",
    f"{CPU}/cpu3/cpufreq/scaling_governor": "performance",
    f"{CPU}/cpu3/cpuidle/state1/name": "C1",
    f"{CPU}/cpu3/cpuidle/state1/latency": "2",
    f"{CPU}/cpu3/cpuidle/state1/disable": "0",
    f"{CPU}/cpu3/cpuidle/state2/name": "C6",
    f"{CPU}/cpu3/cpuidle/state2/latency": "133",
    f"{CPU}/cpu3/cpuidle/state2/disable": "1",
    "sys/class/net/eth1/type": "1",
    "sys/class/net/eth1/device/uevent": "DRIVER=igb\nMODALIAS=pci:v00008086",
    "sys/class/net/eth1/device/msi_irqs/40": "msix",
    "coalescing": "Adaptive RX: n/a  TX: n/a\nrx-usecs: 0\nrx-usecs-irq: 9\ntx-usecs: 0",
}


@pytest.fixture(scope="module")
def sound():
    """Real edges from the virtual bench, which each test then miswires."""
    return survey(BENCH, start_master=True)


def faults_with(sound, changes):
    wires = sound.wires | {BENCH.wiring.get(name, name): wire for name, wire in changes.items()}
    checks = check_wiring(dataclasses.replace(sound, wires=wires), BENCH)
    return {check.name: f"{check.found}. {check.fix}" for check in checks if check.state != "ok"}


def wire_of(sound, signal):
    return sound.wires[BENCH.wiring[signal]]


def test_sound_wiring_has_no_fault(sound):
    assert faults_with(sound, {}) == {}


@pytest.mark.parametrize("signal", DRIVEN_BY_THE_PROBE)
def test_dead_wire_is_named(sound, signal):
    faults = faults_with(sound, {signal: sound.wires[7]})
    assert list(faults) == [signal]
    assert "is dead" in faults[signal]


@pytest.mark.parametrize("first", DRIVEN_BY_THE_PROBE)
@pytest.mark.parametrize("step", [1, 2])
def test_swapped_wires_are_both_named(sound, first, step):
    second = DRIVEN_BY_THE_PROBE[DRIVEN_BY_THE_PROBE.index(first) - step]
    faults = faults_with(sound, {first: wire_of(sound, second), second: wire_of(sound, first)})

    assert faults.keys() == {first, second}
    assert f"carries {second}" in faults[first]
    assert "Swap the wires" in faults[first]


def test_wire_on_an_unused_input_is_found_there(sound):
    faults = faults_with(sound, {"cycle": sound.wires[7], 6: wire_of(sound, "cycle")})
    assert "Move that wire to input 1 from input 6" in faults["cycle"]


@pytest.mark.parametrize("signal", ["irq", "tag", "echo", "sync0"])
def test_inverted_wire_is_named(sound, signal):
    wire = wire_of(sound, signal)
    faults = faults_with(sound, {signal: InputEdges(wire.time_ns, ~wire.rising)})
    assert list(faults) == [signal]
    assert "is inverted" in faults[signal]


@pytest.mark.parametrize("signal", DRIVEN_BY_THE_PROBE)
def test_wire_that_rings_on_some_edges_is_named(sound, signal):
    wire = wire_of(sound, signal)
    times, levels = wire.time_ns[::7], wire.rising[::7]
    time_ns = np.concatenate([wire.time_ns, times + 8, times + 20])
    order = np.argsort(time_ns)
    ringing = InputEdges(time_ns[order], np.concatenate([wire.rising, ~levels, levels])[order])

    faults = faults_with(sound, {signal: ringing})
    assert list(faults) == [signal]
    assert f"rings: {len(times):,} edges" in faults[signal]


def test_command_finds_a_swap_on_a_serial_bench(network, tmp_path):
    with simulate(BENCH, network.slave_iface, tmp_path, prefix=network.prefix) as boards:
        (tmp_path / "bench.toml").write_text(
            f'timestamper = {{ kind = "serial", device = "{boards.serial_port}" }}\n'
            f'channels = {{ irq = 1, cycle = 0, tag = 2 }}\nmaster.interface = "{network.iface}"\n'
        )
        command = [*network.prefix, sys.executable, "-m", "wiretick", "doctor"]
        command += ["--bench", tmp_path / "bench.toml"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)

    assert result.returncode == 1, result.stderr
    assert "Swap the wires of input 1 and input 0" in result.stdout


def test_users_own_master_is_not_started_unasked(network, tmp_path):
    with simulate(BENCH, network.slave_iface, tmp_path, prefix=network.prefix) as boards:
        timestamper = {"kind": "serial", "device": str(boards.serial_port)}
        master = {"kind": "command", "command": ["touch", str(tmp_path / "moved")]}
        checks = diagnose(load_bench(None, {"timestamper": timestamper, "master": master})).checks

    assert not (tmp_path / "moved").exists()
    assert "--start-master" in next(check.fix for check in checks if check.name == "wiring")


def test_master_that_crashes_is_not_taken_for_dead_wires(network):
    master = {"kind": "command", "command": ["sh", "-c", "echo no licence >&2; exit 7"]}
    check = diagnose(load_bench(None, {"master": master})).checks[0]
    assert (check.state, check.found) == ("fault", "the master exited with status 7: no licence")


def test_port_without_the_bitstream_or_without_permission_gets_its_fix(tmp_path):
    def complaint(device, *prefix):
        command = [*prefix, sys.executable, "-m", "wiretick", "doctor", "--json"]
        for setting in ("timestamper.kind=serial", f"timestamper.device={device}"):
            command += ["--set", setting]
        result = subprocess.run([*command, "--set=master.kind=watched"], capture_output=True)
        assert result.returncode == 1, result.stderr
        return " ".join(json.loads(result.stdout)["checks"][0].values())

    controller, port = os.openpty()
    assert "make load" in complaint(os.ttyname(port))
    os.close(port)
    os.close(controller)
    (tmp_path / "forbidden").touch(0)
    unprivileged = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    assert "dialout" in complaint(tmp_path / "forbidden", *unprivileged)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def examine(changes):
        files = TUNED | changes | {"bin/ethtool": f"#!/bin/sh\ncat '{tmp_path}/coalescing'"}
        for name, text in files.items():
            if text is not None:
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(text + "\n")
        (tmp_path / "bin/ethtool").chmod(0o755)
        monkeypatch.setenv("WIRETICK_SYSTEM_ROOT", str(tmp_path))
        monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
        settings = {"timestamper.kind": "serial", "timestamper.device": "none"}
        return diagnose(load_bench(None, settings | {"master.interface": "eth1"}), wiring=False)

    return examine


def test_tuned_machine_gets_no_advice(machine):
    diagnosis = machine({})
    assert {check.state for check in diagnosis.checks} == {"ok"}
    assert diagnosis.environment["kernel"]["hz"] == 250
    assert diagnosis.environment["cpu"]["model"] == "Some CPU: fast"
    assert diagnosis.environment["nic"]["irq_cpus"] == "3"


@pytest.mark.parametrize(
    ("path", "text", "name", "fix"),
    [
        ("proc/sys/kernel/version", "#1 SMP PREEMPT_DYNAMIC", "kernel", "PREEMPT_RT"),
        ("proc/sys/kernel/sched_rt_runtime_us", "950000", "RT throttling", "runtime_us=-1"),
        (next(path for path in TUNED if "clocksource" in path), "hpet", "clock source", "=tsc"),
        (f"{CPU}/cpu3/cpufreq/scaling_governor", "powersave", "governor", "performance"),
        (f"{CPU}/cpu3/cpuidle/state2/disable", "0", "C-states", "idle-set"),
        (f"{CPU}/isolated", "", "isolation", "isolcpus=3"),
        ("proc/irq/9/smp_affinity_list", "0-3", "IRQ affinity", "irqaffinity=0,1,2"),
        ("proc/700/comm", "irqbalance", "IRQ affinity", "Stop irqbalance"),
        ("sys/class/net/eth1/device/uevent", "DRIVER=r8152\nMODALIAS=usb:v0B", "NIC", "PCI"),
        ("sys/class/net/eth1/type", None, "NIC", "ip link"),
        ("coalescing", "rx-usecs: 3\ntx-usecs: 0", "coalescing", "ethtool -C eth1 rx-usecs 0"),
        ("proc/self/status", "CapEff:\t0000000000000000", "permissions", "setcap"),
    ],
)
def test_each_flaw_of_the_machine_is_named_alone_with_its_fix(machine, path, text, name, fix):
    (check,) = (check for check in machine({path: text}).checks if check.state != "ok")
    assert check.name == name
    assert fix in check.fix


def test_run_keeps_the_same_facts_as_the_doctor_shows(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("WIRETICK_SYSTEM_ROOT")  # neither command changes a setting
    facts = json.loads(cli("doctor", "--no-wiring", "--json").stdout)["environment"]
    cli("run", "--duration", "100ms", "--out", tmp_path)

    assert facts["kernel"]["release"] == os.uname().release
    assert json.loads((tmp_path / "manifest.json").read_text())["environment"] == facts
