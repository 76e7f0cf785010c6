// The cyclic work: outputs to the pins, the pins to the inputs, and the watchdog.
#ifndef FW_PROCESS_DATA_H
#define FW_PROCESS_DATA_H

#include "fw/state.h"
#include "sync_managers.h"

// Whether the master has set the SyncManagers of the outputs and the inputs as their PDOs need.
fw_status_code fw_process_check(const fw_slave *slave, const fw_sm_settings settings[FW_SM_COUNT]);

void fw_process_start(fw_slave *slave, const fw_sm_settings settings[FW_SM_COUNT]);
void fw_process_stop(fw_slave *slave);

// Drives `echo` low. The outputs' SyncManager stays open, so that `cycle` and `tag` go on: a master
// that stalls past the watchdog and then resumes has not missed the cycles that follow.
void fw_process_make_safe(fw_slave *slave);

// Serves the interrupts that have come since the last call, if any have.
void fw_process_exchange(fw_slave *slave);

// For SAFE-OP and OP. `outputs_wait` is FW_EVENT_OUTPUTS. Returns a reason to leave OP, if any.
fw_status_code fw_process_poll(fw_slave *slave, bool outputs_wait, uint64_t now_ns);

// The part of that which holds for any device: the watchdog, and the sync error counter.
fw_status_code fw_process_supervise(fw_slave *slave, uint64_t now_ns);

#endif
