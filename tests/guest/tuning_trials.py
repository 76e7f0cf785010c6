"""Runs in the guest. Each trial returns what the kernel showed, read without wiretick's help."""

import contextlib
import functools
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from wiretick import master
from wiretick.bench import load_bench, runner
from wiretick.bench.simulator import simulate
from wiretick.system import SystemOptions, applied

GROUPS = Path("/sys/fs/cgroup")
V1_GROUPS = Path("/run/cpusets")
NR_MIGRATE = Path("/sys/kernel/debug/sched/nr_migrate")
RT_RUNTIME = Path("/proc/sys/kernel/sched_rt_runtime_us")
FAIR_SERVER = Path("/sys/kernel/debug/sched/fair_server")
EVERYTHING = SystemOptions(
    shield=True,
    irq_affinity=True,
    irq_priority=90,
    cstate_limit="5us",
    nr_migrate=3,
    oom_score=-900,
    unthrottle=True,
)
MS = 1_000_000
ETHERCAT = 0x88A4


def read(path):
    return Path(path).read_text().strip()


def affinity(thread):
    return sorted(os.sched_getaffinity(thread))


def eventually(look):
    while not (seen := look()):  # the host gives up on a job that never ends
        time.sleep(0.1)
    return seen


def interrupts(pattern):
    """By number, how often each interrupt with a matching name has arrived on each CPU."""
    head, *rows = read("/proc/interrupts").splitlines()
    found = (row.split() for row in rows if re.search(pattern, row))
    return {row[0][:-1]: list(map(int, row[1 : 1 + len(head.split())])) for row in found}


def named(pattern):
    """By name, the processes whose name matches."""
    found = {}
    for path in Path("/proc").glob("[0-9]*/comm"):
        with contextlib.suppress(OSError):
            if re.match(pattern, name := read(path)):
                found[name] = int(path.parent.name)
    return found


@functools.cache
def interrupt_threads():
    return named(r"irq/\d+-(s-)?eth0")


def threads_of(pid):
    """By name. A master that was given few cycles may have lost some already."""
    found = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):
            found[read(task / "comm")] = int(task.name)
    return found


def settings(bystanders):
    with Path("/dev/cpu_dma_latency").open("rb", buffering=0) as device:
        (latency_us,) = struct.unpack("i", device.read(4))
    servers = FAIR_SERVER.glob("*/runtime")
    return {
        "irqs": {p.parent.name: read(p) for p in Path("/proc/irq").glob("*/smp_affinity_list")},
        "default_irq_mask": read("/proc/irq/default_smp_affinity"),
        "priorities": [os.sched_getparam(t).sched_priority for t in interrupt_threads().values()],
        "latency_us": latency_us,
        "nr_migrate": read(NR_MIGRATE),
        "rt_runtime": read(RT_RUNTIME),
        "fair_server": {path.parent.name: read(path) for path in servers},
        "controllers": read(GROUPS / "cgroup.subtree_control"),
        "groups": sorted(p.name for top in (GROUPS, V1_GROUPS) for p in top.glob("wiretick*")),
        "affinities": {name: affinity(pid) for name, pid in {"init": 1, **bystanders}.items()},
    }


@contextlib.contextmanager
def process(words):
    with subprocess.Popen(words) as child:
        try:
            yield child
        finally:
            child.kill()


@contextlib.contextmanager
def sleepers(**pinned):
    with contextlib.ExitStack() as parts:
        pids = {name: parts.enter_context(process(["sleep", "1d"])).pid for name in pinned}
        for name, cpus in pinned.items():
            if cpus:
                os.sched_setaffinity(pids[name], cpus)
        yield pids


@contextlib.contextmanager
def cycling(prefix=(), link=None, cycles=None, log=None, **options):
    """Our master. It gives its threads by name, and a function that reads its status."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "status")
        words = master.command(
            master.MasterOptions(tuning="PC", bus=link is not None, **options),
            period_ns=50 * MS,
            cycles=cycles,
            link=link,
            log=log or Path(folder, "log"),
            status=path,
        )
        with process([*prefix, *words]) as child:
            status = functools.partial(master.read_status, path)
            eventually(lambda: status() and status().state != "starting")
            assert status().error is None, status().error
            yield threads_of(child.pid), status


def where(threads):
    others = {cpu for name, t in threads.items() if name != "loop" for cpu in affinity(t)}
    return {"loop": affinity(threads["loop"]), "others": sorted(others)}


def receive_frames(count):
    """Send frames to eth0, and return how many interrupts that has raised on each CPU."""
    (before,) = interrupts("eth0-rx").values()
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as sender:
        sender.bind(("eth1", 0))
        for _ in range(count):
            sender.send(b"\xff" * 6 + b"\2" * 6 + struct.pack(">H", ETHERCAT) + bytes(46))
            time.sleep(0.02)
    (after,) = interrupts("eth0-rx").values()
    return [new - old for old, new in zip(before, after, strict=True)]


def holding(cpu, options=EVERYTHING, **more):
    return applied(options, cpu=cpu, interface="eth0", **more)


def tune(cpu, meanwhile="true", options=None, **master_options):
    """Hold the tunings around a master, run the script `meanwhile`, and end in good order."""
    with (
        sleepers(free=None, on_first={0}, on_masters={cpu}) as others,
        contextlib.ExitStack() as late,
    ):
        seen = {"before": settings(others), "nic": list(interrupts("eth0"))}
        seen["nvme"] = list(interrupts("nvme0q[1-9]"))
        with holding(cpu, SystemOptions(**options) if options else EVERYTHING) as tuned:
            with cycling(tuned.prefix, **master_options) as (threads, status):
                young = late.enter_context(sleepers(young=None))
                subprocess.run(meanwhile, shell=True, check=True)
                receive_frames(3)  # the first still arrives on the old CPU
                seen["arrivals"] = receive_frames(5)
                seen["during"], seen["master"] = settings(others), where(threads)
                seen["nic_threads"] = {n: affinity(t) for n, t in interrupt_threads().items()}
                seen["oom_score"] = read(f"/proc/{threads['loop']}/oom_score_adj")
                seen["policy"] = os.sched_getscheduler(threads["loop"])
                tuned.look(last=True)
                seen["said"], seen["refused"] = tuned.to_dict(), status().refused
            entering = subprocess.run(["taskset", "-c", str(cpu), "true"], capture_output=True)
            seen["open_to_others"] = entering.returncode == 0
        seen["after"] = settings(others)
        seen["young"] = {name: affinity(pid) for name, pid in young.items()}
    return seen


def leave_no_trace(cpu):
    """What an affinity does not show: the CPU that serves the NIC, and a young thread's pinning."""
    (irq,) = interrupts("eth0-rx")
    for cpus in ("0", f"0-{cpu}"):
        Path(f"/proc/irq/{irq}/smp_affinity_list").write_text(cpus)
        receive_frames(3)
    serving = functools.partial(read, f"/proc/irq/{irq}/effective_affinity_list")
    seen, ended = {"before": serving()}, threading.Event()
    os.sched_setaffinity(0, {cpu})

    def keep_the_nic_busy():
        while not ended.is_set():
            receive_frames(3)

    young = threading.Thread(target=keep_the_nic_busy)
    with holding(cpu, SystemOptions(shield=True, irq_affinity=True)):
        young.start()
        receive_frames(3)
        seen["during"] = serving()
    seen |= {"after": serving(), "young": affinity(young.native_id)}
    ended.set()
    return seen


def kill(cpu):
    """Hold the tunings in a process that is then killed."""
    with sleepers(free=None, on_first={0}, on_masters={cpu}) as others:
        seen = {"before": settings(others)}
        if (holder := os.fork()) == 0:
            try:
                with holding(cpu):
                    os.kill(os.getpid(), signal.SIGSTOP)
            finally:
                os._exit(1)
        os.waitpid(holder, os.WUNTRACED)
        seen["during"] = settings(others)
        os.kill(holder, signal.SIGKILL)
        os.waitpid(holder, 0)
        eventually(lambda: not read("/run/wiretick/system.journal"))
        return seen | {"after": settings(others)}


def disturb(cpu):
    """Undo each tuning behind wiretick's back, and the interrupts' only between two looks."""
    with sleepers(intruder=None) as others:
        seen = {"before": settings(others)}
        with holding(cpu) as tuned, cycling(tuned.prefix) as (threads, status):
            (number,) = interrupts("eth0-rx")
            Path(f"/proc/irq/{number}/smp_affinity_list").write_text("0")
            receive_frames(10)
            Path(f"/proc/irq/{number}/smp_affinity_list").write_text(str(cpu))
            NR_MIGRATE.write_text("7")
            server = FAIR_SERVER / f"cpu{cpu}/runtime"
            (server if server.exists() else RT_RUNTIME).write_text("990000")
            for thread in (threads["loop"], *interrupt_threads().values()):
                os.sched_setscheduler(thread, os.SCHED_FIFO, os.sched_param(40))
            for partition in GROUPS.glob("wiretick-shield/cpuset.cpus.partition"):
                partition.write_text("member")
                (GROUPS / "cgroup.threads").write_text(str(threads["loop"]))
            os.sched_setaffinity(threads["loop"], {0})
            os.sched_setaffinity(others["intruder"], {cpu})
            os.kill(others["intruder"], signal.SIGSTOP)  # which wakes it, on that CPU
            eventually(lambda: len(status().refused) == 2)
            tuned.look(last=True)
            seen["said"] = tuned.to_dict() | status().model_dump()["tunings"]
        return seen | {"after": settings(others)}


def refuse(cpu):
    seen = {"before": settings({})}
    with (
        holding(cpu, SystemOptions(shield=True, irq_affinity=True)) as tuned,
        cycling(tuned.prefix, cpu=cpu) as (_, status),
    ):
        return seen | {"during": settings({}), "said": tuned.to_dict(), "refused": status().refused}


def start_by_hand():
    with cycling() as (threads, status):
        return where(threads) | {"C": status().tunings["C"].model_dump()}


def without_debugfs(cpu):
    subprocess.run(["mount", "-t", "tmpfs", "hidden", "/sys/kernel/debug"], check=True)
    try:
        with holding(cpu, SystemOptions(nr_migrate=3, unthrottle=True)) as tuned:
            return {"said": tuned.to_dict(), "rt_runtime": read(RT_RUNTIME)}
    finally:
        subprocess.run(["umount", "/sys/kernel/debug"], check=True)


def poll(cpu, told, log):
    """Run a master that polls for its frames, which come from a slave behind a real NIC."""
    bench = load_bench(None, {"simulation.pace": False})
    options = {"exchange": "wait", "busy_poll": True, "receive_timeout": "40ms"}
    with (
        tempfile.TemporaryDirectory() as folder,
        simulate(bench, "eth1", Path(folder), with_timestamper=False),
        holding(cpu, SystemOptions(irq_affinity=True), polling=told),
        cycling(link="eth0", cycles=40, log=f"{folder}/log", **options) as (_, status),
    ):
        eventually(lambda: status().state != "running")
        shutil.copy(f"{folder}/log", log)
        return status().state


def record(out, overrides):
    """A whole run, but for its analysis, which would take minutes here."""
    runner.derive = lambda folder: folder
    seen = {}

    def look(progress):
        if progress.phase == "recording" and not seen:
            seen.update(where(threads_of(next(iter(named("wiretick-master").values())))))

    with tempfile.TemporaryDirectory() as folder:
        runner.run_bench(load_bench(None, overrides), f"{folder}/run", progress=look)
        shutil.copytree(f"{folder}/run", out)
    return seen
