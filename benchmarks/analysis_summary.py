"""`wiretick analyze` on 10⁷ cycles beside plain NumPy, and on 10⁸ for its time and memory."""

import json
import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from benchmarks._long_runs import python
from benchmarks._timing import median
from benchmarks.results import Figure, Headline, report

PEER = Path(__file__).with_name("_numpy_tables.py")
SHORT, LONG = 10**7, 10**8
ROUNDS, LONG_ROUNDS = 5, 3
_BLOCK = 10**5  # a child starts with the peak memory of this process, so keep that low


def write_times(path: Path, count: int) -> None:
    """A 1 kHz master with 2 µs of jitter and some stalls, by a clock that is off and wanders."""
    rng = np.random.default_rng(1)
    with path.open("wb") as file:
        header = {"descr": "<i8", "fortran_order": False, "shape": (count,)}
        npy_format.write_array_header_1_0(file, header)
        for first in range(0, count, _BLOCK):
            cycle = np.arange(first, first + _BLOCK)
            late_ns = rng.gamma(4, 1_000, _BLOCK) + 10_000 * np.sin(cycle / 200_000)
            late_ns[rng.integers(0, _BLOCK, _BLOCK // 1_000)] += rng.uniform(
                0, 3e5, _BLOCK // 1_000
            )
            (1_790_000_000 * 10**9 + cycle * 1_000_037 + late_ns.astype(np.int64)).tofile(file)


def require_same(ours: Any, theirs: Any, name: str = "") -> None:
    """The peer's floating-point line is good to a few nanoseconds."""
    if isinstance(theirs, dict):
        for key, value in theirs.items():
            require_same(ours[key], value, f"{name} {key}")
    elif not math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=5 * ("period_jitter" in name)):
        raise SystemExit(f"{name.strip()}: wiretick has {ours}, and NumPy {theirs}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        short, long = folder / "short.npy", folder / "long.npy"
        write_times(short, SHORT)
        write_times(long, LONG)
        analyze = ("-m", "wiretick", "analyze", "--json")
        commands = [(*analyze, short), (PEER, short), (PEER, short, "--lean")]
        rounds = [[python(folder, *each) for each in commands] for _ in range(1 + ROUNDS)][1:]
        ours, plain, lean = (median(runs) for runs in zip(*rounds, strict=True))
        longest = median([python(folder, *analyze, long) for _ in range(LONG_ROUNDS)])
    for peer in (plain, lean):
        require_same(json.loads(ours.output)["external"], json.loads(peer.output))
    require_same(json.loads(longest.output), {"events": LONG, "missed_cycles": 0})
    report(
        "Analysis",
        f"""`wiretick analyze --json` reads a `.npy` file of simulated cycle times, and is timed
        from start to exit. The peer, `benchmarks/_numpy_tables.py`, is a short NumPy script. It
        computes only the table of periods and the two worst-case jitter figures (Jmax), and must
        get the same values. Each time is the median of {ROUNDS} runs, or of {LONG_ROUNDS} for 10⁸
        cycles.""",
        [
            Figure(
                "10⁷ cycles, faster than plain NumPy",
                plain.wall_s / ours.wall_s,
                "×",
                at_least=1,
                detail=f"{ours} against {plain}",
                headline=Headline("Analysing 10⁷ cycles", ours.wall, "plain NumPy", plain.wall),
            ),
            Figure(
                "The same, if the peer fits its line without the slow `np.polyfit`",
                lean.wall_s / ours.wall_s,
                "×",
                detail=f"{ours} against {lean}",
            ),
            Figure(
                "10⁸ cycles, time against that for 10⁷",
                longest.wall_s / ours.wall_s,
                "×",
                at_most=11,
                detail=f"{longest} against {ours}",
            ),
            Figure(
                "10⁸ cycles, peak memory",
                longest.peak_mb,
                "MB",
                at_most=500,
                detail=f"for 10⁷, {ours.peak_mb:.0f} MB against NumPy's {plain.peak_mb:.0f} MB",
            ),
        ],
    )


if __name__ == "__main__":
    main()
