#include "sync_managers.h"

#include "controller.h"
#include "little_endian.h"

// One SyncManager's registers (ET1100 data sheet, section II, 0x0800:0x0807).
enum { ADDRESS = 0, SIZE = 2, CONTROL = 4, STATUS = 5, ACTIVATE = 6, PDI_CONTROL = 7, STRIDE = 8 };

enum {
    CONTROL_MODE_AND_DIRECTION = 0x0F,
    CONTROL_MASTER_WRITES = 0x04,
    CONTROL_PDI_EVENT = 0x20,
    CONTROL_WATCHDOG = 0x40,
    STATUS_FULL = 0x08,
    ACTIVATE_ENABLE = 0x01,
    PDI_CONTROL_LOCK = 0x01,
    REPEAT = 0x02, // in both ACTIVATE and PDI_CONTROL
    MOST_SYNC_MANAGERS = 8,
    MOST_LOCK_POLLS = 100, // the longest frame takes 122 us, and a poll 1.6 us even at 20 MHz
};

static uint16_t address_of(fw_sm_index index, unsigned offset) {
    return (uint16_t)(FW_REG_SYNC_MANAGERS + (unsigned)index * STRIDE + offset);
}

void fw_sm_read(fw_slave *slave, fw_sm_settings settings[FW_SM_COUNT]) {
    // The event stays until every activation register that was written has been read.
    uint8_t all[MOST_SYNC_MANAGERS * STRIDE];
    fw_read(slave, FW_REG_SYNC_MANAGERS, all, sizeof all);
    for (size_t i = 0; i < FW_SM_COUNT; i++) {
        const uint8_t *registers = &all[i * STRIDE];
        const uint16_t size = fw_load16(&registers[SIZE]);
        settings[i] = (fw_sm_settings){
            .address = fw_load16(&registers[ADDRESS]),
            .size = size,
            .control = registers[CONTROL],
            .enabled = (registers[ACTIVATE] & ACTIVATE_ENABLE) && size > 0,
            .feeds_watchdog = registers[CONTROL] & CONTROL_WATCHDOG,
            .repeat_request = registers[ACTIVATE] & REPEAT,
            .repeat_acknowledge = registers[PDI_CONTROL] & REPEAT,
        };
    }
}

// Without the event of what the master writes, the firmware would never learn that it has.
bool fw_sm_is_set_as(const fw_sm_settings *sm, fw_sm_layout layout) {
    return sm->enabled && sm->address == layout.address && sm->size == layout.size &&
           ((sm->control ^ layout.control) & CONTROL_MODE_AND_DIRECTION) == 0 &&
           (sm->control & CONTROL_PDI_EVENT || !(sm->control & CONTROL_MASTER_WRITES));
}

static void set_pdi_control_bit(fw_slave *slave, fw_sm_index index, unsigned bit, bool level) {
    const uint16_t address = address_of(index, PDI_CONTROL);
    const uint64_t others = fw_read_register(slave, address, 1) & ~(uint64_t)bit;
    fw_write_register(slave, address, 1, others | (level ? bit : 0));
}

static bool is_locked(fw_slave *slave, fw_sm_index index) {
    return fw_read_register(slave, address_of(index, PDI_CONTROL), 1) & PDI_CONTROL_LOCK;
}

// A lock takes effect only at the end of the frame under way (register 0x0807), and unlocking
// before then would leave the SyncManager as it was.
void fw_sm_set_locked(fw_slave *slave, fw_sm_index index, bool locked) {
    set_pdi_control_bit(slave, index, PDI_CONTROL_LOCK, locked);
    for (unsigned poll = 0; locked && poll < MOST_LOCK_POLLS; poll++) {
        if (is_locked(slave, index)) {
            return;
        }
    }
}

void fw_sm_acknowledge_repeat(fw_slave *slave, fw_sm_index index, bool level) {
    set_pdi_control_bit(slave, index, REPEAT, level);
}

bool fw_sm_is_full(fw_slave *slave, fw_sm_index index) {
    return fw_read_register(slave, address_of(index, STATUS), 1) & STATUS_FULL;
}
