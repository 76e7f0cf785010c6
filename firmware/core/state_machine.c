#include "state_machine.h"

#include "controller.h"
#include "device.h"
#include "mailbox.h"
#include "process_data.h"
#include "sync.h"
#include "sync_managers.h"

enum { STATE_MASK = 0x0F, ERROR_FLAG = 0x10 }; // in AL control, the flag acknowledges

// The code goes first, so that a master which sees the flag finds the reason.
static void report(fw_slave *slave, fw_status_code code) {
    slave->status_code = (uint16_t)code;
    fw_write_register(slave, FW_REG_AL_STATUS_CODE, 2, code);
    fw_write_register(slave, FW_REG_AL_STATUS, 2, slave->state | (code ? ERROR_FLAG : 0U));
}

static void descend(fw_slave *slave, fw_al_state target) {
    if (slave->state == FW_OP && target < FW_OP) {
        slave->state = FW_SAFEOP;
        slave->device->make_safe(slave);
    }
    if (slave->state == FW_SAFEOP && target < FW_SAFEOP) {
        slave->state = FW_PREOP;
        fw_process_stop(slave);
        fw_sync_stop(slave);
    }
    if (slave->state == FW_PREOP && target < FW_PREOP) {
        slave->state = FW_INIT;
        fw_mailbox_stop(slave);
    }
}

void fw_state_fall(fw_slave *slave, fw_al_state state, fw_status_code code) {
    descend(slave, state);
    report(slave, code);
}

static fw_status_code check_mailbox(const fw_slave *slave,
                                    const fw_sm_settings settings[FW_SM_COUNT]) {
    const bool is_valid = fw_sm_is_set_as(&settings[FW_SM_REQUESTS], slave->device->requests) &&
                          fw_sm_is_set_as(&settings[FW_SM_REPLIES], slave->device->replies);
    return is_valid ? FW_NO_ERROR : FW_INVALID_MAILBOX_CONFIGURATION;
}

static fw_status_code enter_preop(fw_slave *slave, const fw_sm_settings settings[FW_SM_COUNT]) {
    const fw_status_code code = check_mailbox(slave, settings);
    if (code == FW_NO_ERROR) {
        fw_mailbox_start(slave, &settings[FW_SM_REPLIES]);
    }
    return code;
}

static fw_status_code enter_safeop(fw_slave *slave, const fw_sm_settings settings[FW_SM_COUNT]) {
    fw_status_code code = slave->device->check(slave, settings);
    if (code == FW_NO_ERROR) {
        code = fw_sync_start(slave);
    }
    if (code == FW_NO_ERROR) {
        slave->device->start(slave, settings);
    }
    return code;
}

// Outputs need not have come yet: some masters start their cycle only once they see OP.
static fw_status_code enter_op(fw_slave *slave, uint64_t now_ns) {
    slave->entered_op_ns = now_ns;
    return fw_sync_enter_op(slave);
}

// Leaves any state that the SyncManagers no longer bear, and says why.
static fw_status_code follow_settings(fw_slave *slave, fw_sm_settings settings[FW_SM_COUNT]) {
    fw_sm_read(slave, settings);
    if (slave->state == FW_INIT) {
        return FW_NO_ERROR;
    }
    fw_status_code code = check_mailbox(slave, settings);
    if (code != FW_NO_ERROR) {
        descend(slave, FW_INIT);
        return code;
    }
    fw_mailbox_serve_repeat(slave, &settings[FW_SM_REPLIES]);
    if (slave->state >= FW_SAFEOP) {
        code = slave->device->check(slave, settings);
    }
    if (code != FW_NO_ERROR) {
        descend(slave, FW_PREOP);
    }
    return code;
}

static fw_status_code ascend(fw_slave *slave, fw_al_state target, uint64_t now_ns) {
    fw_sm_settings settings[FW_SM_COUNT];
    fw_status_code code = follow_settings(slave, settings);
    if (code != FW_NO_ERROR) {
        return code;
    }
    if (slave->state == FW_INIT && target == FW_PREOP) {
        code = enter_preop(slave, settings);
    } else if (slave->state == FW_PREOP && target == FW_SAFEOP) {
        code = enter_safeop(slave, settings);
    } else if (slave->state == FW_SAFEOP && target == FW_OP) {
        code = enter_op(slave, now_ns);
    } else {
        code = FW_INVALID_STATE_CHANGE;
    }
    if (code == FW_NO_ERROR) {
        slave->state = target;
    }
    return code;
}

static fw_status_code change_state(fw_slave *slave, unsigned request, uint64_t now_ns) {
    switch (request) {
    case FW_INIT:
    case FW_PREOP:
    case FW_SAFEOP:
    case FW_OP:
        if (request > slave->state) {
            return ascend(slave, (fw_al_state)request, now_ns);
        }
        descend(slave, (fw_al_state)request);
        return FW_NO_ERROR;
    case FW_BOOT:
        return slave->state == FW_INIT ? FW_BOOTSTRAP_NOT_SUPPORTED : FW_INVALID_STATE_CHANGE;
    default:
        return FW_UNKNOWN_STATE;
    }
}

void fw_state_on_control(fw_slave *slave, uint64_t now_ns) {
    const unsigned control = (unsigned)fw_read_register(slave, FW_REG_AL_CONTROL, 2);
    const unsigned request = control & STATE_MASK;
    if (slave->status_code != FW_NO_ERROR && !(control & ERROR_FLAG) && request != FW_INIT) {
        return;
    }
    const fw_status_code code = change_state(slave, request, now_ns);
    if (code != FW_NO_ERROR) {
        descend(slave, FW_SAFEOP);
    }
    report(slave, code);
}

void fw_state_on_activation(fw_slave *slave) {
    fw_sm_settings settings[FW_SM_COUNT];
    const fw_status_code code = follow_settings(slave, settings);
    if (code != FW_NO_ERROR) {
        report(slave, code);
    }
}

void fw_state_start(fw_slave *slave) {
    fw_process_stop(slave);
    fw_mailbox_stop(slave);
    // A master that had taken the controller further must hear that the firmware has not followed.
    const unsigned shown = (unsigned)fw_read_register(slave, FW_REG_AL_STATUS, 1) & STATE_MASK;
    report(slave, shown > FW_INIT ? FW_UNSPECIFIED_ERROR : FW_NO_ERROR);
}
