"""`python -m wiretick.system` undoes the tunings that a killed run left."""

import sys

from wiretick.errors import WiretickError
from wiretick.system.apply import restore

if __name__ == "__main__":
    try:
        restore()
    except WiretickError as error:
        sys.exit(f"wiretick: {error}")
