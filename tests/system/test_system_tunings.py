"""System-wide tunings, on a temporary tree and never on the machine's own settings."""

import os
import random
import signal
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError
from tests.support.pretend_kernel import V1, V2, PretendKernel, make_tree

from wiretick import load_bench, run_bench
from wiretick.errors import BenchError, UsageError
from wiretick.system import SystemOptions, applied, master_cpu
from wiretick.system.journal import PATH
from wiretick.system.kernel import Kernel

EVERYTHING = SystemOptions(
    shield=True,
    irq_affinity=True,
    irq_priority=90,
    cstate_limit="5us",
    nr_migrate=2,
    oom_score=-1000,
    unthrottle=True,
)
CPUS = "sys/devices/system/cpu"
NR_MIGRATE = "sys/kernel/debug/sched/nr_migrate"


def everything(kernel):
    return applied(EVERYTHING, cpu=3, interface="eth1", kernel=kernel)


@pytest.fixture
def kernel(tmp_path):
    return make_tree(tmp_path)


def test_nothing_is_touched_unless_it_is_named(kernel):
    before = kernel.settings()
    with applied(SystemOptions(), cpu=3, kernel=kernel) as tuned:
        assert (tuned.to_dict(), tuned.prefix, kernel.settings()) == ({}, (), before)
    assert not kernel.exists("run")


@pytest.mark.parametrize("cgroup", [1, 2])
def test_all_is_granted_then_restored_even_after_an_error(tmp_path, cgroup):
    kernel = make_tree(tmp_path, cgroup)
    before = kernel.settings()
    with pytest.raises(KeyboardInterrupt), everything(kernel) as tuned:  # noqa: PT012
        during = kernel.settings()
        raise KeyboardInterrupt
    assert [name for name, each in tuned.outcomes.items() if each.granted] == [*EVERYTHING.asked()]
    assert tuned.to_dict()["cstate_limit"]["asked"] == "5us"
    assert (tmp_path / "dev/cpu_dma_latency").read_bytes()[:4] == struct.pack("i", 5)
    assert during[NR_MIGRATE] == ["2"]
    assert kernel.settings() == before
    assert kernel.read(PATH) == ""


def test_interrupts_of_the_bus_come_and_the_others_go(kernel):
    with everything(kernel) as tuned:
        irqs = (24, 25, 26, 31, 40, 41, 42)
        cpus = [kernel.read(f"proc/irq/{irq}/smp_affinity_list") for irq in irqs]
        assert cpus == ["0,1,2", "0,1,2", "0", "3", "3", "3", "0,1,2"]
        assert kernel.read("proc/irq/default_smp_affinity") == "7"
        assert "will not move 31" in tuned.outcomes["irq_affinity"].detail
        assert [kernel.scheduling(irq * 100)[1] for irq in irqs] == [50] * 4 + [90, 90, 50]


def test_masks_of_large_machines_are_written_in_groups(kernel):
    kernel.write("sys/devices/system/cpu/online", "0-39")
    kernel.write("proc/irq/default_smp_affinity", "ff,ffffffff")
    with everything(kernel):
        assert kernel.read("proc/irq/default_smp_affinity") == "ff,fffffff7"


def test_v1_shield_moves_the_tasks_that_can_be_moved(tmp_path):
    kernel = make_tree(tmp_path, 1)
    with everything(kernel):
        assert kernel.read(f"{V1}/wiretick-shield/cpuset.cpus") == "3"
        assert kernel.read(f"{V1}/wiretick-rest/cpuset.cpus") == "0,1,2"
        assert sorted(kernel.read(f"{V1}/wiretick-rest/tasks").split()) == ["1", "77"]
        assert kernel.read(f"{V1}/tasks") == "9"


def test_prefix_enters_the_shield_and_passes_words_untouched(kernel):
    with everything(kernel) as tuned:
        assert kernel.read(f"{V2}/wiretick-shield/cpuset.cpus.partition") == "root"
        files = [f"{V2}/wiretick-shield/cgroup.procs", "proc/self/oom_score_adj"]
        for file in files:
            (kernel.root / file).write_text("")
        said = subprocess.check_output([*tuned.prefix, "echo", "$HOME; `x`"], text=True)
        assert said == "$HOME; `x`\n"
        assert [kernel.read(file) for file in files] == ["0", "-1000"]


@pytest.mark.parametrize(
    ("cgroup", "obstacle", "reason"),
    [(1, f"{V1}/docker", "another cpuset"), (2, f"{V2}/pinned.slice", "not exclusive")],
)
def test_refused_shield_is_undone_and_the_rest_goes_on(tmp_path, cgroup, obstacle, reason):
    kernel = make_tree(tmp_path, cgroup)
    (tmp_path / obstacle).mkdir()
    (tmp_path / obstacle / "cpuset.cpus").write_text("0-3")
    if cgroup == 2:
        kernel.write(f"{V2}/cgroup.subtree_control", "+cpuset")
    before = kernel.settings()
    with applied(SystemOptions(shield=True, nr_migrate=2), cpu=3, kernel=kernel) as tuned:
        assert not tuned.outcomes["shield"].granted
        assert reason in tuned.outcomes["shield"].detail
        assert tuned.prefix == ()
        assert kernel.settings() == before | {NR_MIGRATE: ["2"]}


@pytest.mark.parametrize(
    ("options", "cpu", "reason"),
    [
        ({"shield": True}, None, "no CPU of its own"),
        ({"irq_affinity": True}, 9, "not online"),
        ({"irq_priority": 9}, 3, "name one in system.irqs"),
        ({"irq_priority": 9, "irqs": ["enp*"]}, 3, "matches 'enp*'"),
    ],
)
def test_refusal_names_its_cause(kernel, options, cpu, reason):
    with applied(SystemOptions(**options), cpu=cpu, kernel=kernel) as tuned:
        (outcome,) = tuned.outcomes.values()
    assert not outcome.granted
    assert reason in outcome.detail


@pytest.mark.parametrize(
    ("isolated", "allowed", "more", "cpu"),
    [
        (set(), {0, 1, 2, 3}, {}, 3),
        (set(), {0, 1}, {}, 1),
        ({1, 2}, {0, 3}, {}, 2),
        ({1, 2}, {1}, {}, 1),  # taskset has chosen among them
        ({1, 7}, {0, 2, 3}, {}, 1),  # 7 is offline
        ({3}, {0, 1}, {"permitted": {0, 1}}, 1),  # a container
        ({3}, {0, 1, 2}, {"asked": 0}, 0),
    ],
)
def test_master_takes_an_isolated_cpu_where_it_can(isolated, allowed, more, cpu):
    assert master_cpu({0, 1, 2, 3}, isolated, allowed, **more) == cpu


@pytest.mark.parametrize("cgroup", [1, 2])
@pytest.mark.parametrize(("isolated", "nohz_full"), [("0-2", "(null)"), ("0", "1-2")])
def test_last_housekeeping_cpu_is_refused(tmp_path, cgroup, isolated, nohz_full):
    kernel = make_tree(tmp_path, cgroup)
    kernel.write(f"{CPUS}/isolated", isolated)
    kernel.write(f"{CPUS}/nohz_full", nohz_full)
    before = kernel.settings()
    with applied(SystemOptions(shield=True, irq_affinity=True), cpu=3, kernel=kernel) as tuned:
        assert kernel.settings() == before
    assert ["options.cpu to 2" in each.detail for each in tuned.outcomes.values()] == [True] * 2


def test_last_cpu_that_other_partitions_leave_is_refused(kernel):
    kernel.write(f"{CPUS}/isolated", "0")
    kernel.write(f"{V2}/cpuset.cpus.effective", "0,3")
    with everything(kernel) as tuned:
        assert "other partitions" in tuned.outcomes["shield"].detail


def test_shield_keeps_the_pinning_of_old_and_young_tasks(kernel):
    kernel.write(f"{CPUS}/isolated", "2")
    pinned = {1: {0, 1, 3}, 50: {1}, 51: {3}, 52: {2}}
    for number, cpus in pinned.items():
        kernel.add_task(number, cpus)
    with everything(kernel):
        assert [kernel.affinity(number) for number in pinned] == [{0, 1}, {1}, {0, 1}, {2}]
        kernel.add_task(60, {0, 1}, parent=1)
        kernel.add_task(61, {0}, parent=60)
    pinned |= {60: {0, 1, 3}, 61: {0}}
    assert {number: kernel.affinity(number) for number in pinned} == pinned


def test_isolated_cpu_is_cleared_and_watched_without_a_cpuset(kernel):
    kernel.write(f"{CPUS}/isolated", "3")
    kernel.add_task(50, {3}, last_cpu=3)
    with everything(kernel) as tuned:
        assert (kernel.affinity(50), kernel.exists(f"{V2}/wiretick-shield")) == ({0, 1, 2}, False)
        kernel.add_task(60, {3}, last_cpu=3, environment=tuned.prefix[1])  # the master
        kernel.add_task(61, {3}, last_cpu=3, flags=0x200000)  # a kernel thread
        kernel.add_task(62, {0, 3})
        tuned.look(last=True)
        assert tuned.outcomes["shield"].granted
        kernel.add_task(63, {3}, last_cpu=3)
        tuned.look(last=True)
        assert "a (task) 63 (thread 63) ran on CPU 3" in tuned.outcomes["shield"].detail
    assert kernel.affinity(50) == {3}


def test_cpusets_stay_on_for_a_group_that_has_begun_to_use_them(kernel):
    with everything(kernel):
        kernel.make_group(f"{V2}/system.slice")
        kernel.write(f"{V2}/system.slice/cpuset.cpus", "0-1")
    assert "cpuset" in kernel.read(f"{V2}/cgroup.subtree_control")


def test_interrupts_of_a_polled_bus_stay_off_the_masters_cpu(kernel):
    kernel.write(f"{CPUS}/isolated", "2-3")
    with applied(EVERYTHING, cpu=3, interface="eth1", polling=True, kernel=kernel):
        assert [kernel.read(f"proc/irq/{n}/smp_affinity_list") for n in (40, 41)] == ["0,1", "1"]


@pytest.mark.parametrize(
    ("name", "path", "text", "how"),
    [
        ("shield", f"{V2}/wiretick-shield/cpuset.cpus.partition", "member", "became 'member'"),
        ("irq_affinity", "proc/irq/26/smp_affinity_list", "2-3", "26 was moved to CPU 2,3"),
        ("irq_affinity", "proc/irq/40/smp_affinity_list", "1", "40 was moved to CPU 1"),
        ("irq_affinity", "proc/interrupts", "CPU0 CPU3\n24: 99 14 ahci", "5 times on CPU 3"),
        ("irq_affinity", "proc/interrupts", "CPU0 CPU3\n40: 8 99 eth1", "3 times on another"),
        ("irq_priority", "proc/4000/scheduling", f"{os.SCHED_FIFO} 50", "became 50"),
        ("nr_migrate", NR_MIGRATE, "32", "became '32'"),
        ("unthrottle", "proc/sys/kernel/sched_rt_runtime_us", "950000", "became '950000'"),
    ],
)
def test_tuning_that_is_undone_for_a_while_is_lost(kernel, name, path, text, how):
    with everything(kernel) as tuned:
        tuned.look(last=True)
        held = kernel.read(path)
        for each in (text, held):
            kernel.write(path, each)
            tuned.look(last=True)
    said = tuned.to_dict()
    assert [key for key, each in said.items() if not each["granted"]] == [name]
    assert [key for key, each in said.items() if "lost" in each] == [name]
    assert how in said[name]["detail"]


def test_run_that_loses_a_tuning_is_invalid_and_says_so(cli, tmp_path, monkeypatch):
    kernel, out = make_tree(tmp_path / "root"), tmp_path / "run"
    monkeypatch.setenv("WIRETICK_SYSTEM_ROOT", str(kernel.root))
    brief = {"duration": "300ms", "warmup": "0", "slave.count": 1, "master.options.tuning": "none"}

    def meddle(progress):
        if progress.phase != "analysing":
            kernel.write(NR_MIGRATE, "8")

    run = run_bench(load_bench(None, brief | {"system.nr_migrate": 2}), out, progress=meddle)
    said = run.manifest["system"]["nr_migrate"]
    assert (said["granted"], said["lost"], kernel.read(NR_MIGRATE)) == (False, True, "32")
    assert "the tuning nr_migrate was lost" in " ".join(run.summary()["invalid_reasons"])
    assert "Lost during the run" in (out / "report.html").read_text()
    assert "nr_migrate was lost" in cli("check", out, "--limit", "period.max<=9s", status=3).stdout


def test_fair_server_is_switched_off_or_the_tuning_refused(kernel):
    kernel.write("proc/sys/kernel/osrelease", "6.12.9-rt-amd64")
    with everything(kernel) as tuned:
        assert "fair server would still" in tuned.outcomes["unthrottle"].detail
        assert kernel.read("proc/sys/kernel/sched_rt_runtime_us") == "950000"
    runtime = kernel.root / "sys/kernel/debug/sched/fair_server/cpu3/runtime"
    runtime.parent.mkdir(parents=True)
    runtime.write_text("50000000\n")
    with everything(kernel):
        assert runtime.read_text() == "0\n"
    assert runtime.read_text() == "50000000\n"


def test_system_without_the_settings_refuses_them_all(tmp_path, monkeypatch):
    monkeypatch.setenv("WIRETICK_SYSTEM_ROOT", str(tmp_path))
    assert Kernel().root == tmp_path
    with everything(None) as tuned:
        assert [each.granted for each in tuned.outcomes.values()] == [False] * 7


def crash(root, writes):
    """Dies by SIGKILL just before that many writes are done, or else while all is applied."""
    code = f"""if True:
        import itertools, os, pathlib, tests.system.test_system_tunings as t
        count, write = itertools.count(1), t.Kernel.write
        def dying(kernel, path, text):
            if next(count) == {writes}:
                os.kill(os.getpid(), 9)
            write(kernel, path, text)
        t.Kernel.write = dying
        with t.everything(t.PretendKernel(pathlib.Path({str(root)!r}))):
            os.kill(os.getpid(), 9)
    """
    ended = subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2], check=False)
    assert ended.returncode == -signal.SIGKILL


@pytest.mark.parametrize(("cgroup", "writes"), [(1, 2), (1, 10), (1, 0), (2, 1), (2, 3), (2, 0)])
def test_next_start_restores_what_a_crash_left(tmp_path, cgroup, writes):
    kernel = make_tree(tmp_path, cgroup)
    before = kernel.settings()
    crash(tmp_path, writes)
    assert writes == 1 or kernel.settings() != before
    with (tmp_path / PATH).open("a") as journal:
        journal.write('{"undo": "wri')
    with applied(SystemOptions(), kernel=kernel) as tuned:
        assert tuned.recovered
        assert kernel.settings() == before


def test_journal_of_an_earlier_boot_is_dropped(kernel):
    crash(kernel.root, 0)
    kernel.write("proc/sys/kernel/random/boot_id", "second")
    rebooted = kernel.settings()
    with applied(SystemOptions(), kernel=kernel) as tuned:
        assert (tuned.recovered, kernel.settings(), kernel.read(PATH)) == (0, rebooted, "")


def test_second_run_neither_undoes_nor_shares_the_tunings(kernel):
    with everything(kernel):
        during = kernel.settings()
        with applied(SystemOptions(), kernel=kernel):
            pass
        with pytest.raises(UsageError, match="another run"), everything(kernel):
            pass
        assert kernel.settings() == during


def test_setting_that_cannot_be_restored_stays_on_file(kernel):
    class Stubborn(PretendKernel):
        def write(self, path, text):
            if (path, text) == (NR_MIGRATE, "32"):
                raise OSError(16, "Device or resource busy")
            super().write(path, text)

    before = kernel.settings()
    with pytest.raises(BenchError, match="could not restore"), everything(Stubborn(kernel.root)):
        pass
    assert kernel.settings() == before | {NR_MIGRATE: ["2"]}
    with applied(SystemOptions(), kernel=kernel):
        assert kernel.settings() == before


def test_damaged_journal_is_restored_or_refused_and_kept(kernel):
    kernel.add_task(50, {1, 3})
    with everything(kernel):
        whole = (kernel.root / PATH).read_bytes()
    seeded, refused = random.Random(5), 0
    for _ in range(150):
        damaged = bytearray(whole)
        for _ in range(seeded.randint(1, 3)):
            damaged[seeded.randrange(len(damaged))] = seeded.choice(b'\0\n"[]{},:09x\xff')
        (kernel.root / PATH).write_bytes(damaged)
        try:
            with applied(SystemOptions(), kernel=kernel):
                assert kernel.read(PATH) == ""
        except UsageError:
            refused += 1
            assert (kernel.root / PATH).read_bytes() == damaged
    assert 0 < refused < 150


def test_scheduling_of_a_real_thread_of_our_own(tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        name = tmp_path / f"proc/{child.pid}/comm"
        name.parent.mkdir(parents=True)
        name.write_text("irq/40-eth1")
        with pytest.raises(ProcessLookupError):
            Kernel(tmp_path).schedule(child.pid, os.SCHED_BATCH, 0)
        child.stdin.write(b"x")
        child.stdin.flush()
        child.stdout.read(1)  # now it bears its own name
        name.write_text("cat")
        Kernel(tmp_path).schedule(child.pid, os.SCHED_BATCH, 0)
        assert Kernel(tmp_path).scheduling(child.pid) == (os.SCHED_BATCH, 0)


@pytest.mark.parametrize("bad", [{"sheild": True}, {"irq_priority": 100}, {"oom_score": True}])
def test_wrong_options_are_rejected(bad):
    with pytest.raises(ValidationError):
        SystemOptions(**bad)
