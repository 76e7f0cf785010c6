#include "mailbox.h"

#include <string.h>

#include "controller.h"
#include "device.h"
#include "little_endian.h"

enum { LENGTH = 0, STATION = 2, CHANNEL = 4, TYPE_AND_COUNTER = 5 }; // the header

enum {
    CHANNEL_MASK = 0x3F,
    TYPE_MASK = 0x0F,
    TYPE_ERROR = 0,
    TYPE_COE = 3,
    COUNTER_SHIFT = 4,
    LAST_COUNTER = 7,
    ERROR_SERVICE = 1,
    ERROR_BYTES = 4,
    COE_SERVICE_SHIFT = 12,
};

static fw_mailbox_error serve_coe(fw_slave *slave, fw_coe_call *call) {
    const uint8_t *data = &slave->request[FW_MAILBOX_HEADER_BYTES];
    const size_t size = fw_load16(&slave->request[LENGTH]);
    if (size < FW_COE_HEADER_BYTES) {
        return FW_MAILBOX_SIZE_TOO_SHORT;
    }
    call->request = data + FW_COE_HEADER_BYTES;
    call->request_size = size - FW_COE_HEADER_BYTES;
    const unsigned service = fw_load16(data) >> COE_SERVICE_SHIFT;
    if (service == FW_COE_SDO_REQUEST || service == FW_COE_SDO_INFORMATION) {
        return slave->device->serve(slave, (fw_coe_service)service, call);
    }
    return service > 0 && service < FW_COE_SDO_INFORMATION ? FW_MAILBOX_SERVICE_NOT_SUPPORTED
                                                           : FW_MAILBOX_INVALID_HEADER;
}

static fw_mailbox_error check_header(const fw_slave *slave) {
    const uint8_t *request = slave->request;
    if (fw_load16(&request[LENGTH]) > slave->device->requests.size - FW_MAILBOX_HEADER_BYTES) {
        return FW_MAILBOX_INVALID_SIZE;
    }
    if (request[CHANNEL] & CHANNEL_MASK) {
        return FW_MAILBOX_INVALID_CHANNEL;
    }
    if ((request[TYPE_AND_COUNTER] & TYPE_MASK) != TYPE_COE) {
        return FW_MAILBOX_UNSUPPORTED_PROTOCOL;
    }
    return FW_MAILBOX_OK;
}

static fw_coe_call begin_reply(fw_slave *slave) {
    const size_t size = slave->device->replies.size;
    const size_t headers = FW_MAILBOX_HEADER_BYTES + FW_COE_HEADER_BYTES;
    memset(slave->reply, 0, size);
    return (fw_coe_call){.reply = &slave->reply[headers], .capacity = size - headers};
}

static void finish_reply(fw_slave *slave, const fw_coe_call *call, fw_mailbox_error error) {
    uint8_t *data = &slave->reply[FW_MAILBOX_HEADER_BYTES];
    size_t size = FW_COE_HEADER_BYTES + call->reply_size;
    unsigned type = TYPE_COE;
    if (error != FW_MAILBOX_OK) {
        type = TYPE_ERROR;
        size = ERROR_BYTES;
        fw_store(&data[0], 2, ERROR_SERVICE);
        fw_store(&data[2], 2, error);
    } else if (call->reply_size > 0) {
        fw_store(data, FW_COE_HEADER_BYTES, (unsigned)call->reply_service << COE_SERVICE_SHIFT);
    } else {
        return;
    }
    fw_mailbox *mailbox = &slave->mailbox;
    mailbox->reply_counter = (uint8_t)(mailbox->reply_counter % LAST_COUNTER + 1);
    fw_store(&slave->reply[LENGTH], 2, size);
    slave->reply[TYPE_AND_COUNTER] =
        (uint8_t)(type | (unsigned)mailbox->reply_counter << COUNTER_SHIFT);
    mailbox->reply_state = FW_REPLY_WAITING;
}

static void answer(fw_slave *slave) {
    fw_coe_call call = begin_reply(slave);
    memcpy(&slave->reply[STATION], &slave->request[STATION], 2);
    const fw_mailbox_error error = check_header(slave);
    finish_reply(slave, &call, error == FW_MAILBOX_OK ? serve_coe(slave, &call) : error);
}

static void announce(fw_slave *slave, bool request_waits) {
    fw_coe_call call = begin_reply(slave);
    slave->device->announce(slave, &call, request_waits);
    finish_reply(slave, &call, FW_MAILBOX_OK);
}

static void post(fw_slave *slave, const uint8_t *reply) {
    fw_write(slave, slave->device->replies.address, reply, slave->device->replies.size);
}

// A master that lost the frame with its request sends it again, under the same counter.
static void take_request(fw_slave *slave) {
    fw_read(slave, slave->device->requests.address, slave->request, slave->device->requests.size);
    const uint8_t counter = slave->request[TYPE_AND_COUNTER] >> COUNTER_SHIFT & LAST_COUNTER;
    if (counter == 0 || counter != slave->mailbox.request_counter) {
        slave->mailbox.request_counter = counter;
        answer(slave);
    }
}

static void note_delivery(fw_slave *slave) {
    fw_mailbox *mailbox = &slave->mailbox;
    const bool is_posted = mailbox->reply_state == FW_REPLY_POSTED;
    if (!(is_posted || mailbox->repeat_posted) || fw_sm_is_full(slave, FW_SM_REPLIES)) {
        return;
    }
    mailbox->repeat_posted = false;
    if (is_posted) {
        memcpy(slave->delivered, slave->reply, slave->device->replies.size);
        mailbox->has_delivered = true;
        mailbox->reply_state = FW_REPLY_NONE;
    }
}

void fw_mailbox_poll(fw_slave *slave, bool request_waits) {
    fw_mailbox *mailbox = &slave->mailbox;
    note_delivery(slave);
    if (slave->device->announce && mailbox->reply_state == FW_REPLY_NONE) {
        announce(slave, request_waits);
    }
    if (request_waits && mailbox->reply_state == FW_REPLY_NONE) {
        take_request(slave);
    }
    if (mailbox->reply_state == FW_REPLY_WAITING && !mailbox->repeat_posted) {
        post(slave, slave->reply);
        mailbox->reply_state = FW_REPLY_POSTED;
    }
}

void fw_mailbox_serve_repeat(fw_slave *slave, const fw_sm_settings *replies) {
    fw_mailbox *mailbox = &slave->mailbox;
    if (replies->repeat_request == replies->repeat_acknowledge) {
        return;
    }
    note_delivery(slave);
    if (mailbox->has_delivered && !mailbox->repeat_posted) {
        if (mailbox->reply_state == FW_REPLY_POSTED) { // the newer reply makes way, and follows
            fw_sm_set_locked(slave, FW_SM_REPLIES, true);
            fw_sm_set_locked(slave, FW_SM_REPLIES, false);
            mailbox->reply_state = FW_REPLY_WAITING;
        }
        post(slave, slave->delivered);
        mailbox->repeat_posted = true;
    }
    fw_sm_acknowledge_repeat(slave, FW_SM_REPLIES, replies->repeat_request);
}

void fw_mailbox_start(fw_slave *slave, const fw_sm_settings *replies) {
    slave->mailbox = (fw_mailbox){.reply_state = FW_REPLY_NONE};
    fw_sm_acknowledge_repeat(slave, FW_SM_REPLIES, replies->repeat_request);
    fw_sm_set_locked(slave, FW_SM_REQUESTS, false);
    fw_sm_set_locked(slave, FW_SM_REPLIES, false);
}

void fw_mailbox_stop(fw_slave *slave) {
    fw_sm_set_locked(slave, FW_SM_REQUESTS, true);
    fw_sm_set_locked(slave, FW_SM_REPLIES, true);
}
