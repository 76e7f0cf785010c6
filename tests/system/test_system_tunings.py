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

from wiretick.errors import BenchError, UsageError
from wiretick.system import SystemOptions, applied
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
