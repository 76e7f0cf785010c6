"""Short seeded runs of input_fuzz.py. FUZZ_ROUNDS in the environment lengthens them."""

import os
import subprocess
import sys
from pathlib import Path

import input_fuzz
import pytest

ROOT = Path(__file__).parents[2]
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "80"))


@pytest.mark.parametrize("name", input_fuzz.SEEDS)
def test_a_damaged_file_is_measured_or_refused_with_a_message(name, tmp_path):
    result = subprocess.run(
        [sys.executable, input_fuzz.__file__, name, str(ROUNDS), tmp_path],
        capture_output=True,
        text=True,
        check=False,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": str(ROOT)},
    )
    assert result.returncode == 0, f"{tmp_path / name}: {result.stderr}"
    assert 0 < int(result.stdout) < ROUNDS, "some damage should be survived, and some refused"
