"""The doctor's advice, followed word for word on real kernels.

The doctor runs out here, where Python is fast, and only its shell scripts run in the guest.
"""

import contextlib
import re
import subprocess
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from rig.guest import DEBIAN, boot, debian

from wiretick import load_bench
from wiretick.bench.machine import Machine
from wiretick.doctor import diagnose

HARDWARE = (
    # Linux distrusts the TSCs of two sockets, and has no ACPI frequency driver for QEMU's family.
    "-smp 2,sockets=2 -cpu max,-avx2,-la57,-erms,family=6 "
    # Two NICs that are connected to nothing, and a disk that keeps nothing.
    "-netdev hubport,id=a,hubid=0 -device e1000e,netdev=a,romfile= "
    "-netdev hubport,id=b,hubid=1 -device virtio-net-pci,netdev=b,romfile= "
    "-blockdev null-co,node-name=d -device nvme,drive=d,serial=1"
)
DRIVERS = "modprobe -a e1000e virtio_net nvme acpi-cpufreq && ip link set eth0 up"
NVME_IS_READY = "until [ -e /sys/block/nvme0n1 ]; do sleep 0.1; done"
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
WITHOUT_RIGHTS = ["setpriv", "--bounding-set=-net_raw,-sys_nice,-ipc_lock"]
"""The doctor then lacks what the master needs, but can still read debugfs."""
BENCH = {
    "timestamper": {"kind": "serial", "device": "none"},
    "master.interface": "eth0",
    "master.ssh": "robot",
    "master.program": "/run/master",
}


class Patient:
    """A machine, and a user who does as the doctor says."""

    def __init__(self, guest):
        self._guest = guest
        self._answers = {}
        """Each takes seconds, so it is kept until something else runs."""

    def run(self, job):
        # No job changes which CPUs there are, and which of them are isolated.
        self._answers = {key: said for key, said in self._answers.items() if "permitted=" in said}
        return self._guest.run(job).stdout

    def examine(self, settings=None):
        def ask(_machine, words):
            if (question := (*WITHOUT_RIGHTS, *words)) not in self._answers:
                self._answers[question] = self._guest.run(question).stdout
            return self._answers[question]

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Machine, "run", ask)
            diagnosis = diagnose(load_bench(None, BENCH | (settings or {})), wiring=False)
        return {check.name: check for check in diagnosis.checks}

    def follow(self, check):
        assert check.state == "advice", check
        for command in quoted("Run", check):
            self.run(f'set -e; sudo() {{ "$@"; }}; {command}')


def quoted(verb, check):
    return re.findall(rf"\b{verb} `([^`]+)`", check.fix or "")


def settings_in(check):
    def flat(table, path=()):
        ((key, value),) = table.items()
        return (
            flat(value, (*path, key))
            if isinstance(value, dict)
            else (".".join((*path, key)), value)
        )

    return dict(flat(tomllib.loads(line)) for line in quoted("Set", check))


def advised(checks):
    return {name for name, check in checks.items() if check.state != "ok"}


@contextlib.contextmanager
def patient(kernel, folder, **options):
    table = folder / "power_states"
    source = Path(__file__).with_name("power_states.asl")
    subprocess.run(["iasl", "-p", table, source], check=True, capture_output=True)
    hardware = [*HARDWARE.split(), "-acpitable", f"file={table}.aml"]
    with boot(kernel, folder, cpus=2, qemu_options=hardware, **options) as guest:
        guest.run(f"{DRIVERS} && {NVME_IS_READY} && cp /bin/cat /run/master")
        yield Patient(guest)


@pytest.fixture(scope="module", params=["6.1", "6.12"])
def series(request, need):
    for program in ("qemu-system-x86_64", "iasl", "cpupower", "ethtool", "setcap"):
        need(program)
    return request.param


@pytest.fixture(scope="module")
def untuned(series, tmp_path_factory):
    """The checks of Debian's standard kernel: with irqbalance, and after the advice to stop it."""
    files = debian.unpacked("bookworm", "irqbalance")
    with patient(series, tmp_path_factory.mktemp("untuned"), systemd=True) as machine:
        machine.run(f"""set -e
            cp {files}/usr/sbin/irqbalance /usr/sbin
            cp {files}/lib/systemd/system/irqbalance.service /etc/systemd/system
            systemctl start irqbalance
            until grep -qsx irqbalance /proc/[0-9]*/comm; do sleep 0.5; done""")
        balanced = machine.examine({"master.interface": "eth1"})
        machine.follow(balanced["IRQ affinity"])
        return SimpleNamespace(balanced=balanced, checks=machine.examine())


@pytest.fixture(scope="module")
def rebooted(series, untuned, tmp_path_factory):
    """The kernel that the doctor named, with all the boot arguments that it named."""
    (package,) = quoted("Install", untuned.checks["kernel"])
    kernel = next(name for name, found in DEBIAN.items() if found == (DEBIAN[series][0], package))
    arguments = [words for check in untuned.checks.values() for words in quoted("Boot with", check)]
    with patient(kernel, tmp_path_factory.mktemp("rebooted"), arguments=arguments) as machine:
        yield machine


def test_an_untuned_machine_gets_all_the_advice(untuned):
    assert {check.state for name, check in untuned.checks.items() if name != "NIC"} == {"advice"}
    assert len(untuned.checks) == 11
    assert "takes CPU 1" in untuned.checks["isolation"].found


def test_irqbalance_is_stopped_and_a_virtual_nic_is_left(untuned):
    assert "irqbalance is running" in untuned.balanced["IRQ affinity"].found
    assert "irqbalance" not in untuned.checks["IRQ affinity"].found
    assert (untuned.balanced["NIC"].state, untuned.checks["NIC"].state) == ("advice", "ok")


def test_after_the_boot_and_the_commands_only_the_hypervisor_is_left(series, rebooted):
    checks = rebooted.examine()
    by_command = {"RT throttling", "governor", "C-states", "coalescing", "permissions"}
    assert advised(checks) == {"hypervisor", *by_command}, checks
    assert ("fair server" in checks["RT throttling"].found) == (series == "6.12")
    # The disk has a queue on the master's CPU, which nothing can move.
    assert rebooted.run("cat /proc/irq/*/nvme0q2/../effective_affinity_list") == "1\n"
    # This write rebuilds the scheduling domains, as loading some drivers does.
    rebooted.run("sysctl kernel.sched_rt_runtime_us=950000")
    for name in sorted(by_command):
        rebooted.follow(checks[name])

    # Two things are spoilt after the boot, and the advice on them is then another.
    rebooted.run("""set -e
        echo hpet >/sys/devices/system/clocksource/clocksource0/current_clocksource
        echo 1 | tee /proc/irq/*/virtio1-requests/../smp_affinity_list
        ls  # an interrupt moves when it next arrives""")
    checks = rebooted.examine()
    assert advised(checks) == {"hypervisor", "clock source", "IRQ affinity"}, checks
    assert "virtio1-requests" in checks["IRQ affinity"].found
    rebooted.follow(checks["clock source"])
    rebooted.follow(checks["IRQ affinity"])
    assert advised(rebooted.examine()) == {"hypervisor"}

    # Only the master's CPU was changed, so a master that is put elsewhere is sent back.
    for misplaced in ({"master.options.cpu": 0}, {"master.options.tuning": "PM"}):
        checks = rebooted.examine(misplaced)
        assert advised(checks) >= {"governor", "C-states", "isolation"}
        assert advised(rebooted.examine(settings_in(checks["isolation"]))) == {"hypervisor"}

    status = rebooted.run([*AS_NOBODY, "/run/master", "/proc/self/status"])
    assert "CapEff:\t0000000000806000" in status  # bits 13, 14 and 23 in linux/capability.h
