// What makes a slave a probe, or something else. The state machine, the mailbox and the count of
// SYNC0 periods are the same for any device; the virtual bench's drives run them too.
//
// Only fw_poll comes here. A frame's path, through fw_on_interrupt and fw_exchange, is the probe's.
#ifndef FW_DEVICE_H
#define FW_DEVICE_H

#include "coe.h"
#include "sync_managers.h"

typedef struct fw_device {
    fw_sm_layout requests;
    fw_sm_layout replies;

    // As their namesakes in process_data.h.
    fw_status_code (*check)(const fw_slave *slave, const fw_sm_settings settings[FW_SM_COUNT]);
    void (*start)(fw_slave *slave, const fw_sm_settings settings[FW_SM_COUNT]);
    void (*make_safe)(fw_slave *slave);
    fw_status_code (*poll)(fw_slave *slave, bool outputs_wait, uint64_t now_ns);

    // `service` is FW_COE_SDO_REQUEST or FW_COE_SDO_INFORMATION.
    fw_mailbox_error (*serve)(fw_slave *slave, fw_coe_service service, fw_coe_call *call);
    // May be NULL. It can fill in a reply that has no request, which then goes first.
    void (*announce)(fw_slave *slave, fw_coe_call *call, bool request_waits);
} fw_device;

// Keeps `device` and `mailboxes`, which has room for one request and two replies.
void fw_init_device(fw_slave *slave, const fw_device *device, uint8_t *mailboxes,
                    const fw_driver *driver, const fw_port *port);

#endif
