"""Runs in the guest, where importing wiretick takes half a minute: it does so once, then forks.

Each line of the pipe `requests` names a script, and the pipe `answers` gets its exit status. What
the script prints is in the files `out` and `err`.
"""

import gc
import importlib
import os
import runpy
import sys
from pathlib import Path


def serve(folder: Path) -> None:
    """Returns only in a child, once its script has run."""
    gc.disable()
    importlib.import_module("wiretick.bench")
    gc.freeze()  # so that a child's collections do not copy every page
    gc.enable()
    while True:
        script = (folder / "requests").read_text().strip()
        if (child := os.fork()) == 0:
            for number, name in ((1, "out"), (2, "err")):
                (folder / name).unlink(missing_ok=True)  # an earlier script may still write to it
                os.dup2(os.open(folder / name, os.O_WRONLY | os.O_CREAT), number)
            runpy.run_path(script, run_name="__main__")
            return
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        (folder / "answers").write_text(f"{status if status >= 0 else 128 - status}\n")


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
