"""Shows how far a run is: a bar on a terminal, and a line now and then in a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from wiretick.bench import Progress

_FIRST_LINE_S = 5
_LINES_PER_RUN = 20


@contextlib.contextmanager
def showing_progress() -> Iterator[Callable[[Progress], None]]:
    """Yield the callback for `run_bench`. It writes to standard error."""
    phase = None
    try:
        with _display() as show:

            def report(progress: Progress) -> None:
                nonlocal phase
                phase = progress.phase
                show(progress)

            yield report
    except KeyboardInterrupt:
        if phase == "analysing":
            print(
                "wiretick: interrupted, but the recording is kept; `wiretick report` analyses it",
                file=sys.stderr,
            )
        raise


@contextlib.contextmanager
def _display() -> Iterator[Callable[[Progress], None]]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich import progress as bars
    from rich.console import Console

    # Each redraw is load on what may be the master's machine.
    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=2,
    ) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda now: bar.update(task, description=_describe(now), completed=now.fraction)


def _describe(progress: Progress) -> str:
    return progress.phase + (f", {progress.events:,} cycles seen" if progress.events else "")


class _Lines:
    def __init__(self) -> None:
        self._due_s = time.monotonic() + _FIRST_LINE_S

    def __call__(self, progress: Progress) -> None:
        if time.monotonic() >= self._due_s:
            interval_s = min(max(progress.duration_ns / 1e9 / _LINES_PER_RUN, _FIRST_LINE_S), 600)
            self._due_s = time.monotonic() + interval_s
            line = f"{progress.fraction:4.0%} {_describe(progress)}"
            with contextlib.suppress(OSError):  # a run outlives the reader of its log
                print(line, file=sys.stderr, flush=True)
