"""Some advice can also be followed for a run only, by a tuning in the bench file's `[system]`."""

import json
from dataclasses import replace

from wiretick.bench import Bench
from wiretick.doctor.checks import Check
from wiretick.doctor.details import Details


def or_for_a_run(
    check: Check, bench: Bench, details: Details, key: str, value: bool | str, *, is_set: bool
) -> Check:
    """Offer the tuning beside the check's own fix, or count it if the bench has it already."""
    if check.state not in ("advice", "unknown") or not check.fix or bench.master.ssh is not None:
        return check
    if not is_set:
        offer = f"Or, for each run only, set `system.{key} = {json.dumps(value)}`, as root."
        return replace(check, fix=f"{check.fix} {offer}")
    if details.root:
        return Check(check.name, "ok", f"{check.found}, but system.{key} mends that for each run")
    return replace(check, fix=f"{check.fix} Or run wiretick as root, which system.{key} needs.")
