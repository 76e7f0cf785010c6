"""Checks a bench's wiring and its master's machine, and gives the fix for what is wrong."""

from collections.abc import Iterator
from typing import Any

from wiretick.bench import Bench
from wiretick.bench.survey import may_start_master, survey
from wiretick.doctor.checks import Check, Diagnosis
from wiretick.doctor.details import examine
from wiretick.doctor.machine import check_machine
from wiretick.doctor.wiring import check_wiring
from wiretick.errors import WiretickError

__all__ = ["Check", "Diagnosis", "diagnose"]


def diagnose(bench: Bench, *, wiring: bool = True, start_master: bool = False) -> Diagnosis:
    """Examine a bench. A master that could move a robot is started only with `start_master`."""
    environment: dict[str, Any] = {}
    try:
        if bench.reaches_machine:
            environment, narrowed, details = examine(bench)
            checks = list(check_machine(narrowed, bench, details))
        else:
            fix = 'If it runs Linux, add ssh = "user@host" to [master].'
            checks = [Check("machine", "unknown", "the master is only watched", fix)]
    except WiretickError as error:
        fix = "Make `ssh` reach it with a key and no prompt, or correct master.ssh."
        checks = [Check("machine", "fault", str(error), fix)]
    if wiring:
        checks[:0] = _wiring(bench, start_master or may_start_master(bench))
    return Diagnosis(tuple(checks), environment)


def _wiring(bench: Bench, start_master: bool) -> Iterator[Check]:
    try:
        found = survey(bench, start_master=start_master)
    except WiretickError as error:
        fix = f"Mend this first; no wire was checked. {bench.instrument_driver.first_aid}".strip()
        yield Check("bench", "fault", str(error), fix)
        return
    yield Check("instrument", "ok", found.instrument)
    yield from check_wiring(found, bench)
