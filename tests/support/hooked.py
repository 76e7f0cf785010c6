"""What the tests of the hooks share."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from wiretick.inputs import hostlog_format

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "tests/hooks"


def compiled(cc, source, out, *flags):
    """Build a program as Ubuntu's compiler does, with the fortified calls."""
    options = ["-O2", "-w", "-D_GNU_SOURCE", "-D_FORTIFY_SOURCE=2", f"-I{ROOT / 'host/probe'}"]
    subprocess.run([cc, *options, SOURCES / source, "-o", out, *flags, "-pthread"], check=True)
    return str(out)


def records(path):
    """A host log's cycles, as they are stored."""
    whole = Path(path).read_bytes()[hostlog_format.HEADER_SIZE :]
    count = len(whole) // hostlog_format.RECORD_SIZE
    found = np.frombuffer(whole, hostlog_format.RECORD_DTYPE, count)
    return found[found["flags"] & hostlog_format.END == 0]


def watch_command(network, out, command, *options):
    words = [*network.prefix, sys.executable, "-m", "wiretick", "watch", "--iface", network.iface]
    return [*words, "--json", "--out", out, *options, "--", *command]


def watched(network, out, command, *options):
    """The summary of `wiretick watch -- COMMAND`."""
    words = watch_command(network, out, command, *options)
    result = subprocess.run(words, capture_output=True, text=True, check=False, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    return json.loads(result.stdout)
