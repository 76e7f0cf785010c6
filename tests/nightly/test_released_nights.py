"""The nightly's baseline may hold nights that the first release measured."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

from wiretick.bench import Bench
from wiretick.gate.limits import judge
from wiretick.gate.metrics import is_current
from wiretick.nightly.changes import _context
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


def test_keys_added_to_the_bench_since_are_no_change():
    manifest = json.loads((RELEASED_RUN / "manifest.json").read_text())
    stored = json.loads((RELEASED_RUN / "summary.json").read_text())
    today = Bench.model_validate(manifest["bench"]).model_dump(mode="json")
    assert today != manifest["bench"]
    old, new = (
        Record(Night(1, datetime.now(UTC), None), "idle", "run", judge(stored), stored, each)
        for each in (manifest, manifest | {"bench": today})
    )
    assert _context(old) == _context(new)
    assert old.setup.difference(new.setup) is None
