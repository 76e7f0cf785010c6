"""The master's CPU and the system-wide tunings, on real PREEMPT_RT kernels.

tuning_trials.py holds the half that runs in the guest. The tests of a class share a boot.
"""

import contextlib
import json
import os
from pathlib import Path

import numpy as np
import pytest
from rig.guest import boot
from tests.support.host_logs import read_log

from wiretick import open_run

KERNELS = ("6.1-rt", "6.12-rt")
DEVICES = (
    # Two NICs, eth0 and eth1, that are connected to nothing but each other.
    *("-netdev", "hubport,id=one,hubid=0", "-device", "e1000e,netdev=one,romfile="),
    *("-netdev", "hubport,id=two,hubid=0", "-device", "e1000e,netdev=two,romfile="),
    # A disk that stores nothing, for interrupts that the kernel itself places.
    *("-blockdev", "null-co,node-name=disk", "-device", "nvme,drive=disk,serial=0"),
)
SHIELD = {"shield": True}
WATCHED = {"P", "C", "shield", "irq_affinity", "irq_priority", "nr_migrate", "unthrottle"}
SCHED_DEADLINE = 6
PATIENCE_S = 900
"""With a quarter of a core, a guest spends most of it on its own timer ticks."""


@contextlib.contextmanager
def booted(kernel, need, tmp_path_factory, **how):
    need("qemu-system-x86_64")
    with boot(kernel, tmp_path_factory.mktemp("guest"), qemu_options=DEVICES, **how) as guest:
        guest.run("""set -e
            modprobe -a e1000e nvme
            for nic in eth0 eth1; do ip link set $nic addrgenmode none; ip link set $nic up; done
            until ip link show eth0 | grep -q LOWER_UP && [ -e /dev/nvme0n1 ]; do sleep 0.2; done
        """)
        yield guest


def trial(guest, name, *arguments, **options):
    code = f"""
        import json, sys
        sys.path.insert(0, {str(Path(__file__).parent)!r})
        import tuning_trials
        print(json.dumps(tuning_trials.{name}(*{arguments!r}, **{options!r})))
    """
    return json.loads(guest.python(code, timeout_s=PATIENCE_S).stdout)


def has_fair_server(guest):
    return guest.kernel.release.startswith("6.12")


class OnEveryMachine:
    """CPU 1 is the master's."""

    meanwhile = "true"

    def test_each_tuning_takes_effect_and_is_undone(self, guest):
        seen = trial(guest, "tune", 1, self.meanwhile)
        before, during, said = seen["before"], seen["during"], seen["said"]
        assert [each["granted"] for each in said.values()] == [True] * 7, said
        assert (seen["master"], seen["refused"]) == ({"loop": [1], "others": [0]}, {})
        assert list(during["affinities"].values()) == [[0]] * 4
        assert seen["open_to_others"] == ("isolcpus" in said["shield"]["detail"])

        assert [during["irqs"][irq] for irq in seen["nic"]] == ["1"] * 3
        assert seen["arrivals"][0] == 0 < seen["arrivals"][1]
        assert [cpus for name, cpus in seen["nic_threads"].items() if "rx" in name] == [[1]]
        # Of the others, only the timer's, the cascade's and the disk's own queues may stay.
        staying = {irq for irq, cpus in during["irqs"].items() if cpus != "0"}
        assert staying <= {"0", "2", *seen["nic"], *seen["nvme"]}
        assert said["irq_affinity"]["detail"].endswith(f"will not move {seen['nvme'][1]}")
        assert (before["priorities"], during["priorities"]) == ([50] * 3, [90] * 3)

        assert (during["default_irq_mask"], during["nr_migrate"]) == ("1", "3")
        assert (during["latency_us"], seen["oom_score"]) == (5, "-900")
        assert "no cpuidle driver" in said["cstate_limit"]["detail"]
        assert during["rt_runtime"] == "-1"
        if has_fair_server(guest):
            assert during["fair_server"] == before["fair_server"] | {"cpu1": "0"}
            assert before["fair_server"]["cpu1"] == "50000000"

        assert seen["after"] == before
        assert seen["young"]["young"] == before["affinities"]["free"]

    def test_interrupts_and_young_threads_return_to_their_cpus(self, guest):
        seen = trial(guest, "leave_no_trace", 1)
        assert seen == {"before": "0", "during": "1", "after": "0", "young": [1]}

    def test_all_is_undone_after_sigkill(self, guest):
        seen = trial(guest, "kill", 1)
        changed = {key for key, value in seen["during"].items() if value != seen["before"][key]}
        assert changed >= {"irqs", "priorities", "latency_us", "nr_migrate", "affinities"}
        assert seen["after"] == seen["before"]

    def test_what_is_undone_by_others_is_lost(self, guest):
        seen = trial(guest, "disturb", 1)
        lost = {name: each for name, each in seen["said"].items() if each.get("lost")}
        assert set(lost) == WATCHED
        assert not any(each["granted"] for each in lost.values())
        assert "times on another CPU" in lost["irq_affinity"]["detail"]  # though it was put back
        assert seen["after"] == seen["before"]


class TestUnderSystemd(OnEveryMachine):
    meanwhile = "systemctl daemon-reload"

    @pytest.fixture(scope="class", params=KERNELS)
    @classmethod
    def guest(cls, request, need, tmp_path_factory):
        with booted(request.param, need, tmp_path_factory, cpus=2, systemd=True) as guest:
            yield guest

    def test_sched_deadline_is_pinned_by_the_shield(self, guest):
        seen = trial(guest, "tune", 1, options=SHIELD, sched_deadline=True)
        assert (seen["policy"], seen["master"]) == (SCHED_DEADLINE, {"loop": [1], "others": [0]})
        assert seen["after"] == seen["before"]

    def test_what_needs_debugfs_is_refused_without_it(self, guest):
        seen = trial(guest, "without_debugfs", 1)
        refused = {name for name, each in seen["said"].items() if "debugfs" in each["detail"]}
        if has_fair_server(guest):
            assert (refused, seen["rt_runtime"]) == ({"nr_migrate", "unthrottle"}, "950000")
        else:
            assert (refused, seen["rt_runtime"]) == ({"nr_migrate"}, "-1")
        assert not any(seen["said"][name]["granted"] for name in refused)

    def test_shield_under_cgroup_v1(self, guest):
        """It comes last, since cgroup v2 loses its cpusets for good."""
        if guest.run("grep -q '^# CONFIG_CPUSETS_V1 ' /boot/config-*", check=False).returncode == 0:
            pytest.skip("this kernel was built without the cpusets of cgroup v1")
        guest.run("mkdir /run/cpusets && mount -t cgroup -o cpuset none /run/cpusets")
        seen = trial(guest, "tune", 1, options=SHIELD)
        assert seen["during"]["groups"] == ["wiretick-rest", "wiretick-shield"]
        assert (seen["master"], seen["open_to_others"]) == ({"loop": [1], "others": [0]}, False)
        assert seen["after"] == seen["before"]


class TestWithIsolcpus(OnEveryMachine):
    @pytest.fixture(scope="class", params=KERNELS)
    @classmethod
    def guest(cls, request, need, tmp_path_factory):
        """It has two CPUs, of which one is isolated, and a third that is not online."""
        how = {"cpus": 3, "arguments": ["isolcpus=1", "maxcpus=2"]}
        with booted(request.param, need, tmp_path_factory, **how) as guest:
            yield guest

    def test_master_started_by_hand_takes_the_isolated_cpu(self, guest):
        seen = trial(guest, "start_by_hand")
        assert (seen["loop"], seen["others"], seen["C"]["granted"]) == ([1], [0], True)

    def test_last_housekeeping_cpu_is_never_taken(self, guest):
        """A partition of it crashes both kernels."""
        seen = trial(guest, "refuse", 0)
        assert [each["granted"] for each in seen["said"].values()] == [False, False]
        assert "set master.options.cpu to 1" in seen["said"]["shield"]["detail"]
        assert seen["during"] == seen["before"]
        assert "not its own" in seen["refused"]["C"]

    def test_whole_run_with_the_shield(self, guest):
        """Without a bus: on a busy host, the emulated timestamper could not keep up."""
        out = guest.shared / "run"
        bench = {"period": "50ms", "duration": "8s", "warmup": "0", "system.shield": True}
        bench |= {"master.options.bus": False, "master.start_timeout": "10min"}
        seen = trial(guest, "record", str(out), bench)
        assert seen == {"loop": [1], "others": [0]}
        run = open_run(out)
        status = run.manifest["master"]["status"]
        assert run.manifest["system"]["shield"]["granted"]
        assert (status["state"], status["tunings"]["C"]["granted"]) == ("finished", True)
        assert run.summary()["internal"]["period_ns"]["count"] > 0

    def test_polling_does_not_starve_the_nics_interrupt_thread(self, guest):
        """Where the tunings are not told of the polling, the master waits for 40 ms in vain."""
        waits_ns = {}
        for told in (False, True):
            path = guest.shared / f"{told}.log"
            assert trial(guest, "poll", 1, told, os.fspath(path)) == "finished"
            log = read_log(path)
            waits_ns[told] = log.done_ns - log.send_ns
        assert waits_ns[True].min() < 40_000_000 <= np.median(waits_ns[False])

    def test_partition_of_another_cpu_leaves_the_isolated_one_alone(self, guest):
        """The kernel hands it to every task, whenever a partition is made or undone."""
        guest.run("echo 1 >/sys/devices/system/cpu/cpu2/online")
        try:
            seen = trial(guest, "tune", 2, options=SHIELD)
        finally:
            guest.run("echo 0 >/sys/devices/system/cpu/cpu2/online")
        assert "partition" in seen["said"]["shield"]["detail"]
        assert seen["master"] == {"loop": [2], "others": [0]}
        assert list(seen["during"]["affinities"].values()) == [[0]] * 4
        assert seen["after"] == seen["before"]
        assert seen["young"]["young"] == seen["before"]["affinities"]["free"] == [0, 2]
