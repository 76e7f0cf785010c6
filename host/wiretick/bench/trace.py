"""Traces the kernel on the master's machine, and freezes the trace at the first outlier."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from wiretick.bench.activity import Activity
from wiretick.bench.child import Child
from wiretick.bench.description import Trace
from wiretick.bench.machine import Machine
from wiretick.runs import files
from wiretick.runs.manifest import StoredTrace

_START_S = 60
_COPY_S = 600

# An instance of its own leaves anyone else's tracing alone. The first line on standard input
# freezes it, and the second prints it. However the run ends, the instance goes; if this shell is
# killed too, the next removes it.
_SCRIPT = """trap '' HUP PIPE
{ cd "$1/sys/kernel/tracing/instances" && mkdir "wiretick-$$"; } 2>/dev/null ||
  { echo "tracing needs write access to /sys/kernel/tracing/instances" >&2; exit 1; }
for left in wiretick-*; do [ -d "/proc/${left#wiretick-}" ] || rmdir "$left" 2>/dev/null; done
trap 'cd ..; rmdir "wiretick-$$"' EXIT
trap exit INT TERM
cd "wiretick-$$" && echo "$2" >buffer_size_kb || exit
shift 2
for event; do
  echo "$event" >>set_event || { echo "this kernel has no trace event $event" >&2; exit 1; }
done
echo ready >&2
read -r note || exit 0
echo "$note" >trace_marker
echo 0 >tracing_on
read -r _ && cat trace"""


class Tracer:
    """A running trace. A refusal is noted in `state`, and the run goes on."""

    def __init__(self, wanted: Trace, child: Child, path: Path) -> None:
        self.state: StoredTrace = {"granted": False, "detail": None, "period_ns": None}
        self._wanted, self._child, self._path = wanted, child, path
        for _ in range(_START_S * 20):
            if child.wait(0.05) is not None or child.last_words() == "ready":
                break
        self.state["granted"] = child.last_words() == "ready"
        if not self.state["granted"]:
            self.state["detail"] = child.fate()

    def look(self, seen: Activity) -> None:
        """Freeze it, if a period has been too long."""
        assert self._wanted.period_above is not None
        waiting = self.state["granted"] and self.state["period_ns"] is None
        if waiting and seen.longest_period_ns > self._wanted.period_above:
            self._child.tell(f"wiretick saw a period of {seen.longest_period_ns} ns")
            self.state["period_ns"] = seen.longest_period_ns

    def keep(self) -> None:
        """Copy a frozen trace into the run. That is heavy work, so it waits for the run's end."""
        if self.state["period_ns"] is not None:
            self._child.tell("print")
            self._child.wait(_COPY_S)
            if not self._path.stat().st_size:
                self.state["detail"] = f"the trace was not copied: {self._child.fate()}"


@contextlib.contextmanager
def tracing(wanted: Trace, machine: Machine, folder: Path, scratch: Path) -> Iterator[Tracer]:
    """Trace for the length of the block. Only a trace that was frozen leaves a file."""
    path = folder / files.KERNEL_TRACE
    words = ["sh", "-c", _SCRIPT, "wiretick", machine.root, str(wanted.buffer_kb), *wanted.events]
    try:
        with (
            path.open("xb") as output,
            Child(
                "the tracer", machine.command(words), errors=scratch / "tracer.txt", output=output
            ) as child,
        ):
            yield Tracer(wanted, child, path)
    finally:
        if path.exists() and not path.stat().st_size:
            path.unlink()
