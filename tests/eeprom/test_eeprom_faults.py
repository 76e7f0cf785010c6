"""Writing through the faults of real chips and cables, which the slave model does not have."""

import contextlib
import random
import struct

import pytest

from wiretick.cli.commands import eeprom as command
from wiretick.eeprom import (
    Bus,
    Controller,
    Eeprom,
    EepromError,
    access,
    describe,
    probe_image,
    program,
    read_whole,
)
from wiretick.errors import UsageError

NEW = probe_image(Controller.LAN9252)
OLD = probe_image(Controller.AX58100)[:16] + bytes(range(112)) + b"\xff" * 1920


class PretendSlave:
    """A socket with one slave behind it, whose EEPROM is deaf for a while after each write."""

    def __init__(self, contents, *, wraps=False, protected=False, loss=0.0):
        self.contents, self.wraps, self.protected = bytearray(contents), wraps, protected
        self.loss, self.random = loss, random.Random(1)
        self.registers = bytearray(0x510)
        self.registers[0] = 0xC0
        self.replies, self.history = [], []
        self.busy_for = self.deaf_for = 0

    def settimeout(self, _seconds):
        pass

    def recv(self, _size):
        if not self.replies or self.random.random() < self.loss:  # it may come late, too
            raise TimeoutError
        return self.replies.pop(0)

    def send(self, frame):
        if self.random.random() < self.loss:
            return
        kind, address, size = struct.unpack_from("<B3xHH", frame, 16)
        data, count = frame[26 : 26 + size], 1
        self.busy_for, self.deaf_for = max(self.busy_for - 1, 0), max(self.deaf_for - 1, 0)
        self.registers[0x503] = self.registers[0x503] & 0x7F | (0x80 if self.busy_for else 0)
        if kind != 2:
            data = self.registers[address : address + size]
        elif self.busy_for:
            count = 0
        else:
            self.registers[address : address + size] = data
            if address == 0x502 and data[1]:
                self.run(data[1], 2 * int.from_bytes(data[2:], "little"), enabled=data[0] & 1)
        if self.random.random() >= self.loss:
            self.replies.append(frame[:26] + data + struct.pack("<H", count))

    def run(self, operation, offset, enabled):
        self.busy_for = 3
        if self.deaf_for or (offset >= len(self.contents) and not self.wraps):
            self.registers[0x503] = 0x20
            return
        offset %= len(self.contents)
        if operation == 1:
            self.registers[0x508:0x50C] = (self.contents * 2)[offset : offset + 4]
        elif enabled and not self.protected:
            self.contents[offset : offset + 2] = self.registers[0x508:0x50A]
            self.history.append(bytes(self.contents))
            self.deaf_for = 12


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(access, "_PAUSE_S", 0)


def write(slave, new=NEW):
    eeprom = Eeprom(Bus(slave, "cable"), 0)
    program(eeprom, read_whole(eeprom, len(new)), new)


@pytest.mark.parametrize("loss", [0, 0.01])
def test_a_deaf_chip_and_lost_frames_are_waited_out(loss):
    slave = PretendSlave(OLD, loss=loss)
    write(slave)
    assert slave.contents == NEW + OLD[len(NEW) :]


def test_half_an_image_never_has_a_good_checksum():
    generator = random.Random(2)
    for _ in range(100):
        slave = PretendSlave(generator.randbytes(20))
        program(Eeprom(Bus(slave, "cable"), 0), bytes(slave.contents), NEW[:20])
        *on_the_way, last = (describe(contents + NEW[20:]).fault for contents in slave.history)
        assert set(on_the_way) == {"its checksum is wrong"}
        assert last is None


@pytest.mark.parametrize(
    "slave", [PretendSlave(OLD, protected=True), PretendSlave(bytes(256), wraps=True)]
)
def test_a_chip_that_does_not_keep_the_image_is_found_out(slave):
    with pytest.raises(EepromError, match="read back wrong"):
        write(slave)


@pytest.mark.parametrize(
    "slave", [PretendSlave(b"\xff" * 256), PretendSlave(OLD[:256], wraps=True), PretendSlave(OLD)]
)
def test_a_chip_is_saved_to_its_end_and_refused_a_larger_image(slave):
    size = len(slave.contents)
    assert read_whole(Eeprom(Bus(slave, "cable"), 0)) == slave.contents
    with pytest.raises(UsageError, match=f"only {size}"):
        write(slave, NEW.ljust(size + 256))
    assert slave.history == []


def test_a_missing_chip_is_named():
    with pytest.raises(EepromError, match="does not acknowledge a read at byte 0"):
        write(PretendSlave(b""))


def test_another_master_stops_everything():
    slave = PretendSlave(OLD)
    slave.replies.append(b"\xff" * 6 + b"\x03\x01\x01\x01\x01\x01\x88\xa4" + bytes(46))
    with pytest.raises(EepromError, match="another master"):
        write(slave)


@pytest.fixture
def run_write(monkeypatch, tmp_path):
    def run(slave, while_asking):
        monkeypatch.setattr(command, "open_bus", lambda i: contextlib.nullcontext(Bus(slave, i)))
        monkeypatch.setattr("builtins.input", lambda _: while_asking() or "y")
        command.write("cable", controller=Controller.LAN9252, backup=tmp_path / "old.bin")

    return run


def test_a_board_changed_during_the_question_is_not_written(run_write):
    slave = PretendSlave(OLD)
    with pytest.raises(EepromError, match="no longer the one"):
        run_write(slave, slave.contents.reverse)
    assert slave.history == []


def test_ctrl_c_while_writing_says_how_to_go_back(run_write, tmp_path):
    class Interrupted(PretendSlave):
        def send(self, frame):
            if len(self.history) == 20:
                raise KeyboardInterrupt
            super().send(frame)

    with pytest.raises(EepromError, match=r"interrupted.*--image \S+old.bin"):
        run_write(Interrupted(OLD), lambda: None)
    assert (tmp_path / "old.bin").read_bytes() == OLD
