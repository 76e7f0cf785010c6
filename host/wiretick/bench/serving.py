"""Serves the virtual slaves to someone else's master."""

import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path

from wiretick.bench.child import scratch_folder
from wiretick.bench.description import Bench, Master
from wiretick.bench.faults import Fault, parse_fault
from wiretick.bench.interruption import catching_signals
from wiretick.bench.recording import derive, recording_into
from wiretick.bench.simulator import Simulator, simulate
from wiretick.errors import BenchError, UsageError
from wiretick.runs import Run

_LOOK_S = 0.1
_TIMESTAMPER_FAULTS = ("link-drop", "link-damage", "unplug", "reset")

Inject = Callable[[str], None]
"""Takes a fault such as `lose` or `break-cable slave=2`. Raises `UsageError` for a wrong one."""


def serve_slaves(
    bench: Bench,
    interface: str,
    *,
    out: str | os.PathLike[str] | None = None,
    ready: Callable[[Inject], None] | None = None,
    until: Callable[[], bool] | None = None,
) -> Run | None:
    """Answer frames on `interface` until SIGINT, SIGTERM, or `until` returns true.

    `ready` is called once frames are answered. With `out`, the wired probe's pins go through the
    timestamper into a run, which is measured from `bench.warmup` after the probe reached OP.
    """
    if interface == "lo":
        raise UsageError("on lo a master would hear its own frames; use one end of a veth pair")
    if out is not None and bench.slave.count == 0:
        raise UsageError(
            "--out records a probe slave's pins, and there is none; add --slaves 1, "
            "or leave out --out and measure with `wiretick watch` on the master's interface"
        )
    bench = _for_serving(bench)
    for fault in bench.faults:
        _check_fault(fault, bench, recorded=out is not None)

    def serve(simulator: Simulator, failure: Callable[[], str | None]) -> None:
        def inject(text: str) -> None:
            fault = parse_fault(text)
            _check_fault(fault, bench, recorded=out is not None)
            simulator.inject(fault)

        if ready is not None:
            ready(inject)
        while not (interruption.asked or failure() or (until is not None and until())):
            time.sleep(_LOOK_S)

    with catching_signals() as interruption, contextlib.ExitStack() as parts:
        if out is None:
            scratch = parts.enter_context(scratch_folder())
            simulator = parts.enter_context(
                simulate(bench, interface, scratch, with_timestamper=False)
            )
            serve(simulator, simulator.died)
            if doubts := simulator.stop():  # or the master would get the blame for our losses
                raise BenchError("; ".join(doubts))
            return None
        recording = parts.enter_context(recording_into(bench, out))
        simulator = recording.start_simulator(interface)
        instrument = recording.start_instrument()
        recording.writer.keep()

        def failure() -> str | None:
            instrument.activity()
            return recording.failure()

        serve(simulator, failure)
        recording.stop()
        if simulator.counters.get("frames") == 0:
            recording.doubt(
                f"no EtherCAT frame came to {interface}; run the master on the other end of its "
                "veth pair, with both ends up"
            )
        conditions = recording.writer.manifest.conditions
        conditions.warmup_ns += simulator.counters.get("first_frame_to_op_ns", 0)
        conditions.master_outcome = "finished"  # when it ends is its user's choice
        recording.finish()
    return derive(Path(out))


def _check_fault(fault: Fault, bench: Bench, *, recorded: bool) -> None:
    """Refuse a fault that could never strike."""
    fault.check_slave(bench.slave.total)
    if fault.kind in _TIMESTAMPER_FAULTS and not recorded:
        raise UsageError(f"the fault {fault.kind} strikes the timestamper, which needs --out")
    if (fault.cycle or fault.every) and bench.slave.count == 0:
        raise UsageError(
            f"the fault {fault.kind} goes by a probe's counter, and there is no probe; "
            "use `at`, or add --slaves 1"
        )


def _for_serving(bench: Bench) -> Bench:
    """The master is not ours, so our own master's defaults say nothing about it."""
    plain = Bench()
    for key in ("load", "limits", "system", "trace"):
        if getattr(bench, key) != getattr(plain, key):
            raise UsageError(f"{key}: is for `wiretick run`; serving slaves would pass over it")
    if not bench.virtual:
        raise UsageError("timestamper.kind: the virtual slaves have the virtual one; remove it")
    if not bench.master_driver.ours:
        return bench
    period_ns = bench.period if "period" in bench.model_fields_set else None
    master = Master(kind="watched", watchdog=bench.master.watchdog)
    return bench.model_copy(update={"period": period_ns, "master": master})
