"""The recorder on a real serial port, through each fault of a long night."""

import errno
import os

import pytest
from pty_board import wait_until
from tests.support.board_streams import decode, edges_in, gaps_in

from wiretick.errors import BenchError, UsageError
from wiretick.timestamper import Recorder, Timestamper, TimestamperConfig, stream_file


@pytest.fixture
def path(tmp_path):
    return tmp_path / "stream.bin"


@pytest.fixture
def recorder(board, path):
    with Recorder(board.port, TimestamperConfig(), path, timeout_s=60) as recorder:
        yield recorder


def play_and_wait(board, recorder, count):
    owed = recorder.status.events + count
    board.play(count)
    wait_until(lambda: recorder.status.events == owed)


def check_books(board, status, path):
    """The file and the status agree, and every edge is in one or counted."""
    chunks = decode(path.read_bytes())
    assert len(edges_in(chunks)) == status.events == board.played - status.lost_events
    assert sum(gap.lost_events for gap in gaps_in(chunks)) == status.lost_events
    assert not chunks[-1].invalid_reasons


def test_a_quiet_night_loses_nothing_and_is_on_disk_before_the_end(board, recorder, path):
    board.play(3000)
    wait_until(lambda: len(edges_in(decode(path.read_bytes()))) == 3000)
    status = recorder.stop()
    assert (status.lost_events, status.problems, board.model.running) == (0, (), False)
    check_books(board, status, path)


def test_unplugged_and_back(board, recorder, path):
    play_and_wait(board, recorder, 100)
    board.unplug()
    board.play(70)
    wait_until(lambda: not recorder.status.connected)
    board.plug()
    wait_until(lambda: recorder.status.connected)
    play_and_wait(board, recorder, 100)
    status = recorder.stop()
    assert (status.lost_events, status.reconnections) == (70, 1)
    assert status.problems == ("the timestamper's link lost or damaged bytes",)
    check_books(board, status, path)


def test_unplugged_for_good(board, recorder, path):
    play_and_wait(board, recorder, 100)
    board.unplug()
    assert "did not come back" in recorder.stop().problems[0]
    chunks = decode(path.read_bytes())
    assert len(edges_in(chunks)) == 100
    assert "cut short" in chunks[-1].invalid_reasons[0]


@pytest.mark.parametrize("replacement", [b"", b"\xff\xff\xff"], ids=["dropped", "damaged"])
@pytest.mark.parametrize("first", [True, False], ids=["in the first frame", "in the last"])
def test_bytes_harmed_on_the_link(board, recorder, path, replacement, first):
    play_and_wait(board, recorder, 0 if first else 100)
    board.damage = lambda data: data[:62] + replacement + data[65:]
    board.play(10)
    board.damage = lambda data: data
    play_and_wait(board, recorder, 100 if first else 0)
    status = recorder.stop()
    assert status.lost_events == 10
    check_books(board, status, path)


@pytest.mark.parametrize("unplugged", [False, True], ids=["by its button", "with its power"])
def test_a_board_that_was_reset_is_noticed_and_started_again(board, recorder, path, unplugged):
    play_and_wait(board, recorder, 100)
    if unplugged:
        board.unplug()
    board.reset()
    if unplugged:
        board.plug()
        wait_until(lambda: recorder.status.reconnections)
        board.play(0)
    wait_until(lambda: board.model.running and recorder.status.problems)
    play_and_wait(board, recorder, 100)
    assert recorder.stop().problems == ("the timestamper was reset",)
    chunks = decode(path.read_bytes())
    assert len(edges_in(chunks)) == 200
    assert [gap.restarts_clock for gap in gaps_in(chunks)] == [True]


@pytest.mark.parametrize("recovers", [True, False])
def test_a_full_disk_loses_nothing_or_counts_it(board, recorder, path, monkeypatch, recovers):
    play_and_wait(board, recorder, 100)
    wait_until(lambda: len(edges_in(decode(path.read_bytes()))) == 100)
    write, refusals = os.write, []

    def write_little(descriptor, data):
        if not os.path.sameopenfile(descriptor, witness.fileno()):
            return write(descriptor, data)
        refusals.append(data)
        if len(refusals) == 1:
            return write(descriptor, data[:50])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with path.open("rb") as witness, monkeypatch.context() as patch:
        patch.setattr(stream_file.os, "write", write_little)
        play_and_wait(board, recorder, 500)
        wait_until(lambda: len(refusals) > 1)
        if recovers:
            patch.undo()
        status = recorder.stop()
    assert len(edges_in(decode(path.read_bytes()))) + status.lost_events == 600
    assert status.lost_events == (0 if recovers else 500)
    assert any("No space left" in problem for problem in status.problems) != recovers


def test_a_recording_is_never_overwritten_and_the_board_is_left_alone(board, path):
    path.write_text("precious")
    with pytest.raises(UsageError, match="never overwritten"):
        Recorder(board.port, TimestamperConfig(), path, timeout_s=60).start()
    assert (path.read_text(), board.model.running) == ("precious", False)


def test_a_port_has_one_user_at_a_time(board, recorder):
    with pytest.raises(UsageError, match="in use by another program"):
        Timestamper(board.port)


def test_a_lost_command_is_sent_again(board):
    board.deaf_for = 2
    with Timestamper(board.port, timeout_s=60) as device:
        assert device.identify().tick_hz == 500_000_000


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "sends nothing; is its bitstream loaded"),
        (lambda data: b"login: ", "sends no frame that can be read"),
        (lambda data: data[:4] + b"\x09" + data[5:], "sends stream format 9"),
    ],
)
def test_a_port_with_something_else_behind_it_is_named(board, damage, cause):
    def says_why():
        with pytest.raises(BenchError) as raised:
            device.identify()
        return cause in str(raised.value)

    board.damage = damage
    with Timestamper(board.port, timeout_s=0.1) as device:
        wait_until(says_why)
