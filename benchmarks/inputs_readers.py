"""`wiretick analyze` on a sigrok session, a VCD and a pcapng, beside sigrok-cli and tshark."""

import compileall
import json
import struct
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import wiretick
from benchmarks._timing import Timed, median, timed
from benchmarks.results import Figure, Headline, report

SESSION = Path(__file__).resolve().parents[2] / "shared/data/sigrok/pwmtest.sr"
VCD_EDGES = 600_000
FRAMES = 1_000_000
ROUNDS = 5
ANALYZE = (sys.executable, "-m", "wiretick", "analyze", "--json")


def in_turn(*commands: Sequence[str | Path]) -> list[Timed]:
    """The median run of each. They take turns, since the machine's speed changes by the minute."""
    rounds = [[timed(*command) for command in commands] for _ in range(ROUNDS)]
    return [median(runs) for runs in zip(*rounds, strict=True)]


def require_same(what: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        raise SystemExit(f"{what}: wiretick has {ours}, but {theirs} is right")


def times_ns(count: int) -> list[int]:
    jitter_ns = np.random.default_rng(1).gamma(2, 1500, count).astype(np.int64)
    return list((np.arange(1, count + 1) * 1_000_000 + jitter_ns).tolist())


def session() -> list[Figure]:
    if not SESSION.exists():
        print("pwmtest.sr is not in ../shared/data/sigrok, so it is left out", file=sys.stderr)
        return []
    we, peer = in_turn(
        (*ANALYZE, SESSION, "--channel", "4"),
        ("sigrok-cli", "-i", SESSION, "-P", "timing:data=4:edge=rising", "-A", "timing=time"),
    )
    summary = json.loads(we.output)
    require_same("periods", summary["external"]["period_ns"]["count"], peer.output.count(b"\n"))
    name = "`pwmtest.sr`, faster than sigrok-cli's `timing` decoder"
    headline = Headline("Analysing a sigrok session", we.wall, "sigrok-cli", peer.wall)
    speed = peer.wall_s / we.wall_s
    return [Figure(name, speed, "×", at_least=10, detail=f"{we} against {peer}", headline=headline)]


def dump(folder: Path) -> Figure:
    path, edges_ns = folder / "ten-minutes.vcd", times_ns(VCD_EDGES)
    header = "$timescale 1 ns $end\n$var wire 1 ! cycle $end\n$enddefinitions $end\n#0\n1!\n"
    path.write_text(header + "".join(f"#{ns}\n{n & 1}!\n" for n, ns in enumerate(edges_ns)))
    [we] = in_turn((*ANALYZE, path))
    summary = json.loads(we.output)
    found = summary["events"], summary["external"]["period_ns"]["max"]
    require_same("edges and longest period", found, (VCD_EDGES, np.diff(edges_ns).max()))
    name = "A ten-minute VCD at 1 ns with 600,000 edges"
    return Figure(name, we.wall_s, "s", at_most=3, detail=f"{we.cpu_s:.2f} s of CPU")


def write_capture(path: Path) -> None:
    """Each cycle is a frame that reads a slave's clock and exchanges 18 bytes, and its return."""
    with path.open("wb") as file:
        file.write(struct.pack("<3I2HqI", 0x0A0D0D0A, 28, 0x1A2B3C4D, 1, 0, -1, 28))
        file.write(struct.pack("<2I2HI2HB7xI", 1, 32, 1, 0, 65535, 9, 1, 9, 32))
        for cycle, ns in enumerate(times_ns(FRAMES // 2)):
            for back in (0, 1):
                slave_ns, index = back * (ns + ns // 30_000 + cycle * 7919 % 500), cycle % 256
                frame = b"\xff" * 6 + bytes([0x10 | 2 * back]) * 6 + b"\x88\xa4\x32\x10"
                frame += struct.pack("<2B4HQH", 14, index, 0x1000, 0x910, 0x8008, 0, slave_ns, back)
                frame += struct.pack("<2BI2H18xH2x", 12, index, 0, 18, 0, 3 * back)
                stamp = divmod(1_769_781_969 * 10**9 + ns + 20_000 * back, 2**32)
                file.write(struct.pack("<7I68sI", 6, 100, 0, *stamp, 66, 66, frame, 100))


def capture(folder: Path) -> list[Figure]:
    write_capture(path := folder / "million.pcapng")
    fields = ("-e", "frame.time_epoch", "-e", "eth.src", "-e", "ecat.reg.dc.systime")
    we, plain, peer = in_turn(
        (*ANALYZE, path),
        (*ANALYZE, path, "--clock", "capture"),
        ("tshark", "-n", "-r", path, "-T", "fields", *fields),
    )
    summary = json.loads(we.output)
    sent_ns = [int(row.split()[0].replace(b".", b"")) for row in peer.output.splitlines()[::2]]
    found = summary["events"], summary["internal"]["period_ns"]["max"]
    require_same("cycles and longest period", found, (len(sent_ns), np.diff(sent_ns).max()))
    name = "A pcapng of 10⁶ frames, faster than tshark's field export"
    cause = "Most of the time goes on starting Python, and on comparing the capture's two clocks."
    return [
        Figure(
            name,
            peer.wall_s / we.wall_s,
            "×",
            at_least=20,
            detail=f"{we} against {peer}",
            if_missed=cause,
            headline=Headline("Analysing a pcapng of 10⁶ frames", we.wall, "tshark", peer.wall),
        ),
        Figure(
            "The same with `--clock capture`", peer.wall_s / plain.wall_s, "×", detail=str(plain)
        ),
    ]


def main() -> None:
    compileall.compile_dir(Path(wiretick.__file__).parent, quiet=1)  # as pip does on installing
    with tempfile.TemporaryDirectory() as folder:
        figures = [*session(), dump(Path(folder)), *capture(Path(folder))]
    method = f"""`wiretick analyze --json` and the peer take turns on the same file, and their
        results must agree. Each time is from start to exit, and is the median of {ROUNDS} runs. The
        peers only print each period or frame. The pcapng has two clocks: the capture's own stamps,
        and a slave's clock inside the frames. wiretick compares the two, unless `--clock capture`
        tells it to use only the first."""
    report("Reading files", method, figures)


if __name__ == "__main__":
    main()
