// The object dictionary. The probe's tables are generated from rig/formats/probe.toml.
#ifndef FW_DICTIONARY_H
#define FW_DICTIONARY_H

#include "fw/state.h"

// ETG.1000.6, SDO abort codes.
typedef enum fw_abort {
    FW_ABORT_NONE = 0,
    FW_ABORT_UNKNOWN_COMMAND = 0x05040001,
    FW_ABORT_UNSUPPORTED_ACCESS = 0x06010000,
    FW_ABORT_READ_ONLY = 0x06010002,
    FW_ABORT_COUNT_NOT_ZERO = 0x06010003,
    FW_ABORT_NO_OBJECT = 0x06020000,
    FW_ABORT_LENGTH_MISMATCH = 0x06070010,
    FW_ABORT_TOO_LONG = 0x06070012,
    FW_ABORT_TOO_SHORT = 0x06070013,
    FW_ABORT_NO_SUBINDEX = 0x06090011,
    FW_ABORT_VALUE_RANGE = 0x06090030,
    FW_ABORT_WRONG_STATE = 0x08000022,
} fw_abort;

// The values of these three are what SDO information sends.
typedef enum fw_object_code {
    FW_OBJECT_VARIABLE = 7,
    FW_OBJECT_ARRAY = 8,
    FW_OBJECT_RECORD = 9,
} fw_object_code;
enum { FW_WRITE_NEVER = 0, FW_WRITE_PREOP = 0x08, FW_WRITE_ALWAYS = 0x38 };
enum { FW_MAPS_TO_RX = 0x40, FW_MAPS_TO_TX = 0x80 };

typedef struct fw_entry {
    const char *name;
    const char *text;        // of a string
    const uint32_t *choices; // what may be written; anything, if there are none
    uint32_t value;          // of a constant, or a variable's default
    uint16_t bits;
    uint8_t subindex;
    uint8_t type;
    uint8_t write;
    uint8_t mapping;
    uint8_t choice_count : 7;
    bool is_variable : 1;
    uint16_t offset; // in the dictionary's variables
} fw_entry;

// Binds an entry to a field. It does not compile unless the field has that many bytes.
#define FW_VARIABLE(field, size)                                                                   \
    .is_variable = sizeof(char[sizeof(((fw_variables *)0)->field) == (size) ? 1 : -1]),            \
    .offset = offsetof(fw_variables, field)

typedef struct fw_object {
    const char *name;
    const fw_entry *entries; // in order, from subindex 0
    uint16_t index;
    uint8_t entry_count;
    fw_object_code code;
} fw_object;

typedef struct fw_dictionary {
    const fw_object *objects; // in order
    size_t object_count;
    void *variables;
} fw_dictionary;

extern const fw_object fw_objects[];
extern const size_t fw_object_count;

static inline fw_dictionary fw_probe_dictionary(fw_variables *variables) {
    const fw_dictionary dictionary = {fw_objects, fw_object_count, variables};
    return dictionary;
}

void fw_dictionary_set_defaults(const fw_dictionary *dictionary);

// NULL if there is none.
const fw_object *fw_find_object(const fw_dictionary *dictionary, uint16_t index);
const fw_entry *fw_find_entry(const fw_object *object, uint8_t subindex);

static inline size_t fw_entry_size(const fw_entry *entry) {
    return (entry->bits + 7U) / 8U;
}

// The value of an entry that is not a string.
uint64_t fw_entry_value(const fw_entry *entry, const void *variables);

// `bytes` holds fw_entry_size bytes.
void fw_entry_read(const fw_entry *entry, const void *variables, uint8_t *bytes);
fw_abort fw_entry_check_value(const fw_entry *entry, const uint8_t *bytes);
void fw_entry_write(const fw_entry *entry, void *variables, const uint8_t *bytes);

fw_abort fw_entry_check_writable(const fw_entry *entry, fw_al_state state);

#endif
