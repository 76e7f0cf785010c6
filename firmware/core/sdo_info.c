// SDO information (ETG.1000.6, 5.6.3): lets a master browse the dictionary without an ESI file.
#include "coe.h"
#include "dictionary.h"
#include "little_endian.h"

enum { OPCODE = 0, HEADER_BYTES = 4, INDEX = 4, SUBINDEX = 6, ENTRY_REQUEST_BYTES = 8 };

// A response's opcode is its request's plus one.
enum { GET_LIST = 1, GET_OBJECT = 3, GET_ENTRY = 5, INFO_ERROR = 7, OPCODE_MASK = 0x7F };

enum { LIST_LENGTHS, LIST_ALL, LIST_RX_MAPPABLE, LIST_TX_MAPPABLE, LIST_BACKUP, LIST_SETTINGS };

enum { READABLE_IN_EVERY_STATE = 0x07 };

static void append(fw_coe_call *call, size_t size, uint64_t value) {
    fw_store(&call->reply[call->reply_size], size, value);
    call->reply_size += size;
}

static void append_name(fw_coe_call *call, const char *name) {
    for (; *name && call->reply_size < call->capacity; name++) {
        append(call, 1, (uint8_t)*name);
    }
}

static const fw_entry *last_entry(const fw_object *object) {
    return &object->entries[object->entry_count - 1];
}

static bool is_on_list(const fw_object *object, unsigned list) {
    const uint8_t mapping = last_entry(object)->mapping;
    return list == LIST_ALL || (list == LIST_RX_MAPPABLE && mapping & FW_MAPS_TO_RX) ||
           (list == LIST_TX_MAPPABLE && mapping & FW_MAPS_TO_TX);
}

static size_t length_of(const fw_dictionary *dictionary, unsigned list) {
    size_t length = 0;
    for (size_t i = 0; i < dictionary->object_count; i++) {
        length += is_on_list(&dictionary->objects[i], list);
    }
    return length;
}

static fw_abort describe_list(fw_coe_call *call, const fw_dictionary *dictionary) {
    const unsigned list = fw_load16(&call->request[INDEX]);
    if (list > LIST_SETTINGS) {
        return FW_ABORT_UNSUPPORTED_ACCESS;
    }
    append(call, 2, list);
    for (unsigned each = LIST_ALL; list == LIST_LENGTHS && each <= LIST_SETTINGS; each++) {
        append(call, 2, length_of(dictionary, each));
    }
    for (size_t i = 0; i < dictionary->object_count; i++) {
        if (is_on_list(&dictionary->objects[i], list)) {
            append(call, 2, dictionary->objects[i].index);
        }
    }
    return FW_ABORT_NONE;
}

static fw_abort describe_object(fw_coe_call *call, const fw_object *object) {
    append(call, 2, object->index);
    append(call, 2, object->code == FW_OBJECT_RECORD ? 0 : last_entry(object)->type);
    append(call, 1, last_entry(object)->subindex);
    append(call, 1, object->code);
    append_name(call, object->name);
    return FW_ABORT_NONE;
}

// A gap between subindices is described as an entry of no bits.
static fw_abort describe_entry(fw_coe_call *call, const fw_object *object) {
    const uint8_t subindex = call->request[SUBINDEX];
    if (subindex > last_entry(object)->subindex) {
        return FW_ABORT_NO_SUBINDEX;
    }
    const fw_entry *entry = fw_find_entry(object, subindex);
    append(call, 2, object->index);
    append(call, 1, subindex);
    append(call, 1, 0); // no unit, default, minimum or maximum follows
    append(call, 2, entry ? entry->type : 0);
    append(call, 2, entry ? entry->bits : 0);
    append(call, 2, entry ? READABLE_IN_EVERY_STATE | entry->write | entry->mapping : 0U);
    append_name(call, entry ? entry->name : "");
    return FW_ABORT_NONE;
}

static fw_abort describe(fw_coe_call *call, const fw_dictionary *dictionary, unsigned opcode) {
    if (opcode == GET_LIST) {
        return describe_list(call, dictionary);
    }
    if (opcode != GET_OBJECT && opcode != GET_ENTRY) {
        return FW_ABORT_UNKNOWN_COMMAND;
    }
    const fw_object *object = fw_find_object(dictionary, fw_load16(&call->request[INDEX]));
    if (!object) {
        return FW_ABORT_NO_OBJECT;
    }
    return opcode == GET_OBJECT ? describe_object(call, object) : describe_entry(call, object);
}

fw_mailbox_error fw_sdo_info_serve(fw_coe_call *call, const fw_dictionary *dictionary) {
    if (call->request_size < SUBINDEX) {
        return FW_MAILBOX_SIZE_TOO_SHORT;
    }
    const unsigned opcode = call->request[OPCODE] & OPCODE_MASK;
    if (opcode == GET_ENTRY && call->request_size < ENTRY_REQUEST_BYTES) {
        return FW_MAILBOX_SIZE_TOO_SHORT;
    }
    call->reply_service = FW_COE_SDO_INFORMATION;
    append(call, HEADER_BYTES, opcode + 1);
    const fw_abort code = describe(call, dictionary, opcode);
    if (code != FW_ABORT_NONE) {
        call->reply[OPCODE] = INFO_ERROR;
        append(call, 4, code);
    }
    return FW_MAILBOX_OK;
}
