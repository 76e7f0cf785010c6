"""Prints the interface of the installed wiretick. At a release, store it for the test beside this:

PYTHONPATH=. .venv/bin/python tests/released/describe.py > tests/stored/interface-VERSION.txt
"""

import os
import tempfile
from pathlib import Path

from interface_file import to_text
from outside_names import describe_outside
from python_names import describe_modules

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as system:
        os.environ["WIRETICK_SYSTEM_ROOT"] = system  # an empty machine, as the tests have
        print(to_text(describe_modules() | describe_outside(Path(folder))), end="")
