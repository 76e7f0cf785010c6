// SDO upload and download (ETG.1000.6, 5.6.2). Every object of the probe fits one message, so no
// transfer is segmented here.
#include <string.h>

#include "coe.h"
#include "dictionary.h"
#include "little_endian.h"

// A message. An expedited one has its data where a normal one has its size.
enum { COMMAND = 0, INDEX = 1, SUBINDEX = 3, SHORT_DATA = 4, DATA = 8 };

enum {
    SIZE_IS_GIVEN = 0x01,
    EXPEDITED = 0x02,
    UNUSED_BYTES_SHIFT = 2,
    COMPLETE_ACCESS = 0x10,
    SPECIFIER_MASK = 0xE0,
    DOWNLOAD_REQUEST = 0x20,
    UPLOAD = 0x40, // request and response
    DOWNLOAD_RESPONSE = 0x60,
    ABORT = 0x80,
    SHORT_DATA_BYTES = DATA - SHORT_DATA,
    PADDED_COUNT_BYTES = 2,
};

// The entries that a request names.
typedef struct {
    const fw_object *object;
    const fw_entry *first;
    const fw_entry *end;
    bool is_complete;
} selection;

static fw_abort select_entries(const fw_dictionary *dictionary, const uint8_t *request,
                               selection *chosen) {
    const fw_object *object = fw_find_object(dictionary, fw_load16(&request[INDEX]));
    if (!object) {
        return FW_ABORT_NO_OBJECT;
    }
    const uint8_t subindex = request[SUBINDEX];
    if (request[COMMAND] & COMPLETE_ACCESS) {
        if (object->code == FW_OBJECT_VARIABLE || subindex > 1) {
            return FW_ABORT_UNSUPPORTED_ACCESS;
        }
        const fw_entry *entries = object->entries;
        *chosen = (selection){object, &entries[subindex], &entries[object->entry_count], true};
        return FW_ABORT_NONE;
    }
    const fw_entry *entry = fw_find_entry(object, subindex);
    if (!entry) {
        return FW_ABORT_NO_SUBINDEX;
    }
    *chosen = (selection){object, entry, entry + 1, false};
    return FW_ABORT_NONE;
}

static size_t width_of(const selection *chosen, const fw_entry *entry) {
    return chosen->is_complete && entry->subindex == 0 ? PADDED_COUNT_BYTES : fw_entry_size(entry);
}

static uint64_t count_of(const fw_object *object, const void *variables) {
    return fw_entry_value(&object->entries[0], variables);
}

// A complete access ends where subindex 0 says that the object does.
static bool includes(const selection *chosen, const fw_entry *entry, uint64_t count) {
    return entry < chosen->end && (!chosen->is_complete || entry->subindex <= count);
}

static void upload(fw_coe_call *call, const selection *chosen, const void *variables) {
    uint8_t *reply = call->reply;
    const uint64_t count = count_of(chosen->object, variables);
    size_t size = 0;
    for (const fw_entry *entry = chosen->first; includes(chosen, entry, count); entry++) {
        fw_entry_read(entry, variables, &reply[DATA + size]);
        size += width_of(chosen, entry);
    }
    reply[COMMAND] = UPLOAD | SIZE_IS_GIVEN | (chosen->is_complete ? COMPLETE_ACCESS : 0);
    if (size > 0 && size <= SHORT_DATA_BYTES) {
        reply[COMMAND] |= (uint8_t)(EXPEDITED | (SHORT_DATA_BYTES - size) << UNUSED_BYTES_SHIFT);
        memcpy(&reply[SHORT_DATA], &reply[DATA], size);
    } else {
        fw_store(&reply[SHORT_DATA], SHORT_DATA_BYTES, size);
        call->reply_size += size;
    }
}

static fw_abort check_writable(const selection *chosen, const void *variables, fw_al_state state) {
    fw_abort verdict = FW_ABORT_READ_ONLY; // a complete access passes over what is read-only
    for (const fw_entry *entry = chosen->first; entry < chosen->end; entry++) {
        const fw_abort code = fw_entry_check_writable(entry, state);
        if (code == FW_ABORT_WRONG_STATE) {
            return code;
        }
        verdict = code == FW_ABORT_NONE ? code : verdict;
    }
    const bool is_list_in_use = chosen->object->entries[0].write != FW_WRITE_NEVER &&
                                chosen->first->subindex > 0 &&
                                count_of(chosen->object, variables) > 0;
    return verdict == FW_ABORT_NONE && is_list_in_use && !chosen->is_complete
               ? FW_ABORT_COUNT_NOT_ZERO
               : verdict;
}

// All of the entries change, or none. A complete access that sets subindex 0 ends where it says.
static fw_abort write_entries(const selection *chosen, void *variables, const uint8_t *data,
                              size_t size) {
    const bool sets_count =
        chosen->first->subindex == 0 && chosen->first->write != FW_WRITE_NEVER && size > 0;
    const uint64_t count = sets_count ? data[0] : count_of(chosen->object, variables);
    for (unsigned is_checked = 0; is_checked <= 1; is_checked++) {
        size_t used = 0;
        for (const fw_entry *entry = chosen->first; includes(chosen, entry, count); entry++) {
            const size_t width = width_of(chosen, entry);
            if (size - used < width) {
                return FW_ABORT_TOO_SHORT;
            }
            if (entry->write != FW_WRITE_NEVER) {
                const fw_abort code = fw_entry_check_value(entry, &data[used]);
                if (code != FW_ABORT_NONE) {
                    return code;
                }
                if (is_checked) {
                    fw_entry_write(entry, variables, &data[used]);
                }
            }
            used += width;
        }
    }
    return FW_ABORT_NONE;
}

static fw_abort download(const fw_coe_call *call, const selection *chosen, void *variables,
                         fw_al_state state) {
    const fw_abort code = check_writable(chosen, variables, state);
    if (code != FW_ABORT_NONE) {
        return code;
    }
    size_t capacity = 0;
    for (const fw_entry *entry = chosen->first; entry < chosen->end; entry++) {
        capacity += width_of(chosen, entry);
    }
    const uint8_t command = call->request[COMMAND];
    const uint8_t *data = &call->request[command & EXPEDITED ? SHORT_DATA : DATA];
    const size_t carried = command & EXPEDITED ? SHORT_DATA_BYTES : call->request_size - DATA;
    size_t size = carried < capacity ? carried : capacity;
    if (!(command & EXPEDITED)) {
        size = fw_load32(&call->request[SHORT_DATA]);
    } else if (command & SIZE_IS_GIVEN) {
        size = SHORT_DATA_BYTES - (command >> UNUSED_BYTES_SHIFT & 3U);
    }
    if (size > capacity) {
        return FW_ABORT_TOO_LONG;
    }
    return size > carried ? FW_ABORT_LENGTH_MISMATCH : write_entries(chosen, variables, data, size);
}

fw_mailbox_error fw_sdo_serve(fw_coe_call *call, const fw_dictionary *dictionary,
                              fw_al_state state) {
    if (call->request_size < DATA) {
        return FW_MAILBOX_SIZE_TOO_SHORT;
    }
    const unsigned specifier = call->request[COMMAND] & SPECIFIER_MASK;
    if (specifier == ABORT) {
        return FW_MAILBOX_OK; // the master gives up, and expects no answer
    }
    memcpy(&call->reply[INDEX], &call->request[INDEX], SHORT_DATA - INDEX);
    call->reply_size = DATA;
    call->reply_service = FW_COE_SDO_RESPONSE;

    selection chosen = {0};
    fw_abort code = FW_ABORT_UNKNOWN_COMMAND;
    if (specifier == UPLOAD || specifier == DOWNLOAD_REQUEST) {
        code = select_entries(dictionary, call->request, &chosen);
    }
    if (code == FW_ABORT_NONE && specifier == UPLOAD) {
        upload(call, &chosen, dictionary->variables);
    } else if (code == FW_ABORT_NONE) {
        code = download(call, &chosen, dictionary->variables, state);
        call->reply[COMMAND] = DOWNLOAD_RESPONSE | (chosen.is_complete ? COMPLETE_ACCESS : 0);
    }
    if (code != FW_ABORT_NONE) {
        call->reply_service = FW_COE_SDO_REQUEST; // an abort is a request, whoever sends it
        call->reply[COMMAND] = ABORT;
        fw_store(&call->reply[SHORT_DATA], SHORT_DATA_BYTES, code);
    }
    return FW_MAILBOX_OK;
}
