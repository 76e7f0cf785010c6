"""A temporary tree that answers as /proc and /sys do."""

import errno
import os
import shutil

from wiretick.system.kernel import Kernel, format_cpus, parse_cpus

BOUND_THREAD = "9"
MANAGED_IRQ = 31
V1 = "sys/fs/cgroup/cpuset"
V2 = "sys/fs/cgroup"
MEMBERS = ("tasks", "cgroup.procs", "cgroup.threads")


def make_tree(root, cgroup=2):
    files = {
        "sys/devices/system/cpu/online": "0-3",
        "sys/devices/system/cpu/isolated": "",
        "sys/devices/system/cpu/nohz_full": "(null)",
        "proc/sys/kernel/osrelease": "6.1.0-rt-amd64",
        "proc/sys/kernel/sched_rt_runtime_us": "950000",
        "proc/interrupts": "CPU0 CPU1 CPU2 CPU3\n24: 7 0 0 9 ahci\n40: 5 0 0 0 eth1\nERR: 0",
        "sys/kernel/debug/sched/nr_migrate": "32",
        "sys/class/net/eth1/device/msi_irqs/41": "msix",
        "proc/sys/kernel/random/boot_id": "first",
        "proc/self/oom_score_adj": "0",
        "proc/irq/default_smp_affinity": "f",
        "dev/cpu_dma_latency": "",
    }
    for irq, name, cpus in [
        (24, "ahci", "0-3"),
        (25, "xhci", "3"),
        (26, "ttyS0", "0"),
        (MANAGED_IRQ, "nvme0q4", "3"),
        (40, "eth1-TxRx-0", "0-3"),
        (41, "igb", "1"),
        (42, "eth10", "0-3"),
    ]:
        (root / f"proc/irq/{irq}/{name}").mkdir(parents=True)
        files[f"proc/irq/{irq}/smp_affinity_list"] = cpus
        files[f"proc/{irq}00/comm"] = f"irq/{irq}-{name}"
        files[f"proc/{irq}00/scheduling"] = f"{os.SCHED_FIFO} 50"
    if cgroup == 2:
        files["proc/mounts"] = f"proc /proc proc rw 0 0\ncgroup2 /{V2} cgroup2 rw 0 0"
        files[f"{V2}/cgroup.controllers"] = "cpuset cpu memory"
        files[f"{V2}/cgroup.subtree_control"] = "cpu memory"
        files[f"{V2}/cgroup.threads"] = "1"
        files[f"{V2}/cpuset.cpus.effective"] = "0-3"
    else:
        files["proc/mounts"] = f"cgroup2 /unified cgroup2 rw 0 0\ncgroup /{V1} cgroup rw,cpuset 0 0"
        files["unified/cgroup.controllers"] = ""
        files[f"{V1}/cpuset.mems"] = "0"
        files[f"{V1}/tasks"] = f"1\n77\n{BOUND_THREAD}"
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(f"{text}\n")
    return PretendKernel(root)


def _words(path):
    """The 0 that a process wrote into a group's list stood for itself, and it has ended."""
    words = sorted(path.read_text().split())
    return [word for word in words if word != "0"] if path.name in MEMBERS else words


class PretendKernel(Kernel):
    """Its cpusets are those of Linux 6.1, which overwrite the affinity of the tasks they touch."""

    def add_task(self, number, cpus, *, parent=0, last_cpu=0, flags=0, environment="HOME=/"):
        fields = dict.fromkeys(range(3, 53), 0)
        fields |= {4: parent, 9: flags, 22: 1000 + number, 39: last_cpu}
        folder = self.root / f"proc/{number}"
        (folder / f"task/{number}").mkdir(parents=True)
        said = " ".join(map(str, fields.values()))
        (folder / f"task/{number}/stat").write_text(f"{number} (a (task) {number}) {said}")
        (folder / "comm").write_text(f"a (task) {number}")
        (folder / "environ").write_text(f"{environment}\0")
        (folder / "affinity").write_text(format_cpus(cpus))

    def affinity(self, thread):
        return parse_cpus(self.read(f"proc/{thread}/affinity"))

    def set_affinity(self, thread, cpus):
        self.write(f"proc/{thread}/affinity", format_cpus(cpus))

    def _overwrite_affinities(self, taken=()):
        for thread in self.threads():
            super().write(f"proc/{thread}/affinity", format_cpus(self.cpus("online") - set(taken)))

    def settings(self):
        """All that a tuning could leave changed."""
        return {
            str(path.relative_to(self.root)): path.is_file() and _words(path)
            for path in self.root.rglob("*")
            if path.relative_to(self.root).parts[0] not in ("run", "dev")
            and "self" not in path.parts
        }

    def write(self, path, text):
        folder, _, name = path.rpartition("/")
        if name == "cgroup.subtree_control":
            enabled = set(self.read(path).split())
            text = " ".join(enabled | {text[1:]} if text[0] == "+" else enabled - {text[1:]})
            self._overwrite_affinities()
        elif name in MEMBERS:
            text = self._move(path, text)
        elif name == "cpuset.cpu_exclusive":
            mine = parse_cpus(self.read(f"{folder}/cpuset.cpus"))
            siblings = (self.root / folder).parent.glob("*/cpuset.cpus")
            if sum(bool(parse_cpus(each.read_text().strip()) & mine) for each in siblings) > 1:
                raise OSError(errno.EINVAL, "Invalid argument")
        elif name == "cpuset.cpus.partition":
            text = self._partition(folder, text)
        elif path == f"proc/irq/{MANAGED_IRQ}/smp_affinity_list":
            raise OSError(errno.EIO, "Input/output error")
        super().write(path, text)

    def _partition(self, folder, state):
        taken = parse_cpus(self.read(f"{folder}/cpuset.cpus")) if state == "root" else set()
        assert self.cpus("online") - self.cpus("isolated") - taken, "general protection fault"
        if taken and self.exists(f"{V2}/pinned.slice"):
            return "root invalid (Cpu list in cpuset.cpus not exclusive)"
        self._overwrite_affinities(taken)
        return state

    def _move(self, path, task):
        if task == BOUND_THREAD:
            raise OSError(errno.EINVAL, "Invalid argument")
        for members in self.root.rglob(path.rpartition("/")[2]):
            members.write_text("\n".join(set(members.read_text().split()) - {task}))
        return self.read(path) if task == "0" else f"{self.read(path)}\n{task}"

    def make_group(self, path):
        super().make_group(path)
        files = {"cgroup.procs": "", "cpuset.cpus": "", "cpuset.mems": ""}
        if path.startswith(V1):
            files |= {"tasks": "", "cpuset.cpu_exclusive": "0"}
        elif "cpuset" in self.read(f"{V2}/cgroup.subtree_control").split():
            files |= {"cpuset.cpus.partition": "member", "cgroup.type": "domain"}
            files |= {"cgroup.threads": "", "cgroup.subtree_control": ""}
        for name, text in files.items():
            (self.root / path / name).write_text(text)

    def remove_group(self, path):
        if _words(self.root / path / ("tasks" if path.startswith(V1) else "cgroup.threads")):
            raise OSError(errno.EBUSY, "Device or resource busy")
        shutil.rmtree(self.root / path)

    def scheduling(self, thread):
        return tuple(map(int, self.read(f"proc/{thread}/scheduling").split()))

    def schedule(self, thread, policy, priority):
        self.write(f"proc/{thread}/scheduling", f"{policy} {priority}")
