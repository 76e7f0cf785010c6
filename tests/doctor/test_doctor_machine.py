"""The doctor, on machines that exist only as files. tests/guest follows its advice on real ones."""

import json
import os
import re
from pathlib import Path

import pytest

from wiretick import load_bench
from wiretick.doctor import diagnose
from wiretick.doctor.machine import check_machine

CPU = "sys/devices/system/cpu"
CLOCK = "sys/devices/system/clocksource/clocksource0"
FAIR = "sys/kernel/debug/sched/fair_server"
CONFIG = "boot/config-6.12.9-rt-amd64"
THROTTLED = {"proc/sys/kernel/sched_rt_runtime_us": "950000"}
DISK = "sys/devices/pci0/nvme"


def interrupt(number, handler, allowed, effective):
    return {
        f"proc/irq/{number}/smp_affinity_list": allowed,
        f"proc/irq/{number}/effective_affinity_list": effective,
        f"proc/irq/{number}/{handler}/.keep": handler and "",
    }


def disk(*queues):
    """Each queue is its interrupt's CPUs, the one in use, and the CPUs that sysfs lists for it."""
    files = {}
    for at, (allowed, effective, listed) in enumerate(queues):
        files |= interrupt(50 + at, f"nvme0q{at + 1}", allowed, effective)
        files |= {f"{DISK}/msi_irqs/{50 + at}": "msix", f"{DISK}/n1/mq/{at}/cpu_list": listed}
    return files


TUNED = {
    "proc/sys/kernel/osrelease": "6.12.9-rt-amd64",
    "proc/sys/kernel/version": "#1 SMP PREEMPT_RT Debian 6.12.9-1",
    "proc/sys/kernel/sched_rt_runtime_us": "-1",
    "proc/sys/kernel/sched_rt_period_us": "1000000",
    f"{FAIR}/cpu0/runtime": "50000000",
    f"{FAIR}/cpu0/period": "1000000000",
    f"{FAIR}/cpu3/runtime": "0",
    f"{FAIR}/cpu3/period": "1000000000",
    CONFIG: "CONFIG_HZ_250=y\nCONFIG_HZ=250\nCONFIG_RT_GROUP_SCHED=y",
    "proc/cpuinfo": "model name\t: Some CPU: fast\nflags\t\t: fpu constant_tsc nonstop_tsc",
    "proc/self/status": "Uid:\t0\t0\t0\t0\nCapEff:\t0000000000002000",
    "proc/self/limits": "Max locked memory   unlimited unlimited\nMax realtime priority  99  99",
    "proc/1/comm": "systemd",
    "proc/irq/default_smp_affinity": "f",
    **interrupt(9, "acpi", "0-2", "1"),
    **interrupt(40, "eth1-TxRx-0", "3", "3"),
    f"{CLOCK}/current_clocksource": "tsc",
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
    "ethtool-c": "Adaptive RX: n/a  TX: n/a\nrx-usecs: 0\nrx-usecs-irq: 9\ntx-usecs: 0",
    "ethtool-i": "driver: igb",
    "bin/ethtool": '#!/bin/sh\ncat "ethtool$1"',
    "bin/uname": "#!/bin/sh\necho x86_64",
    "bin/taskset": "#!/bin/sh\necho 0-3",  # all that the cpuset permits
}
BENCH = {
    "timestamper": {"kind": "serial", "device": "none"},
    "master.interface": "eth1",
    "master.options.cpu": 3,
}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    (tmp_path / "sys/block").mkdir(parents=True)
    (tmp_path / "sys/block/nvme0n1").symlink_to(tmp_path / DISK / "n1")
    monkeypatch.setenv("WIRETICK_SYSTEM_ROOT", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)

    def examine(changes, settings=None):
        for name, text in (TUNED | changes).items():
            if text is not None:
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(text + "\n")
                (tmp_path / name).chmod(0o755)
        given = {
            key: value for key, value in (BENCH | (settings or {})).items() if value is not None
        }
        return diagnose(load_bench(None, given), wiring=False)

    return examine


def flaws(diagnosis):
    return {check.name: check for check in diagnosis.checks if check.state != "ok"}


def test_tuned_machine_gets_no_advice(machine):
    diagnosis = machine({})
    assert flaws(diagnosis) == {}
    assert diagnosis.environment["kernel"]["hz"] == 250
    assert diagnosis.environment["cpu"]["model"] == "Some CPU: fast"
    assert diagnosis.environment["nic"]["irq_cpus"] == "3"


HPET = {f"{CLOCK}/current_clocksource": "hpet"}


@pytest.mark.parametrize(
    ("changes", "name", "fix"),
    [
        ({"proc/sys/kernel/version": "#1 SMP PREEMPT_DYNAMIC"}, "kernel", "linux-image-rt-amd64"),
        (
            {"proc/sys/kernel/version": "#1 SMP", "bin/uname": "#!/bin/sh\necho aarch64"},
            "kernel",
            "linux-image-rt-arm64",
        ),
        (THROTTLED, "RT throttling", "runtime_us=-1`"),
        (
            {f"{FAIR}/cpu3/runtime": "50000000"},
            "RT throttling",
            f"`echo 0 | sudo tee /{FAIR}/cpu3/",
        ),
        ({path: None for path in TUNED if FAIR in path}, "RT throttling", "cpu3/runtime"),
        (HPET, "clock source", "tsc=reliable"),
        (HPET | {"proc/cmdline": "tsc=reliable"}, "clock source", "TSC is invariant"),
        (HPET | {f"{CLOCK}/available_clocksource": "tsc hpet"}, "clock source", "echo tsc"),
        (HPET | {"proc/cmdline": "ro tsc=unstable"}, "clock source", "without `tsc=unstable`"),
        ({f"{CPU}/cpu3/cpufreq/scaling_governor": "powersave"}, "governor", "--cpu 3 frequency"),
        ({f"{CPU}/cpu3/cpuidle/state2/disable": "0"}, "C-states", "--cpu 3 idle-set"),
        ({f"{CPU}/isolated": ""}, "isolation", "isolcpus=managed_irq,domain,3 "),
        ({f"{CPU}/isolated": "2"}, "isolation", "master.options.cpu = 2"),
        (interrupt(9, "acpi", "0-3", "3"), "IRQ affinity", "`irqaffinity=0,1,2`"),
        (
            interrupt(9, "acpi", "3", "3") | {"proc/irq/default_smp_affinity": "7"},
            "IRQ affinity",
            "echo 0,1,2 | sudo tee /proc/irq/9/",
        ),
        (disk(("0-1", "0", "0, 1"), ("2-3", "3", "2")), "IRQ affinity", "`isolcpus=managed_irq,"),
        (disk(("3", "3", "3")), "IRQ affinity", "irqaffinity"),  # one queue serves every CPU
        ({"proc/700/comm": "irqbalance"}, "IRQ affinity", "disable --now irqbalance"),
        ({"sys/class/net/eth1/device/uevent": "DRIVER=r8152\nMODALIAS=usb:v0B"}, "NIC", "PCI"),
        ({"sys/class/net/eth1/type": None}, "NIC", "ip link"),
        ({"proc/self/status": "CapEff:\t0000000000000000"}, "permissions", "/wiretick-master`"),
    ],
)
def test_each_flaw_of_the_machine_is_named_alone_with_its_fix(machine, changes, name, fix):
    (check,) = flaws(machine(changes)).values()
    assert check.name == name
    assert fix in check.fix


@pytest.mark.parametrize(
    "changes",
    [
        {"proc/cpuinfo": "flags : fpu"},
        THROTTLED | {CONFIG: "CONFIG_HZ=250"},
        {f"{CPU}/cpu0/cpufreq/scaling_governor": "powersave"},
        {f"{CPU}/cpu0/cpuidle/state1/name": "C6", f"{CPU}/cpu0/cpuidle/state1/latency": "133"},
        interrupt(9, "acpi", "0-3", "1"),
        interrupt(9, "acpi", "0", "3"),
        interrupt(5, None, "0-3", "3"),
        {"sys/class/net/eth1/device/msi_irqs/40": None},
        disk(("0-2", "0", "0, 1, 2"), ("3", "3", "3")),
        disk(("0-2", "0", "0, 1, 2"), ("3", "3", "")),
    ],
    ids=[
        "a TSC in use that is not invariant",
        "a limit that the fair server has replaced",
        "another CPU's governor",
        "another CPU's idle state",
        "an interrupt that is served elsewhere",
        "an interrupt that is about to move",
        "an interrupt without a handler",
        "the interrupt of a NIC in the processor",
        "the CPU's own disk queue in 6.1",
        "the CPU's own disk queue in 6.12",
    ],
)
def test_what_does_not_touch_the_master_gets_no_advice(machine, changes):
    assert flaws(machine(changes)) == {}


def test_one_cpu_is_not_to_be_isolated(machine):
    changes = {f"{CPU}/online": "0", f"{CPU}/isolated": "", f"{FAIR}/cpu0/runtime": "0"}
    (check,) = flaws(machine(changes, {"master.options.cpu": 0})).values()
    assert (check.name, check.fix) == ("isolation", "Use a machine with at least two CPUs.")


def test_the_cpu_that_a_run_would_choose_is_judged(machine):
    free = {"master.options.cpu": None}
    assert flaws(machine({}, free)) == {}
    large = {f"{CPU}/online": "0-999", f"{CPU}/isolated": "999"}  # more than the real machine has
    assert "cpuset that keeps it off CPU 999" in flaws(machine(large, free))["isolation"].fix
    unpinned = flaws(machine({}, {"master.options.tuning": "PM"}))
    assert 'tuning = "PMC"' in unpinned["isolation"].fix
    assert "CPU 0" in unpinned["RT throttling"].found


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("RT throttling", THROTTLED),
        ("C-states", {f"{CPU}/cpu3/cpuidle/state2/disable": "0"}),
        ("isolation", {f"{CPU}/isolated": ""}),
        ("IRQ affinity", interrupt(9, "acpi", "0-3", "3")),
    ],
)
def test_the_tuning_that_is_offered_counts_if_it_can_be_granted(machine, name, changes):
    key, value = re.search(r"`(system\.\w+) = (.+?)`", flaws(machine(changes))[name].fix).groups()
    assert flaws(machine(changes, {key: json.loads(value)})) == {}
    user = {"proc/self/status": "Uid:\t1000\t1000\nCapEff:\t0000000000002000"}
    assert f"{key} needs" in flaws(machine(changes | user, {key: json.loads(value)}))[name].fix


def igc(now, asked):
    """With paired queues, in Linux 6.12."""
    assert asked["tx-usecs"] == now["tx-usecs"]
    return asked | {"tx-usecs": asked["rx-usecs"]}


def igb(now, asked):
    assert asked["tx-usecs"] == 0
    return asked


def stmmac(now, asked):
    assert asked["rx-usecs"] >= 16  # 0x10 steps of 256 ticks, at 250 MHz
    assert asked["tx-usecs"] or asked["tx-frames"]
    return asked


def tg3(now, asked):
    assert 0 not in (asked["rx-usecs"], asked["tx-usecs"])
    return asked


def r8169(now, asked):
    assert all(asked[f"{way}-usecs"] or asked[f"{way}-frames"] <= 1 for way in ("rx", "tx"))
    return asked


@pytest.mark.parametrize(
    ("driver", "accept", "values"),
    [
        ("igc", igc, (3, 3)),
        ("igb", igb, (3, 0)),
        ("st_gmac", stmmac, (163, 5000, 0, 25)),
        ("tg3", tg3, (20, 72, 5, 53)),
        ("r8169", r8169, (200, 200, 4, 4)),
    ],
)
def test_each_driver_accepts_the_advice_on_coalescing(machine, driver, accept, values):
    """The stand-ins refuse what each driver's `set_coalesce` was read to refuse."""

    def examine(now):
        shown = "\n".join(f"{key}: {value}" for key, value in now.items())
        return flaws(machine({"ethtool-c": shown, "ethtool-i": f"driver: {driver}"}))

    now = dict(zip(("rx-usecs", "tx-usecs", "rx-frames", "tx-frames"), values, strict=False))
    for command in re.findall(r"ethtool -C eth1 ([^;`]+)", examine(now)["coalescing"].fix):
        words = command.split()
        now = accept(now, now | dict(zip(words[::2], map(int, words[1::2]), strict=True)))
    assert examine(now) == {}


def test_the_facts_are_those_of_the_release_and_can_be_judged_alone(machine):
    """A new key would show in `history` and `compare` as a change of the machine."""
    stored = Path(__file__).parents[1] / "stored/run-1/manifest.json"
    released = json.loads(stored.read_text())["environment"]
    facts = machine(interrupt(9, "acpi", "0-3", "3"), {"master.options.cpu": None}).environment

    assert facts.keys() == released.keys()
    assert all(facts[group].keys() == released[group].keys() for group in facts if released[group])
    checks = {check.name: check for check in check_machine(facts, load_bench(None, BENCH))}
    assert (checks["isolation"].state, checks["IRQ affinity"].state) == ("ok", "advice")


def test_run_keeps_the_same_facts_as_the_doctor_shows(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("WIRETICK_SYSTEM_ROOT")  # neither command changes a setting
    facts = json.loads(cli("doctor", "--no-wiring", "--json").stdout)["environment"]
    cli("run", "--duration", "100ms", "--out", tmp_path)

    assert facts["kernel"]["release"] == os.uname().release
    assert json.loads((tmp_path / "manifest.json").read_text())["environment"] == facts
