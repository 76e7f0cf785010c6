"""Which CPU the master takes, and which are left for everything else.

host/master/runtime/tunings.c holds the same two rules, for a master that is started by hand.
"""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass

from wiretick.system.kernel import parse_cpus

# The kernel cuts a wish for every CPU down to the cpuset, which is the one way to learn that
# under every version and mount of control groups. A login script may print lines of its own.
_READ = """cpus=$1/sys/devices/system/cpu
mask() { "$@" sed -n 's/^Cpus_allowed_list:[[:space:]]*//p' /proc/self/status; }
online=$(cat "$cpus/online" || mask)
echo "
online=$online
isolated=$(cat "$cpus/isolated")
allowed=$(mask)
permitted=$(mask taskset -c "$online" || mask)"
"""


def master_cpu(
    online: Set[int],
    isolated: Set[int],
    allowed: Set[int],
    asked: int | None = None,
    *,
    permitted: Set[int] | None = None,
) -> int:
    """Return the CPU for the tuning C: the one asked for, or else the last isolated one.

    `allowed` is the affinity that the master starts with. `isolcpus` takes its CPUs out of that,
    so an isolated CPU need only be `permitted` by the cpuset; one that is allowed too was chosen
    with `taskset`, and comes first. Without an isolated CPU, it is the last allowed one.
    """
    if asked is not None:
        return asked
    free = isolated & online & (online if permitted is None else permitted)
    return max(free & allowed or free or allowed & online or allowed)


@dataclass(frozen=True)
class Cpus:
    """The CPUs of a machine, as a process that is started there finds them."""

    online: Set[int]
    isolated: Set[int]
    """By `isolcpus`."""
    allowed: Set[int]
    """The affinity that the process inherits."""
    permitted: Set[int]
    """Its cpuset, within which it may change that affinity."""

    def for_master(self, asked: int | None = None) -> int:
        """Return the CPU for the tuning C."""
        return master_cpu(self.online, self.isolated, self.allowed, asked, permitted=self.permitted)

    def beside(self, cpu: int) -> Set[int]:
        """Return the CPUs for the loads and the master's other threads; there may be none."""
        taken = self.isolated | {cpu}
        return self.allowed - taken or self.permitted - taken or self.allowed - {cpu}


def read_cpus(run: Callable[[Sequence[str]], str], root: str = "/") -> Cpus:
    """Ask the machine on which `run` runs a command and returns its output."""
    lines = run(["sh", "-c", _READ, "wiretick", root]).splitlines()
    said = dict(line.partition("=")[::2] for line in lines)
    return Cpus(*(parse_cpus(said[key]) for key in ("online", "isolated", "allowed", "permitted")))
