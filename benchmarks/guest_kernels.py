"""Debian's standard kernel against its PREEMPT_RT one, in counted time."""

from rig.guest import compare, find_kernel

from benchmarks._guest_runs import KERNEL, SETTING, folder, jmax_us, us
from benchmarks.results import Figure, Headline, report

STANDARD = KERNEL.removesuffix("-rt")
DURATION = "1s"
LOADS = {"heavy": "Yoon's load", "irq": "An interrupt storm", "none": "Unloaded"}
IN_THE_SEND = (
    "By the master's own clock PREEMPT_RT is the steadier one, and loses its lead inside `send()`. "
    "It handles the storm in the thread `ktimers`, and a trace shows the send waiting for that "
    "thread's softirq lock. The standard kernel handles each timer in a short interrupt."
)


def main() -> None:
    pairs = compare.compare_kernels(
        STANDARD, KERNEL, folder(), loads=list(LOADS), duration=DURATION
    )
    print(compare.table(pairs).text())
    figures: list[Figure] = []
    for standard, realtime in pairs:
        load = standard.cell.load
        theirs, ours = (f"{jmax_us(run):,.1f} µs" for run in (standard, realtime))
        lateness = (
            f"{word} lateness "
            + " against ".join(
                f"{us(run, 'internal', 'lateness_ns', key):,.1f} µs" for run in (realtime, standard)
            )
            for word, key in (("median", "p50"), ("worst", "max"))
        )
        inside = [jmax_us(run, "internal") for run in (realtime, standard)]
        own = f"by the master's clock {inside[0]:,.1f} µs against {inside[1]:,.1f} µs"
        what = "Jmax under Yoon's load on PREEMPT_RT, seen from outside"
        figures.append(
            Figure(
                f"{LOADS[load]}: fall in Jmax",
                jmax_us(standard) / jmax_us(realtime),
                "×",
                at_least=None if load == "none" else 1,
                detail="; ".join([f"{ours} against {theirs}", own, *lateness]),
                if_missed=IN_THE_SEND if load == "irq" and inside[0] < inside[1] else "",
                basis="emulated",
                headline=None if figures else Headline(what, ours, "the standard kernel", theirs),
            )
        )
    method = f"""[`python -m rig.guest.compare`](reference/guest.md#compare-two-kernels) on Linux
        {find_kernel(KERNEL).release} and, as the peer, {find_kernel(STANDARD).release}. {SETTING}
        It runs at 1 kHz for {DURATION}, with a real-time priority and locked
        memory, and does not spin. Jmax is seen from outside, and lateness by the master's clock.
        The storm is a timer of up to 100 kHz."""
    report("PREEMPT_RT against the standard kernel", method, figures)


if __name__ == "__main__":
    main()
