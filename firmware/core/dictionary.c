#include "dictionary.h"

#include <string.h>

#include "little_endian.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "variables are copied as bytes");

void fw_dictionary_set_defaults(const fw_dictionary *dictionary) {
    uint8_t *variables = dictionary->variables;
    for (size_t i = 0; i < dictionary->object_count; i++) {
        for (size_t j = 0; j < dictionary->objects[i].entry_count; j++) {
            const fw_entry *entry = &dictionary->objects[i].entries[j];
            if (entry->is_variable) {
                fw_store(variables + entry->offset, fw_entry_size(entry), entry->value);
            }
        }
    }
}

const fw_object *fw_find_object(const fw_dictionary *dictionary, uint16_t index) {
    for (size_t i = 0; i < dictionary->object_count; i++) {
        if (dictionary->objects[i].index == index) {
            return &dictionary->objects[i];
        }
    }
    return NULL;
}

const fw_entry *fw_find_entry(const fw_object *object, uint8_t subindex) {
    for (size_t i = 0; i < object->entry_count; i++) {
        if (object->entries[i].subindex == subindex) {
            return &object->entries[i];
        }
    }
    return NULL;
}

uint64_t fw_entry_value(const fw_entry *entry, const void *variables) {
    return entry->is_variable
               ? fw_load((const uint8_t *)variables + entry->offset, fw_entry_size(entry))
               : entry->value;
}

void fw_entry_read(const fw_entry *entry, const void *variables, uint8_t *bytes) {
    if (entry->text) {
        memcpy(bytes, entry->text, fw_entry_size(entry));
    } else if (entry->is_variable) {
        memcpy(bytes, (const uint8_t *)variables + entry->offset, fw_entry_size(entry));
    } else {
        fw_store(bytes, fw_entry_size(entry), entry->value);
    }
}

fw_abort fw_entry_check_value(const fw_entry *entry, const uint8_t *bytes) {
    const uint64_t value = fw_load(bytes, fw_entry_size(entry));
    bool is_allowed = entry->choice_count == 0;
    for (size_t i = 0; i < entry->choice_count; i++) {
        is_allowed |= entry->choices[i] == value;
    }
    return is_allowed ? FW_ABORT_NONE : FW_ABORT_VALUE_RANGE;
}

void fw_entry_write(const fw_entry *entry, void *variables, const uint8_t *bytes) {
    memcpy((uint8_t *)variables + entry->offset, bytes, fw_entry_size(entry));
}

fw_abort fw_entry_check_writable(const fw_entry *entry, fw_al_state state) {
    if (entry->write == FW_WRITE_NEVER) {
        return FW_ABORT_READ_ONLY;
    }
    return entry->write == FW_WRITE_ALWAYS || state == FW_PREOP ? FW_ABORT_NONE
                                                                : FW_ABORT_WRONG_STATE;
}
