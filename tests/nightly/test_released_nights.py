"""The nightly's baseline may hold nights that the first release measured."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

from wiretick.gate.limits import judge
from wiretick.gate.metrics import is_current
from wiretick.nightly.night import _summary_of
from wiretick.nightly.store import Night, Record

RELEASED_RUN = Path(__file__).parents[1] / "stored/run-1"


def test_a_released_night_is_measured_again_for_as_long_as_its_files_are_there(tmp_path):
    folder = shutil.copytree(RELEASED_RUN, tmp_path / "run")
    stored = json.loads((folder / "summary.json").read_text())
    record = Record(Night(1, datetime.now(UTC), None), "idle", "run", judge(stored), stored, {})

    again = _summary_of(record, tmp_path)
    assert (is_current(stored), is_current(again)) == (False, True)
    assert again["events"] == stored["events"]
    shutil.rmtree(folder)
    assert _summary_of(record, tmp_path) == stored
