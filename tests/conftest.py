"""Fixtures that the tests of every part use."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from rig.browser import chromium, chromium_program

from tests.support import tiers
from wiretick.bench.cable import MASTER_INTERFACE, SLAVE_INTERFACE, lay_cable
from wiretick.errors import BenchError

ROOT = Path(__file__).resolve().parent.parent
PAGE_PATIENCE_MS = 180_000  # only a failing test waits this long

# Lets `.venv/bin/pytest` find the same tools as `make test`.
os.environ["PATH"] = os.pathsep.join(
    [str(Path(sys.executable).parent), str(ROOT / ".tools/bin"), os.environ["PATH"], "/usr/sbin"]
)
os.environ.setdefault("YOWASP_CACHE_DIR", str(Path.home() / ".cache/wiretick/yowasp"))
# Started in a script's background, the tests would hand SIGINT down to their children as ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


def absent(reason):
    """Skips the test, except in CI, where nothing may be missing."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def need(pytestconfig):
    """`need("tshark")` gives the program's path."""

    def find(program):
        tiers.require_installed_by_setup(pytestconfig, program)
        return shutil.which(program) or absent(f"{program} is not installed")

    return find


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public recordings, which lies beside the checkout."""
    folder = ROOT.parent / "shared/data"
    if not folder.is_dir():
        absent("the public recordings are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def cli():
    """`cli("analyze", path, status=0)` runs the real command; `status=None` takes any."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "wiretick", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert "Traceback" not in result.stderr, result.stderr
        assert status is None or result.returncode == status, result.stdout + result.stderr
        return result

    return run


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file whose name says nothing of its format."""
    numbers = itertools.count()

    def write(content):
        path = tmp_path / f"file{next(numbers)}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="module")
def browser(need):
    need(chromium_program())
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_page(browser):
    """`open_page(path or address)` gives a page, with what has gone wrong in `.problems`.

    A console error or a request to the outside fails the test.
    """
    problems = []
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    context.set_default_timeout(PAGE_PATIENCE_MS)

    def open_(place):
        url = place.as_uri() if isinstance(place, Path) else place
        page = context.new_page()
        page.problems = problems
        page.on("console", lambda m: m.type in ("error", "warning") and problems.append(m.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda r: r.url.startswith((url, "data:")) or problems.append(r.url))
        page.goto(url)
        return page

    yield open_
    context.close()
    assert problems == []


@pytest.fixture
def expect():
    """Playwright's assertions. As a fixture, they let a module load where Playwright is absent."""
    from playwright.sync_api import expect

    expect.set_options(timeout=PAGE_PATIENCE_MS)
    return expect


class Network:
    """A veth pair in a private namespace, on which `wiretick slave` can be started."""

    iface = MASTER_INTERFACE
    """The master's end."""
    slave_iface = SLAVE_INTERFACE

    def __init__(self, prefix, cleanup):
        self.prefix = list(prefix)
        """Goes before a command to run it where the interfaces are."""
        self._cleanup = cleanup

    def serve(self, *arguments):
        """Starts `wiretick slave`. Its standard input takes faults with `--faults-from -`."""
        command = [*self.prefix, sys.executable, "-m", "wiretick", "slave"]
        command += ["--iface", self.slave_iface, *map(str, arguments)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        slave = self._cleanup.enter_context(subprocess.Popen(command, text=True, **pipes))
        self._cleanup.callback(slave.terminate)
        assert slave.stdout.readline().startswith("ready"), slave.stderr.read()
        return slave


@pytest.fixture
def network(tmp_path_factory):
    with contextlib.ExitStack() as cleanup:
        try:
            cable = cleanup.enter_context(lay_cable("veth", tmp_path_factory.mktemp("cable")))
        except BenchError as error:
            absent(str(error))
        yield Network(cable.prefix, cleanup)


@pytest.fixture
def virtual_slaves(network):
    """`virtual_slaves("--slaves", 59)` gives the `Network`, with the process as `.slave`."""

    def start(*arguments):
        network.slave = network.serve(*arguments)
        return network

    return start


@pytest.fixture(scope="session", autouse=True)
def _spare_this_machine(tmp_path_factory):
    """No test changes the machine's own settings, whatever its bench file asks for."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WIRETICK_SYSTEM_ROOT", str(tmp_path_factory.mktemp("system")))
        yield
