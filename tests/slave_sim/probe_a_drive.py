"""`probe_a_drive.py INTERFACE` prints, as JSON, what pysoem gets from the first slave by CoE."""

import json
import struct
import sys
import time

import pysoem

PATIENCE_US = 20_000_000  # the machine may be very busy

for name in ("eeprom", "ret", "rx_mailbox", "safe", "state", "tx_mailbox"):
    setattr(pysoem.settings.timeouts, name, PATIENCE_US)
master = pysoem.Master()
master.sdo_read_timeout = master.sdo_write_timeout = PATIENCE_US
master.open(sys.argv[1])
master.config_init()
assert master.state_check(pysoem.PREOP_STATE, PATIENCE_US) == pysoem.PREOP_STATE
drive = master.slaves[0]
seen = {"emergencies": []}
drive.add_emergency_callback(lambda message: seen["emergencies"].append(message.error_code))

seen["names"] = {f"{each.index:04X}": each.name.decode() for each in drive.od}

# 130 bytes, which take two messages each way.
mapping = struct.pack("<H32I", 32, *[0x6041_00_10, 0x6064_00_20] * 16)
drive.sdo_write(0x1A01, 0, mapping, ca=True)
seen["mapping"] = [mapping.hex(), drive.sdo_read(0x1A01, 0, ca=True).hex()]
try:
    drive.sdo_write(0x1601, 1, struct.pack("<I", 0x6041_00_10))
except pysoem.SdoError as error:
    seen["abort"] = error.desc


def wait_for(state):
    until = time.monotonic() + PATIENCE_US / 1e6
    while drive.sdo_read(0x6041, 0)[0] & 0x6F != state:
        assert time.monotonic() < until


for controlword, state in ((0x06, 0x21), (0x0F, 0x27)):
    drive.sdo_write(0x6040, 0, struct.pack("<H", controlword))
    wait_for(state)
drive.sdo_write(0x6065, 0, struct.pack("<I", 100))
drive.sdo_write(0x607A, 0, struct.pack("<i", 1_000_000))
wait_for(0x08)
print(json.dumps(seen))
