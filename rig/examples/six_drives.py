"""A small controller for the drives of `wiretick slave --drives 6`. It needs `pip install pysoem`.

It maps every CiA 402 drive that it finds, starts SYNC0, enables the drives, and turns the first by
one turn, the second by two, and so on. It refuses a drive that is not simulated.
"""

import argparse
import ctypes
import itertools
import math
import struct
import sys
import time
from collections.abc import Iterator

import pysoem  # type: ignore[import-untyped]

PATIENCE_S = 20  # a desktop may stall for a long time
COUNTS_PER_TURN = 1 << 20
PROBE_PRODUCT_CODE = 0x57540001
CYCLIC_POSITION = 8
SYNC0_LEAD_NS = 400_000_000  # a start time that has passed when it reaches the drive never comes

# Each entry is an index, a subindex and a number of bits.
OUTPUTS, OUTPUT_MAP = struct.Struct("<Hi"), (0x6040_00_10, 0x607A_00_20)  # controlword, target
INPUTS, INPUT_MAP = struct.Struct("<Hi"), (0x6041_00_10, 0x6064_00_20)  # statusword, position

STATE_BITS, OPERATION_ENABLED = 0x6F, 0x27
SHUT_DOWN, SWITCH_ON, ENABLE, RESET_FAULT = 0x06, 0x07, 0x0F, 0x80
NEXT_COMMAND = {0x21: SWITCH_ON, 0x23: ENABLE, OPERATION_ENABLED: ENABLE, 0x08: RESET_FAULT}


def is_drive(slave: pysoem.CdefSlave) -> bool:
    has_coe = slave.eeprom_read(0x1C)[0] & 0x04
    return bool(has_coe) and slave.sdo_read(0x1000, 0)[:2] == struct.pack("<H", 402)


def write_list(drive: pysoem.CdefSlave, index: int, code: str, values: tuple[int, ...]) -> None:
    drive.sdo_write(index, 0, b"\0")
    for subindex, value in enumerate(values, 1):
        drive.sdo_write(index, subindex, struct.pack(code, value))
    drive.sdo_write(index, 0, bytes([len(values)]))


def configure(drive: pysoem.CdefSlave, sync_error_limit: int) -> None:
    drive.add_emergency_callback(lambda message: print(message, file=sys.stderr))
    if drive.sdo_read(0x1009, 0) != b"simulated":
        sys.exit(f"{drive.name} is a real drive, and this example would move it")
    write_list(drive, 0x1600, "<I", OUTPUT_MAP)
    write_list(drive, 0x1A00, "<I", INPUT_MAP)
    write_list(drive, 0x1C12, "<H", (0x1600,))
    write_list(drive, 0x1C13, "<H", (0x1A00,))
    drive.sdo_write(0x6060, 0, bytes([CYCLIC_POSITION]))
    drive.sdo_write(0x10F1, 2, struct.pack("<H", sync_error_limit))


def start(master: pysoem.Master, period_ns: int, sync_error_limit: int) -> list[pysoem.CdefSlave]:
    """Take the bus to SAFE-OP, and return its drives."""
    master.manual_state_change = True
    if master.config_init() <= 0:
        sys.exit("no slave answers")
    reach(master, pysoem.PREOP_STATE)
    drives = [slave for slave in master.slaves if is_drive(slave)]
    if not drives:
        sys.exit("no slave is a drive; give `wiretick slave` --drives 6")
    for drive in drives:
        configure(drive, sync_error_limit)
    for slave in master.slaves:
        slave.set_watchdog("processdata", 6000)
    master.config_map()
    master.config_dc()
    for slave in master.slaves:
        if slave in drives or slave.id == PROBE_PRODUCT_CODE:
            slave.dc_sync(True, period_ns, SYNC0_LEAD_NS // period_ns * period_ns)
    reach(master, pysoem.SAFEOP_STATE)
    return drives


def reach(master: pysoem.Master, state: int) -> None:
    master.state = state
    master.write_state()
    if master.state_check(state, PATIENCE_S * 1_000_000) != state:
        sys.exit(describe_states(master))


def describe_states(master: pysoem.Master) -> str:
    master.read_state()
    return "\n".join(
        f"slave {position}: state 0x{slave.state:02X}, AL status code 0x{slave.al_status:04X}"
        for position, slave in enumerate(master.slaves)
    )


def cycles(master: pysoem.Master, period_ns: int) -> Iterator[None]:
    """Each step sleeps to the next absolute deadline, and exchanges the process data."""
    sleep, absolute = ctypes.CDLL(None).clock_nanosleep, 1
    probes = [slave for slave in master.slaves if slave.id == PROBE_PRODUCT_CODE]
    origin_ns = time.monotonic_ns()
    for cycle in itertools.count(1):
        deadline = (ctypes.c_long * 2)(*divmod(origin_ns + cycle * period_ns, 1_000_000_000))
        for probe in probes:
            probe.output = struct.pack("<Ix", cycle)
        sleep(time.CLOCK_MONOTONIC, absolute, deadline, None)
        master.send_processdata()
        if 0 <= master.receive_processdata(1_000_000) < master.expected_wkc:
            sys.exit(f"a slave dropped out in cycle {cycle}\n{describe_states(master)}")
        yield


def patiently(loop: Iterator[None], goal: str) -> Iterator[None]:
    """Give the loop's cycles to a caller that leaves once it has reached its goal."""
    until = time.monotonic() + PATIENCE_S
    while time.monotonic() < until:
        yield next(loop)
    sys.exit(f"the drives did not {goal}")


def positions(drives: list[pysoem.CdefSlave]) -> list[int]:
    return [INPUTS.unpack(drive.input)[1] for drive in drives]


def enable(drives: list[pysoem.CdefSlave], loop: Iterator[None]) -> None:
    for _ in patiently(loop, "reach Operation enabled"):
        states = [INPUTS.unpack(drive.input)[0] & STATE_BITS for drive in drives]
        for drive, state, position in zip(drives, states, positions(drives), strict=True):
            drive.output = OUTPUTS.pack(NEXT_COMMAND.get(state, SHUT_DOWN), position)
        if set(states) == {OPERATION_ENABLED}:
            return


def move(drives: list[pysoem.CdefSlave], loop: Iterator[None], count: int) -> None:
    origins = positions(drives)
    targets = origins
    for step in range(1, count + 1):
        turn = COUNTS_PER_TURN * (1 - math.cos(math.pi * step / count)) / 2
        targets = [origin + round(turns * turn) for turns, origin in enumerate(origins, 1)]
        for drive, target in zip(drives, targets, strict=True):
            drive.output = OUTPUTS.pack(ENABLE, target)
        next(loop)
    for _ in patiently(loop, "arrive"):
        if positions(drives) == targets:
            break
    for number, (drive, origin) in enumerate(zip(drives, origins, strict=True), 1):
        print(f"drive {number}, {drive.name}: from {origin} to {INPUTS.unpack(drive.input)[1]}")


def disable(drives: list[pysoem.CdefSlave], loop: Iterator[None]) -> None:
    for drive, position in zip(drives, positions(drives), strict=True):
        drive.output = OUTPUTS.pack(SHUT_DOWN, position)
    for _ in patiently(loop, "switch off"):
        if all(INPUTS.unpack(each.input)[0] & STATE_BITS != OPERATION_ENABLED for each in drives):
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("interface")
    parser.add_argument("--period-ns", type=int, default=2_000_000)
    parser.add_argument("--seconds", type=float, default=2, help="how long the move takes")
    parser.add_argument(
        "--sync-error-limit",
        type=int,
        default=0,
        help="each drive's 0x10F1:02. With 0, late frames never take a drive out of OP",
    )
    arguments = parser.parse_args()

    for name in ("eeprom", "ret", "rx_mailbox", "safe", "state", "tx_mailbox"):
        setattr(pysoem.settings.timeouts, name, PATIENCE_S * 1_000_000)
    master = pysoem.Master()
    master.sdo_read_timeout = master.sdo_write_timeout = PATIENCE_S * 1_000_000
    master.open(arguments.interface)
    drives = start(master, arguments.period_ns, arguments.sync_error_limit)
    reach(master, pysoem.OP_STATE)
    loop = cycles(master, arguments.period_ns)
    enable(drives, loop)
    move(drives, loop, math.ceil(arguments.seconds * 1e9 / arguments.period_ns))
    disable(drives, loop)
    reach(master, pysoem.INIT_STATE)
    master.close()


if __name__ == "__main__":
    main()
