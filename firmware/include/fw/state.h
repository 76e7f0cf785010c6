// The core's memory. It is declared here so that a caller can allocate it; only the core writes it.
#ifndef FW_STATE_H
#define FW_STATE_H

#include "fw/driver.h"
#include "fw/port.h"

// ETG.1000.6, AL control and AL status.
typedef enum fw_al_state {
    FW_INIT = 1,
    FW_PREOP = 2,
    FW_BOOT = 3,
    FW_SAFEOP = 4,
    FW_OP = 8,
} fw_al_state;

// ETG.1020, the values of 0x1C32:01.
typedef enum fw_sync_mode {
    FW_FREE_RUN = 0,
    FW_SM_SYNCHRONOUS = 1,
    FW_DC_SYNC0 = 2,
} fw_sync_mode;

// The object dictionary's variables. rig/formats/probe.toml binds entries to these names.
typedef struct fw_variables {
    uint64_t frame_system_ns;
    uint32_t output_counter;
    uint32_t input_counter;
    uint32_t cycle_time_ns;
    uint32_t sync0_cycle_ns;
    uint32_t longest_exchange_ns;
    uint32_t bus_errors;
    uint32_t lost_interrupts;
    uint16_t output_sync_type;
    uint16_t input_sync_type;
    uint16_t sm_events_missed;
    uint16_t cycles_too_small;
    uint16_t sync_error_limit;
    uint16_t rx_pdo;
    uint16_t tx_pdo;
    uint8_t rx_pdo_count;
    uint8_t tx_pdo_count;
    uint8_t echo;
    uint8_t stimulus;
    uint8_t sync_error;
} fw_variables;

// Shared with the interrupts. Each field has one writer and is stored by one instruction.
typedef struct fw_shared {
    volatile uint32_t interrupts;
    volatile uint32_t interrupt_ns; // the low half of the port's clock
    volatile bool cycle_level;
    volatile bool stimulus_at_sync0;
    volatile bool follows_sync0;
    volatile bool next_echo;
} fw_shared;

typedef struct fw_process {
    uint32_t interrupts_served;
    bool has_inputs;
    bool has_watchdog;
    bool outputs_since_poll;
    bool outputs_since_op;
    bool event_was_waiting; // the last poll saw outputs for which no interrupt had come
} fw_process;

typedef struct fw_sync {
    fw_sync_mode mode;
    uint16_t requested_output_type; // what 0x1C32:01 and 0x1C33:01 held in PRE-OP
    uint16_t requested_input_type;
    uint64_t next_pulse_system_ns;
    uint32_t error_score;
    bool frame_since_pulse;
} fw_sync;

typedef enum fw_reply_state {
    FW_REPLY_NONE,
    FW_REPLY_WAITING, // yet to be written to the controller
    FW_REPLY_POSTED,  // in the controller, unread
} fw_reply_state;

typedef struct fw_mailbox {
    fw_reply_state reply_state;
    uint8_t request_counter;
    uint8_t reply_counter;
    bool has_delivered;
    bool repeat_posted; // `delivered` is in the controller again, unread
} fw_mailbox;

typedef struct fw_slave {
    fw_port port;
    fw_shared shared;
    const fw_driver *driver;
    bool connected; // the controller has answered, and no access has failed since
    fw_al_state state;
    uint16_t status_code; // not zero while the error flag is up
    uint64_t entered_op_ns;
    uint64_t next_check_ns;
    fw_process process;
    fw_sync sync;
    fw_mailbox mailbox;
    fw_variables variables;
    const struct fw_device *device;
    uint8_t *request;
    uint8_t *reply;
    uint8_t *delivered; // the last reply read, kept for a repeat request
    uint8_t probe_mailboxes[3 * FW_MAX_ACCESS_BYTES];
} fw_slave;

#endif
