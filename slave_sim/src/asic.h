/* One slave controller: its state, and the units that work on it.
 *
 * Both sides reach memory in transactions: a frame, or one PDI access. RAM is written at once.
 * Register writes and SyncManager buffer changes wait for asic_commit, or are dropped by
 * asic_abort (data sheet, Section I, 14.1). At most one transaction is open at a time.
 *
 * "The data sheet" is Beckhoff's for its EtherCAT slave controllers: Section I (Technology),
 * version 2.5, and Section II (Register Description), version 3.3.
 */
#ifndef SLAVE_SIM_ASIC_H
#define SLAVE_SIM_ASIC_H

#include "bytes.h"
#include "chip.h"
#include "clock.h"
#include "register_map.h"
#include "slave_sim.h"

/* What every controller of a network reports to. */
typedef struct {
    slave_sim_pin_callback *on_pin;
    void *pin_context;
    int64_t next_timer_ns;
    bool ring_is_stale; /* a port has opened or closed */
    slave_sim_counters counters;
} asic_outlet;

enum { MAP_READ = 1, MAP_WRITE = 2, NO_SYNC_MANAGER = 0xFF };

/* Eight FMMUs that hide parts of each other leave at most 15 pieces in each direction. */
enum { MOST_MAPPINGS = 2 * (2 * CHIP_MAX_UNITS - 1) };

/* What an active FMMU maps in one direction, or one piece of that; in bits. */
typedef struct {
    uint64_t logical_bit;
    uint32_t bits;
    uint32_t physical_bit;
    uint8_t direction;    /* MAP_READ or MAP_WRITE */
    uint8_t whole_buffer; /* the three-buffer SyncManager that it covers exactly, if any */
} asic_mapping;

enum { NO_BUFFER = 3 };

typedef struct {
    uint16_t start;
    uint16_t length;
    uint8_t latest; /* the buffer written last, or NO_BUFFER */
    uint8_t writing;
    uint8_t reading;
} asic_channel;

/* Each mask has a bit for each SyncManager; arrays of two are indexed by asic_side. */
typedef struct {
    uint8_t opening; /* by the open transaction */
    uint8_t closing;
    uint8_t open[2];
    uint8_t done[2]; /* this side has closed a buffer, and the other has opened none since */
    uint8_t full;
    uint8_t activation_written;

    uint8_t enabled;
    uint8_t locked; /* deactivated by the PDI */
    uint8_t mailbox;
    uint8_t ecat_writes;
    uint8_t interrupts[2];
    uint8_t latches[2];
    uint8_t feeds_watchdog;
    asic_channel channels[CHIP_MAX_UNITS];
} asic_sync_managers;

typedef struct {
    int64_t data_expires_ns; /* SLAVE_SIM_NEVER while expired or disabled */
    int64_t pdi_expires_ns;
    bool data_is_held; /* expired by an injected fault, until the PDI has seen it */
} asic_watchdogs;

typedef struct {
    uint8_t *image;
    size_t size; /* a power of two */
    bool is_timed;
    int64_t done_ns;
} asic_eeprom;

typedef struct {
    uint8_t linked; /* a bit for each port */
    uint8_t open;
    uint8_t held_closed; /* in auto-close mode, after losing the link */
    uint8_t descriptor;
    uint8_t loop_control; /* in force; it outlasts a temporary setting */
    int64_t revert_ns;
    int64_t return_ns[CHIP_PORTS]; /* after reaching port 0, a frame comes back in at this port */
} asic_ports;

typedef struct {
    bool has_sample;
    int64_t sample_tick;
    uint32_t sample_lead_ns; /* of the bare oscillator over the received time */
    double averaged_ns;      /* the span that the drift estimate rests on */
    double mean_difference_ns;
} asic_time_loop;

typedef struct {
    bool is_armed;
    bool is_active;
    uint64_t next_system_ns;
    int64_t begins_ns;
    int64_t ends_ns;
} asic_sync_signal;

typedef struct {
    bool is_running;
    asic_sync_signal signals[2];
} asic_sync_unit;

typedef struct {
    bool level;
    int64_t changed_ns;
} asic_pin;

typedef struct {
    /* What every frame needs comes first, to share cache lines. */
    int64_t next_timer_ns;
    int64_t began_ns;     /* of the open transaction; a frame's first bit at port 0 */
    uint64_t dirty_words; /* a bit for each word of `dirty` that is not 0 */
    uint16_t station_address;
    uint16_t ecat_interrupts; /* the event request, masked, that frames collect */
    bool alias_is_enabled;
    bool is_write_protected;
    bool is_loaded; /* the EEPROM's configuration area was good */
    bool has_read_registers;
    bool mappings_interact;
    uint8_t mapping_count;
    asic_sync_managers sm;
    asic_mapping mappings[MOST_MAPPINGS];

    asic_outlet *outlet;
    const asic_chip *chip;
    int index;
    bool has_processor;
    bool clock_is_always_on;
    bool has_injected_error;
    bool latches_ports; /* the open frame has a BWR or FPWR to the receive times */
    bool irq_is_active_high;
    uint8_t ecat_events;      /* without the SyncManagers' */
    uint8_t ecat_events_read; /* by the open transaction */
    uint8_t al_events;        /* without those of the SyncManagers and the SYNC signals */
    uint32_t al_event_mask;
    uint64_t reset_frame; /* the frame that brought the last letter of the reset sequence */
    uint64_t pdi_system_time_ns;
    asic_pin pins[3];
    asic_watchdogs watchdogs;
    asic_sync_unit sync;
    asic_clock clock;
    asic_time_loop loop;
    asic_eeprom eeprom;
    asic_ports ports;

    uint64_t dirty[PROCESS_RAM / 64]; /* a bit for each register byte that waits in `shadow` */
    uint8_t shadow[PROCESS_RAM];
    register_rule rules[PROCESS_RAM];
    uint8_t memory[PROCESS_RAM + CHIP_MAX_RAM];
} asic;

static inline void asic_count(asic *self, unsigned counter) {
    if (self->memory[counter] < UINT8_MAX) {
        self->memory[counter]++;
    }
}

static inline size_t asic_ram_end(const asic *self) {
    return PROCESS_RAM + (size_t)self->chip->ram_kib * 1024;
}

static inline bool asic_was_written(const asic *self, size_t address) {
    return self->dirty[address / 64] >> (address % 64) & 1;
}

static inline bool asic_has_transaction(const asic *self) {
    return self->dirty_words != 0 || (self->sm.opening | self->sm.closing) != 0 ||
           self->has_read_registers;
}

/* asic.c: life cycle, transactions, events and pins. */
asic *asic_create(const slave_sim_config *config, int index, asic_outlet *outlet);
void asic_destroy(asic *self);
void asic_reset(asic *self, int64_t now_ns);
void asic_configure(asic *self); /* after the EEPROM has been loaded, or has failed to */
void asic_commit(asic *self, asic_side side, int64_t now_ns);
void asic_abort(asic *self);
void asic_run_timers(asic *self, int64_t now_ns);
void asic_settle(asic *self, int64_t now_ns); /* after any change: events, pins and timers */
uint32_t asic_al_events(const asic *self);
uint16_t asic_ecat_events(const asic *self);
bool asic_emulates_device(const asic *self);

static inline void asic_advance(asic *self, int64_t now_ns) {
    if (self->next_timer_ns <= now_ns) {
        asic_run_timers(self, now_ns);
    }
}

/* memory.c: the address space. Each returns whether any byte was reached; a read leaves the others
 * as they were. `mask`, unless NULL, gives the bits to write of each byte. */
bool asic_read(asic *self, asic_side side, size_t address, uint8_t *data, size_t size);
bool asic_write(asic *self, asic_side side, size_t address, const uint8_t *data,
                const uint8_t *mask, size_t size);

/* register_map.c */
void asic_map_registers(asic *self);

/* registers.c: addresses below PROCESS_RAM. */
void asic_registers_view(const asic *self, asic_side side, size_t address, uint8_t *data,
                         size_t size);
bool asic_registers_read(asic *self, asic_side side, size_t address, uint8_t *data, size_t size);
bool asic_registers_write(asic *self, asic_side side, size_t address, const uint8_t *data,
                          const uint8_t *mask, size_t size);
bool asic_is_protected(const asic *self, size_t address); /* from frames that write */
void asic_registers_acknowledge(asic *self, size_t address, size_t size); /* a good PDI read */
void asic_registers_commit(asic *self, int64_t now_ns);
void asic_registers_discard(asic *self);

/* sync_manager.c */
void asic_sm_configure(asic *self);
bool asic_sm_admit(asic *self, unsigned index, asic_side side, bool is_write, size_t offset,
                   size_t size, size_t *physical);
void asic_sm_commit(asic *self, asic_side side, int64_t now_ns);
uint8_t asic_sm_status(const asic *self, unsigned index);

static inline void asic_channel_open_for_reading(asic_channel *channel) {
    if (channel->latest != NO_BUFFER) {
        channel->reading = channel->latest;
    }
}

/* fmmu_map.c */
void asic_fmmu_configure(asic *self);

/* fmmu.c. Returns which of `wanted` (MAP_READ, MAP_WRITE) reached any bit. */
unsigned asic_fmmu_exchange(asic *self, unsigned wanted, uint32_t address, uint8_t *data,
                            size_t size);

/* watchdog.c */
void asic_watchdog_feed_data(asic *self, int64_t now_ns);
void asic_watchdog_feed_pdi(asic *self, int64_t now_ns);
void asic_watchdog_expire_data(asic *self);
void asic_watchdog_run(asic *self, int64_t now_ns);
bool asic_watchdog_data_is_good(const asic *self);
bool asic_watchdog_pdi_is_good(const asic *self);

/* eeprom.c */
bool asic_eeprom_create(asic *self, const slave_sim_config *config);
void asic_eeprom_reset(asic *self);
bool asic_eeprom_is_offered(const asic *self); /* the PDI may take or release it */
bool asic_eeprom_is_open_to(const asic *self, asic_side side);
void asic_eeprom_configure(asic *self, int64_t now_ns);
void asic_eeprom_command(asic *self, int64_t now_ns);
void asic_eeprom_run(asic *self, int64_t now_ns);

/* ports.c */
void asic_ports_strap(asic *self, uint16_t sii_ports);
void asic_ports_reset(asic *self);
void asic_ports_plug(asic *self, unsigned port);
void asic_ports_set_link(asic *self, unsigned port, bool is_up);
void asic_ports_control(asic *self, int64_t now_ns);
void asic_ports_run(asic *self, int64_t now_ns);
bool asic_port_is_ebus(const asic *self, unsigned port);
uint16_t asic_dl_status(const asic *self);

/* time_loop.c */
uint64_t asic_system_time_ns(const asic *self, int64_t true_ns);
uint64_t asic_frame_system_time_ns(const asic *self);
void asic_time_latch_ports(asic *self, int64_t now_ns);
void asic_time_compare(asic *self, int64_t now_ns);
void asic_time_offset_changed(asic *self, int64_t now_ns);
void asic_time_restart_loop(asic *self, int64_t now_ns);

/* sync_unit.c */
void asic_sync_reset(asic *self);
void asic_sync_activate(asic *self, int64_t now_ns);
void asic_sync_reschedule(asic *self, int64_t now_ns);  /* the clock's rate has changed */
void asic_sync_drop_missed(asic *self, int64_t now_ns); /* the system time has jumped */
void asic_sync_acknowledge(asic *self, unsigned signal);
void asic_sync_run(asic *self, int64_t now_ns);

#endif
