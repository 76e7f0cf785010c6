"""`steady_master.py INTERFACE [CYCLES]` cycles every 4 ms with pysoem, and ends in INIT.

With HANG_S in its environment, it hangs after so many seconds.
"""

import itertools
import os
import signal
import sys
import time

import pysoem

PERIOD_S = 0.004
PATIENCE_US = 20_000_000  # the machine may be very busy
WATCHDOG = 0x0420

for name in ("eeprom", "ret", "rx_mailbox", "safe", "state", "tx_mailbox"):
    setattr(pysoem.settings.timeouts, name, PATIENCE_US)
master = pysoem.Master()
master.open(sys.argv[1])
master.config_init()
master.state_check(pysoem.PREOP_STATE, PATIENCE_US)
for slave in master.slaves:
    slave._fpwr(WATCHDOG, bytes(2), PATIENCE_US)
master.config_map()
master.config_dc()
master.state_check(pysoem.SAFEOP_STATE, PATIENCE_US)
master.state = pysoem.OP_STATE
master.write_state()

endings = []
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda *_: endings.append(True))
print("cycling", flush=True)
start_s = time.monotonic()
for _ in range(int(sys.argv[2])) if sys.argv[2:] else itertools.count():
    time.sleep(PERIOD_S - (time.monotonic() - start_s) % PERIOD_S)
    master.send_processdata()
    master.receive_processdata(1_000_000)
    while time.monotonic() - start_s > float(os.environ.get("HANG_S", "inf")) and not endings:
        time.sleep(0.01)
    if endings:
        break
master.state = pysoem.INIT_STATE
pysoem.settings.timeouts.ret = 100_000  # the interface may be gone
master.write_state()
