"""The output of `rtla osnoise`, which is refused: as a table, it would pass for a list of times."""

from wiretick.data import Capture
from wiretick.inputs.file import InputFile
from wiretick.inputs.options import ReadOptions


def read(file: InputFile, options: ReadOptions) -> Capture:
    """Say what to run instead."""
    raise file.error(
        "is from rtla osnoise, which times the interruptions of a busy loop and no wake-ups; "
        "use rtla timerlat hist"
    )
