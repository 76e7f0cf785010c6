// The four SyncManagers: their registers, and whether a master has set them as the SII says.
#ifndef FW_SYNC_MANAGERS_H
#define FW_SYNC_MANAGERS_H

#include "fw/state.h"
#include "status_codes.h"

typedef enum fw_sm_index {
    FW_SM_REQUESTS,
    FW_SM_REPLIES,
    FW_SM_OUTPUTS,
    FW_SM_INPUTS,
    FW_SM_COUNT,
} fw_sm_index;

typedef struct fw_sm_layout {
    uint16_t address;
    uint16_t size;
    uint8_t control;
} fw_sm_layout;

typedef struct fw_sm_settings {
    uint16_t address;
    uint16_t size;
    uint8_t control;
    bool enabled;
    bool feeds_watchdog;
    bool repeat_request;
    bool repeat_acknowledge;
} fw_sm_settings;

// Also clears FW_EVENT_SM_ACTIVATION.
void fw_sm_read(fw_slave *slave, fw_sm_settings settings[FW_SM_COUNT]);

bool fw_sm_is_set_as(const fw_sm_settings *sm, fw_sm_layout layout);

// Locking empties a SyncManager and shuts the master out of its memory.
void fw_sm_set_locked(fw_slave *slave, fw_sm_index index, bool locked);
void fw_sm_acknowledge_repeat(fw_slave *slave, fw_sm_index index, bool level);
bool fw_sm_is_full(fw_slave *slave, fw_sm_index index);

#endif
