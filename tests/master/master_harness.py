"""Starts the real master against the virtual slaves, on a pair of sockets."""

import contextlib
import socket
import subprocess
import time

from tests.support.host_logs import read_log

from wiretick.bench import load_bench
from wiretick.bench.faults import parse_fault
from wiretick.bench.simulator import simulate
from wiretick.master import Control, MasterOptions, command, read_status

MS = 1_000_000
PATIENCE_S = 120


def eventually(look):
    """Returns the first true value of `look()`, however slow the machine is."""
    until = time.monotonic() + PATIENCE_S
    while not (seen := look()):
        assert time.monotonic() < until, "it never came true"
        time.sleep(0.01)
    return seen


class Slaves:
    """The far end of the master's socket, which outlives the slaves on it."""

    def __init__(self, end, folder, parts):
        self.end, self._folder, self._parts, self.model = end, folder, parts, None

    def power_on(self, count, eeproms=(), faults=()):
        """Any slaves that were there lose their power first."""
        if self.model:
            self.model.stop()
        settings = {"slave.count": count, "slave.eeprom": eeproms, "faults": faults}
        bench = load_bench(None, settings | {"simulation.pace": False})
        self.model = self._parts.enter_context(
            simulate(bench, self.end.fileno(), self._folder, with_timestamper=False)
        )


class RunningMaster:
    def __init__(self, process, folder, slaves):
        self.process, self.folder, self.slaves = process, folder, slaves

    def status(self):
        return read_status(self.folder / "status.json")

    def log(self):
        return read_log(self.folder / "host.log")

    def until(self, holds):
        """Waits for a status of which `holds` is true."""

        def look():
            ended, status = self.process.poll() is not None, self.status()
            if status and holds(status):
                return status
            assert not ended, status
            return None

        return eventually(look)

    def inject(self, fault):
        self.slaves.model.inject(parse_fault(fault))

    def connect(self):
        self.until(lambda status: status.state == "running")
        return Control(self.folder / "control")

    def finish(self, exit_status=0):
        assert self.process.wait(PATIENCE_S) == exit_status, self.status()
        return self.status()

    def stop(self):
        self.process.terminate()
        return self.finish()


@contextlib.contextmanager
def running_master(
    folder,
    *,
    cycles=None,
    period_ns=MS,
    warmup_cycles=0,
    slaves=1,
    eeproms=(),
    faults=(),
    expected_slaves=None,
    link=None,
    prefix=(),
    environment=None,
    **options,
):
    """With `link`, the slaves are the caller's to serve. Nothing is tuned unless asked for."""
    if options.get("control"):
        options["control"] = folder / "control"
    asked = MasterOptions(**{"tuning": "none"} | options)
    with contextlib.ExitStack() as parts:
        served = None
        if asked.bus and link is None:
            ours, theirs = map(parts.enter_context, socket.socketpair(type=socket.SOCK_DGRAM))
            served = Slaves(theirs, folder, parts)
            served.power_on(slaves, eeproms, faults)
            link = ours.fileno()
        words = command(
            asked,
            period_ns=period_ns,
            cycles=cycles,
            warmup_cycles=warmup_cycles,
            expected_slaves=expected_slaves,
            link=link,
            log=folder / "host.log",
            status=folder / "status.json",
        )
        inherited = [link] if isinstance(link, int) else []
        process = parts.enter_context(
            subprocess.Popen([*prefix, *words], pass_fds=inherited, env=environment)
        )
        parts.callback(process.kill)
        yield RunningMaster(process, folder, served)
