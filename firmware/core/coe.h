// CANopen over EtherCAT (ETG.1000.6, 5.6): what the mailbox hands to its two services.
#ifndef FW_COE_H
#define FW_COE_H

#include "dictionary.h"
#include "fw/state.h"
#include "probe.h"

enum {
    FW_MAILBOX_HEADER_BYTES = 6,
    FW_COE_HEADER_BYTES = 2,
    FW_COE_CAPACITY = PROBE_MAILBOX_SIZE - FW_MAILBOX_HEADER_BYTES - FW_COE_HEADER_BYTES,
};

typedef enum fw_coe_service {
    FW_COE_EMERGENCY = 1,
    FW_COE_SDO_REQUEST = 2,
    FW_COE_SDO_RESPONSE = 3,
    FW_COE_SDO_INFORMATION = 8,
} fw_coe_service;

// ETG.1000.4, the detail of a mailbox error reply.
typedef enum fw_mailbox_error {
    FW_MAILBOX_OK = 0,
    FW_MAILBOX_UNSUPPORTED_PROTOCOL = 2,
    FW_MAILBOX_INVALID_CHANNEL = 3,
    FW_MAILBOX_SERVICE_NOT_SUPPORTED = 4,
    FW_MAILBOX_INVALID_HEADER = 5,
    FW_MAILBOX_SIZE_TOO_SHORT = 6,
    FW_MAILBOX_INVALID_SIZE = 8,
} fw_mailbox_error;

// Both messages start after the CoE header.
typedef struct fw_coe_call {
    const uint8_t *request;
    size_t request_size;
    // Zeros, with room for any whole object and for the list of objects. For the probe that is
    // FW_COE_CAPACITY; the tests hold every reply of its dictionary to it.
    uint8_t *reply;
    size_t capacity;   // of one message. Names are cut to it
    size_t reply_size; // left at zero, there is no reply
    fw_coe_service reply_service;
} fw_coe_call;

fw_mailbox_error fw_sdo_serve(fw_coe_call *call, const fw_dictionary *dictionary,
                              fw_al_state state);
fw_mailbox_error fw_sdo_info_serve(fw_coe_call *call, const fw_dictionary *dictionary);

#endif
