"""The reader of the binary host log, on files packed here from the reference page's table."""

import gzip
import random
import struct
import time
import tracemalloc

import pytest
from tests.support.host_logs import read_log

from wiretick.data.hostlog import ABSENT
from wiretick.errors import InputError
from wiretick.inputs import open_input


def sealed(data, at):
    check = (0xA55A + sum(struct.unpack("<28H", data))) % 65536
    return data[:at] + struct.pack("<H", check) + data[at + 2 :]


def header(version=1):
    return sealed(struct.pack("<8sIHHqQ24s", b"WTICKLOG", version, 1, 0, 1000, 10**9, b"tsc"), 14)


def record(cycle, *, dropped=0, flags=0):
    stamps = (cycle, cycle * 1000, ABSENT, cycle * 1000 + 7, ABSENT, ABSENT)
    return sealed(struct.pack("<6qIHH", *stamps, dropped, flags, 0), 54)


def whole(cycles):
    return header() + b"".join(map(record, cycles)) + record(0, flags=2)


@pytest.fixture
def read(tmp_path):
    def from_bytes(data):
        (tmp_path / "log").write_bytes(data)
        return read_log(tmp_path / "log")

    return from_bytes


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_records_are_read_across_blocks(read, tmp_path, pack):
    log = read(pack(whole(range(1, 40001))))
    assert (log.send_ns == log.cycle * 1000 + 7).all()
    assert (log.cycle.size, log.wake_ns, log.warnings) == (40000, None, "")
    assert (log.header.clock, log.header.nominal_period_ns) == ("tsc", 1000)
    assert open_input(tmp_path / "log").host_log.pipelined


def test_log_cut_anywhere_gives_its_whole_records(read):
    data = whole([1, 2, 3])
    for size in range(112, len(data)):
        log = read(data[:size])
        assert log.cycle.tolist() == [1, 2, 3][: size // 56 - 1]
        assert "was not closed" in log.warnings


def test_damaged_record_is_lost_and_not_missed(read):
    data = bytearray(header() + record(1) + record(2) + record(9, dropped=6) + record(0, flags=2))
    data[2 * 56 + 25] ^= 1
    log = read(data)
    assert (log.cycle.tolist(), log.dropped_before.tolist()) == ([1, 9], [0, 7])
    assert "damaged records were left out: 1" in log.warnings


def test_zeros_after_a_power_cut_are_no_records(read):
    assert read(header() + record(1) + bytes(4096)).cycle.tolist() == [1]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"cycle,send_ns\n", "is not a binary host log"),
        (header()[:30], "ends inside its header"),
        (header(version=2), "a newer wiretick"),
        (header()[:-1] + b"x", "damaged header"),
        (whole([1, 2, 2]), "cycle 2 follows cycle 2"),
    ],
    ids=range(5),
)
def test_what_cannot_be_read_is_explained(read, data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


def test_fuzzed_logs_are_read_or_refused_under_caps(read):
    chance, original, outcomes = random.Random(1), whole(range(1, 40)), set()
    began = time.process_time()
    tracemalloc.start()
    for _ in range(400):
        data = bytearray(original)
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(data) // 56) * 56
            data[at + chance.randrange(56)] = chance.choice([0, 0x7F, 0x80, 0xFF])
            if chance.random() < 0.7:  # past the check, to what lies behind it
                check_at = 54 if at else 14
                data[at + check_at : at + check_at + 2] = bytes(2)
                data[at : at + 56] = sealed(bytes(data[at : at + 56]), check_at)
        try:
            log = read(data)
        except InputError:
            outcomes.add("refused")
        else:
            outcomes.add("read")
            assert (log.cycle[1:] > log.cycle[:-1]).all()
            assert (log.dropped_before >= 0).all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert outcomes == {"read", "refused"}
    assert peak < 20 << 20
    assert time.process_time() - began < 60
