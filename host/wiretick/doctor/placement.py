"""Judges whether the master has its CPU to itself."""

from collections.abc import Iterator, Mapping, Set
from typing import Any

from wiretick.bench import Bench
from wiretick.doctor.checks import Check, judge
from wiretick.doctor.details import Details, Interrupt, online_and_isolated, takes_tunings
from wiretick.doctor.tunings import or_for_a_run
from wiretick.system.kernel import format_cpus, parse_cpus

_NAMED = 4
"""Interrupts, in one line."""


def check_placement(facts: Mapping[str, Any], bench: Bench, details: Details) -> Iterator[Check]:
    """Yield the checks of other tasks, and of other devices' interrupts."""
    online, isolated = online_and_isolated(facts)
    if not online:
        yield from (judge(name, None, "", "") for name in ("isolation", "IRQ affinity"))
    elif len(online) == 1:
        found = "there is only one CPU, which the master shares with every task and interrupt"
        yield Check("isolation", "advice", found, "Use a machine with at least two CPUs.")
    else:
        place = _Place(bench, details, online, isolated)
        yield place.isolation()
        yield place.interrupts(facts["irq"])


class _Place:
    def __init__(self, bench: Bench, details: Details, online: Set[int], isolated: Set[int]):
        self._bench, self._details = bench, details
        self._online, self._isolated = online, isolated
        self._own = own = details.own_cpu if details.own_cpu in online else None
        # The first CPU keeps the time, and the interrupts that cannot be moved.
        suitable = isolated or online - {min(online)}
        self._best = own if own is not None and own in suitable else max(suitable)
        if own is not None:
            self._kept: Set[int] = {own}
        else:
            self._kept = {self._best} if takes_tunings(bench) else isolated or {self._best}

    def isolation(self) -> Check:
        bench, own, best, isolated = self._bench, self._own, self._best, self._isolated
        steps: list[str] = []
        if not takes_tunings(bench):
            cpus = format_cpus(isolated)
            found = (
                f"CPU {cpus} is isolated; pin the master there" if cpus else "no CPU is isolated"
            )
        elif self._details.own_cpu is None:
            found = "the master is not pinned to a CPU"
            tuning = bench.master.options.tuning.replace("none", "") + "C"
            steps.append(f'Set `master.options.tuning = "{tuning}"`.')
        else:
            state = (
                "offline or absent" if own is None else "not " * (own not in isolated) + "isolated"
            )
            found = f"the master takes CPU {self._details.own_cpu}, which is {state}"
            if own != best and isolated and bench.master.options.cpu is None:
                steps.append(f"Start the master outside the cpuset that keeps it off CPU {best}.")
            elif own != best:
                steps.append(self._move())
        if not isolated:
            steps.append(f"Boot with `{self._isolcpus({best})} nohz_full={best} rcu_nocbs={best}`.")
        check = judge("isolation", not steps, found, " ".join(steps))
        return self._or_for_a_run(check, "shield")

    def interrupts(self, irq: Mapping[str, Any]) -> Check:
        kept, known = self._kept, self._details.interrupts
        if irq["cpus"] is None:
            return judge("IRQ affinity", None, "", "")
        # A disk's queue for none but isolated CPUs is silent unless they use the disk themselves.
        arriving = [
            each
            for each in known or ()
            if each.served_on & kept
            and not (each.disk_queue and each.allowed <= kept | self._isolated)
        ]
        causes: list[str] = []
        steps: list[str] = []
        if arriving or (known is None and kept & parse_cpus(irq["cpus"])):
            names = list(dict.fromkeys(each.name for each in arriving)) or ["other devices"]
            more = f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)
            causes.append(
                f"CPU {format_cpus(kept)} is interrupted by {', '.join(names[:_NAMED])}{more}"
            )
            steps += self._steer(arriving)
        if irq["irqbalance"]:
            causes.append("irqbalance is running")
            steps.insert(0, "Run `sudo systemctl disable --now irqbalance`.")
        found = ", and ".join(causes) or f"no other device interrupts CPU {format_cpus(kept)}"
        check = judge("IRQ affinity", not causes, found, " ".join(steps))
        if irq["irqbalance"] or any(each.disk_queue for each in arriving):
            return check
        return self._or_for_a_run(check, "irq_affinity")

    def _steer(self, arriving: list[Interrupt]) -> Iterator[str]:
        apart = self._kept | self._isolated
        if not (rest := format_cpus(self._online - apart)):
            yield self._move()
            return
        arguments = []
        movable = [each for each in arriving if not each.disk_queue]
        if len(movable) < len(arriving):
            arguments.append(self._isolcpus(apart))
        if self._kept & (self._details.default_irq_cpus or self._online):
            arguments.append(f"irqaffinity={rest}")
        elif movable:  # a driver or a script has overruled the default
            paths = " ".join(f"/proc/irq/{each.number}/smp_affinity_list" for each in movable)
            yield f"Run `echo {rest} | sudo tee {paths}`."
        if arguments:
            yield f"Boot with `{' '.join(arguments)}`."

    def _move(self) -> str:
        return f"Set `master.options.cpu = {self._best}`."

    @staticmethod
    def _isolcpus(cpus: Set[int]) -> str:
        """`managed_irq` keeps off them a disk's queue that they share with other CPUs."""
        return f"isolcpus=managed_irq,domain,{format_cpus(cpus)}"

    def _or_for_a_run(self, check: Check, key: str) -> Check:
        """Both tunings need a CPU of the master's own, and another one for all else."""
        if self._own is None or not self._online - self._isolated - {self._own}:
            return check
        is_set = getattr(self._bench.system, key)
        return or_for_a_run(check, self._bench, self._details, key, True, is_set=is_set)
