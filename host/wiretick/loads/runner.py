"""Starts a load, watches it, and ends it."""

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

from wiretick.errors import BenchError, UsageError
from wiretick.loads.catalogue import LOADS

_GRACE_S = 120
"""How long a load may outlast the run's duration, for the bus to start and stop."""
_PATIENCE_S = 60
_OUTPUT_BYTES = 1 << 16


class RunningLoad:
    """A load that has been started."""

    def __init__(
        self, name: str, keeper: subprocess.Popen[bytes] | None = None, output: int = -1
    ) -> None:
        self.name = name
        self._keeper, self._output = keeper, output
        self._death: str | None = None

    def died(self) -> str | None:
        """Say how the load ended before its time, if it did. It can be asked afterwards too."""
        if self._keeper is not None and self._death is None:
            gone, lines = self._keeper.poll() is not None, self._lines()
            ended = [line.removeprefix("ended: ") for line in lines if line.startswith("ended: ")]
            if ended or gone:
                cause = ended[0] if ended else "it was killed, or ran out of time"
                said = [line for line in lines if not line.startswith(("ended: ", "started"))]
                self._death = f"the load {self.name!r} died: {'; '.join([cause, *said[:2]])}"
        return self._death

    def _lines(self) -> list[str]:
        return os.pread(self._output, _OUTPUT_BYTES, 0).decode(errors="replace").splitlines()

    def _await_start(self) -> None:
        assert self._keeper is not None
        deadline = time.monotonic() + _PATIENCE_S
        while True:
            gone, lines = self._keeper.poll() is not None, self._lines()
            if "started" in lines:
                return
            if gone or time.monotonic() > deadline:
                cause = lines[-1].removeprefix("failed: ") if lines else "it gave no answer"
                raise BenchError(f"the load {self.name!r} did not start: {cause}")
            time.sleep(0.01)

    def _stop(self) -> None:
        self.died()
        keeper, self._keeper = self._keeper, None
        assert keeper is not None
        assert keeper.stdin is not None
        keeper.stdin.close()
        try:
            keeper.wait(_PATIENCE_S)
        except subprocess.TimeoutExpired:
            keeper.kill()
            keeper.wait()


@contextmanager
def running(
    name: str,
    *,
    duration_ns: int,
    prefix: Sequence[str] = (),
    remote: bool = False,
    scratch: Path | str = "/var/tmp",
    cpus: Set[int] = frozenset(),
) -> Iterator[RunningLoad]:
    """Keep a load going for the length of the block, or of this process if that is killed.

    In any case it ends two minutes after `duration_ns`. `prefix` goes before its command, as
    `nsenter ...` or `taskset ...` would. With `remote`, the command follows the prefix as one
    quoted word, which is what `ssh HOST` wants. Its files go below `scratch`. It keeps to `cpus`,
    if any are given.
    """
    if name not in LOADS:
        raise UsageError(f"there is no load {name!r}; choose from {', '.join(LOADS)}")
    if not LOADS[name].workers:
        yield RunningLoad(name)
        return
    script = resources.files(__package__).joinpath("load.sh").read_text()
    seconds = duration_ns // 10**9 + _GRACE_S
    command = ["sh", "-c", script, "wiretick-load", script, "keep", str(seconds), str(scratch)]
    command += LOADS[name].workers
    if cpus:
        command[:0] = ["taskset", "-c", ",".join(map(str, sorted(cpus)))]
    with tempfile.TemporaryFile("a+b") as output:
        try:
            keeper = subprocess.Popen(
                [*prefix, *([shlex.join(command)] if remote else command)],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,  # Ctrl-C is the run's to handle
            )
        except OSError as error:
            raise BenchError(f"the load {name!r} did not start: {error}") from None
        load = RunningLoad(name, keeper, output.fileno())
        try:
            load._await_start()
            yield load
        finally:
            load._stop()
