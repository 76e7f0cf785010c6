"""The reader on streams that begin late, lose bytes, restart, or are no streams at all."""

import json
import random
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from rig.timestamper_model import TICK_HZ, TimestamperModel, bench_edges
from tests.support import stream_page as page
from tests.support.board_streams import (
    FIRST_TICK,
    capture,
    decode,
    edges_in,
    gaps_in,
    pieces_of,
    tags_in,
)

from wiretick.errors import InputError
from wiretick.inputs.stream import open_stream
from wiretick.timestamper import TimestamperConfig

CYCLES, PERIOD = 400, TICK_HZ // 1000


@pytest.fixture(scope="module")
def stream():
    return capture(bench_edges(FIRST_TICK, range(CYCLES), PERIOD), TimestamperConfig())


@pytest.mark.parametrize("piece", [13, 4096, None])
def test_pieces_of_any_size_give_the_same_events_in_order(stream, piece):
    chunks = decode(stream, piece)
    assert edges_in(chunks) == page.edges_of(page.read_frames(stream))
    assert [value for _, value in tags_in(chunks)] == list(range(CYCLES))
    assert not any(chunk.gaps or chunk.warnings or chunk.invalid_reasons for chunk in chunks)
    watched = 0
    for chunk in chunks:
        assert all(watched <= edge.tick <= chunk.end_ticks for edge in edges_in([chunk]))
        watched = chunk.end_ticks


def test_a_reader_that_joins_at_any_byte_gets_every_whole_frame(stream):
    pieces = pieces_of(stream)
    before = sum(map(len, pieces[:3]))
    owed = page.edges_of(page.read_frames(b"".join(pieces[4:])))
    for cut in range(1, len(pieces[3]), 17):
        chunks = decode(stream[before + cut :])
        assert (edges_in(chunks), gaps_in(chunks)) == (owed, [])
        assert "begins in the middle" in chunks[-1].warnings[0]


@pytest.mark.parametrize("seed", range(40))
def test_damage_costs_only_its_frames_and_the_loss_is_known(stream, seed):
    chance, pieces, frames = random.Random(seed), pieces_of(stream), page.read_frames(stream)
    hit = set(chance.sample(range(2, len(pieces) - 1), chance.randint(1, 5)))
    for number in hit:
        piece = bytearray(pieces[number])
        at = chance.randrange(len(piece) - 4)
        piece[at : at + 1] = chance.choice(
            [bytes([piece[at] ^ 1 << chance.randrange(8)]), b"", b"\x00\xf7\x01" + page.MAGIC]
        )
        pieces[number] = chance.choice([piece, piece[: at - 1], b""])
    chunks = decode(b"".join(pieces), chance.choice([100, 5000]))

    kept = [frame for number, frame in enumerate(frames) if number not in hit]
    assert edges_in(chunks) == page.edges_of(kept)
    owed = [
        (earlier.last, later.start, lost)
        for earlier, later in pairwise(kept)
        if (lost := page.count_events(frames[earlier.sequence + 1 : later.sequence]))
    ]
    assert [(g.start_ticks, g.end_ticks, g.lost_events) for g in gaps_in(chunks)] == owed
    assert set(tags_in(chunks)) <= set(tags_in(decode(stream)))


def test_a_silent_day_whose_heartbeats_were_lost_is_still_timed_exactly():
    day = 86400 * TICK_HZ // page.EPOCH * page.EPOCH
    changes = [(FIRST_TICK + 1, 1, 1), (FIRST_TICK + page.EPOCH + 2, 1, 0)]
    today, tomorrow = (pieces_of(capture(changes, first_stamp=stamp)) for stamp in (0, day))
    chunks = decode(b"".join(today[:3] + tomorrow[3:]))
    assert [edge.tick for edge in edges_in(chunks)] == [changes[0][0], changes[1][0] + day]
    assert gaps_in(chunks) == []


def test_a_reset_is_a_gap_of_unknown_length_and_time_still_increases():
    board, config = TimestamperModel(first_stamp=2**40), TimestamperConfig()
    data = b""
    for session in (1, 2):
        data += board.start(config, session)
        board.set_inputs([(board.now + 100, 1, 1), (board.now + 900, 1, 0)])
        data += board.run_until(board.now + page.EPOCH + 2000)
        if session == 1:
            board.reset()
    chunks = decode(data + board.stop())
    (gap,), ticks = gaps_in(chunks), [edge.tick for edge in edges_in(chunks)]
    assert (gap.reason, gap.lost_events, gap.restarts_clock) == (
        "the timestamper was reset",
        None,
        1,
    )
    assert ticks[0] + 800 == ticks[1] < gap.start_ticks < gap.end_ticks < ticks[2] == ticks[3] - 800


def analyze(cli, path, data, status):
    path.write_bytes(data)
    return json.loads(cli("analyze", path, "--json", status=status).stdout)


def test_analyze_reads_a_stream_file(stream, cli, tmp_path):
    summary = analyze(cli, tmp_path / "stream.bin", stream, 0)
    assert (summary["events"], summary["missed_cycles"], summary["lost_events"]) == (CYCLES, 0, 0)
    assert summary["source"]["numbering"] == "given"


def test_lost_frames_make_the_measurement_invalid_and_are_no_missed_cycles(stream, cli, tmp_path):
    pieces = pieces_of(stream)
    lost = page.count_events(page.read_frames(pieces.pop(6)))
    summary = analyze(cli, tmp_path / "stream.bin", b"".join(pieces), 3)
    assert (summary["valid"], summary["missed_cycles"], summary["lost_events"]) == (False, 0, lost)
    assert summary["external"]["period_ns"]["max"] < 1_020_000


def test_a_file_that_was_cut_short_is_read_and_invalid(stream, cli, tmp_path):
    summary = analyze(cli, tmp_path / "stream.bin", stream[:-200], 3)
    assert summary["events"] > CYCLES - 40
    assert "cut short" in summary["invalid_reasons"][0]


def test_a_file_without_a_capture_says_why(stream, tmp_path):
    first = pieces_of(stream)[0]
    causes = {
        first: "was never started",
        page.with_crc(first[:4] + b"\x02" + first[5:-4]): "stream format 2",
        first[:-1] + b"?": "no good frame",
    }
    for data, cause in causes.items():
        (tmp_path / "stream.bin").write_bytes(data)
        with pytest.raises(InputError, match=cause):
            open_stream(tmp_path / "stream.bin")


def test_fuzz_under_caps_on_time_and_memory(tmp_path):
    script = Path(__file__).with_name("stream_fuzz.py")
    root = {"PYTHONPATH": str(script.parents[2]), "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, script, "500"], cwd=tmp_path, env=root, check=False)
    assert done.returncode == 0
