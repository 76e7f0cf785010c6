"""`pysoem_master.py INTERFACE CYCLES` takes every slave to OP with pysoem and exchanges data.

It prints what it saw as JSON, and leaves the slaves in OP with their watchdogs off.
"""

import json
import struct
import sys
import time

import pysoem  # type: ignore[import-untyped]

PATIENCE_US = 20_000_000  # the machine may be very busy
PERIOD_S = 0.001
PROBE_OUTPUTS_SIZE = 5


def exchange(master: pysoem.Master) -> int:
    time.sleep(PERIOD_S)
    master.send_processdata()
    return int(master.receive_processdata(PATIENCE_US))


def register(slave: pysoem.CdefSlave, address: int, size: int) -> int:
    return int.from_bytes(slave._fprd(address, size, PATIENCE_US), "little")


def start(master: pysoem.Master) -> None:
    assert master.config_init() > 0, "no slave answers"
    assert master.state_check(pysoem.PREOP_STATE, PATIENCE_US) == pysoem.PREOP_STATE
    for slave in master.slaves:
        slave._fpwr(0x0420, bytes(2), PATIENCE_US)
    master.config_map()
    master.config_dc()
    assert master.state_check(pysoem.SAFEOP_STATE, PATIENCE_US) == pysoem.SAFEOP_STATE
    exchange(master)
    master.state = pysoem.OP_STATE
    master.write_state()
    while master.read_state() != pysoem.OP_STATE:
        exchange(master)


def main(interface: str, cycles: int) -> None:
    for name in ("eeprom", "ret", "rx_mailbox", "safe", "state", "tx_mailbox"):
        setattr(pysoem.settings.timeouts, name, PATIENCE_US)
    master = pysoem.Master()
    master.sdo_read_timeout = PATIENCE_US
    master.open(interface)
    start(master)
    slaves = master.slaves
    probes = [slave for slave in slaves if len(slave.output) == PROBE_OUTPUTS_SIZE]
    seen: dict[str, list[object]] = {
        "names": [slave.name for slave in slaves],
        "products": [int.from_bytes(probe.sdo_read(0x1018, 2), "little") for probe in probes],
        "delays_ns": [register(probe, 0x0928, 4) for probe in probes],
        "working_counters": [],
        "inputs": [],
    }
    for cycle in range(1, cycles + 1):
        for position, slave in enumerate(slaves):
            slave.output = struct.pack("<Ix", cycle << 8 | position)[: len(slave.output)]
        seen["working_counters"].append(exchange(master))
        seen["inputs"].append([list(probe.input) for probe in probes])
    seen["states"] = [register(slave, 0x0130, 2) for slave in slaves]
    seen["digital_outputs"] = [register(slave, 0x0F00, 2) for slave in slaves]
    master.close()
    print(json.dumps(seen))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
