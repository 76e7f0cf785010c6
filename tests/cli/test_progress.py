"""What a user who interrupts a run is told."""

import pytest

from wiretick.bench import Progress
from wiretick.cli.progress import showing_progress


def interrupt(phase):
    with showing_progress() as progress:
        progress(Progress(phase, 1, 10**9))
        raise KeyboardInterrupt


@pytest.mark.parametrize(("phase", "kept"), [("starting", False), ("analysing", True)])
def test_ctrl_c_in_the_analysis_says_that_the_recording_is_kept(phase, kept, capsys):
    with pytest.raises(KeyboardInterrupt):
        interrupt(phase)
    assert ("the recording is kept" in capsys.readouterr().err) == kept
