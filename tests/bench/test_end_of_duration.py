"""When somebody else's master is done, by what the instrument has seen of it."""

from types import SimpleNamespace

import pytest

from wiretick import load_bench
from wiretick.bench.activity import Activity
from wiretick.bench.machine import Machine
from wiretick.bench.masters import Setting

MS = 10**6
BENCH = {
    "period": "1ms",
    "warmup": "500ms",
    "duration": "2s",
    "master.kind": "command",
    "master.command": ["./master"],
}


@pytest.fixture
def master(tmp_path):
    bench = load_bench(None, BENCH)
    return bench.master_driver(Setting(bench, tmp_path, None), Machine(), str(tmp_path))


def outcome(master, now_ms, last_ms):
    master.look(Activity(None, now_ms * MS, (now_ms - last_ms) * MS))
    return master.ending and master.ending.outcome


@pytest.mark.parametrize("stalled_ms", [1600, 2400, 2499])
@pytest.mark.parametrize("resumes", [True, False])
def test_a_stall_across_the_end_is_waited_for(master, stalled_ms, resumes):
    assert outcome(master, 2550, stalled_ms) is None
    later_ms = stalled_ms + 1000
    expected = "finished" if resumes else "stopped"
    assert outcome(master, later_ms, later_ms if resumes else stalled_ms) == expected


def test_a_stall_that_begins_after_the_end_is_not(master):
    assert outcome(master, 2700, 2501) == "finished"


@pytest.mark.parametrize(("last_ms", "valid"), [(2100, False), (2400, False), (2510, True)])
def test_a_command_that_exits_shortly_before_the_end_has_ended_early(master, last_ms, valid):
    master._child = SimpleNamespace(status=0)
    assert outcome(master, 2520, last_ms) is None
    assert outcome(master, last_ms + 500, last_ms) == "finished"
    assert (not master.ending.invalid_reasons) == valid


@pytest.mark.parametrize(("may_end_early", "last_ms"), [(False, 2400), (True, 1000)])
def test_an_attached_master_is_given_up_only_after_three_seconds(tmp_path, may_end_early, last_ms):
    settings = {"timestamper.kind": "capture", "master.interface": "eth1", "master.kind": "watched"}
    duration = {"duration": "1h" if may_end_early else "2s", "may_end_early": may_end_early}
    bench = load_bench(None, settings | duration | {"period": "1ms"})
    master = bench.master_driver(Setting(bench, tmp_path, None), Machine(), str(tmp_path))
    for silence_ms, expected in ((150, None), (2900, None), (3100, "unknown")):
        master.look(Activity(None, (last_ms + silence_ms) * MS, silence_ms * MS, sees_sends=True))
        assert (master.stalled, master.ending and master.ending.outcome) == (True, expected)
