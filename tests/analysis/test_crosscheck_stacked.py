"""Stacked faults that are hard on the cross-check. Each seed is a run of `rig.synthetic.oracle`."""

import pytest
from rig.synthetic.oracle import trial

FIGURES = ("merged", "missing on the wire", "unseen by the host", "never received", "verdict")


def outcomes(run):
    return {each.outcome for each in run.judgements if each.figure in FIGURES}


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(12671, id="a slew during a stall is no step"),
        pytest.param(30230, id="a step during a slew"),
        pytest.param(4322, id="a slew in a short run with a coarse log"),
        pytest.param(6270, id="a coarse log of a steady master"),
        pytest.param(4735, id="a burst that arrives after the log's end"),
        pytest.param(13051, id="a stalled frame during a slew"),
        pytest.param(10651, id="held-up frames that merge"),
    ],
)
def test_the_figures_are_right(seed):
    assert outcomes(trial(seed)) - {"null"} == {"right"}


@pytest.mark.parametrize(
    ("seed", "warning"),
    [
        (2184, "the delay creeps over the tolerance"),
        (2385, "the delay creeps over the tolerance"),
        (12840, "may be mere rounding"),
        (6605, "own lateness counts as unseen"),
        (7334, "own lateness counts as unseen"),
        (5730, "made one edge"),
        (4842, "made one edge"),
        (33613, "may have been lost instead"),
        (33394, "merged with a neighbour instead"),
    ],
)
def test_a_run_that_bears_two_readings_names_the_other(seed, warning):
    run = trial(seed)
    assert "wrong" not in outcomes(run)
    assert any(warning in each for each in run.warnings)
